"""The small installable package that `alchemy plugins new` writes."""

import keyword
import re
from pathlib import Path

from alchemy_core.api.registry import Registry
from alchemy_core.errors import AlchemyError

_FILES = {
    "pyproject.toml": """\
[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"

[project]
name = "alchemy-{dashed}"
version = "0.1.0"
requires-python = ">=3.11"
# Install this beside Alchemy, which comes from its repository and so is not listed as a dependency.

[project.entry-points.alchemy]
{name} = "alchemy_{name}"

[tool.hatch.build.targets.wheel]
include = ["alchemy_{name}.py"]

[tool.pytest.ini_options]
pythonpath = ["."]
""",
    "alchemy_{name}.py": '''\
from collections.abc import Sequence

from alchemy_core import hookimpl, primitive


@primitive
def {name}(element: list[str], alphabet: Sequence[str], *, n: int = 2) -> list[str]:
    """Reverse the first n atoms."""
    return element[:n][::-1] + element[n:]


@hookimpl
def alchemy_primitives():
    return [{name}]
''',
    "test_{name}.py": """\
from alchemy_{name} import {name}

from alchemy_core import check_primitive


def test_example():
    assert {name}(["A", "B", "C"], "ABC", n=2) == ["B", "A", "C"]


def test_contract():
    assert check_primitive({name}) > 0
""",
    "{name}.yaml": """\
version: 1
elements: {{length: 3}}
transformations:
  G: {{primitive: {name}, n: 2}}
chain: [G, F1]
""",
}
_TAKEN = ("core", "plugins", "primitive", "hookimpl", "check_primitive", "alchemy_primitives", "list", "str", "int")


def new_plugin(name: str, parent: Path, registry: Registry) -> Path:
    """Write the package into a new folder, and return that."""
    identifier = name.replace("-", "_")
    if not re.fullmatch(r"[a-z](\w{0,60}[a-z0-9])?", identifier, re.ASCII) or keyword.iskeyword(identifier):
        raise AlchemyError(f'"{name}" cannot name a function; use lower-case letters, digits and _')
    if identifier in registry.primitives or identifier in _TAKEN:
        raise AlchemyError(f'the name "{identifier}" is taken; choose another')
    folder = parent / name
    if folder.exists():
        raise AlchemyError(f"{folder} exists already; choose another name")
    folder.mkdir(parents=True)
    for file, text in _FILES.items():
        content = text.format(name=identifier, dashed=identifier.replace("_", "-"))
        (folder / file.format(name=identifier)).write_text(content, encoding="utf-8")
    return folder
