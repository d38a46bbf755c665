"""`training.until`: when a run stops, and how it goes on with more steps."""

import json
from itertools import pairwise
from pathlib import Path

import pytest

from lab_helpers import TINY, interrupt_after, weights

pytest.importorskip("torch")

from alchemy_core import lab
from alchemy_core.errors import AlchemyError
from alchemy_core.lab.results.training_log import UntilCheck
from alchemy_core.lab.settings.schedule import Schedule
from alchemy_core.lab.settings.stages import Stage
from alchemy_core.lab.training import loop
from alchemy_core.lab.training.prompt_check import PromptCheck

TRAINING = {"until": 0.9, "check_every": 10, "lr": 0.005, "warmup": 0.01}
SHORT = 30
"""Too few steps to learn in."""
LONG = 600


def spec(steps, **training):
    return TINY | {"elements": {"alphabet": "A-D", "length": 3}, "training": TRAINING | {"steps": steps} | training}


def steps_taken(monkeypatch):
    """A list that gets the number of each step that is taken from now on."""
    taken = []
    take_step = loop.TrainingLoop._take_step

    def counted(self, step, batch):
        taken.append(step)
        take_step(self, step, batch)

    monkeypatch.setattr(loop.TrainingLoop, "_take_step", counted)
    return taken


def logged(record):
    return {name: record[name] for name in ("steps_to_learn", "history", "curve", "until_checks", "key")}


def test_the_rate_before_the_cooling_does_not_depend_on_the_most_steps():
    stage = Stage(origin=(), until=0.9, lr=1, warmup=0.004, schedule="linear")
    held = [0.25, 0.5, 0.75, *[1] * 13]
    assert [Schedule(stage, 20).rate(step) for step in range(20)] == [*held, 1, 0.75, 0.5, 0.25]
    assert [Schedule(stage, 900).rate(step) for step in range(20)] == [*held, 1, 1, 1, 1]

    learned = Schedule(stage, 900, learned_at=16)
    assert [learned.rate(step) for step in range(learned.end)] == [*held, 1, 0.75, 0.5, 0.25]
    for most in range(1, 30):
        assert Schedule(stage, most, learned_at=Schedule(stage, most).deadline).end <= most


def test_checks_grow_rarer_but_stay_within_a_sixteenth_of_the_steps():
    schedule = Schedule(Stage(origin=(), until=0.9), 125_000)
    asked = [step for step in range(50, 125_000, 50) if schedule.asks_prompts_at(step)]
    assert len(asked) < 130
    assert all(later - step <= max(50, step / 16) for step, later in pairwise(asked))


def test_more_steps_go_on_and_give_the_weights_of_a_run_that_always_had_them(monkeypatch):
    straight = lab.train(spec(LONG), output="straight")
    learned_at = straight["steps_to_learn"]
    assert SHORT < learned_at < straight["history"][-1]["step"] <= 1.25 * learned_at + 1
    assert straight["until_checks"][-1]["share"] >= 0.9
    assert not Path("straight/before-cooling").exists()

    assert lab.train(spec(SHORT), output="m")["steps_to_learn"] is None
    taken = steps_taken(monkeypatch)
    assert logged(lab.train(spec(LONG), output="m")) == logged(straight)
    assert weights("m") == weights("straight")
    assert taken[0] == 20

    taken.clear()
    assert logged(lab.train(spec(2 * LONG), output="m")) == logged(straight)
    assert not taken
    with pytest.raises(AlchemyError, match="differs in its number of steps"):
        lab.train(spec(learned_at), output="m")  # that would leave no steps to cool down in

    monkeypatch.setattr(loop, "_SAVING_SHARE", float("inf"))
    with pytest.raises(KeyboardInterrupt):
        lab.train(spec(LONG), output="cooling", progress=interrupt_after(learned_at + 12))
    taken.clear()
    lab.train(spec(2 * LONG), output="cooling")
    assert taken[0] == learned_at + 10
    assert weights("cooling") == weights("straight")


@pytest.mark.parametrize(
    ("training", "stop"),
    [
        ({}, 12),
        ({}, 19),
        ({"check_every": 18}, 19),
        ({"schedule": "constant"}, None),
        ({"validation": "held", "evaluate_every": 3, "checkpoint_every": 7}, None),
        ({"objective": "grpo", "batch_size": 2}, None),
    ],
)
def test_a_run_that_ran_out_or_was_interrupted_goes_on_exactly(monkeypatch, training, stop):
    monkeypatch.setattr(loop, "_SAVING_SHARE", float("inf"))
    training = {"check_every": 3, "until": 1} | training
    splits = {"splits": {"train": {}, "test": {"elements": {"length": 2}}, "held": {"chain": "F3 F1"}}}
    straight = lab.train(spec(26, **training) | splits, output="straight")

    if stop:
        with pytest.raises(KeyboardInterrupt):
            lab.train(spec(20, **training) | splits, output="m", progress=interrupt_after(stop))
    else:
        lab.train(spec(20, **training) | splits, output="m")
    assert logged(lab.train(spec(26, **training) | splits, output="m")) == logged(straight)
    for path in Path("straight").rglob("model.safetensors"):
        assert weights("m" / path.parent.relative_to("straight")) == path.read_bytes()


def test_epochs_are_the_most_too():
    by_epochs = {"training": TRAINING | {"epochs": 8}}
    assert lab.train(spec(SHORT) | by_epochs, output="m")["most_steps"] == 16
    lab.train(spec(SHORT), output="m")
    lab.train(spec(SHORT), output="straight")
    assert weights("m") == weights("straight")


@pytest.mark.parametrize("later", [{"stages": [{}, {"until": None, "steps": 2}]}, {"finetune": {"steps": 2}}])
def test_a_later_stage_is_trained_anew_when_the_one_before_goes_on(monkeypatch, later):
    if "finetune" in later:
        later = {"finetune": later["finetune"] | {"split": "test"}}
    lab.train(spec(SHORT) | later, output="straight")
    old = lab.train(spec(15) | later, output="m")

    taken = steps_taken(monkeypatch)
    lab.train(spec(SHORT) | later, output="m")
    assert taken == [*range(10, SHORT), 0, 1]
    assert weights("m") == weights("straight")
    assert json.loads(Path("m-stages", old["key"], "run.json").read_text())["history"] == old["history"]


def test_a_lucky_small_sample_does_not_stop_a_run(monkeypatch):
    def score(self, records, step):
        return UntilCheck(step, 1.0 if len(records) < 100 else 0.8, len(records))

    monkeypatch.setattr(PromptCheck, "_score", score)
    record = lab.train(spec(SHORT) | {"elements": {"alphabet": "A-F", "length": 4}}, output="m")
    assert record["steps_to_learn"] is None
    assert {check["prompts"] for check in record["until_checks"]} == {512}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (spec(9, validation="test", patience=2), "patience: until already says when to stop"),
        (spec(9, objective="self_label"), "training.until: has no effect"),
        (spec(9, until=95), "training.until"),
        ({"stages": [{}, {"objective": "self_label", "until": 0.5}]}, "stages.1.until: has no effect"),
    ],
)
def test_keys_that_do_not_go_with_until_are_refused(changes, message):
    with pytest.raises(AlchemyError, match=message):
        lab.train(TINY | changes, output="m")
