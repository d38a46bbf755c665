"""What the judge needs to know of a solved problem. Chains and tasks both stand behind `Solution`."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Protocol, Self

import pyarrow as pa

from alchemy_core.evaluate.judging.outputs import Outputs, Truth
from alchemy_core.evaluate.judging.steps import Steps
from alchemy_core.evaluate.judging.tags import Tag
from alchemy_core.records import Effects
from alchemy_core.utils.arrays.rows import Mask, Numbers


class OtherChain(NamedTuple):
    """A chain that a model may have computed instead of the right one. They sort with the shortest first."""

    depth: int
    transformations: tuple[str, ...]
    label: str


class ChainSearch(NamedTuple):
    """Among which chains to look for what a model computed instead."""

    depth: int
    transformations: frozenset[str] | None = None
    """None for all that the rules define."""


class Solution(Truth, Protocol):
    """A truth that was computed from the prompts, so that the steps of its rows can be judged too."""

    @property
    def effects(self) -> Effects:
        """What edits may have done to the labels."""

    @property
    def tags(self) -> Mapping[str, Tag]:
        """Those of the built-in `TAGS` that have a meaning for these problems."""

    def user_tags(self) -> Sequence[Mapping[str, Any]]:
        """For each row, the tags that its task gives it. Empty for chains."""

    def problem_texts(self) -> list[str]:
        """For each row, the text that a plugin's baseline is given."""

    def true_steps(self) -> list[tuple[str, ...]]:
        """For each row, the true steps before its answer, as its notation spells them."""

    def pick(self, picked: Numbers) -> Self:
        """Some of its rows, in order."""

    def is_true(self, reasonings: pa.Array) -> Mask:
        """Whether each reasoning is, word for word, that of an unedited record."""

    def judge_steps(self, outputs: Outputs) -> Iterator[tuple[Numbers, Steps]]:
        """Judge the steps of its rows, in groups of rows that have equally many."""

    def resumes_trace(self, continuation: str) -> bool:
        """Whether a model whose answer was forced went on with its trace instead."""

    def computed_instead(self, outputs: Outputs, search: ChainSearch) -> Mapping[OtherChain, Mask]:
        """Each chain that gives some of the wrong answers, with the rows that it explains."""
