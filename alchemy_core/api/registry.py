"""Finding plugins, and remembering where each primitive and template came from."""

import hashlib
import inspect
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache, partial
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import Any, TypeAlias

import pluggy

from alchemy_core.api import hooks
from alchemy_core.api.primitives import Primitive
from alchemy_core.api.templates import Template
from alchemy_core.errors import PluginError, log, suggest

StrPath: TypeAlias = str | Path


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


@dataclass(eq=False)
class Registry:
    """Every primitive and template that can be used, and the plugins that failed to import."""

    files: tuple[PluginFile, ...]
    primitives: dict[str, Primitive] = field(default_factory=dict)
    templates: dict[str, Template] = field(default_factory=dict)
    origins: dict[Primitive | Template, Origin] = field(default_factory=dict)
    broken: list[str] = field(default_factory=list)

    def __reduce__(self) -> tuple[Any, ...]:
        return _discover, (self.files,)

    def unknown(self, kind: str, name: str) -> str:
        """The message for a primitive or template that no plugin offers."""
        known = self.primitives if kind == "primitive" else self.templates
        where = f"It may be in {', '.join(self.broken)}, which failed to import" if self.broken else ""
        return f'unknown {kind} "{name}"; {suggest(name, known)} ({where or "Give your own with --plugin FILE.py"})'


def load_plugins(paths: Iterable[StrPath] = ()) -> Registry:
    """Load the installed plugins and the given files."""
    files = {}
    for path in map(Path, paths):
        if not path.is_file():
            raise PluginError(f"{path}: no such plugin file")
        files[path.resolve()] = PluginFile(str(path), path.read_bytes())
    return _discover(tuple(files.values()))


def describe_failure(error: BaseException, filename: str | None) -> str:
    """An exception in one line, ending with the last line of `filename` that it passed through."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == filename]
    text = str(error) if isinstance(error, PluginError) else f"{type(error).__name__}: {error}"
    return f"{text}\n  {frames[-1].filename}:{frames[-1].lineno}: {frames[-1].line}" if frames else text


def summary(item: Primitive | Template) -> str:
    return (inspect.getdoc(item.function) or "").partition("\n")[0]


@cache
def _discover(files: tuple[PluginFile, ...]) -> Registry:
    registry = Registry(files)
    for label, load, origin in _candidates(files):
        try:
            module = load()
        except (Exception, SystemExit) as error:
            log.warning("the plugin %s failed to import: %s", label, describe_failure(error, label))
            registry.broken.append(label)
        else:
            _register(registry, module, label, origin(module))
    return registry


def _candidates(files: tuple[PluginFile, ...]) -> Iterator[tuple[str, Callable[[], Any], Callable[[Any], Origin]]]:
    # pluggy's own loader would stop at the first failure, and skip a second entry point of the same name.
    for point in entry_points(group="alchemy"):
        name, version = (point.dist.name, point.dist.version) if point.dist else (point.name, None)
        yield f"{name} ({point.value})", point.load, partial(_installed_origin, name, version)
    for file in files:
        yield file.path, file.load, partial(_file_origin, file)


def _installed_origin(name: str, version: str | None, module: Any) -> Origin:
    path = Path(getattr(module, "__file__", None) or "")
    return Origin(name, version, _digest(path.read_bytes()) if path.is_file() else None)


def _file_origin(file: PluginFile, module: Any) -> Origin:
    return Origin(Path(file.path).name, None, _digest(file.source))


def _digest(source: bytes) -> str:
    return hashlib.sha256(b"\n".join(source.splitlines())).hexdigest()[:16]


def _register(registry: Registry, module: Any, label: str, origin: Origin) -> None:
    manager = pluggy.PluginManager("alchemy")
    manager.add_hookspecs(hooks)
    try:
        manager.register(module, label)
        manager.check_pending()
        offers = [*manager.hook.alchemy_primitives()], [*manager.hook.alchemy_templates()]
    except pluggy.PluginValidationError as error:
        raise PluginError(
            f"plugin {label}: {str(error).partition(' in plugin <')[0]}\n"
            "  the hooks are alchemy_primitives() and alchemy_templates()"
        ) from None
    except Exception as error:
        failure = describe_failure(error, getattr(module, "__file__", None))
        raise PluginError(f"plugin {label}: a hook raised {failure}") from None
    if not any(offers):
        raise PluginError(
            f"plugin {label} offers nothing; add `@hookimpl def alchemy_primitives(): return [your_primitive]`"
        )
    tables: dict[Any, dict[str, Any]] = {Primitive: registry.primitives, Template: registry.templates}
    for results, (kind, known) in zip(offers, tables.items(), strict=True):
        word = kind.__name__.lower()
        for result in results:
            items = list(result) if isinstance(result, Iterable) else [None]
            for item in items:
                if not isinstance(item, kind):
                    raise PluginError(f"plugin {label}: alchemy_{word}s must return a list of @{word} functions")
                if item.name in known:
                    other = registry.origins[known[item.name]].plugin
                    raise PluginError(f'two {word}s are named "{item.name}", in {other} and in {label}; rename one')
                known[item.name] = item
                registry.origins[item] = origin
