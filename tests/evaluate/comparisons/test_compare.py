import csv
import json
import shutil
from functools import cache, reduce
from operator import getitem
from pathlib import Path

import pytest

import alchemy_core
from alchemy_core.evaluate.comparisons.compare import compare
from helpers import ROOT, write_rows


@cache
def first_records(spec_as_json):
    return alchemy_core.load(json.loads(spec_as_json))[:200]


def predictions(right, records=100, start=0, **keys):
    """The first `right` of these records are predicted rightly."""
    rows = first_records(json.dumps({"chain": "F1 F2", **keys}))[start : start + records]
    assert len(rows) == records
    wrong = "A A A A [F2] <answer> Z Z Z Z"
    return [
        {"prompt": row["input"], "predict": row["output"] if number < right else wrong, "label": row["output"]}
        for number, row in enumerate(rows)
    ]


def compared(a, b):
    (split,) = compare(write_rows("a.jsonl", a), write_rows("b.jsonl", b))["splits"]
    return split


def results(**variants):
    """An experiment's folder. Each variant has the number of right predictions for each seed."""
    Path("out").mkdir()
    with Path("out/results.csv").open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["variant", "split", "seed", "stage", "learned", "predictions"])
        for variant, rights in variants.items():
            for seed, right in enumerate(rights):
                write_rows(f"out/{variant}{seed}.jsonl", predictions(right))
                writer.writerow([variant, "test", seed, 1, True, "an earlier stage, which is not read"])
                writer.writerow([variant, "test", seed, 2, right > 0, f"{variant}{seed}.jsonl"])


def test_the_difference_is_b_less_a():
    accuracy = compared(predictions(50), predictions(70))["accuracy"]
    assert (accuracy["a"], accuracy["b"], accuracy["difference"]) == pytest.approx((0.5, 0.7, 0.2))
    assert (accuracy["verdict"], accuracy["over_seeds"]) == ("b_better", None)


def test_order_does_not_matter():
    assert compared(predictions(50), predictions(70)[::-1]) == compared(predictions(50), predictions(70))


def test_one_disagreement_is_no_difference():
    assert compared(predictions(100), predictions(99))["accuracy"]["verdict"] == "no_clear_difference"


def test_unmatched_records_are_counted_and_left_out():
    split = compared(predictions(10), predictions(0, 95, start=10))
    assert (split["records_a"], split["unmatched_a"], split["unmatched_b"]) == (90, 10, 5)
    assert split["accuracy"]["a"] == 0


def test_samples_of_one_prompt_are_one_record():
    assert compared(predictions(50) * 4, predictions(70) * 2) == compared(predictions(50), predictions(70))


def test_a_trace_and_none_compare_on_their_answers():
    split = compared(predictions(50), predictions(70, template="no_cot")[::-1])
    assert (split["paired_by"], split["records_a"], split["exact_match"]) == ("prompt", 100, None)
    assert split["accuracy"]["difference"] == pytest.approx(0.2)


def test_noisy_prompts_pair_by_position_and_not_only_where_spared():
    split = compared(predictions(100), predictions(70, noise={"mode": "insert", "p": 0.03}))
    assert (split["paired_by"], split["records_b"], split["accuracy"]["b"]) == ("position", 100, 0.7)


@pytest.mark.parametrize("other", [{"start": 97}, {"transformations": {"F1": {"n": 2}}}])
def test_other_records_are_compared_unpaired(other):
    split = compared(predictions(50), predictions(70, **other))
    assert (split["paired_by"], split["records_a"], split["records_b"]) == (None, 100, 100)


def test_files_without_prompts_pair_by_position():
    a, b = ([{"predict": row["predict"], "label": row["label"]} for row in predictions(right)] for right in (50, 70))
    assert compared(a, b)["paired_by"] == "position"


def test_answers_are_read_as_score_reads_them():
    chatty = [row | {"predict": f"**Answer:** {row['predict'].rpartition('>')[2]}"} for row in predictions(70)]
    split = compared(predictions(70), chatty)
    assert (split["accuracy"]["b"], split["exact_match"]["b"]) == (0.7, 0)


