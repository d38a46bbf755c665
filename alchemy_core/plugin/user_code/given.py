"""The plugins that a caller gives, captured as they are now, in a form that can be hashed and sent to workers."""

import os
import pickle
import sys
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import TypeAlias

from alchemy_core.errors import PluginError
from alchemy_core.plugin.decorated import decorated_in, imported_from
from alchemy_core.plugin.decorators.base import Plugin
from alchemy_core.plugin.entry_points import installed_plugins
from alchemy_core.plugin.hook_calls import listed_plugins, lists_plugins, register
from alchemy_core.plugin.hookspecs import plugin_manager
from alchemy_core.plugin.kinds import list_decorators
from alchemy_core.plugin.origin import FROM_PYTHON, Origin
from alchemy_core.plugin.user_code.helper_importer import HelperImporter
from alchemy_core.plugin.user_code.helper_modules import Helper, find_helpers, is_library, source_digest


@dataclass(frozen=True)
class PluginFile:
    """A plugin given by its path. It holds its source and its helpers', so it reaches workers on other machines."""

    path: str
    source: bytes = field(repr=False)
    helpers: tuple[Helper, ...] = ()

    @property
    def label(self) -> str:
        return self.path

    @property
    def _helpers_beside(self) -> list[Helper]:
        return [helper for helper in self.helpers if helper.beside]

    def sources(self) -> dict[str, bytes]:
        """Its own source and its helpers', by the paths that they would have in one folder."""
        sources = {Path(self.path).name: self.source}
        for helper in self.helpers:
            if helper.has_file:
                stem = helper.name.replace(".", "/")
                path = f"{stem}/__init__.py" if helper.folder else f"{stem}.py"
                sources[path] = helper.source
        return sources

    def load(self) -> ModuleType:
        """Run the source as a new module."""
        module = ModuleType(f"alchemy_plugin_{source_digest(self.source, self.helpers)}")
        module.__file__ = self.path
        sys.modules[module.__name__] = module  # dataclasses look their module up
        if self._helpers_beside:
            HelperImporter(module, self._helpers_beside).install()
        exec(compile(self.source, self.path, "exec"), vars(module))
        return module

    def origin(self) -> Origin:
        """Its name and digest. Helpers on `sys.path` are not sent along, so they count as this process has them."""
        helpers = {helper.name: helper for helper in self._helpers_beside}
        packages_beside = {name.partition(".")[0] for name in helpers}
        sources = [self.source, *(helper.source for helper in self._helpers_beside)]
        for source in sources:
            for helper in find_helpers(source, ignored=packages_beside):
                helpers[helper.name] = helper
        return Origin(Path(self.path).name, None, source_digest(self.source, helpers.values()))


@dataclass(frozen=True)
class PluginObject:
    """A decorated function as it was when it was given, so that later cells of a notebook change no record."""

    label: str
    digest: str
    pickled: bytes = field(repr=False, compare=False)

    def load(self) -> ModuleType:
        """A new module that holds a copy of the function."""
        module = ModuleType(self.label)
        vars(module)["plugin"] = pickle.loads(self.pickled)
        return module

    def origin(self) -> Origin:
        return Origin(FROM_PYTHON, None, self.digest)


GivenPlugin: TypeAlias = PluginFile | PluginObject


def capture(plugins: object) -> tuple[GivenPlugin, ...]:
    """Capture a path, a module or a decorated function, or several of them. Repeats are dropped."""
    if isinstance(plugins, str) or not isinstance(plugins, Iterable):
        return capture([plugins])

    captured: dict[object, GivenPlugin] = {}
    for given in plugins:
        if isinstance(given, str | os.PathLike):
            captured[Path(given).resolve()] = _capture_file(Path(given))
            continue
        functions = _plugins_in(given) if isinstance(given, ModuleType) else [given]
        for function in functions:
            copy = _capture_function(function)
            captured[copy] = copy
    return tuple(captured.values())


def _capture_file(path: Path) -> PluginFile:
    if not path.is_file():
        hint = f"; did you mean {path}.py?" if Path(f"{path}.py").is_file() else ""
        raise PluginError(f"{path}: no such plugin file{hint}")
    source = path.read_bytes()
    return PluginFile(str(path), source, find_helpers(source, folder=path.resolve().parent))


def _plugins_in(module: ModuleType) -> list[Plugin]:
    """What a module's hooks list, or else the decorated functions in it that come from no library."""
    if any(point.value == module.__name__ for point in installed_plugins()):
        return []  # it is loaded in any case

    manager = plugin_manager()
    hook_names = register(manager, module, module.__name__)
    if lists_plugins(hook_names):
        plugins = listed_plugins(manager, module, module.__name__)
    else:
        plugins = [plugin for plugin in decorated_in(module) if not _is_from_library(plugin, module)]

    if not plugins:
        raise PluginError(
            f"the module {module.__name__} offers nothing; decorate a function with one of {list_decorators()}"
        )
    return plugins


def _is_from_library(plugin: Plugin, module: ModuleType) -> bool:
    home = imported_from(plugin, module)
    return home is not None and is_library(home)


def _capture_function(plugin: object) -> PluginObject:
    from alchemy_core.plugin.user_code.snapshot import pickle_by_value, pickle_digest  # few callers need cloudpickle

    if not isinstance(plugin, Plugin):
        name = getattr(plugin, "__name__", repr(plugin))
        raise PluginError(f"{name} is no plugin; give a path, a module, or a function under one of {list_decorators()}")
    try:
        pickled = pickle_by_value(plugin)
        digest = pickle_digest(plugin)
    except (pickle.PicklingError, TypeError, ValueError) as error:
        raise PluginError(
            f"the {plugin.title} cannot be sent to other processes ({error}); put it in a file, and give its path"
        ) from None
    return PluginObject(f"<{plugin.title} {digest[:6]}>", digest, pickled)
