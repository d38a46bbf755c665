"""The four shipped tasks, against solvers that share nothing with them."""

import ast
import hashlib
import operator
import re
from collections import Counter
from itertools import pairwise

import pytest

from alchemy_core import DataError, check_task, load, score

APPEND = {"transformations": {"append": {"primitive": "append"}}}
OPERATIONS = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul}


def keys_for(name):
    """Only `trees` has a use for transformations."""
    return APPEND if name == "trees" else {}


def records(name, size=120, keys=None, **parameters):
    return list(load({"task": {"name": name, **parameters}, "size": size, **(keys or {})}))


def steps_of(record):
    return record["reasoning"].split(" <think> ") if record["reasoning"] else []


def value_of(text, modulus, names=None):
    def value(node):
        if isinstance(node, ast.Constant):
            return node.value
        if isinstance(node, ast.Name):
            return value_of(names[node.id.lstrip("_")], modulus, names)
        left, right = value(node.left), value(node.right)
        if isinstance(node.op, ast.Div):
            return left * pow(right, -1, modulus) % modulus
        return OPERATIONS[type(node.op)](left, right) % modulus

    return value(ast.parse(re.sub(r"\b(?=[a-z])", "_", text), mode="eval").body)


def tree_value(words):
    """Takes words from the front, up to an unmatched bracket."""
    element = []
    while words and (word := words.pop(0)) != ")":
        if word == "[F1]":
            element = [chr((ord(atom) - 65 + 13) % 26 + 65) for atom in element]
        elif word == "[F2]":
            element = element[1:] + element[:1]
        elif word == "[F3]":
            element = element[::-1]
        elif word == "(":
            element = element + tree_value(words)
        elif word != "[append]":
            element.append(word)
    return element


@pytest.mark.parametrize(
    ("name", "prompt", "output"),
    [
        ("expressions", "( 3 + 4 ) * ( 2 - 7 )", "7 * ( 2 - 7 ) <think> 7 * 6 <answer> 9"),
        (
            "trees",
            "A B [F1] [append] ( C D [F2] )",
            "N O [append] ( C D [F2] ) <think> N O [append] ( D C ) <answer> N O D C",
        ),
        (
            "variables",
            "c = b + 1 ; a = 3 ; d = a * 2 ; b = a * a ; c ?",
            "a = 3 <think> b = 9 <think> c = 10 <answer> 10",
        ),
        ("paths", "g e , o l , o m , m n , l g , n d ; o d ?", "d <think> n <think> m <think> o <answer> o m n d"),
    ],
)
def test_any_prompt_is_solved_with_or_without_its_ending(name, prompt, output):
    dataset = load(f"tasks/{name}", "test")
    for text in (f"{prompt} [{name}] <think>", f"{prompt} [{name}] <answer>", f"{prompt} [{name}]", prompt):
        problem = dataset.solve(text)
        assert f"{' <think> '.join(problem.steps)} <answer> {problem.answer}" == output


@pytest.mark.parametrize(("operations", "modulus"), [("+ - *", 11), ("+ - * /", 7), ("* /", 12), ("-", 1000)])
def test_each_step_of_an_expression_keeps_its_value_and_loses_one_operator(operations, modulus):
    for record in records("expressions", operators="1-9", operations=operations, modulus=modulus):
        texts = [record["element"], *steps_of(record), record["answer"]]
        assert {value_of(text, modulus) for text in texts} == {int(record["answer"])}
        assert [len(re.findall(r"[-+*/]", text)) for text in texts] == list(range(len(texts)))[::-1]


def test_each_step_of_a_tree_keeps_its_value_and_loses_one_transformation():
    found = records("trees", keys=APPEND, steps="1-8")
    for record in found:
        texts = [record["element"], *steps_of(record), record["answer"]]
        assert {" ".join(tree_value(text.split())) for text in texts} == {record["answer"]}
        assert [text.count("[") for text in texts] == list(range(len(texts)))[::-1]
    assert any("( " in record["element"].partition("(")[2].partition(")")[0] for record in found)


