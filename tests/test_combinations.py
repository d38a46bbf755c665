"""Features of a spec work together in every command, or are refused with the reason."""

import shutil

from hypothesis import given, settings
from hypothesis import strategies as st

import alchemy_core
from alchemy_core import Reward, SpecError
from helpers import read_rows

SIZE = 8
BASE = {
    "elements": {"alphabet": "0-5", "length": 3},
    "transformations": {
        "F1": {"n": 1},
        "T": {"primitive": "substitute", "seed": 1},
        "plus": {"primitive": "vigenere", "key": [1, 2]},
    },
    "chains": {"depth": 3, "of": "F1 F2 T plus"},
    "size": SIZE,
    "splits": {"train": {"elements": {"part": [0, 0.7]}}, "test": {"elements": {"part": [0.7, 1]}}},
}
FEATURES = {
    "depths": {"chains.depth": "1-4", "chains.balance": "depth"},
    "a vast pool": {"chains.depth": 33, "chains.of": "F1 F2 F3 T"},
    "a count": {"chains.count": 8},
    "held-out chains": {"splits.train.chains.part": [0, 0.5], "splits.test.chains.part": [0.5, 1]},
    "lengths": {"elements.length": "2-4"},
    "arguments": {"arguments.F1.n": "1-4"},
    "a second element": {"arguments.plus.key": "element"},
    "tables": {"transformations.T.seed": None, "definitions.T.count": 50},
    "examples": {"transformations.T.seed": None, "definitions.T.examples": 4},
    "working": {"template": "worked", "transformations.F2": {"primitive": "bubble_sort"}},
    "patterns": {"template": {"step": "{number}) {applied}: {after}.", "separator": "\n"}},
    "no trace": {"template": "no_cot"},
    "mixed narration": {"mix": [{"weight": 1, "template": "bare"}, {"weight": 2}]},
    "noise": {"splits.test.noise.p": 0.1},
    **{mode: {"splits.train.edits": {"mode": mode, "p": 0.4}} for mode in ("slip", "carry", "retry", "skip", "swap")},
    **{name: {"notation": name} for name in ("compact", "prose")},
}
REASONS = ("no other notation", "could draw the same record", "no chain has plus", "no record shows the element")


def use_together(names):
    options = {"overrides": {key: value for name in names for key, value in FEATURES[name].items()}}
    shutil.rmtree("data", ignore_errors=True)
    try:
        alchemy_core.run(BASE, **options)
    except SpecError as error:
        assert any(reason in str(error) for reason in REASONS)
        return
    assert [report.valid for report in alchemy_core.validate("data")] == [True, True]
    assert alchemy_core.audit(BASE, **options)["splits"]["test"]["shared_elements"] == 0
    if "noise" in names:
        return
    rows = read_rows("data/spec/test.jsonl")
    prompts, outputs, answers = ([row[name] for row in rows] for name in ("input", "output", "answer"))
    results = alchemy_core.score(outputs, outputs, prompts, spec=BASE, split="test", **options)
    diagnosis = results["diagnosis"]
    assert (results["accuracy"], sum(diagnosis["errors"].values()), sum(diagnosis["malformed"].values())) == (1, 0, 0)
    assert diagnosis["not_in_form"] == 0
    assert diagnosis["diagnosed"] == SIZE or "examples" in names
    assert set(
        Reward(BASE, split="test", steps="examples" not in names, **options)(prompts, outputs, answer=answers)
    ) == {1}


@settings(max_examples=15)
@given(st.lists(st.sampled_from(list(FEATURES)), min_size=2, max_size=5, unique=True))
def test_features_work_together(names):
    use_together(names)
