"""`alchemy plugins check`: each kind of plugin is put to work in a small spec."""

import shlex
from collections.abc import Iterable, Mapping
from typing import Any

from alchemy_core.check.authoring.baseline_checks import try_baseline
from alchemy_core.check.authoring.primitive_checks import primitive_faults
from alchemy_core.check.authoring.task_checks import check_task
from alchemy_core.check.authoring.trial_inputs import alphabets_for
from alchemy_core.errors import AlchemyError, PluginError
from alchemy_core.evaluate import backend_named, offered_backends, score
from alchemy_core.plugin import (
    BaselinePlugin,
    Edit,
    ElementSource,
    Metric,
    Notation,
    Objective,
    Plugin,
    Plugins,
    Primitive,
    Registry,
    Task,
    Template,
    load_plugins,
)
from alchemy_core.records import Dataset, datasets_of
from alchemy_core.spec import restore, sections_of
from alchemy_core.utils.wording import percent, quote

_CHAINS = {"chains": {"depth": [1, 2, 3, 5], "balance": "depth"}, "elements": {"length": [1, 4]}, "size": 128}
_SLOW_KINDS = ("task", "objective", "architecture")
"""Built-ins of these kinds are only checked by name, since that takes long, or an extra."""


def check_plugins(names: Iterable[str], plugins: Plugins, alphabet: str | None) -> dict[str, str | None]:
    """Check the plugins with these names, or else the given ones, or else the installed ones.

    Returns the fault of each by its name, or None where it passes. A faulty module is listed by its label.
    """
    registry = load_plugins(plugins)
    names = list(names)
    chosen = _choose(registry, names)
    faults: dict[str, str | None] = {}
    if not names:
        faults |= _module_faults(registry) | _clashes_of_hooks(registry)

    # Primitives are checked together, since they share a second process.
    usable = [plugin.name for plugin in chosen if isinstance(plugin, Primitive) and registry.is_in_use(plugin)]
    faults_of_primitives = primitive_faults(registry, usable, alphabet)

    checker = _PluginChecker(registry, plugins, alphabet)
    for plugin in chosen:
        if plugin.title in registry.clashes:
            fault: str | None = registry.clashes[plugin.title]
        elif isinstance(plugin, Primitive):
            fault = faults_of_primitives.get(plugin.name)
        else:
            fault = checker.fault_of(plugin)
        faults[plugin.name] = faults.get(plugin.name) or fault  # two kinds may share a name
    return faults


def _choose(registry: Registry, names: list[str]) -> list[Plugin]:
    """The plugins to check. A built-in that gave way to a user's plugin is never among them."""
    candidates = [
        plugin for plugin in registry.origins if registry.is_in_use(plugin) or plugin.title in registry.clashes
    ]
    for name in names:
        if not any(plugin.name == name for plugin in candidates):
            raise PluginError(_describe_unknown(registry, name))

    if names:
        return [plugin for plugin in candidates if plugin.name in names]
    if registry.given:
        return [plugin for plugin in candidates if registry.is_given(plugin)]
    return [plugin for plugin in candidates if plugin.kind not in _SLOW_KINDS or not registry.is_built_in(plugin)]


def _describe_unknown(registry: Registry, name: str) -> str:
    if name.endswith(".py"):
        return f"{name} is a file; to check its plugins, run: alchemy plugins check --plugin {shlex.quote(name)}"
    return registry.unknown("plugin", name)


def _module_faults(registry: Registry) -> dict[str, str]:
    """What is wrong with whole modules: the given ones, or else the installed ones."""
    faults = registry.broken | registry.stray_commands
    if not registry.given:
        return faults
    given_labels = {given.label for given in registry.given}
    return {label: fault for label, fault in faults.items() if label in given_labels}


