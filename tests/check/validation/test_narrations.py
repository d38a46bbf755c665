"""Edits, mixed narration, notations, arguments and definitions: with their spec, with their rules, and with neither."""

import json
from pathlib import Path

import pytest

import alchemy_core
from helpers import make, read_rows, write_rows

BASE = {"chain": "F1 F2 F3 F1", "size": 60}
TABLE = {"transformations": {"T": {"primitive": "substitute"}}, "chain": "T F2 T", "elements": {"alphabet": "A-F"}}
MODES = ["slip", "carry", "retry", "skip", "swap"]
SPECS = {mode: {"edits": {"mode": mode, "p": 0.4}} for mode in MODES} | {
    "mixed narration": {"mix": [{"weight": 1, "template": name} for name in ("cot", "no_cot", "bare")]},
    "compact retries": {"notation": "compact", "edits": {"mode": "retry", "p": 0.4}},
    "prose": {"notation": "prose"},
    "arguments": {"transformations": {"R": {"primitive": "rot"}}, "arguments": {"R": {"n": "1-9"}}, "chain": "R F2 R"},
    "tables": TABLE | {"definitions": {"T": {"show": "table"}}},
    "examples": TABLE | {"definitions": {"T": {"show": "examples", "examples": 2}}},
    "noise": {"chain": "F1", "elements": {"length": 2}, "noise": {"mode": "delete", "p": 0.9}},
}


def checked(rows, **options):
    (found,) = alchemy_core.validate(write_rows("a.jsonl", rows), **options)
    return found


@pytest.fixture(params=SPECS)
def rows(request, monkeypatch):
    monkeypatch.setattr("alchemy_core.files.readers.jsonl.CHUNK_BYTES", 5000)
    return list(make(**BASE | SPECS[request.param]))


def test_a_spec_takes_its_records_in_any_order(rows):
    found = checked(rows[:30] + rows[:29:-1], spec="made.yaml")
    assert (found.findings.counts, found.chains.total()) == ({}, 60)


def test_a_spec_finds_a_wrong_a_missing_and_a_repeated_record(rows):
    unique = [place for place, row in enumerate(rows) if [other["input"] for other in rows].count(row["input"]) == 1]
    wrong, missing, repeated = unique[:3]
    rows[wrong] = rows[wrong] | {"answer": "A"}
    found = checked([rows[repeated], *rows[:missing], *rows[missing + 1 :]], spec="made.yaml")
    assert found.findings.counts == {"wrong answer": 1, "missing record": 1, "repeated record": 1}


@pytest.mark.parametrize("order", [1, -1])
def test_a_record_that_noise_made_twice_is_wanted_twice(order):
    rows = list(make(chains=["F2", "F3"], elements={"alphabet": "A-D", "length": 2}, noise=SPECS["noise"]["noise"]))
    twin = next(row for row in rows if rows.count(row) == 2)
    assert checked(rows[::order], spec="made.yaml").findings.counts == {}
    assert checked([twin, *rows][::order], spec="made.yaml").findings.counts == {"repeated record": 1}
    rows.remove(twin)
    assert checked(rows[::order], spec="made.yaml").findings.counts == {"missing record": 1}


def test_a_wrong_record_counts_once_though_others_share_its_prompt():
    rows = list(make(**BASE | SPECS["noise"]))
    wrong = [row for row in rows if row["input"] == "<answer>"][-1]
    wrong["answer"] += " A"
    assert checked(rows, spec="made.yaml").findings.counts == {"wrong answer": 1, "missing record": 1}


def test_a_spec_too_large_to_remember_is_compared_in_order(monkeypatch):
    monkeypatch.setattr("alchemy_core.check.validation.scan.matchers._MOST_INDEXED", 10)
    monkeypatch.setattr("alchemy_core.files.readers.jsonl.CHUNK_BYTES", 5000)
    rows = list(make(**BASE | SPECS["slip"]))
    rows[3]["answer"] += " A"
    assert checked(rows[:-2], spec="made.yaml").findings.counts == {"wrong answer": 1, "missing record": 2}
    assert checked([*rows, rows[3]], spec="made.yaml").findings.counts == {"wrong answer": 1, "extra record": 1}


@pytest.mark.parametrize("name", SPECS)
def test_rules_alone_take_their_records_but_no_wrong_answer(name):
    rows = list(make(**BASE | SPECS[name]))
    assert checked(rows, spec="made.yaml", subset=True).valid
    rows[0]["answer"] += " A"
    assert checked(rows, spec="made.yaml", subset=True).findings.counts.total() == 1


@pytest.mark.parametrize("mode", ["slip", "retry", "skip", "swap"])
def test_rules_whose_edits_keep_answers_true_refuse_a_carried_mistake(mode):
    rows = list(make(**BASE | SPECS["carry"]))
    wrong = sum(row["answer"] != true["answer"] for row, true in zip(rows, make(**BASE), strict=True))
    make(**BASE | SPECS[mode])
    assert checked(rows, spec="made.yaml", subset=True).findings.counts["wrong answer"] == wrong > 0


