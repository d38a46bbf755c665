"""How one level of a spec overrides another: a split the top level, and a sweep or `--set` the file."""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from alchemy_core.errors import SpecError
from alchemy_core.spec.declaring import Schema, schema_key
from alchemy_core.spec.source import Keys
from alchemy_core.spec.symbols import MAX_SYMBOL, read_range

_RIVAL_PAIRS = (
    ("chain", "chains"),
    ("chain", "files"),
    ("chains", "files"),
    ("chain", "task"),
    ("chains", "task"),
    ("atoms", "positions"),
    ("atoms", "file"),
    ("positions", "file"),
    ("positions", "source"),
    ("file", "source"),
    ("steps", "epochs"),
    ("steps", "depth"),
    ("steps", "of"),
)
# The keys under these are names that users and plugins choose, so none has a rival.
_NAMED = ("source", "transformations", "arguments", "definitions", "edits", "config", "task")


@dataclass(frozen=True)
class Sweep:
    """Keys that take several values. That of a spec gives its variants, and that of a stage several stages."""

    values: Mapping[str, Sequence[Any]]
    names: Mapping[str, Sequence[str]]
    """Of the values of those keys that name theirs."""

    @staticmethod
    def schema(description: str) -> Schema:
        values = {"type": ["array", "string", "object"], "minItems": 1}
        return schema_key("object", description, additionalProperties=values)

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "Sweep":
        """A list stays as it is, `3-5` stands for 3, 4 and 5, and a mapping names its values. Other text has none."""
        named = {key: values for key, values in given.items() if isinstance(values, dict)}
        listed = {**given, **{key: list(values.values()) for key, values in named.items()}}
        values = {key: read_range(text) or () if isinstance(text, str) else text for key, text in listed.items()}
        return cls(values, {key: list(values) for key, values in named.items()})

    @property
    def count(self) -> int:
        return math.prod(map(len, self.values.values()))

    def faults(self) -> Iterator[tuple[Keys, str]]:
        for key, values in self.values.items():
            if not values:
                yield (key,), "expected a list of values, or a range such as 1-20, or a mapping of names to values"
        for key, names in self.names.items():
            if not all(name.strip() and name.isprintable() and len(name) <= MAX_SYMBOL for name in names):
                yield (key,), f"a value's name is from 1 to {MAX_SYMBOL} printable characters"

    def combinations(self) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
        """The values of each, and the same with names in place of those that have one. The last key changes fastest.

        An empty sweep has one combination.
        """
        return zip(_product(self.values), _product({**self.values, **self.names}), strict=True)


def _product(values: Mapping[str, Sequence[Any]]) -> Iterator[dict[str, Any]]:
    return (dict(zip(values, picked, strict=True)) for picked in itertools.product(*values.values()))


def rivals(key: str | int) -> set[str]:
    """The keys that naming this one drops."""
    return {other for pair in _RIVAL_PAIRS if key in pair for other in pair if other != key}


def has_rivals(parents: Keys) -> bool:
    """Whether the keys of the mapping at this place are ours, and so may be rivals."""
    inner = parents[2:] if parents[:1] == ("splits",) else parents
    return parents != ("splits",) and not any(key in _NAMED for key in inner)


def inherit(parent: Mapping[str, Any], child: Mapping[str, Any], parents: Keys = ()) -> dict[str, Any]:
    """Mappings merge key by key; everything else is replaced."""
    dropped = _rivals_of_all(child) if has_rivals(parents) else set()
    if parents[:-1] == ("definitions",) and child.get("examples"):
        dropped.add("show")  # an inherited `show: table` would leave the examples unused
    if not parents and child.get("task"):
        dropped.add("files")  # they are no rivals, since files may inherit a task for its rules
    merged = {key: value for key, value in parent.items() if key not in dropped}
    if not parents and merged.get("mix"):
        merged["mix"] = [_without(component, child) for component in merged["mix"]]
        if _names_chains(child) and any(map(_names_chains, merged["mix"])):
            del merged["mix"]
    for key, value in child.items():
        if not parents and key == "transformations":
            merged[key] = _redefined(merged.get(key, {}), value)
        elif parents == ("elements",) and key == "source" and value:
            old, new = named_keys(merged.get(key)), named_keys(value)  # another source starts afresh
            merged[key] = old | new if old.get("name") == new.get("name", old.get("name")) else new
        elif not parents and key == "task":
            merged[key] = value and _retasked(merged.get(key) or {}, value)
        elif isinstance(value, dict) and isinstance(merged.get(key), dict):
            merged[key] = inherit(merged[key], value, (*parents, key))
        else:
            merged[key] = value
    return merged


def named_keys(given: str | Mapping[str, Any] | None) -> dict[str, Any]:
    """`source: brackets` is short for `source: {name: brackets}`."""
    return {"name": given} if isinstance(given, str) else dict(given or {})


def _rivals_of_all(keys: Iterable[str]) -> set[str]:
    return {rival for key in keys for rival in rivals(key)}


def _redefined(inherited: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """Parameters alone adjust an inherited transformation; a primitive or chain starts afresh."""
    transformations = dict(inherited)
    for name, keys in given.items():
        is_fresh = "primitive" in keys or "chain" in keys
        transformations[name] = dict(keys) if is_fresh else inherited.get(name, {}) | keys
    return transformations


def _retasked(inherited: Mapping[str, Any], given: str | Mapping[str, Any]) -> dict[str, Any]:
    """Another task starts afresh, but stays in the same part."""
    keys = named_keys(given)
    if inherited.get("name") not in (None, keys.get("name", inherited.get("name"))):
        inherited = {key: value for key, value in inherited.items() if key in ("part", "stream")}
    return {**inherited, **keys}


def _names_chains(level: Mapping[str, Any]) -> bool:
    return any(key in level for key in ("chain", "chains", "files")) or "name" in named_keys(level.get("task"))


def _without(component: Mapping[str, Any], split: Mapping[str, Any]) -> dict[str, Any]:
    """A component of an inherited mix, less the template, edits and keys of `elements` or `task` of the split."""
    kept = {key: value for key, value in component.items() if key not in ("template", "edits") or key not in split}
    if "elements" in component and "elements" in split:
        named = split["elements"].keys() | _rivals_of_all(split["elements"])
        kept["elements"] = {key: value for key, value in component["elements"].items() if key not in named}
    if component.get("task") and split.get("task"):
        named = named_keys(split["task"]).keys() - {"name"}
        kept["task"] = {key: value for key, value in named_keys(component["task"]).items() if key not in named}
    return kept


def assign(document: dict[str, Any], dotted: str, value: Any, place: str) -> Keys:
    """Set a dotted key, such as `splits.test.size` or `mix.0.weight`, and return its keys."""
    names = dotted.split(".")
    keys: list[str | int] = []
    level: Any = document
    for depth, name in enumerate(names, 1):
        key: Any = name
        if isinstance(level, list):
            if not name.isdecimal() or int(name) >= len(level):
                raise SpecError(f"{place}: {'.'.join(names[: depth - 1])} is a list; number its {len(level)} from 0")
            key = int(name)
        elif has_rivals(tuple(keys)):
            for rival in rivals(name):
                level.pop(rival, None)
        keys.append(key)
        if depth == len(names):
            level[key] = value
        else:
            if not isinstance(level[key] if isinstance(level, list) else level.get(key), dict | list):
                level[key] = named_keys(level.get(key)) if key == "task" or keys[-2:] == ["elements", "source"] else {}
            level = level[key]
    return tuple(keys)
