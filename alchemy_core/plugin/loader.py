"""Finding plugins, and telling one state of their code from another."""

import ast
import hashlib
import os
import pickle
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any, TypeAlias

from alchemy_core.errors import PluginError
from alchemy_core.plugin.decorators.base import Offer
from alchemy_core.plugin.entry_points import BUILT_IN, installed_plugins
from alchemy_core.plugin.kinds import KINDS, decorators, hook_name, hooks_for, returned_by
from alchemy_core.plugin.parameters import underlying
from alchemy_core.plugin.user_code.helper_modules import Helper, PrivateImports, helpers_of, is_library, source_in_use

StrPath: TypeAlias = str | Path
Plugin: TypeAlias = StrPath | ModuleType | Offer
Plugins: TypeAlias = Plugin | Iterable[Plugin]
"""Plugin files, modules, or decorated functions such as primitives and templates; one of them, or several."""

FROM_PYTHON = "a Python session"
"""What manifests call the plugin of a function that was passed as an object."""


@dataclass(frozen=True)
class Origin:
    """The plugin behind an offer. Fingerprints and run keys depend on all three fields.

    For users' code, `digest` notices edits that no version number records. A built-in declares both as its `REVISION`.
    """

    plugin: str
    version: str | None
    digest: str | None


@dataclass(frozen=True)
class Candidate:
    """A plugin that is yet to be imported. `origin` describes what `load` returned."""

    label: str
    load: Callable[[], object]
    origin: Callable[[object], Origin]
    module: str | None = None
    """The name of an installed plugin's module."""

    def titles(self) -> list[str]:
        """What its source defines under a plugin's decorator, such as `primitive mine`, found without importing it."""
        try:
            spec = find_spec(self.module) if self.module else None
            tree = ast.parse(Path(spec.origin).read_bytes() if spec and spec.origin else "")
        except (Exception, SystemExit):  # finding a module imports its package
            return []
        kinds = {of.kind for of in KINDS.values()}
        found = []
        for definition in tree.body:
            if isinstance(definition, ast.FunctionDef | ast.ClassDef):
                for decorator in definition.decorator_list:
                    kind = ast.unparse(decorator).partition("(")[0].rpartition(".")[2]
                    if kind in kinds:
                        found.append(f"{kind} {definition.name}")
        return found


@dataclass(frozen=True)
class PluginFile:
    """A plugin given by path. It carries its source and its helpers', so that it reaches workers on other machines."""

    path: str
    source: bytes = field(repr=False)
    helpers: tuple[Helper, ...] = ()

    @property
    def label(self) -> str:
        return self.path

    def load(self) -> ModuleType:
        module = ModuleType(f"alchemy_plugin_{_digest(self.source, self.helpers)}")
        module.__file__ = self.path
        sys.modules[module.__name__] = module  # dataclasses look their module up
        if beside := [helper for helper in self.helpers if helper.beside]:
            PrivateImports(module, beside)
        exec(compile(self.source, self.path, "exec"), module.__dict__)
        return module

    def origin(self, module: object) -> Origin:
        """Helpers on `sys.path` are not carried, so they count as this process has them."""
        helpers = {helper.name: helper for helper in self.helpers if helper.beside}
        carried = {name.partition(".")[0] for name in helpers}
        for source in (self.source, *(helper.source for helper in helpers.values())):
            found = helpers_of(source, ignored=carried)
            helpers |= {helper.name: helper for helper in found}
        return Origin(Path(self.path).name, None, _digest(self.source, list(helpers.values())))


@dataclass(frozen=True)
class PluginObject:
    """A decorated function as it was when it was given, so that later cells of a notebook change no record."""

    label: str
    digest: str
    pickled: bytes = field(repr=False, compare=False)

    def load(self) -> ModuleType:
        return hooks_for([pickle.loads(self.pickled)])

    def origin(self, module: object) -> Origin:
        return Origin(FROM_PYTHON, None, self.digest)


Given: TypeAlias = PluginFile | PluginObject


def given_plugins(plugins: Plugins) -> tuple[Given, ...]:
    """The plugins that a caller named, in a form that can be hashed and sent to workers."""
    several = isinstance(plugins, Iterable) and not isinstance(plugins, str)
    given: dict[object, Given] = {}
    for plugin in plugins if several else [plugins]:  # type: ignore[union-attr]
        if isinstance(plugin, str | os.PathLike):
            given[Path(plugin).resolve()] = _read_file(Path(plugin))
        else:
            offers = _offers_in(plugin) if isinstance(plugin, ModuleType) else [plugin]
            given |= {frozen: frozen for frozen in map(_freeze, offers)}
    return tuple(given.values())


