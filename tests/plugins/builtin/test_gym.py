"""reasoning-gym, with the real package."""

import json
import random
import sys
from dataclasses import dataclass

import numpy as np
import pytest

from alchemy_core import AlchemyError, ParameterError, Reward, SpecError, check_task, load, run, score
from alchemy_plugins.tasks import gym, gym_verdicts
from alchemy_plugins.tasks.gym import reasoning_gym
from gallery import GYM_RECORD, GYM_SPEC
from helpers import read_rows

factory = pytest.importorskip("reasoning_gym.factory")

WITHOUT_RECORDS = {
    *("boxnet", "graph_color", "propositional_logic", "rubiks_cube", "rush_hour", "composite"),
    *("isomorphic_strings", "knight_swap", "polynomial_multiplication", "ransom_note"),
}


def spec(dataset, **settings):
    return {"task": {"name": "reasoning_gym", "dataset": dataset, **settings}, "size": 12}


@pytest.mark.usefixtures("one_process")
def test_the_gallery_has_a_real_record():
    assert GYM_RECORD.items() <= load(GYM_SPEC)[0].items()


@pytest.mark.usefixtures("one_process")
def test_a_dataset_takes_its_settings_and_keeps_the_laws():
    assert check_task("reasoning_gym", {"dataset": "rotate_matrix", "max_n": 4}, size=20) == 9 * 20
    for record in load(spec("chain_sum", min_terms=3, max_terms=3, allow_negation=False)):
        sum_ = record["element"].rpartition(":")[2].rstrip("= ")
        terms = [int(term) for term in sum_.replace(" ", "").replace("-", "+-").split("+")]
        assert (len(terms), str(sum(terms))) == (3, record["output"])


@pytest.mark.usefixtures("one_process")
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
        (spec("ransom_note"), "ransom_note cannot be reproduced"),
        (spec("isomorphic_strings"), "isomorphic_strings cannot be reproduced"),
        (spec("knight_swap"), "knight_swap cannot be reproduced"),
        (spec("polynomial_multiplication"), "polynomial_multiplication cannot be reproduced"),
        (spec("composite"), "`mix`"),
    ],
)
def test_mistakes_are_named(given, message):
    with pytest.raises(SpecError, match=message):
        load(given)


def problem_of(dataset, seed=0, **settings):
    return reasoning_gym(random.Random(seed), dataset=dataset, **settings)


def verdict(dataset, answer, own="", **metadata):
    entry = {"answer": own, "metadata": metadata}
    return gym_verdicts.is_right(dataset, factory.create_dataset(dataset), entry, answer)


@pytest.mark.usefixtures("one_process")
def test_a_reply_is_not_run(tmp_path):
    marker = tmp_path / "marker"
    countdown = spec("countdown", max_numbers=4) | {"size": 1}
    (record,) = load(countdown)
    for reply in (f"open({str(marker)!r}, 'w').write('x')", "9**9**9"):
        replies = [f"<answer>{reply}</answer>"]
        assert score(replies, [record["output"]], [record["input"]], spec=countdown)["accuracy"] == 0
        assert Reward(countdown)([record["input"]], replies) == [0]
    assert not marker.exists()


@pytest.mark.parametrize("dataset", sorted(factory.DATASETS.keys() - WITHOUT_RECORDS))
def test_every_dataset_accepts_its_own_answer_and_runs_no_other(dataset, tmp_path):
    problem = problem_of(dataset)
    assert problem.accepts(problem.answer.strip())
    marker = tmp_path / "marker"
    writes = f"open({str(marker)!r}, 'w').write('x')"
    costly = ["9**9**9", "1e999999999", "1e999,999,999", "[0]*10**12", "exp(exp(exp(exp(9))))", "(" * 1500]
    for reply in [writes, f"[{writes}]", f"x + {writes}", "I do not know.", "nan", "[NaN]", *costly]:
        assert not problem.accepts(reply), reply
    assert not marker.exists()


@pytest.mark.parametrize(
    ("answer", "right"),
    [
        ("8 / (3 - 8/3)", True),
        ("-8/(8/3-3)", True),
        ("6*4*1*1", False),
        ("8*3", False),
        ("8*3 + 3/8", False),
        ("8/(3-8/3) + C - C", False),
        ("8*3 + 0x0*3*8", False),
        ("8**8**3**3", False),
        ("8/(3-3)*8", False),
    ],
)
def test_arithmetic_has_to_make_the_target_from_the_numbers(answer, right):
    assert verdict("puzzle24", answer, numbers=[3, 3, 8, 8]) is right
    assert verdict("countdown", answer, numbers=[3, 3, 8, 8], target=24) is right


