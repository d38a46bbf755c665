"""Trying a few problems of a task, so that its faults show before any work."""

from alchemy_core.errors import PluginError
from alchemy_core.plugin import Problem
from alchemy_core.records.tasks.task_engine import TaskEngine
from alchemy_core.records.tasks.task_text import ShownStep
from alchemy_core.records.tasks.walks import follow
from alchemy_core.utils.wording import quote

_PROBLEMS_TRIED = 16
_VALUES_TRIED = 8


def try_task(engine: TaskEngine) -> None:
    """Refuse a task that fails, is random, breaks its own rules, or has an edit that it cannot take."""
    _try_parameter_values(engine)
    _check_is_pure(engine)
    if engine.task.rules:
        _check_keeps_its_rules(engine)
    else:
        _check_is_unambiguous(engine)
    _ = engine.effects  # this calls the edit


def _try_parameter_values(engine: TaskEngine) -> None:
    """Draw a problem with the first few values of each drawn parameter, and with its last."""
    for name, values in engine.settings.values.items():
        if len(values) > 1:
            for value in (*values[:_VALUES_TRIED], values[-1]):
                engine.draw(0, {name: value})


def _check_is_pure(engine: TaskEngine) -> None:
    """Draw the first problems again, in the opposite order, and compare."""
    problems = engine.sample[:_PROBLEMS_TRIED]
    for number in reversed(range(len(problems))):
        first = _spell(problems[number])
        second = _spell(engine.draw(number).problem)
        if first != second:
            raise PluginError(
                f"the task {engine.task.name} is random outside `rng`, or keeps state: from the same draws, it gave "
                f"{quote(first)} and then {quote(second)}{engine.task.definition_line}"
            )


def _check_keeps_its_rules(engine: TaskEngine) -> None:
    for posed in engine.first_drawn[:_PROBLEMS_TRIED]:
        walk = follow(engine, posed, [ShownStep(step) for step in posed.problem.steps])
        if walk.answer != posed.problem.answer or not all(step.right for step in walk.steps):
            raise PluginError(
                f"the task {engine.task.name} solves a problem otherwise than its rules allow: "
                f"{quote(_spell(posed.problem))}{engine.task.definition_line}"
            )


def _check_is_unambiguous(engine: TaskEngine) -> None:
    first_by_text: dict[str, Problem] = {}
    for problem in engine.sample:
        first = first_by_text.setdefault(problem.text, problem)
        engine.refuse_ambiguity(first, problem)


def _spell(problem: Problem) -> str:
    return " / ".join([problem.text, *problem.steps, problem.answer])
