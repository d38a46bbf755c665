"""What the judge needs to know of a kind of problem. Chains and tasks both stand behind `Solution`."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Protocol, Self, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from alchemy_core.evaluate.judging.outputs import Outputs, Truth
from alchemy_core.evaluate.judging.steps import Steps
from alchemy_core.evaluate.judging.tags import Tag
from alchemy_core.records import Effects
from alchemy_core.utils.arrays.rows import Mask, Numbers

Chances: TypeAlias = NDArray[np.float64]
"""For each row, the chance that a guess is right. NaN where nobody has said."""


class Explanation(NamedTuple):
    """A mistaken way to an answer. They sort with the simplest first."""

    size: int
    parts: tuple[str, ...]
    label: str


class Search(NamedTuple):
    """Among which chains to look for what a model computed instead."""

    depth: int
    transformations: frozenset[str] | None = None
    """None for all that the rules define."""


class Guessable(Truth, Protocol):
    @property
    def chances(self) -> Chances: ...


class Solution(Guessable, Protocol):
    """A truth that was computed from the prompts, so that the steps of its rows can be judged too."""

    @property
    def effects(self) -> Effects:
        """What edits may have done to the labels."""

    @property
    def tags(self) -> Mapping[str, Tag]:
        """Those of `TAGS` that have a meaning for these problems."""

    def own_tags(self) -> Sequence[Mapping[str, Any]]:
        """For each row, those that its task gives; or nothing."""

    def pick(self, picked: Numbers) -> Self:
        """Some of its rows, in order."""

    def is_true(self, reasonings: pa.Array) -> Mask:
        """Whether each is, word for word, that of an unedited record."""

    def judge_steps(self, outputs: Outputs) -> Iterator[tuple[Numbers, Steps]]:
        """Its rows in groups, each of which has equally many steps."""

    def resumes_trace(self, continuation: str) -> bool:
        """Whether a model whose answer was forced went on with its trace instead."""

    def explain(self, outputs: Outputs, search: Search) -> Mapping[Explanation, Mask]:
        """For each explanation that gives some of the wrong answers, which."""