@pytest.mark.parametrize("order", ["shuffled", "forward", "backward"])
def test_variables_are_worked_out_once_ready_and_only_if_needed(order):
    for record in records("variables", steps=5, distractors=3, order=order, plan=True):
        *premises, question = record["element"].split(" ; ")
        terms = dict(premise.split(" = ") for premise in premises)
        plan, *steps = steps_of(record)
        values = dict(step.split(" = ") for step in steps)
        assert (len(terms), len(values), plan.split()) == (8, 5, list(values)[::-1])
        for place, (name, value) in enumerate(values.items()):
            assert int(value) == value_of(name, 11, terms)
            assert set(re.findall("[a-z]+", terms[name])) <= set(list(values)[:place])
        assert values[question[0]] == record["answer"]
        if order != "shuffled":
            listed = list(terms)[:: 1 if order == "forward" else -1]
            assert all(set(re.findall("[a-z]+", terms[name])) <= set(listed[:n]) for n, name in enumerate(listed))


def test_a_search_moves_along_edges_and_backs_out_of_dead_ends():
    found = records("paths", arms=4, length=3, walk="search")
    for record in found:
        edges, question = record["element"].split(" ; ")
        edges, (start, goal, _) = [tuple(edge.split()) for edge in edges.split(" , ")], question.split()
        path, steps = record["answer"].split(), steps_of(record)
        assert (path[0], path[-1], len(edges)) == (start, goal, 12)
        assert set(pairwise(path)) <= set(edges)
        for before, step in pairwise(steps):
            is_dead_end = all(source != before[-1] for source, _ in edges)
            assert step == f"back {start}" if is_dead_end else (before[-1], step) in edges
    assert {record["reasoning"].count("back") for record in found} == {0, 1, 2, 3}


@pytest.mark.parametrize(
    ("name", "checksum"),
    [
        ("expressions", "9d111d518406bb78"),
        ("trees", "e3563c70a4aa4cc2"),
        ("variables", "c5d07adb884287e4"),
        ("paths", "e853f65619859b89"),
    ],
)
def test_the_bytes_stay_as_they_are(name, checksum):
    dataset = load(f"tasks/{name}", "test", overrides={"splits.test.edits": {"mode": "carry", "p": 0.1}})
    assert hashlib.sha256(dataset.jsonl(range(500))).hexdigest()[:16] == checksum


def is_even(counts, kinds):
    """Whether these counts could come from so many equally likely kinds: chi-squared, far out in its tail."""
    expected = counts.total() / kinds
    statistic = sum((count - expected) ** 2 / expected for count in counts.values()) + expected * (kinds - len(counts))
    return statistic < kinds + 5 * (2 * kinds) ** 0.5


@pytest.mark.parametrize(
    ("name", "parameters"), [("expressions", {"operators": "1-6"}), ("variables", {"steps": "1-5", "distractors": 3})]
)
def test_neither_length_nor_names_give_a_number_away(name, parameters):
    found = records(name, 3000, **parameters)
    clues = [lambda text: 0, lambda text: len(text.split()), lambda text: text.count("*"), lambda text: text[-3] < "n"]
    for clue in clues if name == "variables" else clues[:3]:
        for value, count in Counter(clue(record["element"]) for record in found).items():
            answers = Counter(record["answer"] for record in found if clue(record["element"]) == value)
            assert count < 150 or is_even(answers, 11)


def test_neither_position_nor_name_gives_the_query_or_the_right_arm_away():
    places, ranks = Counter(), Counter()
    for record in records("paths", 3000, arms=3, length=3):
        centre, first = record["answer"].split()[:2]
        firsts = re.findall(rf"\b{centre} (\w)\b", record["element"].partition(";")[0])
        places[firsts.index(first)] += 1
        ranks[sorted(firsts).index(first)] += 1
    assert is_even(places, 3)
    assert is_even(ranks, 3)
    places, ranks = Counter(), Counter()
    for record in records("variables", 3000, steps=3, distractors=3):
        names, first = re.findall(r"(\w) =", record["element"]), record["reasoning"][0]
        places[names.index(first)] += 1
        ranks[sorted(names).index(first)] += 1
    assert is_even(places, 6)
    assert is_even(ranks, 6)
    assert not is_even(Counter({0: 1100, 1: 1100, 2: 800}), 3)


