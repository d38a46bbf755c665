"""Plugins as files with helpers beside them, and as objects from a notebook."""

import json
import os
import shutil
import subprocess
import sys
from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType

import pytest

import alchemy_core
import helpers
from alchemy_core import PluginError, load, primitive, template
from alchemy_core.files.jobs import run as jobs
from alchemy_core.plugin.registry import load_plugins

SPEC = {"transformations": {"G": {"primitive": "mine"}}, "chain": "G", "elements": {"alphabet": "A-C", "length": 2}}
NOTEBOOK = """
import functools, re
from alchemy_core import primitive
VOWELS, PATTERN, STEP = {"A", "E", "I"}, re.compile("A"), 1
class Turner:
    def turn(self, element):
        return element[::step()]
@functools.cache
def step():
    return STEP
@primitive
def mine(element, alphabet):
    return Turner().turn(element) if VOWELS and PATTERN else element
"""


def answer(plugins):
    return load(SPEC, plugins=plugins)[1]["answer"]


def digest(plugins):
    registry = load_plugins(plugins)
    return registry.origins[registry.primitives["mine"]].digest


def cell(source, name="cell"):
    module = ModuleType("notebook")
    exec(compile(source, name, "exec"), vars(module))
    return module


def using(imports, turn):
    body = f"@primitive(vectorized=True)\ndef mine(b, a):\n    {imports}\n    return b[:, :: {turn}]"
    return helpers.plugin(body)


@pytest.mark.parametrize(
    ("imports", "name", "file"),
    [
        ("import helper", "helper.STEP", "helper.py"),
        ("from helper import STEP", "STEP", "helper.py"),
        ("from . import helper", "helper.STEP", "helper.py"),
        ("import lib.helper", "lib.helper.STEP", "lib/helper.py"),
        ("from package import STEP", "STEP", "package/inner.py"),
        ("from first import STEP", "STEP", "helper.py"),
    ],
)
def test_an_edit_of_a_helper_beside_a_plugin_counts_at_once(write, imports, name, file):
    path = write("code/p.py", using(imports, name))
    write("code/package/__init__.py", "from .inner import STEP")
    write("code/first.py", "from helper import STEP")
    found = []
    for step in (1, -1):
        write(f"code/{file}", f"STEP = {step}")
        found.append((answer(path), digest(path)))
    assert [text for text, _ in found] == ["A B", "B A"]
    assert found[0][1] != found[1][1]


def test_two_plugins_may_each_have_a_helper_of_one_name(write):
    for folder, step in (("a", 1), ("b", -1)):
        write(f"{folder}/p.py", using("import utils", "utils.STEP").replace("mine", folder * 2))
        write(f"{folder}/utils.py", f"STEP = {step}")
    spec = SPEC | {"transformations": {"G": {"primitive": "aa"}, "H": {"primitive": "bb"}}, "chain": "G H"}
    assert load(spec, plugins=["a/p.py", "b/p.py"])[1]["output"] == "A B [H] <answer> B A"


def test_a_file_beside_a_plugin_hides_no_library(write):
    path = write("p.py", using("import json", "json.loads('-1')"))
    for name in ("json.py", "numpy.py"):
        write(name, "raise ValueError")
    assert answer(path) == "B A"


def test_a_digest_goes_by_neither_folder_nor_line_ends(write):
    for folder, end in (("a", b"\n"), ("b", b"\r\n")):
        write(f"{folder}/p.py", using("import helper", "helper.STEP"))
        write(f"{folder}/helper.py", b"STEP = 1" + end)
    assert digest("a/p.py") == digest("b/p.py")


def test_an_installed_plugins_digest_covers_its_helper(write):
    env = helpers.install("site", "theirs", using("import turns", "turns.STEP"))
    digests = set()
    for comment in ("", "# edited"):
        write("site/turns.py", f"STEP = 1 {comment}")
        write("s.yaml", json.dumps(SPEC))
        subprocess.run([*helpers.COMMAND, "run", "s.yaml"], env=env, check=True)
        digests.add(json.loads(Path("data/.s.jsonl.manifest").read_text())["plugins"]["primitive mine"]["digest"])
    assert len(digests) == 2


def test_a_comment_in_a_built_in_or_a_new_version_makes_no_other_job(write):
    job = [*helpers.COMMAND, "run", "F1F2", "--set", "elements.length=1", "--shards", "2"]
    subprocess.run(job, check=True)
    shutil.copytree(helpers.ROOT / "plugins", "site")
    for path in Path("site/alchemy_plugins").glob("*.py"):
        path.write_text(path.read_text() + "# A comment.\n")
    points = "".join(f"{point.name} = {point.value}\n" for point in entry_points(group="alchemy"))
    write("site/alchemy_core-9.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: alchemy-core\nVersion: 9.0\n")
    write("site/alchemy_core-9.0.dist-info/entry_points.txt", f"[alchemy]\n{points}")
    env = os.environ | {"PYTHONPATH": os.pathsep.join(["site", str(helpers.ROOT)])}
    again = subprocess.check_output([*job, "--json"], env=env)
    assert [file["skipped"] for file in json.loads(again)["files"]] == [True, True]


@pytest.mark.parametrize("given", [lambda module: module, lambda module: module.mine, lambda module: [module.mine]])
@pytest.mark.usefixtures("one_process")
def test_a_function_or_its_module_is_a_plugin(given):
    assert answer(given(cell(NOTEBOOK.replace('("A"), 1', '("A"), -1')))) == "B A"


