"""Holding a task to the judge's four laws: round trip, one mistake, one verdict, and one row."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from alchemy_core.errors import PluginError, SpecError
from alchemy_core.evaluate import Judgement, Reason, judge, rewards
from alchemy_core.plugin import ANSWER, THINK, Plugins, Task, definition_line
from alchemy_core.records import (
    Dataset,
    Posed,
    ShownStep,
    TaskEngine,
    datasets_of,
    follow,
    mistake_at,
    task_effects,
    write_record,
)
from alchemy_core.spec import Loader
from alchemy_core.utils.arrays import columns
from alchemy_core.utils.arrays.rng import Rng
from alchemy_core.utils.arrays.rows import Mask, Numbers
from alchemy_core.utils.wording import quote

_RECORDS = 100
_TRIED_ALONE = 8
_ODD_STEPS = ("?", "0", "-1", "( (", "x = y", "1 / 0", "9" * 40, "I do not know.", "\u00e9")


def check_task(
    task: Task | str, parameters: Mapping[str, Any] | None = None, *, plugins: Plugins = (), **keys: Any
) -> int:
    """Raise a PluginError with a record that breaks a law of the judge, or return how many outputs were judged.

    A record's own output is right, with and without its steps and under each edit. An output with one wrong step is
    first wrong there. The verdict is the same with and without the label, and alone or among others. No garbled output
    makes the task's code fail. `keys` are further keys of the spec.

    >>> check_task("paths", {"arms": "2-4", "walk": "search"})
    1400
    """
    name, loader = (task, Loader(None, plugins)) if isinstance(task, str) else (task.name, Loader(None, [task]))
    document = {"task": {"name": name, **(parameters or {})}, "size": _RECORDS, **keys}
    (dataset,) = datasets_of([loader.one(document)])
    laws = _Laws(dataset)
    judged = laws.check_round_trip() + laws.check_one_mistake() + laws.check_garbled_outputs()
    changes: list[dict[str, Any]] = [{"template": {"step": "", "separator": ""}}]
    if dataset.shows_reasoning:
        changes += [{"edits": {"mode": mode, "p": 0.5}} for mode in loader.registry.edits]
    for change in changes:
        try:
            changed = Dataset(loader.one(document | change))
        except SpecError:  # this edit is not for this task
            continue
        judged += _Laws(changed).check_round_trip()
    return judged


class _Laws:
    """The checks of one dataset. Each returns how many outputs it has judged."""

    def __init__(self, dataset: Dataset) -> None:
        self._engine = dataset.tasks[0].engine
        self._rulebook = dataset.rulebook
        self._records = dataset.table(range(dataset.size))
        self._count = dataset.size

    def check_round_trip(self) -> int:
        effects = task_effects(self._engine)
        outputs = self._records["output"].to_pylist()
        judgement = self._judged(outputs)
        self._require(outputs, judgement.reasons == Reason.NONE, "its rules do not give this output for this prompt")
        if not effects.carries:
            self._require(outputs, judgement.right, "a record's own answer is not judged right")
        paid = rewards(self._rulebook, self._records.select(["input"]), outputs, "answer")
        self._require(outputs, paid == judgement.right, "the verdict is another without the label")
        if not (effects.shows_wrong or effects.swaps):
            paid = rewards(self._rulebook, self._records, outputs, "steps")
            self._require(outputs, paid == 1, "a record's own steps are not all judged right")
        return self._count

    def check_one_mistake(self) -> int:
        steps, outputs = zip(*(_mistaken(self._engine, number) for number in range(self._count)), strict=True)
        first_wrong, in_form = _first_wrong(self._judged(outputs))
        holds = first_wrong == steps
        if self._engine.task.rules and not self._engine.task.makes_mistakes:  # they may not be able to read ours
            holds |= ~in_form
        self._require(outputs, holds, "an output is not first wrong at its one wrong step")
        return self._count

    def check_garbled_outputs(self) -> int:
        problems = [posed.problem for posed in self._engine.draws(range(self._count))]
        ways = [list(_garbled(problem.steps, problem.answer, Rng(1, row))) for row, problem in enumerate(problems)]
        for outputs in zip(*ways, strict=True):
            judgement = self._judged(outputs)
            first_wrong, _ = _first_wrong(judgement)
            paid = rewards(self._rulebook, self._records.select(["input"]), outputs, "answer", free_form=True)
            self._require(outputs, paid == judgement.right, "the verdict is another without the label")
            is_same = np.ones(self._count, bool)
            for row in reversed(range(min(_TRIED_ALONE, self._count))):
                alone = self._judged(outputs[row : row + 1], row)
                is_same[row] = alone.right[0] == judgement.right[row] and _first_wrong(alone)[0] == first_wrong[row]
            self._require(outputs, is_same, "the verdict is another when the output is judged alone")
        return self._count * len(ways[0])

    def _judged(self, outputs: Sequence[str], first: int = 0) -> Judgement:
        records = self._records.slice(first, len(outputs))
        prompts = columns.whole(records["input"])
        labels = columns.whole(records["output"])
        return judge(self._rulebook, prompts, labels, columns.strings(outputs))

    def _require(self, outputs: Sequence[str], holds: Any, fault: str) -> None:
        broken = np.flatnonzero(~holds).tolist()
        if not broken:
            return
        row = min(broken, key=lambda row: len(outputs[row]))
        task = self._engine.task
        edits = self._engine.settings.rules.edits
        under = f" under the edit {edits.edit.name}" if edits else ""
        raise PluginError(
            f"the task {task.name}{under}: {fault}\n"
            f"  prompt: {quote(self._records['input'][row].as_py())}\n"
            f"  output: {quote(outputs[row])}{definition_line(task)}"
        )


def _first_wrong(judgement: Judgement) -> tuple[Numbers, Mask]:
    """For each output, the number of its first wrong step or else 0, and whether it is in form."""
    first_wrong = np.zeros(len(judgement.verdicts), np.int64)
    in_form = np.zeros(len(judgement.verdicts), bool)
    for solution, steps in judgement.steps:
        first_wrong[solution.places] = np.array(steps.numbers) @ steps.first_wrong
        in_form[solution.places] = steps.in_form
    return first_wrong, in_form


def _mistaken(engine: TaskEngine, number: int) -> tuple[int, str]:
    """The number of a step, and the record's output with that step wrong. Where none can be, 0 and the output."""
    posed = engine.draw(number)
    rng = Rng(0, number)
    steps = list(posed.problem.steps)
    wrong_step = 0
    if steps:
        place = rng.randrange(len(steps))
        wrong = _wrong_step(engine, posed, place, rng)
        if wrong and not _is_another_way(engine, posed, [*steps[:place], wrong]):
            steps[place] = wrong
            wrong_step = place + 1
    return wrong_step, write_record(engine.task.name, replace(posed.problem, steps=steps), "steps")[1]


