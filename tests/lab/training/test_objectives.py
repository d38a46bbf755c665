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


def test_a_penalty_is_taken_off_the_reward_and_its_metric_is_in_the_key():
    def trained(output, plugins=(), **keys):
        return lab.train(tiny(HALF_TRAINED, {"objective": "grpo", "steps": 2, **keys}), output=output, plugins=plugins)

    plain = trained("plain")
    assert trained("plain", penalty={"steps_found": 0})["key"] == plain["key"]

    @alchemy_core.metric
    def toll(row):
        return 2

    tolled = trained("tolled", [toll], penalty={"toll": 0.25, "answer": -1})
    assert tolled["history"][0]["reward"] == pytest.approx(2 * plain["history"][0]["reward"] - 0.5, abs=0.02)
    assert "toll" in str(tolled["plugins"])


@pytest.mark.parametrize(
    ("stage", "message"),
    [
        ({"objective": "grpo", "penalty": {"step_found": 1}}, "penalty: unknown metric.*steps_found"),
        ({"objective": "grpo", "penalty": "words"}, "penalty: "),
        ({"objective": "grpo", "penalty": {"words": float("nan")}}, "penalty"),
        ({"penalty": {"words": 1}}, "penalty: .*grpo"),
    ],
)
def test_a_faulty_penalty_is_refused(stage, message):
    with pytest.raises(alchemy_core.SpecError, match=message):
        alchemy_core.load(tiny({}, stage), "train")


def test_a_plugins_own_penalty_keeps_its_meaning():
    @alchemy_core.objective
    def mine(learner, *, penalty: dict[str, float]):
        for examples in learner.batches():
            yield examples.imitated(seen=penalty["anything"])

    (*_, check) = last(tiny({"objective": "mine", "penalty": {"anything": 3}}), plugins=[mine])
    assert check["seen"] == 3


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


def test_rewards_can_mend_a_failed_control():
    spec = tiny({"steps": 15}, {"objective": "grpo", "lr": 0.003})
    done = lab.experiment(spec | {"sweep": {"stages.1.steps": [1, 200]}}, "out", workers=1)
    learned = {(row["sweep.stages.1.steps"], row["stage"]): row["learned"] for row in done.rows}
    assert learned == {(1, 1): False, (1, 2): False, (200, 1): False, (200, 2): True}
