"""Splits that are files, have edits, or are in another notation."""

from collections import Counter
from pathlib import Path
from statistics import median

import pytest

import alchemy_core
from alchemy_core.records.tasks.task_engine import TaskEngine
from helpers import read_rows, write_rows
from lab_helpers import TINY, tiny

torch = pytest.importorskip("torch")

from alchemy_core import lab  # noqa: E402

LONG = {"training.steps": 150}
LAB = {key: TINY[key] for key in ("model", "training")}


@pytest.mark.parametrize("mode", ["slip", "carry", "retry", "swap", "skip"])
def test_random_edits_do_not_hide_whether_a_model_learned(mode):
    spec = tiny(train={"edits": {"mode": mode, "p": 0.4}}, test={})
    spec |= {"elements": {"alphabet": "A-D", "length": 3}, "model": TINY["model"] | {"layers": 2, "width": 32}}
    untrained, trained = (lab.experiment(spec, "out", overrides={"training.steps": n}).rows[0] for n in (2, 300))
    assert (untrained["learned"], untrained["control"], trained["learned"]) == (False, "accuracy", True)


def test_a_model_that_can_only_copy_from_a_trace_has_not_learned():
    task = {"name": "variables", "steps": 3, "distractors": 2, "operations": ["+"], "modulus": 5, "names": 8}
    splits = {"train": {"size": 2000, "edits": {"mode": "retry", "p": 0.5}}, "test": {"size": 20}}
    spec = LAB | {"task": task, "splits": splits}
    (row,) = lab.experiment(spec, "out", overrides={"model.context": 96, "training.steps": 100}).rows
    assert (row["learned"], row["control"]) == (False, "accuracy")
    assert row["train_exact_match"] < 0.5


def test_a_curriculum_removes_the_trace_step_by_step():
    splits = {"train": {"edits": {"mode": "skip", "first": 0}}, "bare": {"template": "no_cot"}}
    spec = tiny({"sweep": {"edits.first": "0-2"}}, **splits) | {"chain": "F1 F3 F1"}
    whole, _, shorter, _, _, bare = lab.experiment(spec, "out", overrides=LONG).outcomes
    for outcome, names_shown in ((whole, 3), (shorter, 1), (bare, 0)):
        assert read_rows(outcome.predictions)[0]["predict"].count("[") == names_shown
        assert [outcome.row[name] for name in ("answer_exact_match", "learned", "control")] == [1, True, "exact_match"]


def test_a_test_split_that_inherits_edits_is_mentioned(caplog):
    caplog.set_level("INFO", "alchemy")
    lab.experiment(TINY | {"edits": {"mode": "slip", "p": 0.5}}, "out")
    assert "the test split test inherits edits" in caplog.text


@pytest.mark.parametrize("objective", ["self_label", "grpo"])
def test_a_notation_without_spaces_is_learned_and_rewarded(objective):
    spec = tiny({"steps": 200}, {"objective": objective, "lr": 1e-5}) | {"notation": "compact"}
    outcome = lab.experiment(spec, "out", overrides={"model.context": 64}).outcomes[-1]
    assert outcome.row["exact_match"] == 1
    assert outcome.stage.history[-1].figures["reward"] > 0.9


def test_files_in_such_a_notation_get_a_tokenizer_by_characters(write):
    write("s.yaml", str(TINY | {"notation": "compact"}))
    alchemy_core.run("s.yaml")
    assert (
        lab.train("data/s/train.jsonl", output="m", overrides={"training.steps": 1})["model"]["tokenizer"]
        == "characters"
    )


@pytest.fixture
def on_files(write):
    """A spec, in another folder, whose splits are the files of the tiny one."""
    write("tiny.yaml", str(TINY))
    alchemy_core.run("tiny.yaml", output="study/data")
    splits = {"train": {"files": ["data/tiny/train.jsonl"]}, "test": {"files": "data/tiny/test.jsonl", "size": 5}}
    return write("study/s.yaml", str(LAB | {"splits": splits}))