@pytest.mark.parametrize(
    ("name", "parameters", "keys"),
    [
        ("expressions", {"operators": "1-8", "operations": "+ - * /", "modulus": 7}, {}),
        ("trees", {"steps": "1-6"}, APPEND | {"elements": {"alphabet": "0-2", "length": "1-2"}}),
        ("variables", {"steps": "1-7", "distractors": "0-4", "plan": [True, False], "modulus": 3}, {}),
        ("paths", {"arms": "1-4", "length": "1-3", "walk": ["backward", "search"]}, {}),
    ],
)
def test_the_laws_of_the_judge_hold(name, parameters, keys):
    assert check_task(name, parameters, size=40, **keys) >= 8 * 40


def diagnosis(name, text, output, **parameters):
    spec = {"task": {"name": name, **parameters}, **keys_for(name)}
    return score([output], [""], [f"{text} [{name}] <think>"], spec=spec)["diagnosis"]


SUM = "c = a + b ; a = 3 ; d = a * 2 ; b = 4 ; c ?"
STAR = "o l , o m , m n , l g ; o n ?"
TREE = "A B [F1] [append] ( C D [F2] )"


@pytest.mark.parametrize(
    ("name", "text", "steps", "parameters", "first_wrong", "fault"),
    [
        ("variables", SUM, "b = 4|a = 3|c = 7|7", {}, None, None),
        ("variables", SUM, "a = 3|b = 5|c = 8|8", {}, 2, "miscomputed"),
        ("variables", SUM, "a = 3|c = 7|7", {}, 2, "not_ready"),
        ("variables", SUM, "a = 3|d = 6|b = 4|c = 7|7", {}, 2, "needless"),
        ("variables", SUM, "c a b|a = 3|b = 4|c = 7|7", {"plan": True}, None, None),
        ("variables", SUM, "c a d b|a = 3|b = 4|c = 7|7", {"plan": True}, 1, "miscomputed"),
        ("expressions", "( 3 + 4 ) * ( 2 - 7 )", "( 3 + 4 ) * 6|7 * 6|9", {}, None, None),
        ("expressions", "( 3 + 4 ) * ( 2 - 7 )", "8 * ( 2 - 7 )|8 * 6|4", {}, 1, "miscomputed"),
        ("expressions", "1 + 2 + 3 * 4", "3+3*4|3 + 1|4", {}, None, None),
        ("expressions", "3 + 4 * 2", "7 * 2|3", {}, 1, "not_ready"),
        ("expressions", "3 + 4 * 2", "3 + 8|0|0", {}, 2, "needless"),
        ("trees", TREE, "A B [F1] [append] ( D C )|N O [append] ( D C )|N O D C", {}, None, None),
        ("trees", TREE, "N P [append] ( C D [F2] )|N P [append] ( D C )|N P D C", {}, 1, "miscomputed"),
        ("trees", TREE, "A B C D [F1]|N O P Q", {}, 1, "not_ready"),
        ("paths", STAR, "o|m|n|o m n", {"walk": "search"}, None, None),
        ("paths", STAR, "o|l|g|back o|m|n|o m n", {"walk": "search"}, None, None),
        ("paths", STAR, "o|l|back o|m|n|o m n", {"walk": "search"}, 3, "not_ready"),
        ("paths", STAR, "n|l|o|o l n", {}, 2, "miscomputed"),
    ],
)
def test_any_allowed_order_is_right_and_faults_are_told_apart(name, text, steps, parameters, first_wrong, fault):
    *shown, answer = steps.split("|")
    found = diagnosis(name, text, f"{' <think> '.join(shown)} <answer> {answer}", **parameters)
    assert [step["step"] for step in found["steps"] if step["first_wrong"]] == [first_wrong] * bool(first_wrong)
    assert +Counter(found["steps_off"]) == Counter([fault] if fault else [])
    assert found["four_way"]["both_right"] == (fault is None)


