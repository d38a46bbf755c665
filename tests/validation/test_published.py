"""`validate --published`, on datasets of length 1 in place of 4."""

import json
from pathlib import Path

import jsonschema
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import alchemy_core
import oracle
from helpers import read_rows, write_rows

NAMES = ["F1", "F2", "F1F1", "F1F2", "F2F1", "F2F2", "F1F1F1", "F2F2F2"]


@pytest.fixture
def rows(monkeypatch):
    """A snapshot that lacks F1F2, whose records are returned."""
    monkeypatch.setattr("alchemy_core.validation.published._LENGTH", 1)
    Path("hub").mkdir()
    for name in NAMES:
        chain = [name[place : place + 2] for place in range(0, len(name), 2)]
        write_rows(f"hub/{name}.jsonl", [oracle.record(atom, chain) for atom in "ABCDEFGHIJKLMNOPQRSTUVWXYZ"])
    return read_rows(Path("hub/F1F2.jsonl").rename("kept.jsonl"))


def save(name, rows):
    path = Path("hub", name)
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.Table.from_pylist(rows), path) if path.suffix == ".parquet" else write_rows(path, rows)


def verdicts(alchemy, status):
    """Those of F1F2."""
    found = alchemy("validate hub --published --json", status).json
    assert found["valid"] == (status == 0)
    assert {file["published"] for file in found["files"] if file["published_name"] != "F1F2"} == {"same bytes"}
    return [file["published"] for file in found["files"] if file["published_name"] == "F1F2"]


def test_each_dataset_gets_a_line(alchemy, rows):
    total, *lines = alchemy("validate hub --published", 1).out.splitlines()
    assert [line.split()[:2] for line in lines] == [[name, "missing" if name == "F1F2" else "same"] for name in NAMES]
    assert total.startswith("7 of the 8")
    Path("hub/F1F2.jsonl").symlink_to("../kept.jsonl")  # as in the Hub's cache
    assert verdicts(alchemy, 0) == ["same bytes"]


@pytest.mark.parametrize("name", ["F1F2.parquet", "data/F1F2.json", "F1F2/train/0000.parquet", "mine/saved.jsonl"])
def test_a_file_that_was_saved_again(alchemy, rows, name):
    save(name, rows[::-1])
    save("sample.jsonl", [oracle.record("A", ["F1"])])
    assert verdicts(alchemy, 0) == ["same records"]
    save(name, rows[1:])
    assert verdicts(alchemy, 1) == ["differs"]


@pytest.mark.parametrize(
    "pattern", ["F1F2/train/000{}.parquet", "F1F2/train-0000{}-of-00002.parquet", "F1F2-0000{}-of-00002.jsonl"]
)
def test_parts_are_taken_together(alchemy, rows, pattern):
    save(pattern.format(0), rows[:13])
    save(pattern.format(1), rows[13:])
    assert verdicts(alchemy, 0) == ["same records"] * 2
    save(pattern.format(1), rows[12:-1])
    assert verdicts(alchemy, 1) == ["differs"] * 2
    assert "NOT the published F1F2.jsonl (all 2 parts): 1 are repeated" in alchemy("validate hub").out
    save(pattern.format(1), [*rows[13:-1], rows[-1] | {"answer": "A"}])
    assert f"{pattern.format(1)}:13: answer" in alchemy("validate hub --published", 1).out


def test_every_copy_counts(alchemy, rows):
    save("F1F2.jsonl", rows)
    save("F1F2/train/0000.parquet", rows[:5])
    assert sorted(verdicts(alchemy, 1)) == ["differs", "same bytes"]


def test_a_manifest_does_not_excuse_other_records(alchemy, rows):
    alchemy("run F1F2 --set elements.length=1 --set transformations.F1.n=2 -o hub")
    alchemy("validate hub")
    assert verdicts(alchemy, 1) == ["differs"]


def test_a_pointer_is_named(alchemy, rows, write):
    write("hub/F1F2.jsonl", "version https://git-lfs.github.com/spec/v1\n")
    assert "F1F2    unreadable    hub/F1F2.jsonl: this is a Git LFS" in alchemy("validate hub --published", 1).out


def test_a_users_own_splits_under_a_published_name_get_no_verdict(rows):
    save("F1F2/test.jsonl", [oracle.record("AB", ["F2", "F1"])])
    assert [(report.valid, report.published) for report in alchemy_core.validate("hub/F1F2")] == [(True, None)]


def test_other_rules_are_refused(alchemy, rows):
    assert "drop --spec" in alchemy("validate hub --published --subset", 2).err


def test_a_manifest_with_a_wrong_count_is_a_fault(alchemy):
    alchemy("run F1 --set elements.length=1")
    path = Path("data/.F1.jsonl.manifest")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"records": 25}))
    assert alchemy("validate data --json", 1).json["files"][0]["fault_counts"] == {"wrong count": 1}


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("F1F2.csv", "input,output\nA,B\n", "only F1F2.csv; records are JSON lines"),
        ("F1F2.json", "[]", "only F1F2.json"),
    ],
)
def test_a_folder_of_other_formats_gets_one_line_with_the_cause(alchemy, write, name, text, cause):
    write(f"data/{name}", text)
    (line,) = alchemy("validate data", 2).err.splitlines()
    assert cause in line


def test_a_stock_validator_takes_the_record_schema(alchemy):
    schema, record = alchemy("schema record").json, oracle.record("AB", ["F1", "F2"])
    jsonschema.validate(record, schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(record | {"answer": 1}, schema)
