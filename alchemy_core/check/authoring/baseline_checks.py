"""Trying a baseline. It does not say which problems it is for, so it is offered several kinds."""

from collections.abc import Iterator
from typing import Any

from alchemy_core.errors import AlchemyError, PluginError
from alchemy_core.evaluate import ask
from alchemy_core.plugin import BUILT_IN, BaselinePlugin, Registry
from alchemy_core.records import Dataset
from alchemy_core.spec import restore
from alchemy_core.utils.wording import quote

_PROBLEMS = 100
_CHAINS = {"chains": {"depth": [1, 2, 3]}, "elements": {"length": [2, 4]}}


def try_baseline(plugin: BaselinePlugin, registry: Registry) -> dict[str, str]:
    """Its answers to the first kind of problems that it can answer. If there is none, the first fault is raised."""
    faults = []
    for document in _documents(plugin, registry):
        try:
            return _answers(plugin, _problems(document, registry))
        except AlchemyError as error:
            faults.append(error)
    raise faults[0]


def _documents(plugin: BaselinePlugin, registry: Registry) -> Iterator[dict[str, Any]]:
    """The tasks of its own file or package. Without any, the user's other tasks, chains, and the built-in tasks."""
    tasks = [task for task in registry.tasks.values() if not task.parameters.schema["required"]]
    beside = [task for task in tasks if registry.origins[task] == registry.origins[plugin]]
    if beside:
        yield from ({"task": task.name} for task in beside)
        return
    built_in = [task for task in tasks if registry.origins[task].plugin == BUILT_IN]
    yield from ({"task": task.name} for task in tasks if task not in built_in)
    yield _CHAINS
    yield from ({"task": task.name} for task in built_in)


def _problems(document: dict[str, Any], registry: Registry) -> list[str]:
    dataset = Dataset(restore(document | {"size": _PROBLEMS}, "the spec", registry))
    if dataset.tasks:
        return [record["element"] for record in dataset]
    return [f"{record['element']} {record['transformation']}" for record in dataset]


def _answers(plugin: BaselinePlugin, problems: list[str]) -> dict[str, str]:
    answers = {problem: ask(plugin, problem) for problem in problems}
    for problem in reversed(problems):
        if ask(plugin, problem) != answers[problem]:
            raise PluginError(f"gave two answers to {quote(problem)}; it may not be random, or keep a state")
    return answers
