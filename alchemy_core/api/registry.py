"""What the loaded plugins offer, by name, and where each offer came from."""

import inspect
import traceback
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any, TypeAlias

import pluggy

from alchemy_core.api import hooks
from alchemy_core.api.architectures import Architecture
from alchemy_core.api.discovery import Given, Origin, Plugins, candidates, given_plugins
from alchemy_core.api.edits import Edit
from alchemy_core.api.notations import Notation
from alchemy_core.api.parameters import underlying
from alchemy_core.api.primitives import Primitive
from alchemy_core.api.templates import Template
from alchemy_core.errors import PluginError
from alchemy_core.runtime import log
from alchemy_core.wording import listing, suggest

Offer: TypeAlias = Primitive | Template | Edit | Notation | Architecture

BUILT_IN = "alchemy-core"
KINDS: dict[str, type[Offer]] = {
    "primitive": Primitive,
    "template": Template,
    "edit": Edit,
    "notation": Notation,
    "architecture": Architecture,
}
"""Each kind has the hook `alchemy_KINDs`, and the table `KINDs` in a registry."""


@dataclass(eq=False)
class Registry:
    """Everything that a spec can name, and the plugins that failed to import."""

    given: tuple[Given, ...]
    primitives: dict[str, Primitive] = field(default_factory=dict)
    templates: dict[str, Template] = field(default_factory=dict)
    edits: dict[str, Edit] = field(default_factory=dict)
    notations: dict[str, Notation] = field(default_factory=dict)
    architectures: dict[str, Architecture] = field(default_factory=dict)
    origins: dict[Offer, Origin] = field(default_factory=dict)
    broken: list[str] = field(default_factory=list)

    def __reduce__(self) -> tuple[Any, ...]:
        return _discover, (self.given,)

    def of_kind(self, kind: str) -> dict[str, Offer]:
        table: dict[str, Offer] = getattr(self, f"{kind}s")
        return table

    def lacks(self, stored: Mapping[str, Mapping[str, Any]]) -> list[str]:
        """Which of a manifest's plugins are not loaded. A built-in does not stand in for a user's of its name."""
        loaded = {title(offer): origin.plugin for offer, origin in self.origins.items()}
        return [
            f"{name} of {origin['plugin']}"
            for name, origin in stored.items()
            if name not in loaded or (loaded[name] == BUILT_IN != origin["plugin"])
        ]

    def unknown(self, kind: str, name: str) -> str:
        """The message for a name that no plugin offers."""
        mend = "Give your own with --plugin FILE.py"
        if self.broken:
            mend = f"It may be in {', '.join(self.broken)}, which failed to import"
        return f'unknown {kind} "{name}"; {suggest(name, self.of_kind(kind))} ({mend})'


def load_plugins(plugins: Plugins = ()) -> Registry:
    """Load the installed plugins and the given ones."""
    return _discover(given_plugins(plugins))


def title(offer: Offer) -> str:
    """`primitive rot`, as manifests name it."""
    return f"{type(offer).__name__.lower()} {offer.name}"


def summary(offer: Offer) -> str:
    """The first line of its author's docstring."""
    documented = getattr(offer.function, "func", offer.function)  # a partial has the docstring of its class
    return (inspect.getdoc(documented) or "").partition("\n")[0]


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
    manager = pluggy.PluginManager("alchemy")
    manager.add_hookspecs(hooks)
    origins = {}
    for candidate in candidates(given):
        try:
            plugin = candidate.load()
        except (Exception, SystemExit) as error:
            failure = describe_failure(error, candidate.label)
            log.warning("the plugin %s failed to import: %s", candidate.label, failure)
            registry.broken.append(candidate.label)
            continue
        if not manager.is_registered(plugin):
            _register(manager, plugin, candidate.label)
            origins[candidate.label] = candidate.origin(plugin)
    for kind in KINDS:
        _collect(registry, kind, getattr(manager.hook, f"alchemy_{kind}s").get_hookimpls(), origins)
    return registry


def _register(manager: pluggy.PluginManager, plugin: object, label: str) -> None:
    try:
        manager.register(plugin, label)
        manager.check_pending()
    except pluggy.PluginValidationError as error:
        known = listing(f"alchemy_{kind}s()" for kind in KINDS)
        raise PluginError(
            f"plugin {label}: {str(error).partition(' in plugin <')[0]}\n  the hooks are {known}"
        ) from None
    if not manager.get_hookcallers(plugin):
        raise PluginError(
            f"plugin {label} offers nothing; add `@hookimpl def alchemy_primitives(): return [your_primitive]`"
        )


def _collect(registry: Registry, kind: str, implementations: list[pluggy.HookImpl], origins: dict[str, Origin]) -> None:
    """Offers from a hook marked `trylast` give way to others of their name, so a new built-in breaks no plugin."""
    table, load_order = registry.of_kind(kind), list(origins)
    implementations = sorted(implementations, key=lambda implementation: load_order.index(implementation.plugin_name))
    offered = [(implementation, offer) for implementation in implementations for offer in _offers(implementation, kind)]
    claimed = {offer.name for implementation, offer in offered if not implementation.trylast}
    for implementation, offer in offered:
        label = implementation.plugin_name
        if implementation.trylast and offer.name in claimed:
            continue
        if offer.name in table:
            other = registry.origins[table[offer.name]].plugin
            raise PluginError(f'two {kind}s are named "{offer.name}", in {other} and in {label}; rename one')
        table[offer.name] = offer
        registry.origins[offer] = origins[label]


def _offers(implementation: pluggy.HookImpl, kind: str) -> Iterator[Offer]:
    label = implementation.plugin_name
    try:
        returned = implementation.function()
        offers = list(returned) if isinstance(returned, Iterable) else [returned]
    except Exception as error:
        failure = describe_failure(error, getattr(implementation.plugin, "__file__", None))
        raise PluginError(f"plugin {label}: a hook raised {failure}") from None
    for offer in offers if returned is not None else ():
        if not isinstance(offer, KINDS[kind]):
            raise PluginError(f"plugin {label}: alchemy_{kind}s must return a list of @{kind} functions")
        yield offer
