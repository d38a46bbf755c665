"""The report on one file: what it holds, what is wrong with it, and the verdict."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple

from alchemy_core.files import Fault

MOST_EXAMPLES = 5
"""How many faults of a file are shown. The rest are only counted."""


class Validity(StrEnum):
    """The verdict on a file."""

    VALID = "valid"
    """Every record was recomputed, and is right."""
    INVALID = "invalid"
    """There is a fault, or the file cannot be read."""
    UNCHECKED = "unchecked"
    """No fault was found, but some records could not be recomputed."""


class FileKind(StrEnum):
    """What a file holds."""

    RECORDS = "records"
    ROWS = "rows"
    """Predictions or exports, which cannot be recomputed."""
    SPEC = "spec"


class PublishedMatch(StrEnum):
    """How a file compares with the published dataset that it stands for."""

    SAME_BYTES = "same bytes"
    SAME_RECORDS = "same records"
    DIFFERS = "differs"
    MISSING = "missing"
    """A folder has no file for the dataset."""


@dataclass
class FaultSummary:
    """The faults of some records. All are counted by kind, and those of the first few lines are kept."""

    counts: Counter[str] = field(default_factory=Counter)
    examples: list[Fault] = field(default_factory=list)

    def add(self, kind: str, count: int, examples: Sequence[Fault] = ()) -> None:
        if count:
            self.counts[kind] += count
            self._keep_first(examples)

    def add_one(self, fault: Fault) -> None:
        self.add(fault.kind, 1, [fault])

    def update(self, other: "FaultSummary") -> None:
        self.counts.update(other.counts)
        self._keep_first(other.examples)

    def _keep_first(self, examples: Sequence[Fault]) -> None:
        by_line = sorted([*self.examples, *examples], key=lambda fault: fault.line)
        self.examples = by_line[:MOST_EXAMPLES]


class ElementCount(NamedTuple):
    """How many distinct elements of one length a file has, and how many there are."""

    found: int
    possible: int


@dataclass
class Report:
    """What one file holds, and what is wrong with it. `as_dict()` is what `--json` prints.

    Its `verdict` is "valid" if every record was recomputed and is right, "invalid" if a fault was found, and otherwise
    "unchecked". `valid` is true only for the first.
    """

    path: Path
    kind: FileKind = FileKind.RECORDS
    basis: str = ""
    """What the file was checked against."""

    records: int = 0
    chains: Counter[str] = field(default_factory=Counter)
    """The number of records with each chain or task."""
    other_chains: int = 0
    """The number of records whose chains were too many to list."""
    elements: dict[int, ElementCount] = field(default_factory=dict)
    """The distinct elements of each length."""
    repeated: int = 0
    """The number of records that repeat an earlier one, beyond the repeats that a spec asks for."""
    without_reasoning: int = 0

    published_name: str | None = None
    """The published dataset that the file stands for."""
    parts: int = 1
    """How many files stand for that dataset together."""
    published: PublishedMatch | None = None
    differences: str = ""
    """How the file differs from that dataset."""

    findings: FaultSummary = field(default_factory=FaultSummary)
    error: str | None = None
    """Why the file could not be read to its end."""
    unchecked: str | None = None
    """Why not every record could be recomputed, and what to do about it."""
    notes: list[str] = field(default_factory=list)

    @property
    def verdict(self) -> Validity:
        if self.error or self.findings.counts:
            return Validity.INVALID
        if self.unchecked:
            return Validity.UNCHECKED
        return Validity.VALID

    @property
    def valid(self) -> bool:
        return self.verdict == Validity.VALID

    @property
    def status(self) -> int:
        """The exit status for this file alone. A wrong spec has 2, as it has in every command."""
        if self.valid:
            return 0
        if self.verdict == Validity.UNCHECKED or self.kind == FileKind.SPEC:
            return 2
        return 1

    def clear_contents(self) -> None:
        """Drop the counts of chains and elements, for a file in which they were misread."""
        self.chains = Counter()
        self.other_chains = 0
        self.elements = {}

    def as_dict(self) -> dict[str, Any]:
        lengths = {}
        for length, count in self.elements.items():
            lengths[str(length)] = {"elements": count.found, "possible": count.possible}
        return {
            "path": str(self.path),
            "kind": self.kind.value,
            "valid": self.valid,
            "verdict": self.verdict.value,
            "checked_against": self.basis,
            "published": self.published.value if self.published else None,
            "published_name": self.published_name,
            "records": self.records,
            "repeated": self.repeated,
            "chains": dict(self.chains),
            "other_chains": self.other_chains,
            "lengths": lengths,
            "fault_counts": dict(self.findings.counts),
            "faults": [_fault_as_dict(fault) for fault in self.findings.examples],
            "error": self.error,
            "unchecked": self.unchecked,
            "notes": self.notes,
        }


def _fault_as_dict(fault: Fault) -> dict[str, Any]:
    return {name: getattr(fault, name) for name in ("kind", "line", "field", "expected", "found")}
