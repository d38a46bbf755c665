"""What an author may do without noticing is refused, or does what was meant."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest

import alchemy_core
import helpers
from alchemy_core import Change, PluginError, SpecError, check_primitive, edit, load, notation, primitive
from alchemy_core.plugin.registry import load_plugins
from alchemy_plugins.worked_primitives import multiply

pytestmark = pytest.mark.usefixtures("one_process")

MINE = {"transformations": {"G": {"primitive": "mine"}}, "chain": "G F1", "elements": {"length": 2}}
LINES = '@template\ndef mine(steps):\n    return "\\n".join(step.after for step in steps[:-1])'
BARE = "@primitive\ndef mine(e):\n    return e[::-1]"
WRAPPED = '@primitive\ndef mine(e):\n    """Turn it\n    round.\n\n    Keep all atoms.\n    """\n    return e[::-1]'


@pytest.fixture
def plugin(write):
    return lambda body: write("p.py", f"import itertools, random, numpy as np\nfrom alchemy_core import *\n{body}")


@pytest.mark.parametrize("length", [2, 3, 4])
def test_a_primitive_with_a_state_is_refused(plugin, length):
    body = "KEY = itertools.cycle('PASSWORD')\n@primitive\ndef mine(e):\n    return [max(a, next(KEY)) for a in e]"
    with pytest.raises(PluginError, match="keeps a state"):
        load(MINE | {"chain": "G", "elements": {"length": length}}, plugins=plugin(body))


@pytest.mark.parametrize(
    "where",
    [
        "np.random.random(len(step.hit)) < 0.001",
        "random.random() < 0.001",
        "np.random.default_rng().random(len(step.hit)) < 0.1",
        "np.random.default_rng(0).random(len(step.hit)) < 0.1",
    ],
)
def test_a_random_edit_is_refused(plugin, where):
    path = plugin(f"@edit\ndef mine(step):\n    return Change({where}, shown=step.wrong)")
    with pytest.raises(PluginError, match=r"step.random\(\).*\n.*p.py:3"):
        load({"chain": "F1 F2", "edits": {"mode": "mine", "p": 0.1}}, plugins=path)


def test_a_draft_draws_by_the_record():
    @edit(name="mine")
    def constant(step):
        atoms = step.integers(3, same_at_all_steps=True)
        return Change(step.random() < 0.25, shown=np.tile(atoms[:, None], (1, 9)))

    spec = {"chain": "F1 F1 F1", "template": "bare", "size": 4000, "edits": {"mode": "mine", "p": 0}}
    dataset = load(spec, plugins=constant)
    records = list(dataset)
    assert [dataset[index] for index in range(40)] == records[:40]
    edited = [[step for step in record["reasoning"].split(" <think> ") if len(step) > 7] for record in records]
    assert 1850 < sum(map(len, edited)) < 2150 and 200 < sum(len(steps) == 2 for steps in edited) < 300
    assert {len(set(steps)) for steps in edited} == {0, 1}
    assert {step[0] for steps in edited for step in steps} == set("ABC")


def test_a_declared_file_is_part_of_its_plugin(plugin, write):
    body = "ALCHEMY_FILES = ['tables/*.txt']\nLAST = open('tables/t.txt').read()[-1]\n"
    path = plugin(body + "@primitive(vectorized=True)\ndef mine(b):\n    return b + 0 * int(LAST)")
    found = []
    for text in ("1", "1", "2"):
        write("tables/t.txt", text)
        found.append(load(MINE, plugins=path).fingerprint)
    assert found[0] == found[1] != found[2]
    with pytest.raises(PluginError, match=r"gone\.csv, but there is no such file"):
        load_plugins(plugin("ALCHEMY_FILES = 'gone.csv'"))


def test_line_breaks_are_kept_or_refused(plugin):
    spec = {"chain": "F1 F2 F3", "template": "mine", "elements": {"length": 2}}
    with pytest.raises(PluginError, match=r"lines=True"):
        load(spec, plugins=plugin(LINES))
    record = load(spec, plugins=plugin(LINES.replace("@template", "@template(lines=True)")))[1]
    assert record["reasoning"] == "N O\nO N"
    scores = alchemy_core.score([record["output"]], [record["output"]], [record["input"]], spec=spec, plugins="p.py")
    assert scores["diagnosis"]["errors"] == dict.fromkeys(scores["diagnosis"]["errors"], 0) and scores["accuracy"] == 1


def test_prompts_have_the_whole_docstring(plugin, alchemy):
    assert (
        "[G]: Turn it round. Keep all atoms.\n"
        in helpers.make(None, plugin(WRAPPED), **MINE, notation="prose")[0]["input"]
    )
    alchemy("run made.yaml --plugin p.py")
    assert "changed" not in alchemy("validate data --plugin p.py").out
    with pytest.raises(PluginError, match="mine has no docstring"):
        load(MINE | {"notation": "prose"}, plugins=plugin("@primitive\ndef mine(e):\n    return e"))


@pytest.mark.parametrize(
    ("now", "then", "keys"),
    [
        (WRAPPED, WRAPPED.replace("\n    round.\n\n    Keep all atoms.\n    ", ""), MINE | {"notation": "prose"}),
        (BARE, BARE.replace("return", '"""mine"""\n    return'), MINE | {"notation": "prose"}),
        (LINES, LINES.replace("\\n", " "), {"chain": "F1 F2 F3", "template": "mine"}),
    ],
    ids=["docstring", "no docstring", "template"],
)
def test_files_with_a_first_line_or_with_spaces_still_validate(plugin, write, alchemy, now, then, keys):
    """`then` writes the file and the manifest that 5cf64a0 wrote for `now`, but for the plugin's digest."""
    plugin(then)
    alchemy(f"run {write('s.yaml', json.dumps(keys | {'size': 20}))} --plugin p.py")
    plugin(now)
    assert alchemy("validate data/s.jsonl --plugin p.py --json").json["valid"]


