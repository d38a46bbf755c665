"""reasoning-gym, with the real package."""

import pytest

from alchemy_core import Reward, SpecError, check_task, load, score

pytest.importorskip("reasoning_gym")


def spec(dataset, **settings):
    return {"task": {"name": "reasoning_gym", "dataset": dataset, **settings}, "size": 12}


def test_a_dataset_takes_its_settings_and_keeps_the_laws():
    assert check_task("reasoning_gym", {"dataset": "rotate_matrix", "max_n": 4}) == 300
    for record in load(spec("chain_sum", min_terms=3, max_terms=3, allow_negation=False)):
        sum_ = record["element"].rpartition(":")[2].rstrip("= ")
        terms = [int(term) for term in sum_.replace(" ", "").replace("-", "+-").split("+")]
        assert (len(terms), str(sum(terms))) == (3, record["output"])


def test_answers_are_judged_by_its_own_scorer():
    spelling = spec("spell_backward")
    found = load(spelling)[:]
    prompts, labels = [r["input"] for r in found], [r["output"] for r in found]
    capitals = [f"Let me see.\n<answer>{label.upper()}</answer>" for label in labels]
    assert score(capitals, labels, prompts, spec=spelling)["accuracy"] == 1
    assert Reward(spelling)(prompts, capitals) == [1] * 12
    assert Reward(spelling)(prompts, [label[1:] for label in labels]) == [0] * 12


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (spec("leg_countin"), "unknown dataset"),
        (spec("leg_counting", animals=3), "min_animals"),
        (spec("leg_counting", min_animals=0), "refuses its settings"),
        (spec("graph_color"), "no answer of its own"),
    ],
)
def test_mistakes_are_named(given, message):
    with pytest.raises(SpecError, match=message):
        load(given)
