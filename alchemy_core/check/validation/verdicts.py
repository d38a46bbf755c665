"""The verdicts on the rows of one block, as they are reached."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from alchemy_core.check.validation.report import SHOWN, FaultSummary
from alchemy_core.files import Fault, RowBlock
from alchemy_core.records import Engine, Problems
from alchemy_core.utils.arrays import columns
from alchemy_core.utils.arrays.rows import Mask, Numbers
from alchemy_core.utils.wording import quote

# A record is blamed for its first wrong field: those that are computed come before those that are joined.
BLAME_ORDER = ("element", "transformation", "reasoning", "answer", "instruction", "input", "output")


@dataclass
class Signs:
    """What some rows showed, besides faults."""

    without_reasoning: int = 0
    extra_fields: dict[str, None] = field(default_factory=dict)
    seeming_edits: Counter[str] = field(default_factory=Counter)
    """The rows that fail, by the edit that they look like."""
    looks_noisy: bool = False
    were_misread: bool = False
    """Whether the rules took right rows for other problems, as they do under noise."""
    tasks: Counter[str] = field(default_factory=Counter)
    """The records of each task."""

    def update(self, other: "Signs") -> None:
        self.without_reasoning += other.without_reasoning
        self.extra_fields |= other.extra_fields if len(self.extra_fields) < 100 else {}
        self.seeming_edits += other.seeming_edits
        self.tasks += other.tasks
        self.looks_noisy |= other.looks_noisy
        self.were_misread |= other.were_misread


class Verdicts:
    """A row gets at most one fault. Those of rows without the right shape are there from the start."""

    def __init__(self, block: RowBlock) -> None:
        self.block = block
        self.findings = FaultSummary()
        self.signs = Signs(int(columns.is_empty(block.table["reasoning"]).sum()), dict.fromkeys(block.extra[:100]))
        self.asked: list[tuple[Numbers, Engine, Problems]] = []
        """The problems of the rows at some places."""
        self.is_blamed: Mask = np.zeros(len(block.table), bool)
        self._open: dict[str, Mask] = {}
        for fault in block.faults:
            self.findings.add_one(fault)

    def blame(self, kind: str, name: str, places: Numbers, expected: str | pa.ChunkedArray) -> None:
        """Count a fault in the field `name` for each of these rows. `expected` describes them, or has their texts."""
        fresh = np.flatnonzero(~self.is_blamed[places])
        self.is_blamed[places] = True
        examples = []
        for position in fresh[:SHOWN].tolist():
            row = int(places[position])
            found = self.block.table[name][row].as_py()
            if isinstance(expected, str):
                texts = expected, quote(found)
            else:
                texts = _contrast(expected[position].as_py(), found)
            examples.append(Fault(kind, int(self.block.lines[row]), name, *texts))
        self.findings.add(kind, len(fresh), examples)

    def leave_open(self, reason: str, places: Numbers) -> None:
        """These rows could not be recomputed. Unless they are blamed, they are neither right nor wrong."""
        if len(places):
            self._open.setdefault(reason, np.zeros_like(self.is_blamed))[places] = True

    @property
    def is_right(self) -> Mask:
        """Which rows were recomputed, and found right."""
        is_doubtful: Mask = np.any([self.is_blamed, *self._open.values()], axis=0)
        return ~is_doubtful

    @property
    def open_rows(self) -> FaultSummary:
        """The rows that were left open, by the first reason that was given for each."""
        summary = FaultSummary()
        is_counted = self.is_blamed.copy()
        for reason, is_open in self._open.items():
            lines = self.block.lines[is_open & ~is_counted]
            summary.add(reason, len(lines), [Fault(reason, line) for line in lines[:1].tolist()])
            is_counted |= is_open
        return summary

    def excuse(self, is_excused: Mask, others: "Verdicts") -> None:
        """Some rows turned out to be right. `others` has the verdicts on the block without them."""
        self.findings = others.findings
        self.signs.looks_noisy = others.signs.looks_noisy
        self.signs.seeming_edits = others.signs.seeming_edits
        self.signs.were_misread = bool((self.is_blamed & is_excused).any())
        self.is_blamed &= ~is_excused
        for is_open in self._open.values():
            is_open &= ~is_excused

    def compare(self, places: Numbers, expected: pa.Table) -> None:
        """Blame each of these rows that differs from its row of `expected`, in the fields that this has."""
        given = columns.take(self.block.table, places)
        for name in BLAME_ORDER:
            if name in expected.column_names:
                wrong = ~equal(given[name], expected[name])
                self.blame(f"wrong {name}", name, places[wrong], columns.take(expected[name], wrong))


def equal(first: pa.Array | pa.ChunkedArray, second: pa.Array | pa.ChunkedArray) -> Mask:
    """Which texts are the same."""
    first = columns.whole(first)
    second = columns.whole(second)
    return np.ones(len(first), bool) if first.equals(second) else columns.mask(pc.equal(first, second))


def _contrast(expected: str, found: str) -> tuple[str, str]:
    """Both texts in quotes, from shortly before they differ."""
    differences = (place for place, pair in enumerate(zip(expected, found, strict=False)) if pair[0] != pair[1])
    first = next(differences, min(len(expected), len(found)))
    if first < 120:
        return quote(expected), quote(found)
    return "..." + quote(expected[first - 40 :]), "..." + quote(found[first - 40 :])
