import json
import pickle

import pytest

import alchemy_core
from alchemy_core.evaluate.prompts.prompts import explain
from alchemy_core.files.sources.rulebooks import rulebook_for
from alchemy_core.files.sources.source import open_source
from alchemy_core.spec.loader import Loader
from helpers import read_rows, write_rows

SPEC = {"chain": "F1 F2", "size": 300, "transformations": {"F1": {"n": 5}}}


@pytest.fixture
def file(write):
    write("s.yaml", str(SPEC))
    alchemy_core.run("s.yaml", output="f.jsonl")
    return "f.jsonl"


def inputs(*files, **overrides):
    tables = open_source(files, Loader(overrides)).tables()
    return [text for table in tables for text in table["input"].to_pylist()]


def test_a_size_samples_files_in_their_order(file):
    rows = read_rows(file)
    write_rows("a.jsonl", rows[:100])
    write_rows("b.jsonl", rows[100:])
    places = [inputs(file).index(text) for text in inputs("a.jsonl", "b.jsonl", size=50)]
    assert places == sorted(set(places))
    assert len(places) == 50
    assert places[0] < 100 < 200 < places[-1]


def test_the_seed_picks_the_sample(file):
    assert inputs(file, size=50) == inputs(file, size=50) != inputs(file, size=50, seed=7)


def test_a_size_past_the_files_is_refused(file):
    with pytest.raises(alchemy_core.AlchemyError, match="only 300 records"):
        inputs(file, size=301)


def test_records_by_index_need_only_input_and_output():
    write_rows("t.jsonl", [{"input": "A [F1] <think>", "output": "<answer> N", "id": 4}])
    records = open_source(["t.jsonl"], Loader()).records
    assert records.table([0]).to_pylist() == [{"input": "A [F1] <think>", "output": "<answer> N"}]


@pytest.mark.parametrize(
    ("overrides", "n"),
    [({}, 5), ({"decoding.temperature": 1}, 5), ({"transformations.F2.n": 2}, 5), ({"transformations.F1.n": 7}, 7)],
)
def test_overrides_apply_on_top_of_a_manifest(file, tmp_path, overrides, n):
    records = alchemy_core.load(SPEC, overrides=overrides).table([0])
    (text,) = explain(rulebook_for(Loader(overrides), None, [tmp_path / file]), records)
    assert f"the one {n} places later" in text


def test_a_split_reaches_another_process():
    source = open_source([SPEC], Loader())
    assert pickle.loads(pickle.dumps(source)).records.fingerprint == source.records.fingerprint


def test_a_built_in_does_not_stand_in_for_the_primitive_that_a_manifest_names(file, tmp_path):
    manifest = tmp_path / f".{file}.manifest"
    stored = json.loads(manifest.read_text())
    stored["plugins"]["primitive rot"]["plugin"] = "mine.py"
    manifest.write_text(json.dumps(stored))
    with pytest.raises(alchemy_core.AlchemyError, match=r"needs the primitive rot of mine\.py"):
        rulebook_for(Loader(), None, [tmp_path / file])
