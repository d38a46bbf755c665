"""Importing the modules that bring plugins: the installed ones, and then those that the caller gave."""

from __future__ import annotations

from functools import cache
from importlib.metadata import EntryPoint
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from alchemy_core.errors import PluginError
from alchemy_core.plugin.decorated import offered_by, titles_in_source
from alchemy_core.plugin.decorators.base import Plugin, describe_failure
from alchemy_core.plugin.entry_points import (
    BUILT_IN,
    COMMANDS_GROUP,
    installed_commands,
    installed_plugins,
    is_built_in,
)
from alchemy_core.plugin.hook_calls import listed_plugins, lists_plugins, register
from alchemy_core.plugin.hookspecs import plugin_manager
from alchemy_core.plugin.kinds import DECORATORS, list_decorators
from alchemy_core.plugin.origin import Origin
from alchemy_core.plugin.user_code.data_files import files_at_import, have_changed, with_data_files
from alchemy_core.runtime import log

if TYPE_CHECKING:
    from alchemy_core.plugin.user_code.given import GivenPlugin

_COMMAND_HOOKS = {"alchemy_commands", "alchemy_exporters"}


class PluginModule(NamedTuple):
    """An imported module, with the plugins that it offers."""

    label: str
    """What messages call it. It is also its name in the manager."""
    module: object
    origin: Origin
    plugins: list[Plugin]
    is_given: bool
    """Whether the caller gave it. The others are installed."""


class PluginLoader:
    """Imports all plugin modules, and registers their hooks with one pluggy manager."""

    def __init__(self, given: tuple[GivenPlugin, ...]) -> None:
        self.given = given
        self.manager = plugin_manager()
        self.modules: list[PluginModule] = []
        self.broken: dict[str, str] = {}
        """For each installed module that failed to import, by its label: the message."""
        self.lost_titles: dict[str, str] = {}
        """For each plugin that such a module defines, by its title: the same message."""
        self.stray_commands: dict[str, str] = {}
        """For each module with commands that the command line cannot find, by its label: the message."""

        # pluggy's own loader would stop at the first failure, and skip a second entry point of the same name.
        for point in installed_plugins():
            self._load_installed(point)
        for plugin in given:
            self._load_given(plugin)

    def _load_installed(self, point: EntryPoint) -> None:
        """A module that fails to import stops only the specs that name what it defines."""
        label = f"{_distribution_name(point)} ({point.value})"
        try:
            module = point.load()
            data_files = files_at_import(module)
        except (Exception, SystemExit) as error:
            message = _describe_import_error(label, error)
            log.warning("%s", message)
            self.broken[label] = message
            self.lost_titles |= dict.fromkeys(titles_in_source(point.module), message)
            return

        is_listed_twice = any(loaded.module is module for loaded in self.modules)
        if not is_listed_twice:
            origin = with_data_files(_installed_origin(point, module), data_files)
            plugins = self._plugins_of(module, label, point.module)
            self.modules.append(PluginModule(label, module, origin, plugins, is_given=False))

    def _load_given(self, given: GivenPlugin) -> None:
        """A module that fails to import stops the command."""
        try:
            module = given.load()
            data_files = files_at_import(module)
        except (Exception, SystemExit) as error:
            raise PluginError(_describe_import_error(given.label, error)) from None

        origin = with_data_files(given.origin(), data_files)
        plugins = self._plugins_of(module, given.label, Path(given.label).stem)
        self.modules.append(PluginModule(given.label, module, origin, plugins, is_given=True))

    def _plugins_of(self, module: object, label: str, module_name: str) -> list[Plugin]:
        """Register a module's hooks. Returns the plugins that they list, or else its decorated functions."""
        hook_names = register(self.manager, module, label)
        if hook_names & _COMMAND_HOOKS:
            self._check_commands_are_listed(label, module_name)
        if lists_plugins(hook_names):
            return listed_plugins(self.manager, module, label)

        plugins = offered_by(module)
        if not plugins and not hook_names:
            raise PluginError(f"plugin {label} offers nothing; decorate a function with one of {list_decorators()}")
        return plugins

    def _check_commands_are_listed(self, label: str, module_name: str) -> None:
        """Warn of a module with commands that is not in their group of entry points. A file counts by its name."""
        if any(f".{point.module}".endswith(f".{module_name}") for point in installed_commands()):
            return
        message = (
            f"the commands and exporters of {label} are left out; to get them, list its module under "
            f'[project.entry-points."{COMMANDS_GROUP}"] in pyproject.toml, and install that package'
        )
        log.warning("%s", message)
        self.stray_commands[label] = message


@cache
def load_once(given: tuple[GivenPlugin, ...]) -> PluginLoader:
    """The installed modules and these given ones, as this process first loaded them."""
    return PluginLoader(given)


def load_with_current_data(given: tuple[GivenPlugin, ...]) -> PluginLoader:
    """The same, but given files are run again if a data file has changed since they read it."""
    loader = load_once(given)
    if any(loaded.is_given and have_changed(loaded.module) for loaded in loader.modules):
        load_once.cache_clear()
        return load_once(given)
    return loader


def _distribution_name(point: EntryPoint) -> str:
    if is_built_in(point):
        return BUILT_IN
    return point.dist.name if point.dist else point.name


def _installed_origin(point: EntryPoint, module: object) -> Origin:
    if is_built_in(point):
        return Origin(BUILT_IN, *getattr(module, "REVISION", (None, None)))

    from alchemy_core.plugin.user_code.helper_modules import module_digest  # only users' modules need it

    version = point.dist.version if point.dist else None
    return Origin(_distribution_name(point), version, module_digest(module))


def _describe_import_error(label: str, error: BaseException) -> str:
    message = f"the plugin {label} failed to import: {describe_failure(error, label)}"
    if isinstance(error, NameError | ImportError) and error.name in ("alchemy", *DECORATORS):
        message += "\n  The decorators come from alchemy_core, as in: from alchemy_core import primitive"
    return message
