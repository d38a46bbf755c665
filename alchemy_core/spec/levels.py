"""The keys that each split and each component ends up with, once it has inherited.

A level is one of the three places where the keys of records can stand: the top, a split, or a component of a mix.
"""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

from alchemy_core.spec.inheritance import inherit, named_keys
from alchemy_core.spec.places import Keys
from alchemy_core.spec.schemas.spec_schema import PREDEFINED, SPLIT
from alchemy_core.spec.settings.splits import Component, Split, TaskSettings
from alchemy_core.spec.settings.variants import Spec
from alchemy_core.spec.symbols import PART, Part

DEFAULTS: dict[str, Any] = {
    "seed": 0,
    "template": "cot",
    "elements": {"alphabet": "A-Z", "length": 4},
    "transformations": PREDEFINED,
}
"""What every resolved split holds, whether or not it was written. Any other key is there only if the spec gives it."""
_WITH_SHORT_FORM = (("task",), ("elements", "source"))


def top_level(document: Mapping[str, Any]) -> dict[str, Any]:
    """The keys that every split inherits."""
    given = {key: value for key, value in document.items() if key in SPLIT}
    return inherit(DEFAULTS, given)


def split_levels(document: Mapping[str, Any]) -> dict[str | None, dict[str, Any]]:
    """The keys of each split, by its name. The one split of a spec without `splits` is called None."""
    top = top_level(document)
    if not document.get("splits"):
        return {None: top}
    return {name: inherit(top, given or {}) for name, given in document["splits"].items()}


class Level:
    """One component of a split, with its keys as they were written. A split without `mix` has one."""

    def __init__(
        self,
        spec: Spec,
        split: Split,
        component: Component | TaskSettings | None,
        split_keys: Mapping[str, Any],
        component_keys: Mapping[str, Any],
        number: int,
    ) -> None:
        self.spec = spec
        self.split = split
        self.component = component
        """None for record files, unless a task gives their rules."""
        self.split_keys = split_keys
        self.component_keys = component_keys
        """The keys in its entry of `mix`."""
        self.number = number

    @cached_property
    def keys(self) -> dict[str, Any]:
        """All its keys, with those that it inherits."""
        return inherit(self.split_keys, self.component_keys)

    @property
    def scope(self) -> Keys:
        """Where its split is written."""
        return () if self.split.name is None else ("splits", self.split.name)

    def written_at(self, keys: Keys) -> Keys:
        """These keys as seen from the split: below `mix`, if the component sets them."""
        if keys in dict(leaves(self.component_keys)):
            return ("mix", self.number, *keys)
        return keys

    @cached_property
    def parts(self) -> dict[Keys, Part]:
        """Each `part` that it or its split names, whether or not that applies to its kind of records."""
        named = dict(leaves(self.split_keys)) | dict(leaves(self.component_keys))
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
        of_chains = iter(split.components)
        of_tasks = iter(split.tasks)
        for number, component_keys in enumerate(split_keys.get("mix") or [{}]):
            is_task = inherit(split_keys, component_keys).get("task")
            component = next(of_tasks, None) if is_task else next(of_chains, None)
            levels.append(Level(spec, split, component, split_keys, component_keys, number))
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
