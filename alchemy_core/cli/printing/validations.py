"""Printing the results of `alchemy validate`."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from textwrap import indent

from alchemy_core.check import Report, group_copies
from alchemy_core.cli.terminal import MOST_ROWS, say, tell
from alchemy_core.utils.wording import figure, listing, plural


def print_download(reports: list[Report]) -> None:
    """How a folder differs from the eight published datasets."""
    names = {report.published_name for report in reports} - {None}
    faulty = {report.published_name for report in reports if not report.valid}
    say(f"{len(names - faulty)} of the {len(names)} datasets hold the published records.", bold=True)
    for parts in group_copies(reports):
        _print_copy(parts)
    for report in reports:
        if report.published_name is None:
            print_validation(report)


def _print_copy(parts: Sequence[Report]) -> None:
    """A line for one copy of a dataset, and then the first fault of each of its files."""
    first = parts[0]
    details = str(first.path)
    if len(parts) > 1:
        details += f" and {plural(len(parts) - 1, 'more part')}"
    if first.differences:
        details += f": {first.differences}"

    errors = listing(part.error for part in parts if part.error)
    verdict = "unreadable" if errors and first.published != "missing" else first.published
    colour = "green" if all(part.valid for part in parts) else "red"
    tell(f"{first.published_name:7} {verdict:13} {errors or details}", colour)
    for part in parts:
        for fault in part.findings.examples[:1]:
            say(indent(fault.describe(part.path), "  "))


def print_validation(report: Report) -> None:
    """What was found in one spec or record file."""
    if report.kind == "spec":
        valid = f"{report.path}: a valid spec of {plural(report.records, 'record')}; no data was checked against it"
        say(report.error or valid, "green" if report.valid else "red")
        return
    _print_verdict(report)
    if report.error:
        return

    counts = report.findings.counts
    if counts:
        kinds = [f"{kind} ({count:,})" for kind, count in counts.most_common()]
        tell(f"  faults: {listing(kinds, 20)}")
    _print_contents(report)
    if report.unchecked and counts:
        tell(f"  besides, {report.unchecked}", "yellow")
    for note in report.notes:
        tell(f"  note: {note}", "yellow")
    for fault in report.findings.examples:
        say(fault.describe(report.path))


def print_how_to_check_data(reports: Sequence[Report], given: Sequence[Path]) -> None:
    """After nothing but valid specs, the command that checks data. A name like F1F2 may be meant as a file."""
    if not all(report.kind == "spec" and report.valid for report in reports):
        return
    is_one_spec = len(given) == 1 and not given[0].is_dir()
    spec = shlex.quote(str(given[0])) if is_one_spec else "SPEC"
    say(f"To check data, name its file or folder: alchemy validate PATH --spec {spec}")


def _print_verdict(report: Report) -> None:
    checked = f"{plural(report.records, 'record')} checked against {report.basis}"
    if report.error:
        cause = report.error.removeprefix(f"{report.path}: ")
        say(f"{report.path}: INVALID; {cause}", "red")
    elif report.verdict == "invalid":
        faults = plural(report.findings.counts.total(), "fault")
        say(f"{report.path}: INVALID, {faults}; {checked}", "red")
    elif report.verdict == "unchecked":
        tell(f"{report.path}: UNCHECKED; {report.unchecked}", "red")
    else:
        say(f"{report.path}: valid; {checked}", "green")


def _print_contents(report: Report) -> None:
    """The file's chains, and how many of the possible elements it has."""
    if report.chains:
        chains = listing(f"{_shortened(chain)} ({count:,})" for chain, count in report.chains.most_common())
        if report.other_chains:
            chains += f", and {plural(report.other_chains, 'record')} with other chains"
        tell(f"  chains: {chains}")
    for length in list(report.elements)[:MOST_ROWS]:
        found, possible = report.elements[length]
        share = "all" if found == possible else f"{found:,} of the"
        say(f"  length {length}: {share} {figure(possible)} possible elements")


def _shortened(chain: str) -> str:
    return chain if len(chain) <= 60 else f"{chain[:57]}..."
