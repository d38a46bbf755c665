"""Finding plugins, and telling one state of their code from another."""

import hashlib
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import Any, TypeAlias

from alchemy_core.errors import PluginError

StrPath: TypeAlias = str | Path
Plugins: TypeAlias = Iterable[StrPath]


@dataclass(frozen=True)
class PluginFile:
    """A plugin given by path. It carries its source, so that it reaches workers on other machines."""

    path: str
    source: bytes = field(repr=False)

    def load(self) -> ModuleType:
        module = ModuleType(f"alchemy_plugin_{_digest(self.source)}")
        module.__file__ = self.path
        sys.modules[module.__name__] = module  # dataclasses look their module up
        exec(compile(self.source, self.path, "exec"), module.__dict__)
        return module


@dataclass(frozen=True)
class Origin:
    """The plugin behind a primitive or template. `digest` notices edits that no version number records."""

    plugin: str
    version: str | None
    digest: str | None


@dataclass(frozen=True)
class Candidate:
    """A plugin that is yet to be imported. `origin` describes what `load` returned."""

    label: str
    load: Callable[[], object]
    origin: Callable[[object], Origin]


def given_plugins(plugins: Plugins) -> tuple[PluginFile, ...]:
    """The plugins that a caller named, in a form that can be hashed and sent to workers."""
    files = {}
    for path in map(Path, plugins):
        if not path.is_file():
            raise PluginError(f"{path}: no such plugin file")
        files[path.resolve()] = PluginFile(str(path), path.read_bytes())
    return tuple(files.values())


def candidates(given: tuple[PluginFile, ...]) -> Iterator[Candidate]:
    """The installed plugins, and then the given ones."""
    # pluggy's own loader would stop at the first failure, and skip a second entry point of the same name.
    for point in entry_points(group="alchemy"):
        name, version = (point.dist.name, point.dist.version) if point.dist else (point.name, None)
        yield Candidate(f"{name} ({point.value})", point.load, partial(_installed_origin, name, version))
    for file in given:
        yield Candidate(file.path, file.load, partial(_file_origin, file))


def _installed_origin(name: str, version: str | None, module: Any) -> Origin:
    path = Path(getattr(module, "__file__", None) or "")
    return Origin(name, version, _digest(path.read_bytes()) if path.is_file() else None)


def _file_origin(file: PluginFile, module: Any) -> Origin:
    return Origin(Path(file.path).name, None, _digest(file.source))


def _digest(source: bytes) -> str:
    return hashlib.sha256(b"\n".join(source.splitlines())).hexdigest()[:16]
