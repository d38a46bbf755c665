"""Repeats of a problem are no further evidence about a model."""

import numpy as np
import pytest

import alchemy_core
from alchemy_core import score, score_file
from alchemy_core.evaluate.comparisons.compare import compare
from alchemy_core.evaluate.scores.distinct import DistinctProblems
from alchemy_core.evaluate.scores.wilson import wilson_interval
from alchemy_core.utils.arrays import columns, keyed
from alchemy_core.utils.arrays.text_hashes import text_keys
from helpers import write_rows


def repeated(times, right):
    """The rows of some problems, each so many times. The first `right` problems are answered rightly."""
    dataset = alchemy_core.load({"chain": "F1 F2"})
    rows = []
    for number, count in enumerate(times):
        record = dataset[number]
        output = record["output"] if number < right else "Z Z Z Z [F2] <answer> Z Z Z Z"
        rows += [{"prompt": record["input"], "predict": output, "label": record["output"]}] * count
    return rows


def test_every_interval_counts_distinct_problems():
    results = score_file(write_rows("p.jsonl", repeated([25] * 40, right=10)))
    for scores in (results, results["by_depth"]["2"]):
        assert (scores["num_samples"], scores["problems"], scores["trials"]) == (1000, 40, 40)
        assert scores["accuracy_interval"] == wilson_interval(0.25, 40)
        assert scores["full"]["exact_match_interval"] == wilson_interval(0.25, 40)
        assert scores["with_reasoning"]["exact_match_interval"] == wilson_interval(0.25, 40)


def test_a_problem_that_is_most_of_the_test_leaves_about_one_trial():
    results = score_file(write_rows("p.jsonl", repeated([900] + [1] * 100, right=1)))
    assert (results["accuracy"], results["problems"]) == (0.9, 101)
    assert results["trials"] == pytest.approx(1000**2 / (900**2 + 100))


def test_records_with_reasoning_have_their_own_interval():
    bare = alchemy_core.load({"chain": "F1", "size": 500})
    rows = [{"prompt": record["input"], "predict": "", "label": record["output"]} for record in bare]
    results = score_file(write_rows("p.jsonl", repeated([25] * 40, right=10) + rows))
    assert results["problems"] == 540
    assert results["with_reasoning"]["exact_match_interval"] == wilson_interval(0.25, 40)


def test_a_hash_depends_on_its_text_alone():
    texts = [prefix + "x" * size for prefix in ("", "é") for size in range(20)]
    keys = text_keys(columns.strings(texts)).tolist()
    assert len(set(keys)) == len(texts)
    assert text_keys(columns.strings(texts[::-1])[3:]).tolist() == keys[::-1][3:]


def test_rows_without_prompts_are_all_distinct():
    assert score(["A"] * 30, ["A"] * 30)["trials"] == 30


def test_compare_has_the_accuracy_of_score():
    times = [5, 45] * 19 + [50]
    files = [write_rows(f"{right}.jsonl", repeated(times, right)) for right in (9, 20)]
    (found,) = compare(*files)["splits"]
    accuracies = [score_file(file)["accuracy"] for file in files]
    assert [found["accuracy"]["a"], found["accuracy"]["b"]] == pytest.approx(accuracies)
    low, high = found["accuracy"]["over_records"]
    assert found["records_a"] == 39
    assert high - low > 0.3


def test_repeating_a_whole_test_does_not_narrow_a_comparison():
    def interval(times):
        files = [write_rows(f"{right}.jsonl", repeated([times] * 40, right)) for right in (9, 20)]
        return compare(*files)["splits"][0]["accuracy"]["over_records"]

    assert interval(25) == pytest.approx(interval(1))


def test_a_record_counts_once_however_many_of_its_samples_failed():
    right, wrong = repeated([1, 1], right=1)
    rows = [right | {"id": 1, "sample": 1}, wrong | {"id": 2, "sample": 1}, wrong | {"id": 2, "sample": 2}]
    results = score_file(write_rows("p.jsonl", rows))
    assert (results["accuracy"], results["strict_accuracy"], results["by_depth"]["2"]["accuracy"]) == (0.5, 0.5, 0.5)


@pytest.mark.parametrize(
    "times", [np.ones(200_000, int), np.arange(200_000) % 3 + 1, np.append(np.ones(200_000, int), [50_000, 9_000])]
)
def test_more_problems_than_are_kept_are_estimated_closely(times):
    keys = np.random.default_rng(0).permutation(keyed.hashed(0, np.arange(len(times))).repeat(times))
    problems = DistinctProblems()
    for block in np.array_split(keys, 40):
        problems.add(DistinctProblems(block))
    assert problems.count() == pytest.approx((len(times), times.sum() ** 2 / np.square(times).sum()), rel=0.01)
