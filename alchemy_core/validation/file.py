"""One pass over the rows of a record file: what it holds, and what is wrong with it.

Worker threads judge each block by the rules. Then, in the file's order, the block goes to whatever keeps count across
blocks: of the records that the spec expects, or else of repeated ones.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial

from alchemy_core.errors import DataError
from alchemy_core.files.read import read_blocks
from alchemy_core.files.shapes import RECORDS, RowBlock
from alchemy_core.validation.contents import Contents
from alchemy_core.validation.expectation import Expectation
from alchemy_core.validation.matching import Matcher, Repeats, TextMatcher, goes_by_index
from alchemy_core.validation.noisy import check_noisy
from alchemy_core.validation.recomputing import recompute
from alchemy_core.validation.report import Report
from alchemy_core.validation.verdicts import Signs, Verdicts
from alchemy_core.wording import listing, plural


def check_rows(report: Report, expected: Expectation, noisy: bool = False) -> Signs:
    """Read the report's file, and fill in the report."""
    judge, counter = _checks(expected, noisy)
    contents, signs = Contents(expected.rulebook.codecs), Signs()
    for verdicts in read_blocks(report.path, RECORDS, judge):
        counter.add(verdicts)
        signs.update(verdicts.signs)
        for _, engine, problems in verdicts.asked:
            contents.add(engine, problems)
        report.records += len(verdicts.block.table) + len(verdicts.block.faults)
        report.findings.update(verdicts.findings)
    contents.fill(report)
    report.chains.update({f"[{name}]": count for name, count in signs.tasks.items()})
    counter.finish(report)
    report.notes += _notes(report, expected, signs, noisy)
    return signs


def _checks(expected: Expectation, noisy: bool) -> tuple[Callable[[RowBlock], Verdicts], Matcher | Repeats]:
    """What judges each block, and what keeps count across blocks. `Verdicts` alone checks only the rows' shape."""
    dataset, rulebook = expected.dataset, expected.rulebook
    if dataset and goes_by_index(dataset):
        return Verdicts, TextMatcher(dataset, expected.span)
    if dataset:
        return partial(recompute, rulebook), Matcher(dataset, expected.span)
    if noisy and expected.rules and not rulebook.codecs:
        raise DataError("--noisy is for chains: of a task's record, nothing can be recomputed without its prompt")
    if noisy and expected.rules:
        return partial(check_noisy, rulebook.codecs), Repeats()
    return partial(recompute, rulebook) if expected.rules else Verdicts, Repeats()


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
        yield "if the file has its own template, notation or parameters of a task, give its --spec"


def _by_kind(counts: Counter[str]) -> str:
    return listing(f"{kind} ({count:,})" for kind, count in counts.most_common())
