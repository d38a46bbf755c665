"""Holding files to the eight published datasets, in the layouts in which people have them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path

from alchemy_core.data.dataset import Dataset
from alchemy_core.errors import DataError
from alchemy_core.files.faults import Fault
from alchemy_core.files.names import SHARD_NAME, dataset_stem, split_name
from alchemy_core.spec.load import Loader
from alchemy_core.validation.report import Report
from alchemy_core.wording import listing, plural

CHAINS = {
    chain.replace(" ", ""): chain for chain in ("F1", "F2", "F1 F1", "F1 F2", "F2 F1", "F2 F2", "F1 F1 F1", "F2 F2 F2")
}
_LENGTH = 4


def published_dataset(name: str, loader: Loader) -> Dataset:
    """A spec's defaults are the published ones."""
    return Dataset(loader.one({"chain": CHAINS[name], "elements": {"length": _LENGTH}}))


def by_path(path: Path) -> str | None:
    """The dataset that a file is named for. A numbered part may go by its folder: F1F2/train/0000.parquet."""
    folders = [folder.name for folder in path.absolute().parents[:2]] if _is_part(path) else []
    return next((name for name in (dataset_stem(path.name), *folders) if name in CHAINS), None)


def _is_part(path: Path) -> bool:
    return dataset_stem(path.name).isdigit() or bool(SHARD_NAME.fullmatch(path.name))


def in_download(files: Sequence[Path]) -> dict[Path, str]:
    """Which dataset each file stands for. One that no file is named for may have been saved under another name."""
    named = {path: name for path in files if (name := by_path(path))}
    others = {path: _by_first_record(path) for path in files if path not in named and path.is_file()}
    return named | {path: name for path, name in others.items() if name in CHAINS and name not in named.values()}


def _by_first_record(path: Path) -> str:
    from alchemy_core.files.read import read_objects  # Arrow is slow to import

    with suppress(DataError, OSError, LookupError, TypeError), closing(read_objects(path)) as rows:
        for _, row in rows:
            return re.sub(r"[][ ]", "", row["transformation"])
    return ""


def copies(reports: Sequence[Report]) -> list[list[Report]]:
    """For each copy of a published dataset, the reports on its one file, or on its numbered parts."""
    found = defaultdict(list)
    for place, report in enumerate(reports):
        if report.published_name:
            path = report.path
            stem, suffix = dataset_stem(path.name), split_name(path.name)[1]
            whole = ("" if stem.isdigit() else stem, suffix) if _is_part(path) else place
            found[report.published_name, path.parent, whole].append(report)
    return list(found.values())


def compare(parts: Sequence[Report], loader: Loader, *, subset: bool, strict: bool) -> None:
    """Give a verdict on a copy whose rows have been checked. With `strict`, any difference is a fault."""
    first, name = parts[0], str(parts[0].published_name)
    if any(part.error for part in parts) or (len(parts) == 1 and first.published):
        return
    chains = sum((part.chains for part in parts), Counter[str]())
    others = [chain for chain in chains if chain != name]
    differences = listing(_differences(parts, published_dataset(name, loader), bool(others)))
    if others and not subset and split_name(first.path.name)[0] == name:
        fault = Fault("wrong chain", 0, "", f"{name}, as the file's name says", listing(chain[:60] for chain in others))
        first.findings.add(fault.kind, sum(chains[chain] for chain in others) + first.other_chains, [fault])
    if strict and differences and all(part.valid for part in parts):
        first.findings.add("not the published records", 1, [])
    for part in parts:
        part.published, part.differences = "differs" if differences else "same records", differences
        part.parts = len(parts)


def _differences(parts: Sequence[Report], dataset: Dataset, has_other_chains: bool) -> Iterator[str]:
    if (records := sum(part.records for part in parts)) != dataset.size:
        yield f"it has {plural(records, 'record')} in place of {dataset.size:,}"
    faults = sum(part.findings.counts.total() for part in parts)
    if has_other_chains:
        yield "it has other chains"
    elif faults:
        yield f"it has {plural(faults, 'fault')}"
    if lengths := sorted({length for part in parts for length in part.elements} - {_LENGTH}):
        yield f"it has elements of length {listing(lengths)}"
    if repeated := parts[0].repeated if len(parts) == 1 or faults else _repeated_among(parts):
        yield f"{repeated:,} are repeated"
    if (without_reasoning := sum(part.without_reasoning for part in parts)) and dataset.shows_reasoning:
        yield f"{without_reasoning:,} have no trace"


def _repeated_among(parts: Sequence[Report]) -> int:
    from alchemy_core.files.read import sound_blocks
    from alchemy_core.validation.matching import Repeats
    from alchemy_core.validation.verdicts import Verdicts

    repeats, together = Repeats(), Report(parts[0].path)
    for block in (block for part in parts for block in sound_blocks(part.path)):
        repeats.add(Verdicts(block))
    repeats.finish(together)
    return together.repeated
