"""Trying a baseline. It does not say which problems it is for, so it is offered several kinds."""

from typing import Any

from alchemy_core.errors import AlchemyError, PluginError
from alchemy_core.evaluate import ask_baseline
from alchemy_core.plugin import BaselinePlugin, Registry
from alchemy_core.records import Dataset
from alchemy_core.spec import restore
from alchemy_core.utils.wording import quote

_PROBLEM_COUNT = 100
_CHAINS = {"chains": {"depth": [1, 2, 3]}, "elements": {"length": [2, 4]}}


def try_baseline(baseline: BaselinePlugin, registry: Registry) -> dict[str, str]:
    """Its answers to the first kind of problems that it can answer. If there is none, the first fault is raised."""
    faults = []
    for spec in _specs_to_try(baseline, registry):
        try:
            return _answers(baseline, _problems(spec, registry))
        except AlchemyError as error:
            faults.append(error)
    raise faults[0]


def _specs_to_try(baseline: BaselinePlugin, registry: Registry) -> list[dict[str, Any]]:
    """The tasks of its own file or package. Without any, the user's other tasks, chains, and the built-in tasks."""
    tasks = [task for task in registry.tasks.values() if not task.parameters.schema["required"]]
    of_same_origin = [{"task": task.name} for task in tasks if registry.origins[task] == registry.origins[baseline]]
    if of_same_origin:
        return of_same_origin

    of_user = [{"task": task.name} for task in tasks if not registry.is_built_in(task)]
    built_in = [{"task": task.name} for task in tasks if registry.is_built_in(task)]
    return [*of_user, _CHAINS, *built_in]


def _problems(spec: dict[str, Any], registry: Registry) -> list[str]:
    """The problems of a spec, as a baseline gets them."""
    dataset = Dataset(restore(spec | {"size": _PROBLEM_COUNT}, "the spec", registry))
    if dataset.tasks:
        return [record["element"] for record in dataset]
    return [f"{record['element']} {record['transformation']}" for record in dataset]


def _answers(baseline: BaselinePlugin, problems: list[str]) -> dict[str, str]:
    """Its answer to each problem. It must give the same when it is asked again, in another order."""
    answers = {problem: ask_baseline(baseline, problem) for problem in problems}
    for problem in reversed(problems):
        if ask_baseline(baseline, problem) != answers[problem]:
            raise PluginError(f"gave two answers to {quote(problem)}; it may not be random, or keep a state")
    return answers
