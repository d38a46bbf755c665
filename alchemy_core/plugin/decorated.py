"""Finding the decorated functions of a module that does not list them in a hook."""

import ast
import sys
from importlib.util import find_spec
from pathlib import Path

from alchemy_core.plugin.decorators.base import Plugin
from alchemy_core.plugin.kinds import DECORATORS
from alchemy_core.plugin.parameters import unwrap


def offered_by(module: object) -> list[Plugin]:
    """The decorated functions that a module defines. One that defines none, as a package may, offers its imports."""
    plugins = decorated_in(module)
    defined = [plugin for plugin in plugins if imported_from(plugin, module) is None]
    return defined or plugins


def decorated_in(module: object) -> list[Plugin]:
    """All decorated functions among a module's names, each once."""
    values = getattr(module, "__dict__", {}).values()
    plugins = [value for value in values if isinstance(value, Plugin)]
    return list(dict.fromkeys(plugins))


def imported_from(plugin: Plugin, module: object) -> str | None:
    """The name of the module from which `module` imported a plugin, or None if it made the plugin itself."""
    definition = plugin.function if isinstance(plugin.function, type) else unwrap(plugin.function)
    home = sys.modules.get(getattr(definition, "__module__", ""))
    if home is None or home is module:
        return None
    # A module may decorate a plain function that it imports. The plugin is then its own.
    is_decorated_there = any(value is plugin for value in vars(home).values())
    return home.__name__ if is_decorated_there else None


def titles_in_source(module_name: str) -> list[str]:
    """The titles of the plugins that a module's source defines, such as `primitive mine`. It is not imported."""
    titles = []
    for statement in _statements(module_name):
        if not isinstance(statement, ast.FunctionDef | ast.ClassDef):
            continue
        for decorator in statement.decorator_list:
            dotted_name = ast.unparse(decorator).partition("(")[0]
            kind = dotted_name.rpartition(".")[2]
            if kind in DECORATORS:
                titles.append(f"{kind} {statement.name}")
    return titles


def _statements(module_name: str) -> list[ast.stmt]:
    """The top level of a module's source, or nothing if that cannot be read."""
    try:
        spec = find_spec(module_name)
        if spec is None or spec.origin is None:
            return []
        return ast.parse(Path(spec.origin).read_bytes()).body
    except (Exception, SystemExit):  # finding a module imports its package
        return []
