"""Text that `datasets` would take for dates."""

from pathlib import Path

import pyarrow as pa
import pytest

from alchemy_core import AlchemyError
from alchemy_core.files.cards.dates import refuse_dates
from alchemy_core.files.jobs.table_files import save_tables
from helpers import files, write_rows

DATE = "2031-05-01"


@pytest.mark.parametrize("value", [DATE, f"{DATE}T10:00:00Z", [{"role": "assistant", "content": DATE}]])
def test_a_field_of_dates_is_refused_though_another_mixes_types(value):
    path = write_rows("a.jsonl", [{"answer": value, "id": 1}, {"answer": value, "id": "b"}])
    with pytest.raises(AlchemyError, match=r"read answer as dates.*; write Parquet"):
        refuse_dates(path, "write Parquet")


def test_dates_among_other_text_are_refused_only_where_they_fill_a_chunk(monkeypatch):
    path = write_rows("a.jsonl", [{"answer": f"{DATE} {DATE}"}] * 9 + [{"answer": DATE}] * 9)
    refuse_dates(path, "")
    monkeypatch.setattr("alchemy_core.files.cards.dates._CHUNK_BYTES", 80)
    with pytest.raises(AlchemyError, match="as dates"):
        refuse_dates(path, "")


@pytest.mark.parametrize("name", ["a.jsonl", "a.jsonl.gz"])
def test_a_refused_file_is_not_written(name):
    tables = [pa.table({"answer": [DATE]})]
    with pytest.raises(AlchemyError, match=f"{name}: .* as dates"):
        save_tables(tables, Path(name), [], {}, on_dates="write Parquet")
    assert files() == []
    assert save_tables(tables, Path("a.parquet"), [], {}, on_dates="write Parquet")[0].records == 1
