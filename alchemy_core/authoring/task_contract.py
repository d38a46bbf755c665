"""The laws of the judge, tried on the records of one task."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from alchemy_core.api.discovery import Plugins
from alchemy_core.api.registry import definition_line
from alchemy_core.api.tasks import Task
from alchemy_core.arrays import columns
from alchemy_core.arrays.rng import Rng
from alchemy_core.data.dataset import Dataset
from alchemy_core.data.loading import datasets_of
from alchemy_core.errors import PluginError, SpecError
from alchemy_core.judging.judge import judge
from alchemy_core.judging.reward import rewards
from alchemy_core.notations.tasks import write_record
from alchemy_core.spec.load import Loader
from alchemy_core.tasks.drawing import Posed, TaskEngine
from alchemy_core.tasks.editing import task_effects
from alchemy_core.tasks.following import ShownStep, mistake_at
from alchemy_core.wording import quote

_RECORDS = 100


def check_task(
    task: Task | str, parameters: Mapping[str, Any] | None = None, *, plugins: Plugins = (), **keys: Any
) -> int:
    """Raise a PluginError with a record that breaks a law of the judge, or return how many outputs were judged.

    A record's own output is right, with and without its steps and under each edit; an output with one wrong step is
    first wrong there; and the verdict is the same with and without the label. `keys` are further keys of the spec.

    >>> check_task("paths", {"arms": "2-4", "walk": "search"})
    800
    """
    name, loader = (task, Loader(None, plugins)) if isinstance(task, str) else (task.name, Loader(None, [task]))
    document = {"task": {"name": name, **(parameters or {})}, "size": _RECORDS, **keys}
    (dataset,) = datasets_of([loader.one(document)])
    engine = dataset.tasks[0].engine
    judged = _check_round_trip(dataset) + _check_one_mistake(dataset, engine)
    changes: list[dict[str, Any]] = [{"template": {"step": "", "separator": ""}}]
    if dataset.shows_reasoning:
        changes += [{"edits": {"mode": mode, "p": 0.5}} for mode in loader.registry.edits]
    for change in changes:
        try:
            changed = Dataset(loader.one(document | change))
        except SpecError:  # this edit is not for this task
            continue
        judged += _check_round_trip(changed)
    return judged


def _check_round_trip(dataset: Dataset) -> int:
    engine, records = dataset.tasks[0].engine, dataset.table(range(dataset.size))
    effects, outputs = task_effects(engine), records["output"].to_pylist()
    prompts, labels = columns.whole(records["input"]), columns.whole(records["output"])
    judgement = judge(dataset.rulebook, prompts, labels, labels)
    _require(engine, records, outputs, judgement.doubts < 0, "its rules do not give this output for this prompt")
    if not effects.carries:
        _require(engine, records, outputs, judgement.right, "a record's own answer is not judged right")
    paid = rewards(dataset.rulebook, records.select(["input"]), outputs, "answer")
    _require(engine, records, outputs, paid == judgement.right, "the verdict is another without the label")
    if not (effects.shows_wrong or effects.swaps):
        paid = rewards(dataset.rulebook, records, outputs, "steps")
        _require(engine, records, outputs, paid == 1, "a record's own steps are not all judged right")
    return dataset.size


def _check_one_mistake(dataset: Dataset, engine: TaskEngine) -> int:
    records = dataset.table(range(dataset.size))
    steps, outputs = zip(*(_mistaken(engine, number) for number in range(dataset.size)), strict=True)
    prompts, labels = columns.whole(records["input"]), columns.whole(records["output"])
    first_wrong = np.zeros(dataset.size, np.int64)
    for solution, judged in judge(dataset.rulebook, prompts, labels, columns.strings(outputs)).steps():
        first_wrong[solution.places] = np.array(judged.numbers) @ judged.first_wrong
    _require(engine, records, outputs, first_wrong == steps, "an output is not first wrong at its one wrong step")
    return dataset.size


def _mistaken(engine: TaskEngine, number: int) -> tuple[int, str]:
    """The number of a step, and the record's output with that step wrong. Where none can be, 0 and the output."""
    posed, rng = engine.draw(number), Rng(0, number)
    steps, place = list(posed.problem.steps), 0
    if steps and (wrong := _wrong_step(engine, posed, chosen := rng.randrange(len(steps)), rng)):
        steps[chosen], place = wrong, chosen + 1
    return place, write_record(engine.task.name, replace(posed.problem, steps=steps), "steps")[1]


def _wrong_step(engine: TaskEngine, posed: Posed, place: int, rng: Rng) -> str | None:
    steps = [ShownStep(step) for step in posed.problem.steps[: place + 1]]
    return mistake_at(engine, posed, steps, rng) if engine.task.makes_mistakes else f"{steps[-1].text}?"


def _require(engine: TaskEngine, records: pa.Table, outputs: Sequence[str], holds: Any, fault: str) -> None:
    if broken := np.flatnonzero(~holds).tolist():
        row, edits = min(broken, key=lambda row: len(outputs[row])), engine.settings.rules.edits
        raise PluginError(
            f"the task {engine.task.name}{f' under the edit {edits.edit.name}' if edits else ''}: {fault}\n"
            f"  prompt: {quote(records['input'][row].as_py())}\n"
            f"  output: {quote(outputs[row])}{definition_line(engine.task)}"
        )
