"""The two sides of a possible leak, each a component of a split, and what they could have in common."""

from collections.abc import Sequence
from functools import cached_property
from itertools import product
from pathlib import Path

import numpy as np

from alchemy_core.records.chains.engine import Engine
from alchemy_core.records.datasets.dataset import Dataset
from alchemy_core.records.sampling.chain_sets import Chains
from alchemy_core.records.sampling.element_file import FileSpace
from alchemy_core.records.sampling.overlaps import are_separate_parts, may_share_chains
from alchemy_core.records.sampling.pools import select_chains
from alchemy_core.spec import ChainPool, Component, Elements, Keys, Level, TaskSettings, apart, may_share

_NEGLIGIBLE = 1e-3
"""A chance of a shared prompt that is not worth a search."""
_MOST_COMPARED = 200_000


class LeakSide:
    """A component of a split, as the spec has it or as a stage's sweep changes it. `label` names it in messages."""

    def __init__(self, level: Level, label: str, *, is_trained: bool, is_of_stage: bool = False) -> None:
        self.level = level
        self.label = label
        self.split = level.split
        self.is_trained = is_trained
        self.is_of_stage = is_of_stage

    @cached_property
    def engine(self) -> Engine:
        return Engine(self.level.spec, self.split)

    @property
    def task(self) -> TaskSettings | None:
        """Its task. None for a component of chains."""
        component = self.level.component
        return component if isinstance(component, TaskSettings) else None

    @property
    def component(self) -> Component:
        """Its elements and chains. Not for a task."""
        assert isinstance(self.level.component, Component)
        return self.level.component

    @property
    def pool(self) -> ChainPool | None:
        """Its pool of chains. None for a task, or a list of chains."""
        if self.task or not isinstance(self.component.chains, ChainPool):
            return None
        return self.component.chains

    @property
    def element_file(self) -> Path | None:
        return None if self.task else _file_of(self.component.elements[0])

    @cached_property
    def chains(self) -> list[Chains]:
        return select_chains(self.engine, self.component)

    def is_cut_by(self, part_keys: Keys) -> bool:
        """Whether a part that it or its split names applies to its records."""
        section = part_keys[0]
        if self.task:
            return section == "task"
        if section == "chains":
            return self.pool is not None
        return section in ("elements", "definitions")

    def is_unlike(self, other: "LeakSide") -> bool:
        """Whether its pool's `unlike` names the other's split."""
        return self.pool is not None and self.pool.unlike is not None and self.pool.unlike == other.split.name

    def computes_like(self, other: "LeakSide") -> bool:
        """Whether a chain computes the same in both, which `unlike` relies on."""
        ours = self.split.rules
        theirs = other.split.rules
        return (
            ours.alphabet == theirs.alphabet
            and ours.transformations == theirs.transformations
            and ours.arguments == theirs.arguments
            and ours.definitions == theirs.definitions
        )

    def separate_definitions(self, other: "LeakSide") -> list[str]:
        """The transformations whose functions both draw from separate parts."""
        ours = self.split.rules.definitions
        theirs = other.split.rules.definitions
        return [name for name in ours if name in theirs and apart(ours[name].part, theirs[name].part)]

    def may_share_problems(self, other: "LeakSide") -> bool:
        """Whether both could ask the same, in whichever template and notation."""
        if self.task and other.task:
            return self.task.task is other.task.task and not apart(self.task.part, other.task.part)

        pairs = product(self.component.elements, other.component.elements)
        if not any(self._may_share_elements(ours, other, theirs) for ours, theirs in pairs):
            return False
        return self.may_share_chains(other, without=self.separate_definitions(other))

    def may_share_chains(self, other: "LeakSide", without: Sequence[str] = ()) -> bool:
        """Whether both could have a chain of the same names, and with none of the transformations `without`."""
        if are_separate_parts(self.engine, self.component, other.engine, other.component):
            return False
        if self._has_dropped_chains_of(other) or other._has_dropped_chains_of(self):
            return False
        return may_share_chains(self.engine, self.chains, other.engine, other.chains, without)

    def examples_may_coincide(self, other: "LeakSide", name: str) -> bool:
        """Whether there is a real chance that two prompts define a transformation by the same examples.

        Different functions can give the same examples, but only for the same example inputs, which are random.
        """
        rules = self.split.rules
        examples = rules.definitions[name].examples
        if not examples or examples != other.split.rules.definitions[name].examples:
            return False

        shortest = min(len(elements.positions) or 1 for elements in self.component.elements)
        possible_inputs = len(rules.alphabet) ** min(shortest * examples, 256)
        pairs_of_records = (self.split.size or _MOST_COMPARED) * (other.split.size or _MOST_COMPARED)
        return bool(pairs_of_records / _NEGLIGIBLE > possible_inputs)

    def shared_prompt(self, other: "LeakSide") -> str | None:
        """A prompt that the first records of both splits have, if there is one."""
        return min(self._prompts() & other._prompts(), default=None)

    def _may_share_elements(self, ours: Elements, other: "LeakSide", theirs: Elements) -> bool:
        if not may_share(ours, theirs):
            return False

        our_file = _file_of(ours)
        their_file = _file_of(theirs)
        if not (our_file and their_file):
            return True

        their_keys = FileSpace(other.engine, theirs, their_file).keys
        our_keys = FileSpace(self.engine, ours, our_file).keys
        return bool(np.isin(our_keys, their_keys).any())

    def _has_dropped_chains_of(self, other: "LeakSide") -> bool:
        """Whether `unlike` has surely dropped the chains of the other, so that they need not be listed again."""
        return self.is_unlike(other) and not other.is_of_stage and self.computes_like(other)

    def _prompts(self) -> set[str]:
        dataset = Dataset(self.level.spec, self.split.name)
        prompts = set()
        for block in dataset.blocks(range(min(dataset.size, _MOST_COMPARED))):
            prompts.update(dataset.table(block, ["input"])["input"].to_pylist())
        return prompts


def _file_of(elements: Elements) -> Path | None:
    if elements.custom and isinstance(elements.custom.origin, Path):
        return elements.custom.origin
    return None
