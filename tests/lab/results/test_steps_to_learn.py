"""What experiments and comparisons report of `training.until`, and the advice after a failed control."""

import json
import math
import shlex
from pathlib import Path

import pytest
import yaml

from lab_helpers import TINY, charts_of, read_csv, weights

pytest.importorskip("torch")

from alchemy_core import lab
from alchemy_core.evaluate import compare
from alchemy_core.lab.results.advice import Invocation, Shortfall, advice_on
from alchemy_core.lab.results.loss_trend import LossTrend, loss_trend
from alchemy_core.lab.results.training_log import Check
from alchemy_core.lab.settings.overridden_stages import refuse_overridden
from alchemy_core.lab.settings.reader import lab_settings
from alchemy_core.lab.training.loop import TrainingLoop
from alchemy_core.spec import Loader, parse_overrides

SPEC = TINY | {"training": {"until": 0.9, "check_every": 2, "warmup": 0.01, "lr": 0.005}}


def test_an_experiment_goes_on_and_no_seed_is_dropped_from_a_mean(monkeypatch, report):
    def run(steps, output="r"):
        return lab.experiment(SPEC | {"seeds": [0, 2]}, output, overrides={"training.steps": steps})

    straight = run(400, "straight")
    needed = [row["steps_to_learn"] for row in straight.rows]
    assert needed[0] != needed[1]
    assert straight.summary[-1].rows[0][:2] == ["2 of 2", f"{sum(needed) / 2:.0f}"]

    enough_for_one = math.ceil(1.25 * min(needed))
    short = run(enough_for_one)
    rows = sorted(read_csv("r/results.csv"), key=lambda row: row["steps_to_learn"])
    assert [(row["steps_to_learn"], row["not_learned_by"]) for row in rows] == [
        ("", str(min(needed))),
        (str(min(needed)), ""),
    ]
    assert "Steps to learn" not in short.summary[-1].header
    assert f"&gt;{min(needed)}" in Path("r/report.html").read_text()
    (point,) = charts_of("r")["steps_to_learn"].points
    assert math.isnan(point.estimate.mean)

    compared = compare("straight", "r", measure="steps_to_learn")
    assert compared["splits"][0]["measured"] is None
    assert f"r had not met `until` by step {min(needed)} with 1 of 2 seeds" in compared["warnings"][0]

    taken = []
    take_step = TrainingLoop._take_step
    monkeypatch.setattr(TrainingLoop, "_take_step", lambda *args: taken.append(args[1]) or take_step(*args))
    longer = run(400)
    assert (longer.trained, taken[0]) == (1, min(needed))
    for went_on, other in zip(longer.outcomes, straight.outcomes, strict=True):
        assert weights(went_on.stage.folder) == weights(other.stage.folder)
    measured = compare("straight", "r", measure="steps_to_learn")["splits"][0]["measured"]
    assert (measured["a"], measured["difference"]) == (sum(needed) / 2, 0)

    lowered = run(enough_for_one)
    assert (lowered.trained, lowered.rows) == (0, short.rows)


def test_a_task_is_scored_as_by_the_control():
    task = {"task": {"name": "expressions", "operators": 2, "modulus": 3}, "size": 60, "model": TINY["model"]}
    spec = task | {"splits": {"train": {}, "test": {"size": 4}}, "training": {"until": 1, "steps": 30, "lr": 0.05}}
    (outcome,) = lab.experiment(spec, "r").outcomes
    record = json.loads((outcome.stage.folder / "run.json").read_text())
    assert 0 < record["until_checks"][-1]["share"] == pytest.approx(outcome.stage.control.share)


@pytest.mark.parametrize(
    ("losses", "trend"),
    [
        # From real runs: expressions, a rate that is too low, a model that is too narrow, and a rate that is too high.
        ([2.71, 1.15, 0.83, 0.71, 0.66, 0.64, 0.62, 0.61, 0.57, 0.52, 0.45, 0.38, 0.34, 0.31, 0.29, 0.27], "FALLING"),
        ([3.24, 2.47, 2.05, 1.55, 1.02, 0.713, 0.579, 0.539], "FALLING"),
        ([3.47, 2.84, 2.48, 2.41, 2.4, 2.39, 2.38, 2.37], "FLAT"),
        ([1.42, 2.92, 2.74, 3.05, 3.3, 3.19, 3.19, 3.09, 2.96, 2.83, 2.82, 2.56, 3.01, 2.94, 2.83, 2.54], "FLAT"),
        ([2.71, 0.54], "UNKNOWN"),
    ],
)
def test_the_trend_of_a_loss(losses, trend):
    assert loss_trend([Check(50 * number, loss) for number, loss in enumerate(losses, 1)]) is LossTrend[trend]