def test_two_notations_of_one_spec_pair_by_position(alchemy):
    rows = predictions(0, notation="compact")
    split = compared(predictions(50), [row | {"predict": row["label"]} for row in rows])
    assert (split["paired_by"], split["accuracy"]["b"], split["exact_match"]) == ("position", 1, None)


def test_files_without_labels_take_them_from_gold(alchemy):
    for name, right in (("a", 50), ("b", 70)):
        write_rows(
            f"{name}.jsonl", [{"prompt": row["prompt"], "predict": row["predict"]} for row in predictions(right)]
        )
    write_rows("gold.jsonl", [{"input": row["prompt"], "output": row["label"]} for row in predictions(0)])
    (split,) = alchemy("compare a.jsonl b.jsonl --gold gold.jsonl --json").json["splits"]
    assert split["accuracy"]["difference"] == pytest.approx(0.2)


@pytest.mark.parametrize(
    ("a", "b", "verdict"),
    [
        ([10], [90], "too_few_seeds"),
        ([10, 10], [90, 90], "too_few_seeds"),
        ([10, 10, 10], [90, 90, 10], "too_few_seeds"),
        ([90, 88, 91], [10, 12, 10], "a_better"),
        ([50, 51, 49], [51, 49, 50], "no_clear_difference"),
    ],
)
def test_the_verdict_over_seeds(a, b, verdict):
    results(a=a, b=b)
    assert compare("out/a", "out/b")["splits"][0]["accuracy"]["verdict"] == verdict


def test_seeds_that_agree_still_leave_the_doubt_over_records():
    results(a=[0] * 3, b=[100] * 3)
    accuracy = compare("out/a", "out/b")["splits"][0]["accuracy"]
    assert accuracy["over_seeds"] == pytest.approx(accuracy["over_records"])
    assert 0.9 < accuracy["over_seeds"][0] < 0.97


def test_the_command_says_that_seeds_are_too_few_and_which_did_not_learn(alchemy):
    results(a=[0, 20], b=[90, 90])
    printed = alchemy("compare out/a out/b").out
    assert "too few seeds to tell" in printed
    assert "A did not learn its training records with seed 0" in printed


def test_a_variant_may_be_named_without_its_hash(alchemy):
    results(**{"chains=F1_F2-0123abcd": [10], "b": [20]})
    assert alchemy("compare out/chains=F1_F2 out/b --json").json["splits"][0]["accuracy"]["a"] == 0.1


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("out/width=23 out/width=64", 'did you mean "width=32"?'),
        ("out/x out/width=64", str(Path("out/width=32"))),
        ("out out/width=64", "has 2 variants; name one"),
        ("out/width=32 out/width=640.jsonl", "two files, or two variants"),
        ("out/width=32 out/width=64 --split tset", 'did you mean "test"?'),
        ("out/width=32 uot/width=64", "No such file"),
        (". out/width=64", "an experiment's folder"),
    ],
)
def test_a_wrong_name_gets_the_right_ones(alchemy, line, message):
    results(**{"width=32": [10], "width=64": [20]})
    assert message in alchemy(f"compare {line}", status=2).err


def test_the_results_of_the_release_compare(alchemy):
    shutil.copytree(ROOT / "tests/stored/release/results", "results")
    (split,) = alchemy("compare results results --json").json["splits"]
    assert (split["split"], split["records_a"], split["accuracy"]["a"]) == ("test", 8, 1)


def test_other_tools_files_are_read_by_their_fields(alchemy):
    for name, right in (("a", 50), ("b", 70)):
        write_rows(f"{name}.jsonl", [{"reply": row["predict"], "target": row["label"]} for row in predictions(right)])
    assert "+20.0" in alchemy("compare a.jsonl b.jsonl --predict-field reply --label-field target").out


def measured(a, b, name, **options):
    return compare(write_rows("a.jsonl", a), write_rows("b.jsonl", b), measure=name, **options)["splits"][0]["measured"]