def candidates(given: Iterable[Given]) -> Iterator[Candidate]:
    """The installed plugins, and then the given ones."""
    # pluggy's own loader would stop at the first failure, and skip a second entry point of the same name.
    for point in installed_plugins():
        name, version = (point.dist.name, point.dist.version) if point.dist else (point.name, None)
        yield Candidate(f"{name} ({point.value})", point.load, partial(_installed_origin, name, version), point.module)
    for plugin in given:
        yield Candidate(plugin.label, plugin.load, plugin.origin)


def defined_in(module: object) -> list[Offer]:
    """The decorated functions that a module defines. One that defines none, as a package may, offers its imports."""
    decorated = _decorated(module)
    return [offer for offer, home in decorated.items() if not home] or list(decorated)


def _decorated(module: object) -> dict[Offer, str | None]:
    """The offers among a module's names, each with the module that it was imported from, if it was."""
    found: dict[Offer, str | None] = {}
    for offer in getattr(module, "__dict__", {}).values():
        if isinstance(offer, Offer):
            written = offer.function if isinstance(offer.function, type) else underlying(offer.function)
            home = sys.modules.get(getattr(written, "__module__", ""), module)
            imported = home is not module and any(value is offer for value in vars(home).values())
            found[offer] = written.__module__ if imported else None
    return found


def data_files(module: object) -> dict[Path, str]:
    """A digest of each file that a module names in `ALCHEMY_FILES`, by path or by pattern, relative to itself."""
    named = getattr(module, "ALCHEMY_FILES", ())
    folder = Path(getattr(module, "__file__", None) or "").absolute().parent
    digests = {}
    for name in [named] if isinstance(named, str | Path) else named:
        matches = [folder / name] if (folder / name).exists() else folder.glob(os.path.relpath(folder / name, folder))
        if not (paths := sorted(path for path in matches if path.is_file())):
            raise PluginError(f"ALCHEMY_FILES names {folder / name}, but there is no such file")
        for path in paths:
            with path.open("rb") as file:
                digests[path] = hashlib.file_digest(file, "sha256").hexdigest()
    return digests


def _read_file(path: Path) -> PluginFile:
    if not path.is_file():
        mend = f"; did you mean {path}.py?" if Path(f"{path}.py").is_file() else ""
        raise PluginError(f"{path}: no such plugin file{mend}")
    source = path.read_bytes()
    return PluginFile(str(path), source, helpers_of(source, folder=path.resolve().parent))


def _offers_in(module: ModuleType) -> list[object]:
    """What a module's hooks return or, if it has none, the decorated functions in it."""
    if any(point.value == module.__name__ for point in installed_plugins()):
        return []  # it is loaded in any case
    if hooks := [hook for table in KINDS if (hook := getattr(module, hook_name(table), None))]:
        offers = [offer for hook in hooks for offer in returned_by(hook)]
    else:
        offers = [offer for offer, home in _decorated(module).items() if not (home and is_library(home, None))]
    if not offers:
        raise PluginError(
            f"the module {module.__name__} offers nothing; decorate a function with one of {decorators()}"
        )
    return offers


def _freeze(offer: object) -> PluginObject:
    from alchemy_core.plugin.user_code.snapshot import snapshot  # few callers need cloudpickle

    if not isinstance(offer, Offer):
        shown = getattr(offer, "__name__", repr(offer))
        raise PluginError(f"{shown} is no plugin; give a path, a module, or a function under one of {decorators()}")
    title = f"{offer.kind} {offer.name}"
    try:
        pickled, digest = snapshot(offer)
    except (pickle.PicklingError, TypeError, ValueError, RecursionError) as error:
        raise PluginError(
            f"the {title} cannot be sent to other processes ({error}); put it in a file, and give its path"
        ) from None
    return PluginObject(f"<{title} {digest[:6]}>", digest, pickled)


def _installed_origin(name: str, version: str | None, module: Any) -> Origin:
    if name == BUILT_IN:
        return Origin(name, *getattr(module, "REVISION", (None, None)))
    path = Path(getattr(module, "__file__", None) or "")
    if not path.is_file():
        return Origin(name, version, None)
    source = source_in_use(module.__name__, path)
    helpers = [helper for helper in helpers_of(source, module.__package__) if helper.name != module.__name__]
    return Origin(name, version, _digest(source, helpers))


def _digest(source: bytes, helpers: Sequence[Helper]) -> str:
    """The same wherever the files lie, and whatever their line ends."""
    lines = source.splitlines()
    for helper in sorted(helpers, key=lambda helper: helper.name):
        lines += [b"\0" + helper.name.encode(), *helper.source.splitlines()]
    return hashlib.sha256(b"\n".join(lines)).hexdigest()[:16]
