"""What goes into one step for a batch of records, and what comes out of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from alchemy_core.records.chains.problems import Working
from alchemy_core.utils.arrays import rows
from alchemy_core.utils.arrays.rows import Picked, Rows

BETWEEN_LINES = " ; "
"""What stands between the lines of a step's working."""


class DrawnValues(NamedTuple):
    """The values of one parameter of a primitive, which were drawn for each record."""

    numbers: Rows
    """For each record, a place among `options`, or else a second element."""
    options: Sequence[Any] | None
    """None if the parameter is a second element."""

    def pick(self, picked: Picked) -> "DrawnValues":
        return DrawnValues(rows.pick(self.numbers, picked), self.options)


@dataclass(frozen=True)
class Inputs:
    """The elements that go into a step, with the parameters that were drawn for them."""

    elements: Rows
    drawn: Mapping[str, DrawnValues] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.elements)

    def pick(self, picked: Picked, length: int | None = None) -> "Inputs":
        """Some of the records, perhaps with their elements cut to `length`."""
        elements = rows.pick(self.elements, picked)[:, :length]
        drawn = {name: values.pick(picked) for name, values in self.drawn.items()}
        return Inputs(elements, drawn)

    def halves(self) -> list[tuple[Picked, "Inputs"]]:
        """The first and the second half of the records, each with its places."""
        middle = (len(self) + 1) // 2
        first = slice(0, middle)
        second = slice(middle, len(self))
        return [(first, self.pick(first)), (second, self.pick(second))]


class Outcome(NamedTuple):
    """The elements that come out of a step, with the working that led to them."""

    elements: Rows
    working: Working = None


def gather_outcomes(count: int, parts: Sequence[tuple[Picked, Outcome]]) -> Outcome:
    """Join outcomes that were computed in groups, each in its place."""
    elements = rows.gather(count, [(picked, outcome.elements) for picked, outcome in parts])
    if all(outcome.working is None for _, outcome in parts):
        return Outcome(elements)

    working = np.full(count, "", object)
    for picked, outcome in parts:
        if outcome.working is not None:
            working[picked] = outcome.working
    return Outcome(elements, working)


def join_working(first: Working, second: Working) -> Working:
    """The working of two primitives that are applied in turn, as those of a named chain are."""
    if first is None:
        return second
    if second is None:
        return first

    joined = [BETWEEN_LINES.join(filter(None, texts)) for texts in zip(first, second, strict=True)]
    return np.array(joined, object)
