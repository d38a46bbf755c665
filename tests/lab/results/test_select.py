"""Choosing on the validation split, and sweeps that name their values."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

import alchemy_core
from lab_helpers import TINY, read_csv, tiny

pytest.importorskip("torch")

from alchemy_core import lab
from alchemy_core.lab.results.selection import notes_on_choices

SPLITS = {
    "train": {"elements": {"part": [0, 0.6]}},
    "validation": {"elements": {"part": [0.6, 0.8]}},
    "test": {"elements": {"part": [0.8, 1]}},
}
SPEC = TINY | {
    "elements": {"alphabet": "A-D", "length": 3},
    "splits": SPLITS,
    "sweep": {"training.lr": ["1e-6", "2e-2", "1e-5"], "model.width": {"narrow": 16, "wide": 32}},
    "select": "training.lr",
}


def test_the_best_value_on_validation_is_chosen_for_each_other_variant(alchemy, write, report):
    write("s.yaml", json.dumps(SPEC))
    printed = alchemy("experiment s.yaml -o out --workers 1 --set training.steps=150 --json").json
    assert [(row["sweep.model.width"], row["sweep.training.lr"], row["split"]) for row in printed["selected"]] == [
        (width, 0.02, split) for width in ("narrow", "wide") for split in ("test", "validation")
    ]
    assert printed["warnings"] == []  # only the variants that lost did not learn
    assert "training.lr is the highest that was tried" in printed["notes"][-1]
    for name in ("results", "by_depth"):
        marks = {(row["sweep.training.lr"], row["selected"]) for row in read_csv(f"out/{name}.csv")}
        assert marks == {("1e-6", "False"), ("2e-2", "True"), ("1e-5", "False")}
    results, selection = (Path(f"out/tables/{name}.md").read_text() for name in ("results", "selection"))
    assert (results.count("2e-2"), results.count("1e-"), selection.count("1e-"), selection.count("yes")) == (4, 0, 4, 2)
    assert Path("out/plots/selection.png").exists()


def with_accuracies(done, accuracies):
    """By split and learning rate, a figure for each seed."""
    outcomes = [
        replace(one, scores=one.scores | {"accuracy": accuracies[one.split][one.swept["training.lr"]][one.seed]})
        for one in done.stage_outcomes
    ]
    return replace(done, stage_outcomes=outcomes)


def test_only_the_mean_over_the_seeds_on_validation_decides():
    done = lab.experiment(SPEC | {"sweep": {"training.lr": [1, 2, 3]}, "seeds": [0, 1]}, "out")
    test = {"1": (1, 1), "2": (0, 0), "3": (1, 1)}
    changed = with_accuracies(done, {"test": test, "validation": {"1": (0.9, 0), "2": (0.5, 0.5), "3": (0, 0.9)}})
    assert {row["variant"] for row in changed.selected} == {"lr=2"}
    assert notes_on_choices(changed.stage_outcomes) == []
    tied = with_accuracies(done, {"test": test, "validation": {"1": (0, 0), "2": (0.3, 0), "3": (0.1, 0.2)}})
    assert {row["variant"] for row in tied.selected} == {"lr=2"}
    assert "so the first of them won" in notes_on_choices(tied.stage_outcomes)[0]


def test_a_tie_goes_to_the_lower_validation_loss():
    spec = SPEC | {"sweep": {"training.lr": ["1e-6", "1e-3"]}}
    done = lab.experiment(spec, "out", overrides={"training.validation": "validation"})
    assert {row["accuracy"] for row in done.rows} == {0}
    assert {row["sweep.training.lr"] for row in done.selected} == {0.001}
    assert "the lowest validation loss won" in done.notes[-1]
    assert done.load()[0].config.n_embd == 16


def test_a_value_that_diverges_loses_unless_none_is_left():
    done = lab.experiment(SPEC | {"sweep": {"training.lr": ["1e39", 0.02]}}, "out")
    assert ({row["variant"] for row in done.rows}, len(done.selected)) == ({"lr=0.02"}, 2)
    assert done.warnings[0].startswith("lr=1e39 diverged")
    with pytest.raises(alchemy_core.AlchemyError, match="diverged; lower"):
        lab.experiment(SPEC | {"sweep": {"training.lr": ["1e39", "2e39"]}}, "out")


def test_several_keys_are_chosen_together():
    done = lab.experiment(SPEC | {"select": ["training.lr", "model.width"]}, "out")
    assert (len(done.rows), len(done.selected)) == (12, 2)


@pytest.mark.parametrize(("overrides", "rows"), [({"training.lr": 0.01}, 4), ({"select": None}, 12)])
def test_an_override_can_leave_nothing_to_choose(overrides, rows):
    done = lab.experiment(SPEC, "out", overrides=overrides)
    assert (len(done.rows), len(done.shown), done.selected) == (rows, rows, [])


@pytest.mark.parametrize("choosing", [{}, {"select": None, "training.validation": "validation"}])
def test_a_test_that_shares_prompts_with_validation_is_refused(choosing):
    with pytest.raises(alchemy_core.SpecError, match="split test: shares 3 prompts with validation"):
        lab.experiment(SPEC, "out", overrides={"splits.test.elements.part": [0.75, 1], **choosing})
    assert not Path("out").exists()


@pytest.mark.parametrize(("diverging", "notes"), [([], 1), (["1e39"], 0)])
def test_a_rate_that_diverged_was_tried(diverging, notes):
    spec = SPEC | {"sweep": {"training.lr": ["1e-6", 0.02, *diverging]}}
    done = lab.experiment(spec, "out", overrides={"training.steps": 150})
    assert {row["sweep.training.lr"] for row in done.selected} == {0.02}
    assert sum("the highest that was tried" in note for note in done.notes) == notes


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"select": "training.rl"}, 'not among the swept keys; did you mean "training.lr"'),
        ({"select": {"a": 1}}, "select: expected text or a list"),
        ({"splits": TINY["splits"]}, "needs a split to choose on"),
        ({"training": {"validation": "train"}}, "which is trained on"),
        ({"sweep": {"elements.length": [2, 3]}, "select": "elements.length"}, "changes the records of validation"),
    ],
)
def test_a_choice_that_would_mean_nothing_is_refused(keys, message):
    with pytest.raises(alchemy_core.SpecError, match=message):
        lab.experiment(SPEC | keys, "out")
    assert not Path("out").exists()


def test_a_validation_split_has_results_and_the_kept_step_is_named():
    spec = tiny(dev={"chain": "F3 F3 F3", "size": 4})
    done = lab.experiment(spec, "out", overrides={"training.validation": "dev", "training.steps": 100})
    assert [(row["split"], row["is_validation"]) for row in done.rows] == [("test", False), ("dev", True)]
    losses = {check.step: check.validation_loss for check in done.outcomes[0].stage.history}
    assert done.rows[0]["kept_step"] == min(losses, key=losses.get) < done.rows[0]["steps"]
    assert done.notes == ["the split dev was used for choosing, so its figures are optimistic"]


def test_a_validation_split_that_is_too_large_to_predict_still_picks_the_weights(monkeypatch):
    monkeypatch.setattr("alchemy_core.lab.planning.runs.MAX_TESTED", 63)
    done = lab.experiment(tiny(dev={"elements": {"length": 3}}), "out", overrides={"training.validation": "dev"})
    assert [row["split"] for row in done.rows] == ["test"]
    assert "too large" in done.notes[0]


def test_names_change_no_run_and_stand_in_rows_and_stages():
    listed = tiny({"sweep": {"lr": [0.01, 0.02]}}) | {"sweep": {"training": [{"steps": 2}, {"steps": 3}]}}
    named = tiny({"sweep": {"lr": {"slow": 0.01, "fast": 0.02}}})
    named["sweep"] = {"training": {"short": {"steps": 2}, "long": {"steps": 3}}}
    before, after = lab.experiment(listed, "out"), lab.experiment(named, "out")
    assert (before.trained, after.trained) == (4, 0)
    assert [(row["sweep.training"], row["stage.lr"]) for row in before.rows[:1]] == [("{steps: 2}", 0.01)]
    assert [(row["variant"], row["stage.lr"]) for row in after.rows[1:3]] == [
        ("training=short", "fast"),
        ("training=long", "slow"),
    ]


def test_only_columns_of_numbers_become_numbers():
    sweep = {"decoding.top_k": ["null", 2], "splits.test.elements.length": [2, "2-3"]}
    rows = lab.experiment(TINY | {"decoding": {"temperature": 1}, "sweep": sweep}, "out").rows
    assert [tuple(row[f"sweep.{key}"] for key in sweep) for row in rows[1:3]] == [(None, "2-3"), (2, "2")]
