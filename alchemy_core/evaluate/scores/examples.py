"""Keeping the first few outputs that are wrong or hard to read, to show them beside the figures."""

import numpy as np

from alchemy_core.evaluate.judging.answers.extractor import ReadBy
from alchemy_core.evaluate.judging.judgement import Verdict
from alchemy_core.evaluate.scores.blocks import ScoredBlock
from alchemy_core.evaluate.scores.details import Details, details_at
from alchemy_core.evaluate.scores.outputs.problems import bare_problems, shown_problem
from alchemy_core.evaluate.scores.results import Example
from alchemy_core.utils.arrays.rows import Mask

_NOT_RIGHT = (Verdict.WRONG, Verdict.UNREADABLE, Verdict.CUT_OFF)
_MOST_OF_A_KIND = 3
_ENDING_CHARACTERS = 200


class ExampleKeeper:
    """The first examples of each kind, from all blocks so far."""

    def __init__(self) -> None:
        self.doubtful: dict[str, Example] = {}
        """One answer that was guessed, and one of the wrong length. Such answers may be misread."""
        self._wrong_and_inexact: list[Details] = []
        self._right_but_inexact: list[Details] = []
        self._by_verdict: dict[Verdict, list[Example]] = {verdict: [] for verdict in _NOT_RIGHT}

    def add(self, block: ScoredBlock) -> None:
        judgement = block.judgement
        is_inexact = ~block.figures["full"].is_exact
        for kept, has_verdict in (
            (self._wrong_and_inexact, ~judgement.right),
            (self._right_but_inexact, judgement.right),
        ):
            kept.extend(_first(block, is_inexact & has_verdict, _MOST_OF_A_KIND - len(kept)))

        for verdict, examples in self._by_verdict.items():
            rows = _first(block, judgement.verdicts == verdict, _MOST_OF_A_KIND - len(examples))
            examples.extend(map(_as_example, rows))

        doubts = {"guess": judgement.read_by == ReadBy.GUESS, "other_length": judgement.has_other_length}
        for name, is_doubtful in doubts.items():
            if name not in self.doubtful and is_doubtful.any():
                (row,) = _first(block, is_doubtful, 1)
                self.doubtful[name] = _as_example(row)

    @property
    def inexact(self) -> list[Details]:
        """Outputs that differ from their labels, first those whose answers are not right."""
        return [*self._wrong_and_inexact, *self._right_but_inexact][:_MOST_OF_A_KIND]

    def not_right(self) -> list[Example]:
        """The wrong answers, then the unreadable outputs, and then those that were cut off."""
        examples = []
        for of_verdict in self._by_verdict.values():
            examples += of_verdict
        return examples


def _first(block: ScoredBlock, is_wanted: Mask, count: int) -> list[Details]:
    """The details of the first wanted rows, each with its `problem`."""
    places = np.flatnonzero(is_wanted)[:count]
    if not len(places):
        return []

    rows = details_at(block, places)
    for row, problem in zip(rows, bare_problems(block.judgement, places), strict=True):
        row["problem"] = _ending(shown_problem(row["prompt"], problem))
    return rows


def _ending(problem: str) -> str:
    """The end of a long problem, since that is where a prompt has its question."""
    return problem if len(problem) <= _ENDING_CHARACTERS else f"... {problem[-_ENDING_CHARACTERS:]}"


def _as_example(row: Details) -> Example:
    ending = row["predict"].strip()[-_ENDING_CHARACTERS:]
    return Example(
        record=row["record"],
        verdict=row["verdict"],
        problem=row["problem"],
        answer=row["true_answer"],
        read=row["read"],
        ending=ending,
    )
