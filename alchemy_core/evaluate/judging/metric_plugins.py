"""Calling plugins' metrics on each judged row."""

import math
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Real
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from alchemy_core.errors import PluginError
from alchemy_core.evaluate.judging.arrays import Floats
from alchemy_core.evaluate.judging.judgement import Judgement
from alchemy_core.evaluate.judging.outputs import Outputs
from alchemy_core.evaluate.judging.solver import Reason
from alchemy_core.plugin import Metric
from alchemy_core.utils.arrays import columns
from alchemy_core.utils.tag_values import TagValue
from alchemy_core.utils.wording import quote

_ONE_AT_A_TIME = threading.RLock()
"""Blocks are scored side by side, and a metric may hold a tokenizer or a client that is not made for that."""


class JudgedStep(NamedTuple):
    """A step of the solution, and what the model made of it.

    right: it is there, and is the true one.
    follows: it is what the rules make of the model's own step before it.
    retried: the model took a first attempt back.
    """

    number: int
    shown: bool
    right: bool
    follows: bool
    retried: bool


@dataclass
class _Details:
    """What not every metric asks for. It is worked out for the whole block, when the first row does."""

    judgement: Judgement

    @cached_property
    def steps(self) -> dict[int, tuple[JudgedStep, ...]]:
        """The steps of each solved row, by its place."""
        by_place = {}
        for solution, steps in self.judgement.steps:
            flags = steps.flags
            table = np.stack([flags.shown, flags.right, flags.follows, flags.retried])  # (4, steps, rows)
            converted: dict[bytes, tuple[JudgedStep, ...]] = {}  # most rows are alike
            for place, row_flags in zip(solution.places.tolist(), np.moveaxis(table, 2, 0), strict=True):
                pattern = row_flags.tobytes()
                if pattern not in converted:
                    converted[pattern] = tuple(map(JudgedStep, steps.numbers, *row_flags.tolist()))
                by_place[place] = converted[pattern]
        return by_place

    @cached_property
    def true_steps(self) -> dict[int, tuple[str, ...]]:
        """The true steps of each solved row, by its place."""
        by_place: dict[int, tuple[str, ...]] = {}
        for solution in self.judgement.key.solved.solutions:
            by_place.update(zip(solution.places.tolist(), solution.true_steps(), strict=True))
        return by_place

    @cached_property
    def reasonings(self) -> list[str]:
        """The text before the answer of each row."""
        judgement = self.judgement
        parts = []
        for truth in judgement.key.truths:
            outputs = Outputs(judgement.outputs, truth.form, judgement.read, judgement.read_by, judgement.right)
            parts.append((truth.places, outputs.pick(truth.places).reasonings))
        return list(columns.merged(len(judgement.key), parts).to_pylist())


@dataclass(slots=True)
class JudgedRow:
    """One output, as a metric sees it. Both answers have spaces between their atoms, whatever the notation.

    label: the output that its record has; empty if there is none.
    answer: the model's final answer; empty if none could be read.
    truth: the right answer.
    steps: a `JudgedStep` for each, of which the last is the answer. None where the prompt's rules are unknown.
    true_steps: the text of each true step before the answer; for a chain, its element. None as for `steps`.
    reasoning: the output's text before its answer, in whatever form. All of it, if nothing marks the answer.
    tags: what results are broken down by, such as `depth`. Empty where the rules are unknown.
    """

    prompt: str
    output: str
    label: str
    answer: str
    truth: str
    right: bool
    _place: int = field(repr=False)
    _details: _Details = field(repr=False)

    @property
    def steps(self) -> tuple[JudgedStep, ...] | None:
        return self._details.steps.get(self._place)

    @property
    def true_steps(self) -> tuple[str, ...] | None:
        return self._details.true_steps.get(self._place)

    @property
    def reasoning(self) -> str:
        return self._details.reasonings[self._place]

    @property
    def tags(self) -> dict[str, TagValue]:
        judgement = self._details.judgement
        return judgement.tags_of(self._place, built_in=True) | judgement.tags_of(self._place, built_in=False)


def run_metrics(
    metrics: Sequence[Metric], prompts: pa.Array, labels: pa.Array, judgement: Judgement
) -> dict[str, Floats]:
    """Each metric's value for each row, by the metric's name."""
    if not metrics:
        return {}
    fields = [  # those of `JudgedRow`, in its order
        prompts.to_pylist(),
        judgement.outputs.to_pylist(),
        labels.to_pylist(),
        judgement.read.to_pylist(),
        judgement.answers.to_pylist(),
        judgement.right.tolist(),
        range(len(prompts)),
        [_Details(judgement)] * len(prompts),
    ]

    values = {}
    with _ONE_AT_A_TIME:
        for metric in metrics:
            rows = map(JudgedRow, *fields)  # made anew, since a metric may change them
            values[metric.name] = np.array([_call(metric, row) for row in rows])
    return values


def _call(metric: Metric, row: JudgedRow) -> float:
    """A metric's value for one row. Any fault of the metric is an error that shows the row."""
    try:
        value = metric.function(row)
        if isinstance(value, float | int | np.bool_ | Real) and math.isfinite(value):
            return float(value)
        fault = f"returned {value!r:.60}, and not a finite number{metric.definition_line}"
    except Exception as error:
        fault = f"raised {metric.describe_failure(error)}"

    lines = [f"the metric {metric.name} {fault}", f"prompt: {quote(row.prompt)}", f"output: {quote(row.output)}"]
    reason = Reason(row._details.judgement.reasons[row._place])
    if reason != Reason.NONE:
        lines.append(f"this row has no steps and no tags, as {reason.in_words}")
    raise PluginError("\n  ".join(lines))
