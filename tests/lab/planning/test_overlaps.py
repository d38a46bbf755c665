"""What a test shares with training is left out of its figures, or named beside them."""

import json
from pathlib import Path

import pytest

import alchemy_core
from helpers import read_rows
from lab_helpers import TINY, read_csv, tiny

pytest.importorskip("torch")

from alchemy_core import lab
from alchemy_core.evaluate.comparisons.compare import compare

LAB = {"model": TINY["model"] | {"context": 64}, "training": TINY["training"]}
TASK = {"name": "expressions", "operators": "1-3", "modulus": 5}
PARTS = {"train": {"task": {"part": [0, 0.8]}, "size": 300}, "test": {"task": {"part": [0.8, 1]}, "size": 100}}
SPEC = LAB | {"task": TASK, "splits": PARTS}


def unseen_prompts():
    steps = {step for record in alchemy_core.load(SPEC, "train") for step in record["reasoning"].split(" <think> ")}
    return [record["input"] for record in alchemy_core.load(SPEC, "test") if record["element"] not in steps]


def test_problems_in_traces_count_for_no_variant():
    done = lab.experiment(SPEC | {"sweep": {"template": ["cot", "no_cot"]}}, "out", overrides={"training.steps": 60})
    unseen = unseen_prompts()
    shown = 100 - len(unseen)
    assert shown > 0
    assert [row["prompt"] for row in read_rows(done.outcomes[0].predictions)] == unseen
    assert [(row["records"], row["left_out"]) for row in done.rows] == [(len(unseen), shown)] * 2
    assert [row["records_in_traces"] for row in done.rows] == [shown, 0]
    assert f"{shown} of 100" in str(done)

    accuracies = [row["accuracy"] for row in done.rows]
    (compared,) = compare("out/template=cot", "out/template=no_cot")["splits"]
    assert [compared["accuracy"]["a"], compared["accuracy"]["b"]] == pytest.approx(accuracies)
    assert [alchemy_core.score_file(outcome.predictions)["accuracy"] for outcome in done.outcomes] == accuracies


def test_curves_interventions_probes_and_samples_leave_them_out_too():
    keys = {"interventions": ["slip"], "probes": ["steps"], "decoding": {"samples": 2, "temperature": 1}}
    done = lab.experiment(SPEC | keys, "out", overrides={"training.evaluate_every": 6})
    (outcome,), unseen = done.outcomes, unseen_prompts()
    assert outcome.scores["records"] == outcome.interventions["slip"]["records"] == len(unseen)
    assert {point.left_out for point in outcome.stage.curve} == {outcome.left_out}
    assert max(row["records"] for row in outcome.probes) == len(set(unseen))
    assert done.notes == []


def test_a_test_that_traces_give_away_whole_is_refused():
    train = {"elements": {"part": [0, 0.75]}, "chains": {"depth": 4, "of": ["F1", "F2"]}}
    spec = tiny(train=train, test={"elements": {"part": [0.75, 1]}, "chain": "F2"}) | LAB
    del spec["chain"]
    with pytest.raises(alchemy_core.SpecError, match="traces show and solve every one of its problems"):
        lab.experiment(spec, "out")
    assert not Path("out").exists()


def test_without_parts_the_overlap_counts_and_is_named():
    done = lab.experiment(tiny(), "out")
    (row,) = done.rows
    assert (row["records"], row["left_out"], row["shared_prompts"]) == (8, 0, 8)
    assert "8 prompts trained on" in str(done)


def test_a_small_sample_that_begins_a_large_one_is_named(alchemy, write):
    for size in (20, 200):
        alchemy_core.run({"task": TASK | {"operators": 4}, "size": size}, output=f"{size}.jsonl")
    done = lab.experiment(LAB | {"splits": {"train": {"files": "200.jsonl"}, "test": {"files": "20.jsonl"}}}, "out")
    assert "20 prompts trained on" in str(done)
    write("s.yaml", json.dumps(LAB))
    printed = alchemy("train 200.jsonl --validation 20.jsonl --spec s.yaml -o m").out
    assert "training has 20 of the 20 prompts of 20.jsonl" in " ".join(printed.split())


def test_sizes_show_their_distinct_problems(alchemy, write):
    task = {"name": "expressions", "operators": 1, "modulus": 3, "operations": ["+"]}
    spec = LAB | {"task": task, "splits": {"train": {"size": 500}, "test": {"size": 200}}}
    done = lab.experiment(spec | {"sweep": {"splits.train.size": [500, 1000]}}, "out")
    rows = read_csv("out/results.csv")
    assert [(row["problems"], row["train_records"], row["train_problems"]) for row in rows] == [
        ("9", "500", "9"),
        ("9", "1000", "9"),
    ]
    assert all(row["accuracy_high"] - row["accuracy_low"] > 0.29 for row in done.rows)
    assert "1000 (9 distinct)" in str(done)
    assert "9 in 200" in str(done)
    write("s.yaml", json.dumps(spec))
    assert "500 records (9 distinct problems)" in " ".join(alchemy("train s.yaml -o m").out.split())
