"""A key that is set for `predict` or an export has an effect, or is refused."""

from pathlib import Path

import pytest

from helpers import read_rows

SPEC = """
elements: {alphabet: A-F, length: 2}
chain: F1
splits:
  train: {size: 9}
  test: {size: 4}
  other: {chains: {depth: 2, of: [F1, F3], unlike: train}, size: 5}
"""
EXPORTS = ["export trl {} -o out.jsonl", "export batch {} --model m -o out.jsonl", "export lm-eval {} -o out"]


@pytest.fixture(autouse=True)
def _spec(write):
    write("s.yaml", SPEC)


@pytest.mark.parametrize("command", ["predict m {} -o out.jsonl", *EXPORTS])
@pytest.mark.parametrize(
    ("setting", "mend"),
    [
        ("model.config.loops=64", "config.json"),
        ("training.lr=0.1", "drop it"),
        ("seeds=[1]", "--seed"),
        ("interventions=[slip]", "--intervene"),
        ("splits.train.size=3", "another split"),
        ("size=3", "set splits.test.size"),
    ],
)
def test_a_key_without_effect_is_refused(alchemy, write, command, setting, mend):
    write("s.yaml", SPEC + "  whole: {}\n")
    message = alchemy(command.format(f"s.yaml --split test --set {setting}"), status=2).err
    assert "has no effect" in message
    assert mend in " ".join(message.split())
    assert not list(Path().glob("out*"))


@pytest.mark.parametrize("command", ["export trl {} -o out.jsonl", "export lm-eval {}"])
def test_an_export_without_requests_refuses_settings_of_decoding(alchemy, command):
    assert "has no effect" in alchemy(command.format("s.yaml --split test --set decoding.temperature=1"), 2).err


def test_a_misspelt_key_keeps_its_suggestion(alchemy):
    assert "elements" in alchemy("export trl s.yaml --split test --set elemnts.length=1 -o out.jsonl", 2).err


def test_a_split_that_the_records_depend_on_may_be_changed(alchemy):
    alchemy("export trl s.yaml --split other --set 'splits.train.chain=F1 F1' -o out.jsonl")
    assert not any("[F1] [F1]" in row["input"] for row in read_rows("out.jsonl"))


@pytest.mark.parametrize("setting", ["splits.train.chain=F3", "training.split=other"])
def test_the_split_of_the_examples_may_be_changed(alchemy, server, setting):
    line = f"predict m s.yaml --split test --chat --endpoint {server.url} -o p.jsonl --set {setting}"
    alchemy(line, status=2)
    alchemy(f"{line} --shots 4")
    assert "[F3]" in str(server.bodies[0])


def test_only_the_sweeps_that_change_records_need_a_pick(alchemy, write):
    sweep = "sweep: {model.layers: [1, 2], training.lr: {slow: 0.1, fast: 1}, splits.train.size: [5, 6]}"
    write("s.yaml", f"{SPEC}{sweep}")
    line = "export trl s.yaml --split test -o out.jsonl"
    assert "sweeps over splits.train.size;" in alchemy(line, status=2).err
    alchemy(f"{line} --set splits.train.size=5")
    assert len(read_rows("out.jsonl")) == 4


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ("--set size=2", 0),
        ("--set transformations.F1.n=13", 2),
        ("--set transformations.F1.n=13 --explain", 0),
        ("--set notation=question", 2),
        ("--set noise.p=0.5 --explain", 2),
    ],
)
def test_record_files_are_sampled_or_explained_but_not_changed(alchemy, options, status):
    alchemy("run s.yaml --split test -o a.jsonl")
    message = alchemy(f"export trl a.jsonl -o out.jsonl {options}", status).err
    assert ("taken as they are" in message) == bool(status)


def test_a_second_spec_is_refused(alchemy):
    assert "drop --spec" in alchemy("export trl F1 --spec s.yaml -o out.jsonl", status=2).err
