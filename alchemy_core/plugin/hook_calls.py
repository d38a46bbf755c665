"""Asking one module for its plugins, through its hooks."""

from collections.abc import Iterable

import pluggy

from alchemy_core.errors import PluginError
from alchemy_core.plugin.decorators.base import Plugin, describe_failure
from alchemy_core.plugin.kinds import KINDS
from alchemy_core.utils.wording import suggest


def register(manager: pluggy.PluginManager, module: object, label: str) -> set[str]:
    """Give a module to the manager, and return the names of the hooks that it implements."""
    if not _has_hooks(module):  # pluggy is slow to find that out
        return set()

    known = list(vars(manager.hook))
    try:
        manager.register(module, label)
        manager.check_pending()
    except pluggy.PluginValidationError as error:
        misspelt = [name for name in vars(manager.hook) if name not in known]
        if misspelt:
            raise PluginError(f'plugin {label}: unknown hook "{misspelt[0]}"; {suggest(misspelt[0], known)}') from None
        raise PluginError(f"plugin {label}: {error}") from None
    return {hook.name for hook in manager.get_hookcallers(module) or ()}


def _has_hooks(module: object) -> bool:
    """Whether any of its functions has the mark that `@hookimpl` leaves."""
    values = [getattr(module, name, None) for name in dir(module)]
    return any(callable(value) and hasattr(value, "alchemy_impl") for value in values)


def lists_plugins(hook_names: set[str]) -> bool:
    """Whether any of these is a hook such as `alchemy_primitives`, by which a module chooses what it offers."""
    return any(f"alchemy_{plural}" in hook_names for plural in KINDS)


def listed_plugins(manager: pluggy.PluginManager, module: object, label: str) -> list[Plugin]:
    """What the hooks of one registered module return, of all kinds."""
    other_modules = manager.get_plugins() - {module}
    plugins = []
    for plural, plugin_class in KINDS.items():
        hook = manager.subset_hook_caller(f"alchemy_{plural}", remove_plugins=other_modules)
        try:
            returned = _flatten(hook())
        except Exception as error:
            failure = describe_failure(error, getattr(module, "__file__", None))
            raise PluginError(f"plugin {label}: a hook raised {failure}") from None

        for plugin in returned:
            if not isinstance(plugin, plugin_class):
                raise PluginError(f"plugin {label}: {hook.name} must return a list of @{plugin_class.kind} functions")
            plugins.append(plugin)
    return plugins


def _flatten(results: list[object]) -> list[object]:
    """The results of a hook as one list. Each may be several plugins, or a single one."""
    values: list[object] = []
    for result in results:
        if isinstance(result, Iterable):
            values.extend(result)
        else:
            values.append(result)
    return values
