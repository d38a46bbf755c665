"""The values of a sweep, as text and as numbers."""

import re

from alchemy_core.spec import coerce


def as_written(value: object) -> str:
    """A value of a spec, as its author would write it."""
    if isinstance(value, dict):
        entries = [f"{key}: {as_written(item)}" for key, item in value.items()]
        return "{" + ", ".join(entries) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(as_written, value)) + "]"
    return str(value)


def number_in(text: str) -> float | None:
    """The number that a swept value is, as a spec reads it. `010` is taken for an atom."""
    number: float | str = coerce(text, {"type": ["integer", "number"]})
    if isinstance(number, str) or re.match(r"0\d", text):
        return None
    return number
