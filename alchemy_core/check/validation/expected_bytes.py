"""The quick check: a file with the very bytes that Alchemy would write needs no parsing."""

import gzip
import zlib
from io import BufferedIOBase

import numpy as np
from numpy.typing import NDArray

from alchemy_core.check.validation.contents import ContentsCounter
from alchemy_core.check.validation.expectation import RecordRange
from alchemy_core.check.validation.report import Report
from alchemy_core.files import STDIN, format_of
from alchemy_core.records import Problems
from alchemy_core.utils import parallel

_MOST_THREADS = 2  # the one that reads cannot keep up with more
_MOST_RECORDS = 16_384  # in a block; with twice as many, a published file takes a seventh longer


def has_bytes_of(report: Report, records: RecordRange) -> bool:
    """Whether the report's file is these records, written again, and nothing else. If so, it gets their counts."""
    path = report.path
    is_stream = path == STDIN or not path.is_file()  # it could not be read a second time
    if is_stream or format_of(path) == "parquet":
        return False

    try:
        with gzip.open(path) if format_of(path) == "jsonl.gz" else path.open("rb") as file:
            contents = _compare(file, records)
    except (EOFError, gzip.BadGzipFile, zlib.error):  # the scan will say what is wrong with it
        return False
    if contents is None:
        return False

    report.records = records.size
    contents.fill(report)
    return True


def _compare(file: BufferedIOBase, records: RecordRange) -> ContentsCounter | None:
    """The counts of the records, or None if the file differs from them."""
    dataset = records.dataset
    chains = dataset.only_chains
    contents = ContentsCounter(chains.codecs if chains else [])

    def write(block: range) -> tuple[NDArray[np.uint8], list[Problems]]:
        if chains:
            return chains.jsonl_with_problems(block)
        return dataset.jsonl(block), []

    blocks = dataset.blocks(records.indices, most=_MOST_RECORDS)
    for lines, groups in parallel.side_by_side(write, blocks, _MOST_THREADS):
        found = file.read(len(lines))
        if not found.startswith(lines.data):  # `==` would compare a view byte by byte
            return None
        if chains:
            for problems in groups:
                contents.add(chains.engine, problems)
    return None if file.read(1) else contents
