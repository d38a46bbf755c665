"""Refusing a split in which one prompt has two answers, as when a task's modulus is drawn and no prompt shows it."""

from itertools import groupby

from alchemy_core.records.datasets.dataset import Dataset
from alchemy_core.records.tasks.task_engine import TaskEngine
from alchemy_core.utils.wording import listing, quote


def refuse_two_answers(dataset: Dataset) -> None:
    """For tasks with rules, on their first problems. Without rules, `TaskRecords` compares the problems themselves."""

    def name(engine: TaskEngine) -> str:
        return engine.task.name

    with_rules = sorted((records.engine for records in dataset.tasks if records.engine.task.rules), key=name)
    for _, of_task in groupby(with_rules, name):
        engines = list(of_task)
        solvers = [(engine, values) for engine in engines for values in engine.rule_choices]
        if all(values == solvers[0][1] for _, values in solvers):
            continue
        for problem in (problem for engine in engines for problem in engine.sample):
            solved = (engine.solve_if_possible(problem.text, values) for engine, values in solvers)
            answers = sorted({found.answer for found in solved if found})
            if len(answers) > 1:
                first = solvers[0][1]
                drawn = [key for key in first if any(values[key] != first[key] for _, values in solvers)]
                raise engines[0].error(
                    ("task", drawn[0]),
                    f"no prompt shows its value, so {quote(problem.text)} has the answers {listing(answers)}; give "
                    f"{listing(drawn)} one value in each split",
                )
