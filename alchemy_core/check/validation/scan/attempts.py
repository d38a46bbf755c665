"""Attempts to write the rows of a block again, and the choice of the closest one for each row.

A file may follow several sets of rules, as with a mix of templates. Each set makes its own attempt at a row.
"""

from enum import IntEnum
from typing import Protocol

import numpy as np
import pyarrow as pa

from alchemy_core.check.validation.scan.block_result import BlockResult
from alchemy_core.check.validation.scan.texts import same_texts
from alchemy_core.spec import FIELDS
from alchemy_core.utils.arrays import columns
from alchemy_core.utils.arrays.rows import Mask, Numbers

_FIELDS_BEFORE_EDITED_REASONING = ["element", "transformation", "answer"]


class Attempt(Protocol):
    """Some rows of a block, as one set of rules would write them. Chains and tasks each have their kind.

    A *position* counts among the attempt's own rows, from 0.
    """

    @property
    def places(self) -> Numbers:
        """Where its rows are in the block."""

    @property
    def written(self) -> pa.Table:
        """The records that the rules write for those rows, without edits."""

    @property
    def has_edits(self) -> bool:
        """Whether the rules have an edit that can change a record."""

    def may_be_edited(self, positions: Numbers, found: pa.Table) -> Mask:
        """Which of these rows, which all differ from their records, the edit explains."""

    def observe(self, result: BlockResult, closest: Numbers, wrong: Numbers) -> None:
        """Note what the rows show besides their faults. It is the closest attempt at some, of which some are wrong."""


class Closeness(IntEnum):
    """How close an attempt comes to a row. A number between `NO_ATTEMPT` and `EDITED` counts the right fields."""

    NO_ATTEMPT = -1
    EDITED = len(FIELDS)
    """An edit may explain the fields that differ."""
    RIGHT = len(FIELDS) + 1


class ClosestAttempts:
    """For each row of a block, the attempt that has most of its fields right."""

    def __init__(self, table: pa.Table) -> None:
        self._table = table
        self._attempts: list[Attempt] = []
        self._closest = np.full(len(table), -1)
        """For each row, the number of its closest attempt."""
        self.closeness = np.full(len(table), Closeness.NO_ATTEMPT)

    def add(self, attempt: Attempt) -> None:
        closeness = self._measure(attempt)
        is_closer = closeness > self.closeness[attempt.places]
        improved = attempt.places[is_closer]
        self.closeness[improved] = closeness[is_closer]
        self._closest[improved] = len(self._attempts)
        self._attempts.append(attempt)

    def blame(self, result: BlockResult, is_exempt: Mask) -> None:
        """Blame each wrong row for how it differs from its closest attempt."""
        is_wrong_row = (self.closeness < Closeness.EDITED) & ~is_exempt
        for number, attempt in enumerate(self._attempts):
            is_closest = self._closest[attempt.places] == number
            is_wrong = is_closest & is_wrong_row[attempt.places]
            if is_wrong.any():
                places = attempt.places[is_wrong]
                written = columns.take(attempt.written, is_wrong)
                if attempt.has_edits:  # the reasoning may differ, so blame it last
                    result.compare(places, written.select(_FIELDS_BEFORE_EDITED_REASONING))
                result.compare(places, written)
            if is_closest.any():
                attempt.observe(result, np.flatnonzero(is_closest), np.flatnonzero(is_wrong))

    def _measure(self, attempt: Attempt) -> Numbers:
        """The closeness of an attempt to each of its rows."""
        found = self._table
        if len(attempt.places) < len(found):
            found = columns.take(found, attempt.places)
        is_same = [same_texts(found[name], attempt.written[name]) for name in FIELDS]
        closeness: Numbers = np.sum(is_same, axis=0)
        closeness[closeness == len(FIELDS)] = Closeness.RIGHT

        differing = np.flatnonzero(closeness < Closeness.RIGHT)
        if attempt.has_edits and len(differing):
            is_edited = attempt.may_be_edited(differing, columns.take(found, differing))
            closeness[differing[is_edited]] = Closeness.EDITED
        return closeness
