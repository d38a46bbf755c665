"""Importing the helper modules beside a plugin file."""

import builtins
import sys
from collections.abc import Mapping, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from alchemy_core.plugin.user_code.helper_modules import Helper


class HelperImporter:
    """Gives one plugin file its helpers as submodules of its own: `import utils` there imports `PLUGIN.utils`.

    They are run from the sources that the plugin's digest covers. With their folder on `sys.path` instead, a plugin
    would silently get another plugin's `utils.py`, or an older copy that is already imported.
    """

    def __init__(self, plugin: ModuleType, helpers: Sequence[Helper]) -> None:
        self._plugin = plugin
        self._prefix = f"{plugin.__name__}."
        self._helpers = {self._prefix + helper.name: helper for helper in helpers}
        self._builtins = vars(builtins) | {"__import__": self._import}

    def install(self) -> None:
        """Make the plugin's module a package, whose `import` statements look among the helpers first."""
        vars(self._plugin).update(__builtins__=self._builtins, __package__=self._plugin.__name__, __path__=[])
        for name in self._helpers:
            sys.modules.pop(name, None)  # a copy from an earlier load may hold older data files
        sys.meta_path.insert(0, self)

    def _import(
        self,
        name: str,
        globals: Mapping[str, Any] | None = None,
        locals: Mapping[str, Any] | None = None,
        fromlist: Sequence[str] = (),
        level: int = 0,
    ) -> ModuleType:
        """The `__import__` of the plugin and its helpers."""
        top_package = self._prefix + name.partition(".")[0]
        is_relative = level > 0
        if is_relative or top_package not in self._helpers:
            return builtins.__import__(name, globals, locals, fromlist, level)

        module = builtins.__import__(self._prefix + name, globals, locals, fromlist)
        return module if fromlist else sys.modules[top_package]

    # Python's protocols of a finder and a loader

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name not in self._helpers:
            return None
        helper = self._helpers[name]
        spec = ModuleSpec(name, self, origin=str(helper.path))  # type: ignore[arg-type]
        spec.has_location = True
        if helper.folder:
            spec.submodule_search_locations = [str(helper.folder)]
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        """Leave that to Python."""

    def exec_module(self, module: ModuleType) -> None:
        helper = self._helpers[module.__name__]
        vars(module)["__builtins__"] = self._builtins
        exec(compile(helper.source, helper.path, "exec"), vars(module))
