"""The one function that judges outputs. Scores, rewards, interventions and exported tasks all take its verdicts."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from alchemy_core.arrays import columns
from alchemy_core.arrays.rows import Mask, Numbers
from alchemy_core.judging.chains import ChainSolution
from alchemy_core.judging.labels import labelled
from alchemy_core.judging.reading import READ_BY, read_answers
from alchemy_core.judging.tasks import solve_tasks
from alchemy_core.judging.truths import OWN_TAG, TAGS, Solution, Steps, Tag, TagValue, Truth, tag_value
from alchemy_core.notations.reading.answers import AnswerForm
from alchemy_core.notations.reading.rulebook import DOUBTS, Rulebook

VERDICTS = ("right", "wrong", "unreadable", "cut_off")


@dataclass(frozen=True)
class Judgement:
    """Of a block of outputs. Each array has a row for each of them, and answers have spaces between their atoms."""

    outputs: pa.Array
    answers: pa.Array
    """The true ones."""
    read: pa.Array
    """Empty where none could be read."""
    read_by: Numbers
    """Places in `READ_BY`, or -1."""
    verdicts: Numbers
    """Places in `VERDICTS`."""
    guessing: NDArray[np.float64]
    """The chance of a uniform guess of the right length."""
    doubts: Numbers
    """Why a row is judged by its label alone: a place in `DOUBTS`, or -1 for one that is in `solutions`."""
    solutions: Sequence[Solution]
    truths: Sequence[Truth]
    """Of all rows: the solutions, and then what labels say."""
    column_tags: Callable[[], Sequence[Mapping[str, Any]]] = tuple

    @property
    def right(self) -> Mask:
        return np.asarray(self.verdicts == VERDICTS.index("right"))

    @cached_property
    def strictly_right(self) -> Mask:
        return self.right & ~self.was_read_by("guess")

    @cached_property
    def has_other_length(self) -> Mask:
        """An answer was read, and has not as many atoms as the true one."""
        return np.asarray((self.read_by >= 0) & (_lengths(self.read) != _lengths(self.answers)))

    def was_read_by(self, name: str) -> Mask:
        return np.asarray(self.read_by == READ_BY.index(name))

    def has_doubt(self, *names: str) -> Mask:
        return np.isin(self.doubts, [list(DOUBTS).index(name) for name in names])

    def steps(self) -> Iterator[tuple[Solution, Steps]]:
        """These take longer to judge than the answers, and not every caller needs them."""
        for solution in self.solutions:
            outputs, read = (columns.take(texts, solution.places) for texts in (self.outputs, self.read))
            yield from solution.judge_steps(outputs, read)

    @cached_property
    def tags(self) -> dict[str, Tag]:
        """Of all rows: those of `TAGS`, those that tasks give, and the further columns of files."""
        numbers: dict[str, dict[TagValue, int]] = defaultdict(dict)
        which: dict[str, Numbers] = defaultdict(lambda: np.full(len(self.doubts), -1))

        def number(name: str, value: TagValue) -> int:
            return numbers[name].setdefault(value, len(numbers[name]))

        own: list[tuple[int, Mapping[str, Any]]] = []
        for solution in self.solutions:
            for name, tag in solution.tags.items():
                which[name][solution.places] = np.array([number(name, value) for value in tag.values])[tag.which]
            own += zip(solution.places.tolist(), solution.own_tags(), strict=False)
        for place, tags in (*own, *enumerate(self.column_tags())):
            for name, value in tags.items():
                which[f"{OWN_TAG}{name}"][place] = number(f"{OWN_TAG}{name}", tag_value(value))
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
) -> Judgement:
    """The truth is computed from a prompt where the rulebook knows its rules, and is otherwise that of its label.

    A label is a whole output, a bare answer, or empty. `cut_off` flags the outputs that ran out of tokens.
    """
    groups, doubts = rulebook.recognise(prompts, labels, outputs)
    solutions: list[Solution] = [ChainSolution(found.codec, found.places, found.trace) for found in groups]
    solutions += solve_tasks(rulebook.tasks, prompts, labels, outputs, doubts)
    others = labelled(rulebook.forms, labels, np.flatnonzero(doubts >= 0))
    judgement = _judgement(solutions, list(others), doubts, outputs, cut_off, extract)
    return replace(judgement, column_tags=partial(rulebook.column_tags, prompts))


def is_right(output: str, label: str, forms: Sequence[Mapping[str, Any]] = ()) -> bool:
    """Whether the final answer of an output is that of a label, as `alchemy score` judges it.

    `forms` are the alphabets and notations that `alchemy export lm-eval` writes. Without them, the label shows its own.

    >>> is_right("**Answer:** OPQN", "N O P Q [F2] <answer> O P Q N")
    True
    """
    known = [AnswerForm(**{**form, "alphabet": tuple(form["alphabet"])}) for form in forms]
    first = np.zeros(1, np.int64)
    truths = list(labelled(known, columns.strings([label]), first))
    return bool(_judgement([], truths, first, columns.strings([output]), None, None).right[0])


def _judgement(
    solutions: Sequence[Solution],
    others: Sequence[Truth],
    doubts: Numbers,
    outputs: pa.Array,
    cut_off: Mask | None,
    extract: re.Pattern[str] | None,
) -> Judgement:
    count, truths = len(outputs), [*solutions, *others]
    cut_off = np.zeros(count, bool) if cut_off is None else cut_off
    reads, read_by, guessing = [], np.zeros(count, np.int64), np.zeros(count)
    for truth in truths:
        places = truth.places
        texts, read_by[places] = read_answers(truth.form, columns.take(outputs, places), cut_off[places], extract)
        reads.append((places, texts))
        guessing[places] = float(truth.choices) ** -_lengths(truth.answers)
    answers = columns.merged(count, [(truth.places, truth.answers) for truth in truths])
    read, is_read = columns.merged(count, reads), read_by >= 0
    right = columns.mask(pc.equal(read, answers))
    for solution in solutions:
        right[solution.places] = solution.is_right(columns.take(read, solution.places))
    verdicts = np.select([right & is_read, is_read & ~cut_off, ~cut_off, cut_off], range(len(VERDICTS)))
    return Judgement(outputs, answers, read, read_by, verdicts, guessing, doubts, solutions, truths)


def _lengths(answers: pa.Array) -> Numbers:
    return columns.numbers(pc.count_substring(answers, " ")) + 1
