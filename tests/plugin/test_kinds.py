"""`plugins new` and `plugins check`, for every kind of plugin."""

import inspect
import runpy
from pathlib import Path

import pytest

from alchemy_core.check.authoring import trial_inputs
from alchemy_core.plugin.kinds import KINDS

OF_THE_LAB = ("objective", "architecture")


@pytest.mark.parametrize("kind", [of.kind for of in KINDS.values()])
@pytest.mark.usefixtures("one_process")
def test_a_new_plugin_passes_its_test_and_the_check(alchemy, monkeypatch, tmp_path, kind):
    if kind in OF_THE_LAB:
        pytest.importorskip("torch")
    name = f"my_{kind}"
    alchemy(f"plugins new {name} --kind {kind}")
    monkeypatch.syspath_prepend(name)
    tests = runpy.run_path(str(Path(name, f"test_{name}.py").absolute()))
    for test in (test for title, test in tests.items() if title.startswith("test_")):
        test(*(tmp_path for _ in inspect.signature(test).parameters))
    printed = alchemy(f"plugins check {name} --plugin {name}/alchemy_{name}.py").out
    assert printed == f"1 of 1 passed.\nok      {name}\n"
    alchemy(f"preview {name}/{name}.yaml --plugin {name}/alchemy_{name}.py")


@pytest.mark.parametrize(
    ("kind", "body", "message"),
    [
        ("template", "def mine(steps):\n    return steps[0].after.lower()", "treats a placeholder as text"),
        ("edit", "def mine(step):\n    return Change(step.hit, shown=step.element + 26)", "indices from 0 to 25"),
        ("edit", "def mine(step, *, n: int):\n    return Change(step.hit)", "n has a default"),
        ("notation", "def mine(alphabet):\n    return {'join': 'A'}", "could not be told"),
        ("elements", "def mine(rng, alphabet):\n    return [random.choice(alphabet)]", "rng alone"),
        ("task", "def mine(rng):\n    return Problem(str(random.random()), answer='1')", "mine"),
        ("metric", "def mine(row):\n    return 1 / len(row.output)", "ZeroDivisionError"),
        ("metric", "def mine(row):\n    return random.random()", "two values"),
        ("baseline", "def mine(problem):\n    return len(problem)", "return the answer as text"),
        ("baseline", "def mine(problem):\n    return str(random.random())", "two answers"),
        ("objective", "def mine(learner):\n    yield 1", "WeightedTokens"),
        ("architecture", "def mine(vocabulary):\n    return __import__('torch').nn.Embedding(vocabulary, 3)", "mine"),
    ],
)
@pytest.mark.usefixtures("one_process")
def test_the_check_finds_a_fault_of_each_kind(alchemy, write, kind, body, message):
    if kind in OF_THE_LAB:
        pytest.importorskip("torch")
    write("p.py", f"import random\nfrom alchemy_core import *\n@{kind}\n{body}")
    printed = alchemy("plugins check mine --plugin p.py", status=1).out
    assert printed.startswith(f"0 of 1 passed.\nFAILED  {kind} mine") and message in printed


@pytest.mark.parametrize("arguments", ["mine --kind source", "len --kind metric", "cot --kind template", "primitive"])
def test_an_unknown_kind_or_a_taken_name_is_refused(alchemy, arguments):
    alchemy(f"plugins new {arguments}", status=2)
    assert not list(Path().iterdir())


@pytest.mark.usefixtures("one_process")
def test_the_built_ins_pass_the_check(alchemy, monkeypatch):
    monkeypatch.setattr(trial_inputs, "_ELEMENTS_OF_EACH_LENGTH", 6)
    results = alchemy("plugins check --json").json
    assert {"append", "rot", "cot", "brackets"} <= results.keys()
    assert all(result["ok"] for result in results.values())


@pytest.mark.usefixtures("one_process")
def test_with_a_file_only_its_plugins_are_checked(alchemy, write):
    primitive = "@primitive\ndef reverse(element):\n    return element[::-1]\n"
    template = "@template\ndef quiet(steps):\n    return ''\n"
    write("mine.py", f"from alchemy_core import primitive, template\n{primitive}{template}")
    assert alchemy("plugins check --plugin mine.py").out == "2 of 2 passed.\nok      reverse\nok      quiet\n"
    assert "check --plugin mine.py" in alchemy("plugins check mine.py", status=2).err
