"""A table or a plot shows a figure only where it means what it says."""

from collections import Counter

import pytest

import alchemy_core
from helpers import read_rows, write_rows
from lab_helpers import TINY, tiny

pytest.importorskip("torch")

from alchemy_core import lab
from alchemy_core.lab.report.labels import Labels
from alchemy_core.lab.report.measurements import measurements
from alchemy_core.lab.report.plots import charts
from alchemy_core.lab.report.tables import tables
from alchemy_core.wording import percent

NO_CHAIN = {key: value for key, value in TINY.items() if key != "chain"}
LOOKUPS = {name: {"primitive": "substitute", "seed": seed} for seed, name in enumerate("PQR")}


def column(experiment, heading, name=None):
    """Of the table that the command prints, or of the report's table with this name."""
    outcomes = experiment.outcomes
    table = tables(measurements(outcomes), Labels(outcomes))[name] if name else experiment.summary[0]
    return [row[table.header.index(heading)] for row in table.rows]


def plotted_baselines(experiment):
    chart = charts(measurements(experiment.outcomes), Labels(experiment.outcomes))["accuracy"]
    return [(point.estimate.baseline.name, point.estimate.baseline.share) for point in chart.points]


def test_the_baseline_is_the_commonest_answer_where_that_beats_guessing():
    @alchemy_core.primitive
    def least(element):
        return [min(element)] * len(element)

    spec = tiny(test={}) | {"transformations": {"L": {"primitive": "least"}}, "chain": "L"}
    done = lab.experiment(spec, "out", plugins=[least])
    (row,), labels = done.rows, Counter(row["label"] for row in read_rows(done.outcomes[0].predictions))
    assert (max(labels.values()), labels.total()) == (7, 16)
    assert (row["baseline"], row["baseline_accuracy"], row["guess_accuracy"]) == ("commonest answer", 7 / 16, 1 / 16)
    assert column(done, "Baseline") == ["43.8% (commonest answer)"]
    assert plotted_baselines(done) == [("commonest answer", 7 / 16)]


def test_replay_is_the_baseline_of_an_unseen_chain_and_not_of_a_seen_one():
    done = lab.experiment(tiny(test={}, swapped={"chain": "F3 F1"}), "out")
    assert [row["answer_replay_baseline"] for row in done.rows] == [1, 1]
    assert column(done, "Baseline") == [f"{percent(1 / 16)} (guessing)", "100% (replay)"]


@pytest.mark.parametrize("length", [1, 4])
def test_replay_is_no_baseline_where_many_chains_compute_few_functions(length):
    spec = NO_CHAIN | {
        "splits": {"train": {"chains": {"part": [0, 0.9]}}, "test": {"chains": {"part": [0.9, 1]}, "size": 16}},
        "elements": {"alphabet": "A-D", "length": length},
        "transformations": LOOKUPS,
        "chains": {"depth": 4, "of": list(LOOKUPS)},
    }
    done = lab.experiment(spec, "out", overrides={"model.context": 64})
    (row,) = done.rows
    assert (row["scenario"], row["answer_replay_baseline"] > 0.75) == ("CMP", True)
    assert "replay" not in str(done) + str(plotted_baselines(done)) + row["baseline"]


def test_records_without_reasoning_do_not_count_in_exact_reasoning():
    spec = NO_CHAIN | {"chains": ["F1", "F1 F3", "F1 F3 F1"], "splits": {"train": {"chain": "F1"}, "test": {}}}
    done = lab.experiment(spec, "out", overrides={"training.steps": 60})
    (row,) = done.rows
    assert (column(done, "Exact reasoning", "outputs"), row["with_reasoning_exact_match"]) == (["0%"], 0)
    assert row["reasoning_exact_match"] == done.outcomes[0].scores["reasoning"]["exact_match_accuracy"] == 1 / 3


def test_the_table_names_what_is_unseen():
    splits = {
        "longer": {"elements": {"length": 3}},
        "both": {"elements": {"length": 3}, "chain": "F3 F1"},
        "deeper": {"chain": "F1 F3 F1"},
        "noisy": {"noise": {"mode": "delete", "p": 0.2}},
    }
    done = lab.experiment(tiny(**splits), "out")
    assert column(done, "Scenario") == [
        "ID",
        "unseen lengths",
        "CMP, unseen lengths",
        "CMP, unseen depths",
        "unseen noise",
    ]
    assert [(row["scenario"], row["unseen"]) for row in done.rows[:2]] == [("ID", ""), ("ID", "lengths")]


def test_the_table_names_unseen_tables():
    splits = {"train": {"definitions": {"T": {"part": [0, 0.8]}}}, "test": {"definitions": {"T": {"part": [0.8, 1]}}}}
    spec = tiny(**splits) | {"transformations": {"T": {"primitive": "substitute"}}, "chain": "T", "size": 40}
    done = lab.experiment(spec | {"definitions": {"T": {"show": "table"}}}, "out")
    assert (column(done, "Scenario"), done.rows[0]["scenario"]) == (["unseen tables"], "ID")


def test_files_with_random_traces_are_learned_once_their_answers_are_right():
    rows = [{"input": f"{atom} <think>", "output": f"{draw} <answer> {atom}"} for atom in "AB" for draw in "WXYZ"]
    write_rows("t.jsonl", rows)
    spec = {key: TINY[key] for key in ("model", "training")} | {"splits": {"train": {"files": "t.jsonl"}}}
    spec["splits"]["test"] = {"files": "t.jsonl"}
    untrained, trained = (lab.experiment(spec, "out", overrides={"training.steps": steps}) for steps in (1, 100))
    (row,) = trained.rows
    assert (row["exact_match"], row["accuracy"], row["learned"], row["control"]) == (0.25, 1, True, "accuracy")
    assert (trained.warnings, untrained.rows[0]["learned"]) == ([], False)


def test_bleu_is_shown_only_where_it_applies():
    done = lab.experiment(tiny(bare={"template": "no_cot"}), "out")
    assert column(done, "Corpus BLEU", "outputs") == [f"{done.rows[0]['corpus_bleu']:.4f}", "-"]
    assert done.rows[1]["corpus_bleu"] is not None
