"""Problems and their traces, for a batch of records."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from numpy.typing import NDArray

from alchemy_core.utils.arrays import rows
from alchemy_core.utils.arrays.rows import Picked, Rows

Working: TypeAlias = NDArray[Any] | None
"""For each record, the text of one step's scratchpad. None where no primitive of that step gave any."""


@dataclass(frozen=True)
class Problems:
    """What is asked. Atoms, transformations and the values of an argument are each numbered from 0."""

    elements: Rows
    """(records, length)"""
    chains: Rows
    """(records, depth)"""
    arguments: Rows | None = None
    """(records, depth, argument, cell). A value takes the first cell, and a second element one for each atom."""
    functions: Mapping[str, Rows] = field(default_factory=dict)
    """For each transformation with a definition: every record's table, order of positions, or seed."""
    examples: Mapping[str, Rows] = field(default_factory=dict)
    """(records, example, length): the inputs by which such a function is shown."""

    def __len__(self) -> int:
        return len(self.elements)

    def pick(self, picked: Picked, depth: int | None = None) -> "Problems":
        """Some of the records, perhaps with only their first steps."""
        return Problems(
            rows.pick(self.elements, picked),
            rows.pick(self.chains[:, :depth], picked),
            None if self.arguments is None else rows.pick(self.arguments[:, :depth], picked),
            {name: rows.pick(functions, picked) for name, functions in self.functions.items()},
            {name: rows.pick(examples, picked) for name, examples in self.examples.items()},
        )

    @classmethod
    def gather(cls, count: int, parts: Sequence[tuple[Picked, "Problems"]]) -> "Problems":
        """Put problems under the same rules, which were made in groups, in their places."""
        first = parts[0][1]
        arguments = [(picked, part.arguments) for picked, part in parts if part.arguments is not None]
        return cls(
            rows.gather(count, [(picked, part.elements) for picked, part in parts]),
            rows.gather(count, [(picked, part.chains) for picked, part in parts]),
            rows.gather(count, arguments) if arguments else None,
            {name: rows.gather(count, [(at, part.functions[name]) for at, part in parts]) for name in first.functions},
            {name: rows.gather(count, [(at, part.examples[name]) for at, part in parts]) for name in first.examples},
        )


@dataclass(frozen=True)
class Trace:
    """What is true of problems of one depth. Both lists go by step; step 0 is the input, and has no working."""

    problems: Problems
    states: list[Rows]
    working: list[Working]

    def __len__(self) -> int:
        return len(self.problems)

    @property
    def depth(self) -> int:
        return len(self.states) - 1

    @property
    def answer(self) -> Rows:
        return self.states[-1]

    def pick(self, picked: Picked) -> "Trace":
        if picked is rows.ALL:
            return self
        states = [rows.pick(state, picked) for state in self.states]
        return Trace(self.problems.pick(picked), states, pick_working(self.working, picked))


def pick_working(working: Sequence[Working], picked: Picked) -> list[Working]:
    return [None if texts is None else texts[picked] for texts in working]
