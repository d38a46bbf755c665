"""How one level of a spec overrides another: a split the top level, `--set` the file."""

from collections.abc import Mapping
from typing import Any

from alchemy_core.errors import SpecError
from alchemy_core.spec.source import Keys

# Naming one key of a pair drops the other.
RIVALS = {"chain": "chains", "atoms": "positions", "steps": "epochs"}
RIVALS |= {second: first for first, second in RIVALS.items()}


def inherit(parent: Mapping[str, Any], child: Mapping[str, Any]) -> dict[str, Any]:
    """Mappings merge key by key; everything else is replaced."""
    merged = {key: value for key, value in parent.items() if RIVALS.get(key) not in child}
    if _names_chains(child) and any(map(_names_chains, parent.get("mix") or ())):
        del merged["mix"]
    if "elements" in child and merged.get("mix"):
        merged["mix"] = [_without(own, child["elements"]) for own in merged["mix"]]
    for key, value in child.items():
        if key == "transformations":
            merged[key] = dict(merged.get(key, {}))
            for name, definition in value.items():
                # Parameters alone adjust the inherited definition; a primitive or chain starts afresh.
                fresh = "primitive" in definition or "chain" in definition
                merged[key][name] = ({} if fresh else merged[key].get(name, {})) | definition
        elif isinstance(value, dict) and isinstance(merged.get(key), dict):
            merged[key] = inherit(merged[key], value)
        else:
            merged[key] = value
    return merged


def _names_chains(level: Mapping[str, Any]) -> bool:
    return "chain" in level or "chains" in level


def _without(component: Mapping[str, Any], named: Mapping[str, Any]) -> dict[str, Any]:
    """A component of an inherited mix, less the keys of `elements` that the split names itself."""
    kept = {k: value for k, value in component.get("elements", {}).items() if not named.keys() & {k, RIVALS.get(k)}}
    return {**component, "elements": kept} if "elements" in component else dict(component)


def hides(level: Any, keys: Keys) -> bool:
    """Whether a split or a component replaces what it would inherit under these keys."""
    if not isinstance(level, dict) or not keys:
        return False
    first = str(keys[0])
    if first not in level:
        return RIVALS.get(first) in level
    return not isinstance(level[first], dict) or hides(level[first], keys[1:])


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
        elif keys[-2:-1] != ["transformations"] and keys != ["splits"]:
            level.pop(RIVALS.get(name), None)
        keys.append(key)
        if depth == len(names):
            level[key] = value
        else:
            if not isinstance(level[key] if isinstance(level, list) else level.get(key), dict | list):
                level[key] = {}
            level = level[key]
    return tuple(keys)
