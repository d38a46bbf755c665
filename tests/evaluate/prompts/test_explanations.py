"""What `--explain` says is true, and its example is in the form that the judge reads."""

import os
import re
import runpy
from string import ascii_uppercase as LETTERS

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import alchemy_core
from alchemy_core import SpecError
from alchemy_core.evaluate.prompts.prompts import Prompting
from alchemy_core.files.sources.source import open_source
from alchemy_core.spec.loader import Loader
from helpers import read_rows, write_rows
from mock_server import completion, question
from random_specs import random_spec

EXAMPLE = re.compile(r"Example problem:\n(.*)\n\nExample reply:\n(.*)\n\nYour problem", re.S)


def explained(spec, split=None, plugins=(), **overrides):
    """Some records, each with its `prompt`."""
    source = open_source([spec], Loader(overrides, plugins), split=split)
    records = source.dataset.table(range(min(source.dataset.size, 40)))
    prompts = Prompting(source, explain=True).prompts(records)
    return [record | {"prompt": prompt} for record, prompt in zip(records.to_pylist(), prompts, strict=True)]


def one_step(plugins=(), **transformation):
    return explained({"transformations": {"X": transformation}, "chain": "X", "size": 1}, plugins=plugins)[0]


@settings(max_examples=int(os.environ.get("LAW_SPECS", "10")))
@given(st.randoms(use_true_random=True).map(random_spec))
def test_the_example_is_right_in_every_step_and_is_no_record(spec):
    try:
        records = explained(spec, "train")
        alchemy_core.score(*([records[0][name]] for name in ("output", "output", "input")), spec=spec, split="train")
    except SpecError:
        return
    assert all(record["prompt"].endswith(f"\n\n{record['input']}") for record in records)
    inputs, outputs = zip(*{EXAMPLE.search(record["prompt"]).groups() for record in records}, strict=True)
    assert {record["input"] for record in records}.isdisjoint(inputs)
    alone = spec | {"splits": {"train": spec["splits"]["train"]}}
    scores = alchemy_core.score(outputs, outputs, inputs, spec=alone)
    assert scores["accuracy"] == 1
    if "examples" not in str(spec):
        assert (scores["diagnosis"]["diagnosed"], any(scores["diagnosis"]["errors"].values())) == (len(inputs), False)


def followed(rule, atoms):
    """What a reader gets who knows only English."""
    numbers, values = [int(text) for text in re.findall(r"\d+", rule)], [LETTERS.index(atom) for atom in atoms]
    if "Move the" in rule:
        for _ in range(numbers[0] if numbers else 1):
            values = [*values[1:], values[0]] if "first atom to the end" in rule else [values[-1], *values[:-1]]
    elif "positions, counted from 1:" in rule:
        values = [values[place - 1] for place in numbers[1:]]
    elif "modulo 26" in rule:
        values = [numbers[2] * value + numbers[3] for value in values]
    elif "Leave" not in rule:
        values = [v + numbers[p % len(numbers)] * (-1 if "earlier" in rule else 1) for p, v in enumerate(values)]
    return " ".join(LETTERS[value % 26] for value in values)


@pytest.mark.parametrize(
    "transformation",
    [
        *({"primitive": name, "n": n} for name in ("rot", "shift") for n in (-27, -1, 0, 1, 3, 26)),
        {"primitive": "permute", "order": [2, 0, 3, 1]},
        {"primitive": "affine_cipher", "a": -1, "b": -3},
        {"primitive": "vigenere", "key": [1, -2, 30]},
    ],
)
def test_a_rule_has_its_values_and_leads_to_the_answer(transformation):
    record = one_step(**transformation)
    rule = re.search(r"\[X\]: (.*)", record["prompt"])[1]
    assert not re.search(r"\bn\b|-\d|Here", rule)
    assert followed(rule, record["element"].split()) == record["answer"]


def test_an_example_shows_the_working_and_no_form_that_is_never_used():
    for record in explained("tasks/addition", "test"):
        assert "[plus], followed by a second element" in record["prompt"]
        assert re.fullmatch(r"\[plus\] [\d ]+\( .* carry 1 \) <answer> [\d ]+", EXAMPLE.search(record["prompt"])[2])
    assert "<think>" not in explained("tasks/cipher", "test")[0]["prompt"]


def test_working_late_in_a_chain_is_in_the_example():
    spec = {"transformations": {"X": {"primitive": "multiply"}}, "chain": "F1 F2 F3 F1 X", "template": "worked"}
    assert "carry" in EXAMPLE.search(explained(spec | {"size": 1})[0]["prompt"])[2]


def test_where_every_example_would_be_a_record_the_form_is_described():
    spec = {"transformations": {"X": {"primitive": "permute", "order": [1, 0]}}, "elements": {"length": 2}}
    prompt = explained(spec | {"chains": {"depth": "1-12", "of": ["X"]}, "size": 30})[-1]["prompt"]
    assert ("Example" in prompt, "(final element)" in prompt) == (False, True)


def test_a_question_gets_its_rules_once():
    for notation in ("prose", "question"):
        prompt = explained("F1F2", notation=notation)[0]["prompt"]
        assert ("Move the first atom" in prompt, "Rotate" in prompt) == (notation == "question", notation == "prose")


def test_a_plugin_is_explained_by_its_function_or_else_its_docstring():
    def tail(element, *, count: int = 1):
        """Keep the last count atoms."""
        return element[-count:]

    def said(**options):
        return one_step([alchemy_core.primitive(**options)(tail)], primitive="tail", count=2)["prompt"]

    assert "[X]: Keep the last count atoms. Here count = 2." in said()
    assert "[X]: Keep 2 of A." in said(explain=lambda alphabet, count: f"Keep {count} of {alphabet[0]}.")
    with pytest.raises(alchemy_core.PluginError, match="the explanation of tail failed"):
        said(explain=lambda size: "")


