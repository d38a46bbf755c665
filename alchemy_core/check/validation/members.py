"""Looking for a file's records among those of a spec, where the file need not have them all."""

import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from alchemy_core.check.validation import matching
from alchemy_core.check.validation.verdicts import Verdicts
from alchemy_core.files import RowBlock
from alchemy_core.utils.arrays import columns
from alchemy_core.utils.arrays.keysets import KeySet, find
from alchemy_core.utils.arrays.rows import Mask

Judge = Callable[[RowBlock], Verdicts]


class OwnRecords:
    """The records of some splits, known by these fields. They are computed only as far as a search needs."""

    def __init__(self, tables: Iterable[pa.Table], fields: Sequence[str]) -> None:
        self._tables = iter(tables)
        self._fields = fields
        self._keys = KeySet()
        self._searched = 0
        self._turn = threading.Lock()
        self.has_ended = False
        """Whether all were computed, so that a record that was not found is none of them."""

    def include(self, records: pa.Table) -> Mask:
        """Which of these records are found."""
        wanted = matching.text_keys(records, self._fields)
        with self._turn:
            is_found = find(self._keys.sorted(), wanted)[1]
            while not (is_found.all() or self.has_ended or self._searched >= matching.MOST_REMEMBERED):
                table = next(self._tables, None)
                if table is None:
                    self.has_ended = True
                    break
                keys = np.sort(matching.text_keys(table, self._fields))
                is_found |= find(keys, wanted)[1]
                self._keys.add(keys)
                self._searched += len(keys)
        return is_found


def excusing(own: OwnRecords, judge: Judge, block: RowBlock) -> Verdicts:
    """A record that the rules alone cannot settle, as one with edits or noise, is right if the spec has it."""
    verdicts = judge(block)
    is_excused = ~verdicts.is_right
    if is_excused.any():
        is_excused[is_excused] = own.include(columns.take(block.table, is_excused))
    if is_excused.any():
        others = replace(block, table=columns.take(block.table, ~is_excused), lines=block.lines[~is_excused])
        verdicts.excuse(is_excused, judge(others) if len(others.table) else Verdicts(others))
    return verdicts


def bounding(own: OwnRecords, split: str, judge: Judge, block: RowBlock) -> Verdicts:
    """A record that is not one of the split's is a fault, however right its steps are."""
    verdicts = judge(block)
    unblamed = np.flatnonzero(~verdicts.is_blamed)
    foreign = unblamed[~own.include(columns.take(block.table, unblamed))] if len(unblamed) else unblamed
    if own.has_ended:
        verdicts.blame("extra record", "input", foreign, f"a record of {split}")
    else:
        searched = f"the first {matching.MOST_REMEMBERED:,} records of {split}"
        verdicts.leave_open(f"no place among {searched}; leave out --split to check only the steps", foreign)
    return verdicts
