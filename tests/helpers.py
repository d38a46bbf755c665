"""What tests share: paths, small plugins, and reading and writing rows."""

import json
import os
import sys
import time
from pathlib import Path

import typer

import alchemy_core
from alchemy_core.cli.host import build_app

ROOT = Path(__file__).parent.parent
REFERENCE = ROOT / "tests" / "reference"
COMMAND = [sys.executable, "-m", "alchemy_core"]

DESIGN_PLUGIN = '''
from collections.abc import Sequence

from alchemy_core import Batch, hookimpl, primitive


@primitive
def drop_repeats(element: list[str], alphabet: Sequence[str]) -> list[str]:
    """Keep the first occurrence of each atom."""
    return list(dict.fromkeys(element))


@primitive(vectorized=True)
def affine(batch: Batch, alphabet: Sequence[str], *, a: int = 1, b: int = 0) -> Batch:
    """Map the atom at index i to the one at a * i + b."""
    return (a * batch + b) % len(alphabet)


@hookimpl
def alchemy_primitives():
    return [drop_repeats, affine]
'''


def read_rows(path):
    return [json.loads(line) for line in Path(path).read_bytes().splitlines()]


def write_rows(path, rows):
    Path(path).write_bytes("".join(json.dumps(row) + "\n" for row in rows).encode())
    return Path(path)


def make(split=None, plugins=(), **keys):
    """The dataset of a spec with these keys."""

    Path("made.yaml").write_text(json.dumps(keys, ensure_ascii=False), encoding="utf-8")
    return alchemy_core.load("made.yaml", split, plugins=plugins)


def plugin(body, offered="mine"):
    imports = "import random\nimport numpy as np\nfrom typing import Literal\nfrom alchemy_core import *\n"
    return f"{imports}{body}\n@hookimpl\ndef alchemy_primitives():\n    return [{offered}]\n"


def files(folder="."):
    return sorted(path.as_posix() for path in Path(folder).rglob("*") if path.is_file())


def commands(command=None, path=()):
    command = command or typer.main.get_command(build_app())
    if not hasattr(command, "commands"):
        return {path: command}
    return {key: own for name, sub in command.commands.items() for key, own in commands(sub, (*path, name)).items()}


def joined(pattern):
    return b"".join(path.read_bytes() for path in sorted(Path().glob(pattern)))


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def install(folder, name, source, group="alchemy"):
    """A distribution with an entry point, visible to processes that get the returned environment."""
    info = Path(folder, f"{name}-1.0.dist-info")
    info.mkdir(parents=True)
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(f"[{group}]\nplugin = {name}\n")
    Path(folder, f"{name}.py").write_text(source)
    return os.environ | {
        "PYTHONPATH": os.pathsep.join([str(Path(folder).resolve()), *filter(None, [os.getenv("PYTHONPATH")])])
    }


def diagnose(outputs, rows, spec="made.yaml", plugins=()):
    """The diagnosis of these outputs, one for each record."""
    labels, prompts = [row["output"] for row in rows], [row["input"] for row in rows]
    return alchemy_core.score(outputs, labels, prompts, spec=spec, plugins=plugins)["diagnosis"]
