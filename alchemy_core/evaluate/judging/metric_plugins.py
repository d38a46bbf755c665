"""Showing each judged row to plugins' metrics."""

import math
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Real
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from alchemy_core.errors import PluginError
from alchemy_core.evaluate.judging.judge import Judgement
from alchemy_core.evaluate.judging.solver import Reason, reason_text
from alchemy_core.evaluate.judging.tags import TAGS, TagValue
from alchemy_core.plugin import Metric, definition_line, describe_failure, source_file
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
        found = {}
        for solution, steps in self.judgement.steps:
            flags = steps.flags
            table = np.stack([flags.shown, flags.right, flags.follows, flags.retried], axis=2)  # (steps, rows, 4)
            known: dict[bytes, tuple[JudgedStep, ...]] = {}  # most rows are alike
            for place, row in zip(solution.places.tolist(), table.swapaxes(0, 1), strict=True):
                if (pattern := row.tobytes()) not in known:
                    known[pattern] = tuple(map(JudgedStep, steps.numbers, *row.T.tolist()))
                found[place] = known[pattern]
        return found

    def tags(self, place: int) -> dict[str, TagValue]:
        usual = ((name, tag) for name, tag in self.judgement.tags.items() if name in TAGS and tag.which[place] >= 0)
        return {name: tag.values[tag.which[place]] for name, tag in usual} | self.judgement.own_tags(place)


@dataclass(slots=True)
class JudgedRow:
    """One output, as a metric sees it. Both answers have spaces between their atoms, whatever the notation.

    label: the output that its record has; empty if there is none.
    answer: the model's final answer; empty if none could be read.
    truth: the right answer.
    steps: a `JudgedStep` for each, of which the last is the answer. None where the prompt's rules are unknown.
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
    def tags(self) -> dict[str, TagValue]:
        return self._details.tags(self._place)


def measure(
    metrics: Sequence[Metric], prompts: pa.Array, labels: pa.Array, judgement: Judgement
) -> dict[str, NDArray[np.float64]]:
    """Each metric's value for each row."""
    if not metrics:
        return {}
    details = _Details(judgement)
    texts = [column.to_pylist() for column in (prompts, judgement.outputs, labels, judgement.read, judgement.answers)]
    fields = [*texts, judgement.right.tolist(), range(len(prompts)), [details] * len(prompts)]
    with _ONE_AT_A_TIME:
        return {metric.name: np.array([_value(metric, row) for row in map(JudgedRow, *fields)]) for metric in metrics}


def _value(metric: Metric, row: JudgedRow) -> float:
    try:
        value = metric.function(row)
        if isinstance(value, float | int | np.bool_ | Real) and math.isfinite(value):
            return float(value)
        problem = f"returned {value!r:.60}, and not a finite number{definition_line(metric)}"
    except Exception as error:
        problem = f"raised {describe_failure(error, source_file(metric))}"
    lines = [f"the metric {metric.name} {problem}", f"prompt: {quote(row.prompt)}", f"output: {quote(row.output)}"]
    if (reason := row._details.judgement.reasons[row._place]) != Reason.NONE:
        lines.append(f"this row has no steps and no tags, as {reason_text(reason)}")
    raise PluginError("\n  ".join(lines))
