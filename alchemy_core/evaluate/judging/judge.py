"""The one function that judges outputs. Scores, rewards, interventions and exported tasks all take its verdicts."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from alchemy_core.errors import DataError
from alchemy_core.evaluate.judging.answers.extractor import ReadBy
from alchemy_core.evaluate.judging.labels import labelled
from alchemy_core.evaluate.judging.outputs import Outputs, read_outputs
from alchemy_core.evaluate.judging.solver import Reason, Solutions, reason_text, solve
from alchemy_core.evaluate.judging.steps import Steps, names_of
from alchemy_core.evaluate.judging.tags import OWN_TAG, TAGS, Tag, TagValue, tag_value
from alchemy_core.evaluate.judging.truths import Chances, Guessable, Solution
from alchemy_core.records import AnswerForm, Rulebook
from alchemy_core.utils.arrays import columns
from alchemy_core.utils.arrays.rows import Mask, Numbers
from alchemy_core.utils.wording import quote


class Verdict(IntEnum):
    RIGHT = 0
    WRONG = 1
    UNREADABLE = 2
    CUT_OFF = 3


VERDICTS = names_of(Verdict)


class UnjudgedRow(DataError):
    """A row has neither known rules nor a label."""

    def __init__(self, message: str, place: int = 0, reason: int = Reason.NONE) -> None:
        super().__init__(message)
        self.place = place
        self.reason = reason


class JudgedSteps(NamedTuple):
    """The steps of the outputs for all rows of a solution."""

    solution: Solution
    steps: Steps


@dataclass(frozen=True)
class Judgement:
    """The verdicts on a block of outputs. Each array has a row for each. Answers have spaces between their atoms."""

    outputs: pa.Array
    answers: pa.Array
    """The true ones."""
    read: pa.Array
    """Empty where none could be read."""
    read_by: Numbers
    verdicts: Numbers
    solved: Solutions
    truths: Sequence[Guessable]
    """Of all rows: the solutions, and then what labels say."""
    column_tags: Callable[[], Sequence[Mapping[str, Any]]] = tuple

    @property
    def reasons(self) -> Numbers:
        """Why a row is judged by its label alone, as a `Reason`."""
        return self.solved.reasons

    @property
    def right(self) -> Mask:
        return np.asarray(self.verdicts == Verdict.RIGHT)

    @cached_property
    def strictly_right(self) -> Mask:
        return np.asarray(self.right & (self.read_by != ReadBy.GUESS))

    @cached_property
    def has_other_length(self) -> Mask:
        """A wrong answer was read, which has not as many atoms as the true one."""
        spaces = [columns.numbers(pc.count_substring(texts, " ")) for texts in (self.read, self.answers)]
        return np.asarray((self.read_by != ReadBy.NOTHING) & ~self.right & (spaces[0] != spaces[1]))

    @cached_property
    def chances(self) -> Chances:
        chances = np.zeros(len(self.verdicts))
        for truth in self.truths:
            chances[truth.places] = truth.chances
        return chances

    @cached_property
    def steps(self) -> list[JudgedSteps]:
        """Of the rows with known rules. They take longer to judge than the answers, and not every caller needs them.

        A prompt does not say which template of a mix to follow, so an output is held to the one that it fits best.
        """
        judged = [
            JudgedSteps(solution.pick(picked), steps)
            for solution in (*self.solved.solutions, *self.solved.variants)
            for picked, steps in solution.judge_steps(self._outputs_for(solution))
        ]
        return _best_fits(judged, len(self.verdicts)) if self.solved.variants else judged

    def _outputs_for(self, solution: Solution) -> Outputs:
        return Outputs(self.outputs, solution.form, self.read, self.read_by, self.right).pick(solution.places)

    def without_answers(self, unread: Mask) -> "Judgement":
        """The same, as if no answer could be read in these outputs."""
        if not unread.any():
            return self
        places = np.flatnonzero(unread)
        nothing = (places, columns.strings([""] * len(places)))
        return replace(
            self,
            read=columns.merged(len(unread), [(np.arange(len(unread)), self.read), nothing]),
            read_by=np.where(unread, ReadBy.NOTHING, self.read_by),
            verdicts=np.where(unread, Verdict.UNREADABLE, self.verdicts),
        )

    @cached_property
    def tags(self) -> dict[str, Tag]:
        """Of all rows: those of `TAGS`, those that tasks give, and the further columns of files."""
        numbers: dict[str, dict[TagValue, int]] = defaultdict(dict)
        which: dict[str, Numbers] = defaultdict(lambda: np.full(len(self.verdicts), -1))

        def number(name: str, value: TagValue) -> int:
            return numbers[name].setdefault(value, len(numbers[name]))

        own: list[tuple[int, Mapping[str, Any]]] = []
        for solution in self.solved.solutions:
            for name, tag in solution.tags.items():
                which[name][solution.places] = np.array([number(name, value) for value in tag.values])[tag.which]
            own += zip(solution.places.tolist(), solution.own_tags(), strict=False)
        for given in (own, enumerate(self.column_tags())):
            for tags, places in _sharing(given):
                for name, value in tags.items():
                    which[f"{OWN_TAG}{name}"][places] = number(f"{OWN_TAG}{name}", tag_value(value))
        return {name: Tag(list(numbers[name]), which[name]) for name in which}

    def own_tags(self, place: int) -> dict[str, TagValue]:
        own = ((name, tag) for name, tag in self.tags.items() if name not in TAGS and tag.which[place] >= 0)
        return {name.removeprefix(OWN_TAG): tag.values[tag.which[place]] for name, tag in own}


def judge(
    rulebook: Rulebook,
    prompts: pa.Array,
    labels: pa.Array,
    outputs: pa.Array,
    cut_off: Mask | None = None,
    extract: re.Pattern[str] | None = None,
    numbers: Numbers | None = None,
) -> Judgement:
    """The truth is computed from a prompt where the rules write it, and is otherwise that of its label.

    A label is a whole output, a bare answer, or empty. `cut_off` flags the outputs that ran out of tokens. A row with
    neither truth is refused, and so is a label that contradicts named rules; `numbers` name the rows in those errors.
    """
    solved = solve(rulebook, prompts, labels)
    unsolved = np.flatnonzero(solved.reasons != Reason.NONE)
    others = list(labelled(rulebook.forms, labels, unsolved, knows_alphabet=not rulebook.is_assumed))
    judgement = _judgement(solved, others, outputs, cut_off, extract)
    _refuse_unknown(rulebook, judgement, prompts, labels, numbers)
    return replace(judgement, column_tags=partial(rulebook.column_tags, prompts))


def is_right(output: str, label: str, forms: Sequence[Mapping[str, Any]] = ()) -> bool:
    """Whether the final answer of an output is that of a label, as `alchemy score` judges it without rules.

    `forms` are the alphabets and notations that the label may have. Without them, its answer shows its own kind.

    >>> is_right("**Answer:** OPQN", "N O P Q [F2] <answer> O P Q N")
    True
    """
    known = [AnswerForm(**{**form, "alphabet": tuple(form["alphabet"])}) for form in forms]
    truths = list(labelled(known, columns.strings([label]), np.zeros(1, np.int64)))
    solved = Solutions([], [], np.array([Reason.NO_PROMPT]))
    return bool(_judgement(solved, truths, columns.strings([output]), None, None).right[0])


def _judgement(
    solved: Solutions,
    others: Sequence[Guessable],
    outputs: pa.Array,
    cut_off: Mask | None,
    extract: re.Pattern[str] | None,
) -> Judgement:
    count = len(outputs)
    truths = [*solved.solutions, *others]
    cut_off = np.zeros(count, bool) if cut_off is None else cut_off
    reads = []
    read_by = np.zeros(count, np.int64)
    right = np.zeros(count, bool)
    for truth in truths:
        places = truth.places
        found = read_outputs(truth, columns.take(outputs, places), cut_off[places], extract)
        reads.append((places, found.read))
        read_by[places] = found.read_by
        right[places] = found.right

    verdicts = np.where(read_by == ReadBy.NOTHING, Verdict.UNREADABLE, Verdict.WRONG)
    verdicts[cut_off] = Verdict.CUT_OFF
    verdicts[right] = Verdict.RIGHT
    answers = columns.merged(count, [(truth.places, truth.answers) for truth in truths])
    return Judgement(outputs, answers, columns.merged(count, reads), read_by, verdicts, solved, truths)


def _refuse_unknown(
    rulebook: Rulebook, judgement: Judgement, prompts: pa.Array, labels: pa.Array, numbers: Numbers | None
) -> None:
    is_unanswered = columns.is_empty(judgement.answers)
    contradicts = (judgement.reasons == Reason.OTHER_LABEL) & rulebook.is_named
    faulty = np.flatnonzero(is_unanswered | contradicts)
    if not len(faulty):
        return
    place = int(faulty[0])
    prompt = prompts[place].as_py()
    label = labels[place].as_py()
    row = f"row {place + 1 if numbers is None else numbers[place]:,}"
    if contradicts[place]:
        solutions = solve(rulebook, prompts.slice(place, 1), columns.strings([""])).solutions
        true = f", whose answer is {quote(solutions[0].answers[0].as_py())}" if solutions else ""
        raise DataError(
            f"{row} contradicts the spec: it has the label {quote(label)} for the prompt {quote(prompt)}{true}; "
            "check that the labels are in the prompts' order, and that the spec and split are theirs, with any noise"
        )
    asked = f" for the prompt {quote(prompt)}" if prompt else ""
    reason = judgement.reasons[place]
    message = f"{row}: cannot compute the answer{asked}, and no label gives it: {reason_text(reason)}"
    raise UnjudgedRow(message, place, reason)


def _best_fits(judged: Sequence[JudgedSteps], count: int) -> list[JudgedSteps]:
    """Each row in just one of them: the first that fits it best."""
    best = np.full(count, -1)
    chosen = np.zeros(count, np.int64)
    for number, (solution, steps) in enumerate(judged):
        is_better = steps.fit > best[solution.places]
        best[solution.places[is_better]] = steps.fit[is_better]
        chosen[solution.places[is_better]] = number
    kept = []
    for number, (solution, steps) in enumerate(judged):
        picked = np.flatnonzero(chosen[solution.places] == number)
        if len(picked):
            kept.append(JudgedSteps(solution.pick(picked), steps.pick(picked)))
    return kept


def _sharing(tagged: Iterable[tuple[int, Mapping[str, Any]]]) -> Iterable[tuple[Mapping[str, Any], list[int]]]:
    """Each mapping of tags, with the places that have it. Most rows share theirs with others."""
    groups: dict[int, tuple[Mapping[str, Any], list[int]]] = {}
    for place, tags in tagged:
        groups.setdefault(id(tags), (tags, []))[1].append(place)
    return groups.values()
