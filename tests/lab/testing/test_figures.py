"""Samples, interventions, and figures that do not exist."""

from pathlib import Path

import pytest

import alchemy_core
from helpers import read_rows
from lab_helpers import TINY, read_csv, tiny

torch = pytest.importorskip("torch")

from alchemy_core import is_right, lab  # noqa: E402

SAMPLED = {"decoding": {"samples": 4, "temperature": 1}, "training.steps": 30}


def test_a_sweep_of_the_number_of_fillers_trains_one_model():
    spec = tiny() | {"interventions": ["filler", "perturb"], "sweep": {"filler_tokens": [1, 4]}}
    done = lab.experiment(spec, "out", overrides={"training.steps": 80})
    assert (done.trained, done.tested) == (1, 5)
    for outcome, count in zip(done.outcomes, (1, 4), strict=True):
        texts = [row["intervened"][: row["planted_end"]] for row in read_rows(outcome.intervened["filler"])]
        assert set(texts) - {""} == {"<filler> " * count + "<answer>"}
        assert outcome.row["perturb_changes_anyway"] == 0

    with pytest.raises(alchemy_core.SpecError, match="with 40 fillers, a record of test may have 52 tokens"):
        lab.experiment(spec, "out", overrides={"filler_tokens": 40})


def test_pass_at_k_is_that_of_the_stored_samples():
    (outcome,) = lab.experiment(TINY, "out", overrides=SAMPLED).outcomes
    rows = read_rows(outcome.predictions)
    right = [row["id"] for row in rows if is_right(row["predict"], row["label"][-3:])]
    assert (len(rows), outcome.row["records"]) == (32, 8)
    assert outcome.row["pass_at_1"] == pytest.approx(len(right) / 32)
    assert outcome.row["pass_at_1"] < outcome.row["pass_at_4"] == len(set(right)) / 8
    assert outcome.row["guess_pass_at_4"] == pytest.approx(1 - (15 / 16) ** 4)


def test_greedy_samples_are_refused():
    with pytest.raises(alchemy_core.AlchemyError, match="greedy samples are all alike"):
        lab.experiment(TINY, "out", overrides={"decoding.samples": 4})


def test_bare_answers_have_no_figure_for_reasoning():
    lab.experiment(tiny(bare={"template": "no_cot"}), "out")
    for name in ("results", "by_depth"):
        traced, bare = read_csv(f"out/{name}.csv")
        assert {value for column, value in bare.items() if column.startswith("reasoning_")} == {""}
        assert 0 <= float(traced["reasoning_exact_match"]) < 1


def intervened(edits):
    """A slip on a model that was trained with these edits."""
    spec = {
        "elements": {"alphabet": "A-H", "length": 3},
        "transformations": {"F1": {"n": 1}, "R": {"primitive": "rot", "n": 3}},
        "chains": {"depth": 3, "of": ["F1", "R"]},
        "splits": {"train": {"edits": edits}, "test": {"size": 200}},
        "model": {"layers": 2, "context": 32},
        "training": {"steps": 700},
        "interventions": ["slip"],
    }
    (row,) = lab.experiment(spec, "out").rows
    assert row["accuracy"] > 0.9
    return row


def test_a_model_that_can_only_be_using_its_trace_follows_a_slip():
    assert intervened({"mode": "carry", "p": 0.3})["slip_follows_edit"] > 0.9


def test_a_model_that_was_trained_on_swapped_traces_keeps_its_answer():
    assert intervened({"mode": "swap", "p": 1})["slip_keeps_original"] > 0.9


def test_interventions_reach_the_rows_their_own_file_and_the_report(report):
    spec = tiny(bare={"template": "no_cot"}) | {"chain": "F1 F3 F1", "interventions": ["slip", "truncate", "filler"]}
    done = lab.experiment(spec, "out", overrides={**SAMPLED, "training.steps": 100, "training.evaluate_every": 50})
    rows = read_csv("out/interventions.csv")
    assert [(row["split"], row["intervention"], row["step"]) for row in rows] == [
        ("test", kind, step) for kind in spec["interventions"] for step in ("all", "1", "2")
    ]
    assert int(rows[0]["records"]) == int(rows[1]["records"]) + int(rows[2]["records"]) == 8
    assert [row["slip_neither"] for row in done.rows] == [float(rows[0]["neither"]), None]
    assert done.notes == ["bare shows no trace, so it has no interventions"]
    assert {"interventions", "pass_at_k", "curves"} <= {path.stem for path in Path("out/plots").iterdir()}


def test_interventions_on_an_answer_that_comes_first_are_refused_before_training():
    spec = TINY | {"notation": {"output": "{answer} since {reasoning}"}, "interventions": ["slip"]}
    with pytest.raises(alchemy_core.AlchemyError, match="test has its answer first"):
        lab.experiment(spec, "out")
    assert not Path("out").exists()


def test_the_command_prints_the_interventions(alchemy, write):
    write("s.yaml", str(TINY | {"interventions": ["slip"]}))
    assert "Planted mistake" in alchemy("experiment s.yaml --workers 1").out
