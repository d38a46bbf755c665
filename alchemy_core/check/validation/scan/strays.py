"""The rows of a file that are not in their spec's order."""

import numpy as np

from alchemy_core.check.validation.report import MOST_EXAMPLES, FaultSummary
from alchemy_core.files import Fault
from alchemy_core.utils.arrays.keyed import Hashes
from alchemy_core.utils.arrays.keysets import find
from alchemy_core.utils.arrays.rows import Numbers

ALREADY_BLAMED = 0
"""Stands in place of the line of a row that must not get another fault."""


class Strays:
    """Rows, known by their hashes, from which each expected record claims one.

    A spec can have the same record twice, as under noise, and then it claims two rows.
    """

    def __init__(self, hashes: Hashes, lines: Numbers) -> None:
        order = hashes.argsort(kind="stable")
        self._hashes = hashes[order]
        self._lines = lines[order]
        self._is_repeat = np.concatenate([[False], self._hashes[1:] == self._hashes[:-1]])
        self._is_unclaimed = self._lines != ALREADY_BLAMED
        self._claims = np.zeros(len(hashes) + 1, np.int32)
        """At the first row with each hash, how many of the rows with that hash are claimed."""

    def mark_as_repeats(self, hashes: Hashes) -> None:
        """Note that the file had these records before its first stray."""
        positions, is_found = find(self._hashes, hashes)
        self._is_repeat[positions[is_found]] = True

    def claim(self, hashes: Hashes) -> Numbers:
        """Give each of these records a row of its own, and return the positions of those that get none."""
        order = hashes.argsort(kind="stable")
        wanted = hashes[order]
        starts = self._hashes.searchsorted(wanted)
        ends = self._hashes.searchsorted(wanted, "right")
        earlier_twins = np.arange(len(wanted)) - wanted.searchsorted(wanted)

        rows = starts + self._claims[starts] + earlier_twins
        is_found = rows < ends
        self._is_unclaimed[rows[is_found]] = False
        np.add.at(self._claims, starts[is_found], 1)
        return np.sort(order[~is_found])

    def unclaimed_faults(self) -> FaultSummary:
        """A fault for each row that no record has claimed."""
        faults = FaultSummary()
        for kind, is_of_kind in (("repeated record", self._is_repeat), ("extra record", ~self._is_repeat)):
            lines = np.sort(self._lines[self._is_unclaimed & is_of_kind])
            examples = [Fault(kind, line) for line in lines[:MOST_EXAMPLES].tolist()]
            faults.add(kind, len(lines), examples)
        return faults
