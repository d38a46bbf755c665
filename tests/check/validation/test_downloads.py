"""Files with a published name, folders with strays in them, and standard input."""

import gzip
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import alchemy_core
import oracle
from helpers import COMMAND, make, write_rows

GOOD = oracle.record("ABCD", ["F1", "F2"])


def report(*paths, **options):
    (found,) = alchemy_core.validate(*paths, **options)
    return found


def test_the_published_bytes_are_called_the_same():
    alchemy_core.run("F1", output="F1.jsonl")
    Path(".F1.jsonl.manifest").unlink()
    found = report("F1.jsonl")
    assert (found.valid, found.published) == (True, "same bytes")
    assert (found.elements, found.chains) == ({4: (26**4, 26**4)}, {"F1": 26**4})


@pytest.fixture
def published(monkeypatch):
    """The bytes of F1 with shorter elements, which still take several blocks to compare."""
    monkeypatch.setattr("alchemy_core.check.validation.published.copies._ELEMENT_LENGTH", 2)
    monkeypatch.setattr("alchemy_core.check.validation.expected_bytes._MOST_RECORDS", 200)
    data = write_rows("F1.jsonl", make(chain="F1", elements={"length": 2})).read_bytes()
    assert report("F1.jsonl").published == "same bytes"
    return data


@pytest.mark.parametrize(
    ("change", "valid", "verdict"),
    [
        (lambda data: data[:-1], True, "same records"),
        (lambda data: data[:-4] + b'Z"}\n', False, "differs"),
        (lambda data: data + data[: data.index(b"\n")], False, "differs"),
    ],
)
def test_a_change_at_the_very_end_of_a_published_file_is_seen(published, write, change, valid, verdict):
    found = report(write("F1.jsonl", change(published)))
    assert (found.valid, found.published) == (valid, verdict)


def test_other_chains_than_the_name_says_are_a_fault():
    found = report(write_rows("F1F1F1.jsonl", list(make(chain="F2 F1", size=50)) * 3))
    assert (found.findings.counts, found.published) == ({"wrong chain": 150, "repeated record": 100}, "differs")


def test_a_smaller_file_under_a_published_name_is_invalid_unless_it_is_called_a_part(alchemy):
    write_rows("F1F2.jsonl", [GOOD, oracle.record("AB", ["F1", "F2"], cot=False)])
    out = alchemy("validate F1F2.jsonl", 1).unwrapped
    assert "it has 2 records in place of 456,976, it has elements of length 2, it has 1 record without a trace" in out
    assert "give --subset" in out
    alchemy("validate F1F2.jsonl --subset")


def test_repeated_records_are_reported_under_any_name(alchemy):
    write_rows("a.jsonl", [GOOD] * 3)
    assert "repeated records: 2 of the 3" in alchemy("validate a.jsonl").out


def test_a_shard_that_was_copied_over_another_with_its_manifest_fails(alchemy):
    alchemy("run F1 --set elements.length=1 --shards 2")
    for name in ("data/F1-0000{}-of-00002.jsonl", "data/.F1-0000{}-of-00002.jsonl.manifest"):
        shutil.copy(name.format(0), name.format(1))
    assert [found.findings.counts for found in alchemy_core.validate("data")] == [{}, {"wrong shard": 1}]
    assert "holds shard 0 of 2" in alchemy("export hub data", status=1).err


@pytest.mark.parametrize("text", ['{"input": "A B', "", "\0\0", json.dumps([GOOD])])
def test_a_json_file_that_should_have_been_readable_fails(alchemy, write, text):
    write("data/a.jsonl", json.dumps(GOOD))
    write("data/train.json", text)
    assert "train.json" in alchemy("validate data", status=1).out


@pytest.mark.skipif(os.name != "posix", reason="needs symbolic links")
@pytest.mark.parametrize("name", ["b.jsonl", "b.json", "b.yaml", "more"])
def test_a_dangling_link_fails(alchemy, write, name):
    write("data/a.jsonl", json.dumps(GOOD))
    Path("data", name).symlink_to("gone")
    out = alchemy("validate data", status=2 if name == "b.yaml" else 1).out
    assert re.search(f"{name}: (INVALID; )?this is a link to gone, which is missing", out)


def test_a_folder_says_what_was_not_checked(write):
    write("data/a.json", json.dumps(GOOD))
    for name in ("config.json", "sub/table.csv", ".hidden", "README.md"):
        write(f"data/{name}", "{\n}")
    assert report("data").notes == ["not checked in data, as neither records nor specs: config.json, sub/table.csv"]


@pytest.mark.parametrize("name", ["a.jsonl", "a.parquet"])
def test_further_fields_are_noted(alchemy, name):
    rows = [GOOD | {"id": 1, "source": {"by": "me"}}]
    write_rows(name, rows) if name == "a.jsonl" else pq.write_table(pa.Table.from_pylist(rows), name)
    assert "further fields, which were not checked: id, source" in alchemy(f"validate {name}").out


@pytest.mark.parametrize(("pack", "answer", "status"), [(bytes, GOOD["answer"], 0), (gzip.compress, "A", 1)])
def test_standard_input(pack, answer, status):
    data = pack(json.dumps(GOOD | {"answer": answer}).encode())
    done = subprocess.run([*COMMAND, "validate", "-", "--json"], input=data, capture_output=True)
    assert (done.returncode, json.loads(done.stdout)["files"][0]["records"]) == (status, 1)


def test_a_file_with_the_expected_bytes_needs_no_slow_library():
    alchemy_core.run("F1", overrides={"size": 3})
    command = [COMMAND[0], "-X", "importtime", *COMMAND[1:], "validate", "data"]
    done = subprocess.run(command, capture_output=True, text=True)
    imported = set(re.findall(r"\| +(\w+)", done.stderr))
    assert (done.returncode, "numpy" in imported) == (0, True)
    assert not imported & {"pyarrow", "jsonschema", "multiprocessing"}
