import pyarrow as pa
import pytest

from alchemy_core.evaluate.prompts.prompts import Prompting
from helpers import ROOT, read_rows

CHECKPOINT = ROOT / "tests" / "stored" / "release" / "checkpoint"
SPEC = CHECKPOINT.with_name("lab.yaml")


@pytest.fixture
def predict(alchemy):
    pytest.importorskip("torch")

    def call(options):
        alchemy(f"predict {CHECKPOINT} {options} -o p.jsonl")
        return read_rows("p.jsonl")

    return call


def test_few_shot_prompts_never_hold_their_own_answer():
    prompting = Prompting(shots=2, examples=[("a", "1"), ("b", "2"), ("c", "3")])
    assert prompting.prompts(pa.table({"input": ["a", "z"]})) == ["b 2\nc 3\na", "a 1\nb 2\nz"]


def test_examples_of_several_lines_are_parted_by_a_blank_one():
    assert Prompting(shots=1, examples=[("a", "1\n2")]).prompts(pa.table({"input": ["z"]})) == ["a 1\n2\n\nz"]


def test_a_limit_takes_the_same_sample_of_a_spec_and_of_its_file(alchemy, predict):
    alchemy(f"run {SPEC} --split test -o test.jsonl")
    sample, records = predict(f"{SPEC} --split test --limit 3"), read_rows("test.jsonl")
    assert [row["prompt"] for row in sample] == [records[row["id"] - 1]["input"] for row in sample]
    assert predict("test.jsonl --limit 3") == sample != predict("test.jsonl --limit 3 --seed 1")


def test_a_limit_does_not_change_what_is_sampled_for_a_record(predict):
    options = f"{SPEC} --split test --samples 2 --temperature 3"
    some, everything = predict(f"{options} --limit 3"), predict(options)
    assert (len(some), len(everything)) == (6, 16)
    assert all(row in everything for row in some)


def test_a_step_needs_an_intervention(alchemy):
    assert "add --intervene" in alchemy(f"predict {CHECKPOINT} {SPEC} --step 1 -o p.jsonl", 2).err