@pytest.mark.parametrize(("path", "share"), [("o m n", 1), ("o m g", 1), ("o l n", 0), ("l m n", 0), ("o", 0)])
def test_the_first_move_is_judged_apart_from_the_rest_of_the_path(path, share):
    spec = {"task": "paths", "template": "no_cot"}
    scores = score([path], [""], [f"{STAR} [paths] <answer>"], spec=spec, metrics=["first_move"])
    assert scores["metrics"]["first_move"] == share


def test_a_retry_of_a_variable_is_a_name_whose_turn_has_not_come():
    found = records("variables", keys={"edits": {"mode": "retry", "p": 1}}, steps=4, distractors=2)
    for record in found:
        terms, known = dict(re.findall(r"(\w) = ([^;]+)", record["element"])), set()
        for step in steps_of(record):
            early, _, taken = step.rpartition(" <back> ")
            assert not early or not set(re.findall("[a-z]", terms[early])) <= known
            known.add(taken[0])
        assert "<back>" in steps_of(record)[0]


def test_a_carried_mistake_is_well_formed_and_rightly_continued():
    for record in records("expressions", keys={"edits": {"mode": "carry", "p": 1}}, operators=2, operations="+ -"):
        (step,) = steps_of(record)
        assert value_of(step, 11) == int(record["answer"]) != value_of(record["element"], 11)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("expressions", "( 3 + 4", "ends too soon"),
        ("expressions", "3 + 11", "from 0 to 10"),
        ("expressions", "3 4", "expected an operator"),
        ("expressions", "3 / 0", "divided by 0"),
        ("expressions", "( 1 + " * 101 + "1" + " )" * 101, "100 deep"),
        ("expressions", " + ".join("1" * 20_000), "4,096"),
        ("trees", "A [append] B", r"expected \("),
        ("trees", "A [F9]", "expected a transformation"),
        ("trees", "A [append] ( " * 101 + "A" + " )" * 101, "100 deep"),
        ("variables", "a = b ; b = a ; a ?", "defined by itself"),
        ("variables", "a = b ; a ?", "b is not defined"),
        ("variables", "a = 1 ; a = 2 ; a ?", "two ways"),
        ("variables", "a = 1", "question"),
        ("paths", "a b , c d ; a d ?", "no path"),
        ("paths", "a b , a c , b d , c d ; a d ?", "several paths"),
        ("paths", "a b c ; a c ?", "expected edges"),
    ],
    ids=lambda value: value[:30],
)
def test_a_malformed_prompt_is_refused_with_its_cause(name, text, cause):
    with pytest.raises(DataError, match=cause):
        load({"task": name, "size": 5, **keys_for(name)}).solve(f"{text} [{name}] <think>")


@pytest.mark.parametrize(
    ("name", "key"), [("expressions", "operators"), ("trees", "steps"), ("variables", "steps"), ("paths", "length")]
)
def test_a_thousand_steps_are_written_and_judged(name, key):
    spec = {"task": {"name": name, key: 1000}, "size": 1, **keys_for(name)}
    (record,) = load(spec)
    found = score([record["output"]], [record["output"]], [record["input"]], spec=spec)
    assert found["diagnosis"]["four_way"]["both_right"] == 1
    assert len(found["diagnosis"]["steps"]) >= 1000


@pytest.mark.parametrize(
    "settings",
    [
        {"name": "expressions", "operators": "1-6"},
        {"name": "variables", "steps": "1-4", "distractors": "0-3", "plan": True},
        {"name": "paths", "arms": "1-4", "length": "1-3", "walk": "search"},
        {"name": "trees", "steps": "1-4"},
    ],
)
def test_the_rules_tell_the_tags_and_the_chance_that_were_drawn(settings):
    dataset = load({"task": settings, "size": 60})
    for posed in dataset.tasks[0].engine.draws(range(60)):
        solved = dataset.solve(posed.problem.text)
        assert solved.chance == posed.problem.chance
        assert solved.tags and solved.tags.items() <= posed.tags.items()
