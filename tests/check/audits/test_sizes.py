"""Where the audit samples."""

import pytest

from alchemy_core import audit, primitive
from alchemy_core.check.audits import chain_sets, excerpts
from alchemy_core.check.audits.replay import baseline, selection


@primitive(vectorized=True)
def sums(batch, alphabet):
    return batch.cumsum(axis=1) % len(alphabet)


NAMES = ["F1", "F2", "F3", "S"]
BITS = {
    "elements": {"alphabet": "0-1", "length": 6},
    "transformations": {"F1": {"n": 1}, "S": {"primitive": "sums"}},
    "template": "no_cot",
    "splits": {
        "train": {"chains": {"depth": 3, "of": NAMES}},
        "test": {"chains": {"depth": 5, "of": NAMES, "unlike": "train"}},
    },
}


def replayed(spec, **options):
    return audit(spec, **options)["splits"]["test"]["replay"]


@pytest.fixture(scope="module")
def exact():
    return replayed(BITS, plugins=sums)


def test_sampling_test_chains_does_not_flatter_the_baseline(exact, monkeypatch):
    monkeypatch.setattr(baseline, "MOST_PAIRS", 400_000)
    sampled = replayed(BITS, plugins=sums)
    assert (exact["method"], sampled["method"], sampled["lower_bound"]) == ("exact", "sampled", False)
    assert sampled["answer"] == pytest.approx(exact["answer"], abs=0.04)


def test_sampling_a_chains_records_gives_a_lower_bound(exact, monkeypatch):
    monkeypatch.setattr(baseline, "MOST_PAIRS", 200_000)
    monkeypatch.setattr(selection, "_ENOUGH_FOR_A_CHAIN", 8)
    sampled = replayed(BITS, plugins=sums)
    assert sampled["lower_bound"]
    assert exact["answer"] / 3 < sampled["answer"] < exact["answer"]


def test_luck_among_many_training_chains_is_no_baseline():
    tables = {f"T{seed}": {"primitive": "substitute", "seed": seed} for seed in range(6)}
    splits = {name: {"chains": {"depth": depth, "of": list(tables)}} for name, depth in (("train", 3), ("test", 4))}
    spec = {"elements": {"alphabet": "A-H", "length": 3}, "transformations": tables, "size": 216, "splits": splits}
    found = replayed(spec)
    # Picking on the one record that is scored would find a fit for about 1 - (1 - 1 / 336) ** 216, or half of them.
    assert found["lower_bound"]
    assert found["answer"] < 0.2


def test_counts_cover_the_chains_that_are_not_listed(monkeypatch):
    pool = {"depth": "2-4", "of": ["F1", "F2"]}
    spec = {"size": 400, "splits": {"train": {"chains": pool}, "test": {"chains": pool | {"of": ["F1", "F2", "F3"]}}}}
    whole = audit(spec)["splits"]["test"]
    monkeypatch.setattr(chain_sets, "MOST_LISTED", 5)
    few = audit(spec)["splits"]["test"]
    for key in ("scenario_records", "train_chains", "tgc", "unseen_at_step"):
        assert few[key] == whole[key]
    assert (len(few["chains"]), few["all_chains_compared"], few["replay"]["lower_bound"]) == (5, False, True)
    assert few["chains"].items() <= whole["chains"].items()
    assert whole["scenario_records"]["ID"] / 400 <= few["replay"]["full"] <= whole["replay"]["full"]


def test_a_split_of_any_size_is_sampled(monkeypatch):
    monkeypatch.setattr(excerpts, "SAMPLED_RECORDS", 500)
    spec = {"elements": {"length": 40}, "splits": {"train": {"chain": "F1 F2"}, "test": {"chain": "F2 F1"}}}
    found = audit(spec)["splits"]["test"]
    assert (found["records"], found["method"], found["replay"]["answer"]) == (26**40, "sampled", 1)
    assert "only 500 of the 4.0e56 training records" in found["warnings"][1]


def test_a_vast_pool_of_deep_chains():
    pool = {"depth": 100, "of": ["F1", "F2", "F3"]}
    parts = {"train": {"chains": pool | {"part": [0, 0.5]}}, "test": {"chains": pool | {"part": [0.5, 1]}}}
    found = audit({"size": 20, "template": "no_cot", "splits": parts})["splits"]["test"]
    assert (found["scenario"], found["train_chains"], found["tgc"]["unseen_chains"]) == ("CMP", 20, 20)
