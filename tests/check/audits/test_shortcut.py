"""The shortcut baseline."""

import random
from collections import Counter, defaultdict

import pytest

from alchemy_core import Problem, audit, audit_files, load, primitive, task
from alchemy_core.check.audits import shortcut
from helpers import write_rows


def of_files(train, test):
    for name, pairs in (("train", train), ("test", test)):
        write_rows(f"{name}.jsonl", [{"input": prompt, "output": answer} for prompt, answer in pairs])
    return audit_files(["train.jsonl"], ["test.jsonl"])["splits"]["test"]["shortcut"]


def digits(count, length, seed):
    rng = random.Random(seed)
    return [[str(rng.randrange(10)) for _ in range(length)] for _ in range(count)]


def test_the_first_number_gives_products_away():
    parts = {"train": ([0, 0.9], 1200), "test": ([0.9, 1], 300)}
    spec = {
        "task": {"name": "expressions", "operations": ["*", "/"], "modulus": 10},
        "splits": {name: {"task": {"part": part}, "size": size} for name, (part, size) in parts.items()},
    }
    answers = defaultdict(Counter)
    for record in load(spec, "train"):
        answers[record["input"].split()[0]][record["answer"]] += 1
    looked_up = [answers[one["input"].split()[0]].most_common(1)[0][0] == one["answer"] for one in load(spec, "test")]
    assert audit(spec)["splits"]["test"]["shortcut"] == {"accuracy": sum(looked_up) / 300, "place": 1, "token": "word"}
    assert sum(looked_up) > 100


def test_a_place_from_the_end_holds_for_longer_prompts(alchemy):
    train = [(" ".join(row), row[-2]) for length in (3, 4, 5) for row in digits(100, length, length)]
    test = [(" ".join(row), row[-2]) for row in digits(50, 9, 0)]
    assert of_files(train, test) == {"accuracy": 1, "place": -2, "token": "word"}
    assert "by word 2 from the end of the prompt" in alchemy("audit --train train.jsonl --test test.jsonl").out


def test_the_test_has_no_say_in_the_place():
    train = [(" ".join(row), row[0]) for row in digits(300, 4, 1)]
    rows = digits(50, 4, 2)
    found = of_files(train, [(" ".join(row), row[2]) for row in rows])
    assert (found["place"], found["accuracy"]) == (1, sum(row[0] == row[2] for row in rows) / 50)


def test_a_place_that_only_tells_records_apart_is_not_picked():
    rows = [(f"n{number} {row[0]}", row[number % 2]) for number, row in enumerate(digits(400, 2, 3))]
    found = of_files(rows[:300] * 3, rows[300:])
    assert (found["place"], found["accuracy"] >= 0.5) == (-1, True)


def test_a_new_token_gets_the_commonest_answer():
    train = [(f"{word} {number}", answer) for word, answer in ("a1", "b2", "c2") for number in range(20)]
    assert of_files(train, [("d 1", "2"), ("a 1", "1"), ("e 1", "1"), ("", "1")])["accuracy"] == 0.5


@pytest.mark.parametrize(("notation", "token"), [({}, "word"), ({"join": ""}, "character")])
def test_a_chain_that_keeps_one_atom_is_given_away_by_it(notation, token):
    last = primitive(lambda batch: batch[:, -1:], name="last", vectorized=True)
    spec = {
        "elements": {"alphabet": "A-D", "length": 4},
        "transformations": {"L": {"primitive": "last"}},
        "chain": "L",
        "notation": notation,
        "splits": {"train": {"elements": {"part": [0, 0.8]}}, "test": {"elements": {"part": [0.8, 1]}}},
    }
    found = audit(spec, plugins=last)["splits"]["test"]["shortcut"]
    assert found == {"accuracy": 1, "place": 4 if token == "character" else -3, "token": token}


def test_a_sample_of_a_mix_has_its_proportions_and_a_tasks_own_judge_decides(monkeypatch):
    @task
    def anything(rng):
        return Problem(str(rng.random()), answer=str(rng.random()), accepts=lambda text: True)

    monkeypatch.setattr(shortcut, "MOST_FITTED", 200)
    monkeypatch.setattr(shortcut, "MOST_SCORED", 100)
    mix = [{"task": "anything", "weight": 1}, {"chain": "F1 F2", "weight": 3}]
    spec = {"mix": mix, "size": 400, "splits": {"train": {}, "test": {"seed": 5}}}
    assert sum("[anything]" in record["input"] for record in load(spec, "test", plugins=anything)) == 100
    assert audit(spec, plugins=anything)["splits"]["test"]["shortcut"]["accuracy"] == 0.25
