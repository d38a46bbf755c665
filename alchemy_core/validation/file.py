"""One pass over a record file: what it holds, and what is wrong with it."""

from collections import Counter
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from alchemy_core.arrays import rows
from alchemy_core.data.dataset import Dataset
from alchemy_core.files.read import RECORDS, Fault, read_blocks
from alchemy_core.spec.symbols import chain_label
from alchemy_core.validation.coverage import Coverage, ElementSet
from alchemy_core.validation.expectation import Expectation
from alchemy_core.validation.records import SHOWN, Checked, Findings, check_clean, check_noisy
from alchemy_core.wording import plural


@dataclass
class Report:
    """What one file holds, and what is wrong with it."""

    path: Path
    kind: str = "records"
    basis: str = ""
    records: int = 0
    chains: Counter[str] = field(default_factory=Counter)
    elements: dict[int, tuple[int, int]] = field(default_factory=dict)
    """For each length, the distinct elements found and the number that are possible."""
    findings: Findings = field(default_factory=Findings)
    error: str | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def valid(self) -> bool:
        return not (self.error or self.findings.counts)

    def as_dict(self) -> dict[str, Any]:
        return {
            **{"path": str(self.path), "kind": self.kind, "valid": self.valid, "checked_against": self.basis},
            **{"records": self.records, "chains": dict(self.chains)},
            "lengths": {str(n): {"elements": own[0], "possible": own[1]} for n, own in self.elements.items()},
            "fault_counts": dict(self.findings.counts),
            "faults": [vars(fault) for fault in self.findings.examples],
            **{"error": self.error, "notes": self.notes},
        }


def check_file(report: Report, expected: Expectation, noisy: bool) -> None:
    report.basis = expected.basis
    report.notes += expected.notes
    dataset, codecs = expected.dataset, expected.codecs
    in_order = dataset is not None and _goes_by_index(dataset)
    coverage = Coverage(dataset, expected.span) if dataset and not in_order else None
    work = Checked if in_order or not codecs else partial(check_noisy if noisy else check_clean, codecs)
    seen: dict[int, ElementSet] = {}
    unchecked, looks_noisy = 0, False
    for checked in read_blocks(report.path, RECORDS, work):
        if dataset and in_order:
            _compare_in_order(checked, dataset, expected.span[report.records :])
        report.records += len(checked.block.table) + len(checked.block.faults)
        report.findings.update(checked.findings)
        unchecked += checked.unchecked
        looks_noisy |= checked.noisy
        keys = np.zeros(len(checked.block.table), np.uint64)
        for places, trace in checked.traces:
            engine = codecs[0].engine
            chains, which = engine.distinct_chains(trace.problems.chains)
            for chain, count in zip(chains, np.bincount(which).tolist(), strict=True):
                report.chains[chain_label(chain)] += count
            for _, elements in rows.by_length(trace.states[0]):
                if (length := elements.shape[1]) not in seen:
                    seen[length] = ElementSet(engine, length)
                seen[length].add(elements)
            if coverage:
                keys[places] = engine.keys(trace.problems)
        if coverage:
            coverage.add(keys[keys != 0], checked.block.lines[keys != 0])
    report.elements = {length: (len(own), own.possible) for length, own in sorted(seen.items())}
    for found in coverage.faults(SHOWN) if coverage else ():
        report.findings.add(*found)
    if in_order and (surplus := report.records - (expected.span.stop - expected.span.start)):
        kind = "extra record" if surplus > 0 else "missing record"
        report.findings.add(kind, abs(surplus), [Fault(kind, found=f"the spec has {report.records - surplus:,}")])
    if noisy:
        report.notes.append(
            "left out, as noise may have changed the prompt: the first step of every record"
            + (f", which for {plural(unchecked, 'record')} is all that could be recomputed" if unchecked else "")
        )
    elif looks_noisy:
        report.notes.append("the file looks noisy; check it with --noisy, or with the --spec that made it")
    elif not dataset and report.findings.counts.keys() & {"unknown atom", "unknown transformation"}:
        report.notes.append("if the file has its own alphabet or transformations, give its --spec")


def _compare_in_order(checked: Checked, dataset: Dataset, span: range) -> None:
    """Noise depends on a record's index, so a noisy file is held to the spec line by line."""
    lines = np.sort(np.concatenate([checked.block.lines, [fault.line for fault in checked.block.faults]]))
    span = span[: len(lines)]
    positions = lines.searchsorted(checked.block.lines)
    if indices := [span[position] for position in positions[positions < len(span)].tolist()]:
        checked.compare(np.arange(len(indices)), dataset.table(indices))
        checked.traces = [(np.arange(0), trace) for _, trace in dataset.engine.traces(dataset.problems(indices))]


def _goes_by_index(dataset: Dataset) -> bool:
    """Whether a record's own fields leave something open that only its index settles."""
    rules = dataset.split.rules
    has_examples = any(definition.examples for definition in rules.definitions.values())
    return bool(dataset.split.noise or has_examples or len(dataset.codecs) > 1 or dataset.codecs[0].rules.edits)
