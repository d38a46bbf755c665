"""The patterns of a notation, such as `{element} {chain} {instruction}`: parsing them, and filling them in."""

import string
from collections.abc import Mapping
from functools import cache

from alchemy_core.utils.arrays.render import Field, Piece


@cache
def parse_pattern(pattern: str) -> list[tuple[str, str | None]]:
    """The name of each placeholder, after the text before it. The text after the last one comes with None."""
    parts: list[tuple[str, str | None]] = []
    constant = ""
    for text, name, _, _ in string.Formatter().parse(pattern):
        constant += text
        if name is not None:
            parts.append((constant, name))
            constant = ""
    return [*parts, (constant, None)]


def fill_pattern(pattern: str, values: Mapping[str, Field]) -> Field:
    """A pattern with each placeholder replaced by its text in a batch of records."""
    parts: list[str | Piece] = []
    for constant, name in parse_pattern(pattern):
        parts.append(constant)
        if name:
            parts += values[name]
    return tuple(part for part in parts if part)
