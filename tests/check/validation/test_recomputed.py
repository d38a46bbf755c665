"""A file is valid only if every record was recomputed: as a part of a split, with noise, or made from other files."""

import json
from pathlib import Path

import pytest

import alchemy_core
import oracle
from helpers import make, read_rows, write_rows

TASKS = [{"name": name} for name in ("paths", "expressions", "trees", "variables")] + [
    {"name": "paths", "walk": "search"}
]


def report(path, **options):
    (found,) = alchemy_core.validate(path, **options)
    return found


def with_reasoning(row, reasoning):
    return row | {"reasoning": reasoning, "output": f"{reasoning} <answer> {row['answer']}"}


@pytest.mark.parametrize("mode", ["slip", "carry", "retry", "skip", "swap"])
@pytest.mark.parametrize("task", TASKS, ids=lambda task: " ".join(task.values()))
def test_our_own_edited_tasks_are_valid_in_part(task, mode):
    rows = list(make(task=task, edits={"mode": mode, "p": 0.3}, size=20))
    alchemy_core.run("made.yaml", output="a.jsonl")
    write_rows("a.jsonl", rows[:5:-1])
    found = report("a.jsonl", subset=True)
    assert (found.verdict, found.chains.total()) == ("valid", 14)
    of_another_seed = report("a.jsonl", spec="made.yaml", overrides={"seed": 1}, subset=True)
    assert (of_another_seed.verdict, of_another_seed.status) == ("unchecked", 2)


@pytest.mark.parametrize("problems", [{"chain": "F1 F2 F3"}, {"task": "paths"}])
@pytest.mark.parametrize("mode", ["slip", "swap"])
def test_an_edit_is_no_excuse_for_any_other_trace(alchemy, problems, mode):
    rows = list(make(**problems, edits={"mode": mode, "p": 0.5}, size=9))
    rows[3] = with_reasoning(rows[3], rows[4]["reasoning"])
    write_rows("a.jsonl", rows)
    out = alchemy("validate a.jsonl --spec made.yaml --subset", 2).unwrapped
    assert out.startswith("a.jsonl: UNCHECKED; 1 record could not be recomputed, the first on line 4")


SPLITS = {
    "chains": {"train": {"chain": "F1 F2"}, "test": {"chain": "F2 F1"}},
    "parts": {"train": {"elements": {"part": [0, 0.5]}}, "test": {"elements": {"part": [0.5, 1]}}},
    "noise": {"train": {}, "test": {"noise": {"p": 0.3}}},
    "tasks": {name: {"task": {"name": "paths"}} for name in ("train", "test")},
}


@pytest.mark.parametrize("splits", SPLITS)
def test_a_named_split_bounds_the_records(splits):
    spec = {"size": 30, "splits": SPLITS[splits]} | ({"chain": "F1 F2"} if splits in ("parts", "noise") else {})
    train, test = (list(alchemy_core.load(spec, name)) for name in ("train", "test"))
    write_rows("train.jsonl", train)
    assert report("train.jsonl", spec=spec, split="test", subset=True).findings.counts == {"extra record": 30}
    assert report("train.jsonl", spec=spec, subset=True).valid
    assert report(write_rows("some.jsonl", test[::-2]), spec=spec, split="test", subset=True).valid
    (fault,) = report(
        write_rows("some.jsonl", [*test, train[0]]), spec=spec, split="test", subset=True
    ).findings.examples
    assert (fault.line, fault.expected) == (31, "a record of the split test")


def test_a_named_split_of_files_bounds_the_records():
    rows = list(make(chain="F1 F2", size=9))
    spec = {"splits": {"test": {"files": [str(write_rows("theirs.jsonl", rows[:6]))]}}}
    found = report(write_rows("a.jsonl", rows[2:]), spec=spec, split="test", subset=True)
    assert found.findings.counts == {"extra record": 3}


def test_a_split_too_large_to_search_gives_no_verdict(monkeypatch):
    monkeypatch.setattr("alchemy_core.check.validation.scan.membership._MOST_SEARCHED", 10)
    spec = {"chain": "F1", "splits": {"test": {"elements": {"length": 12}}}}
    for element, verdict in (("A" * 12, "valid"), ("Z" * 12, "unchecked")):
        write_rows("a.jsonl", [oracle.record(element, ["F1"])])
        assert report("a.jsonl", spec=spec, split="test", subset=True).verdict == verdict


