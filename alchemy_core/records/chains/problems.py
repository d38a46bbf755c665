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
    """What a batch of records asks. Atoms, transformations and the values of an argument are each numbered from 0."""

    elements: Rows
    """(records, length): the input elements."""
    chains: Rows
    """(records, depth): the transformations to apply."""
    arguments: Rows | None = None
    """(records, depth, argument, cell). A value takes the first cell, and a second element one for each atom."""
    functions: Mapping[str, Rows] = field(default_factory=dict)
    """For each transformation with a definition: every record's table, order of positions, or seed."""
    examples: Mapping[str, Rows] = field(default_factory=dict)
    """(records, example, length): the inputs by which such a function is shown."""

    def __len__(self) -> int:
        return len(self.elements)

    def pick(self, picked: Picked, depth: int | None = None) -> "Problems":
        """Some of the records, perhaps with only their first `depth` steps."""
        return Problems(
            elements=rows.pick(self.elements, picked),
            chains=rows.pick(self.chains[:, :depth], picked),
            arguments=None if self.arguments is None else rows.pick(self.arguments[:, :depth], picked),
            functions={name: rows.pick(functions, picked) for name, functions in self.functions.items()},
            examples={name: rows.pick(examples, picked) for name, examples in self.examples.items()},
        )

    @classmethod
    def gather(cls, count: int, parts: Sequence[tuple[Picked, "Problems"]]) -> "Problems":
        """Join problems that were made in groups, each in its place. All must follow the same rules."""
        elements = rows.gather(count, [(picked, part.elements) for picked, part in parts])
        chains = rows.gather(count, [(picked, part.chains) for picked, part in parts])

        with_arguments = [(picked, part.arguments) for picked, part in parts if part.arguments is not None]
        arguments = rows.gather(count, with_arguments) if with_arguments else None

        _, first = parts[0]
        functions = {}
        for name in first.functions:
            functions[name] = rows.gather(count, [(picked, part.functions[name]) for picked, part in parts])

        examples = {}
        for name in first.examples:
            examples[name] = rows.gather(count, [(picked, part.examples[name]) for picked, part in parts])

        return cls(elements, chains, arguments, functions, examples)


@dataclass(frozen=True)
class Trace:
    """The true steps of a batch of problems of one depth. Step 0 is the input."""

    problems: Problems
    states: list[Rows]
    """The elements after each step."""
    working: list[Working]
    """The working of each step. Step 0 has none."""

    def __len__(self) -> int:
        return len(self.problems)

    @property
    def depth(self) -> int:
        return len(self.states) - 1

    @property
    def answer(self) -> Rows:
        return self.states[-1]

    def pick(self, picked: Picked) -> "Trace":
        """The trace of some of the records."""
        if picked is rows.ALL:
            return self
        states = [rows.pick(state, picked) for state in self.states]
        return Trace(self.problems.pick(picked), states, pick_working(self.working, picked))


def pick_working(working: Sequence[Working], picked: Picked) -> list[Working]:
    """The working of some of the records, at every step."""
    return [None if texts is None else texts[picked] for texts in working]
