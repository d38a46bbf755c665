"""The keys that each split and each component ends up with, once it has inherited."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from alchemy_core.spec.declarations import defaults
from alchemy_core.spec.inheritance import inherit, named_keys
from alchemy_core.spec.model import Component, Part, Spec, Split, TaskSettings
from alchemy_core.spec.places import Keys
from alchemy_core.spec.schema import PREDEFINED, SPLIT
from alchemy_core.spec.symbols import PART

DEFAULTS = defaults({"properties": SPLIT}) | {"elements": defaults(SPLIT["elements"]), "transformations": PREDEFINED}
_WITH_SHORT_FORM = (("task",), ("elements", "source"))


def top_level(document: Mapping[str, Any]) -> dict[str, Any]:
    """The keys that every split inherits."""
    return inherit(DEFAULTS, {key: value for key, value in document.items() if key in SPLIT})


def split_levels(document: Mapping[str, Any]) -> dict[str | None, dict[str, Any]]:
    """The keys of each split, by its name."""
    top = top_level(document)
    return {name: inherit(top, given or {}) for name, given in document.get("splits", {}).items()} or {None: top}


@dataclass(frozen=True, eq=False)
class Level:
    """One component of a split, with its keys as they were written. A split without `mix` has one."""

    spec: Spec
    split: Split
    component: Component | TaskSettings | None
    """None for record files, unless a task gives their rules."""
    split_keys: Mapping[str, Any]
    own_keys: Mapping[str, Any]
    """Those in its entry of `mix`."""
    number: int

    @cached_property
    def keys(self) -> dict[str, Any]:
        return inherit(self.split_keys, self.own_keys)

    @property
    def scope(self) -> Keys:
        """Where its split is written."""
        return () if self.split.name is None else ("splits", self.split.name)

    def written_at(self, keys: Keys) -> Keys:
        """These keys as seen from the split: below `mix`, if the component has its own."""
        return ("mix", self.number, *keys) if keys in dict(leaves(self.own_keys)) else keys

    @cached_property
    def parts(self) -> dict[Keys, Part]:
        """Each `part` that it or its split names, whether or not that applies to its kind of records."""
        named = dict(leaves(self.split_keys)) | dict(leaves(self.own_keys))
        return {keys: PART.read(value) for keys, value in named.items() if value and _is_part(keys)}


def _is_part(keys: Keys) -> bool:
    if keys[0] == "definitions":
        return keys[2:] == ("part",)
    return keys in (("elements", "part"), ("chains", "part"), ("task", "part"))


def levels_of(spec: Spec) -> list[Level]:
    """Every component of every split."""
    levels = []
    for name, split_keys in split_levels(spec.written).items():
        split = spec.splits[name]
        chains = iter(split.components)
        tasks = iter(split.tasks)
        for number, own_keys in enumerate(split_keys.get("mix") or [{}]):
            is_task = inherit(split_keys, own_keys).get("task")
            component = next(tasks, None) if is_task else next(chains, None)
            levels.append(Level(spec, split, component, split_keys, own_keys, number))
    return levels


def leaves(level: Mapping[str, Any], parents: Keys = ()) -> Iterator[tuple[Keys, Any]]:
    """Each value of a split or a component that is no mapping, with its keys. `task: paths` gives `task.name`."""
    for key, given in level.items():
        keys = (*parents, key)
        value = named_keys(given) if given and keys in _WITH_SHORT_FORM else given
        if isinstance(value, dict) and value:
            yield from leaves(value, keys)
        else:
            yield keys, value
