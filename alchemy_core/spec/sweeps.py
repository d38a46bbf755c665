"""Sweeps: keys that take several values, and the names of the variants that they give."""

import itertools
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from alchemy_core.spec.keys.declarations import Schema, schema_key
from alchemy_core.spec.places import Fault
from alchemy_core.spec.symbols import MAX_SYMBOL, is_name, read_range
from alchemy_core.utils.plain_data import fingerprint

_LONGEST_NAME = 80
_SAFE_IN_FILE_NAMES = r"[a-z0-9_.-]*[a-z0-9]"


class Combination(NamedTuple):
    """One value for each key of a sweep."""

    values: dict[str, Any]
    shown: dict[str, Any]
    """The same, with its name in place of a value that has one."""


class Sweep(NamedTuple):
    """Keys that take several values. That of a spec gives its variants, and that of a stage several stages."""

    values: Mapping[str, Sequence[Any]]
    names: Mapping[str, Sequence[str]]
    """The names of the values, for the keys whose values have names."""

    @staticmethod
    def schema(description: str) -> Schema:
        values = {"type": ["array", "string", "object"], "minItems": 1}
        return schema_key("object", description, additionalProperties=values)

    @classmethod
    def read(cls, given: Mapping[str, Any]) -> "Sweep":
        """Read a sweep. `3-5` stands for 3, 4 and 5, and a mapping names its values. Other text gives no values."""
        values: dict[str, Sequence[Any]] = {}
        names = {}
        for key, written in given.items():
            if isinstance(written, dict):
                values[key] = list(written.values())
                names[key] = list(written)
            elif isinstance(written, str):
                values[key] = read_range(written) or ()
            else:
                values[key] = written
        return cls(values, names)

    @property
    def size(self) -> int:
        """The number of its combinations."""
        return math.prod(map(len, self.values.values()))

    def faults(self) -> Iterator[Fault]:
        for key, values in self.values.items():
            if not values:
                yield (key,), "expected a list of values, or a range such as 1-20, or a mapping of names to values"
        for key, names in self.names.items():
            if not all(map(is_name, names)):
                yield (key,), f"a value's name is from 1 to {MAX_SYMBOL} printable characters"

    def combinations(self) -> Iterator[Combination]:
        """All combinations, with the last key changing fastest. An empty sweep has one."""
        shown = {**self.values, **self.names}
        return map(Combination, _product(self.values), _product(shown))


def _product(values: Mapping[str, Sequence[Any]]) -> Iterator[dict[str, Any]]:
    for picked in itertools.product(*values.values()):
        yield dict(zip(values, picked, strict=True))


def variant_name(shown: Mapping[str, Any]) -> str | None:
    """A name such as `length=3,p=0.1`. Where a file name cannot hold the values exactly, a hash of them follows."""
    if not shown:
        return None
    short = _short_keys(shown)
    name = ",".join(f"{short[key]}={value}" for key, value in shown.items())

    words = map(str, (*shown, *shown.values()))
    if len(name) <= _LONGEST_NAME and all(re.fullmatch(_SAFE_IN_FILE_NAMES, word) for word in words):
        return name

    name = re.sub(r"[\[\]{}']|(?<=\S),(?= )", "", name)  # the punctuation of lists and mappings
    name = re.sub(r"[^\w=,.]+", "_", name, flags=re.ASCII)
    name = name[:_LONGEST_NAME].lstrip(".")
    return f"{name}-{fingerprint(shown)[:8]}"


def _short_keys(keys: Iterable[str]) -> dict[str, str]:
    """The last word of each dotted key, where that tells them apart."""
    short = {key: re.sub(r".*\.(?=\D)", "", key) for key in keys}
    if len(set(short.values())) == len(short):
        return short
    return {key: key for key in short}
