"""`datasets` guesses the types in a JSONL file, and takes text such as 2020-01-01 for a time."""

from contextlib import suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.json

from alchemy_core.files.write import format_of
from alchemy_core.runtime import log
from alchemy_core.wording import listing


def warn_of_dates(path: Path, advice: str) -> None:
    """Arrow guesses for `datasets`, by the first block."""
    if format_of(path) == "parquet":
        return
    with suppress(pa.ArrowInvalid), pyarrow.json.open_json(str(path)) as reader:  # a line may outgrow a block
        if dates := [column.name for column in reader.schema if pa.types.is_timestamp(column.type)]:
            log.warning("%s: `datasets` will read %s as dates, and not as text; %s", path, listing(dates), advice)
