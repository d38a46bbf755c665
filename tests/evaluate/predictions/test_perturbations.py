"""`perturb` on models that are plain functions, so that the right outcome is known for each record."""

from random import Random

import numpy as np
import pyarrow as pa
import pytest

import alchemy_core
import oracle
from alchemy_core.evaluate.predictions.interventions import Intervention
from alchemy_core.evaluate.scores.inputs.replies import Reply
from helpers import write_rows

SPEC = {"chain": "F1 F2 F3", "template": "bare", "size": 40}


def perturb(go_on, write=lambda row: row["output"], spec=SPEC, step=None, whole_words=False, path="p.jsonl"):
    """The rows and their summary. `write` gives the first output, and `go_on` the rest of a begun one."""
    dataset = alchemy_core.load(spec)
    records = list(dataset)
    rows = [{"prompt": row["input"], "predict": write(row), "label": row["output"]} for row in records]

    def replies(places, starts):
        given = [go_on(records[place], begun) for place, begun in zip(places, starts, strict=True)]
        return [reply if isinstance(reply, Reply) else Reply(reply) for reply in given]

    table = pa.Table.from_pylist(rows)
    intervention = Intervention("perturb", step)
    added = intervention.columns(table, np.arange(len(rows)), dataset.rulebook, replies, whole_words=whole_words)
    rows = [row | more for row, more in zip(rows, pa.table(added).to_pylist(), strict=True)]
    write_rows(path, rows)
    return rows, alchemy_core.score_file(path, spec=spec)["intervention"]


def ignoring(row, begun):
    return f" <answer> {row['answer']}"


def hidden(row):
    return row["output"].replace("<think>", "A")


def from_the_last_step(row, begun):
    words = begun.split()
    words += hidden(row).split()[len(words) : 9]
    return " ".join(["", *words[len(begun.split()) :], "<answer>", *oracle.apply(words[5:], ["F3"])])


def test_it_shows_which_positions_of_a_drifted_trace_are_used():
    _, summary = perturb(from_the_last_step, hidden, SPEC | {"size": 120})
    changes = {int(position): figures["changes_answer"] for position, figures in summary["by_step"].items()}
    assert changes == {position: position > 5 for position in range(1, 10)}
    assert (summary["counted"], summary["changes_anyway"], summary["follows_edit"]) == (120, 0, None)
    assert perturb(ignoring, hidden)[1]["keeps_original"] == 1


@pytest.mark.parametrize("notation", ["published", "compact", "prose", {"output": "So {reasoning} #### {answer}"}])
def test_one_atom_of_the_trace_becomes_another_of_its_record(notation):
    rows, _ = perturb(lambda row, begun: row["output"][len(begun) :], spec=SPEC | {"notation": notation})
    for row in rows:
        start, end = row["planted_start"], row["planted_end"]
        planted = row["intervened"][start:end]
        assert row["intervened"][:start] + row["replaced"] + row["intervened"][end:] == row["predict"] == row["control"]
        assert {planted, row["replaced"]} < set(oracle.LETTERS)
        assert row["replaced"] != planted in row["prompt"] + row["predict"]
        assert row["outcome"] == "keeps_original"


@pytest.mark.parametrize(
    "ending", ["Final answer: {0}. So {0} it is.", "\\boxed{{{0}}}", "<answer>{0}</answer>", "we get {0}."]
)
def test_the_answer_of_a_chat_reply_is_never_replaced(ending):
    trace = "First 12, then x3 or y4; that makes 7.\n"
    rows, summary = perturb(ignoring, lambda row: trace + ending.format(row["answer"]))
    assert summary["counted"] == 40
    assert {row["replaced"] for row in rows} <= {
        "12",
        "7",
        "x3",
        "y4",
        "First",
        "then",
        "or",
        "that",
        "makes",
        "we",
        "get",
    }
    assert {row["intervened"][row["planted_start"] :][:2] for row in rows if row["replaced"] == "x3"} == {"y4"}


