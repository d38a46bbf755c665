"""Splits that several runs wrote into one folder, and files under each other's names."""

import json
from pathlib import Path

import pytest

import alchemy_core
from helpers import files, read_rows

PARTS = {"train": [0, 0.8], "test": [0.8, 1]}
SMALL = {"size": 20, "elements": {"alphabet": "A-F", "length": 3}}


def parted(keys):
    return {"splits": {name: keys(part) for name, part in PARTS.items()}}


ELEMENTS = SMALL | {"chain": "F1 F2"} | parted(lambda part: {"elements": {"part": part}})
SOURCE = ELEMENTS | {"elements": {"alphabet": "A-F", "length": 3, "source": "distinct"}}
CHAINS = SMALL | {"chains": {"depth": 3}} | parted(lambda part: {"chains": {"part": part}})
TABLES = SMALL | {"transformations": {"T": {"primitive": "substitute"}}, "chain": "T T"}
TABLES |= parted(lambda part: {"definitions": {"T": {"part": part}}})
TASK = {"size": 20, "task": {"name": "paths"}} | parted(lambda part: {"task": {"part": part}})
MIX = SMALL | parted(
    lambda part: {"mix": [{"weight": 1, "chain": "F1", "elements": {"part": part}}, {"weight": 1, "chain": "F2 F2"}]}
)
LISTED = SMALL | {"splits": {"train": {"chain": "F1"}, "test": {"chain": "F2"}}}


@pytest.fixture
def first_run(alchemy, write):
    def call(spec, options=""):
        write("m.yaml", json.dumps(spec))
        alchemy(f"run m.yaml {options}")

    return call


def move(source, target):
    """A file with its manifest."""
    source, target = Path(source), Path(target)
    source.rename(target)
    source.with_name(f".{source.name}.manifest").rename(target.with_name(f".{target.name}.manifest"))


@pytest.mark.parametrize(
    ("spec", "changes"),
    [
        *((spec, "seed=1") for spec in (ELEMENTS, SOURCE, CHAINS, TABLES, MIX)),
        (ELEMENTS, "elements.alphabet=A-G"),
        (ELEMENTS, "elements.atoms=A-E"),
        (ELEMENTS, "splits.train.elements.part=[0,0.5] splits.test.elements.part=[0.5,1]"),
        (CHAINS, "chains.depth=2-3"),
        (CHAINS, "transformations.F4.primitive=swap_ends"),
        (TASK, "splits.train.task.part=[0,0.5] splits.test.task.part=[0.5,1]"),
        (LISTED, "splits.train.chain=F2 splits.test.chain=F1"),
    ],
)
def test_a_split_that_would_not_stay_apart_is_refused(alchemy, first_run, spec, changes):
    first_run(spec)
    settings = " ".join(f"--set {change}" for change in changes.split())
    before = {name: Path(name).read_bytes() for name in files()}
    assert "could share problems with data/m/train.jsonl" in alchemy(f"run m.yaml --split test {settings}", 2).err
    assert {name: Path(name).read_bytes() for name in files()} == before

    alchemy(f"run m.yaml --split test {settings} -o other")
    move("other/m/test.jsonl", "data/m/test.jsonl")
    for line in ("validate data", "validate data/m/train.jsonl data/m/test.jsonl"):
        assert "data/m: INVALID; " in alchemy(line, 1).out
    assert "may share problems" in alchemy("export hub data", 1).err

    alchemy(f"run m.yaml {settings}")
    alchemy("validate data")


@pytest.mark.parametrize(
    ("spec", "change"),
    [
        *((ELEMENTS, change) for change in ("size=9", "template=no_cot", "noise.p=0.1", "chain=F3")),
        (ELEMENTS, "elements.length=4"),
        (ELEMENTS, "splits.test.seed=1"),
        (ELEMENTS, "splits.test.elements.part=[0.9,1]"),
        (CHAINS, "elements.length=4"),
        (TASK, "seed=1"),
        (TASK, "task.arms=3"),
        (LISTED, "seed=1"),
    ],
)
def test_a_harmless_change_to_one_split_is_written(alchemy, first_run, spec, change):
    first_run(spec)
    alchemy(f"run m.yaml --split test --set {change}")
    alchemy("validate data")
    train, test = ({row["input"] for row in read_rows(f"data/m/{name}.jsonl")} for name in PARTS)
    assert not train & test


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("--split train --shards 2", "--split test --shards 2 --shard 1"),
        ("--split train", "--split test --format parquet"),
        ("--split train -o m_train.jsonl", "--split test -o m_test.jsonl"),
    ],
)
def test_shards_formats_and_other_names_are_no_way_round(alchemy, first_run, first, second):
    first_run(ELEMENTS, first)
    assert "(seed: 0 and 1)" in alchemy(f"run m.yaml {second} --set seed=1", 2).err


def test_each_seed_may_have_files_of_its_own_in_one_folder(alchemy, write):
    write("m.yaml", json.dumps(ELEMENTS))
    for seed in (0, 1):
        for split in PARTS:
            alchemy(f"run m.yaml --split {split} --set seed={seed} -o data/{split}_{seed}.jsonl")
    alchemy("validate data")


def test_a_split_that_the_spec_has_renamed_must_not_stay_behind(alchemy, first_run):
    first_run(ELEMENTS)
    renamed = ELEMENTS | {"splits": dict(zip(("train", "unseen"), ELEMENTS["splits"].values(), strict=True))}
    first_run(renamed)
    Path("m.yaml").write_text(json.dumps(renamed | {"seed": 1}))
    assert "remove data/m/test.jsonl" in alchemy("run m.yaml", 2).err


@pytest.mark.parametrize(
    ("line", "first", "second"),
    [
        ("m.yaml", "m/train.jsonl", "m/test.jsonl"),
        ("m.yaml --shards 2", "m/train-00001-of-00002.jsonl", "m/test-00001-of-00002.jsonl"),
        ("F1 F2 --set size=3", "F1.jsonl", "F2.jsonl"),
        ("F1 --set size=3 --set sweep.seed=[1,2]", "F1/seed=1.jsonl", "F1/seed=2.jsonl"),
        ("m.yaml --set sweep.seed=[1,2]", "m/seed=1/test.jsonl", "m/seed=2/test.jsonl"),
    ],
)
def test_files_that_swapped_names_with_their_manifests_are_invalid(alchemy, write, line, first, second):
    write("m.yaml", json.dumps(ELEMENTS))
    alchemy(f"run {line}")
    swapped = [Path("data", first), Path("data", second)]
    move(swapped[0], "aside.jsonl")
    assert alchemy_core.validate("aside.jsonl")[0].valid
    move(swapped[1], swapped[0])
    move("aside.jsonl", swapped[1])
    for path in swapped:
        assert [report.findings.counts for report in alchemy_core.validate(path)] == [{"wrong name": 1}]
    alchemy("export hub data", 1)


def test_a_split_is_not_written_under_the_name_of_another(alchemy, write):
    write("m.yaml", json.dumps(ELEMENTS))
    assert "named like another" in alchemy("run m.yaml --split train -o test.jsonl", 2).err
