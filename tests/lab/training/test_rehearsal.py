from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import alchemy_core
from alchemy_core import DataError, SpecError
from helpers import read_rows
from lab_helpers import interrupt_after, tiny, weights

pytest.importorskip("torch")

from alchemy_core import lab
from alchemy_core.lab.training.batches import RecordStream, interleave

ROUNDS = {"split": "longer", "objective": "self_label", "sweep": {"elements.length": "3-5"}}
QUARTERS = {"rehearse": {"records": 0.25, "labels": 0.25}}


def rounds(**keys):
    return tiny({"steps": 60}, ROUNDS | keys, longer={"elements": {"length": 3}, "size": 60})


@pytest.fixture
def batches(monkeypatch):
    """The records of each step, as (input, output)."""
    seen, imitated = [], lab.Examples.imitated

    def recording(examples, **figures):
        seen.append(list(zip(examples.prompts, examples.labels, strict=True)))
        return imitated(examples, **figures)

    monkeypatch.setattr(lab.Examples, "imitated", recording)
    return seen


def lengths(batch):
    return Counter(len(prompt.partition("[")[0].split()) for prompt, _ in batch)


def test_each_batch_has_its_shares_of_true_records_and_of_frozen_labels(batches):
    done = lab.experiment(rounds(**QUARTERS), "out")
    shares = [{2: 16, 3: 16}] * 6 + [{2: 8, 3: 8, 4: 16}] * 6 + [{2: 8, 3: 4, 4: 4, 5: 16}] * 6
    assert list(map(lengths, batches[60:])) == shares
    kept = [row for outcome in done.outcomes[1:] for row in read_rows(outcome.stage.folder / "labels.jsonl")]
    assert not all(row["right"] for row in kept)
    known = {(row["input"], row["output"]) for row in (*kept, *alchemy_core.load(tiny(), "train"))}
    assert {pair for batch in batches[60:] for pair in batch} <= known
    assert [pair for pair in batches[66] if lengths([pair])[2]] != [pair for pair in batches[72] if lengths([pair])[2]]


def test_a_kind_that_is_not_asked_for_stays_out(batches):
    lab.train(rounds(rehearse={"labels": 0.5}), output="m")
    assert [lengths(batch) for batch in batches[60::6]] == [{3: 32}, {3: 16, 4: 16}, {3: 8, 4: 8, 5: 16}]


def test_a_supervised_stage_rehearses_and_its_epochs_count_its_own_records(batches):
    spec = tiny({}, {"split": "longer", "epochs": 2}, longer={"elements": {"length": 3}})
    done = lab.experiment(spec | {"sweep": {"training.rehearse": [None, {"records": 0.5}]}}, "out")
    assert (done.trained, [row["steps"] for row in done.rows]) == (3, [6, 4, 6, 8])
    own = Counter(pair for batch in batches[-8:] for pair in batch if lengths([pair])[3])
    assert (len(own), set(own.values())) == (64, {2})


def test_it_resumes_to_the_weights_that_an_experiment_trains():
    spec = rounds(**QUARTERS)
    with pytest.raises(KeyboardInterrupt):
        lab.train(spec, output="m", progress=interrupt_after(60 + 12 + 3))
    lab.train(spec, output="m")
    assert weights("m") == weights(lab.experiment(spec, "out").outcomes[-1].stage.folder)


def test_lost_labels_are_named():
    with pytest.raises(KeyboardInterrupt):
        lab.train(rounds(**QUARTERS), output="m", progress=interrupt_after(60 + 12 + 3))
    next(Path("m-stages").glob("*/labels.jsonl")).unlink()
    with pytest.raises(DataError, match=r"labels\.jsonl is missing"):
        lab.train(rounds(**QUARTERS), output="m")


@pytest.mark.parametrize(
    ("stages", "message"),
    [
        ([QUARTERS], "stages.0.rehearse: has no effect"),
        ([{}, {"rehearse": {"labels": 0.5}}], "stages.1.rehearse: has no effect"),
        ([{}, {"objective": "grpo", **QUARTERS}], "stages.1.rehearse: has no effect"),
        ([{}, {"rehearse": {"records": 0.7, "labels": 0.3}}], "add up to less than 1"),
        ([{}, {"rehearse": {"records": -0.1}}], "at least 0"),
        ([{}, {"rehearse": 0.5}], "expected a mapping"),
    ],
)
def test_a_rehearsal_that_cannot_be_is_refused(stages, message):
    with pytest.raises(SpecError, match=message):
        alchemy_core.load(tiny(*stages), "train")


def named(name, size):
    def table(indices, names):
        return pa.table({"input": [name] * len(indices), "output": indices})

    return SimpleNamespace(size=size, table=table)


@given(st.lists(st.floats(0.01, 1), min_size=1, max_size=5), st.integers(1, 299))
def test_a_mix_keeps_its_shares_skips_no_record_and_is_the_same_however_it_is_cut(shares, cut):
    supplies = [RecordStream(named(number, 7), number, share) for number, share in enumerate(shares)]
    whole = interleave(supplies, np.arange(300)).to_pylist()
    assert whole[cut:] == interleave(supplies, np.arange(cut, 300)).to_pylist()
    for number, share in enumerate(shares):
        drawn = [row["output"] for row in whole[:cut] if row["input"] == number]
        assert abs(len(drawn) - cut * share / sum(shares)) < len(shares)
        assert drawn == supplies[number].indices(np.arange(len(drawn))).tolist()


def test_a_task_is_rehearsed_rewarded_by_a_metric_and_compared():
    deep = alchemy_core.metric(lambda row: row.tags["depth"] + row.right, name="deep")
    spec = {
        "task": {"name": "expressions", "operators": 2},
        "splits": {"train": {"size": 64}, "more": {"task": {"operators": 3}, "size": 64}, "test": {"size": 8}},
        "model": {"layers": 1, "width": 16, "heads": 2, "context": 64},
        "training": {"steps": 4},
        "stages": [
            {"steps": 40},
            {"split": "more", "objective": "self_label", **QUARTERS},
            {"objective": "grpo", "reward": "deep", "samples": 2},
        ],
        "metrics": ["deep"],
    }
    done = lab.experiment(spec, "out", plugins=deep)
    assert [row["metrics.deep"] - row["accuracy"] for row in done.rows] == pytest.approx([2] * 3)
    assert [row["steps"] for row in done.rows] == [40, 4, 4]
    assert 2 <= done.outcomes[-1].stage.history[-1].figures["reward"] <= 3
    (split,) = alchemy_core.compare("out", "out", measure="deep", plugins=deep)["splits"]
    assert split["measured"]["a"] == pytest.approx(done.rows[-1]["metrics.deep"])
