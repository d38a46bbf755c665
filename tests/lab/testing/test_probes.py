"""Linear probes of the true steps."""

from pathlib import Path

import numpy as np
import pytest

import alchemy_core
from helpers import read_rows
from lab_helpers import TINY, read_csv, tiny

pytest.importorskip("torch")

from alchemy_core import lab
from alchemy_core.lab.models.model import Model
from alchemy_core.lab.testing import evaluations
from alchemy_core.lab.testing.probes import linear_probe

SPEC = TINY | {
    "elements": {"alphabet": "A-D", "length": 4},
    "chain": "F1 F3 F1",
    "template": "no_cot",
    "splits": {"train": {"elements": {"part": [0, 0.75]}}, "test": {"elements": {"part": [0.75, 1]}}},
    "probes": ["steps"],
}


def probed(done, split="test"):
    (outcome,) = [outcome for outcome in done.outcomes if outcome.split == split and outcome.stage.is_last]
    return {(row["step"], row["layer"]): row for row in outcome.probes}


def test_a_probe_finds_classes_along_a_line_under_larger_noise_and_nothing_in_noise():
    rng = np.random.default_rng(0)
    labels, shared = rng.integers(5, size=(900, 2)), rng.normal(size=900) * 100
    features = np.column_stack([shared + labels[:, 0] * 10, shared, rng.normal(size=(900, 6)), np.ones(900)])
    line, noise = (linear_probe(features, labels[:600]) == labels[600:]).mean(axis=0)
    assert (line, noise) == (1, pytest.approx(0.2, abs=0.08))


def test_a_planted_step_is_found_at_its_layer_and_in_no_control(monkeypatch):
    """The trained model's stream holds the first step alone, and only that of two atoms; the other's holds nothing."""

    def residuals(self, tokens):
        stream = np.random.default_rng(0).normal(size=(2, len(tokens), 8)).astype(np.float32)
        if any(self is model for model in loaded):
            for row, prompt in enumerate(self.tokenizer.decode(tokens)):
                stream[1, row, :2] += [100 * ord(atom) for atom in prompt.split()[:2]]
        return stream

    loaded, load = [], evaluations.load_model
    monkeypatch.setattr(evaluations, "load_model", lambda *given: loaded.append(load(*given)) or loaded[-1])
    monkeypatch.setattr(Model, "residuals", residuals)
    rows = probed(lab.experiment(SPEC, "out"))
    assert list(rows) == [(step, layer) for step in ("1", "2", "answer") for layer in (0, 1)]
    two_of_four = pytest.approx((2 + 2 / 4) / 4, abs=0.07)
    assert (rows["1", 1]["accuracy"], rows["1", 1]["records"]) == (two_of_four, 64)
    controls = rows["1", 0]["accuracy"], rows["1", 1]["untrained_accuracy"], rows["1", 1]["shuffled_accuracy"]
    assert controls == pytest.approx((0.25,) * 3, abs=0.1)


def test_training_puts_the_answer_in_the_last_layer(report):
    spec = SPEC | {"splits": {"train": {"size": 200}, "test": {}}}
    done = lab.experiment(spec, "out", overrides={"training.steps": 200})
    rows = probed(done)
    assert rows["answer", 0]["accuracy"] < 0.35 < rows["answer", 1]["accuracy"]
    assert rows["answer", 1]["records"] == 256 - 160  # those that the probes were not fitted on
    assert [float(row["accuracy"]) for row in read_csv("out/probes.csv")] == [row["accuracy"] for row in rows.values()]
    assert Path("out/plots/probes.png").exists()


def test_the_untrained_control_is_the_model_before_its_first_step():
    rows = probed(
        lab.experiment(SPEC, "out", overrides={"training.lr": 1e-30, "model.positions": "none", "seeds": [5]})
    )
    assert [row["accuracy"] for row in rows.values()] == [row["untrained_accuracy"] for row in rows.values()]


