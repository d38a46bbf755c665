"""The search for a file's records among those of a spec, where the file need not have them all."""

import threading
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from alchemy_core.check.validation.scan.block_result import BlockCheck, BlockResult
from alchemy_core.check.validation.scan.texts import hash_rows
from alchemy_core.files import RowBlock
from alchemy_core.utils.arrays import columns
from alchemy_core.utils.arrays.keysets import KeySet, find
from alchemy_core.utils.arrays.rows import Mask

_MOST_SEARCHED = 20_000_000


class RecordSet:
    """A set of records, compared by some of their fields. Its tables are read only as far as a search needs."""

    def __init__(self, tables: Iterable[pa.Table], fields: Sequence[str]) -> None:
        self._tables = iter(tables)
        self._fields = fields
        self._hashes = KeySet()
        self._searched = 0
        self._lock = threading.Lock()
        self.is_complete = False
        """Whether all tables were read, so that a record that was not found is certainly not in the set."""

    def contains(self, records: pa.Table) -> Mask:
        """Which of these records are found."""
        wanted = hash_rows(records, self._fields)
        with self._lock:
            _, is_found = find(self._hashes.sorted(), wanted)
            while not is_found.all() and self._searched < _MOST_SEARCHED:
                table = next(self._tables, None)
                if table is None:
                    self.is_complete = True
                    break
                hashes = np.sort(hash_rows(table, self._fields))
                self._hashes.add(hashes)
                self._searched += len(hashes)

                _, is_in_table = find(hashes, wanted)
                is_found |= is_in_table
        return is_found


def accept_members(known: RecordSet, check: BlockCheck, block: RowBlock) -> BlockResult:
    """Check a block, and accept each known record that fails the check, as one with edits or noise does."""
    result = check(block)
    doubtful = np.flatnonzero(~result.is_right)
    if not len(doubtful):
        return result

    is_accepted = np.zeros(len(block.table), bool)
    is_accepted[doubtful] = known.contains(columns.take(block.table, doubtful))
    if is_accepted.any():
        rest = replace(block, table=columns.take(block.table, ~is_accepted), lines=block.lines[~is_accepted])
        result.accept(is_accepted, check(rest) if len(rest.table) else BlockResult(rest))
    return result


def require_members(known: RecordSet, split_label: str, check: BlockCheck, block: RowBlock) -> BlockResult:
    """Check a block, and blame each record that is not one of the split's, however right its steps are."""
    result = check(block)
    unblamed = np.flatnonzero(~result.is_blamed)
    if not len(unblamed):
        return result

    is_member = known.contains(columns.take(block.table, unblamed))
    not_found = unblamed[~is_member]
    if known.is_complete:
        result.blame("extra record", "input", not_found, f"a record of {split_label}")
    else:
        searched = f"the first {_MOST_SEARCHED:,} records of {split_label}"
        result.leave_unchecked(f"no place among {searched}; leave out --split to check only the steps", not_found)
    return result
