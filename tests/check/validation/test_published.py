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
    monkeypatch.setattr("alchemy_core.check.validation.published.copies._ELEMENT_LENGTH", 1)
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
    assert verdicts(alchemy, 1) == ["differs" if "F1F2" in name else "missing"]


@pytest.mark.parametrize(
    "pattern", ["F1F2/train/000{}.parquet", "F1F2/train-0000{}-of-00002.parquet", "F1F2-0000{}-of-00002.jsonl"]
)
def test_parts_are_taken_together(alchemy, rows, pattern):
    save(pattern.format(0), rows[:13])
    save(pattern.format(1), rows[13:])
    assert verdicts(alchemy, 0) == ["same records"] * 2
    save(pattern.format(1), rows[12:-1])
    assert verdicts(alchemy, 1) == ["differs"] * 2
    assert "F1F2.jsonl (all 2 parts): 1 is missing, 1 is repeated" in alchemy("validate hub", 1).unwrapped
    save(pattern.format(1), [*rows[13:-1], rows[-1] | {"answer": "A"}])
    assert f"{pattern.format(1)}:13: answer" in alchemy("validate hub --published", 1).out


def test_every_copy_counts(alchemy, rows):
    save("F1F2.jsonl", rows)
    save("F1F2/train/0000.parquet", rows[:5])
    assert sorted(verdicts(alchemy, 1)) == ["differs", "same bytes"]


def test_a_manifest_does_not_excuse_other_records(alchemy, rows):
    alchemy("run F1F2 --set elements.length=1 --set transformations.F1.n=2 -o hub")
    alchemy("validate hub")
    assert verdicts(alchemy, 1) == ["missing"]
    assert "hub/F1F2.jsonl has other records" in alchemy("validate hub --published", 1).unwrapped
    alchemy("validate hub/F1F2.jsonl --published", 1)


def agreed(alchemy, line, **options):
    """The reports on a file, once the text, --json, Python and the exit status are seen to give one verdict."""
    reports = alchemy_core.validate(line.split()[0], **options)
    (verdict,) = {report.verdict for report in reports}
    status, word = {"valid": (0, ": valid;"), "invalid": (1, ": INVALID")}[verdict]
    assert alchemy(f"validate {line}", status).out.count(word) == len(reports)
    printed = alchemy(f"validate {line} --json", status).json
    assert printed == {"valid": not status, "files": [report.as_dict() for report in reports]}
    return reports


@pytest.mark.parametrize("name", ["F1F2.jsonl", "F1F2 (1).parquet"])
@pytest.mark.parametrize(
    ("change", "counts"),
    [
        (lambda rows: rows[:20], {"missing record": 6}),
        (lambda rows: [*rows[:5], rows[4], *rows[6:]], {"missing record": 1, "repeated record": 1}),
        (lambda rows: rows * 2, {"repeated record": 26}),
    ],
)
def test_a_download_that_was_cut_or_doubled_is_invalid(rows, name, change, counts):
    save(name, change(rows))
    for options in ({}, {"published": True}):
        (report,) = alchemy_core.validate(f"hub/{name}", **options)
        assert (report.verdict, report.status, report.findings.counts) == ("invalid", 1, counts)
    (report,) = alchemy_core.validate(f"hub/{name}", subset=True)
    assert (report.verdict, report.published) == ("valid", None)


@pytest.mark.parametrize(("count", "valid"), [(26, True), (25, False)])
def test_a_file_is_checked_alone_and_has_one_verdict(alchemy, rows, count, valid):
    for name in ("F1F2.jsonl", "saved.jsonl"):
        save(name, rows[:count])
        assert [report.valid for report in agreed(alchemy, f"hub/{name} --published", published=True)] == [valid]
    assert [report.valid for report in agreed(alchemy, "hub/F1F2.jsonl")] == [valid]


def test_a_file_of_another_chain_is_none_of_the_datasets(alchemy, rows):
    save("mine.jsonl", [oracle.record("A", ["F3"])])
    assert "none of the published datasets" in agreed(alchemy, "hub/mine.jsonl --published", published=True)[0].error


def test_a_part_has_the_verdict_of_all_parts(alchemy, rows):
    save("F1F2/train/0000.parquet", rows[:13])
    assert agreed(alchemy, "hub/F1F2/train/0000.parquet")[0].findings.counts == {"missing record": 13}
    alchemy("validate hub/F1F2/train/0000.parquet --subset")
    save("F1F2/train/0001.parquet", rows[13:])
    for flag, options in (("", {}), ("--published", {"published": True})):
        assert [part.valid for part in agreed(alchemy, f"hub/F1F2/train/0001.parquet {flag}", **options)] == [True] * 2
    Path("hub/F1F2/train/0001.parquet").write_bytes(b"PAR1 cut short")
    assert [part.valid for part in agreed(alchemy, "hub/F1F2/train/0000.parquet")] == [False] * 2


def test_a_users_own_samples_are_not_taken_for_a_dataset(alchemy, rows):
    save("sample.jsonl", rows[:5])
    save("F1F2/test/0000.parquet", rows[:5])
    alchemy("run F1F2 --set elements.length=1 --set size=5 -o hub/mine")
    assert verdicts(alchemy, 1) == ["missing"]
    save("F1F2.jsonl", rows)
    assert verdicts(alchemy, 0) == ["same bytes"]
    alchemy("validate hub")


def test_a_manifest_that_a_download_left_behind_does_not_hide_it(alchemy, rows):
    alchemy("run F1F2 --set elements.length=1 -o hub")
    assert verdicts(alchemy, 0) == ["same bytes"]
    save("F1F2.jsonl", rows[:5])
    assert verdicts(alchemy, 1) == ["differs"]


def test_a_users_template_does_not_change_the_published_records(alchemy, rows, write):
    template = "@template(per_record=True)\ndef cot(steps):\n    return 'mine'\n"
    write("p.py", f"from alchemy_core import *\n{template}@hookimpl\ndef alchemy_templates():\n    return [cot]\n")
    save("F1F2.jsonl", rows[::-1])
    assert alchemy("validate hub --published --plugin p.py").out.count("same bytes") == 7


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
