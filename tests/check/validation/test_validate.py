import gzip
import json
import re
from pathlib import Path

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import alchemy_core
import helpers
import oracle
from alchemy_core.files import RECORD_SCHEMA, read_blocks
from alchemy_core.spec import FIELDS, RECORD
from helpers import make, read_rows, write_rows


@pytest.fixture
def rows():
    return list(make(chain="F1 F2 F3", elements={"length": 2}))


def report(*paths, **options):
    (found,) = alchemy_core.validate(*paths, **options)
    return found.as_dict()


@pytest.mark.parametrize(
    "save",
    [
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: b"\n" + data.replace(b"\n", b"\n\n"),
        lambda data: data.replace(b"\n", b" \n \t\n"),
        lambda data: data.rstrip(),
        lambda data: data.replace(b"<", b"\\u003c"),
        lambda data: b"\n".join(
            json.dumps(json.loads(line), sort_keys=True, separators=",:").encode() for line in data.splitlines()
        ),
    ],
)
def test_files_as_people_save_them(alchemy, save):
    clean = write_rows("clean.jsonl", make(chain="F1 F2 F3", elements={"length": 1})).read_bytes()
    Path("a.jsonl").write_bytes(save(clean))
    Path("a.jsonl.gz").write_bytes(gzip.compress(save(clean)))
    for name in ("a.jsonl", "a.jsonl.gz"):
        assert report(name, spec="made.yaml") | {"path": ""} == report("clean.jsonl", spec="made.yaml") | {"path": ""}
        alchemy(f"noise --inputs {name} --output again.jsonl --mode delete --p 0")
        assert Path("again.jsonl").read_bytes() == clean


@pytest.mark.parametrize("command", ["validate {}", "score {}", "noise --inputs {} -o out.jsonl --mode insert --p 0.1"])
@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.jsonl", b"", "empty"),
        ("a.jsonl", b" \n\n", "empty"),
        ("a.jsonl", b'{"input": "A"}\r{"input": "B"}\r', "CR alone"),
        ("a.jsonl", '{"input": "A"}'.encode("utf-16"), "not UTF-8"),
        ("a.jsonl", b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        ("a.parquet", b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        ("a.parquet", b"PAR1 cut short", "not a whole Parquet"),
        ("a.jsonl.gz", gzip.compress(b"{}\n" * 99, mtime=0)[:-9], "not a whole gzip"),
    ],
)
def test_unreadable_files_name_the_cause(alchemy, write, command, name, data, cause):
    result = alchemy(command.format(write(name, data)), status=1)
    assert cause in result.out + result.err
    assert helpers.files() == [name]


@pytest.mark.parametrize("command", ["validate {}", "noise --inputs {} -o out.jsonl --mode insert --p 0.1"])
def test_records_in_a_json_array_are_refused(alchemy, write, command):
    result = alchemy(command.format(write("a.jsonl", b'[\n{"input": "A"}]')), status=1)
    assert "JSON array" in result.out + result.err


def test_a_line_past_the_limit(monkeypatch, write):
    monkeypatch.setattr("alchemy_core.files.readers.jsonl.MAX_LINE", 1000)
    assert "longer than the limit" in report(write("a.jsonl", b"x" * 3_000_000))["error"]


@pytest.mark.parametrize("name", FIELDS)
def test_a_fault_has_its_line_field_expected_and_found(rows, name):
    right = rows[99][name]
    rows[99][name] = right + " "
    (fault,) = report(write_rows("a.jsonl", rows))["faults"]
    assert fault == {
        "kind": f"wrong {name}",
        "line": 100,
        "field": name,
        "expected": f'"{right}"',
        "found": f'"{right} "',
    }


def test_a_consistent_but_wrong_step_is_found_and_the_rest_are_counted(alchemy, rows):
    for row in rows[:50]:
        for name in ("reasoning", "output"):
            row[name] = "Z" + row[name][1:]
    rows[60] = oracle.record("A?", ["F3"])
    write_rows("a.jsonl", rows)
    out = alchemy("validate a.jsonl", status=1).out
    assert out.count("expected") == 5
    assert "wrong reasoning (50), unknown atom (1)" in out


def test_line_numbers_hold_across_blocks():
    lines = [json.dumps(row) for row in make(chain="F1 F2", elements={"length": 3})]
    lines[17_000] = lines[17_000][:-9]
    Path("a.jsonl").write_text("\n\n".join(lines))
    (fault,) = report("a.jsonl")["faults"]
    assert (fault["kind"], fault["line"]) == ("not JSON", 34_001)


def test_the_summary_shows_a_download_that_was_cut(alchemy, rows):
    write_rows("a.jsonl", [*rows[:300], oracle.record("ABC", ["F1", "F1"], cot=False), rows[0]])
    out = alchemy("validate a.jsonl").out
    assert "F1F2F3 (301), F1F1 (1)" in out
    assert "length 2: 300 of the 676 possible" in out


@pytest.mark.parametrize(
    ("change", "counts"),
    [
        (lambda rows: rows[::-1], {}),
        (lambda rows: rows[:-3], {"missing record": 3}),
        (lambda rows: rows[1:], {"missing record": 1}),
        (lambda rows: [*rows, rows[5], rows[5]], {"repeated record": 2}),
        (lambda rows: [*rows[:-1], oracle.record("ZZ", ["F1"])], {"missing record": 1, "extra record": 1}),
    ],
)
def test_a_spec_finds_missing_repeated_and_extra_records(monkeypatch, rows, change, counts):
    monkeypatch.setattr("alchemy_core.files.readers.jsonl.CHUNK_BYTES", 20_000)
    write_rows("a.jsonl", change(rows))
    assert report("a.jsonl", spec="made.yaml")["fault_counts"] == counts
    assert report("a.jsonl", spec="made.yaml", subset=True)["valid"]


