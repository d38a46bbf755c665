"""The formats of record files, which their suffixes tell."""

from enum import StrEnum
from pathlib import Path

STDIN = Path("-")
STDOUT = Path("-")


class Format(StrEnum):
    """A format of record files. Its value is its usual suffix, and its name for `--format`."""

    JSONL = "jsonl"
    GZIP = "jsonl.gz"
    PARQUET = "parquet"


_BY_SUFFIX = {
    ".jsonl": Format.JSONL,
    ".ndjson": Format.JSONL,
    ".json": Format.JSONL,
    ".gz": Format.GZIP,
    ".parquet": Format.PARQUET,
}


def format_of(path: Path) -> Format | None:
    """The format that a file's suffix stands for, or None if it is not that of a record file."""
    return _BY_SUFFIX.get(path.suffix.lower())


def is_stream(path: Path) -> bool:
    """Whether an input can be read only once, as standard input and a pipe can."""
    return path == STDIN or path.is_fifo()
