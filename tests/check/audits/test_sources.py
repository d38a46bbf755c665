"""What counts as training, and problems with more than a chain."""

from collections import Counter

import pytest

import alchemy_core
from alchemy_core import audit, load, run
from alchemy_core.check.audits.audit import compare_stages
from alchemy_core.files.sources.source import split_sources
from alchemy_core.spec.loader import Loader
from helpers import write_rows

SPLITS = {"train": {"chain": "F1"}, "more": {"chain": "F2"}, "test": {"chain": "F2"}}
SMALL = {"elements": {"length": 1}, "splits": SPLITS}
ROT = {"transformations": {"R": {"primitive": "rot"}}, "size": 300}
TABLES = {"transformations": {"T": {"primitive": "substitute"}}, "chain": "T", "elements": {"alphabet": "A-F"}}


@pytest.mark.parametrize("lab", [{"finetune": {"split": "more"}}, {"stages": [{"split": "train"}, {"split": "more"}]}])
def test_a_later_stage_is_training_and_its_leak_is_found(lab):
    found = audit(SMALL | lab)
    assert (found["train"], found["trained"], list(found["splits"])) == ("train", ["train", "more"], ["test"])
    assert (found["splits"]["test"]["scenario"], found["splits"]["test"]["shared_prompts"]) == ("ID", 26)


def test_each_stage_is_audited_against_all_so_far():
    train, more, test = split_sources(Loader().one(SMALL), list(SPLITS))
    stages = [[audit for audit, _ in stage] for stage in compare_stages([train, train, more], [test])]
    assert [(found["scenario"], found["train_chains"]) for (found,) in stages] == [("OOD", 1), ("OOD", 1), ("ID", 2)]


def test_a_split_of_files_is_audited_like_its_spec():
    write_rows("more.jsonl", [{name: row[name] for name in ("input", "output")} for row in load(SMALL, "more")])
    with_files = SMALL | {"splits": SPLITS | {"more": {"files": ["more.jsonl"]}}}
    for train in ("train", "more"):
        assert audit(with_files, train=train) == audit(SMALL, train=train)


def test_files_under_unknown_rules_stop_nothing_and_claim_nothing():
    write_rows("odd.jsonl", [{"input": "what?", "output": "that"}])
    spec = SMALL | {"splits": SPLITS | {"more": {"files": ["odd.jsonl"]}}}
    for train, test in (("train", "more"), ("more", "test")):
        found = audit(spec, train=train)["splits"][test]
        assert (found["scenario"], found["replay"]["answer"], found["unseen_atoms"]) == ("unknown", None, None)
        assert "left out 1" in found["warnings"][0]


def test_a_leak_between_files_under_unknown_rules_is_found(alchemy):
    rows = [{"input": f"{a} + {b} =", "output": str(a + b)} for a in range(9) for b in range(9)]
    write_rows("train.jsonl", rows)
    write_rows("test.jsonl", rows[::4])
    write_rows("other.jsonl", [{"input": " 1 +  2 =", "output": "three"}, {"input": "2 = 1 +", "output": "1"}])
    spec = {"splits": {name: {"files": [f"{name}.jsonl"]} for name in ("train", "test", "other")}}
    command = "audit --train train.jsonl --test test.jsonl other.jsonl"
    found = alchemy(f"{command} --json").json["splits"]
    assert found == audit(spec)["splits"]
    assert (found["other"]["shared_prompts"], found["other"]["unseen_tokens"]) == (1, ["three"])
    measured = {key: value for key, value in found["test"].items() if value is not None and key != "warnings"}
    assert measured == {
        "records": 21,
        "repeats": 0,
        "unseen_tags": {},
        "method": "exact",
        "scenario": "unknown",
        "scenario_records": {"unknown": 21},
        "shared_prompts": 21,
        "unseen_tokens": [],
        "tgc": {"atoms_unseen_at_position": None, "unseen_transformations": None, "unseen_chains": None},
        "replay": {"reasoning": None, "answer": None, "full": None, "method": "exact", "lower_bound": False},
        "shortcut": {"accuracy": 9 / 21, "place": -1, "token": "word"},  # no token beats always answering 8
        "guessing": {"commonest_answer": None, "commonest_share": None, "copy_share": None},
    }
    out = alchemy(f"{command} --strict", status=1).out
    assert "training has 21 of its 21 prompts" in out
    assert "no test record follows known rules" in out


