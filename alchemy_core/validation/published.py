"""Holding a file that is named like a published one to that file."""

from collections.abc import Iterator
from pathlib import Path

from alchemy_core.data.dataset import Dataset
from alchemy_core.files.faults import Fault
from alchemy_core.files.names import split_name
from alchemy_core.spec.load import Loader
from alchemy_core.validation.report import Report
from alchemy_core.wording import listing, plural

_CHAINS = {
    chain.replace(" ", ""): chain for chain in ("F1", "F2", "F1 F1", "F1 F2", "F2 F1", "F2 F2", "F1 F1 F1", "F2 F2 F2")
}
_LENGTH = 4


def published_dataset(path: Path, loader: Loader) -> Dataset | None:
    """The records of the published file of this name, if there is one. A spec's defaults are the published ones."""
    chain = _CHAINS.get(_name(path))
    return Dataset(loader.one({"chain": chain})) if chain else None


def note_same_bytes(report: Report) -> None:
    report.published = "same bytes"
    report.notes.append(f"the same as the published {_name(report.path)}.jsonl, byte for byte")


def compare_with_published(report: Report, dataset: Dataset, without_reasoning: int, subset: bool) -> None:
    """For a file with other bytes, whose rows have been checked. Other chains than its name says are a fault."""
    name = _name(report.path)
    others = [chain for chain in report.chains if chain != name]
    if others and not subset:
        fault = Fault("wrong chain", 0, "", f"{name}, as the file's name says", listing(chain[:60] for chain in others))
        report.findings.add(fault.kind, sum(report.chains[chain] for chain in others) + report.other_chains, [fault])
    if differences := listing(_differences(report, dataset, others, without_reasoning)):
        report.published = "differs"
        report.notes.append(f"NOT the published {name}.jsonl: {differences}")
    else:
        report.published = "same records"
        report.notes.append(f"the same records as the published {name}.jsonl, in another order or saved another way")


def _differences(report: Report, dataset: Dataset, other_chains: list[str], without_reasoning: int) -> Iterator[str]:
    if report.records != dataset.size:
        yield f"it has {plural(report.records, 'record')} in place of {dataset.size:,}"
    if other_chains:
        yield "it has other chains"
    elif not report.valid:
        yield f"it has {plural(report.findings.counts.total(), 'fault')}"
    if lengths := [length for length in report.elements if length != _LENGTH]:
        yield f"it has elements of length {listing(lengths)}"
    if report.repeated:
        yield f"{report.repeated:,} are repeated"
    if without_reasoning and dataset.shows_reasoning:
        yield f"{without_reasoning:,} have no trace"


def _name(path: Path) -> str:
    return split_name(path.name)[0]
