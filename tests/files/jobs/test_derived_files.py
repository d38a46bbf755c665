import datetime
import json
import subprocess
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from alchemy_core.files.jobs.noise import noisy_tables
from alchemy_core.spec.schemas.record_schemas import FIELDS
from alchemy_core.spec.settings.splits import NOISE_MODES, Noise
from helpers import COMMAND, files, make, read_rows, write_rows

PROMPT = ("element", "transformation", "instruction")
texts = st.lists(st.sampled_from(["A", "10", "[F1]", "<unk>"]), min_size=1, max_size=4).map(" ".join)
records = st.tuples(texts, texts, texts).map(
    lambda fields: dict.fromkeys(FIELDS, "x y") | dict(zip(PROMPT, fields, strict=True), input=" ".join(fields))
)
noises = st.builds(
    Noise, st.sampled_from(NOISE_MODES), st.sampled_from([0, 0.3, 0.7, 1]), st.sampled_from([*PROMPT, "all"])
)


@given(st.lists(records, min_size=1, max_size=6), noises, st.integers(0, 9))
def test_noise_is_the_same_however_the_records_are_cut_into_files(rows, noise, seed):
    (whole,) = noisy_tables([write_rows("whole.jsonl", rows)], noise, seed)
    parts = noisy_tables([write_rows(f"{number}.jsonl", [row]) for number, row in enumerate(rows)], noise, seed)
    assert [row for table in parts for row in table.to_pylist()] == whole.to_pylist()


def test_noise_twice_and_into_parquet(alchemy):
    alchemy("run F1F2 --set elements.length=1 -o a.jsonl")
    alchemy("noise --inputs a.jsonl -o b.jsonl --mode delete --p 0.5")
    for source in ("a", "b"):
        for name in ("c.jsonl", "c.parquet"):
            alchemy(f"noise --inputs {source}.jsonl -o {name} --mode hybrid --p 0.5")
        assert pq.read_table("c.parquet").to_pylist() == read_rows("c.jsonl") != read_rows(f"{source}.jsonl")


COMMANDS = ["mix", "noise --mode delete --p 0"]


def with_fields(*further):
    return [record | fields for record, fields in zip(make(chain="F1 F2", size=len(further)), further, strict=True)]


@pytest.mark.parametrize("command", COMMANDS)
def test_further_fields_stay_as_they_were(alchemy, monkeypatch, command):
    monkeypatch.setattr("alchemy_core.files.readers.jsonl.CHUNK_BYTES", 400)
    odd = {"day": "2031-05-01", "id": 2**70, "by": {"é": [1, "b"]}}
    rows = with_fields({}, {}, {}, odd, {"id": 1.0}, {"id": None, "by": {}}, {"id": "x"}, {})
    alchemy(f"{command} --inputs {write_rows('a.jsonl', rows[:5])} {write_rows('b.jsonl', rows[5:])} -o c.jsonl")
    written = (json.dumps(row, sort_keys=True) for row in read_rows("c.jsonl"))
    assert sorted(written) == sorted(json.dumps(row, sort_keys=True) for row in rows)
    Path("c.jsonl").write_bytes(Path("c.jsonl").read_bytes().replace(b"\n", b"\r\n"))
    assert alchemy("validate c.jsonl --json").json["files"][0]["kind"] == "records"


@pytest.mark.parametrize("command", COMMANDS)
def test_further_fields_keep_their_types_in_parquet(alchemy, command):
    day = datetime.date(2031, 5, 1)
    first, second, third = with_fields({}, {"id": 7, "text": "2031-05-01"}, {"id": 8, "day": day})
    write_rows("a.jsonl", [first])
    write_rows("b.jsonl", [second])
    pq.write_table(pa.Table.from_pylist([third]), "c.parquet")
    alchemy(f"{command} --inputs a.jsonl b.jsonl c.parquet -o d.parquet")
    empty = dict.fromkeys(["id", "text", "day"])
    found = sorted(pq.read_table("d.parquet").to_pylist(), key=lambda row: row["id"] or 0)
    assert found == [empty | row for row in (first, second, third)]
    assert "write Parquet" in alchemy(f"{command} --inputs c.parquet -o e.jsonl", 2).err


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("further", [({"id": 1}, {"id": "b"}), ({"by": {}}, {"by": {}})])
def test_fields_that_parquet_cannot_hold_are_refused(alchemy, command, further):
    first, second = with_fields(*further)
    write_rows("a.jsonl", [first])
    write_rows("b.jsonl", [second])
    assert "in .jsonl" in alchemy(f"{command} --inputs a.jsonl b.jsonl -o c.parquet", 2).err
    assert files() == ["a.jsonl", "b.jsonl", "made.yaml"]


def test_noise_from_a_stream_into_parquet():
    rows = with_fields({"id": 1}, {"id": 2})
    line = ["noise", "--inputs", "-", "--mode", "delete", "--p", "0", "-o", "b.parquet"]
    subprocess.run([*COMMAND, *line], input=write_rows("a.jsonl", rows).read_bytes(), check=True)
    assert pq.read_table("b.parquet").to_pylist() == rows