@pytest.mark.parametrize("notation", ["published", "compact", "prose"])
def test_a_prompt_is_shared_whatever_its_label(notation):
    spec = {"elements": {"length": 2}, "notation": notation, "splits": SPLITS}
    rows = load(spec, "train")[:30]
    write_rows("more.jsonl", rows[:10] + [row | {"output": "wrong"} for row in rows[10:]])
    spec["splits"] = SPLITS | {"more": {"files": ["more.jsonl"]}}
    for train, test in (("train", "more"), ("more", "train")):
        found = audit(spec, train=train)["splits"][test]
        assert (found["shared_prompts"], found["shared_elements"]) == (30, 10)


def test_one_split_gets_what_a_guesser_scores(alchemy, write):
    write("s.yaml", "chain: G\ntransformations: {G: {primitive: sort}}\nelements: {alphabet: A-C, length: 3}")
    rows = list(alchemy_core.load("s.yaml"))
    ((answer, count),) = Counter(row["answer"] for row in rows).most_common(1)
    copies = sum(row["answer"] == row["element"] for row in rows)
    guessing = {"commonest_answer": answer, "commonest_share": count / 27, "copy_share": copies / 27}
    assert alchemy("audit s.yaml --json").json["splits"]["train"]["guessing"] == guessing
    assert "22.2%" in alchemy("audit s.yaml").out


def test_held_out_arguments_are_named_and_cannot_be_replayed():
    splits = {"train": {}, "same": {}, "swapped": {"chain": "F2 R R"}, "held": {"arguments": {"R": {"n": "9-10"}}}}
    found = audit(ROT | {"chain": "R F2 R", "arguments": {"R": {"n": "1-3"}}, "splits": splits})["splits"]
    assert [split["unseen_arguments"] for split in found.values()] == [{}, {}, {"R.n": ["9", "10"]}]
    assert [split["replay"]["answer"] for split in found.values()] == [1, 1, 0]


def test_unseen_definitions_are_counted():
    parts = {"train": [0, 0.5], "same": [0, 0.5], "other": [0.5, 1]}
    splits = {name: {"definitions": {"T": {"show": "table", "part": part, "count": 4}}} for name, part in parts.items()}
    found = audit(TABLES | {"size": 100, "splits": splits})["splits"]
    assert [split["unseen_definitions"]["T"] for split in found.values()] == [
        {"functions": 4, "unseen": 0},
        {"functions": 4, "unseen": 4},
    ]
    assert found["same"]["replay"]["full"] == 1 > 10 * found["other"]["replay"]["full"]


def test_replay_gets_the_records_whose_definitions_were_trained_on(alchemy):
    splits = {name: {"definitions": {"T": {"show": "table", "count": n}}} for name, n in (("train", 4), ("test", 8))}
    spec = TABLES | {"size": 100, "splits": splits}
    files = [run(spec, split=name, output=f"{name}.jsonl")[0].path for name in splits]
    trained, tested = ([row["transformation"] for row in load(spec, split=name)] for name in splits)
    seen = sum(text in trained for text in tested) / 100
    by_files = alchemy(f"audit --train {files[0]} --test {files[1]} --json").json["splits"]["test"]["replay"]["answer"]
    assert by_files == audit(spec)["splits"]["test"]["replay"]["answer"]
    assert 0.3 < seen <= by_files < seen + 0.1


def test_the_share_of_undetermined_answers_agrees_with_counting_atoms():
    spec = TABLES | {"size": 200, "definitions": {"T": {"show": "examples", "examples": 2}}}

    def is_open(row):
        pairs = row["transformation"].split("[T]")[-1].split(",")
        shown = {atom for pair in pairs for atom in pair.split(">")[0].split()}
        return len(shown) < 5 and not set(row["element"].split()) <= shown

    assert audit(spec)["splits"]["train"]["undetermined"] == sum(map(is_open, load(spec))) / 200
