"""What the loaded plugins offer, by name, and where each offer came from."""

import hashlib
import inspect
import traceback
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from functools import cache
from pathlib import Path
from typing import Any

import pluggy

from alchemy_core.errors import PluginError
from alchemy_core.plugin.decorators.base import Offer
from alchemy_core.plugin.decorators.baseline import BaselinePlugin
from alchemy_core.plugin.decorators.metric import Metric
from alchemy_core.plugin.entry_points import BUILT_IN
from alchemy_core.plugin.hookspecs import plugin_manager
from alchemy_core.plugin.kinds import KINDS, Offers, decorators, hook_name, hooks_for, returned_by
from alchemy_core.plugin.loader import (
    Candidate,
    Given,
    Origin,
    Plugins,
    candidates,
    data_files,
    defined_in,
    given_plugins,
)
from alchemy_core.plugin.parameters import underlying
from alchemy_core.utils.runtime import log
from alchemy_core.utils.wording import listing, suggest


class Registry(Offers):
    """Everything that a spec can name, and the plugins that failed to import."""

    def __init__(self, given: tuple[Given, ...]) -> None:
        self.given = given
        self.manager = plugin_manager()
        """It holds every loaded plugin, and calls their hooks."""
        self.briefly: frozenset[str] = frozenset()
        """The titles of the primitives that a manifest's prompts describe by one line, or by their name alone."""
        self.restored: frozenset[str] = frozenset()
        """The titles of the built-ins that a manifest's records were made with, though a plugin has their name."""
        self.clashes: dict[str, str] = {}
        """For each title that stands for no one offer, why no spec can use it."""
        self.data_files: list[tuple[object, dict[Path, str]]] = []
        self.origins: dict[Offer, Origin] = {}
        """Of the offers that specs can name, and of the built-ins that gave way to them."""
        self.of_given: set[Offer] = set()
        """The offers of the given plugins."""
        self.broken: dict[str, str] = {}
        """For each installed plugin that failed to import, why."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _for_manifest, (self.given, self.briefly, self.restored)

    def as_stored(self, stored: Mapping[str, Mapping[str, Any]]) -> "Registry":
        """For a manifest's records. A built-in that made them is used, even if a plugin has its name by now.

        Unless the manifest says otherwise, their prompts have the first line of a docstring.
        """
        built_ins = {name for name, origin in stored.items() if origin["plugin"] == BUILT_IN}
        restored = frozenset(
            title(offer)
            for offer, origin in self.origins.items()
            if origin.plugin == BUILT_IN and title(offer) in built_ins and not self.is_in_use(offer)
        )
        primitives = _for_manifest(self.given, frozenset(), restored).primitives if restored else self.primitives
        unusual = {title(offer) for offer in primitives.values() if not _is_one_line(offer)}
        briefly = frozenset(name for name in unusual & stored.keys() if not stored[name].get("docstring"))
        return _for_manifest(self.given, briefly, restored) if briefly or restored else self

    def is_in_use(self, offer: Offer) -> bool:
        """Whether a spec that gives its name gets it."""
        return getattr(self, _table_of(offer)).get(offer.name) is offer

    def description(self, offer: Offer) -> str:
        """What a prompt says of it: its docstring, as one line."""
        return _first_line(offer) if title(offer) in self.briefly else _whole(offer)

    def stored(self, offer: Offer, is_described: bool) -> dict[str, Any]:
        """Its entry in a manifest. `is_described` says that prompts hold its description."""
        is_longer = is_described and self.description(offer) != _first_line(offer)
        return asdict(self.origins[offer]) | ({"docstring": "whole"} if is_longer else {})

    def built_in(self, name: str) -> Offer:
        """By its title, even if a plugin has the same."""
        return next(
            offer for offer, origin in self.origins.items() if (title(offer), origin.plugin) == (name, BUILT_IN)
        )

    def by_title(self, offers: Iterable[Offer]) -> dict[str, Offer]:
        """As manifests list them. Beside the built-in of `F3`, a user's `reverse` is the one that is listed."""
        built_ins_first = sorted(offers, key=lambda offer: self.origins[offer].plugin != BUILT_IN)
        return {title(offer): offer for offer in built_ins_first}

    def lacks(self, stored: Mapping[str, Mapping[str, Any]]) -> list[str]:
        """Which of a manifest's plugins are not loaded. A built-in does not stand in for a user's of its name."""
        loaded = {name: self.origins[offer].plugin for name, offer in self.by_title(self.origins).items()}
        return [
            f"{name} of {origin['plugin']}"
            for name, origin in stored.items()
            if name not in loaded or (loaded[name] == BUILT_IN != origin["plugin"])
        ]

    def metric(self, name: str) -> Metric:
        if name not in self.metrics:
            raise PluginError(self.unknown("metric", name))
        return self.metrics[name]

    def baseline(self, name: str) -> BaselinePlugin:
        if name not in self.baselines:
            raise PluginError(self.unknown("baseline", name))
        return self.baselines[name]

    def unknown(self, kind: str, name: str, others: Sequence[str] = ()) -> str:
        """The message for a name that no plugin offers. `others` would do as well."""
        if clash := self.clashes.get(f"{kind} {name}"):
            return clash
        mend = "Give your own with --plugin FILE.py"
        if self.broken:
            mend = f"It may be in {', '.join(self.broken)}, which failed to import"
        users_first = sorted(self.origins, key=lambda offer: self.origins[offer].plugin == BUILT_IN)
        known = dict.fromkeys(offer.name for offer in users_first if kind in (offer.kind, "plugin"))
        return f'unknown {kind} "{name}"; {suggest(name, [*others, *known])} ({mend})'