@pytest.mark.parametrize("noise", [{"mode": mode, "p": 0.3} for mode in ("insert", "hybrid")] + [{"p": 1}], ids=str)
@pytest.mark.parametrize("chains", [["F1"], ["F2 F1 F3"], ["F2", "F1 F2", "F3 F3"]], ids=str)
def test_the_clean_prompts_of_the_published_rules_are_found(chains, noise):
    rows = list(make(chains=chains, elements={"length": "1-5"}, size=60, noise=noise))
    assert report(write_rows("a.jsonl", rows), noisy=True).valid


@pytest.mark.parametrize("keys", [{"chain": "F1"}, {"chain": "F1 F2", "template": "no_cot"}, {"chain": "F1 F2"}])
def test_noise_is_no_excuse_for_the_output_of_another_record(keys):
    rows = list(make(**keys, size=60, noise={"p": 0.1}))
    assert report(write_rows("a.jsonl", rows), noisy=True).valid
    rows[6] |= {name: rows[7][name] for name in ("output", "reasoning", "answer")}
    assert "1 record could not be recomputed, the first on line 7" in (
        report(write_rows("a.jsonl", rows), noisy=True).unchecked
    )


ONE_WAY = {"chain": "F1 F2", "transformations": {"F1": {"primitive": "bubble_sort"}}, "size": 16}
DERIVED = [
    (ONE_WAY, "noise --mode modify --p 0.3"),
    ({"task": "paths", "size": 16}, "noise --mode hybrid --p 0.1"),
    ({"task": "paths", "size": 16, "edits": {"mode": "slip", "p": 0.5}}, "mix --size 10"),
    ({"chain": "F1 F2", "size": 16, "edits": {"mode": "carry", "p": 0.5}}, "mix --size 10"),
]


@pytest.mark.parametrize(("spec", "command"), DERIVED)
def test_what_rules_cannot_settle_is_made_again_from_its_inputs(alchemy, spec, command):
    alchemy_core.run(spec, output="in/a.jsonl")
    alchemy(f"{command} --inputs in/a.jsonl -o out/b.jsonl")
    assert "valid; " in (out := alchemy("validate out").out) and "against its inputs, a.jsonl" in out
    Path("in").rename("away")
    assert "Put its inputs back" in alchemy("validate out", 2).unwrapped
    alchemy_core.run(spec | {"seed": 1}, output="in/a.jsonl")
    assert "Its inputs give other records" in alchemy("validate out", 2).unwrapped


def test_wrong_inputs_do_not_vouch_for_a_file(alchemy):
    rows = list(make(chain="F1", size=9))
    write_rows("a.jsonl", [rows[0] | {"answer": "Q Q Q Q", "output": "Q Q Q Q"}, *rows[1:]])
    alchemy("noise --inputs a.jsonl --mode insert --p 0.2 -o b.jsonl")
    assert "Its inputs are not valid either" in alchemy("validate b.jsonl", 2).unwrapped
    alchemy("mix --inputs a.jsonl -o c.jsonl")
    alchemy("validate c.jsonl", 1)


def test_a_file_cannot_vouch_for_itself(alchemy):
    write_rows("a.jsonl", [oracle.record("AB", ["F1"]) | {"answer": "Q Q", "output": "Q Q"}])
    alchemy("mix --inputs a.jsonl -o b.jsonl")
    path = Path(".b.jsonl.manifest")
    manifest = json.loads(path.read_text())
    path.write_text(json.dumps(manifest | {"made_from": manifest["made_from"] | {"paths": ["b.jsonl"]}}))
    alchemy("validate b.jsonl", 1)


def test_a_mix_of_noisy_records_is_valid(alchemy):
    alchemy("run F1F2 --set size=30 --set noise.p=0.3 -o a.jsonl")
    alchemy("mix --inputs a.jsonl -o b.jsonl")
    for found in (
        report("b.jsonl"),
        report("b.jsonl", spec="F1F2", overrides={"size": 30, "noise.p": 0.3}, subset=True),
    ):
        assert (found.verdict, found.notes, found.chains) == ("valid", [], {})
    write_rows("b.jsonl", read_rows("b.jsonl")[::-1])
    assert "looks noisy" in alchemy("validate b.jsonl", 1).out


def test_rows_that_are_not_records_are_never_called_valid(alchemy):
    alchemy("run F1 --set size=3")
    alchemy("export trl data/F1.jsonl -o data/rows.jsonl")
    assert "neither records nor specs: rows.jsonl" in alchemy("validate data").out
    assert "rows.jsonl: UNCHECKED; it is as `alchemy export trl`" in alchemy("validate data/rows.jsonl", 2).out
    write_rows("data/rows.jsonl", read_rows("data/rows.jsonl")[1:])
    assert "rows.jsonl: INVALID; the file has changed" in alchemy("validate data", 1).out
