"""An independent, per-record statement of the format, and small helpers that tests share."""

import json
import string
import sys
from pathlib import Path

LETTERS = list(string.ascii_uppercase)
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


def rot(n, alphabet=LETTERS):
    return lambda element: [alphabet[(alphabet.index(atom) + n) % len(alphabet)] for atom in element]


def shift(n):
    return lambda element: element[n % len(element) :] + element[: n % len(element)]


PUBLISHED = {"F1": rot(13), "F2": shift(1), "F3": lambda element: element[::-1]}


def apply(element, chain, functions=PUBLISHED):
    element = list(element)
    for name in chain:
        element = functions[name](element)
    return element


def record(element, chain, functions=PUBLISHED, cot=True):
    tokens = [f"[{name}]" for name in chain]
    steps = [" ".join(apply(element, chain[:done], functions) + tokens[done:]) for done in range(1, len(chain))]
    reasoning = " <think> ".join(steps) if cot else ""
    answer = " ".join(apply(element, chain, functions))
    instruction = "<think>" if reasoning else "<answer>"
    return {
        "input": " ".join([*element, *tokens, instruction]),
        "output": f"{reasoning} <answer> {answer}" if reasoning else answer,
        "element": " ".join(element),
        "transformation": " ".join(tokens),
        "instruction": instruction,
        "reasoning": reasoning,
        "answer": answer,
    }


def chain_of(row):
    return tuple(token[1:-1] for token in row["transformation"].split())


def read_rows(path):
    return [json.loads(line) for line in Path(path).read_bytes().splitlines()]


def write_rows(path, rows):
    Path(path).write_bytes("".join(json.dumps(row) + "\n" for row in rows).encode())
    return Path(path)


def make(split=None, plugins=(), **keys):
    """The dataset of a spec with these keys."""
    import alchemy_core

    Path("made.yaml").write_text(json.dumps(keys, ensure_ascii=False), encoding="utf-8")
    return alchemy_core.load("made.yaml", split, plugins=plugins)


def plugin(body, offered="mine"):
    imports = "import random\nimport numpy as np\nfrom typing import Literal\nfrom alchemy_core import *\n"
    return f"{imports}{body}\n@hookimpl\ndef alchemy_primitives():\n    return [{offered}]\n"


def files(folder="."):
    return sorted(path.as_posix() for path in Path(folder).rglob("*") if path.is_file())
