"""Choosing, for each row, the best of several candidates that cover it."""

import numpy as np

from alchemy_core.utils.arrays.rows import Numbers

NO_WINNER = -1


class Ranking:
    """The best candidate for each row so far. Of equally good ones, the first stays."""

    def __init__(self, rows: int, to_beat: int) -> None:
        self.best = np.full(rows, to_beat, np.int64)
        """The highest merit for each row."""
        self.winners = np.full(rows, NO_WINNER)
        """The number of the candidate that has it, or `NO_WINNER`."""

    def enter(self, candidate: int, places: Numbers, merits: Numbers) -> None:
        """Let a candidate compete for the rows at these places."""
        is_better = merits > self.best[places]
        self.best[places[is_better]] = merits[is_better]
        self.winners[places[is_better]] = candidate

    def won_by(self, candidate: int, places: Numbers) -> Numbers:
        """Which of a candidate's own rows it has won."""
        return np.flatnonzero(self.winners[places] == candidate)
