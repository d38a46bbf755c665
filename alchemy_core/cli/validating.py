"""The command that validates specs and files."""

from pathlib import Path
from textwrap import indent
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from alchemy_core.cli import options as o
from alchemy_core.cli.terminal import MOST_ROWS, print_json, say, tell
from alchemy_core.wording import figure, listing, plural

if TYPE_CHECKING:
    from alchemy_core.validation.report import Report


def validate(
    paths: Annotated[
        list[Path], Argument(metavar="PATH...", help="Record files, specs, or folders of them; `-` is standard input.")
    ],
    spec: o.Spec = None,
    split: o.Split = None,
    noisy: Annotated[
        bool, Option("--noisy", help="The prompts have noise, so check only what it leaves intact.")
    ] = False,
    subset: Annotated[
        bool, Option("--subset", help="Check that each record is right, but not that all the spec's are there.")
    ] = False,
    published: Annotated[
        bool, Option("--published", help="Check a download: are all eight published datasets there, and whole?")
    ] = False,
    settings: o.Set = None,
    plugin: o.Plugin = None,
    as_json: o.Json = False,
) -> None:
    """Check specs, and check record files by recomputing every step.

    Example: `alchemy validate F1F2.jsonl --spec F1F2`
    """
    from alchemy_core.validation import validate as library

    found = library.validate(
        *paths,
        spec=spec,
        split=split,
        noisy=noisy,
        subset=subset,
        published=published,
        **o.spec_options(settings, plugin),
    )
    if as_json:
        print_json({"valid": all(report.valid for report in found), "files": [report.as_dict() for report in found]})
    elif published:
        _print_download(found)
    else:
        for report in found:
            print_validation(report)
    raise Exit(max(0 if report.valid else 2 if report.kind == "spec" else 1 for report in found))


def _print_download(reports: list["Report"]) -> None:
    """A line for each copy of each dataset, with the first fault of each of its files."""
    from alchemy_core.validation.published import copies

    names = {report.published_name for report in reports}
    whole = names - {report.published_name for report in reports if not report.valid}
    say(f"{len(whole)} of the {len(names)} datasets hold the published records.", bold=True)
    for parts in copies(reports):
        first = parts[0]
        place = f"{first.path} and {plural(len(parts) - 1, 'more part')}" if parts[1:] else str(first.path)
        errors = listing(part.error for part in parts if part.error)
        details = errors or ": ".join(filter(None, (place, first.differences)))
        verdict = "unreadable" if errors and first.published != "missing" else first.published
        tell(f"{first.published_name:7} {verdict:13} {details}", "green" if all(p.valid for p in parts) else "red")
        for part in parts:
            for fault in part.findings.examples[:1]:
                say(indent(fault.describe(part.path), "  "))


def print_validation(report: "Report") -> None:
    if report.error:
        say(report.error, "red")
        return
    if report.kind == "spec":
        say(f"{report.path}: a valid spec of {plural(report.records, 'record')}", "green")
        return
    findings, notes = report.findings, report.notes
    if report.published == "differs":  # first, or a partial download would read as valid
        tell(f"{report.path}: {report.comparison}", "yellow")
        notes = [note for note in notes if note != report.comparison]
    verdict = "valid" if report.valid else f"INVALID, {plural(findings.counts.total(), 'fault')}"
    say(
        f"{report.path}: {verdict}; {plural(report.records, 'record')} checked against {report.basis}",
        "green" if report.valid else "red",
    )
    if findings.counts:
        tell(f"  faults: {listing((f'{kind} ({count:,})' for kind, count in findings.counts.most_common()), 20)}")
    if report.chains:
        chains = listing(f"{_short(chain)} ({count:,})" for chain, count in report.chains.most_common())
        unlisted = f", and {plural(report.other_chains, 'record')} with other chains" if report.other_chains else ""
        tell(f"  chains: {chains}{unlisted}")
    for length, (found, possible) in list(report.elements.items())[:MOST_ROWS]:
        share = "all" if found == possible else f"{found:,} of the"
        say(f"  length {length}: {share} {figure(possible)} possible elements")
    for note in notes:
        tell(f"  note: {note}", "yellow")
    for fault in findings.examples:
        say(fault.describe(report.path))


def _short(chain: str) -> str:
    return chain if len(chain) <= 60 else f"{chain[:57]}..."