def test_files_are_trained_on_sampled_audited_and_diagnosed_by_their_manifests(on_files):
    (outcome,) = lab.experiment(on_files, "out", overrides=LONG).outcomes
    assert (outcome.row["records"], outcome.row["exact_match"], outcome.row["scenario"]) == (5, 1, "ID")
    assert (outcome.scores["diagnosis"]["diagnosed"], outcome.audit["shared_prompts"]) == (5, 5)


def test_a_changed_file_counts(on_files):
    done = [lab.experiment(on_files, "out") for _ in range(2)]
    train = Path("study/data/tiny/train.jsonl")
    write_rows(train, read_rows(train)[1:])
    assert [experiment.trained for experiment in (*done, lab.experiment(on_files, "out"))] == [1, 0, 1]


def test_grpo_on_files_is_rewarded_by_their_manifests(on_files):
    stages = [{"steps": 150}, {"objective": "grpo", "reward": "steps", "lr": 1e-5}]
    assert lab.train(on_files, output="m", overrides={"stages": stages})["history"][-1]["reward"] > 0.9


def test_files_that_follow_no_known_rules_still_give_results(report):
    write_rows("t.jsonl", [{"input": f"say {word}", "output": f"{word} {word}"} for word in ("yes", "no")])
    spec = LAB | {"splits": {"train": {"files": "t.jsonl"}, "test": {"files": "t.jsonl"}}}
    (row,) = lab.experiment(spec, "out", overrides={"training.steps": 40}).rows
    assert (row["exact_match"], row["scenario"], row["replay_baseline"]) == (1, "unknown", None)


def test_predict_samples_a_file_that_is_given_a_size(alchemy, on_files):
    lab.train(on_files, output="m")
    alchemy("predict m study/data/tiny/train.jsonl --set size=3 -o p.jsonl")
    assert len(read_rows("p.jsonl")) == 3


def test_prose_trains_and_predicts_with_the_default_model(alchemy):
    alchemy("train F1F2 --set notation=prose --set training.steps=1 --set size=2 -o m")
    alchemy("predict m F1F2 --set notation=prose --set size=2 -o p.jsonl")
    assert len(read_rows("p.jsonl")) == 2


def test_files_whose_words_are_whole_elements_get_a_warning(caplog):
    write_rows("t.jsonl", [{"input": f"{number} <think>", "output": str(number)[::-1]} for number in range(2000)])
    lab.train("t.jsonl", output="m", overrides={"training.steps": 1})
    assert "set model.tokenizer: characters" in caplog.text


@pytest.mark.parametrize(
    "keys",
    [
        {"sweep": {"template": ["cot", "no_cot"]}},
        {"sweep": {"splits.train.elements.length": [2, 3]}},
        {"stages": [{"sweep": {"elements.length": "2-3"}}]},
    ],
)
def test_a_sweep_that_would_not_change_the_files_is_refused(on_files, keys):
    with pytest.raises(alchemy_core.SpecError, match="files are read as they are"):
        lab.experiment(on_files, "out", overrides=keys)


@pytest.mark.parametrize("room", [0, 10**8])
def test_a_task_is_drawn_once_for_all_epochs_and_seeds_if_its_records_fit_in_memory(monkeypatch, room):
    monkeypatch.setattr("alchemy_core.records.datasets.kept_records.MOST_BYTES", room)
    draws = TaskEngine.draws
    drawn = Counter()

    def counted_draws(engine, numbers, forced=None):
        drawn.update((engine.split.name, number) for number in numbers)
        return draws(engine, numbers, forced)

    monkeypatch.setattr(TaskEngine, "draws", counted_draws)
    task = {"name": "variables", "steps": 2}
    splits = {"train": {"size": 600}, "test": {"size": 4}}
    lab.experiment(LAB | {"task": task, "splits": splits, "seeds": [0, 1]}, "out", workers=1)
    times = median(drawn["train", number] for number in range(600))
    assert times == 1 if room else times > 3
