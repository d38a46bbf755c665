"""One pass over the rows of a record file, which finds what it holds and what is wrong with it.

Worker threads check each block by the rules. Then, in the file's order, the block goes to a tracker, which keeps count
across blocks: of the records that the spec expects, or else of repeated ones.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Protocol

import pyarrow as pa

from alchemy_core.check.validation.contents import ContentsCounter
from alchemy_core.check.validation.expectation import Expectation, ExpectedRules, RecordRange
from alchemy_core.check.validation.report import FaultSummary, Report
from alchemy_core.check.validation.scan.block_result import BlockCheck, BlockResult, Observations
from alchemy_core.check.validation.scan.matchers import ProblemMatcher, TextMatcher, depends_on_index
from alchemy_core.check.validation.scan.membership import RecordSet, accept_members, require_members
from alchemy_core.check.validation.scan.noisy_records import check_noisy_records
from alchemy_core.check.validation.scan.recomputation import recompute
from alchemy_core.check.validation.scan.repeats import RepeatCounter
from alchemy_core.files import RECORD_SCHEMA, TEXT_SCHEMA, read_blocks, read_tables
from alchemy_core.records import Rulebook
from alchemy_core.spec import FIELDS, Split
from alchemy_core.utils.wording import listing, plural


class _Tracker(Protocol):
    """Keeps count across the blocks of a file, which it gets in order."""

    def add(self, result: BlockResult) -> None: ...

    def finish(self, report: Report) -> None: ...


def scan_file(report: Report, expected: Expectation, *, noisy: bool) -> Observations:
    """Read the report's file, and fill in the report."""
    if isinstance(expected, ExpectedRules):
        check = _check_by_rules(expected, noisy=noisy)
        return _scan(report, expected.rulebook, check, RepeatCounter(), expected.advice)

    records = expected.records
    rulebook = records.dataset.rulebook
    if depends_on_index(records.dataset):
        # The matcher compares every field, so the workers check only the shape of the rows.
        return _scan(report, rulebook, BlockResult, TextMatcher(records))
    return _scan(report, rulebook, partial(recompute, rulebook), ProblemMatcher(records))


def _scan(report: Report, rulebook: Rulebook, check: BlockCheck, tracker: _Tracker, advice: str = "") -> Observations:
    contents = ContentsCounter(rulebook.codecs)
    observations = Observations()
    unchecked = FaultSummary()
    for result in read_blocks(report.path, RECORD_SCHEMA, check):
        tracker.add(result)
        observations.update(result.observations)
        for parsed in result.parsed:
            contents.add(parsed.engine, parsed.problems)
        report.records += len(result.block.table) + len(result.block.faults)
        report.findings.update(result.findings)
        unchecked.update(result.summarise_unchecked())

    contents.fill(report)
    for task, count in observations.tasks.items():
        report.chains[f"[{task}]"] += count
    if observations.were_misread:
        report.clear_contents()
    report.without_reasoning = observations.without_reasoning

    tracker.finish(report)
    if unchecked.counts:
        report.unchecked = _explain_unchecked(unchecked, advice)
    if observations.extra_fields:
        names = listing(name[:60] for name in observations.extra_fields)
        report.notes.append(f"further fields, which were not checked: {names}")
    return observations


def _check_by_rules(expected: ExpectedRules, *, noisy: bool) -> BlockCheck:
    """The check of a block of a file that need not hold all of a spec's records."""
    check: BlockCheck = partial(check_noisy_records if noisy else recompute, expected.rulebook)

    known = RecordSet(_generate(expected.sources, FIELDS), FIELDS)
    if any(depends_on_index(source.dataset) for source in expected.sources):
        check = partial(accept_members, known, check)

    split = expected.required_split
    if split is None:
        return check
    if split.files:
        fields = ("output",) if noisy else TEXT_SCHEMA.names
        known = RecordSet(_read_files(split), fields)
    elif noisy:  # noise leaves only the output as it was
        known = RecordSet(_generate(expected.sources, ["output"]), ["output"])
    return partial(require_members, known, f"the split {split.name or 'train'}", check)


def _generate(sources: Sequence[RecordRange], fields: Sequence[str]) -> Iterator[pa.Table]:
    for source in sources:
        for block in source.blocks():
            yield source.dataset.table(block, fields)


def _read_files(split: Split) -> Iterator[pa.Table]:
    for file in split.files:
        yield from read_tables(file, TEXT_SCHEMA)


def _explain_unchecked(unchecked: FaultSummary, advice: str) -> str:
    records = plural(unchecked.counts.total(), "record")
    first_line = unchecked.examples[0].line
    reasons = listing(f"{count:,} with {reason}" for reason, count in unchecked.counts.most_common())
    explanation = f"{records} could not be recomputed, the first on line {first_line:,} ({reasons})"
    return f"{explanation}. {advice}" if advice else explanation
