"""The small installable package that `alchemy plugins new` writes.

`starters/KIND.txt` holds the module, the test and the spec for each kind of plugin. NAME stands for the plugin's name.
"""

import builtins
import keyword
import re
from pathlib import Path

from alchemy_core.errors import AlchemyError
from alchemy_core.plugin import Registry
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

[project.entry-points.alchemy]
NAME = "alchemy_NAME"

[tool.hatch.build.targets.wheel]
include = ["alchemy_NAME.py"]

[tool.pytest.ini_options]
pythonpath = ["."]
"""


def new_plugin(name: str, kind: str, parent: Path, registry: Registry) -> Path:
    """Write the package into a new folder, and return that."""
    identifier = name.replace("-", "_")
    starters = {path.stem: path for path in sorted(_STARTERS.glob("*.txt"))}
    if kind not in starters:
        raise AlchemyError(f"unknown kind {quote(kind)}; {suggest(kind, starters)}")
    if not re.fullmatch(r"[a-z](\w{0,60}[a-z0-9])?", identifier, re.ASCII) or keyword.iskeyword(identifier):
        raise AlchemyError(f'"{name}" cannot name a function; use lower-case letters, digits and _')
    text = _PROJECT + starters[kind].read_text(encoding="utf-8")
    taken = {"core", "plugins", *(offer.name for offer in registry.origins if offer.kind == kind)}
    taken.update(re.findall(r"\w+", " ".join(re.findall(r"\bimport .*|^ +\w+ = ", text, re.M))))
    taken.update(word for word in re.findall(r"(?<![.\w])(\w+)[(\[\]]", text) if hasattr(builtins, word))
    if identifier in taken:
        raise AlchemyError(f'the name "{identifier}" is taken; choose another')
    folder = parent / name
    if folder.exists():
        raise AlchemyError(f"{folder} exists already; choose another name")
    folder.mkdir(parents=True)
    names = {"NAME": identifier, "DASHED": identifier.replace("_", "-")}
    _, *parts = re.split(r"^--- (.*)\n", re.sub("NAME|DASHED", lambda found: names[found[0]], text), flags=re.M)
    for file, content in zip(parts[::2], parts[1::2], strict=True):
        (folder / file).write_text(content, encoding="utf-8")
    return folder