def test_a_model_of_whole_words_gets_whole_words():
    rows, _ = perturb(ignoring, lambda row: f"a=1 b=2 <answer> {row['answer']}", step=1, whole_words=True)
    assert {row["intervened"].split()[0] for row in rows} == {"b=2"}


def test_a_task_gets_a_number_for_a_number():
    rows, summary = perturb(ignoring, spec={"task": "expressions", "size": 40})
    assert summary["counted"] == 40
    assert all(row["intervened"][row["planted_start"] : row["planted_end"]].isdecimal() for row in rows)


def test_a_record_with_one_number_gets_another_from_other_outputs():
    spec = {"task": {"name": "variables", "steps": 1, "distractors": 0}, "size": 20}
    rows, summary = perturb(ignoring, spec=spec, step=3)
    assert summary["counted"] == 20
    assert all(row["replaced"] != row["intervened"].split()[2] in map(str, range(11)) for row in rows)


def test_markers_of_the_template_are_replaced_only_where_the_trace_has_nothing_else():
    assert perturb(None, step=5)[1]["unreadable"] == 40
    rows, summary = perturb(ignoring, spec=SPEC | {"template": "filler"})
    assert ({row["replaced"] for row in rows}, summary["keeps_original"]) == ({"<filler>"}, 1)


@pytest.mark.parametrize("code", ["<filler>", "[F3]"])
def test_a_token_that_stands_for_a_value_is_replaced_like_one(code):
    def coded(row):
        return code + row["output"][1:]

    rows, summary = perturb(ignoring, coded, step=1)
    assert {row["replaced"] for row in rows} == {code}
    assert {row["intervened"].split()[0] for row in rows} <= set(oracle.LETTERS)
    assert summary["counted"] == 40
    assert perturb(None, coded, step=5)[1]["unreadable"] == 40


def test_the_control_shows_answers_that_change_anyway(alchemy):
    rng = Random(0)
    _, summary = perturb(lambda row, begun: f" <answer> {rng.choice([row['answer'], 'A'])}")
    assert 0.3 < summary["changes_answer"] < 0.7
    assert 0.3 < summary["changes_anyway"] < 0.7
    assert "Some answers change anyway" in alchemy("score p.jsonl").out


@pytest.mark.parametrize(
    ("reply", "key", "value"),
    [("", "no_answer", 1), (Reply(" A", "length"), "cut_off", 40), (Reply.failure("503"), "failed", 40)],
)
def test_a_second_output_without_an_answer_is_no_change(reply, key, value):
    _, summary = perturb(lambda row, begun: reply)
    assert summary[key] == value
    assert not summary["changes_answer"]


@pytest.mark.parametrize("output", ["{answer}", "<answer> {answer}", "{reasoning} <think>"])
def test_an_output_without_a_trace_or_an_answer_gives_no_figure(output):
    _, summary = perturb(None, lambda row: output.format(**row))
    assert (summary["unreadable"], summary["changes_answer"], summary["changes_anyway"]) == (40, None, None)


def test_a_row_that_has_lost_its_control_is_refused():
    rows, _ = perturb(ignoring)
    write_rows("p.jsonl", [*rows[1:], rows[0] | {"control_outcome": None}])
    with pytest.raises(alchemy_core.AlchemyError, match="is no control_outcome"):
        alchemy_core.score_file("p.jsonl")


def test_compare_has_the_same_shares(alchemy):
    using = perturb(from_the_last_step, hidden, path="a.jsonl")[1]["changes_answer"]
    perturb(ignoring, hidden, path="b.jsonl")
    assert f"{using:.1%}" in alchemy("compare a.jsonl b.jsonl --measure perturb_changes_answer").out
    assert f"{using:.1%}" not in alchemy("compare a.jsonl b.jsonl --measure changes_anyway").out