@pytest.mark.parametrize(
    ("name", "path"),
    [
        ("strict_accuracy", ["strict_accuracy"]),
        ("answer_exact_match", ["answer", "exact_match_accuracy"]),
        ("with_reasoning_exact_match", ["with_reasoning", "exact_match_accuracy"]),
        ("edit_distance", ["full", "avg_edit_distance"]),
        ("answer_edit_distance", ["answer", "avg_edit_distance"]),
        ("bleu", ["full", "avg_bleu_score"]),
        ("pass_at_2", ["pass_at_k", "2"]),
        ("atoms_right", ["metrics", "atoms_right"]),
        ("metrics.words", ["metrics", "words"]),
    ],
)
def test_a_measure_is_the_figure_of_score(name, path):
    def sampled(*rights):
        rows = [(n, row) for n, right in enumerate(rights) for row in predictions(right, 60)]
        rows += [(n, row) for n in range(3) for row in predictions(rights[n], 40, 60, template="no_cot")]
        return [row | {"sample": n + 1} for n, row in rows]

    found = measured(sampled(5, 10, 20), sampled(30, 35, 50), name)
    for side in "ab":
        expected = alchemy_core.score_file(f"{side}.jsonl", metrics=["words", "atoms_right"])
        assert found[side] == pytest.approx(reduce(getitem, path, expected))
    assert found["over_records"][0] < found["difference"] < found["over_records"][1]
    assert found["verdict"] == ("b_higher" if found["difference"] > 0 else "a_higher")


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (-250, 7), (1e-6, 3)])
def test_a_metrics_interval_has_its_units(scale, shift):
    mine = alchemy_core.metric(lambda row: scale * row.right + shift, name="mine")
    found = measured(predictions(50), predictions(70), "mine", plugins=mine)
    accuracy = compared(predictions(50), predictions(70))["accuracy"]
    assert (found["a"], found["difference"]) == pytest.approx((0.5 * scale + shift, 0.2 * scale))
    assert list(found["over_records"]) == pytest.approx(sorted(scale * end for end in accuracy["over_records"]))


def intervened(**counts):
    outcomes = [outcome for outcome, count in counts.items() for _ in range(count)]
    changes = [{"intervention": "slip", "step": 1, "intervened": "", "outcome": outcome} for outcome in outcomes]
    return [row | change for row, change in zip(predictions(100), changes, strict=True)]


def test_few_counted_records_leave_a_wide_interval():
    found = measured(intervened(follows_edit=3, coincide=97), intervened(follows_edit=80, neither=20), "follows_edit")
    assert (found["a"], found["b"], found["verdict"]) == (1, 0.8, "no_clear_difference")
    assert found["over_records"][1] - found["over_records"][0] > 0.6


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("out/a0.jsonl out/b0.jsonl --measure acuracy", 'did you mean "accuracy"?'),
        ("out/a0.jsonl out/b0.jsonl --measure corpus_bleu", "needs the seeds of an experiment"),
        ("out/a0.jsonl out/b0.jsonl --measure follows_edit", "has no value for both"),
        ("out/a0.jsonl out/b0.jsonl --measure pass_at_2", "has no value for both"),
        ("out/a out/b --measure follows_edit", "it needs `interventions`"),
    ],
)
def test_a_figure_that_is_not_there_is_refused(alchemy, line, message):
    results(a=[10], b=[20])
    assert message in alchemy(f"compare {line}", status=2).err


def test_an_experiment_compares_each_of_its_variants_with_the_baseline(alchemy):
    results(low=[10, 11, 12], base=[50, 51, 52], high=[90, 92, 0])
    found = compare("out/base", "out")
    assert found["splits"] == [compare("out/base", f"out/{name}")["splits"][0] for name in ("low", "high")]
    assert found["warnings"] == ["high did not learn its training records with seed 2"]
    assert "low test accuracy 51.0% 11.0% -40.0" in " ".join(alchemy("compare out/base out").out.split())


def test_stored_results_without_the_files_of_interventions_compare_over_seeds(alchemy):
    shutil.copytree(ROOT / "tests/stored/5cf64a0/results", "results")
    assert "has no value for each record" in alchemy("compare results results --measure corpus_bleu").out
    assert compare("results", "results", measure="slip_follows_edit")["splits"][0]["measured"]["over_records"] is None