def test_a_failed_control_prints_a_command_with_the_users_own_words(alchemy):
    Path("it's $x.yaml").write_text(yaml.safe_dump(TINY))
    Path("mine.py").write_text("from alchemy_core import metric\n\n@metric\ndef one(output):\n    return 1\n")
    given = ["experiment", "it's $x.yaml", "--output", "a b", "--plugin", "mine.py", "--set", "labels={test: '#1; x'}"]
    printed = alchemy(shlex.join([*given, "--workers", "1"])).out
    (command,) = [line for line in printed.splitlines() if line.startswith("  alchemy ")]
    longer = ["--set", "training.until=0.95", "--set", "training.steps=5000"]
    assert shlex.split(command) == ["alchemy", *given, *longer]


def test_train_says_how_to_go_on(alchemy):
    Path("s.yaml").write_text(yaml.safe_dump(SPEC))
    printed = alchemy("train s.yaml -o m --seed 3 --set training.steps=12 --set training.lr=0.05").out
    (command,) = [line.strip() for line in printed.splitlines() if line.startswith("  alchemy ")]
    assert command == "alchemy train s.yaml --seed 3 --output m --set training.lr=0.05 --set training.steps=5000"
    assert "Steps to learn: " in alchemy(command.removeprefix("alchemy ")).out


def advice_for(changes, trend=LossTrend.FALLING, overrides=None):
    Path("s.yaml").write_text(yaml.safe_dump(TINY | changes))
    loader = Loader(overrides)
    spec = loader.variants("s.yaml")[0]
    shortfalls = [Shortfall(spec, stage, 9000, trend) for stage in lab_settings(spec).stages if not stage.is_finetune]
    (advice,) = advice_on(shortfalls, Invocation("experiment", ["s.yaml"], loader, []))
    return advice


@pytest.mark.parametrize(
    ("changes", "overrides"),
    [
        ({"training": {"epochs": 2, "validation": "test", "patience": 2}}, {}),
        ({"stages": [{}, {"steps": 700}]}, {"training.steps": 9}),
        ({"stages": [{"sweep": {"lr": [0.1, 0.01]}}]}, {}),
    ],
)
def test_the_advised_command_is_accepted(changes, overrides):
    words = shlex.split(advice_for(changes, overrides=overrides)["command"])
    advised = parse_overrides(words[4::2])
    spec = Loader(advised).one("s.yaml")
    refuse_overridden(spec, advised)
    assert all(stage.until == 0.95 and stage.steps_on(3200) >= 2000 for stage in lab_settings(spec).stages)


def test_the_advice_leaves_fine_tuning_as_long_as_it_was():
    assert "--set finetune.steps=6 " in advice_for({"finetune": {"split": "test"}})["command"]


def test_a_flat_loss_gets_tune_and_swept_steps_are_left_to_the_sweep():
    flat = advice_for({}, LossTrend.FLAT, {"model.width": 8})
    assert flat["command"] == "alchemy tune s.yaml --minutes 3 --output tuned.yaml --set model.width=8"

    swept = advice_for({"sweep": {"recipe": {"plain": {"training.lr": 0.1}, "longer": {"training.steps": 12}}}})
    assert swept["command"] is None
    assert "training.steps=5000 in the sweep" in swept["text"]


def test_a_run_too_short_for_a_check_is_not_said_to_go_on(alchemy, write):
    write("s.yaml", json.dumps(TINY | {"size": 16, "training": {"until": 0.9, "epochs": 2, "batch_size": 8}}))
    printed = " ".join(alchemy("train s.yaml -o m").out.split())
    assert "To train until it has learned, run: alchemy train s.yaml --output m --set training.epochs=2500 " in printed


def test_seeds_that_learn_at_one_check_get_no_interval():
    spec = SPEC | {"seeds": [0, 2]}
    done = lab.experiment(spec, "r", overrides={"training.steps": 500, "training.check_every": 400})
    assert [row["steps_to_learn"] for row in done.rows] == [400, 400]
    assert done.summary[-1].header == ["Seeds that met until", "Steps to learn", "By seed"]
