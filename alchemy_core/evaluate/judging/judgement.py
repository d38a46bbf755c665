"""What the judge says of a block of outputs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from alchemy_core.evaluate.judging.answer_keys import AnswerKey
from alchemy_core.evaluate.judging.answers.extractor import ReadBy
from alchemy_core.evaluate.judging.arrays import Code
from alchemy_core.evaluate.judging.outputs import Outputs, replaced_at
from alchemy_core.evaluate.judging.ranking import Ranking
from alchemy_core.evaluate.judging.solutions import Solution
from alchemy_core.evaluate.judging.solver import Reason
from alchemy_core.evaluate.judging.steps import Steps
from alchemy_core.evaluate.judging.tags import TAGS, USER_TAG, Tag, TagCollector
from alchemy_core.utils.arrays import columns
from alchemy_core.utils.arrays.rows import Mask, Numbers
from alchemy_core.utils.tag_values import TagValue


class Verdict(Code):
    """What became of an output's final answer."""

    RIGHT = 0
    WRONG = 1
    UNREADABLE = 2
    CUT_OFF = 3


class SolutionSteps(NamedTuple):
    """A solution, with the steps of the outputs for all its rows."""

    solution: Solution
    steps: Steps


@dataclass(frozen=True)
class Judgement:
    """The verdicts on a block of outputs. Each array has a row for each. Answers have spaces between their atoms."""

    outputs: pa.Array
    key: AnswerKey
    read: pa.Array
    """The answers of the outputs. Empty where none could be read."""
    read_by: Numbers
    """A `ReadBy` for each."""
    verdicts: Numbers
    """A `Verdict` for each."""
    column_tags: Callable[[], Sequence[Mapping[str, Any]]] = tuple
    """Looks up the further columns of each row's record, if it comes from a file."""

    @property
    def answers(self) -> pa.Array:
        """The true answers."""
        return self.key.answers

    @property
    def reasons(self) -> Numbers:
        """Why each row is judged by its label alone, as a `Reason`."""
        return self.key.solved.reasons

    @property
    def is_solved(self) -> Mask:
        """Whether the truth was computed from the prompt, so that the steps are judged too."""
        return np.asarray(self.reasons == Reason.NONE)

    @property
    def right(self) -> Mask:
        return np.asarray(self.verdicts == Verdict.RIGHT)

    @cached_property
    def strictly_right(self) -> Mask:
        """Whether the answer is right, and was not guessed."""
        return np.asarray(self.right & (self.read_by != ReadBy.GUESS))

    @cached_property
    def has_other_length(self) -> Mask:
        """Whether a wrong answer was read, which has not as many atoms as the true one."""
        is_wrong = (self.read_by != ReadBy.NOTHING) & ~self.right
        spaces = columns.numbers(pc.count_substring(self.read, " "))
        true_spaces = columns.numbers(pc.count_substring(self.answers, " "))
        return np.asarray(is_wrong & (spaces != true_spaces))

    def verdict_name(self, row: int) -> str:
        """One row's verdict, as results spell it."""
        return Verdict.names()[int(self.verdicts[row])]

    def without_answers(self, is_unread: Mask) -> "Judgement":
        """The same judgement, as if no answer could be read in some outputs."""
        if not is_unread.any():
            return self
        places = np.flatnonzero(is_unread)
        return replace(
            self,
            read=replaced_at(self.read, places, columns.strings([""] * len(places))),
            read_by=np.where(is_unread, ReadBy.NOTHING, self.read_by),
            verdicts=np.where(is_unread, Verdict.UNREADABLE, self.verdicts),
        )

    @cached_property
    def steps(self) -> list[SolutionSteps]:
        """The steps of the solved rows. They take longer to judge than the answers, and not every caller needs them.

        A prompt does not say which template of a mix to follow, so an output is held to the one that it fits best.
        """
        solved = self.key.solved
        judged = []
        for solution in (*solved.solutions, *solved.variants):
            all_outputs = Outputs(self.outputs, solution.form, self.read, self.read_by, self.right)
            for picked, steps in solution.judge_steps(all_outputs.pick(solution.places)):
                judged.append(SolutionSteps(solution.pick(picked), steps))
        return _best_fits(judged, len(self.key)) if solved.variants else judged

    @cached_property
    def in_form(self) -> Mask:
        """Whether the rules are known, and the reasoning has their template's form."""
        in_form = np.zeros(len(self.key), bool)
        for solution, steps in self.steps:
            in_form[solution.places] = steps.in_form
        return in_form

    @cached_property
    def first_wrong_steps(self) -> Numbers:
        """The number of each output's first wrong step, or 0 if it has none."""
        numbers = np.zeros(len(self.key), np.int64)
        for solution, steps in self.steps:
            numbers[solution.places] = np.array(steps.numbers) @ steps.first_wrong
        return numbers

    @cached_property
    def tags(self) -> dict[str, Tag]:
        """The tags of all rows: the built-in ones, those that tasks give, and the further columns of files."""
        collector = TagCollector(len(self.key))
        from_tasks: list[tuple[int, Mapping[str, Any]]] = []
        for solution in self.key.solved.solutions:
            for name, tag in solution.tags.items():
                collector.add(name, tag, solution.places)
            from_tasks += zip(solution.places.tolist(), solution.user_tags(), strict=False)
        collector.add_user_tags(from_tasks)
        collector.add_user_tags(enumerate(self.column_tags()))
        return collector.tags()

    def tags_of(self, row: int, *, built_in: bool) -> dict[str, TagValue]:
        """The built-in tags of one row, or else its others, under the names that the user knows."""
        values = {}
        for name, tag in self.tags.items():
            if (name in TAGS) != built_in:
                continue
            value = tag.value_of(row)
            if value is not None:
                values[name.removeprefix(USER_TAG)] = value
        return values


def _best_fits(judged: Sequence[SolutionSteps], rows: int) -> list[SolutionSteps]:
    """Keep each row in just one of them: the first that fits it best."""
    ranking = Ranking(rows, to_beat=-1)
    for number, (solution, steps) in enumerate(judged):
        ranking.enter(number, solution.places, steps.fit)

    kept = []
    for number, (solution, steps) in enumerate(judged):
        won = ranking.won_by(number, solution.places)
        if len(won):
            kept.append(SolutionSteps(solution.pick(won), steps.pick(won)))
    return kept