def _wrong_step(engine: TaskEngine, posed: Posed, place: int, rng: Rng) -> str | None:
    steps = [ShownStep(step) for step in posed.problem.steps[: place + 1]]
    return mistake_at(engine, posed, steps, rng) if engine.task.makes_mistakes else f"{steps[-1].text}?"


def _is_another_way(engine: TaskEngine, posed: Posed, steps: Sequence[str]) -> bool:
    """Whether these steps are right under other parameters of the spec, which the prompt does not show."""
    for parameters in engine.rule_choices:
        is_own = parameters.items() <= posed.parameters.items()
        if not is_own and (problem := engine.solve_if_possible(posed.problem.text, parameters)):
            walk = follow(engine, Posed(problem, parameters), list(map(ShownStep, steps)))
            if all(step.right for step in walk.steps if step.shown):
                return True
    return False


def _garbled(steps: Sequence[str], answer: str, rng: Rng) -> Iterator[str]:
    """What a model that has half learned the task might write, in six ways."""
    words = " ".join([*steps, answer]).split()
    place = rng.randrange(max(1, len(steps)))
    before = list(steps[:place])
    after = list(steps[place + 1 :])
    step = " ".join(steps[place : place + 1]).split() or words
    at = rng.randrange(len(step))
    traces = (
        [*before, " ".join(step[:at] + step[at + 1 :]), *after],
        [*before, " ".join([*step[:at], rng.choice(words), *step[at + 1 :]]), *after],
        [*before, " ".join(rng.choices(words, k=rng.randint(1, 2 * len(step)))), *after],
        [*before, rng.choice(_ODD_STEPS), *after],
        rng.choices(steps, k=len(steps) + 2) if steps else [],
    )
    for trace in traces:
        yield f"{f' {THINK} '.join(trace)} {ANSWER} {answer}"
    yield f"{f' {THINK} '.join(steps)} {ANSWER} {rng.choice(_ODD_STEPS)}"
