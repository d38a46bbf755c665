"""The true answers of a block of rows: computed where the rules are known, and otherwise taken from the labels."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from alchemy_core.evaluate.judging.arrays import Floats
from alchemy_core.evaluate.judging.labels import labelled
from alchemy_core.evaluate.judging.outputs import Truth, read_outputs
from alchemy_core.evaluate.judging.solver import Reason, Solutions, solve
from alchemy_core.plugin import ANSWER
from alchemy_core.records import Rulebook
from alchemy_core.utils.arrays import columns
from alchemy_core.utils.arrays.rows import Mask


@dataclass(frozen=True)
class AnswerKey:
    """The truth about each row of a block."""

    solved: Solutions
    truths: Sequence[Truth]
    """The solutions, and then what the labels say of the other rows. Each row is in just one."""

    def __len__(self) -> int:
        return len(self.solved.reasons)

    @cached_property
    def answers(self) -> pa.Array:
        """The true answers, with spaces between their atoms. Empty for a row with neither known rules nor a label."""
        return columns.merged(len(self), [(truth.places, truth.answers) for truth in self.truths])

    @cached_property
    def chances(self) -> Floats:
        """For each row, the chance that a guess is right. NaN where nobody has said."""
        chances = np.zeros(len(self))
        for truth in self.truths:
            chances[truth.places] = truth.chances
        return chances

    def are_right(self, outputs: pa.Array) -> Mask:
        """Whether each output has its row's answer."""
        right = np.zeros(len(outputs), bool)
        for truth in self.truths:
            its_outputs = columns.take(outputs, truth.places)
            right[truth.places] = read_outputs(truth, its_outputs).right
        return right


def answer_key(rulebook: Rulebook, prompts: pa.Array, labels: pa.Array) -> AnswerKey:
    """Work out the truth about each row. It refuses none; a row without a truth is never answered rightly."""
    solved = solve(rulebook, prompts, labels)
    unsolved = np.flatnonzero(solved.reasons != Reason.NONE)
    from_labels = labelled(rulebook.forms, labels, unsolved, knows_alphabet=not rulebook.is_assumed)
    return AnswerKey(solved, [*solved.solutions, *from_labels])


def as_outputs(answers: Iterable[str]) -> pa.Array:
    """Outputs that declare these answers, which the judge reads under any notation."""
    return columns.strings(f"{ANSWER} {answer}" for answer in answers)
