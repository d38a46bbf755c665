"""How a split inherits from the top level of a spec, and a component of a mix from its split."""

from collections.abc import Iterable, Mapping
from typing import Any

from alchemy_core.spec.places import Keys

# Rivals are keys that say the same thing in two ways. Giving both is a fault, and a child's one drops the other.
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
    ("steps", "depth"),
    ("steps", "of"),
    ("fillers", "step"),
    ("fillers", "separator"),
    ("fillers", "last"),
)
# The keys under these are names that users and plugins choose, so none has a rival.
_WITH_FREE_NAMES = ("source", "transformations", "arguments", "definitions", "edits", "task")


def rivals(keys: Keys) -> set[str]:
    """The keys that may not stand beside the last of these."""
    parents = keys[:-1]
    if parents == ("splits",):
        return set()
    if parents[:1] == ("splits",):
        parents = parents[2:]
    if any(parent in _WITH_FREE_NAMES for parent in parents):
        return set()

    found: set[str] = set()
    for pair in _RIVAL_PAIRS:
        if keys[-1] in pair:
            found.update(pair)
    return found - {keys[-1]}


def inherit(parent: Mapping[str, Any], child: Mapping[str, Any]) -> dict[str, Any]:
    """The keys of a split or a component, with those that it inherits. Mappings merge, and other values replace."""
    inherited = _without(parent, _rivals_of_all(child))
    if child.get("task"):
        inherited.pop("files", None)  # they are no rivals, since files may inherit a task for its rules

    if inherited.get("mix"):
        inherited["mix"] = [_inherited_component(component, child) for component in inherited["mix"]]
        if _names_problems(child) and any(map(_names_problems, inherited["mix"])):
            del inherited["mix"]

    for key, value in child.items():
        inherited[key] = _merge(inherited.get(key), value, (key,))
    return inherited


def named_keys(given: str | Mapping[str, Any] | None) -> dict[str, Any]:
    """A `task` or a `source` as a mapping: `source: brackets` is short for `source: {name: brackets}`."""
    if isinstance(given, str):
        return {"name": given}
    return dict(given or {})


def _merge(old: Any, new: Any, keys: Keys) -> Any:
    """The value at these keys, where the parent has `old` and the child gives `new`."""
    if keys == ("transformations",):
        return _merge_transformations(old or {}, new)
    if keys == ("task",):
        return _merge_task(old or {}, named_keys(new)) if new else new
    if keys == ("elements", "source") and new:
        return _merge_source(named_keys(old), named_keys(new))
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return new

    merged = _without(old, _rivals_of_all(new, keys))
    if keys[:-1] == ("definitions",) and new.get("examples"):
        merged.pop("show", None)  # an inherited `show: table` would leave the examples unused
    for key, value in new.items():
        merged[key] = _merge(merged.get(key), value, (*keys, key))
    return merged


def _merge_transformations(old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, Any]:
    """Parameters alone adjust an inherited transformation. A primitive or a chain starts afresh."""
    merged = dict(old)
    for name, given in new.items():
        starts_afresh = "primitive" in given or "chain" in given
        merged[name] = dict(given) if starts_afresh else old.get(name, {}) | given
    return merged


def _merge_task(old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, Any]:
    """Parameters adjust the inherited task. Another task starts afresh, but keeps the part and the stream."""
    is_another = old.get("name") is not None and "name" in new and new["name"] != old["name"]
    if is_another:
        old = {key: value for key, value in old.items() if key in ("part", "stream")}
    return {**old, **new}


def _merge_source(old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    """Parameters adjust the inherited source. Another source starts afresh."""
    is_another = "name" in new and new["name"] != old.get("name")
    return new if is_another else old | new


def _inherited_component(component: Mapping[str, Any], split: Mapping[str, Any]) -> dict[str, Any]:
    """A component of an inherited mix, less what the split sets: its template, edits, or keys of elements or task."""
    kept = _without(component, split.keys() & {"template", "edits"})
    if "elements" in component and "elements" in split:
        replaced = split["elements"].keys() | _rivals_of_all(split["elements"])
        kept["elements"] = _without(component["elements"], replaced)
    if component.get("task") and split.get("task"):
        replaced = named_keys(split["task"]).keys() - {"name"}
        kept["task"] = _without(named_keys(component["task"]), replaced)
    return kept


def _names_problems(level: Mapping[str, Any]) -> bool:
    """Whether it says where its problems come from: chains, files or a task."""
    return bool(level.keys() & {"chain", "chains", "files"}) or "name" in named_keys(level.get("task"))


def _rivals_of_all(names: Iterable[str], parents: Keys = ()) -> set[str]:
    found = set()
    for name in names:
        found |= rivals((*parents, name))
    return found


def _without(mapping: Mapping[str, Any], dropped: set[str]) -> dict[str, Any]:
    return {key: value for key, value in mapping.items() if key not in dropped}
