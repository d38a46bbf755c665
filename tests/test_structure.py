"""The core stays easy to find one's way in."""

import ast
import re
from collections import defaultdict
from graphlib import CycleError, TopologicalSorter
from importlib import import_module

import pytest

from alchemy_core.utils.doors import listed_names
from helpers import ROOT


@pytest.fixture(scope="module")
def modules():
    """All nodes of each module, by its name."""
    modules = {}
    for path in (ROOT / "alchemy_core").rglob("*.py"):
        name = ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
        modules[name] = list(ast.walk(ast.parse(path.read_bytes())))
    return modules


def imported_by(node, modules):
    if isinstance(node, ast.Import):
        return [alias.name for alias in node.names]
    if isinstance(node, ast.ImportFrom):
        assert not node.level, "imports are absolute"
        names = (f"{node.module}.{alias.name}" for alias in node.names)
        return [name if name in modules else node.module for name in names]
    return []


def test_no_files_import_each_other_in_a_circle(modules):
    """Unlike `lint-imports`, this counts imports that are only for annotations."""
    graph = {name: {other for node in nodes for other in imported_by(node, modules)} for name, nodes in modules.items()}
    assert "alchemy_core.utils.arrays.rows" in graph["alchemy_core.records.chains.engine"]
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        pytest.fail(" is imported by ".join(error.args[1]))


def test_each_name_in_a_door_is_used_outside(modules):
    """A name stays in a door only while another folder, a plugin or a starter imports it, or it is public."""
    texts = [path.read_text() for path in (ROOT / "plugins").rglob("*.py")]
    trees = [ast.walk(ast.parse(text)) for text in texts]
    used = set()
    for nodes in [*modules.values(), *trees]:
        for node in nodes:
            if isinstance(node, ast.ImportFrom):
                used.update((node.module, alias.name) for alias in node.names)
    for starter in (ROOT / "alchemy_core").rglob("*.txt"):
        used.update(re.findall(r"from (\S+) import (\w+)", starter.read_text()))

    for folder in ("plugin", "spec", "records", "files", "evaluate", "check", "cli", "lab"):
        door = import_module(f"alchemy_core.{folder}")
        private = listed_names(door).keys() - set(getattr(door, "__all__", ()))
        assert [name for name in private if (door.__name__, name) not in used] == []
        # Importing a module of the same name would replace the name in its package.
        assert [name for name in listed_names(door) if f"{door.__name__}.{name}" in modules] == []


def test_the_files_that_the_architecture_names_exist():
    text = (ROOT / "docs" / "architecture.md").read_text()
    named = re.findall(r"`(\w+/[\w/.]*)`", text)
    assert len(named) > 30
    assert [name for name in named if not (ROOT / name).exists() and not (ROOT / "alchemy_core" / name).exists()] == []


def test_no_class_name_has_two_meanings(modules):
    homes = defaultdict(list)
    for name, nodes in modules.items():
        for node in nodes:
            if isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
                homes[node.name].append(name)
    assert {name: found for name, found in homes.items() if len(found) > 1} == {}
