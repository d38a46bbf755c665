"""Refusing text that `datasets` would take for dates.

It guesses the types in a JSONL file, and so changes text such as 2031-05-01 to 2031-05-01 00:00:00.
"""

import gzip
import json
import re
from collections import defaultdict
from pathlib import Path

import pyarrow as pa
import pyarrow.json

from alchemy_core.errors import AlchemyError
from alchemy_core.files.formats import Format, format_of
from alchemy_core.utils.wording import listing

_CHUNK_BYTES = 10 << 20
"""`datasets` lets Arrow guess anew for each chunk of this size, even where a dataset card gives the types."""
_DATE_START = re.compile(rb'"\d{4}-\d\d-\d\d')


def refuse_dates(path: Path, advice: str = "write the records as Parquet", *, content: Path | None = None) -> None:
    """Refuse a file whose text `datasets` would change. `content` holds its bytes, if it does not have its name yet."""
    if format_of(path) is Format.PARQUET:
        return

    open_file = gzip.open if format_of(path) is Format.GZIP else open
    with open_file(content or path, "rb") as file:
        while chunk := file.read(_CHUNK_BYTES) + file.readline():
            if names := _date_fields(chunk):
                raise AlchemyError(
                    f"{path}: `datasets` would read {listing(names)} as dates, and so change text such as 2031-05-01 "
                    f"to 2031-05-01 00:00:00; {advice}"
                )


def _date_fields(chunk: bytes) -> list[str]:
    """The fields in which these lines have nothing but dates. Each is tried alone, since another may mix types."""
    if not _DATE_START.search(chunk):
        return []

    rows = [json.loads(line) for line in chunk.splitlines() if line.strip()]
    values = defaultdict(list)
    for row in rows:
        for name, value in row.items():
            values[name].append(value)
    return [name for name in values if _reads_as_dates(values[name])]


def _reads_as_dates(values: list[object]) -> bool:
    """Whether the type that Arrow guesses for these values has a timestamp in it."""
    line = json.dumps({"values": values}).encode()
    options = pyarrow.json.ReadOptions(use_threads=False, block_size=len(line) + 1)
    try:
        table = pyarrow.json.read_json(pa.BufferReader(line), options)
    except pa.ArrowInvalid:  # mixed types, which `datasets` loads as JSON
        return False
    return _has_timestamp(table["values"].type)


def _has_timestamp(data_type: pa.DataType) -> bool:
    if pa.types.is_timestamp(data_type):
        return True
    return any(_has_timestamp(data_type.field(number).type) for number in range(data_type.num_fields))
