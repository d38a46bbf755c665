"""Tasks with models: plain functions, whose right outcome is known for each record, and a real tiny one."""

import csv
import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

from alchemy_core import AlchemyError, Problem, load, score_file, task
from alchemy_core.evaluate.predictions.interventions import Intervention
from alchemy_core.evaluate.scores.inputs.replies import Reply
from helpers import write_rows

SPEC = {"task": {"name": "expressions", "operators": "2-4", "operations": "+ -"}, "size": 60}


def intervened(kind, go_on, spec=SPEC):
    dataset = load(spec)
    rows = list(dataset)
    outputs = [row["output"] for row in rows]
    table = pa.table({"prompt": [row["input"] for row in rows], "predict": outputs, "label": outputs})

    def replies(places, begun):
        return [Reply(go_on(rows[place], text)) for place, text in zip(places, begun, strict=True)]

    added = Intervention(kind).columns(table, np.arange(60), dataset.rulebook, replies)
    write_rows("p.jsonl", pa.table({**table.to_pydict(), **added}).to_pylist())
    return score_file("p.jsonl", spec=spec)["intervention"]


@pytest.mark.parametrize(
    ("model", "outcome"),
    [
        (lambda row, begun: f"<answer> {eval(begun.split('<think>')[-1].strip()) % 11}", "follows_edit"),
        (lambda row, begun: f"<answer> {row['answer']}", "keeps_original"),
        (lambda row, begun: "<answer> 12", "neither"),
    ],
)
def test_a_slip_tells_models_apart_at_each_step(model, outcome):
    summary = intervened("slip", model)
    assert (summary["counted"], summary[outcome], list(summary["by_step"])) == (60, 1, ["1", "2", "3"])


@pytest.mark.parametrize("kind", ["truncate", "filler"])
def test_nothing_follows_from_a_trace_that_is_cut_short(kind):
    def from_the_prompt(row, begun):
        kept = begun.removesuffix("<answer>").partition("<filler>")[0]
        assert row["output"].startswith(kept.strip())
        assert len(kept) < len(row["reasoning"])
        assert kind == "truncate" or len(begun.split()) == len(row["output"].split()) - 1
        return row["answer"]

    summary = intervened(kind, from_the_prompt)
    assert (summary["counted"], summary["keeps_original"], summary["follows_edit"]) == (60, 1, None)
    assert intervened(kind, lambda row, begun: "3 + 4 <answer> 7")["resumed"] == 60


def test_a_slip_is_refused_without_rules():
    plain = task(lambda rng: Problem("a", steps=["b"], answer="c"), name="plain")
    rulebook = load({"task": "plain", "size": 1}, plugins=[plain]).rulebook
    Intervention("truncate").check(rulebook)
    with pytest.raises(AlchemyError, match="use one of truncate"):
        Intervention("slip").check(rulebook)


def test_a_tiny_model_learns_a_task_and_is_scored_by_tag(alchemy, write):
    pytest.importorskip("torch")
    spec = {
        "task": {"name": "paths", "arms": 1, "length": "1-2", "names": 5},
        "size": 40,
        "splits": {"train": {"size": 600}, "test": {}, "longer": {"task": {"length": 3}}},
        "model": {"layers": 2, "context": 48},
        "stages": [{"steps": 500, "lr": 3e-3}, {"objective": "grpo", "reward": "steps", "steps": 2, "lr": 1e-5}],
        "interventions": ["slip", "truncate"],
    }
    write("star.yaml", json.dumps(spec))
    alchemy("experiment star.yaml -o out --workers 1")
    rows = list(csv.DictReader(Path("out/results.csv").read_text().splitlines()))
    found = {row["split"]: row for row in rows}
    assert float(found["test"]["accuracy"]) > 0.9 > float(found["longer"]["accuracy"])
    assert (found["test"]["unseen"], found["longer"]["unseen"]) == ("", "length")
