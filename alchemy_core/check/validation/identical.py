"""The quick way: a file with the very bytes that the engine would write needs no parsing."""

import gzip
import zlib
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from alchemy_core.check.validation.contents import Contents
from alchemy_core.check.validation.report import Report
from alchemy_core.files import STDIN, format_of
from alchemy_core.records import Dataset, Problems
from alchemy_core.utils import parallel

_MOST_THREADS = 2  # the one that reads cannot keep up with more


def is_identical(report: Report, dataset: Dataset, span: range) -> bool:
    """Whether the file is these records and nothing else. If so, the report gets their counts."""
    path = report.path
    is_stream = path == STDIN or not path.is_file()  # it could not be read a second time
    if is_stream or format_of(path) == "parquet":
        return False

    def written(block: range) -> tuple[NDArray[np.uint8], Problems | None]:
        return dataset.jsonl(block), chains.problems(block) if chains else None

    chains = dataset.only_chains
    contents = Contents(chains.codecs if chains else [])
    opened = gzip.open(path) if format_of(path) == "jsonl.gz" else path.open("rb")  # noqa: SIM115
    # What is wrong with a gzip file is for the slow way to say.
    with suppress(EOFError, gzip.BadGzipFile, zlib.error), opened as file:
        for lines, problems in parallel.side_by_side(written, dataset.blocks(span), _MOST_THREADS):
            found = file.read(len(lines))
            if not found.startswith(lines.data):  # `==` would compare a view byte by byte
                return False
            if chains and problems:
                contents.add(chains.engine, problems)
        if not file.read(1):
            report.records = span.stop - span.start
            contents.fill(report)
            return True
    return False
