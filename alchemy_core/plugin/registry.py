"""The registry: every plugin that a spec can name, by kind and name, and where each came from."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from enum import IntEnum
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from alchemy_core.errors import PluginError
from alchemy_core.plugin.decorators.architecture import Architecture
from alchemy_core.plugin.decorators.base import Plugin
from alchemy_core.plugin.decorators.baseline import BaselinePlugin
from alchemy_core.plugin.decorators.edit import Edit
from alchemy_core.plugin.decorators.elements import ElementSource
from alchemy_core.plugin.decorators.metric import Metric
from alchemy_core.plugin.decorators.notation import Notation
from alchemy_core.plugin.decorators.objective import Objective
from alchemy_core.plugin.decorators.primitive import Primitive
from alchemy_core.plugin.decorators.task import Task
from alchemy_core.plugin.decorators.template import Template
from alchemy_core.plugin.entry_points import BUILT_IN
from alchemy_core.plugin.kinds import plural_of
from alchemy_core.plugin.loader import PluginLoader, PluginModule, load_once, load_with_current_data
from alchemy_core.plugin.origin import Origin
from alchemy_core.plugin.stored_differences import ManifestPlugins, StoredDifferences, find_differences
from alchemy_core.plugin.user_code.data_files import files_at_import
from alchemy_core.utils.wording import suggest

if TYPE_CHECKING:
    from alchemy_core.plugin.user_code.given import GivenPlugin

StrPath: TypeAlias = str | Path
Plugins: TypeAlias = StrPath | ModuleType | Plugin | Iterable[StrPath | ModuleType | Plugin]
"""Plugin files, modules, or decorated functions such as primitives and templates; one of them, or several."""

P = TypeVar("P", bound=Plugin)
T = TypeVar("T")


class _Priority(IntEnum):
    """Of the plugins with one title, that with the highest priority is used."""

    BUILT_IN = 0
    INSTALLED = 1
    GIVEN = 2


class Registry:
    """Everything that a spec can name. `load_plugins` makes one."""

    def __init__(self, loader: PluginLoader, differences: StoredDifferences) -> None:
        self._loader = loader
        self._differences = differences
        self.given = loader.given
        self.broken = loader.broken
        self.stray_commands = loader.stray_commands
        self.manager = loader.manager
        """The pluggy manager, which calls the hooks of all loaded modules."""
        self.plugin_origins = {loaded.label: loaded.origin for loaded in loader.modules}
        """The origin of each module, by its name in the manager."""
        self.origins: dict[Plugin, Origin] = {}
        """The origin of each plugin that a spec can name, and of the built-ins that gave way to them."""
        self.clashes = {title: f"the {title} cannot be used, since {why}" for title, why in loader.lost_titles.items()}
        """For each title that stands for no one plugin, why no spec can use it."""

        self._in_use: dict[str, Plugin] = {}
        for title, rivals in _group_by_title(loader.modules).items():
            self._choose(title, rivals)
        self._apply_differences()

        self.primitives = self._by_name(Primitive)
        self.templates = self._by_name(Template)
        self.edits = self._by_name(Edit)
        self.notations = self._by_name(Notation)
        self.elements = self._by_name(ElementSource)
        self.architectures = self._by_name(Architecture)
        self.metrics = self._by_name(Metric)
        self.baselines = self._by_name(BaselinePlugin)
        self.objectives = self._by_name(Objective)
        self.tasks = self._by_name(Task)

    def _choose(self, title: str, rivals: Mapping[Plugin, PluginModule]) -> None:
        """Decide which of the plugins with one title is used. If two have the highest priority, neither is."""
        highest = max(map(_priority, rivals.values()))
        for plugin, module in rivals.items():
            if _priority(module) in (highest, _Priority.BUILT_IN):
                self.origins[plugin] = module.origin

        winner, *tied = [plugin for plugin, module in rivals.items() if _priority(module) == highest]
        if tied:
            self.clashes[title] = _clash(plural_of(winner), winner.name, rivals[winner].label, rivals[tied[0]].label)
        elif highest is _Priority.GIVEN:
            self.clashes.pop(title, None)  # its installed copy may be the one that fails to import

        if title not in self.clashes:
            self._in_use[title] = winner

    def _apply_differences(self) -> None:
        """Put the plugins that made stored records in place of today's."""
        for title in self._differences.built_ins:
            self._in_use[title] = self.built_in(title)
        for template in self._by_name(Template).values():
            if template.title in self._differences.single_lines:
                stand_in = template.on_single_line()
                self._in_use[template.title] = stand_in
                self.origins[stand_in] = self.origins.pop(template)

    def _by_name(self, plugin_class: type[P]) -> dict[str, P]:
        return {plugin.name: plugin for plugin in self._in_use.values() if isinstance(plugin, plugin_class)}

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process loads the plugins for itself."""
        return _unpickle, (self.given, self._differences)

    # Looking up a plugin

    def metric(self, name: str) -> Metric:
        if name not in self.metrics:
            raise PluginError(self.unknown("metric", name))
        return self.metrics[name]

    def baseline(self, name: str) -> BaselinePlugin:
        if name not in self.baselines:
            raise PluginError(self.unknown("baseline", name))
        return self.baselines[name]

    def choose_offer(self, plural: str, name: str, offers: Sequence[tuple[str, T]]) -> T:
        """Which to use of the things that hooks offer under one name, each with the label of its module.

        The rule is that of decorated plugins. If two have the highest priority, it raises a PluginError.
        """
        priorities = {module.label: _priority(module) for module in self._loader.modules}
        highest = max(priorities[label] for label, _ in offers)
        (label, winner), *others = [offer for offer in offers if priorities[offer[0]] == highest]
        for other_label, other in others:
            if other is not winner:
                raise PluginError(_clash(plural, name, label, other_label))
        return winner

    def built_in(self, title: str) -> Plugin:
        """The built-in with this title, even if a user's plugin has the same."""
        return next(plugin for plugin in self.origins if plugin.title == title and self.is_built_in(plugin))

    def unknown(self, kind: str, name: str, others: Sequence[str] = ()) -> str:
        """The message for a name that no plugin has. `kind` may be "plugin" for any. `others` are valid names too."""
        if f"{kind} {name}" in self.clashes:
            return self.clashes[f"{kind} {name}"]

        users_first = sorted(self.origins, key=self.is_built_in)
        known = dict.fromkeys(plugin.name for plugin in users_first if kind in (plugin.kind, "plugin"))
        advice = "Give your own with --plugin FILE.py"
        if self.broken:
            advice = f"It may be in {', '.join(self.broken)}, which failed to import"
        return f'unknown {kind} "{name}"; {suggest(name, [*others, *known])} ({advice})'

    # Facts about a plugin

    def is_built_in(self, plugin: Plugin) -> bool:
        return self.origins[plugin].plugin == BUILT_IN

    def is_given(self, plugin: Plugin) -> bool:
        """Whether it came by `--plugin`, or by the argument `plugins`."""
        return any(loaded.is_given and plugin in loaded.plugins for loaded in self._loader.modules)

    def is_in_use(self, plugin: Plugin) -> bool:
        """Whether a spec that gives its name gets it."""
        return self._in_use.get(plugin.title) is plugin

    def description(self, plugin: Plugin) -> str:
        """What a prompt says of a plugin: its docstring, as one line."""
        first, *others = plugin.docstring.split("\n")
        if plugin.title in self.described_by_first_line:
            return first
        filled = [line.strip() for line in others if line.strip()]
        return " ".join([first, *filled])

    @property
    def described_by_first_line(self) -> frozenset[str]:
        """The titles of the primitives that stored prompts describe by one line, or by their name alone."""
        return self._differences.first_lines

    def data_files_of(self, given: GivenPlugin) -> list[Path]:
        """The files that a given plugin names in `ALCHEMY_FILES`."""
        module = next(loaded.module for loaded in self._loader.modules if loaded.label == given.label)
        return list(files_at_import(module))

    # Manifests

    def by_title(self, plugins: Iterable[Plugin]) -> dict[str, Plugin]:
        """Plugins as a manifest lists them. Of a user's `reverse` and the built-in behind `F3`, that is the user's."""
        built_ins_first = sorted(plugins, key=self.is_built_in, reverse=True)
        return {plugin.title: plugin for plugin in built_ins_first}

    def stored(self, plugin: Plugin, is_described: bool) -> dict[str, Any]:
        """Its entry in a manifest. `is_described` says that prompts hold its description."""
        entry = asdict(self.origins[plugin])
        if is_described and self.description(plugin) != plugin.docstring.partition("\n")[0]:
            entry["docstring"] = "whole"
        return entry

    def missing_plugins(self, stored: ManifestPlugins) -> list[str]:
        """Which of a manifest's plugins are not loaded. A built-in does not stand in for a user's of its name."""
        loaded = self.by_title(self.origins)
        missing = []
        for title, origin in stored.items():
            was_built_in = origin["plugin"] == BUILT_IN
            if title not in loaded or (self.is_built_in(loaded[title]) and not was_built_in):
                missing.append(f"{title} of {origin['plugin']}")
        return missing

    def as_stored(self, stored: ManifestPlugins) -> Registry:
        """The registry for a manifest's records. A built-in that made them is used, even if a plugin has its name."""
        todays = _registry(self._loader, StoredDifferences())
        users_plugins = [plugin for plugin in todays.origins if not todays.is_built_in(plugin)]
        replaced = [plugin for plugin in todays.origins if todays.is_built_in(plugin) and not todays.is_in_use(plugin)]
        return _registry(self._loader, find_differences(stored, users_plugins, replaced))


