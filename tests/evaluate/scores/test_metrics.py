import json
import warnings

import pytest
import sacrebleu
from hypothesis import given
from hypothesis import strategies as st
from nltk.translate.bleu_score import SmoothingFunction, sentence_bleu

import alchemy_core
from alchemy_core import score
from alchemy_core.evaluate.scores import metrics
from alchemy_core.utils.arrays import columns, rows
from helpers import REFERENCE, read_rows

CASES = REFERENCE / "score-cases.jsonl"


def test_the_originals_figures(alchemy):
    results = alchemy(["score", str(CASES), "--json", "--details", "each.jsonl"]).json
    expected = json.loads((REFERENCE / "score-cases.results.json").read_text())
    assert results["num_samples"] == expected.pop("num_samples")
    for part, figures in expected.items():
        assert {name: results[part][name] for name in figures} == pytest.approx(figures, abs=1e-9)
        for case, ours in zip(read_rows(CASES), read_rows("each.jsonl"), strict=True):
            assert ours[part] == pytest.approx(case["expected"][part], abs=1e-9)
    assert results["full"]["exact_match_interval"] == pytest.approx([0.0880, 0.2053], abs=1e-4)
    assert (
        sum(group["num_samples"] for group in results["by_depth"].values()) == results["diagnosis"]["diagnosed"] > 100
    )
    printed = alchemy(["score", str(CASES)]).out
    assert "edit distance" in printed and "BLEU is left out" in printed


@pytest.mark.parametrize(
    ("trained", "respelled", "right", "edit", "bleu", "ties"),
    [
        ("F1F2", True, 26, 0.1326, 0.6867, ["F1F2", "F2F1"]),
        ("F1F2", False, 0, 0.1671, 0.4538, ["F1F2", "F2F1"]),
        ("F2F2", False, 0, 0.2997, 0.2947, ["F2F2"]),
    ],
)
def test_table_1_needs_no_model(trained, respelled, right, edit, bleu, ties, monkeypatch):
    """The chains treat all letters alike, so the elements that begin with A give the figures of all 26**4."""
    monkeypatch.setattr("alchemy_core.evaluate.scores.blocks._BLOCK_BYTES", 200_000)
    gold, replay = (alchemy_core.load(name).table(range(26**3), ("input", "output")) for name in ("F1F1", trained))
    predictions = [text.replace("[F2]", "[F1]") if respelled else text for text in replay["output"].to_pylist()]
    results = score(predictions, gold["output"].to_pylist(), gold["input"].to_pylist())
    full = results["full"]
    assert (round(full["exact_match_accuracy"] * 26**4), round(full["avg_edit_distance"], 4)) == (right, edit)
    assert full["corpus_bleu"] == pytest.approx(bleu, abs=0.001)
    best = results["diagnosis"]["computed_instead"][0]
    assert (best["chains"], best["share"]) == (ties, 1)


words = st.sampled_from(
    ["A", "B", "C", "[F1]", "<think>", "<answer>", "1.5", "a,b", "3-", "x-\n", ".", "&amp;", "é", "\t", "<skipped>"]
)
texts = st.lists(words, max_size=12).map(lambda drawn: " ".join(drawn).strip())


def bleu_of(predictions, labels):
    """The original's metrics alone, which need no answer in a label as `score` does."""
    parts = [metrics.split_parts(columns.strings(side)) for side in (predictions, labels)]
    figures = metrics.measure(*parts, split_at_marker=True)
    return {part: found.total(rows.ALL).summary(len(labels), len(labels)) for part, found in figures.items()}


@given(st.lists(st.tuples(texts, texts, st.integers(0, 3)), min_size=1, max_size=6))
def test_bleu_equals_nltk_and_sacrebleu(pairs):
    predictions = [(a, b, f"{b} {a}".strip(), f"{a} {b} {b}".strip())[how] for a, b, how in pairs]
    labels = [b for _, b, _ in pairs]
    ours = bleu_of(predictions, labels)["full"]
    with warnings.catch_warnings(action="ignore"):
        each = [
            sentence_bleu([b.split()], a.split(), smoothing_function=SmoothingFunction().method1) if a and b else 0
            for a, b in zip(predictions, labels, strict=True)
        ]
    assert ours["avg_bleu_score"] == pytest.approx(sum(each) / len(each), abs=1e-9)
    theirs = sacrebleu.corpus_bleu(predictions, [labels], smooth_method="none")
    assert ours["corpus_bleu"] == pytest.approx(theirs.score / 100, abs=1e-9)


@given(st.data(), st.lists(st.sampled_from([7, 8, 9, 16, 17, 32, 33, 63, 64, 65, 130]), min_size=2, max_size=2))
def test_bleu_of_texts_that_just_fill_an_integer_or_do_not(data, lengths):
    prediction, label = (data.draw(st.lists(st.sampled_from("ABC"), min_size=n, max_size=n)) for n in lengths)
    ours = score([" ".join(prediction), "A"], [" ".join(label), "B"])["full"]["avg_bleu_score"]
    theirs = sentence_bleu([label], prediction, smoothing_function=SmoothingFunction().method1)
    assert 2 * ours == pytest.approx(theirs, abs=1e-9)


def test_bleu_with_more_words_than_a_key_has_bits():
    label = " ".join(f"w{i}" for i in range(70_000))
    start, word, end = label.partition("w65000")  # edit distance is quadratic in what follows the first difference
    prediction = start + word + end.replace("7 ", "7x ")
    ours = score([prediction], [label])["full"]["avg_bleu_score"]
    assert ours == pytest.approx(sentence_bleu([label.split()], prediction.split()), abs=1e-9)


@given(st.lists(st.tuples(texts, texts), min_size=1, max_size=4))
def test_a_part_has_the_bleu_of_its_own_text(pairs):
    results = bleu_of(*zip(*pairs, strict=True))
    for part, place in (("reasoning", 0), ("answer", 2)):
        sides = [[text.rpartition("<answer>")[place] for text in side] for side in zip(*pairs, strict=True)]
        alone = bleu_of(*sides)["full"]
        assert [results[part][key] for key in ("avg_bleu_score", "corpus_bleu")] == pytest.approx(
            [alone["avg_bleu_score"], alone["corpus_bleu"]]
        )
