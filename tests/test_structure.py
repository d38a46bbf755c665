"""The core stays easy to find one's way in."""

import ast
from collections import defaultdict
from graphlib import CycleError, TopologicalSorter

import pytest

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


def test_no_class_name_has_two_meanings(modules):
    homes = defaultdict(list)
    for name, nodes in modules.items():
        for node in nodes:
            if isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
                homes[node.name].append(name)
    assert {name: found for name, found in homes.items() if len(found) > 1} == {}
