"""Refusing a split in which one prompt has two answers, as when a task's modulus is drawn and no prompt shows it."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain
from typing import TYPE_CHECKING

from alchemy_core.records.datasets.dataset import Dataset
from alchemy_core.utils.wording import listing, quote

if TYPE_CHECKING:
    from alchemy_core.records.tasks.task_engine import TaskEngine


def refuse_two_answers(dataset: Dataset) -> None:
    """Check the first problems of each task with rules. Without rules, `try_task` compares the problems themselves."""
    engines_by_task = defaultdict(list)
    for records in dataset.tasks:
        if records.engine.task.rules:
            engines_by_task[records.engine.task.name].append(records.engine)

    for name in sorted(engines_by_task):
        _check_task(engines_by_task[name])


def _check_task(engines: Sequence["TaskEngine"]) -> None:
    """Solve the problems of all components of one task with all values that their rules may be given."""
    choices = list(chain.from_iterable(engine.rule_choices for engine in engines))
    varying = []
    for name, first_value in choices[0].items():
        if any(values[name] != first_value for values in choices):
            varying.append(name)
    if not varying:
        return

    for problem in chain.from_iterable(engine.sample for engine in engines):
        answers = _possible_answers(engines, problem.text)
        if len(answers) > 1:
            raise engines[0].error(
                ("task", varying[0]),
                f"no prompt shows its value, so {quote(problem.text)} has the answers {listing(answers)}; give "
                f"{listing(varying)} one value in each split",
            )


def _possible_answers(engines: Sequence["TaskEngine"], text: str) -> list[str]:
    answers = set()
    for engine in engines:
        for values in engine.rule_choices:
            solved = engine.solve_if_possible(text, values)
            if solved:
                answers.add(solved.answer)
    return sorted(answers)
