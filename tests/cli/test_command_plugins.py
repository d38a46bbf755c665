"""Commands and exporters from installed packages."""

import json
import subprocess
import sys
import tomllib
from importlib.metadata import EntryPoint
from pathlib import Path

import pytest

from alchemy_core.cli import host
from helpers import COMMAND, files, install, read_rows

HEAD = "from alchemy_core import hookimpl\nfrom alchemy_core.cli import add_exporter\n"


@pytest.fixture
def installed(monkeypatch):
    """Make this process take a module for an installed one with commands."""

    def call(folder, module):
        monkeypatch.syspath_prepend(folder)
        monkeypatch.delitem(sys.modules, module, raising=False)
        points = [EntryPoint(module, module, "alchemy.commands"), *host.installed_commands()]
        monkeypatch.setattr(host, "installed_commands", lambda: points)

    return call


@pytest.fixture
def exporter(alchemy, installed):
    alchemy("plugins new pairs --kind exporter")
    installed("pairs", "alchemy_pairs")


@pytest.mark.parametrize(("kind", "printed"), [("command", "100 records, such as"), ("exporter", "Wrote my_own.jsonl")])
def test_a_new_package_works_as_its_next_steps_say(alchemy, kind, printed):
    last_step = alchemy(f"plugins new my_own --kind {kind}").out.splitlines()[-1].split()
    (group,) = tomllib.loads(Path("my_own/pyproject.toml").read_text())["project"]["entry-points"]
    environment = install("site", "alchemy_my_own", Path("my_own/alchemy_my_own.py").read_text(), group)
    done = subprocess.run([*COMMAND, *last_step[1:]], cwd="my_own", env=environment, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.startswith(printed)
    subprocess.run([sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider"], cwd="my_own", check=True)


@pytest.mark.parametrize("arguments", ["run --kind command", "lm-eval --kind exporter", "app --kind command", "models"])
def test_a_name_in_use_is_refused(alchemy, arguments):
    assert "is taken" in alchemy(f"plugins new {arguments}", status=2).err
    assert files() == []


@pytest.mark.parametrize("spec", ["chain: F1 F2", "task: {name: trees}"])
def test_an_exporter_takes_a_spec_or_its_file(alchemy, exporter, write, spec):
    spec = write("spec.yaml", spec)
    alchemy(f"run {spec} --set size=5 -o records.jsonl")
    alchemy("export pairs records.jsonl -o from_file.jsonl")
    streamed = alchemy(f"export pairs {spec} --set size=5 -o -").out
    wanted = [{"question": row["input"], "answer": row["answer"]} for row in read_rows("records.jsonl")]
    assert read_rows("from_file.jsonl") == list(map(json.loads, streamed.splitlines())) == wanted


def test_an_exporter_never_replaces_its_input_or_leaves_half_a_file(alchemy, exporter, write):
    alchemy("run F1F2 --set size=5 -o records.jsonl")
    assert "also an input" in alchemy("export pairs records.jsonl -o records.jsonl", status=2).err
    write("cut.jsonl", Path("records.jsonl").read_bytes()[:-20])
    write("old.jsonl", "old")
    assert alchemy("export pairs cut.jsonl -o old.jsonl", status=None).status
    assert Path("old.jsonl").read_text() == "old"


def test_a_users_command_replaces_ours_of_the_same_name(alchemy, installed, write):
    names = ["mix", "train", "specs", "report"]
    hook = f"@hookimpl\ndef alchemy_commands(app):\n    for name in {names}:\n        app.command(name)(mine)\n"
    write("site/my_mix.py", f"{HEAD}def mine():\n    'My own.'\n    print('mine')\n{hook}")
    installed("site", "my_mix")
    assert {alchemy(name).out for name in names} == {"mine\n"}
    assert alchemy("--help").out.count("My own.") == len(names)


def test_the_shell_completes_a_users_commands(alchemy, exporter, installed, complete):
    alchemy("plugins new count --kind command")
    installed("count", "alchemy_count")
    assert complete("co") == ["compare", "count"]
    assert complete("count --s") == ["--split"]
    assert complete("export p") == ["pairs"]
    assert complete("export pairs tasks/ci") == ["tasks/cipher"]


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import no_such_module", "no_such_module"),
        ("@hookimpl\ndef alchemy_comands(app): pass", "alchemy_comands"),
        ("def alchemy_commands(app): pass", "@hookimpl"),
        ("def odd(value: 'Missing'): pass\n@hookimpl\ndef alchemy_commands(app): app.command()(odd)", "Missing"),
    ],
)
def test_a_faulty_plugin_stops_no_other_command(alchemy, installed, write, source, cause):
    write("site/faulty.py", HEAD + source)
    installed("site", "faulty")
    result = alchemy("preview F1")
    assert "456,976 records" in result.out
    assert "the commands of faulty are left out" in result.err
    assert cause in result.err
