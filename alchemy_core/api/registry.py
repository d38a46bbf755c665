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

from alchemy_core.api.discovery import (
    BUILT_IN,
    Given,
    Origin,
    Plugins,
    candidates,
    data_files,
    defined_in,
    given_plugins,
)
from alchemy_core.api.hooks import KINDS, Offers, decorators, hook_name, hooks_for, plugin_manager, returned_by
from alchemy_core.api.metrics import Metric
from alchemy_core.api.offers import Offer
from alchemy_core.api.parameters import underlying
from alchemy_core.errors import PluginError
from alchemy_core.runtime import log
from alchemy_core.wording import listing, suggest


class Registry(Offers):
    """Everything that a spec can name, and the plugins that failed to import."""

    def __init__(self, given: tuple[Given, ...]) -> None:
        self.given = given
        self.briefly: frozenset[str] = frozenset()
        """The titles of the primitives that prompts describe by one line."""
        self.clashes: dict[str, str] = {}
        """For each title that two plugins offer, why no spec can use it."""
        self.data_files: list[tuple[object, dict[Path, str]]] = []
        self.origins: dict[Offer, Origin] = {}
        self.broken: list[str] = []

    def __reduce__(self) -> tuple[Any, ...]:
        return _described, (self.given, self.briefly)

    def as_stored(self, stored: Mapping[str, Mapping[str, Any]]) -> "Registry":
        """For a manifest's records. Unless it says otherwise, their prompts have the first line of a docstring."""
        longer = {title(offer) for offer in self.primitives.values() if _first_line(offer) != _whole(offer)}
        briefly = frozenset(name for name in longer & stored.keys() if not stored[name].get("docstring"))
        return _described(self.given, briefly) if briefly else self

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
        loaded = {title(offer): origin.plugin for offer, origin in self.origins.items()}
        return [
            f"{name} of {origin['plugin']}"
            for name, origin in stored.items()
            if name not in loaded or (loaded[name] == BUILT_IN != origin["plugin"])
        ]

    def metric(self, name: str) -> Metric:
        if name not in self.metrics:
            raise PluginError(self.unknown("metric", name))
        return self.metrics[name]

    def unknown(self, kind: str, name: str, others: Sequence[str] = ()) -> str:
        """The message for a name that no plugin offers. `others` would do as well."""
        if clash := self.clashes.get(f"{kind} {name}"):
            return clash
        mend = "Give your own with --plugin FILE.py"
        if self.broken:
            mend = f"It may be in {', '.join(self.broken)}, which failed to import"
        known = (offer.name for offer in self.origins if kind in (offer.kind, "plugin"))
        return f'unknown {kind} "{name}"; {suggest(name, [*others, *known])} ({mend})'


def load_plugins(plugins: Plugins = ()) -> Registry:
    """Load the installed plugins and the given ones."""
    registry = _discover(given_plugins(plugins))
    with suppress(PluginError):
        if all(data_files(module) == read for module, read in registry.data_files):
            return registry
    _discover.cache_clear()  # a file of data has changed since a plugin file read it
    return _discover(registry.given)


def _described(given: tuple[Given, ...], briefly: frozenset[str]) -> Registry:
    if not briefly:
        return _discover(given)
    registry = Registry(given)
    vars(registry).update(vars(_discover(given)), briefly=briefly)
    return registry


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
    registry, manager = Registry(given), plugin_manager()
    origins, loaded = {}, []
    for candidate in candidates(given):
        try:
            plugin = candidate.load()
            files = _files_at_import(plugin) if hasattr(plugin, "ALCHEMY_FILES") else {}
        except (Exception, SystemExit) as error:
            failure = describe_failure(error, candidate.label)
            log.warning("the plugin %s failed to import: %s", candidate.label, failure)
            registry.broken.append(candidate.label)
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
            _register(manager, plugin, candidate.label, built_in=origin.plugin == BUILT_IN)
    for table in KINDS:
        offered = _collect(table, getattr(manager.hook, hook_name(table)).get_hookimpls(), origins)
        registry.origins |= offered
        named: dict[str, Offer] = {}
        for offer in offered:
            if (first := named.setdefault(offer.name, offer)) is not offer:
                owners = f"in {offered[first].plugin} and in {offered[offer].plugin}"
                registry.clashes[title(offer)] = f'two {table} are named "{offer.name}", {owners}; rename one'
        setattr(registry, table, {name: offer for name, offer in named.items() if title(offer) not in registry.clashes})
    for clash in registry.clashes.values():
        log.warning("%s. Until then, no spec can name it", clash)
    return registry


_files_at_import = cache(data_files)


def _register(manager: pluggy.PluginManager, plugin: object, label: str, built_in: bool) -> None:
    if not any(manager.parse_hookimpl_opts(plugin, name) for name in dir(plugin)):
        if not (offers := defined_in(plugin)):
            raise PluginError(f"plugin {label} offers nothing; decorate a function with one of {decorators()}")
        plugin = hooks_for(offers, trylast=built_in)
    try:
        manager.register(plugin, label)
        manager.check_pending()
    except pluggy.PluginValidationError as error:
        known = listing((f"{hook_name(table)}()" for table in KINDS), len(KINDS))
        raise PluginError(
            f"plugin {label}: {str(error).partition(' in plugin <')[0]}\n  the hooks are {known}"
        ) from None


def _collect(table: str, hooks: list[pluggy.HookImpl], origins: dict[str, Origin]) -> dict[Offer, Origin]:
    """Offers from a hook marked `trylast` give way to others of their name, so a new built-in breaks no plugin."""
    hooks = sorted(hooks, key=lambda hook: list(origins).index(hook.plugin_name))
    offered = [(hook, offer) for hook in hooks for offer in _offers(hook, table)]
    claimed = {offer.name for hook, offer in offered if not hook.trylast}
    kept = ((hook, offer) for hook, offer in offered if not (hook.trylast and offer.name in claimed))
    return {offer: origins[hook.plugin_name] for hook, offer in kept}


def _offers(hook: pluggy.HookImpl, table: str) -> list[Offer]:
    label, of = hook.plugin_name, KINDS[table]
    try:
        returned = returned_by(hook.function)
    except Exception as error:
        failure = describe_failure(error, getattr(hook.plugin, "__file__", None))
        raise PluginError(f"plugin {label}: a hook raised {failure}") from None
    offers = [offer for offer in returned if isinstance(offer, of)]
    if len(offers) < len(returned):
        raise PluginError(f"plugin {label}: {hook_name(table)} must return a list of @{of.kind} functions")
    return offers
