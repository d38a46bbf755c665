"""A table or a plot shows a figure only where it means what it says."""

from collections import Counter
from pathlib import Path

import pytest

import alchemy_core
from helpers import read_rows, write_rows
from lab_helpers import TINY, charts_of, read_csv, tables_of, tiny

pytest.importorskip("torch")

from alchemy_core import lab
from alchemy_core.evaluate.comparisons.compare import compare
from alchemy_core.utils.wording import percent

NO_CHAIN = {key: value for key, value in TINY.items() if key != "chain"}
LOOKUPS = {name: {"primitive": "substitute", "seed": seed} for seed, name in enumerate("PQR")}


def column(experiment, heading, name=None):
    """Of the table that the command prints, or of the report's table with this name."""
    table = tables_of(experiment.folder)[name] if name else experiment.summary[0]
    return [row[table.header.index(heading)] for row in table.rows]


def plotted_baselines(experiment):
    chart = charts_of(experiment.folder)["accuracy"]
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
    assert column(done, "Baseline") == [f"{percent(1 / 4)} (shortcut)", "100% (replay)"]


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


@pytest.mark.parametrize("as_file", [False, True])
def test_labels_that_are_wrong_on_purpose_have_no_exact_match(as_file, report):
    edited = {"edits": {"mode": "carry", "p": 0.5}}
    spec = tiny(test=edited)
    if as_file:
        alchemy_core.run(spec, split="test", output="edited.jsonl")
        spec = tiny(test={"files": "edited.jsonl"})
    done = lab.experiment(spec, "out", overrides={"training.steps": 150, "training.evaluate_every": 150})
    (row,) = done.rows
    assert row["accuracy"] == 1
    assert {row[name] for name in ("exact_match", "answer_exact_match", "edit_distance", "corpus_bleu")} == {None}
    assert {row["exact_match"] for name in ("by_depth", "curves") for row in read_csv(f"out/{name}.csv")} == {""}
    assert "Exact match" not in done.summary[0].header
    assert "Exact match" not in Path("out/report.html").read_text()
    assert compare("out", "out/")["splits"][0]["exact_match"] is None
    with pytest.raises(alchemy_core.AlchemyError, match="edits change those of test"):
        compare("out", "out", measure="bleu")


@pytest.mark.parametrize(
    ("keys", "values"),
    [
        ({"chain": "F1", "sweep": {"template": ["cot", "no_cot"]}}, "cot and no_cot"),
        ({"sweep": {"transformations.F1.n": [1, 2, 5]}}, "1 and 5"),
        ({"sweep": {"recipe": {"a": {"training.lr": "1e-2"}, "b": {"training.lr": 0.01}}}}, "a and b"),
    ],
)
def test_two_values_that_are_one_condition_are_refused(keys, values):
    with pytest.raises(alchemy_core.SpecError, match=f"the same records and weights for {values}"):
        lab.experiment(tiny(test={}) | keys, "out")
    assert not Path("out").exists()


def test_values_may_meet_in_a_corner_of_a_grid():
    sweep = {"chain": ["F1", "F1 F3"], "template": ["cot", "no_cot"]}
    assert len(lab.experiment(TINY | {"sweep": sweep}, "out").rows) == 4


def test_a_parameter_called_depth_has_its_own_name_and_range():
    @alchemy_core.task
    def count(rng, *, depth: int = 1, seed: int = 1):
        """Say the number."""
        number, steps = rng.randrange(10), rng.randrange(1, 3)
        return alchemy_core.Problem(f"{depth} {seed} {steps} {number}", steps=["on"] * steps, answer=str(number))

    splits = {"train": {}, "near": {}, "far": {"task": {"depth": "8-9"}}}
    spec = {"task": {"name": "count", "depth": "2-3", "seed": "1-2"}, "size": 40, "splits": splits}
    done = lab.experiment(spec | {"model": TINY["model"], "training": TINY["training"]}, "out", plugins=[count])
    plotted = charts_of()
    steps, parameter = plotted["by_depth"], plotted["by_tag.depth"]
    assert (steps.axis_label, parameter.axis_label) == ("Depth (steps)", "Depth (tag)")
    assert plotted["by_tag.seed"].axis_label == "Seed (tag)"
    assert (set(parameter.trained_on("")), set(parameter.ticks)) == ({"2", "3"}, {"2", "3", "8", "9"})
    assert steps.series == ["Near", "Far"]  # the same numbers of steps, and so not one curve
    assert set(steps.trained_on("")) == set(steps.ticks)
    assert done.outcomes[1].unseen == ["depth"]
    assert (list(steps.points[0].outputs)[-1], list(parameter.points[0].outputs)[-1]) == ("depth", "tag.depth")
    assert "edit_distance" not in plotted  # its answers are of one word
    assert "Edit distance" not in tables_of()["outputs"].header


def test_labels_of_values_that_an_override_drops_are_no_mistake():
    sweep = {"recipe": {"slow": {"training.lr": 0.01}, "fast": {"training.lr": 0.02}}, "model.width": [16, 32]}
    labels = {"recipe=slow": "Slow", "model.width": "Width", "model.width=32": "Wide", "recipe=fats": "Fast"}
    done = lab.experiment(TINY | {"sweep": sweep, "labels": labels}, overrides={"recipe": "fast", "model.width": 16})
    (note,) = done.notes
    assert note.startswith('labels: "recipe=fats" names nothing')


RARE_WORDS = {
    "task": {"name": "variables", "steps": 1, "modulus": 3000},
    "splits": {"train": {"size": 12_000}, "test": {"size": 8}},
    "model": TINY["model"],
    "training": {"steps": 2},
}


def test_a_tasks_rarest_words_have_tokens():
    dataset = alchemy_core.load(RARE_WORDS, "train")
    words = {word for record in dataset for word in f"{record['input']} {record['output']}".split()}
    assert words - dataset.symbols
    assert words <= set(lab.train(RARE_WORDS, output="m")["symbols"])
