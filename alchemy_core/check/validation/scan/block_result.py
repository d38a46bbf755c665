"""What the checks find in one block of rows. Each row ends up right, faulty or unchecked."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa

from alchemy_core.check.validation.report import MOST_EXAMPLES, FaultSummary
from alchemy_core.check.validation.scan.texts import same_texts
from alchemy_core.files import Fault, RowBlock
from alchemy_core.records import Engine, Problems
from alchemy_core.utils.arrays import columns
from alchemy_core.utils.arrays.rows import Mask, Numbers
from alchemy_core.utils.wording import quote

# A record is blamed for its first wrong field: those that are computed come before those that are joined.
_BLAME_ORDER = ("element", "transformation", "reasoning", "answer", "instruction", "input", "output")
_MOST_EXTRA_FIELDS = 100
_LONGEST_SHARED_START = 120
_SHOWN_BEFORE_DIFFERENCE = 40


@dataclass
class Observations:
    """What some rows show besides their faults, for the report's counts, notes and hints."""

    without_reasoning: int = 0
    extra_fields: dict[str, None] = field(default_factory=dict)
    """The names of fields that records do not have, as a set that keeps its order."""
    tasks: Counter[str] = field(default_factory=Counter)
    """The number of records of each task."""
    seeming_edits: Counter[str] = field(default_factory=Counter)
    """The number of wrong rows that look like each edit."""
    looks_noisy: bool = False
    were_misread: bool = False
    """Whether the rules took right rows for other problems, as they do under noise."""

    def update(self, other: "Observations") -> None:
        self.without_reasoning += other.without_reasoning
        if len(self.extra_fields) < _MOST_EXTRA_FIELDS:
            self.extra_fields |= other.extra_fields
        self.tasks += other.tasks
        self.seeming_edits += other.seeming_edits
        self.looks_noisy |= other.looks_noisy
        self.were_misread |= other.were_misread


class ParsedProblems(NamedTuple):
    """The chains and elements that the rows at some places ask about."""

    places: Numbers
    engine: Engine
    problems: Problems


class BlockResult:
    """The findings on one block. It starts with the faults of the lines that are no records at all.

    A row is blamed for at most one fault, which is the first that is found.
    """

    def __init__(self, block: RowBlock) -> None:
        self.block = block
        self.parsed: list[ParsedProblems] = []
        self.is_blamed: Mask = np.zeros(len(block.table), bool)
        self._unchecked_by_reason: dict[str, Mask] = {}

        self.findings = FaultSummary()
        for fault in block.faults:
            self.findings.add_one(fault)

        without_reasoning = int(columns.is_empty(block.table["reasoning"]).sum())
        extra_fields = dict.fromkeys(block.extra[:_MOST_EXTRA_FIELDS])
        self.observations = Observations(without_reasoning, extra_fields)

    @property
    def is_right(self) -> Mask:
        """Which rows were recomputed, and found right."""
        is_right = ~self.is_blamed
        for is_unchecked in self._unchecked_by_reason.values():
            is_right &= ~is_unchecked
        return is_right

    def compare(self, places: Numbers, expected: pa.Table) -> None:
        """Blame each of these rows that differs from its row of `expected`, in the fields that this has."""
        found = columns.take(self.block.table, places)
        for name in _BLAME_ORDER:
            if name in expected.column_names:
                is_wrong = ~same_texts(found[name], expected[name])
                self.blame(f"wrong {name}", name, places[is_wrong], columns.take(expected[name], is_wrong))

    def blame(self, kind: str, field_name: str, places: Numbers, expected: str | pa.ChunkedArray) -> None:
        """Count a fault in one field of these rows. `expected` has their right texts, or describes them."""
        newly_blamed = np.flatnonzero(~self.is_blamed[places])
        self.is_blamed[places] = True

        examples = []
        for position in newly_blamed[:MOST_EXAMPLES].tolist():
            place = int(places[position])
            found = self.block.table[field_name][place].as_py()
            if isinstance(expected, str):
                shown_expected = expected
                shown_found = quote(found)
            else:
                shown_expected, shown_found = _quote_both(expected[position].as_py(), found)
            line = int(self.block.lines[place])
            examples.append(Fault(kind, line, field_name, shown_expected, shown_found))
        self.findings.add(kind, len(newly_blamed), examples)

    def leave_unchecked(self, reason: str, places: Numbers) -> None:
        """Note that these rows could not be recomputed. Unless they are blamed, they are neither right nor wrong."""
        if len(places):
            is_unchecked = self._unchecked_by_reason.setdefault(reason, np.zeros_like(self.is_blamed))
            is_unchecked[places] = True

    def accept(self, is_accepted: Mask, rest: "BlockResult") -> None:
        """Call some rows right after all. `rest` is the result for the block without them."""
        self.findings = rest.findings
        self.observations.looks_noisy = rest.observations.looks_noisy
        self.observations.seeming_edits = rest.observations.seeming_edits
        self.observations.were_misread = bool((self.is_blamed & is_accepted).any())

        self.is_blamed &= ~is_accepted
        for is_unchecked in self._unchecked_by_reason.values():
            is_unchecked[is_accepted] = False

    def summarise_unchecked(self) -> FaultSummary:
        """Count the unchecked rows, by the first reason that was given for each."""
        summary = FaultSummary()
        is_counted = self.is_blamed.copy()
        for reason, is_unchecked in self._unchecked_by_reason.items():
            lines = self.block.lines[is_unchecked & ~is_counted]
            if len(lines):
                summary.add(reason, len(lines), [Fault(reason, int(lines[0]))])
            is_counted |= is_unchecked
        return summary


BlockCheck: TypeAlias = Callable[[RowBlock], BlockResult]


def _quote_both(expected: str, found: str) -> tuple[str, str]:
    """Both texts in quotes. If they begin alike for long, they are shown from shortly before they differ."""
    shortest = min(len(expected), len(found))
    differences = (position for position in range(shortest) if expected[position] != found[position])
    shared = next(differences, shortest)
    if shared < _LONGEST_SHARED_START:
        return quote(expected), quote(found)
    start = shared - _SHOWN_BEFORE_DIFFERENCE
    return "..." + quote(expected[start:]), "..." + quote(found[start:])
