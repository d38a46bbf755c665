"""One pass over the rows of a record file: what it holds, and what is wrong with it.

Worker threads judge each block by the rules. Then, in the file's order, the block goes to whatever keeps count across
blocks: of the records that the spec expects, or else of repeated ones.
"""

from collections import Counter
from collections.abc import Iterator
from functools import partial

import numpy as np

from alchemy_core.check.validation.contents import Contents
from alchemy_core.check.validation.expectation import Expectation
from alchemy_core.check.validation.matching import Matcher, Repeats, TextMatcher, goes_by_index
from alchemy_core.check.validation.members import Judge, OwnRecords, bounding, excusing
from alchemy_core.check.validation.noisy import check_noisy
from alchemy_core.check.validation.recomputing import recompute
from alchemy_core.check.validation.report import FaultSummary, Report
from alchemy_core.check.validation.verdicts import Signs, Verdicts
from alchemy_core.files import RECORDS, TEXT_ROWS, RowBlock, read_blocks, read_tables
from alchemy_core.spec import FIELDS
from alchemy_core.utils.wording import listing, plural


def check_rows(report: Report, expected: Expectation, noisy: bool = False) -> Signs:
    """Read the report's file, and fill in the report."""
    judge, counter = _checks(expected, noisy)
    contents = Contents(expected.rulebook.codecs)
    signs = Signs()
    open_rows = FaultSummary()
    for verdicts in read_blocks(report.path, RECORDS, judge):
        counter.add(verdicts)
        signs.update(verdicts.signs)
        for _, engine, problems in verdicts.asked:
            contents.add(engine, problems)
        report.records += len(verdicts.block.table) + len(verdicts.block.faults)
        report.findings.update(verdicts.findings)
        open_rows.update(verdicts.open_rows)
    contents.fill(report)
    report.chains.update({f"[{name}]": count for name, count in signs.tasks.items()})
    if signs.were_misread:
        report.forget_contents()
    counter.finish(report)
    if open_rows.counts:
        report.unchecked = _why_open(open_rows, expected)
    if signs.extra_fields:
        names = listing(name[:60] for name in signs.extra_fields)
        report.notes.append(f"further fields, which were not checked: {names}")
    return signs


def _checks(expected: Expectation, noisy: bool) -> tuple[Judge, Matcher | Repeats]:
    """What judges each block, and what keeps count across blocks. `Verdicts` alone checks only the rows' shape."""
    dataset = expected.dataset
    rulebook = expected.rulebook
    if dataset and goes_by_index(dataset):
        return Verdicts, TextMatcher(dataset, expected.span)
    if dataset:
        return partial(recompute, rulebook), Matcher(dataset, expected.span)
    judge: Judge = partial(recompute, rulebook)
    if noisy and rulebook.codecs and not rulebook.tasks.engines:
        judge = partial(check_noisy, rulebook.codecs)
    elif noisy:
        judge = _leave_noisy_tasks
    return _with_own_records(expected, noisy, judge), Repeats()


def _leave_noisy_tasks(block: RowBlock) -> Verdicts:
    verdicts = Verdicts(block)
    verdicts.leave_open("noise, among records of a task", np.arange(len(block.table)))
    return verdicts


def _with_own_records(expected: Expectation, noisy: bool, judge: Judge) -> Judge:
    """Where the file is only a part of some splits, their records settle what the rules cannot, and may bound it."""

    def computed(fields: tuple[str, ...]) -> OwnRecords:
        blocks = ((dataset, block) for dataset, span in expected.wholes for block in dataset.blocks(span))
        return OwnRecords((dataset.table(block, fields) for dataset, block in blocks), fields)

    own = computed(FIELDS)
    if any(goes_by_index(dataset) for dataset, _ in expected.wholes):
        judge = partial(excusing, own, judge)
    if expected.bound is None:
        return judge
    if expected.bound.files:
        tables = (table for file in expected.bound.files for table in read_tables(file, TEXT_ROWS))
        own = OwnRecords(tables, ["output"] if noisy else TEXT_ROWS.names)
    elif noisy:
        own = computed(("output",))
    return partial(bounding, own, f"the split {expected.bound.name or 'train'}", judge)


def _why_open(open_rows: FaultSummary, expected: Expectation) -> str:
    reasons = listing(f"{count:,} with {reason}" for reason, count in open_rows.counts.most_common())
    count = plural(open_rows.counts.total(), "record")
    cause = f"{count} could not be recomputed, the first on line {open_rows.examples[0].line:,} ({reasons})"
    return f"{cause}. {expected.mend}" if expected.mend else cause


def hints(report: Report, expected: Expectation, signs: Signs) -> Iterator[str]:
    """What may explain the faults of a file, if they were meant."""
    counts = report.findings.counts
    if signs.looks_noisy:
        yield "the file looks noisy; check it with --noisy, or with the --spec that made it"
    elif expected.dataset:
        return
    elif signs.seeming_edits:
        yield f"some traces look edited: {_by_kind(signs.seeming_edits)}; if that was meant, give their --spec"
    elif counts.keys() & {"unknown atom", "unknown transformation"}:
        yield "if the file has its own alphabet, transformations, arguments or definitions, give its --spec"
    elif counts["wrong reasoning"] + counts["wrong input"] > report.records / 2:
        yield "if the file has its own template, notation or parameters of a task, give its --spec"


def _by_kind(counts: Counter[str]) -> str:
    return listing(f"{kind} ({count:,})" for kind, count in counts.most_common())
