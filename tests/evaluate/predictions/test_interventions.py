"""Interventions on models that are plain functions, so that the right outcome is known for each record."""

from unittest.mock import ANY

import numpy as np
import pyarrow as pa
import pytest

import alchemy_core
import oracle
from alchemy_core.evaluate.predictions.interventions import Intervention
from alchemy_core.evaluate.scores.inputs.replies import Reply
from alchemy_core.evaluate.scores.score import score_tables
from helpers import make, write_rows

CHAIN = ["F1", "F2", "F3", "F1"]


def intervene(kind, go_on, step=None, plugins=(), write=lambda row: row["output"], fillers=None, **keys):
    """`go_on` gives the text that a model continues with, or its whole reply."""

    def reply(row, begun):
        given = go_on(row, begun)
        return given if isinstance(given, Reply) else Reply(given)

    dataset = alchemy_core.load({"chain": CHAIN, "size": 60, **keys}, plugins=plugins)
    Intervention(kind, step).check(dataset.rulebook)
    rows = list(dataset)
    prompts, labels = ([row[name] for row in rows] for name in ("input", "output"))
    table = pa.table({"prompt": prompts, "predict": list(map(write, rows)), "label": labels})
    added = Intervention(kind, step, filler_tokens=fillers).columns(
        table, np.arange(60), dataset.rulebook, lambda places, begun: list(map(reply, (rows[p] for p in places), begun))
    )
    scored = score_tables([pa.table({name: table[name] for name in table.column_names} | added)], dataset.rulebook)
    rows = [row | more for row, more in zip(rows, pa.table(added).to_pylist(), strict=True)]
    return rows, added["intervened"].to_pylist(), scored["intervention"]


def from_the_trace(row, begun):
    done = begun.count("<think>") + 1
    return "<answer> " + " ".join(oracle.apply(begun.split()[-4:], CHAIN[done:]))


@pytest.mark.parametrize(
    ("model", "outcome"),
    [
        (from_the_trace, "follows_edit"),
        (lambda row, begun: f"<answer> {row['answer']}", "keeps_original"),
        (lambda row, begun: "<answer> A", "neither"),
    ],
)
def test_a_slip_tells_models_apart_at_each_step(model, outcome):
    summary = intervene("slip", model)[2]
    assert (summary["counted"], summary[outcome]) == (60, 1)
    assert {step: counts[outcome] for step, counts in summary["by_step"].items()} == {"1": 1, "2": 1, "3": 1}


@alchemy_core.edit
def mirrored(step, *, after: int = 1):
    return alchemy_core.Change(step.hit & (step.number > after), shown=step.element[:, ::-1].copy())


def test_a_plugins_edit_is_an_intervention():
    rows, texts, summary = intervene("mirrored", from_the_trace, plugins=mirrored)
    assert summary["by_step"]["1"]["counted"] == 0 < summary["by_step"]["2"]["counted"]
    assert summary["follows_edit"] == 1
    rows, texts, _ = intervene("mirrored", lambda row, begun: "", step=2, plugins=mirrored)
    assert texts[0].split()[-4:] == oracle.apply(rows[0]["element"].split(), CHAIN[:2])[::-1]


def test_a_plugins_edit_called_perturb_stays_its_own():
    theirs = alchemy_core.edit(mirrored.function, name="perturb")
    summary = intervene("perturb", from_the_trace, plugins=theirs)[2]
    assert summary == intervene("mirrored", from_the_trace, plugins=mirrored)[2] | {"kind": "perturb", "by_step": ANY}


def test_the_intervention_slip_is_the_built_in_edits_whatever_a_plugin_calls_so():
    theirs = alchemy_core.edit(mirrored.function, name="slip")
    texts = [intervene(kind, from_the_trace, plugins=theirs)[1] for kind in ("slip", "carry")]
    assert texts[0] == texts[1]


@pytest.mark.parametrize(
    ("kind", "message"), [("retry", "no other answer"), ("skip", "no other answer"), ("truncat", '"truncate"')]
)
def test_other_edits_are_refused_before_a_model_is_asked(kind, message):
    with pytest.raises(alchemy_core.AlchemyError, match=message):
        intervene(kind, None)


def test_a_slip_changes_one_atom_of_the_models_own_text():
    rows, texts, _ = intervene("slip", lambda row, begun: "", step=2)
    for row, text in zip(rows, texts, strict=True):
        assert len(text.split()) == 12
        assert sum(ours != theirs for ours, theirs in zip(text.split(), row["output"].split(), strict=False)) == 1


@pytest.mark.parametrize(
    ("kind", "step", "keys", "expected"),
    [
        ("truncate", 1, {}, "<answer>"),
        ("truncate", 2, {}, "{first} [F2] [F3] [F1] <answer>"),
        ("filler", 2, {"template": "bare"}, "{first} <think> " + "<filler> " * 9 + "<answer>"),
        ("truncate", 2, {"template": "bare", "notation": "prose"}, "{first}\n<answer>"),
        ("truncate", 2, {"template": "named", "notation": "compact"}, "[F1] {joined} <think> [F2] <answer>"),
    ],
)
def test_cutting_off_forces_the_answer(kind, step, keys, expected):
    rows, texts, _ = intervene(kind, lambda row, begun: "", step, **keys)
    first = oracle.apply(rows[0]["element"].split(), ["F1"])
    assert texts[0] == expected.format(first=" ".join(first), joined="".join(first))


