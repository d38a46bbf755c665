"""Hints for a file whose faults may have been meant, such as noise or another template."""

from collections.abc import Iterator

from alchemy_core.check.validation.expectation import PUBLISHED_MEANINGS, Expectation, ExpectedRecords
from alchemy_core.check.validation.report import Report
from alchemy_core.check.validation.scan.block_result import Observations
from alchemy_core.utils.wording import listing


def hints_for_faults(report: Report, expected: Expectation, observations: Observations) -> Iterator[str]:
    """What may explain the faults of a file, and how to tell `validate` so."""
    faults = report.findings.counts
    if observations.looks_noisy:
        yield "the file looks noisy; check it with --noisy, or with the --spec that made it"
        return
    if isinstance(expected, ExpectedRecords):
        return

    if observations.seeming_edits:
        edits = listing(f"{edit} ({count:,})" for edit, count in observations.seeming_edits.most_common())
        yield f"some traces look edited: {edits}; if that was meant, give their --spec"
    elif "unknown atom" in faults or "unknown transformation" in faults:
        yield "if the file has its own alphabet, transformations, arguments or definitions, give its --spec"
    elif faults["wrong reasoning"] + faults["wrong input"] > report.records / 2:
        yield "if the file has its own template, notation or parameters of a task, give its --spec"

    is_mostly_miscomputed = faults["wrong reasoning"] + faults["wrong answer"] > report.records / 2
    has_chains = bool(report.elements)
    if is_mostly_miscomputed and has_chains and expected.basis == PUBLISHED_MEANINGS:
        yield (
            "if the file was made with another --rot-n or --pos-n, "
            "give --set transformations.F1.n=N or --set transformations.F2.n=N"
        )
