"""Holding files to the eight published datasets, in the layouts in which people have them."""

import copy
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path

from alchemy_core.check.validation.report import Report
from alchemy_core.errors import DataError
from alchemy_core.files import SHARD_NAME, STDIN, Fault, dataset_stem, shard_pattern, split_name
from alchemy_core.plugin import BUILT_IN
from alchemy_core.records import Dataset
from alchemy_core.spec import Loader
from alchemy_core.utils.wording import listing, plural

CHAINS = {
    chain.replace(" ", ""): chain for chain in ("F1", "F2", "F1 F1", "F1 F2", "F2 F1", "F2 F2", "F1 F1 F1", "F2 F2 F2")
}
_LENGTH = 4
_HUB_NAMES = ("train", "partial-train", "data")


def with_published_meanings(loader: Loader) -> Loader:
    """A user's plugin may replace the template `cot`, but not in the published data."""
    other = copy.copy(loader)
    other.registry = loader.registry.as_stored({"template cot": {"plugin": BUILT_IN}})
    return other


def published_dataset(name: str, loader: Loader) -> Dataset:
    """A spec's defaults are the published ones."""
    return Dataset(with_published_meanings(loader).one({"chain": CHAINS[name], "elements": {"length": _LENGTH}}))


def by_path(path: Path) -> str | None:
    """The dataset that a file is named for. A numbered part may go by its folder: F1F2/train/0000.parquet."""
    stem = dataset_stem(path.name)
    name = re.sub(r" ?\(\d+\)$", "", stem)  # a browser numbers a second download
    if name not in CHAINS and _is_part(path) and (stem.isdigit() or stem in _HUB_NAMES):
        folder = path.absolute().parent
        name = folder.parent.name if folder.name in _HUB_NAMES else folder.name
    return name if name in CHAINS else None


def _is_part(path: Path) -> bool:
    return dataset_stem(path.name).isdigit() or bool(SHARD_NAME.fullmatch(path.name))


def _whole_of(path: Path) -> Path:
    """What the numbered parts of one dataset have in common."""
    stem, suffix = split_name(path.name)
    return path.with_name(f"*{suffix}") if stem.isdigit() else shard_pattern(path)


def with_other_parts(path: Path) -> list[Path]:
    """A numbered part with those beside it, since only all of them together can be a dataset."""
    if not _is_part(path):
        return [path]
    beside = (other for other in path.parent.glob("[!.]*") if _whole_of(other) == _whole_of(path))
    return sorted({path, *beside})


def by_first_record(path: Path) -> str | None:
    """The dataset that has the chain of the file's first record."""
    from alchemy_core.files import read_objects  # Arrow is slow to import

    if path == STDIN or not path.is_file():  # it could not be read a second time
        return None
    with suppress(DataError, OSError, LookupError, TypeError), closing(read_objects(path)) as rows:
        for _, row in rows:
            name = re.sub(r"[][ ]", "", row["transformation"])
            return name if name in CHAINS else None
    return None


def copies(reports: Sequence[Report]) -> list[list[Report]]:
    """For each copy of a published dataset, the reports on its one file, or on its numbered parts."""
    found = defaultdict(list)
    for place, report in enumerate(reports):
        if report.published_name:
            found[report.published_name, _whole_of(report.path) if _is_part(report.path) else place].append(report)
    return list(found.values())


def compare(parts: Sequence[Report], loader: Loader) -> None:
    """Give a verdict on a copy whose rows have been checked. If it differs, none of its parts is valid."""
    first = parts[0]
    name = str(parts[0].published_name)
    if len(parts) == 1 and (first.error or first.published):
        return
    if unreadable := [part.path.name for part in parts if part.error]:
        differences = f"{listing(unreadable)} cannot be read"
    else:
        differences = listing(_differences(parts, published_dataset(name, loader)))
    for part in parts:
        part.published = "differs" if differences else "same records"
        part.differences = differences
        part.parts = len(parts)
        if differences and part.valid:
            part.findings.add("not the published records", 1, [])


def _differences(parts: Sequence[Report], dataset: Dataset) -> Iterator[str]:
    """Where the records are the dataset's own, the first part also gets a fault for each missing or repeated one."""
    first = parts[0]
    name = parts[0].published_name
    records = sum(part.records for part in parts)
    faults = sum(part.findings.counts.total() for part in parts)
    if records != dataset.size:
        yield f"it has {plural(records, 'record')} in place of {dataset.size:,}"
    if foreign := list(_foreign_records(parts, dataset)):
        yield from foreign
    elif faults:
        yield f"it has {plural(faults, 'fault')}"
    chains = sum((part.chains for part in parts), Counter[str]())
    if others := [chain for chain in chains if chain != name]:
        fault = Fault("wrong chain", expected=str(name), found=listing(chain[:60] for chain in others))
        first.findings.add(fault.kind, sum(chains[chain] for chain in others) + first.other_chains, [fault])
    repeated = sum(part.repeated for part in parts) if len(parts) == 1 or faults else _repeated_among(parts)
    missing = 0 if foreign else max(0, dataset.size - (records - repeated))
    for count, how in ((missing, "missing"), (repeated, "repeated")):
        first.findings.add(f"{how} record", count, [])
        if count and repeated:  # otherwise the number of records has said it
            yield f"{count:,} {'is' if count == 1 else 'are'} {how}"


def _foreign_records(parts: Sequence[Report], dataset: Dataset) -> Iterator[str]:
    """How records that may well be right are not the dataset's."""
    if any(chain != part.published_name for part in parts for chain in part.chains):
        yield "it has other chains"
    if lengths := sorted({length for part in parts for length in part.elements} - {_LENGTH}):
        yield f"it has elements of length {listing(lengths)}"
    without_reasoning = sum(part.without_reasoning for part in parts)
    if without_reasoning and dataset.shows_reasoning:
        yield f"it has {plural(without_reasoning, 'record')} without a trace"


def _repeated_among(parts: Sequence[Report]) -> int:
    from alchemy_core.check.validation.matching import Repeats
    from alchemy_core.check.validation.verdicts import Verdicts
    from alchemy_core.files import sound_blocks

    repeats = Repeats()
    together = Report(parts[0].path)
    for block in (block for part in parts for block in sound_blocks(part.path)):
        repeats.add(Verdicts(block))
    repeats.finish(together)
    return together.repeated