def load_plugins(plugins: Plugins = ()) -> Registry:
    """Load the installed plugins and the given ones."""
    given: tuple[GivenPlugin, ...] = ()
    if plugins:
        from alchemy_core.plugin.user_code.given import capture  # most commands are given none

        given = capture(plugins)
    return _registry(load_with_current_data(given), StoredDifferences())


@cache
def _registry(loader: PluginLoader, differences: StoredDifferences) -> Registry:
    return Registry(loader, differences)


def _unpickle(given: tuple[GivenPlugin, ...], differences: StoredDifferences) -> Registry:
    return _registry(load_once(given), differences)


def _group_by_title(modules: Iterable[PluginModule]) -> dict[str, dict[Plugin, PluginModule]]:
    """For each title, the plugins that have it, each with the last module that offers it."""
    groups: dict[str, dict[Plugin, PluginModule]] = {}
    for module in modules:
        for plugin in module.plugins:
            groups.setdefault(plugin.title, {})[plugin] = module
    return groups


def _clash(plural: str, name: str, label: str, other_label: str) -> str:
    return f'two {plural} are named "{name}", in {label} and in {other_label}; rename one'


def _priority(module: PluginModule) -> _Priority:
    if module.is_given:
        return _Priority.GIVEN
    return _Priority.BUILT_IN if module.origin.plugin == BUILT_IN else _Priority.INSTALLED
