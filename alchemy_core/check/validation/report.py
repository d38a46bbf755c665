"""What validation says of one file."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

from alchemy_core.files import Fault

SHOWN = 5


@dataclass
class FaultSummary:
    """The faults of some records: all counted by kind, and the first few kept."""

    counts: Counter[str] = field(default_factory=Counter)
    examples: list[Fault] = field(default_factory=list)

    def add(self, kind: str, count: int, examples: Sequence[Fault]) -> None:
        if count:
            self.counts[kind] += count
            self._keep(examples)

    def add_one(self, fault: Fault) -> None:
        self.add(fault.kind, 1, [fault])

    def update(self, other: "FaultSummary") -> None:
        self.counts.update(other.counts)
        self._keep(other.examples)

    def _keep(self, examples: Sequence[Fault]) -> None:
        self.examples = sorted([*self.examples, *examples], key=lambda fault: fault.line)[:SHOWN]


class ElementCount(NamedTuple):
    found: int
    possible: int


@dataclass
class Report:
    """What one file holds, and what is wrong with it. `as_dict()` is what `--json` prints.

    Its `verdict` is "valid" if every record was recomputed and is right, "invalid" if a fault was found, and otherwise
    "unchecked". `valid` is true only for the first.
    """

    path: Path
    kind: Literal["records", "rows", "spec"] = "records"
    """Rows are predictions or exports, which cannot be recomputed."""
    basis: str = ""
    """What the file was checked against."""
    records: int = 0
    chains: Counter[str] = field(default_factory=Counter)
    other_chains: int = 0
    """The records whose chains were too many to list."""
    elements: dict[int, ElementCount] = field(default_factory=dict)
    """The distinct elements of each length."""
    repeated: int = 0
    """The records that repeat an earlier one, and should not or need not."""
    without_reasoning: int = 0
    published_name: str | None = None
    """The published dataset that it was held to, in `parts` files."""
    parts: int = 1
    published: Literal["same bytes", "same records", "differs", "missing"] | None = None
    differences: str = ""
    findings: FaultSummary = field(default_factory=FaultSummary)
    error: str | None = None
    """Why the file could not be read to its end."""
    unchecked: str | None = None
    """Why not every record could be recomputed, and what would mend that."""
    notes: list[str] = field(default_factory=list)

    @property
    def verdict(self) -> Literal["valid", "invalid", "unchecked"]:
        if self.error or self.findings.counts:
            return "invalid"
        return "unchecked" if self.unchecked else "valid"

    @property
    def valid(self) -> bool:
        return self.verdict == "valid"

    @property
    def status(self) -> int:
        """The exit status for this file alone. A wrong spec has 2, as it has in every command."""
        if self.valid:
            return 0
        return 2 if self.verdict == "unchecked" or self.kind == "spec" else 1

    @property
    def comparison(self) -> str | None:
        """How it compares with its published dataset, as a phrase."""
        file = f"the published {self.published_name}.jsonl"
        parts = f" (all {self.parts} parts)" if self.parts > 1 else ""
        return {
            "same bytes": f"the same as {file}, byte for byte",
            "same records": f"the same records as {file}{parts}, in another order or saved another way",
            "differs": f"not {file}{parts}: {self.differences}",
        }.get(self.published or "")

    def forget_contents(self) -> None:
        self.chains = Counter()
        self.other_chains = 0
        self.elements = {}

    def as_dict(self) -> dict[str, Any]:
        lengths = self.elements.items()
        return {
            "path": str(self.path),
            "kind": self.kind,
            "valid": self.valid,
            "verdict": self.verdict,
            "checked_against": self.basis,
            "published": self.published,
            "published_name": self.published_name,
            "records": self.records,
            "repeated": self.repeated,
            "chains": dict(self.chains),
            "other_chains": self.other_chains,
            "lengths": {
                str(length): {"elements": found, "possible": possible} for length, (found, possible) in lengths
            },
            "fault_counts": dict(self.findings.counts),
            "faults": [vars(fault) for fault in self.findings.examples],
            "error": self.error,
            "unchecked": self.unchecked,
            "notes": self.notes,
        }