@pytest.mark.parametrize("chain", ["F1 F2", "F1"])
def test_a_file_with_other_amounts_is_invalid_until_they_are_given(alchemy, chain):
    transformations = {"F1": {"n": 7}} | ({"F2": {"n": 2}} if "F2" in chain else {})
    write_rows("a.jsonl", make(chain=chain, size=30, transformations=transformations))
    found = report("a.jsonl")
    assert sum(found["fault_counts"].values()) == 30
    assert "--set transformations.F1.n=N" in found["notes"][-1]
    alchemy("validate a.jsonl --set transformations.F1.n=7 --set transformations.F2.n=2")


@pytest.mark.parametrize("mode", ["hybrid", "delete"])
def test_noise_is_damage_unless_it_is_declared(alchemy, mode):
    rows = list(make(chain="F1 F2 F3", size=60, noise={"p": 0.2, "mode": mode}))
    write_rows("a.jsonl", rows)
    assert "looks noisy" in alchemy("validate a.jsonl", status=1).out
    alchemy("validate a.jsonl --spec made.yaml")
    alchemy("validate a.jsonl --noisy")
    for name in ("answer", "output"):
        rows[7][name] += " A"
    write_rows("a.jsonl", rows[:-1])
    assert report("a.jsonl", noisy=True)["fault_counts"] == {"wrong step": 1}
    assert report("a.jsonl", spec="made.yaml")["fault_counts"] == {"wrong answer": 1, "missing record": 1}


GOOD = oracle.record("AB", ["F1"])
values = st.one_of(st.none(), st.booleans(), st.integers(), st.floats(), st.text(max_size=3), st.just([]), st.just({}))
objects = st.builds(
    lambda dropped, changed: {name: value for name, value in GOOD.items() if name not in dropped} | changed,
    st.sets(st.sampled_from(FIELDS), max_size=1),
    st.dictionaries(st.sampled_from([*FIELDS, "other"]), values, max_size=1),
).map(json.dumps)
good = json.dumps(GOOD)
oddities = [
    good + good,
    good[:-1],
    good.replace(", ", ",\n", 1),
    good[:-1] + ', "answer": 1}',
    '{"answer": 1, ' + good[1:],
]
oddities += ["null", "7", "{}", good + ",", good.replace("A B", "\\ud800"), good.replace("A B", "A\tB"), f" {good}\r"]


@settings(max_examples=200)
@given(st.lists(st.one_of(st.just(good), objects, st.sampled_from(oddities)), min_size=1, max_size=3))
def test_the_fast_path_accepts_and_rejects_what_the_schema_does(lines):
    schema = jsonschema.Draft202012Validator(RECORD | {"additionalProperties": True})

    def accepts(line):
        try:
            return schema.is_valid(json.loads(line)) and line.count('"answer":') == 1
        except ValueError:
            return False

    text = "\n".join(lines)
    Path("a.jsonl").write_bytes(text.encode())
    (block,) = read_blocks(Path("a.jsonl"), RECORD_SCHEMA, lambda block: block)
    verdicts = dict(enumerate(map(accepts, text.split("\n")), 1))
    assert block.lines.tolist() == [number for number, accepted in verdicts.items() if accepted]
    assert [fault.line for fault in block.faults] == [number for number, accepted in verdicts.items() if not accepted]


def test_users_text_stays_text_on_the_terminal(alchemy):
    make(chain="F3", elements={"alphabet": ["[/x]", "[bold]", ":smile:", "<b>"], "length": 1})
    out = alchemy("preview made.yaml -n 4").out
    assert all(atom in out for atom in ("[/x]", "[bold]", ":smile:", "<b>"))
    write_rows("a.jsonl", [{"\x1b[2J": ""}])
    assert "\\x1b[2J" in alchemy("validate a.jsonl", status=1).out


def test_files_made_from_files_keep_their_rules(alchemy, write):
    write("d.yaml", "elements: {alphabet: 0-9, length: 2}\nchain: F1 F2\nseeds: [1]\nsplits: {a: {}, b: {chain: F3}}")
    alchemy("run d.yaml")
    alchemy("mix --inputs data/d/a.jsonl data/d/b.jsonl --size 50 -o data/mixed.jsonl")
    alchemy("validate data")
    alchemy("noise --inputs data/mixed.jsonl --mode hybrid --p 0.2 -o data/noisy.jsonl")
    alchemy("validate data")
    alchemy("validate data --noisy")
    write_rows("data/d/a.jsonl", read_rows("data/d/a.jsonl")[:9])
    alchemy("validate data/d/a.jsonl", 1)
    alchemy("validate data/d/a.jsonl --subset")


def test_a_folder_tells_of_absent_splits(alchemy, write):
    write("s.yaml", "chain: F1\nsize: 9\nsplits: {a: {elements: {part: [0, 0.5]}}, b: {elements: {part: [0.5, 1]}}}")
    alchemy("run s.yaml --split a")
    assert "this folder lacks: b" in alchemy("validate data").out
    alchemy("run s.yaml --split b --set splits.b.size=5")
    assert "split" not in alchemy("validate data").out


def test_noise_is_no_excuse_for_a_garbled_trace(alchemy):
    write_rows("n.jsonl", [oracle.record("AB", ["F1", "F2"]) | {"reasoning": "lorem", "output": "lorem <answer> O N"}])
    assert alchemy("validate n.jsonl --noisy --json", 1).json["files"][0]["fault_counts"] == {"wrong step": 1}


def test_json_holds_the_count_of_the_longest_elements(alchemy):
    alchemy("run F1 --set elements.length=4096 --set size=1")
    assert re.search(r'"possible": \d{5796}\n', alchemy("validate data --json").out)