def test_probes_are_added_to_finished_runs_and_kept():
    counts = [lab.experiment(SPEC | {"probes": probes}, "out") for probes in ([], ["steps"], ["steps"])]
    assert [(done.trained, done.tested) for done in counts] == [(1, 2), (0, 1), (0, 0)]


def test_steps_that_training_lacks_and_noisy_tests_get_no_figures():
    splits = {"deep": {"chain": "F1 F1 F1 F1", "elements": {"length": 5}, "size": 9}, "noisy": {"noise": {"p": 0.5}}}
    done = lab.experiment(SPEC | {"splits": SPEC["splits"] | splits}, "out")
    rows = probed(done, "deep")
    assert ({step for step, _ in rows}, {row["exact_match"] for row in rows.values()}) == ({"1", "2", "answer"}, {0})
    assert (probed(done, "noisy"), done.notes[0][:20]) == ({}, "noisy has no probes:")


def test_probes_without_true_steps_to_fit_on_are_refused_before_training():
    with pytest.raises(alchemy_core.SpecError, match="probes: are fitted on train, whose true steps are unknown"):
        lab.experiment(tiny(train={"noise": {"p": 0.1}}) | {"probes": ["steps"]}, "out")
    assert not Path("out").exists()


@pytest.mark.parametrize(("tag", "message"), [("dpeth", 'did you mean "depth"'), ("length", "has one value")])
def test_a_tag_that_cannot_be_probed_is_refused_before_training(tag, message):
    with pytest.raises(alchemy_core.SpecError, match=message):
        lab.experiment(SPEC | {"probes": [tag]}, "out")
    assert not Path("out").exists()


def test_a_task_is_chosen_on_probed_and_drawn_by_its_tags(write, report):
    plugin = """
        from alchemy_core import Problem, task

        @task
        def tally(rng, *, length: int = 3) -> Problem:
            "Add the digits, modulo 4."
            digits = [rng.randrange(4) for _ in range(length)]
            totals = [f"= {sum(digits[: n + 1]) % 4}" for n in range(length)]
            tags = {"../first": "low" if digits[0] < 2 else "=high"}
            return Problem(" ".join(map(str, digits)), steps=totals[:-1], answer=totals[-1][2:], tags=tags)
    """
    spec = {
        **{key: TINY[key] for key in ("model", "training")},
        "task": {"name": "tally", "length": "4-5"},
        "size": 20,
        "splits": {
            "train": {"task": {"part": [0, 0.6]}, "size": 60},
            "validation": {"task": {"part": [0.6, 0.8]}},
            "test": {"task": {"part": [0.8, 1]}},
            "longer": {"task": {"length": 6}},
        },
        "sweep": {"training.lr": [0.01, 0.02]},
        "select": "training.lr",
        "probes": ["steps", "length", "tags.../first"],
    }
    done = lab.experiment(spec, "out", plugins=write("tally.py", plugin))
    tagged = {(row["tag"], row["value"]) for row in read_csv("out/by_tag.csv")}
    assert tagged == {("../first", "low"), ("../first", "'=high"), *(("length", value) for value in "456")}
    assert set(done.shown[0].stage.trained_on["by_tag.length"]) == {"4", "5"}
    assert "horizon_50.length" in done.rows[0]
    plots = {path.name for path in Path("out/plots").glob("by_tag.*.png")}
    assert plots == {"by_tag.length.png", "by_tag...%2Ffirst.png"}
    assert 'href="./plots/by_tag...%252Ffirst.png"' in Path("out/report.html").read_text(encoding="utf-8")
    rows = {(row["step"], row["layer"]): row for row in done.shown[0].probes}
    assert rows["1", 0]["accuracy"] < 0.5  # the `=` before each total does not count
    length = rows["tags.length", 0]  # the position of the prompt's last token gives it away
    assert length["accuracy"] == length["untrained_accuracy"] == 1
    assert 0.2 < length["shuffled_accuracy"] < 0.8
    assert ("tags.../first", 1) in rows
    prompts = {row["prompt"] for row in read_rows(done.shown[0].predictions)}
    assert 0 < rows["4", 0]["records"] < rows["answer", 0]["records"] == len(prompts)
