"""An exported task gives the verdict of `score`. `test_clients.py` runs such tasks in the harness itself."""

import runpy
import shutil
from pathlib import Path

import pytest

import alchemy_core
from helpers import read_rows

PLUGIN = '''
from alchemy_core import Problem, task


@task
def above(rng):
    """Name any greater number."""
    number = rng.randint(1, 1000)

    def accepts(answer):
        return answer.isdecimal() and int(answer) > number

    return Problem(f"above {number}", answer=str(number + 1), accepts=accepts)
'''


def verdicts(reply_to, **rules):
    """Those of the exported task, once they are found to be those of `score`."""
    docs = read_rows("tasks/mine.jsonl")
    process_results = runpy.run_path("tasks/mine_chat.py")["process_results"]
    theirs = [process_results(doc, [reply_to(doc)])["accuracy"] for doc in docs]
    ours = [alchemy_core.score([reply_to(doc)], [doc["output"]], [doc["input"]], **rules)["accuracy"] for doc in docs]
    assert theirs == ours
    return theirs


def has_exact_match():
    text = Path("tasks/mine.yaml").read_text()
    assert ("metric: exact_match" in text) != ("mine_chat.process_results" in text)
    return "metric: exact_match" in text


@pytest.mark.parametrize("source", ["s.yaml", "a.jsonl", "bare.jsonl --spec s.yaml", "of_files.yaml"])
def test_any_answer_that_a_task_accepts_is_right(alchemy, write, source):
    write("mine.py", PLUGIN)
    write("s.yaml", "task: above\nsize: 3")
    write("of_files.yaml", "files: [a.jsonl]")
    alchemy("run s.yaml --plugin mine.py -o a.jsonl")
    shutil.copy("a.jsonl", "bare.jsonl")
    for _ in range(2):
        alchemy(f"export lm-eval {source} --plugin mine.py --name mine")
    rules = {"spec": "s.yaml", "plugins": ["mine.py"]}
    assert verdicts(lambda doc: "So: <answer>5000</answer>", **rules) == [1, 1, 1]
    assert verdicts(lambda doc: "So: <answer>0</answer>", **rules) == [0, 0, 0]
    assert not has_exact_match()


def test_digits_joined_by_hyphens(alchemy, write):
    write("s.yaml", "elements: {alphabet: 0-9, length: 3}\nnotation: {join: '-'}\nchain: F1 F2\nsize: 8")
    alchemy("export lm-eval s.yaml --name mine")
    assert set(verdicts(lambda doc: f"The answer is {doc['answer']}.", spec="s.yaml")) == {1}
    assert set(verdicts(lambda doc: f"<answer> {doc['answer'][:-1]}{9 - int(doc['answer'][-1])}", spec="s.yaml")) == {0}
    assert set(verdicts(lambda doc: f"<answer> {doc['answer'][-1]}", spec="s.yaml")) == {0}
    assert has_exact_match()


def test_a_label_that_is_wrong_on_purpose_is_no_target(alchemy, write):
    write("s.yaml", "chain: F1 F2\nedits: {mode: carry, p: 1}\nsize: 4")
    alchemy("export lm-eval s.yaml --name mine")
    right = {record["input"]: record["output"] for record in alchemy_core.load("F1F2", overrides={"size": 4})}
    assert verdicts(lambda doc: right[doc["input"]], spec="s.yaml") == [1] * 4
    assert verdicts(lambda doc: doc["output"], spec="s.yaml") == [0] * 4
    assert not has_exact_match()


@pytest.mark.parametrize(
    ("keys", "is_exact"),
    [("template: no_cot", True), ("notation: prose", True), ("notation: {output: '{reasoning} => {answer}'}", False)],
)
def test_exact_match_is_reported_only_where_it_is_that_of_the_answer(alchemy, write, keys, is_exact):
    write("s.yaml", f"chain: F1 F2\nsize: 3\n{keys}")
    alchemy("export lm-eval s.yaml --name mine")
    assert verdicts(lambda doc: doc["output"], spec="s.yaml") == [1] * 3
    assert has_exact_match() == is_exact


def test_records_without_a_manifest_follow_the_rules_that_are_set(alchemy):
    alchemy("run F1F2 --set size=2 --set transformations.F1.n=5 -o a.jsonl")
    shutil.copy("a.jsonl", "bare.jsonl")
    alchemy("export lm-eval bare.jsonl --set transformations.F1.n=5 --name mine")
    assert verdicts(lambda doc: doc["output"], overrides={"transformations.F1.n": 5}) == [1, 1]
