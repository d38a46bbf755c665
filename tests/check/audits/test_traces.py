"""Test problems that training's traces show, checked against a search of the records' text."""

import pytest

import alchemy_core
from alchemy_core.check.audits.audit import audit_files

TASK = {
    "task": {"name": "expressions", "operators": "1-3", "modulus": 5},
    "splits": {"train": {"task": {"part": [0, 0.8]}, "size": 300}, "test": {"task": {"part": [0.8, 1]}, "size": 100}},
}
CHAINS = {
    "elements": {"alphabet": "A-F", "length": 2},
    "chains": {"depth": "1-3", "of": ["F1", "F2"]},
    "transformations": {"F1": {"n": 1}},
    "splits": {
        "train": {"elements": {"part": [0, 0.7]}, "size": 120},
        "test": {"elements": {"part": [0.7, 1]}, "size": 100},
    },
}


def in_traces(spec):
    return alchemy_core.audit(spec)["splits"]["test"]["records_in_traces"]


def searched(spec, problem):
    steps = {step for record in alchemy_core.load(spec, "train") for step in record["reasoning"].split(" <think> ")}
    return sum(problem(record) in steps for record in alchemy_core.load(spec, "test"))


def test_a_tasks_problem_is_found_among_the_steps():
    assert in_traces(TASK) == searched(TASK, lambda record: record["element"]) > 0


def test_an_element_is_found_only_with_the_rest_of_its_chain():
    found = searched(CHAINS, lambda record: record["input"].rpartition(" ")[0])
    assert 0 < found < 100
    assert in_traces(CHAINS) == in_traces(CHAINS | {"template": "bare"}) == found


@pytest.mark.parametrize("spec", [TASK, CHAINS])
@pytest.mark.parametrize(
    "hidden", [{"template": "no_cot"}, {"template": "filler"}, {"edits": {"mode": "skip", "p": 1}}]
)
def test_steps_that_are_not_shown_give_nothing_away(spec, hidden):
    splits = spec["splits"] | {"train": spec["splits"]["train"] | hidden}
    assert in_traces(spec | {"splits": splits}) == 0


@pytest.mark.parametrize("spec", [TASK, CHAINS])
def test_files_count_as_their_spec_does(spec):
    train, test = (written.path for written in alchemy_core.run(spec, output="data"))
    assert audit_files([train], [test])["splits"]["test"]["records_in_traces"] == in_traces(spec)


@pytest.mark.parametrize(("tested", "found"), [([2], 16), ([3], 0)])
def test_arguments_count_by_their_values(tested, found):
    spec = {
        "elements": {"alphabet": "A-D", "length": 2},
        "transformations": {"R": {"primitive": "rot"}},
        "splits": {
            "train": {"chain": "R R", "arguments": {"R": {"n": [1, 2]}}, "size": 64},
            "test": {"chain": "R", "arguments": {"R": {"n": tested}}, "size": 16},
        },
    }
    assert in_traces(spec) == searched(spec, lambda record: record["input"].rpartition(" ")[0]) == found
