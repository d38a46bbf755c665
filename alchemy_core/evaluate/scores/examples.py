"""Keeping the first few outputs that are wrong or hard to read, to show them beside the figures."""

import numpy as np

from alchemy_core.evaluate.judging.answers.extractor import ReadBy
from alchemy_core.evaluate.judging.judgement import Verdict
from alchemy_core.evaluate.scores.blocks import ScoredBlock
from alchemy_core.evaluate.scores.details import Details, details_at
from alchemy_core.evaluate.scores.results import Example
from alchemy_core.utils.arrays.rows import Mask

_NOT_RIGHT = (Verdict.WRONG, Verdict.UNREADABLE, Verdict.CUT_OFF)
_MOST_OF_A_KIND = 3
_ENDING_CHARACTERS = 200


class ExampleKeeper:
    """The first examples of each kind, from all blocks so far."""

    def __init__(self) -> None:
        self.inexact: list[Details] = []
        """Outputs that differ from their labels."""
        self.doubtful: dict[str, Example] = {}
        """One answer that was guessed, and one of the wrong length. Such answers may be misread."""
        self._by_verdict: dict[Verdict, list[Example]] = {verdict: [] for verdict in _NOT_RIGHT}

    def add(self, block: ScoredBlock) -> None:
        judgement = block.judgement
        is_inexact = ~block.figures["full"].is_exact
        self.inexact += _first(block, is_inexact, _MOST_OF_A_KIND - len(self.inexact))

        for verdict, examples in self._by_verdict.items():
            rows = _first(block, judgement.verdicts == verdict, _MOST_OF_A_KIND - len(examples))
            examples.extend(map(_as_example, rows))

        doubts = {"guess": judgement.read_by == ReadBy.GUESS, "other_length": judgement.has_other_length}
        for name, is_doubtful in doubts.items():
            if name not in self.doubtful and is_doubtful.any():
                (row,) = _first(block, is_doubtful, 1)
                self.doubtful[name] = _as_example(row)

    def not_right(self) -> list[Example]:
        """The wrong answers, then the unreadable outputs, and then those that were cut off."""
        examples = []
        for of_verdict in self._by_verdict.values():
            examples += of_verdict
        return examples


def _first(block: ScoredBlock, is_wanted: Mask, count: int) -> list[Details]:
    return details_at(block, np.flatnonzero(is_wanted)[:count])


def _as_example(row: Details) -> Example:
    ending = row["predict"].strip()[-_ENDING_CHARACTERS:]
    return Example(
        record=row["record"], verdict=row["verdict"], answer=row["true_answer"], read=row["read"], ending=ending
    )