@pytest.mark.parametrize(
    ("kind", "fillers", "planted"),
    [("truncate", None, "<answer>"), ("filler", 0, "<answer>"), ("filler", 2, "<filler> <filler> <answer>")],
)
def test_rows_say_what_was_planted(kind, fillers, planted):
    rows, texts, _ = intervene(kind, lambda row, begun: "A B", 2, fillers=fillers)
    start, end = rows[0]["planted_start"], rows[0]["planted_end"]
    assert (texts[0][:start], texts[0][start:end], texts[0][end:]) == (rows[0]["output"][:start], planted, " A B")


@pytest.mark.parametrize("template", ["filler", {"fillers": 5}])
def test_a_trace_of_fillers_gets_the_number_that_is_set(template):
    rows, texts, summary = intervene("filler", lambda row, begun: row["answer"], fillers=2, template=template)
    assert texts[0] == f"<filler> <filler> <answer> {rows[0]['answer']}"
    assert (summary["counted"], summary["keeps_original"], summary["follows_edit"]) == (60, 1, None)


def test_going_one_step_on_follows_a_truncation():
    def one_step_on(row, begun):
        return " ".join(oracle.apply(row["element"].split(), CHAIN[:2]))

    assert intervene("truncate", one_step_on, step=2)[2]["follows_edit"] == 1


def test_edits_that_change_nothing_are_counted_apart():
    constant = {"Z": {"primitive": "substitute", "table": dict.fromkeys(oracle.LETTERS, "Z")}}
    summary = intervene("slip", None, chain="F1 Z", transformations=constant)[2]
    assert (summary["coincide"], summary["counted"], summary["follows_edit"]) == (60, 0, None)


@pytest.mark.parametrize("keys", [{"template": "no_cot"}, {"step": 4}])
def test_steps_that_are_not_shown_are_counted_apart(keys):
    assert intervene("slip", None, **keys)[2]["unreadable"] == 60


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (Reply.failure("503"), "failed"),
        (Reply("", "stop", reasoning_content="[F3] [F1] <think>"), "failed"),
        (Reply(None, "stop", reasoning_content="[F3] [F1] <think>"), "failed"),
        (Reply("[F3] [F1] <think> A", "length"), "cut_off"),
    ],
)
def test_a_continuation_that_did_not_come_whole_is_in_no_share(reply, reason):
    summary = intervene("slip", lambda row, begun: reply)[2]
    assert (summary[reason], summary["counted"], summary["neither"]) == (60, 0, None)


def without_separators(row):
    return row["output"].replace("<think>", "A")


def test_a_trace_that_is_not_in_form_gives_no_figure():
    summary = intervene("slip", None, write=without_separators, template="bare")[2]
    assert (summary["not_in_form"], summary["counted"], summary["follows_edit"]) == (60, 0, None)


def test_a_stored_outcome_of_such_a_trace_is_left_out(alchemy):
    (row,) = make(chain=CHAIN, template="bare", size=1)
    stored = {"prompt": row["input"], "predict": without_separators(row), "label": row["output"]}
    write_rows("p.jsonl", [stored | {"intervention": "slip", "step": "1", "intervened": "A", "outcome": "neither"}])
    said = alchemy("score p.jsonl --spec made.yaml").unwrapped
    assert "There is no figure" in said
    assert "1 where the trace is not in the template's form" in said


@pytest.mark.parametrize("kind", ["truncate", "filler"])
@pytest.mark.parametrize("notation", ["published", "prose", {"output": "{reasoning} #### {answer}"}])
def test_a_trace_that_goes_on_after_the_forced_marker_is_in_no_share(kind, notation):
    summary = intervene(kind, lambda row, begun: row["output"], step=1, notation=notation)[2]
    assert (summary["resumed"], summary["counted"], summary["keeps_original"]) == (60, 0, None)


def test_score_leads_with_the_intervention_and_corrects_a_stored_outcome(alchemy):
    row = oracle.record("ABC", ["F1", "F3"])
    stored = {
        "prompt": row["input"],
        "predict": row["output"],
        "label": row["output"],
        "intervention": "truncate",
        "step": "1",
    }
    texts = [f"<answer> {row['output']}", f"<answer> {row['answer']}"]
    write_rows("p.jsonl", ({**stored, "intervened": text, "outcome": "keeps_original"} for text in texts))
    summary = alchemy("score p.jsonl --json").json["intervention"]
    assert (summary["resumed"], summary["counted"]) == (1, 1)
    assert alchemy("score p.jsonl").out.startswith("Answers after a truncated trace (truncate):\nat step")