HOOKLESS = """
from functools import partial
from alchemy_core import primitive, template
from alchemy_plugins.primitives import rot
from other import cut, theirs
mine = alias = primitive(partial(cut, step=-1), name="mine")
@template
def counted(steps):
    return f"{len(steps)} steps"
"""


@pytest.mark.usefixtures("one_process")
def test_a_module_without_hooks_offers_what_it_defines(write):
    cut = "def cut(element, *, step: int):\n    return element[::step]"
    write("other.py", f"from alchemy_core import primitive\ntheirs = primitive(lambda e: e, name='theirs')\n{cut}")
    registry = load_plugins([write("p.py", HOOKLESS), "other.py"])
    own = [offer.name for offer, origin in registry.origins.items() if origin.plugin == "p.py"]
    assert own == ["mine", "counted"]
    assert answer("p.py") == "B A"


@pytest.mark.usefixtures("one_process")
def test_a_module_that_defines_nothing_offers_what_it_imports(write):
    write("inner.py", NOTEBOOK)
    assert answer(write("p.py", "from inner import mine")) == "A B"


def test_a_template_is_a_plugin():
    @template
    def counted(steps):
        return f"{len(steps)} steps"

    assert load("F1F2", overrides={"template": "counted"}, plugins=counted)[0]["reasoning"] == "2 steps"


@pytest.mark.parametrize(
    ("old", "new"),
    [("else element", "else element[1:]"), ('("A"), 1', '("A"), 2'), ("[::step()]", "[step():]"), ('("A")', '("B")')],
)
def test_redefining_anything_that_a_function_uses_changes_its_digest(old, new):
    assert digest(cell(NOTEBOOK).mine) != digest(cell(NOTEBOOK.replace(old, new)).mine)


def test_the_same_cell_in_another_session_finds_its_shards_done(write):
    job = f"import alchemy_core\nprint(alchemy_core.run({SPEC}, plugins=mine, shards=2)[0].skipped)"
    runs = [[sys.executable, write(name, blank + NOTEBOOK + job)] for name, blank in (("a.py", ""), ("b.py", "#\n"))]
    assert [subprocess.check_output(command, text=True) for command in runs] == ["False\n", "True\n"]


def test_a_later_cell_changes_no_dataset():
    module = cell("STEP = -1\n" + using("pass", "STEP"))
    dataset = load(SPEC, plugins=module)
    module.STEP = 1
    assert dataset[1]["answer"] == "B A"


@pytest.mark.usefixtures("one_process")
def test_a_later_cell_reaches_a_class_that_was_given_before():
    module = cell(NOTEBOOK)
    assert answer(module.mine) == "A B"
    module.STEP = -1
    module.step.cache_clear()
    assert module.Turner().turn("AB") == "BA"
    assert answer(module.mine) == "B A"


def test_a_digest_stays_while_the_session_goes_on(monkeypatch):
    source = NOTEBOOK.replace("functools, re", "functools, re, json").replace("VOWELS and", "json.tool and")
    module = cell(source)
    monkeypatch.delitem(sys.modules, "json.tool", raising=False)
    before = digest(module.mine)
    import_module("json.tool")
    assert digest(module.mine) == before == digest(cell("\n" + source, "later cell").mine)


def test_an_edit_of_a_module_that_a_function_uses_changes_its_digest(write, monkeypatch):
    monkeypatch.syspath_prepend(".")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    found = []
    for step in (1, -1):
        write("stepping.py", f"def step():\n    return {step}")
        monkeypatch.delitem(sys.modules, "stepping", raising=False)
        mine = cell("import stepping\n" + using("pass", "stepping.step()")).mine
        found.append((answer(mine), digest(mine)))
    assert [text for text, _ in found] == ["A B", "B A"]
    assert found[0][1] != found[1][1]


def test_a_helper_reads_a_changed_data_file_again(write):
    write("helper.py", "STEP = int(open('step.txt').read())")
    path = write("p.py", "import helper\nALCHEMY_FILES = 'step.txt'\n" + using("pass", "helper.STEP"))
    for step, expected in (("1", "A B"), ("-1", "B A")):
        write("step.txt", step)
        assert answer(path) == expected


def test_objects_and_helpers_reach_worker_processes(write, monkeypatch):
    monkeypatch.setattr(jobs, "_PROCESS_RECORDS", 1)
    write("code/helper.py", "turn = lambda element: element[::-1]")
    write(
        "code/p.py",
        helpers.plugin("from helper import turn\n@primitive\ndef other(e, a):\n    return turn(e)", "other"),
    )
    spec = SPEC | {"transformations": {"G": {"primitive": "mine"}, "H": {"primitive": "other"}}, "chain": "G H"}
    (written,) = alchemy_core.run(spec, plugins=[cell(NOTEBOOK).mine, "code/p.py"], workers=2)
    assert helpers.read_rows(written.path)[1]["answer"] == "B A"


def test_a_plain_function_is_told_of_the_decorators():
    with pytest.raises(PluginError, match=r"sorted is no plugin.*@primitive"):
        load("F1", plugins=[sorted])


def test_a_function_that_cannot_travel_says_so():
    unpicklable = (atom for atom in "A")

    @primitive
    def mine(element, alphabet):
        return element if unpicklable else []

    with pytest.raises(PluginError, match="mine cannot be sent to other processes"):
        answer(mine)
