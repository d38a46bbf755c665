"""The comparison of a published dataset with a copy of it, which is one file or several numbered parts."""

import copy
from collections import Counter, defaultdict
from collections.abc import Sequence

from alchemy_core.check.validation.published.names import PUBLISHED_CHAINS, is_part, parts_pattern
from alchemy_core.check.validation.report import PublishedMatch, Report
from alchemy_core.files import Fault
from alchemy_core.plugin import BUILT_IN
from alchemy_core.records import Dataset
from alchemy_core.spec import Loader
from alchemy_core.utils.wording import listing, plural

_ELEMENT_LENGTH = 4


def with_published_template(loader: Loader) -> Loader:
    """A loader whose `cot` is the built-in template, even if a user's plugin has that name."""
    other = copy.copy(loader)
    other.registry = loader.registry.as_stored({"template cot": {"plugin": BUILT_IN}})
    return other


def published_dataset(name: str, loader: Loader) -> Dataset:
    """One of the published datasets. All its other settings are the defaults of a spec."""
    keys = {"chain": PUBLISHED_CHAINS[name], "elements": {"length": _ELEMENT_LENGTH}}
    return Dataset(with_published_template(loader).one(keys))


def group_copies(reports: Sequence[Report]) -> list[list[Report]]:
    """For each copy of a published dataset, the reports on its one file, or on its numbered parts."""
    by_copy = defaultdict(list)
    for number, report in enumerate(reports):
        if report.published_name:
            which = parts_pattern(report.path) if is_part(report.path) else number
            by_copy[report.published_name, which].append(report)
    return list(by_copy.values())


def compare_copies(reports: Sequence[Report], loader: Loader) -> None:
    """Say in each report on a copy how that compares with its dataset. Their records must have been checked."""
    for parts in group_copies(reports):
        is_settled = len(parts) == 1 and (parts[0].error or parts[0].published)
        if not is_settled:
            _compare_copy(parts, loader)
        for part in parts:
            if part.published:
                part.notes.append(_describe_match(part))


def _compare_copy(parts: Sequence[Report], loader: Loader) -> None:
    """Compare one copy. If it differs, none of its parts is valid."""
    unreadable = [part.path.name for part in parts if part.error]
    if unreadable:
        differences = f"{listing(unreadable)} cannot be read"
    else:
        dataset = published_dataset(str(parts[0].published_name), loader)
        differences = listing(_find_differences(parts, dataset))

    for part in parts:
        part.published = PublishedMatch.DIFFERS if differences else PublishedMatch.SAME_RECORDS
        part.differences = differences
        part.parts = len(parts)
        if differences and part.valid:
            part.findings.add("not the published records", 1)


def _describe_match(report: Report) -> str:
    original = f"the published {report.published_name}.jsonl"
    if report.parts > 1:
        original += f" (all {report.parts} parts)"

    if report.published == PublishedMatch.SAME_BYTES:
        return f"the same as {original}, byte for byte"
    if report.published == PublishedMatch.SAME_RECORDS:
        return f"the same records as {original}, in another order or saved another way"
    return f"not {original}: {report.differences}"


def _find_differences(parts: Sequence[Report], dataset: Dataset) -> list[str]:
    """Describe how a copy differs, and give its first part the faults that only the whole copy shows."""
    records = sum(part.records for part in parts)
    faults = sum(part.findings.counts.total() for part in parts)
    foreign = _describe_foreign_records(parts, dataset)
    repeated = sum(part.repeated for part in parts)
    if len(parts) > 1 and not faults:
        repeated = _count_repeats_across(parts)
    missing = 0 if foreign else max(0, dataset.size - (records - repeated))

    _blame_other_chains(parts)
    parts[0].findings.add("missing record", missing)
    parts[0].findings.add("repeated record", repeated)

    differences = []
    if records != dataset.size:
        differences.append(f"it has {plural(records, 'record')} in place of {dataset.size:,}")
    if foreign:
        differences += foreign
    elif faults:
        differences.append(f"it has {plural(faults, 'fault')}")
    if repeated and missing:  # without repeats, the number of records has said how many are missing
        differences.append(_count_that_are(missing, "missing"))
    if repeated:
        differences.append(_count_that_are(repeated, "repeated"))
    return differences


def _count_that_are(count: int, adjective: str) -> str:
    verb = "is" if count == 1 else "are"
    return f"{count:,} {verb} {adjective}"


def _describe_foreign_records(parts: Sequence[Report], dataset: Dataset) -> list[str]:
    """How records that may well be right are not the dataset's."""
    descriptions = []
    if _other_chains(parts):
        descriptions.append("it has other chains")

    lengths: set[int] = set()
    for part in parts:
        lengths.update(part.elements)
    other_lengths = sorted(lengths - {_ELEMENT_LENGTH})
    if other_lengths:
        descriptions.append(f"it has elements of length {listing(other_lengths)}")

    without_reasoning = sum(part.without_reasoning for part in parts)
    if without_reasoning and dataset.shows_reasoning:
        descriptions.append(f"it has {plural(without_reasoning, 'record')} without a trace")
    return descriptions


def _other_chains(parts: Sequence[Report]) -> Counter[str]:
    """The number of records with each chain that is not the dataset's."""
    counts: Counter[str] = Counter()
    for part in parts:
        counts.update(part.chains)
    del counts[str(parts[0].published_name)]
    return counts


def _blame_other_chains(parts: Sequence[Report]) -> None:
    first = parts[0]
    others = _other_chains(parts)
    if others:
        found = listing(chain[:60] for chain in others)
        fault = Fault("wrong chain", expected=str(first.published_name), found=found)
        first.findings.add(fault.kind, others.total() + first.other_chains, [fault])


def _count_repeats_across(parts: Sequence[Report]) -> int:
    """Read the parts again, since a record may repeat one of another part."""
    from alchemy_core.check.validation.scan.repeats import RepeatCounter
    from alchemy_core.files import read_tables  # Arrow is slow to import

    repeats = RepeatCounter()
    for part in parts:
        for records in read_tables(part.path):
            repeats.add_records(records)
    return repeats.count()
