"""The small installable package that `alchemy plugins new` writes.

`starters/KIND.txt` holds the module, the test and the spec for each kind of plugin. A line `--- FILE` begins each file.
The plugin's name replaces three words there: NAME as a Python name, DASHED with dashes, and TYPED as the user gave it.
"""

import builtins
import keyword
import re
from collections.abc import Collection
from pathlib import Path

from alchemy_core.errors import AlchemyError
from alchemy_core.plugin import OUR_PACKAGES
from alchemy_core.utils.wording import quote, suggest

_STARTERS = Path(__file__).with_name("starters")
_PROJECT = """\
--- pyproject.toml
[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"

[project]
name = "alchemy-DASHED"
version = "0.1.0"
requires-python = ">=3.11"
# Install this beside Alchemy, which comes from its repository and so is not listed as a dependency.

[project.entry-points.{group}]
NAME = "alchemy_NAME"

[tool.hatch.build.targets.wheel]
include = ["alchemy_NAME.py"]

[tool.pytest.ini_options]
pythonpath = ["."]
"""


def new_plugin(name: str, kind: str, parent: Path, taken: Collection[str]) -> Path:
    """Write the package into a new folder, and return that. `taken` has the names in use for this kind."""
    starter = _starter(kind)
    identifier = name.replace("-", "_")
    if not re.fullmatch(r"[a-z](\w{0,60}[a-z0-9])?", identifier, re.ASCII) or keyword.iskeyword(identifier):
        raise AlchemyError(f'"{name}" cannot name a function; use lower-case letters, digits and _')
    is_our_package = f"alchemy_{identifier}" in OUR_PACKAGES
    if is_our_package or name in taken or identifier in {*taken, *_names_used_in(starter)}:
        raise AlchemyError(f'the name "{name}" is taken; choose another')
    folder = parent / name
    if folder.exists():
        raise AlchemyError(f"{folder} exists already; choose another name")

    spellings = {"NAME": identifier, "DASHED": identifier.replace("_", "-"), "TYPED": name}
    filled = re.sub("|".join(spellings), lambda word: spellings[word[0]], starter)
    folder.mkdir(parents=True)
    for section in re.split("^--- ", filled, flags=re.MULTILINE)[1:]:
        file_name, content = section.split("\n", maxsplit=1)
        (folder / file_name).write_text(content, encoding="utf-8")
    return folder


def _starter(kind: str) -> str:
    """The text of all files of a package of this kind."""
    paths = {path.stem: path for path in sorted(_STARTERS.glob("*.txt"))}
    if kind not in paths:
        raise AlchemyError(f"unknown kind {quote(kind)}; {suggest(kind, paths)}")
    group = '"alchemy.commands"' if kind in ("command", "exporter") else "alchemy"
    return _PROJECT.format(group=group) + paths[kind].read_text(encoding="utf-8")


def _names_used_in(starter: str) -> set[str]:
    """The imports, variables and built-ins of a starter, which a function of the same name would hide."""
    imports = re.findall(r"\bimport (.*)", starter)
    imported = re.findall(r"\w+", " ".join(imports))
    variables = re.findall(r"^ +(\w+) = ", starter, re.MULTILINE)
    parameters = re.findall(r"^def (?:alchemy|test)_\w+\((\w+)", starter, re.MULTILINE)
    called = re.findall(r"(?<![.\w])(\w+)[(\[\]]", starter)
    return {*imported, *variables, *parameters, *set(called) & set(dir(builtins))}