def _clashes_of_hooks(registry: Registry) -> dict[str, str]:
    """The names that two sections of a spec, or two back ends, have."""
    clashes = {f"section {key}": clash for key, clash in sections_of(registry).clashes.items()}
    for offered in offered_backends(registry):
        try:
            backend_named(offered.backend.name, registry, "--backend")
        except PluginError as clash:
            clashes[f"back end {offered.backend.name}"] = str(clash)
    return clashes


class _PluginChecker:
    """Checks one plugin at a time, of any kind but primitives."""

    def __init__(self, registry: Registry, plugins: Plugins, alphabet: str | None) -> None:
        self._registry = registry
        self._plugins = plugins
        self._alphabet = alphabet

    def fault_of(self, plugin: Plugin) -> str | None:
        """The first fault that our own check of its kind finds, or a check that came by the hook."""
        try:
            _require_defaults(plugin)
            self._check(plugin)
            for checks in self._registry.manager.hook.alchemy_plugin_checks():
                if plugin.kind in checks:
                    checks[plugin.kind](plugin, self._plugins)
        except AlchemyError as error:
            message = str(error).removeprefix("the spec: ")
            return f"{plugin.title}: {message}"
        return None

    def _check(self, plugin: Plugin) -> None:
        match plugin:
            case Template():  # opening a dataset tries its template on some records of each depth and length
                self._open(_CHAINS | {"template": plugin.name})
            case Edit():
                list(self._open(_CHAINS | {"edits": {"mode": plugin.name, "p": 0.5}}))
            case Notation():
                self._check_notation(plugin)
            case ElementSource():
                self._check_source(plugin)
            case Task():
                check_task(plugin.name, plugins=self._plugins)
            case Metric():
                self._check_metric(plugin)
            case BaselinePlugin():
                try_baseline(plugin, self._registry)

    def _check_notation(self, notation: Notation) -> None:
        """What it writes has to be read back."""
        spec = _CHAINS | {"notation": notation.name}
        prompts, labels = self._prompts_and_labels(spec)
        accuracy = score(labels, labels, prompts, spec=spec, plugins=self._plugins)["accuracy"]
        if accuracy != 1:
            example = quote(labels[0])
            raise PluginError(f"only {percent(accuracy)} of its own outputs, such as {example}, are read right")

    def _check_source(self, source: ElementSource) -> None:
        """It has to work for each alphabet that it names, or else for one."""
        alphabets = alphabets_for(source, self._alphabet)
        if not source.alphabets:
            alphabets = alphabets[:1]
        for alphabet in alphabets:
            elements = {"alphabet": list(alphabet), "source": source.name}
            self._open({"elements": elements, "chain": "F3", "size": 1})

    def _check_metric(self, metric: Metric) -> None:
        """It has to give one value for right outputs, and for those that an untrained model writes."""
        prompts, labels = self._prompts_and_labels(_CHAINS)
        wrong = labels[::-1]
        cut_off = [label[: len(label) // 2] for label in labels]
        empty = [""] * len(labels)
        for outputs in (labels, wrong, cut_off, empty):
            first = score(outputs, labels, prompts, plugins=self._plugins, metrics=[metric.name])
            second = score(outputs, labels, prompts, plugins=self._plugins, metrics=[metric.name])
            if first["metrics"] != second["metrics"]:
                raise PluginError("gave two values for the same outputs; it may not be random, or keep a state")

    def _open(self, spec: Mapping[str, Any]) -> Dataset:
        return datasets_of([restore(spec, "the spec", self._registry)])[0]

    def _prompts_and_labels(self, spec: Mapping[str, Any]) -> tuple[list[str], list[str]]:
        records = list(self._open(spec))
        prompts = [record["input"] for record in records]
        labels = [record["output"] for record in records]
        return prompts, labels


def _require_defaults(plugin: Plugin) -> None:
    """No check knows a value for a parameter, so each needs a default."""
    if not isinstance(plugin, Edit | ElementSource | Task | Objective):
        return
    required = plugin.parameters.schema["required"]
    if required:
        raise PluginError(f"cannot be tried until its parameter {required[0]} has a default")
