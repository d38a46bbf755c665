"""A top-level key that a plugin adds to specs."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple


class SpecSection(NamedTuple):
    """A top-level key of your own. Return it from the hook `alchemy_spec_sections`.

    `schema` is the JSON Schema of its value, which also decides whether `010` is text or a number. `read` turns the
    checked value into whatever you like, and may raise a ValueError to refuse it. The result is in
    `dataset.spec.sections[key]`, if the spec has the key.
    """

    key: str
    schema: Mapping[str, Any]
    read: Callable[[Any], Any] | None = None
