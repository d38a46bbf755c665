"""From a spec's document to its splits, gathering every fault on the way."""

from collections.abc import Iterator, Mapping
from typing import Any

from alchemy_core.plugin import Registry
from alchemy_core.spec.checking import SpecFaults, check, coerce
from alchemy_core.spec.inherit import has_rivals, rivals
from alchemy_core.spec.lab import lab_document, read_lab
from alchemy_core.spec.levels import split_levels, top_level
from alchemy_core.spec.model import Spec
from alchemy_core.spec.schema import VERSION, spec_schema
from alchemy_core.spec.source import Keys, Places
from alchemy_core.spec.splits.elements import settle_own_inputs
from alchemy_core.spec.splits.overlap import overlap_faults
from alchemy_core.spec.splits.reader import SplitReader


def resolve(
    document: dict[str, Any], name: str, source: Places, registry: Registry, *, need_chains: bool = True
) -> Spec:
    """Check one variant. Without `need_chains`, a spec that only defines transformations will do."""
    faults = SpecFaults(source)
    document = coerce(document, spec_schema(registry))
    refused = list(check(document, spec_schema(registry)))
    faults.extend(refused)
    for keys, _ in refused:
        _prune(document, keys)  # so that the rest can still be checked
    faults.extend(_rival_faults(document))

    top = top_level(document)
    levels = split_levels(document)
    splits = {}
    for split, level in levels.items():
        faults.scope = () if split is None else ("splits", split)
        written = (document, document.get("splits", {}).get(split) or {})
        settle_own_inputs(level, any("length" in given.get("elements", ()) for given in written), faults)
        reader = SplitReader(level, registry, faults, list(levels), whole=need_chains and not refused)
        splits[split] = reader.split(split)
    faults.scope = ()
    faults.extend(_file_faults(document, levels))
    lab = read_lab(document, list(levels), all(split.spaced for split in splits.values()), registry, faults)
    if not faults.found:
        faults.extend(overlap_faults(list(splits.values())))
    faults.raise_all()
    resolved = {"version": VERSION, "seed": top["seed"], **levels.get(None, {"splits": levels})}
    return Spec(name, resolved | lab_document(document, lab), document, splits, lab, registry, source)


def _prune(document: dict[str, Any], keys: Keys) -> None:
    while keys and isinstance(keys[-1], int):
        keys = keys[:-1]
    level: Any = document
    try:
        for key in keys[:-1]:
            level = level[key]
        del level[keys[-1]]
    except LookupError:
        pass  # an earlier fault has pruned a parent


def _rival_faults(level: Any, keys: Keys = ()) -> Iterator[tuple[Keys, str]]:
    if isinstance(level, list):
        for number, item in enumerate(level):
            yield from _rival_faults(item, (*keys, number))
    elif isinstance(level, dict):
        for key, value in level.items():
            for rival in rivals(key) & level.keys() if has_rivals(keys) else ():
                if key > rival and value is not None and level[rival] is not None:
                    yield (*keys, key), f"give either {key} or {rival}"
            yield from _rival_faults(value, (*keys, key))


def _file_faults(document: Mapping[str, Any], levels: Mapping[str | None, Any]) -> Iterator[tuple[Keys, str]]:
    """Files hold their records already, so keys that would choose or change them have no effect."""
    for name, level in levels.items():
        if not level.get("files"):
            continue
        scope, given = ((), document) if name is None else (("splits", name), document["splits"][name] or {})
        if given.get("mix"):
            yield (*scope, "mix"), "give either files or mix"
        if level.get("noise"):
            yield (*scope, "files"), "noise does not reach files; use `alchemy noise`, and set `noise: null` here"