def test_a_primitive_is_checked_on_its_own_alphabets(plugin, alchemy):
    seen = set()
    noting = primitive(lambda element: seen.update(element) or element, name="noting")
    for alphabet, atoms in (("0-9", "0123456789"), ("ACGT", "ACGT"), ("01", "01"), (["0", "-", "9"], "0-9")):
        seen.clear()
        check_primitive(noting, alphabet=alphabet)
        assert seen == set(atoms)
    body = "def mine(e):\n    return [dict(zip('ACGT', 'TGCA'))[atom] for atom in e]"
    plugin(f"@primitive\n{body}")
    assert "alphabets=" in alchemy("plugins check mine --plugin p.py", status=1).out
    alchemy("plugins check mine --alphabet ACGT --plugin p.py")
    plugin(f"@primitive(alphabets='ACGT')\n{body}")
    alchemy("plugins check mine --plugin p.py")
    assert "G A C C A G A -> C T G G T C T" in alchemy("plugins list --plugin p.py").out
    with pytest.raises(PluginError, match='It is for the alphabet "ACGT"'):
        load(MINE, plugins="p.py")


def test_a_primitive_may_refuse_single_elements():
    @primitive(alphabets="( )")
    def unwrap(element):
        if element[0] != "(" or len(element) < 3:
            raise alchemy_core.ParameterError("no bracket to take off")
        return element[1:-1]

    assert 50 < check_primitive(unwrap) < 200


def test_working_is_easy_to_test():
    assert multiply.worked(["4", "7"], "0123456789", n=3) == (
        ["1", "4", "1"],
        ["7 * 3 + 0 = 1 carry 2", "4 * 3 + 2 = 4 carry 1"],
    )


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"elements": {"alphabet": "( )", "source": {"name": "brackets", "pairs": 30_000_000}}}, "2,048 at most"),
        ({"transformations": {"F1": {"primitive": "repeat", "times": 1024}}, "chain": "F1 F1"}, "4,194,304 atoms"),
        ({"transformations": {"F1": {"primitive": "bubble_sort"}}, "elements": {"length": 4096}}, "1,024 atoms"),
    ],
)
def test_a_built_in_refuses_work_that_is_too_large(keys, message):
    with pytest.raises(SpecError, match=message):
        load({"chain": "F1", "size": 5} | keys)


def test_a_request_to_stop_is_no_fault_of_the_running_plugin(plugin, write):
    plugin("import signal\n@primitive\ndef mine(e):\n    signal.raise_signal(signal.SIGTERM)\n    return e")
    write("s.yaml", json.dumps(MINE))
    done = subprocess.run([*helpers.COMMAND, "run", "s.yaml", "--plugin", "p.py"], capture_output=True, text=True)
    assert (done.returncode, "failed" in done.stderr) == (143, False)


def test_new_atoms_in_a_result_suggest_elements_atoms(plugin):
    with pytest.raises(PluginError, match=r"elements\.atoms"):
        load(MINE, plugins=plugin("@primitive\ndef mine(e):\n    return ['yes']"))


def test_each_decorator_takes_a_name():
    for decorator in (edit, notation, alchemy_core.architecture, alchemy_core.metric, alchemy_core.elements):
        assert decorator(name="x")(lambda given: None).name == "x"


def test_a_sweep_takes_a_range_and_a_bad_p_is_one_error(alchemy, write):
    write("s.yaml", "chain: F1\nsweep: {elements.length: 3-4}")
    assert alchemy("preview s.yaml").out.count("records") == 2
    with pytest.raises(SpecError, match=r"\A[^\n]*at most 1[^\n]*\Z"):
        load({"chain": "F1 F2", "edits": {"mode": "slip", "p": 2}})


def test_the_docs_path_of_a_shipped_spec_works_outside_a_clone(alchemy):
    assert "the shipped spec F1F1F1" in alchemy("run specs/F1F1F1.yaml --set elements.length=1").err
    assert Path("data/F1F1F1.jsonl").is_file()
    alchemy("run specs/mine.yaml", status=2)