@pytest.mark.parametrize(
    ("integrand", "answer", "right"),
    [
        ("x", "0.5*x**2", True),
        ("x", "(x + 1)**2/2 - x + K", True),
        ("x", "x**2/2 + C*x", False),
        ("x", "x**2/2 + x/10**40", False),
        ("x", "x^2/2", False),
        ("x", "integrate(x, x)", False),
        ("x", "(x + 1)**10**9", False),
        ("2*sin(x)*cos(x)", "-cos(2*x)/2 + C", True),
        ("2*sin(x)*cos(x)", "cos(2*x)/2 + C", False),
        ("x*exp(x)", "(x - 1)*E**(x)", True),
        ("log(3*x)", "x*ln(3*x) - x", True),
        ("-15*sqrt(-5*x - 10)", "10*sqrt(5)*(-x - 2)**(3/2)", True),
        ("asin(2*x)", "x*asin(2*x) + sqrt(1 - 4*x**2)/2", True),
    ],
)
def test_an_integral_is_right_in_any_form(integrand, answer, right):
    assert verdict("intermediate_integration", answer, integrand=integrand, variable="x") is right


@pytest.mark.parametrize("dataset", ["countdown", "puzzle24", "simple_integration", "intermediate_integration"])
def test_a_datasets_own_formula_is_right_when_it_is_spelled_otherwise(dataset):
    for seed in range(5):
        problem = problem_of(dataset, seed)
        assert problem.accepts(f"({problem.answer})")
        assert not problem.accepts(f"-({problem.answer})")


def test_of_two_integrals_that_sympy_picks_by_chance_one_is_written():
    only = {"problem_types": ["trigonometric"], "problem_type_weights": ["1"]}
    for seed in (0, 3, 5, 8):  # these ask for sin(u) * cos(u)
        problem = problem_of("intermediate_integration", seed, **only)
        assert "sin(" in problem.answer and "cos(" not in problem.answer
        assert problem.accepts(f"({problem.answer})")
    assert gym._with_sine("-3*cos(3*x + 8)**2/2 + C") == "3*sin(3*x + 8)**2/2 + C"
    assert gym._with_sine("cos(x - 5)**2 + C") == "-sin(x - 5)**2 + C"


def test_a_failure_of_the_package_is_named_as_such():
    with pytest.raises(SpecError, match="reasoning-gym fails to make an entry of word_ladder"):
        load(spec("word_ladder", min_word_length=3, max_word_length=3, min_chain_length=90, max_chain_length=90))


def test_other_right_answers_stay_right():
    assert verdict("n_queens", "Q _", own="_ Q", valid_answers=["_ Q", "Q _"])
    assert verdict("codeio", '{"b":2,"a":1}', own=json.dumps({"a": 1, "b": 2}))
    assert verdict("coin_flip", "3.125e-2", own="0.03125")
    assert verdict("number_sorting", "[1, 5]", own="['1', '5']", direction="ascending")


def test_a_scorer_that_accepts_anything_is_not_believed():
    assert verdict("game_of_life_halting", "true", own="True")
    assert not verdict("game_of_life_halting", "False", own="True")
    assert not verdict("number_sorting", "[NaN, NaN]", own="['1', '5']", direction="ascending")


def test_a_scorer_that_was_not_read_is_not_called(monkeypatch):
    @dataclass
    class Settings:
        seed: int
        size: int

    class Later(factory.ProceduralDataset):
        def __init__(self, config):
            super().__init__(config, config.seed, config.size)

        def __getitem__(self, index):
            return {"question": "What is 1 + 1?", "answer": "2"}

        def score_answer(self, answer, entry):
            pytest.fail("the scorer was called")

    monkeypatch.setitem(factory.DATASETS, "later", (Later, Settings))
    assert problem_of("later").accepts("2")
    with pytest.raises(AlchemyError, match="scorer of later may run a reply"):
        problem_of("later").accepts("1 + 1")

    monkeypatch.setattr(gym_verdicts, "_release", lambda: "9.0")
    assert not problem_of("leg_counting").accepts("many")
    with pytest.raises(AlchemyError, match=r"9\.0 is installed"):
        problem_of("chain_sum").accepts("many")


def test_datasets_that_cannot_be_opened_whole_give_records():
    names = ["acre", "gsm_symbolic", "list_functions", "word_ladder"]
    splits = {name: spec(name) | {"size": 60} for name in names}
    written = run({"splits": splits})  # this compares their records with those of a second process
    assert [len({row["input"] for row in read_rows(file.path)}) for file in written] == [60] * 4


def test_an_entry_is_the_one_that_the_package_has_at_its_number():
    number = random.Random(3).randrange(2**31)
    for dataset in ("chain_sum", "pool_matrix"):
        entry = factory.create_dataset(dataset, seed=0, size=2**31)[number]
        assert problem_of(dataset, 3).text == entry["question"]


def test_the_global_generators_neither_matter_nor_change():
    drawn = []
    for seed in (1, 2):
        random.seed(seed)
        np.random.seed(seed)
        drawn.append([problem_of("list_functions", number).text for number in range(100)])
        problem_of("pool_matrix")
        assert random.random() == random.Random(seed).random()
        assert np.random.random() == np.random.RandomState(seed).random()
    assert drawn[0] == drawn[1]


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "reasoning_gym.factory", None)
    gym._open_whole.cache_clear()
    with pytest.raises(ParameterError, match=r"in your clone of Alchemy, run: pip install '\.\[gym\]'"):
        problem_of("chain_sum")
