import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import oracle
from alchemy_core import AlchemyError, score
from alchemy_core.evaluate.judging.answers.atoms import atoms_kind
from alchemy_core.evaluate.judging.answers.extractor import extract
from alchemy_core.evaluate.judging.labels import Labelled
from alchemy_core.evaluate.judging.outputs import read_outputs
from alchemy_core.evaluate.scores.commonest import CommonestAnswer
from alchemy_core.records.reading.answer_forms import AnswerForm
from alchemy_core.utils.arrays import columns
from helpers import make, read_rows, write_rows

ROW = oracle.record("ABCD", ["F1", "F2"])
RIGHT = ["<answer>O P Q N</answer>", "**Answer:** OPQN", "\\boxed{O P Q N}", "The result is o, p, q, n."]


def rows_of(*predictions, **fields):
    return [{"prompt": ROW["input"], "predict": text, "label": ROW["output"], **fields} for text in predictions]


@pytest.mark.parametrize("prompts", [None, [ROW["input"]] * 5])
def test_right_answers_in_any_wrapping_count(prompts):
    results = score([*RIGHT, "Answer: OPQA"], [ROW["output"]] * 5, prompts)
    assert (results["accuracy"], results["answer"]["exact_match_accuracy"]) == (0.8, 0)
    interval = [0.1335, 0.9905] if prompts else [0.3755, 0.9638]  # the prompts show that it is one problem
    assert results["accuracy_interval"] == pytest.approx(interval, abs=1e-4)
    assert results["guessing"] == (pytest.approx(26**-4) if prompts else None)


@pytest.mark.parametrize(
    ("label", "right", "wrong"),
    [
        ("x <answer> O P Q N", "OPQN", "OPQ"),
        ("OPQN", "o p q n", "OPQM"),
        ("<think>NOPQ</think><answer>O P Q N</answer>", "**OPQN**", "**NOPQ**"),
        ("NOPQ\n#### OPQN", "It is O P Q N.", "NOPQ"),
        ("<answer> O-P-Q-N", "OPQN", "O-P"),
        ("<answer> red green", "Answer: Red, Green", "Answer: red green blue."),
        ("<answer> 1 11", "\\boxed{1, 11}", "\\boxed{11, 1}"),
        ("<answer> a A", "Answer: a A", "Answer: A a"),
        ("<answer> * or ,", "* or ,", "* or"),
    ],
)
def test_without_rules_the_labels_tell_the_answer(label, right, wrong):
    assert [score([text], [label])["accuracy"] for text in (label, right, wrong)] == [1, 1, 0]


@given(st.lists(st.sampled_from(["A", "B", "I", "a", " ", " ", "<answer>", "<think>", "</think>", " or ", ",", "\n"])))
def test_the_fast_path_reads_as_the_reader_does(pieces):
    form = AnswerForm(tuple("ABI"))
    texts = ["".join(pieces), "".join(pieces) + "<answer> A B", "<answer> B" + "".join(pieces) + "<answer> A"]
    quick = read_outputs(Labelled(np.arange(3), form, columns.strings(["A"] * 3)), columns.strings(texts))
    for text, answer, read_by in zip(texts, quick.read.to_pylist(), quick.read_by, strict=True):
        found = extract(text, form, atoms_kind(form))
        assert (answer, read_by) == ((found.answer, found.read_by) if found and found.answer else ("", -1))


def test_each_output_gets_one_verdict(alchemy):
    cut = rows_of("Step 1 gives O P Q N", finish_reason="length")
    write_rows("p.jsonl", [*rows_of(None, error="503"), *rows_of("OPQN", "Answer: ABCD", "No idea, sorry."), *cut])
    results = alchemy("score p.jsonl --json --details each.jsonl", 1).json
    assert results["answers"] == {"right": 1, "wrong": 1, "unreadable": 1, "cut_off": 1}
    assert (results["accuracy"], results["failed"], results["failed_records"]) == (0.25, 1, [1])
    assert [(row["record"], row["verdict"], row.get("read")) for row in read_rows("each.jsonl")] == [
        (1, "failed", None),
        (2, "right", "O P Q N"),
        (3, "wrong", "A B C D"),
        (4, "unreadable", None),
        (5, "cut_off", None),
    ]
    printed = alchemy("score p.jsonl", 1).out
    assert (
        "record 4: unreadable; the right answer is O P Q N\n"
        "  the problem is A B C D [F1] [F2] <think>\n"
        '  the output ends "No idea, sorry."'
    ) in printed