@pytest.mark.parametrize("records", ["F1F2 --set size=5 --explain", "tasks/trees --split test --set size=5 --explain"])
def test_all_commands_show_the_same_prompts(alchemy, server, records):
    alchemy(f"predict m {records} --chat --concurrency 1 --endpoint {server.url} -o p.jsonl")
    for command in ("trl -o trl.jsonl", "batch --model m -o batch.jsonl", "lm-eval --name mine"):
        assert alchemy(f"export {command} {records}").err == ""
    asked = [question(body) for body in server.bodies]
    assert asked == [question(row["body"]) for row in read_rows("batch.jsonl")]
    assert asked == [row["prompt"] for row in read_rows("trl.jsonl")]
    assert asked == [row["prompt"] for row in read_rows("tasks/mine.jsonl")]


def test_a_prompt_without_rules_gets_a_warning_before_it_is_paid_for(alchemy, server):
    for command in (f"predict m --chat --endpoint {server.url} -o p.jsonl", "export batch --model m -o b.jsonl"):
        assert alchemy(f"{command} F1F2 --set size=2").err.count("add --explain") == 1
        assert "add --explain" in alchemy(f"{command} F1F2 --set size=2 --set notation=question").err
        assert "add --explain" not in alchemy(f"{command} F1F2 --set size=2 --set notation=prose").err


def test_an_export_says_if_answers_are_undetermined(alchemy):
    alchemy("run tasks/cipher --split by_examples")
    assert "of 500 prompts leave the answer" in alchemy("export hub data").err
    for command in ("trl -o trl.jsonl", "batch --explain --model m -o batch.jsonl", "lm-eval"):
        assert "of 500 prompts leave the answer" in alchemy(f"export {command} tasks/cipher --split by_examples").err
        assert alchemy(f"export {command} tasks/cipher --split test").err == ""


@pytest.mark.parametrize("name", ["expressions", "trees", "variables", "paths"])
@pytest.mark.parametrize("template", ["cot", "no_cot"])
def test_a_tasks_example_is_right_and_is_no_record(name, template):
    spec, overrides = f"tasks/{name}", {"size": 30, "template": template}
    records = explained(spec, "test", **overrides)
    ((problem, reply),) = {EXAMPLE.search(record["prompt"]).groups() for record in records}
    assert problem not in [record["input"] for record in records]
    assert not re.search("modulus|Here", records[0]["prompt"])
    scores = alchemy_core.score([reply], [reply], [problem], spec=spec, overrides=overrides)
    assert (scores["accuracy"], scores["diagnosis"]["diagnosed"], "<think>" in reply) == (1, 1, template == "cot")


def test_the_modulus_is_stated(alchemy):
    options = "tasks/expressions --split test --set size=20 --set task.modulus=13 -o rows.jsonl"
    assert alchemy(f"export trl {options} --explain").err == ""
    for row in read_rows("rows.jsonl"):
        modulus = int(re.search(r"modulo (\d+)", row["prompt"])[1])
        for problem, reply in ((row["input"], row["output"]), EXAMPLE.search(row["prompt"]).groups()):
            assert eval(problem.partition("[")[0]) % modulus == int(reply.split()[-1])


def test_a_tasks_docstring_gets_its_fixed_values_and_gives_no_answer_away():
    @alchemy_core.task
    def count(rng, *, ones: int = 1, width: int = 6):
        """Count the ones among width digits.

        Zeros do not count.
        """
        return alchemy_core.Problem(" ".join(rng.sample("1" * ones + "0" * (width - ones), width)), answer=str(ones))

    record = explained({"task": {"name": "count", "ones": "1-5"}, "size": 3}, plugins=[count])[0]
    assert record["prompt"].startswith("Count the ones among width digits. Zeros do not count. Here width = 6.\n")


def test_a_task_without_a_docstring_cannot_be_explained():
    @alchemy_core.task
    def silent(rng):
        return alchemy_core.Problem(str(rng.randint(1, 99)), answer="1")

    with pytest.raises(alchemy_core.AlchemyError, match="state them in its docstring"):
        explained({"task": "silent", "size": 3}, plugins=[silent])


def test_every_route_gives_a_task_the_same_verdicts(alchemy, server):
    records = "tasks/paths --split test --set size=4 --explain"
    rows = list(alchemy_core.load("tasks/paths", "test", overrides={"size": 4}))
    replies = [rows[0]["output"], f"The answer is **{rows[1]['answer']}**.", rows[0]["output"], "No idea."]
    server.answer = lambda body, number: completion(replies[number - 1])
    alchemy(f"predict m {records} --chat --concurrency 1 --endpoint {server.url} -o p.jsonl")
    for command in ("trl -o trl.jsonl", "batch --model m -o batch.jsonl", "lm-eval --name mine"):
        alchemy(f"export {command} {records}")
    results = ({"custom_id": str(n), "response": {"body": completion(text)[1]}} for n, text in enumerate(replies, 1))
    write_rows("results.jsonl", results)
    for scored in ("p.jsonl", "results.jsonl --gold batch.jsonl"):
        alchemy(f"score {scored} --details details.jsonl")
        assert [row["verdict"] for row in read_rows("details.jsonl")] == ["right", "right", "wrong", "unreadable"]
    read = runpy.run_path("tasks/mine_chat.py")["process_results"]
    harness = [read(doc, [text])["accuracy"] for doc, text in zip(read_rows("tasks/mine.jsonl"), replies, strict=True)]
    prompts = [row["prompt"] for row in read_rows("trl.jsonl")]
    assert harness == alchemy_core.Reward("tasks/paths", free_form=True)(prompts, replies) == [1, 1, 0, 0]
