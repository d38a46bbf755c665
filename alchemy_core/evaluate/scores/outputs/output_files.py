"""The file of judged outputs, from which a report is made without the rules.

It is gzipped JSON lines. The first line counts the outputs. The others are in the order in which a sample takes them,
so that a report reads only as many as it has room for.
"""

import gzip
import json
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import TextIO

from alchemy_core.errors import DataError
from alchemy_core.evaluate.scores.outputs.judged_outputs import JudgedOutput
from alchemy_core.files import write_bytes

_VERSION = 1
_ENCODER = json.JSONEncoder(separators=(",", ":"))


def judged_path(predictions: Path) -> Path:
    """Where an experiment keeps the judged outputs of a file of predictions."""
    return predictions.with_suffix(".judged.gz")


def write_judged(path: Path, outputs: Sequence[JudgedOutput], count: int) -> None:
    """Write some of `count` outputs."""
    header = {"version": _VERSION, "count": count}
    text = "\n".join(map(_ENCODER.encode, (header, *outputs)))
    write_bytes(path, gzip.compress(text.encode(), compresslevel=3, mtime=0))


def count_judged(path: Path) -> int:
    """How many outputs were judged. The file may have fewer."""
    with _lines_of(path) as lines:
        return int(json.loads(next(lines))["count"])


def read_judged(path: Path, most: int, most_characters: int) -> list[JudgedOutput]:
    """The first outputs of a file, up to a number of them or a length of their lines."""
    outputs = []
    with _lines_of(path) as lines:
        for line in islice(lines, 1, most + 1):
            outputs.append(json.loads(line))
            most_characters -= len(line)
            if most_characters < 0:
                break
    return outputs


@contextmanager
def _lines_of(path: Path) -> Iterator[TextIO]:
    try:
        with gzip.open(path, "rt", encoding="utf-8") as file:
            yield file
    except (gzip.BadGzipFile, zlib.error, EOFError, StopIteration, ValueError, LookupError):
        raise DataError(f"{path} is damaged; delete it, and it is made again") from None
