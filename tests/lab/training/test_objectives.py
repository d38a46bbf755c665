from pathlib import Path

import pytest

import alchemy_core
from helpers import read_rows
from lab_helpers import TINY, interrupt_after, tiny, weights

torch = pytest.importorskip("torch")

from alchemy_core import lab  # noqa: E402
from alchemy_plugins.objectives import in_majority  # noqa: E402

HALF_TRAINED = {"steps": 30}


def last(spec, output="m", **options):
    return lab.train(spec, output=output, **options)["history"]


@pytest.mark.parametrize("reward", ["answer", "steps"])
def test_grpo_raises_the_reward(reward):
    grpo = {"objective": "grpo", "reward": reward, "steps": 60, "lr": 0.003, "check_every": 10}
    history = last(tiny(HALF_TRAINED, grpo))
    assert history[0]["reward"] + 0.2 < history[-1]["reward"] <= 1


@pytest.mark.parametrize(
    "stage", [{"objective": "grpo"}, {"objective": "self_label"}, {"objective": "self_label", "keep": "right"}]
)
def test_an_objective_resumes_to_the_same_weights(stage):
    spec, steps = tiny(HALF_TRAINED, stage), []
    whole = last(spec, "whole")
    with pytest.raises(KeyboardInterrupt):
        last(spec, "cut", progress=interrupt_after(30 + 3))
    assert last(spec, "cut", progress=lambda count, _: steps.append(count)) == whole
    assert steps == [30, 2, 1, 1, 1, 1]
    assert weights("cut") == weights("whole") != weights(next(Path("cut-stages").iterdir()))


@pytest.mark.parametrize(
    ("stage", "warning"),
    [
        ({"objective": "grpo"}, "never earned a reward"),
        ({"objective": "self_label", "keep": "right"}, "kept none of its outputs"),
    ],
)
def test_a_stage_without_a_signal_says_so(stage, warning, caplog):
    spec = tiny({"steps": 80}, {"split": "long", **stage}, long={"elements": {"length": 8}, "size": 4})
    (line,) = lab.experiment(spec, "out").warnings
    assert warning in line and line.endswith("seed 0 in stage 2")
    lab.train(spec, output="m")
    assert f"stage 2 {warning}" in caplog.text


def labels(keep, first=HALF_TRAINED, **splits):
    split = next(iter(splits), "train")
    history = last(tiny(first, {"objective": "self_label", "keep": keep, "split": split}, **splits), keep)
    return read_rows(f"{keep}/labels.jsonl"), history[-1]


def test_self_labels_are_the_predictions_of_the_model_before():
    rows, check = labels("always", other={"chain": "F3 F1"}, first={"steps": 80})
    lab.predict(next(Path("always-stages").iterdir()), tiny(other={"chain": "F3 F1"}), split="other", output="p.jsonl")
    predicted = read_rows("p.jsonl")
    assert {row["input"]: row["output"] for row in rows} == {row["prompt"]: row["predict"] for row in predicted}
    assert all(row["predict"] != row["label"] for row in predicted)
    assert check["kept"] == 1


def test_keeping_what_is_right_keeps_only_that():
    rows, check = labels("right")
    answers = {record["input"]: record["answer"] for record in alchemy_core.load(TINY, "train")}
    assert all(row["output"].endswith(f"<answer> {answers[row['input']]}") for row in rows)
    assert check["kept"] == len(rows) / 16 > 0


def test_a_vote_keeps_only_what_the_model_is_sure_of():
    assert len(labels("vote", {"steps": 10})[0]) < 8
    Path("vote").rename("unsure")
    assert len(labels("vote", {"steps": 100})[0]) == 16


def test_a_majority_is_more_than_half():
    assert (in_majority(list("aabb")), in_majority(list("abaa"))) == ([False] * 4, [True, False, True, True])
