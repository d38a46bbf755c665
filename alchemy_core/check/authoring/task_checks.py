"""Holding a task to the judge's four laws: round trip, one mistake, one verdict, and one row."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from alchemy_core.check.authoring.task_outputs import garbled_outputs, with_one_mistake
from alchemy_core.errors import PluginError, SpecError
from alchemy_core.evaluate import Judgement, judge, rewards
from alchemy_core.plugin import Plugins, Task
from alchemy_core.records import Dataset, datasets_of
from alchemy_core.spec import Loader
from alchemy_core.utils.arrays import columns
from alchemy_core.utils.arrays.rng import Rng
from alchemy_core.utils.arrays.rows import Mask
from alchemy_core.utils.wording import quote

_RECORD_COUNT = 100
_JUDGED_ALONE = 8
"""How many of the records are also judged one at a time."""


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
    if isinstance(task, Task):
        plugins = [task]
        task = task.name
    loader = Loader(None, plugins)
    spec = {"task": {"name": task, **(parameters or {})}, "size": _RECORD_COUNT, **keys}
    (dataset,) = datasets_of([loader.one(spec)])

    laws = _LawChecker(dataset)
    judged = laws.check_round_trip()
    judged += laws.check_one_mistake()
    judged += laws.check_garbled_outputs()

    without_steps = {"template": {"step": "", "separator": ""}}
    changes: list[dict[str, Any]] = [without_steps]
    if dataset.shows_reasoning:
        changes += [{"edits": {"mode": mode, "p": 0.5}} for mode in loader.registry.edits]
    for change in changes:
        try:
            changed = Dataset(loader.one(spec | change))
        except SpecError:  # this edit is not for this task
            continue
        judged += _LawChecker(changed).check_round_trip()
    return judged


class _LawChecker:
    """The checks of one dataset. Each returns how many outputs it has judged."""

    def __init__(self, dataset: Dataset) -> None:
        self._engine = dataset.tasks[0].engine
        self._rulebook = dataset.rulebook
        self._count = dataset.size
        self._records = dataset.table(range(dataset.size))
        self._unlabelled = self._records.select(["input"])

    def check_round_trip(self) -> int:
        """A record's own output is right, as far as no edit made it wrong."""
        effects = self._engine.effects
        outputs = self._records["output"].to_pylist()
        judgement = self._judge(outputs)
        self._require(outputs, judgement.is_solved, "its rules do not give this output for this prompt")
        if not effects.carries:
            self._require(outputs, judgement.right, "a record's own answer is not judged right")

        answer_rewards = rewards(self._rulebook, self._unlabelled, outputs, "answer")
        self._require(outputs, answer_rewards == judgement.right, "the verdict is another without the label")
        if not (effects.shows_wrong or effects.swaps):
            step_rewards = rewards(self._rulebook, self._records, outputs, "steps")
            self._require(outputs, step_rewards == 1, "a record's own steps are not all judged right")
        return self._count

    def check_one_mistake(self) -> int:
        """An output with one wrong step is first wrong at that step."""
        mistaken = [with_one_mistake(self._engine, index) for index in range(self._count)]
        outputs = [output.text for output in mistaken]
        judgement = self._judge(outputs)
        holds = judgement.first_wrong_steps == [output.wrong_step for output in mistaken]

        task = self._engine.task
        if task.rules and not task.makes_mistakes:  # its rules may not be able to read our mistakes
            holds |= ~judgement.in_form
        self._require(outputs, holds, "an output is not first wrong at its one wrong step")
        return self._count

    def check_garbled_outputs(self) -> int:
        """A garbled output raises no error, and has one verdict however it is judged."""
        drawn = self._engine.draws(range(self._count))
        by_record = [garbled_outputs(posed.problem, Rng(1, row)) for row, posed in enumerate(drawn)]
        by_kind = list(zip(*by_record, strict=True))
        for outputs in by_kind:
            judgement = self._judge(outputs)
            answer_rewards = rewards(self._rulebook, self._unlabelled, outputs, "answer", free_form=True)
            self._require(outputs, answer_rewards == judgement.right, "the verdict is another without the label")
            is_same = self._is_same_alone(outputs, judgement)
            self._require(outputs, is_same, "the verdict is another when the output is judged alone")
        return self._count * len(by_kind)

    def _is_same_alone(self, outputs: Sequence[str], together: Judgement) -> Mask:
        """For each output, whether it gets the same verdict by itself. Only the first few are tried, last first."""
        first_wrong = together.first_wrong_steps
        is_same = np.ones(self._count, bool)
        for row in reversed(range(min(_JUDGED_ALONE, self._count))):
            alone = self._judge([outputs[row]], first_row=row)
            has_same_answer = alone.right[0] == together.right[row]
            has_same_steps = alone.first_wrong_steps[0] == first_wrong[row]
            is_same[row] = has_same_answer and has_same_steps
        return is_same

    def _judge(self, outputs: Sequence[str], first_row: int = 0) -> Judgement:
        records = self._records.slice(first_row, len(outputs))
        prompts = columns.whole(records["input"])
        labels = columns.whole(records["output"])
        return judge(self._rulebook, prompts, labels, columns.strings(outputs))

    def _require(self, outputs: Sequence[str], holds: Mask, fault: str) -> None:
        """Unless a law holds for all outputs, raise the fault with the shortest output that breaks it."""
        failing_rows = np.flatnonzero(~holds).tolist()
        if not failing_rows:
            return

        row = min(failing_rows, key=lambda row: len(outputs[row]))
        prompt = self._records["input"][row].as_py()
        task = self._engine.task
        edits = self._engine.settings.rules.edits
        under_edit = f" under the edit {edits.edit.name}" if edits else ""
        raise PluginError(
            f"the task {task.name}{under_edit}: {fault}\n"
            f"  prompt: {quote(prompt)}\n"
            f"  output: {quote(outputs[row])}{task.definition_line}"
        )
