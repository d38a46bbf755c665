from pathlib import Path

import pytest

import alchemy_core
from lab_helpers import TINY, interrupt_after, read_csv, tiny, weights

torch = pytest.importorskip("torch")

from alchemy_core import lab  # noqa: E402

WATCHED = {"training.evaluate_every": 25, "training.checkpoint_every": 30, "training.steps": 80}


@pytest.mark.parametrize("dropout", [0, 0.1])
def test_watching_does_not_change_the_weights(dropout):
    watched = {"training.evaluate_every": 1, "training.checkpoint_every": 3, "metrics": ["words"]}
    lab.train(TINY, output="plain", overrides={"model.dropout": dropout})
    lab.train(TINY, output="watched", overrides={"model.dropout": dropout, **watched})
    assert weights("plain") == weights("watched") == weights("watched/checkpoints/step-6")


def test_curves_run_through_all_stages_and_end_at_the_results():
    done = lab.experiment(tiny({}, {"steps": 30}), "out", overrides=WATCHED)
    curve = read_csv("out/curves.csv")
    assert [(row["stage"], int(row["step"])) for row in curve] == [
        *(("1", step) for step in (0, 25, 50, 75, 80)),
        *(("2", step) for step in (80, 105, 110)),
    ]
    assert [float(curve[place]["exact_match"]) for place in (0, 4)] == [0, done.rows[0]["exact_match"]] == [0, 1]


def test_a_kept_checkpoint_scores_as_its_point_of_the_curve():
    lab.train(TINY, output="m", overrides=WATCHED | {"training.evaluate_every": 30})
    assert sorted(path.name for path in Path("m/checkpoints").iterdir()) == ["step-30", "step-60"]
    lab.predict("m/checkpoints/step-30", TINY, split="test", output="p.jsonl")
    share = alchemy_core.score_file("p.jsonl")["answer"]["exact_match_accuracy"]
    assert share == float(read_csv("m/curves.csv")[1]["answer_exact_match"])


def test_curves_have_the_training_prompts_and_the_metrics():
    spec = tiny(test={"chain": "F3 F3 F3"}) | {"metrics": ["words"]}
    (row,) = lab.experiment(spec, "out", overrides=WATCHED).rows
    first, *_, last = read_csv("out/curves.csv")
    assert float(first["train_accuracy"]) < float(last["train_accuracy"]) == row["train_exact_match"] == 1
    assert float(last["accuracy"]) == row["accuracy"] < 1
    assert float(first["metrics.words"]) != float(last["metrics.words"]) == row["metrics.words"]


def test_a_stored_curve_shows_no_metric_that_other_code_gave(caplog):
    def run(value):
        Path("mine.py").write_text(f"from alchemy_core import metric\n@metric\ndef mine(row): return {value}\n")
        spec = TINY | {"metrics": ["words", "mine"]}
        settings = {"overrides": {"training.evaluate_every": 3}, "plugins": ["mine.py"]}
        lab.train(spec, output="m", **settings)
        return lab.experiment(spec, "out", **settings)

    assert not run(1).notes
    assert read_csv("out/curves.csv")[0]["metrics.mine"] == read_csv("m/curves.csv")[0]["metrics.mine"] == "1.0"
    again = run(22)
    assert (again.trained, again.rows[0]["metrics.mine"]) == (0, 22)
    for folder, said in (("out", " ".join(again.notes)), ("m", caplog.text)):
        assert [name for name in read_csv(f"{folder}/curves.csv")[0] if "metrics" in name] == ["metrics.words"]
        assert "a stored curve lacks the metric mine" in said


def test_a_resumed_curve_has_each_point_once():
    settings = {"training.evaluate_every": 1}
    with pytest.raises(KeyboardInterrupt):
        lab.train(TINY, output="m", overrides=settings, progress=interrupt_after(4))
    assert [point["step"] for point in lab.train(TINY, output="m", overrides=settings)["curve"]] == list(range(7))


def test_a_run_without_curves_is_trained_again_for_them_but_not_the_other_way():
    assert lab.experiment(TINY, "first").trained == 1
    for folder in ("first", "second"):
        assert lab.experiment(TINY, folder, overrides={"training.evaluate_every": 3}).trained == 1
    assert lab.experiment(TINY, "second").trained == 0
    assert not Path("second/curves.csv").exists()


def test_nothing_is_tracked_unless_asked():
    lab.train(TINY, output="m")
    assert not Path("m/tracked").exists()


@pytest.mark.clients
def test_tensorboard_gets_the_loss_and_the_curves():
    events = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    record = lab.train(TINY, output="m", overrides={"training.trackers": ["tensorboard"], "training.evaluate_every": 3})
    logged = events.EventAccumulator("m/tracked/tensorboard").Reload()
    assert [event.value for event in logged.Scalars("loss")] == pytest.approx([c["loss"] for c in record["history"]])
    assert len(logged.Scalars("train_accuracy")) == 3
    assert [event.step for event in logged.Scalars("test/exact_match")] == [0, 3, 6]


@pytest.mark.clients
def test_wandb_gets_them_offline(monkeypatch, tmp_path):
    wandb = pytest.importorskip("wandb")
    for name in ("WANDB_CONFIG_DIR", "WANDB_CACHE_DIR", "WANDB_DATA_DIR"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.setenv("WANDB_MODE", "offline")
    monkeypatch.setenv("WANDB_ERROR_REPORTING", "false")
    try:
        lab.train(TINY, output="m", overrides={"training.trackers": ["wandb"], "training.evaluate_every": 3})
    finally:
        wandb.teardown()
    (log,) = Path("m/tracked/wandb").glob("offline-run-*/*.wandb")
    assert b"test/exact_match" in log.read_bytes()


def test_a_curve_reaches_the_step_at_which_patience_ran_out():
    training = TINY["training"] | {"steps": 500, "validation": "other", "patience": 1, "evaluate_every": 1000}
    record = lab.train(TINY | {"splits": TINY["splits"] | {"other": {"chain": "F3"}}, "training": training}, output="m")
    assert 0 < record["curve"][-1]["step"] == record["history"][-1]["step"] < 500