def load_plugins(plugins: Plugins = ()) -> Registry:
    """Load the installed plugins and the given ones."""
    registry = _discover(given_plugins(plugins))
    with suppress(PluginError):
        if all(data_files(module) == read for module, read in registry.data_files):
            return registry
    _discover.cache_clear()  # a file of data has changed since a plugin file read it
    return _discover(registry.given)


def _for_manifest(given: tuple[Given, ...], briefly: frozenset[str], restored: frozenset[str]) -> Registry:
    if not (briefly or restored):
        return _discover(given)
    registry = Registry(given)
    vars(registry).update(vars(_discover(given)), briefly=briefly, restored=restored)
    for offer in map(registry.built_in, restored):
        table = _table_of(offer)
        setattr(registry, table, getattr(registry, table) | {offer.name: offer})
    return registry


def _table_of(offer: Offer) -> str:
    return next(table for table, of in KINDS.items() if isinstance(offer, of))


def title(offer: Offer) -> str:
    """`primitive rot`, as manifests name it."""
    return f"{offer.kind} {offer.name}"


def summary(offer: Offer) -> str:
    """The first paragraph of its author's docstring."""
    return _docstring(offer).partition("\n\n")[0].replace("\n", " ")


def _docstring(offer: Offer) -> str:
    return inspect.getdoc(getattr(offer.function, "func", offer.function)) or ""  # a partial has that of its class


def _first_line(offer: Offer) -> str:
    return _docstring(offer).partition("\n")[0]


def _whole(offer: Offer) -> str:
    first, *others = _docstring(offer).split("\n")
    return " ".join([first, *filter(None, map(str.strip, others))])


def _is_one_line(offer: Offer) -> bool:
    return bool(_docstring(offer)) and _first_line(offer) == _whole(offer)


def source_file(offer: Offer) -> str | None:
    code = getattr(underlying(offer.function), "__code__", None)
    return code.co_filename if code else None


def definition_line(offer: Offer) -> str:
    """Where its author defined it, as a further line of a message."""
    code = getattr(underlying(offer.function), "__code__", None)
    return f"\n  {code.co_filename}:{code.co_firstlineno}: def {offer.name}" if code else ""


