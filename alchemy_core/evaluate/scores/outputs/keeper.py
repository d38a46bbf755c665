"""Keeping the outputs that a report may show, in bounded memory.

Past the limits it keeps a sample. That goes by a hash of the problem, so that all models keep the same problems.
"""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from alchemy_core.evaluate.scores.blocks import BlockOutcome, ScoredBlock
from alchemy_core.evaluate.scores.outputs.judged_outputs import JudgedOutput, failed_output, judged_outputs

MOST_OUTPUTS = 100_000
MOST_CHARACTERS = 150_000_000
"""Of all prompts and outputs together."""
_FAILURES_FOR_EACH_RIGHT = 9
_LAST_RANK = 2**64 - 1


class _Ranked(NamedTuple):
    rank: int
    record: int
    output: JudgedOutput


class _LowestRanks:
    """The outputs of the lowest ranks, as many as the limits allow."""

    def __init__(self) -> None:
        self.highest_rank = _LAST_RANK
        """No output above it will be kept."""
        self._kept: list[_Ranked] = []
        self._characters = 0

    def add(self, rank: int, output: JudgedOutput) -> None:
        self._kept.append(_Ranked(rank, output["record"], output))
        self._characters += _characters(output)
        if len(self._kept) > 1.2 * MOST_OUTPUTS or self._characters > 1.2 * MOST_CHARACTERS:
            self._prune()

    def in_order(self) -> Iterator[JudgedOutput]:
        self._prune()
        return (ranked.output for ranked in self._kept)

    def _prune(self) -> None:
        self._kept.sort(key=lambda ranked: (ranked.rank, ranked.record))
        self._characters = 0
        for count, ranked in enumerate(self._kept):
            if count == MOST_OUTPUTS or self._characters > MOST_CHARACTERS:
                self.highest_rank = ranked.rank
                del self._kept[count:]
                return
            self._characters += _characters(ranked.output)


class OutputKeeper:
    """The judged outputs of all blocks so far, or a sample of them."""

    def __init__(self) -> None:
        self.count = 0
        """How many there were."""
        self._failures = _LowestRanks()
        self._right = _LowestRanks()

    def add(self, block: BlockOutcome) -> None:
        self.count += len(block.failures)
        for failure in block.failures:
            self._failures.add(_LAST_RANK, failed_output(failure))  # a failed request tells least of the model
        if block.scored:
            self._add_scored(block.scored)

    def _add_scored(self, block: ScoredBlock) -> None:
        self.count += len(block.table)
        is_flawless = block.judgement.right & (block.judgement.first_wrong_steps == 0)
        ranks = block.problem_keys
        highest = np.where(is_flawless, np.uint64(self._right.highest_rank), np.uint64(self._failures.highest_rank))

        places = np.flatnonzero(ranks <= highest)
        for place, output in zip(places.tolist(), judged_outputs(block, places), strict=True):
            group = self._right if is_flawless[place] else self._failures
            group.add(int(ranks[place]), output)

    def in_order(self) -> list[JudgedOutput]:
        """The outputs in the order in which a sample takes them: failures first, but every tenth a right one."""
        failures = self._failures.in_order()
        right = self._right.in_order()
        ordered: list[JudgedOutput] = []
        while some_failures := list(islice(failures, _FAILURES_FOR_EACH_RIGHT)):
            ordered += some_failures
            ordered += islice(right, 1)
        ordered += right
        return ordered[:MOST_OUTPUTS]


def _characters(output: JudgedOutput) -> int:
    return len(output["prompt"]) + len(output.get("output", "")) + len(output.get("true_output", ""))
