"""`alchemy plugins check`: each kind of plugin is put to work in a small spec."""

import shlex
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from tempfile import TemporaryDirectory
from typing import Any

from alchemy_core.check.authoring.baseline_checks import try_baseline
from alchemy_core.check.authoring.primitive_checks import alphabets_for, primitive_faults
from alchemy_core.check.authoring.task_checks import check_task
from alchemy_core.errors import AlchemyError, PluginError
from alchemy_core.evaluate import score
from alchemy_core.plugin import BUILT_IN, Offer, Plugins, Registry, load_plugins, title
from alchemy_core.records import Dataset, datasets_of
from alchemy_core.spec import restore
from alchemy_core.utils.wording import percent, quote

_RECORDS = {"chains": {"depth": [1, 2, 3, 5], "balance": "depth"}, "elements": {"length": [1, 4]}, "size": 128}
_TRAINING = {"chain": "F1 F2", "size": 64, "model": {"layers": 1}, "training": {"steps": 2}}
_SLOW = ("task", "objective", "architecture")
"""Built-ins of these kinds are only checked by name, since that takes long, or an extra."""


@dataclass(frozen=True)
class Checker:
    """A method for each kind of plugin but primitives, named as its decorator is. Each raises an AlchemyError."""

    registry: Registry
    plugins: Plugins
    alphabet: str | None
    train: Callable[..., Any]

    def template(self, offer: Any) -> None:
        """Opening a dataset tries its template, and its edit, on some records of each depth and length."""
        self._open(_RECORDS | {"template": offer.name})

    def edit(self, offer: Any) -> None:
        _need_defaults(offer)
        list(self._open(_RECORDS | {"edits": {"mode": offer.name, "p": 0.5}}))

    def notation(self, offer: Any) -> None:
        spec = _RECORDS | {"notation": offer.name}
        prompts, labels = _texts(self._open(spec))
        if (accuracy := score(labels, labels, prompts, spec=spec, plugins=self.plugins)["accuracy"]) != 1:
            raise PluginError(
                f"only {percent(accuracy)} of its own outputs, such as {quote(labels[0])}, are read right"
            )

    def elements(self, offer: Any) -> None:
        """It has to work for one alphabet, or for each that it names."""
        _need_defaults(offer)
        for alphabet in alphabets_for(offer, self.alphabet)[: len(offer.alphabets) or 1]:
            self._open({"elements": {"alphabet": list(alphabet), "source": offer.name}, "chain": "F3", "size": 1})

    def task(self, offer: Any) -> None:
        _need_defaults(offer)
        check_task(offer.name, plugins=self.plugins)

    def metric(self, offer: Any) -> None:
        """On right outputs, and on those that an untrained model writes."""
        prompts, labels = _texts(self._open(_RECORDS))
        for outputs in (labels, labels[::-1], [label[: len(label) // 2] for label in labels], [""] * len(labels)):
            twice = [score(outputs, labels, prompts, plugins=self.plugins, metrics=[offer.name]) for _ in range(2)]
            if twice[0]["metrics"] != twice[1]["metrics"]:
                raise PluginError("gave two values for the same outputs; it may not be random, or keep a state")

    def baseline(self, offer: Any) -> None:
        try_baseline(offer, self.registry)

    def objective(self, offer: Any) -> None:
        _need_defaults(offer)
        self._train(_TRAINING | {"training": {"steps": 2, "objective": offer.name}})

    def architecture(self, offer: Any) -> None:
        self._train(_TRAINING | {"model": {"architecture": offer.name}})

    def _open(self, document: Mapping[str, Any]) -> Dataset:
        return datasets_of([restore(document, "the spec", self.registry)])[0]

    def _train(self, document: Mapping[str, Any]) -> None:
        with TemporaryDirectory() as folder:
            self.train(document, output=f"{folder}/model", plugins=self.plugins)


def check_plugins(
    names: Iterable[str], plugins: Plugins, alphabet: str | None, train: Callable[..., Any]
) -> dict[str, str | None]:
    """The fault, or None, of all that has these names, or else of the given plugins, or else of the installed ones.

    `train` is the lab's.
    """
    registry = load_plugins(plugins)
    names = list(names)
    offers = _chosen(registry, names)
    faults: dict[str, str | None] = {} if names or registry.given else dict(registry.broken)
    usable = [offer.name for offer in offers if offer is registry.primitives.get(offer.name)]
    found = primitive_faults(registry, usable, alphabet)
    checker = Checker(registry, plugins, alphabet, train)
    for offer in offers:
        fault = registry.clashes.get(title(offer))
        if offer.kind == "primitive":
            fault = fault or found.get(offer.name)
        elif not fault:
            try:
                getattr(checker, offer.kind)(offer)
            except AlchemyError as error:
                fault = f"{title(offer)}: {str(error).removeprefix('the spec: ')}"
        faults[offer.name] = faults.get(offer.name) or fault
    return faults


def _chosen(registry: Registry, names: list[str]) -> list[Offer]:
    """What is to be checked. A built-in that gave way to a plugin never is."""
    offers = [offer for offer in registry.origins if registry.is_in_use(offer) or title(offer) in registry.clashes]
    for name in names:
        if not any(offer.name == name for offer in offers):
            raise PluginError(_no_plugin(registry, name))
    if names:
        return [offer for offer in offers if offer.name in names]
    if registry.given:
        return [offer for offer in offers if offer in registry.of_given]
    return [offer for offer in offers if offer.kind not in _SLOW or registry.origins[offer].plugin != BUILT_IN]


def _no_plugin(registry: Registry, name: str) -> str:
    if name.endswith(".py"):
        return f"{name} is a file; to check its plugins, run: alchemy plugins check --plugin {shlex.quote(name)}"
    return registry.unknown("plugin", name)


def _need_defaults(offer: Any) -> None:
    if required := offer.parameters.schema["required"]:
        raise PluginError(f"cannot be tried until its parameter {required[0]} has a default")


def _texts(dataset: Dataset) -> tuple[list[str], list[str]]:
    records = list(dataset)
    return [record["input"] for record in records], [record["output"] for record in records]
