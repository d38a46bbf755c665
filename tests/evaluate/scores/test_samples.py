from itertools import combinations
from statistics import mean, multimode

import pytest
from hypothesis import given
from hypothesis import strategies as st

from alchemy_core import score_file
from alchemy_core.evaluate.scores.wilson import wilson_interval
from helpers import write_rows

outputs = st.lists(st.sampled_from(["A", "B", "C", "no idea at all"]), min_size=5, max_size=5)


def scored(records, shuffle=lambda rows: rows):
    rows = [
        {"prompt": "N [F1] <answer>", "predict": text, "label": "A", "id": number, "sample": sample}
        for number, texts in enumerate(records, 1)
        for sample, text in enumerate(texts, 1)
    ]
    return score_file(write_rows("p.jsonl", shuffle(rows)))


@given(st.lists(outputs, min_size=1, max_size=4))
def test_pass_at_k_and_the_majority_by_their_definitions(records):
    """The first is a mean over all draws. The second is among readable answers, and shares ties."""
    results = scored(records, reversed)
    expected = {
        str(k): mean(mean("A" in drawn for drawn in combinations(texts, k)) for texts in records) for k in range(1, 6)
    }
    assert results["pass_at_k"] == pytest.approx(expected)

    leaders = [multimode(text for text in texts if len(text) == 1) or [None] for texts in records]
    expected = mean(mean(text == "A" for text in texts) for texts in leaders)
    assert results["majority_accuracy"] == pytest.approx(expected)


def test_guessing_gains_from_samples_too():
    assert scored([["A", "B"]])["guessing_at_k"] == pytest.approx({"1": 1 / 26, "2": 1 - (25 / 26) ** 2})


def test_samples_do_not_narrow_the_interval():
    results = scored([["A"] * 50, ["B"] * 50])
    assert (results["records"], results["accuracy_interval"]) == (2, wilson_interval(0.5, 1))  # one problem


def test_a_record_with_too_few_samples_is_left_out_of_that_k():
    assert scored([["A", "B"], ["A", "A"], ["B"]])["pass_at_k"] == {"1": 0.5, "2": 1}


def test_one_sample_each_gives_no_pass_at_k():
    assert "pass_at_k" not in scored([["A"], ["B"]])


def test_a_cut_off_answer_votes_whether_or_not_it_is_right():
    row = {"prompt": "N [F1] <answer>", "label": "A", "id": 1, "finish_reason": "length"}
    rows = [row | {"predict": f"<answer>{atom}</answer> So", "sample": number} for number, atom in enumerate("ABB")]
    assert score_file(write_rows("p.jsonl", rows))["majority_accuracy"] == 0
