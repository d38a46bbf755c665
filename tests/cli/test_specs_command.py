"""`alchemy specs`, and the messages that point to it."""

import subprocess
import sys
from pathlib import Path

import pytest

from alchemy_core.spec import Loader
from helpers import ROOT


def test_it_lists_each_shipped_spec_with_its_description(alchemy):
    specs = {spec["name"]: spec for spec in alchemy("specs --json").json["specs"]}
    assert {Path(spec["path"]) for spec in specs.values()} == set((ROOT / "specs").rglob("*.yaml"))
    assert all(spec["description"] for spec in specs.values())
    for name in ("F1F2", "experiments/quickstart"):
        assert specs[name]["description"] == Loader().one(name).description

    text = alchemy("specs").unwrapped
    assert all(f"{name} {spec['description']}" in text for name, spec in specs.items())


def test_it_imports_no_numpy():
    script = "import sys; sys.modules['numpy'] = None; from alchemy_core.cli import main; main()"
    done = subprocess.run([sys.executable, "-c", script, "specs"], capture_output=True, text=True)
    assert (done.returncode, done.stderr, "tasks/paths" in done.stdout) == (0, "", True)


@pytest.mark.parametrize("command", ["preview", "validate"])
@pytest.mark.parametrize(
    ("name", "guess"),
    [
        ("zzz", ""),
        ("f1f2", 'did you mean "F1F2"? '),
        ("format", 'did you mean "experiments/format" or "shifts/format"? '),
    ],
)
def test_an_unknown_spec_points_to_it(alchemy, command, name, guess):
    assert f"no such spec; {guess}`alchemy specs` lists" in alchemy(f"{command} {name}", status=2).err