def describe_failure(error: BaseException, filename: str | None) -> str:
    """An exception in one line, ending with the last line of `filename` that it passed through."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == filename]
    text = str(error) if isinstance(error, PluginError) else f"{type(error).__name__}: {error}"
    return f"{text}\n  {frames[-1].filename}:{frames[-1].lineno}: {frames[-1].line}" if frames else text


@cache
def _discover(given: tuple[Given, ...]) -> Registry:
    registry = Registry(given)
    manager = registry.manager
    origins = {}
    loaded = []
    for candidate in candidates(given):
        try:
            plugin = candidate.load()
            files = _files_at_import(plugin) if hasattr(plugin, "ALCHEMY_FILES") else {}
        except (Exception, SystemExit) as error:
            _note_broken(registry, candidate, error)
            continue
        if plugin not in loaded:
            loaded.append(plugin)
            origin = candidate.origin(plugin)
            if files:
                text = " ".join([origin.digest or "", *files.values()])
                origin = replace(origin, digest=hashlib.sha256(text.encode()).hexdigest()[:16])
            if files and origin.version is None:  # an installed plugin is not imported again
                registry.data_files.append((plugin, files))
            origins[candidate.label] = origin
            _register(manager, plugin, candidate.label)
    for table in KINDS:
        _fill(registry, table, getattr(manager.hook, hook_name(table)).get_hookimpls(), origins)
    return registry


_files_at_import = cache(data_files)


def _note_broken(registry: Registry, candidate: Candidate, error: BaseException) -> None:
    """A given plugin is needed. An installed one stops only the specs that name what it defines."""
    failure = f"the plugin {candidate.label} failed to import: {describe_failure(error, candidate.label)}"
    missing = error.name if isinstance(error, NameError | ImportError) else None
    if missing == "alchemy" or missing in {of.kind for of in KINDS.values()}:
        failure += "\n  The decorators come from alchemy_core, as in: from alchemy_core import primitive"
    if any(plugin.label == candidate.label for plugin in registry.given):
        raise PluginError(failure) from None
    log.warning("%s", failure)
    registry.broken[candidate.label] = failure
    for name in candidate.titles():  # or a built-in of the same name would stand in for it
        registry.clashes[name] = f"the {name} cannot be used, since {failure}"


def _register(manager: pluggy.PluginManager, plugin: object, label: str) -> None:
    if not any(manager.parse_hookimpl_opts(plugin, name) for name in dir(plugin)):
        if not (offers := defined_in(plugin)):
            raise PluginError(f"plugin {label} offers nothing; decorate a function with one of {decorators()}")
        plugin = hooks_for(offers)
    try:
        manager.register(plugin, label)
        manager.check_pending()
    except pluggy.PluginValidationError as error:
        known = listing((f"{hook_name(table)}()" for table in KINDS), len(KINDS))
        raise PluginError(
            f"plugin {label}: {str(error).partition(' in plugin <')[0]}\n  the hooks are {known}"
        ) from None


def _fill(registry: Registry, table: str, hooks: list[pluggy.HookImpl], origins: dict[str, Origin]) -> None:
    """Fill one table. Of offers with one name, a given one wins over an installed one, and that over a built-in."""
    given = {plugin.label for plugin in registry.given}
    claims: dict[str, dict[Offer, pluggy.HookImpl]] = {}
    for hook in sorted(hooks, key=lambda hook: list(origins).index(hook.plugin_name)):
        for offer in _offers(hook, table):
            claims.setdefault(offer.name, {})[offer] = hook

    def rank(hook: pluggy.HookImpl) -> tuple[bool, bool, bool]:
        return origins[hook.plugin_name].plugin != BUILT_IN, hook.plugin_name in given, not hook.trylast

    named: dict[str, Offer] = {}
    for name, offers in claims.items():
        best = max(map(rank, offers.values()))
        winner, *rivals = [offer for offer, hook in offers.items() if rank(hook) == best]
        for offer, hook in offers.items():
            if rank(hook) == best or origins[hook.plugin_name].plugin == BUILT_IN:
                registry.origins[offer] = origins[hook.plugin_name]
            if rank(hook) == best and hook.plugin_name in given:
                registry.of_given.add(offer)
        if rivals:
            owners = f"in {offers[winner].plugin_name} and in {offers[rivals[0]].plugin_name}"
            registry.clashes[title(winner)] = f'two {table} are named "{name}", {owners}; rename one'
        elif winner in registry.of_given:
            registry.clashes.pop(title(winner), None)  # its installed copy may be the one that fails to import
        if title(winner) not in registry.clashes:
            named[name] = winner
    setattr(registry, table, named)


def _offers(hook: pluggy.HookImpl, table: str) -> list[Offer]:
    label = hook.plugin_name
    of = KINDS[table]
    try:
        returned = returned_by(hook.function)
    except Exception as error:
        failure = describe_failure(error, getattr(hook.plugin, "__file__", None))
        raise PluginError(f"plugin {label}: a hook raised {failure}") from None
    offers = [offer for offer in returned if isinstance(offer, of)]
    if len(offers) < len(returned):
        raise PluginError(f"plugin {label}: {hook_name(table)} must return a list of @{of.kind} functions")
    return offers
