"""The command that validates specs and files."""

from pathlib import Path
from textwrap import indent
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from alchemy_core.cli.options import JsonOption, PluginOption, SetOption, SpecOption, SplitOption, spec_options
from alchemy_core.cli.terminal import MOST_ROWS, print_json, say, tell
from alchemy_core.utils.wording import figure, listing, plural

if TYPE_CHECKING:
    from alchemy_core.check import Report


def validate(
    paths: Annotated[
        list[Path], Argument(metavar="PATH", help="Record files, specs, or folders of them; `-` is standard input.")
    ],
    spec: SpecOption = None,
    split: SplitOption = None,
    noisy: Annotated[
        bool, Option("--noisy", help="The prompts have noise; recompute each record from a prompt that fits it.")
    ] = False,
    subset: Annotated[
        bool, Option("--subset", help="Allow a part of the records. With --split, each must be one of that split.")
    ] = False,
    published: Annotated[
        bool, Option("--published", help="A file must be a published dataset, and a folder must hold all eight.")
    ] = False,
    settings: SetOption = None,
    plugin: PluginOption = None,
    as_json: JsonOption = False,
) -> None:
    """Check specs, and check record files by recomputing every step.

    Exits with 0 if every record was recomputed and is right, 1 for a fault, and 2 if a file could not be checked.

    Example: `alchemy validate F1F2.jsonl --spec F1F2`
    """
    from alchemy_core.check import validate as validate_paths

    found = validate_paths(
        *paths,
        spec=spec,
        split=split,
        noisy=noisy,
        subset=subset,
        published=published,
        **spec_options(settings, plugin),
    )
    if as_json:
        print_json({"valid": all(report.valid for report in found), "files": [report.as_dict() for report in found]})
    elif published and any(path.is_dir() for path in paths):
        _print_download(found)
    else:
        for report in found:
            print_validation(report)
    raise Exit(max(report.status for report in found))


def _print_download(reports: list["Report"]) -> None:
    """A line for each copy of each dataset, with the first fault of each of its files."""
    from alchemy_core.check import copies

    names = {report.published_name for report in reports} - {None}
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
    for report in reports:
        if report.published_name is None:
            print_validation(report)


def print_validation(report: "Report") -> None:
    if report.kind == "spec":
        valid = f"{report.path}: a valid spec of {plural(report.records, 'record')}"
        say(report.error or valid, "green" if report.valid else "red")
        return
    _print_verdict(report)
    if report.error:
        return
    findings = report.findings
    if findings.counts:
        tell(f"  faults: {listing((f'{kind} ({count:,})' for kind, count in findings.counts.most_common()), 20)}")
    if report.chains:
        chains = listing(f"{_short(chain)} ({count:,})" for chain, count in report.chains.most_common())
        unlisted = f", and {plural(report.other_chains, 'record')} with other chains" if report.other_chains else ""
        tell(f"  chains: {chains}{unlisted}")
    for length, (found, possible) in list(report.elements.items())[:MOST_ROWS]:
        share = "all" if found == possible else f"{found:,} of the"
        say(f"  length {length}: {share} {figure(possible)} possible elements")
    if report.unchecked and findings.counts:
        tell(f"  besides, {report.unchecked}", "yellow")
    for note in report.notes:
        tell(f"  note: {note}", "yellow")
    for fault in findings.examples:
        say(fault.describe(report.path))


def _print_verdict(report: "Report") -> None:
    checked = f"{plural(report.records, 'record')} checked against {report.basis}"
    if report.error:
        say(f"{report.path}: INVALID; {report.error.removeprefix(f'{report.path}: ')}", "red")
    elif report.verdict == "invalid":
        say(f"{report.path}: INVALID, {plural(report.findings.counts.total(), 'fault')}; {checked}", "red")
    elif report.verdict == "unchecked":
        tell(f"{report.path}: UNCHECKED; {report.unchecked}", "red")
    else:
        say(f"{report.path}: valid; {checked}", "green")


def _short(chain: str) -> str:
    return chain if len(chain) <= 60 else f"{chain[:57]}..."