def test_a_slip_that_the_spec_does_not_have_is_a_fault():
    rows = list(make(**BASE | SPECS["slip"]))
    other = next(row for row, true in zip(rows, make(**BASE), strict=True) if row != true and rows.index(row) > 5)
    truthful = list(make(**BASE))[rows.index(other)]
    make(**BASE | SPECS["slip"])
    rows[rows.index(other)] = truthful
    assert checked(rows, spec="made.yaml").findings.counts == {"wrong reasoning": 1}


@pytest.mark.parametrize("mode", MODES)
def test_without_rules_edited_traces_fail_and_are_named(mode):
    found = checked(list(make(**BASE | SPECS[mode])))
    assert not found.valid
    assert found.notes[0].startswith(f"some traces look edited: {mode} ({found.findings.counts.total()})")


def test_another_template_is_not_taken_for_an_edit():
    assert "its own template" in checked(make(**BASE, template="bare")).notes[0]


def test_a_template_for_each_record_is_checked_in_full():
    @alchemy_core.template(per_record=True)
    def shouted(steps):
        return " / ".join(step.after.lower() for step in steps)

    rows = list(make(**BASE, template="shouted", plugins=[shouted]))
    rows[3]["reasoning"] = rows[3]["reasoning"].upper()
    assert checked(rows[::-1], spec="made.yaml", plugins=shouted).findings.counts == {"wrong reasoning": 1}


@pytest.mark.parametrize(
    "other",
    [{"template": "bare"}, {"elements": {"alphabet": "0-9"}}, {"transformations": {"F1": {"n": 2}}}, *SPECS.values()][
        :-1
    ],
)
def test_a_mix_of_files_under_different_rules_is_valid(alchemy, other):
    alchemy_core.run(BASE, output="a.jsonl")
    alchemy_core.run(BASE | other, output="b.jsonl")
    alchemy("mix --inputs a.jsonl b.jsonl -o mixed.jsonl")
    basis = alchemy("validate mixed.jsonl --json").json["files"][0]["checked_against"]
    goes_by_index = "edits" in other or other is SPECS["examples"]
    assert basis == ("its inputs, a.jsonl, b.jsonl" if goes_by_index else "the rules in its manifest")


def test_a_mix_holds_its_records_to_the_rules_of_its_inputs(alchemy):
    write_rows("a.jsonl", make(**BASE, template="no_cot"))
    alchemy_core.run(BASE | {"template": "bare"}, output="b.jsonl")
    alchemy("mix --inputs a.jsonl b.jsonl -o once.jsonl")
    alchemy("mix --inputs once.jsonl b.jsonl -o twice.jsonl")
    alchemy("validate twice.jsonl")
    rows = read_rows("twice.jsonl")
    write_rows("twice.jsonl", [make(**BASE, transformations={"F1": {"n": 2}})[0], *rows[1:]])
    assert alchemy("validate twice.jsonl --json", 1).json["files"][0]["fault_counts"] == {"wrong reasoning": 1}


def test_noise_refuses_a_notation_whose_prompts_it_would_destroy(alchemy):
    alchemy_core.run(BASE | SPECS["prose"], output="a.jsonl")
    assert "published notation" in alchemy("noise --inputs a.jsonl -o b.jsonl --mode delete --p 0", status=1).err


@pytest.mark.parametrize(("version", "valid"), [(2, True), (1, False)])
def test_a_line_break_in_a_template_stood_for_a_space_in_version_1(version, valid):
    alchemy_core.run(BASE | {"template": {"step": "{after}\n{remaining}"}}, output="a.jsonl")
    manifest = json.loads(Path(".a.jsonl.manifest").read_text())
    assert manifest["version"] == 2
    Path(".a.jsonl.manifest").write_text(json.dumps(manifest | {"version": version}))
    assert alchemy_core.validate("a.jsonl")[0].valid == valid


def test_chains_past_the_limit_are_counted_and_not_listed(monkeypatch):
    monkeypatch.setattr("alchemy_core.check.validation.contents._MOST_LISTED_STEPS", 60)
    found = checked(make(chains={"depth": 20, "of": ["F1", "F2"]}, size=10, template="no_cot"))
    assert (len(found.chains), found.other_chains) == (3, 7)


@pytest.mark.parametrize(("name", "carried"), [("slip", True), ("carry", False)])
def test_an_edit_is_known_by_what_it_does_and_not_by_its_name(alchemy, write, name, carried):
    body = f"@edit\ndef {name}(step):\n    return Change(step.hit, shown=step.wrong, carried={carried})\n"
    write("p.py", f"from alchemy_core import *\n{body}@hookimpl\ndef alchemy_edits():\n    return [{name}]\n")
    write("s.yaml", f"chain: F1 F2\nsize: 20\nedits: {{mode: {name}, p: 1}}")
    alchemy("run s.yaml --plugin p.py -o made.jsonl")
    write_rows("some.jsonl", read_rows("made.jsonl")[:9])
    alchemy("validate some.jsonl --spec s.yaml --subset --plugin p.py")
    of_another_seed = alchemy("validate some.jsonl --spec s.yaml --set seed=1 --subset --plugin p.py", 2)
    assert "9 with an edited trace" in of_another_seed.unwrapped
