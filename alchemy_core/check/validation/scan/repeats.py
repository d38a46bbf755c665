"""The count of repeated records, for a file where no spec says which records there should be."""

import pyarrow as pa

from alchemy_core.check.validation.report import Report
from alchemy_core.check.validation.scan.block_result import BlockResult
from alchemy_core.check.validation.scan.texts import hash_rows
from alchemy_core.utils.arrays.keysets import KeySet

_MOST_REMEMBERED = 20_000_000


class RepeatCounter:
    """Counts the records that have the input and the output of an earlier one."""

    def __init__(self) -> None:
        self._seen = 0
        self._hashes = KeySet()

    def add(self, result: BlockResult) -> None:
        self.add_records(result.block.table)

    def add_records(self, records: pa.Table) -> None:
        if self._seen < _MOST_REMEMBERED:
            self._hashes.add(hash_rows(records, ("input", "output")))
            self._seen += len(records)

    def count(self) -> int:
        return self._seen - len(self._hashes.sorted())

    def finish(self, report: Report) -> None:
        """Put the count into the report. Repeats are noted, but are no faults."""
        report.repeated = self.count()
        if report.repeated:
            note = f"repeated records: {report.repeated:,} of the {report.records:,} are the same as an earlier one"
            report.notes.append(note)
        if _MOST_REMEMBERED <= self._seen < report.records:
            note = f"only the first {self._seen:,} records were searched for repeats; with its --spec, all are"
            report.notes.append(note)