def test_nothing_but_failures_is_no_score(alchemy):
    write_rows("p.jsonl", rows_of(None, error={"message": "no credit"}))
    assert "no credit" in alchemy("score p.jsonl", 1).err


def test_extract_overrides_the_reader():
    texts = ["GUESS(ABCD) GUESS(o p q n) <answer> A", "<answer> O P Q N"]
    results = score(texts, [ROW["output"]] * 2, extract=r"GUESS\((.*?)\)")
    assert results["answers"] == {"right": 1, "wrong": 0, "unreadable": 1, "cut_off": 0}
    with pytest.raises(AlchemyError, match="not a regular expression"):
        score(texts, [ROW["output"]] * 2, extract="(")


def test_a_note_says_when_only_spacing_differs(alchemy):
    write_rows("p.jsonl", rows_of("O P Q N", "O P Q N", ROW["output"], "O P Q A"))
    assert "Only spacing keeps 2 right answers" in alchemy("score p.jsonl").out


def test_no_reasoning_gets_no_figure(alchemy):
    rows = make(chain="F1 F2", template="no_cot", size=3)
    write_rows("p.jsonl", ({"prompt": row["input"], "predict": "A", "label": row["output"]} for row in rows))
    assert "reasoning" not in alchemy("score p.jsonl").out.lower()


@pytest.mark.parametrize(
    "notation",
    [
        "compact",
        "prose",
        {"join": "", "output": "<think>{reasoning}</think><answer>{answer}</answer>"},
        {"join": "+", "output": "{reasoning} so finally {answer} !"},
        {"output": "{answer} since {reasoning}"},
    ],
)
def test_labels_in_any_notation(notation):
    rows = list(make(chain="F1 F2", size=5, notation=notation))
    prompts, labels = [row["input"] for row in rows], [row["output"] for row in rows]
    chatty = [f"I get \\boxed{{{row['answer'].lower()}}}." for row in rows]
    for texts, right in ((labels, 5), (chatty, 5), (labels[::-1], 1)):
        results = score(texts, labels, prompts, spec="made.yaml")
        assert (results["answers"]["right"], results["diagnosis"]["wrong_answers"]) == (right, 5 - right)
        assert results["has_reasoning"]


def test_under_edits_the_truth_counts_and_not_the_label():
    rows = list(make(chain="F1 F2", size=5, edits={"mode": "carry", "p": 1}))
    prompts, labels = [row["input"] for row in rows], [row["output"] for row in rows]
    truths = [oracle.record(row["element"].split(), ["F1", "F2"])["output"] for row in rows]
    assert [score(texts, labels, prompts, spec="made.yaml")["accuracy"] for texts in (labels, truths)] == [0, 1]


def test_the_diagnosis_explains_answers_in_a_models_own_words():
    found = score(["The result is **nopq**."], [ROW["output"]], [ROW["input"]])["diagnosis"]
    assert "F1" in found["computed_instead"][0]["chains"]


def test_the_commonest_answer_is_a_baseline():
    labels = ["A"] * 13 + ["B"] * 12
    assert score(labels, labels)["commonest_answer_share"] == 0.52


def test_the_commonest_answer_is_found_among_very_many():
    tally = CommonestAnswer()
    for start in range(1, 500_000, 5000):
        tally.add(CommonestAnswer(np.append(np.arange(start, start + 5000), [0, 0])))
    assert tally.count() == 200


def test_records_without_reasoning_do_not_count_for_it():
    rows = list(make(chains={"depth": "1-3", "of": "F1 F2", "balance": "depth"}, size=30))
    wrong = [f"A <answer> {row['answer']}" if row["reasoning"] else row["output"] for row in rows]
    results = score(wrong, [row["output"] for row in rows], [row["input"] for row in rows])
    assert results["reasoning"]["exact_match_accuracy"] == pytest.approx(1 / 3)
    assert (results["with_reasoning"]["exact_match_accuracy"], results["with_reasoning"]["total_samples"]) == (0, 20)
    assert results["by_depth"]["1"]["with_reasoning"] is None


def test_bleu_applies_where_a_perfect_prediction_gets_1():
    labels = ["N O P [F2] <answer> O P N"]
    results = score(labels, labels)
    assert results["bleu_applies"] == {"full": True, "reasoning": True, "answer": False}
    assert results["bleu_applies"] == {part: results[part]["avg_bleu_score"] == 1 for part in results["bleu_applies"]}
