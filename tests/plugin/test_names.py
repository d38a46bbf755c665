"""Which of two plugins with one name is used."""

import json
import pickle
import subprocess
from pathlib import Path

import pytest

import helpers
from alchemy_core import PluginError, SpecError, load
from alchemy_core.plugin.registry import load_plugins

pytestmark = pytest.mark.usefixtures("one_process")

ABC = {"elements": {"length": 3, "positions": list("ABC")}}


def source(*names, result="element[:1]"):
    functions = "".join(f"@primitive\ndef {name}(element):\n    return {result}\n" for name in names)
    return f"from alchemy_core import primitive\n{functions}"


def spec(name, chain="G"):
    return ABC | {"transformations": {"G": {"primitive": name}}, "chain": chain}


def preview(env, name, *options):
    Path("s.yaml").write_text(json.dumps(spec(name)))
    return subprocess.run([*helpers.COMMAND, "preview", "s.yaml", *options], env=env, capture_output=True, text=True)


@pytest.mark.parametrize("name", ["add", "sort", "reverse", "rot", "shift"])
def test_a_users_primitive_wins(write, name):
    assert load(spec(name), plugins=write("p.py", source(name)))[0]["answer"] == "A"


def test_a_users_template_wins(write):
    write("p.py", "from alchemy_core import template\n@template\ndef named(steps):\n    return 'mine'")
    assert load({"chain": "F1 F2", "template": "named"}, plugins="p.py")[0]["reasoning"] == "mine"


def test_the_predefined_transformations_keep_their_meanings(write):
    write("p.py", source("rot", "shift", "reverse"))
    chain = ABC | {"chain": "F1 F2 F3", "transformations": {"F2": {"n": 2}}}
    with_plugin, without = load(chain, plugins="p.py"), load(chain)
    assert with_plugin[0]["answer"] == "O N P"
    assert with_plugin.fingerprint == without.fingerprint


def test_a_manifest_names_the_users_primitive_beside_the_built_in(alchemy, write):
    write("p.py", source("reverse"))
    write("s.yaml", json.dumps(spec("reverse", "F3 G")))
    alchemy("run s.yaml --plugin p.py")
    assert helpers.read_rows("data/s.jsonl")[0]["output"] == "C B A [G] <answer> C"
    manifest = json.loads(Path("data/.s.jsonl.manifest").read_text())
    assert manifest["plugins"]["primitive reverse"]["plugin"] == "p.py"
    alchemy("validate data/s.jsonl --plugin p.py")
    assert load_plugins().missing_plugins(manifest["plugins"]) == ["primitive reverse of p.py"]


@pytest.mark.parametrize("name", ["sort", "reverse", "bubble_sort"])
def test_data_of_a_built_in_stays_valid_once_a_plugin_has_its_name(alchemy, write, name):
    write("s.yaml", json.dumps(spec(name)))
    alchemy("run s.yaml")
    write("p.py", source(name))
    assert alchemy("validate data/s.jsonl --plugin p.py --json").json["valid"]
    stored = json.loads(Path("data/.s.jsonl.manifest").read_text())["plugins"]
    in_a_worker = pickle.loads(pickle.dumps(load_plugins("p.py").as_stored(stored)))
    assert in_a_worker.primitives[name] is in_a_worker.built_in(f"primitive {name}")


def test_a_given_file_wins_over_its_installed_copy(write):
    env = helpers.install("site", "theirs", source("mine"))
    same = preview(env, "mine", "--plugin", "site/theirs.py")
    assert (same.stdout.splitlines()[-1].split("->")[1], same.stderr) == ("  A", "")
    write("theirs.py", source("mine", result="element[-1:]"))
    assert preview(env, "mine", "--plugin", "theirs.py").stdout.endswith("->  C\n")


def test_two_given_plugins_of_one_name_stop_only_the_specs_that_name_it(write, caplog):
    plugins = [write("a.py", source("reverse")), write("b.py", source("reverse"))]
    assert load(spec("sort", "F3"), plugins=plugins)[0]["answer"] == "C B A"
    assert not caplog.text
    with pytest.raises(SpecError, match=r'two primitives are named "reverse", in a\.py and in b\.py'):
        load(spec("reverse"), plugins=plugins)


def test_no_built_in_stands_in_for_a_plugin_that_fails_to_import(write):
    broken = "import no_such_module\n" + source("sort")
    with pytest.raises(PluginError, match=r"p\.py failed to import.*no_such_module"):
        load(spec("sort"), plugins=write("p.py", broken))
    done = preview(helpers.install("site", "theirs", broken), "sort")
    assert done.returncode == 2
    assert "the primitive sort cannot be used" in done.stderr
