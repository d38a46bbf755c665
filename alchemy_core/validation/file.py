"""One pass over the rows of a record file: what it holds, and what is wrong with it.

Worker threads judge each block by the rules. Then, in the file's order, the block goes to whatever keeps count across
blocks: of the records that the spec expects, or else of repeated ones.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial

from alchemy_core.files.read import read_blocks
from alchemy_core.files.shapes import RECORDS, RowBlock
from alchemy_core.validation.contents import Contents
from alchemy_core.validation.coverage import MOST_REMEMBERED, Coverage, Repeats
from alchemy_core.validation.expectation import Expectation
from alchemy_core.validation.matching import Matching, goes_by_index
from alchemy_core.validation.noisy import check_noisy
from alchemy_core.validation.recomputing import recompute
from alchemy_core.validation.report import Report
from alchemy_core.validation.verdicts import Verdicts
from alchemy_core.wording import listing, plural


@dataclass
class Signs:
    """What the blocks showed, besides faults."""

    extra_fields: dict[str, None] = field(default_factory=dict)
    unchecked: int = 0
    edited: Counter[str] = field(default_factory=Counter)
    seeming_edits: Counter[str] = field(default_factory=Counter)
    looks_noisy: bool = False
    without_reasoning: int = 0

    def add(self, verdicts: Verdicts) -> None:
        self.extra_fields |= dict.fromkeys(verdicts.block.extra[:100] if len(self.extra_fields) < 100 else ())
        self.unchecked += verdicts.unchecked
        self.edited += verdicts.edited
        self.seeming_edits += verdicts.seeming_edits
        self.looks_noisy |= verdicts.looks_noisy
        self.without_reasoning += verdicts.without_reasoning()


def check_rows(report: Report, expected: Expectation, noisy: bool = False) -> Signs:
    """Read the report's file, and fill in the report."""
    judge, counter = _checks(expected, noisy)
    contents, signs = Contents(expected.codecs), Signs()
    for verdicts in read_blocks(report.path, RECORDS, judge):
        counter.add(verdicts)
        signs.add(verdicts)
        for asked in verdicts.asked:
            contents.add(asked.engine, asked.problems)
        report.records += len(verdicts.block.table) + len(verdicts.block.faults)
        report.findings.update(verdicts.findings)
    contents.fill(report)
    if isinstance(counter, Repeats):
        report.repeated = counter.count()
        report.notes += _notes_on_repeats(report, counter)
    else:
        report.findings.update(counter.finish())
        report.repeated = report.findings.counts["repeated record"]
    report.notes += _notes(report, expected, signs, noisy)
    return signs


def _checks(expected: Expectation, noisy: bool) -> tuple[Callable[[RowBlock], Verdicts], Coverage | Matching | Repeats]:
    """What judges each block, and what keeps count across blocks. `Verdicts` alone checks only the rows' shape."""
    dataset, codecs = expected.dataset, expected.codecs
    if dataset and goes_by_index(dataset):
        return Verdicts, Matching(dataset, expected.span)
    if dataset:
        return partial(recompute, codecs), Coverage(dataset, expected.span)
    if codecs:
        return partial(check_noisy if noisy else recompute, codecs), Repeats()
    return Verdicts, Repeats()


def _notes_on_repeats(report: Report, repeats: Repeats) -> Iterator[str]:
    if report.repeated:
        yield f"repeated records: {report.repeated:,} of the {report.records:,} are the same as an earlier one"
    if MOST_REMEMBERED <= repeats.looked_at < report.records:
        yield f"only the first {repeats.looked_at:,} records were searched for repeats; with its --spec, all are"


def _notes(report: Report, expected: Expectation, signs: Signs, noisy: bool) -> Iterator[str]:
    if signs.extra_fields:
        yield f"further fields, which were not checked: {listing(name[:60] for name in signs.extra_fields)}"
    if noisy:
        note = "left out, as noise may have changed the prompt: the first step of every record"
        if signs.unchecked:
            note += f", which for {plural(signs.unchecked, 'record')} is all that could be recomputed"
        yield note
        return
    if signs.unchecked:
        yield f"{plural(signs.unchecked, 'record')} could not be recomputed: the examples leave the function open"
    if signs.edited:
        yield (
            f"edited traces, as the rules allow: {_by_kind(signs.edited)}. Their prompts, answers and joins were "
            "checked; the edits themselves can be only in a whole file with its spec"
        )
    if signs.looks_noisy:
        yield "the file looks noisy; check it with --noisy, or with the --spec that made it"
    elif expected.dataset:
        return
    elif signs.seeming_edits:
        yield f"some traces look edited: {_by_kind(signs.seeming_edits)}; if that was meant, give their --spec"
    elif report.findings.counts.keys() & {"unknown atom", "unknown transformation"}:
        yield "if the file has its own alphabet, transformations, arguments or definitions, give its --spec"
    elif report.findings.counts["wrong reasoning"] + report.findings.counts["wrong input"] > report.records / 2:
        yield "if the file has its own template or notation, give its --spec"


def _by_kind(counts: Counter[str]) -> str:
    return listing(f"{kind} ({count:,})" for kind, count in counts.most_common())
