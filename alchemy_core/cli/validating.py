"""The command that validates specs and files."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from alchemy_core.cli import options as o
from alchemy_core.cli.terminal import MOST_ROWS, print_json, say
from alchemy_core.wording import figure, listing, plural

if TYPE_CHECKING:
    from alchemy_core.validation.report import Report


def validate(
    paths: Annotated[
        list[Path], Argument(metavar="PATH...", help="Record files, specs, or folders of them; `-` is standard input.")
    ],
    spec: o.Spec = None,
    split: o.Split = None,
    noisy: Annotated[bool, Option("--noisy", help="The prompts have noise: check what still can be.")] = False,
    subset: Annotated[
        bool, Option("--subset", help="Hold the records to the rules, but do not ask for exactly the spec's.")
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
        *paths, spec=spec, split=split, noisy=noisy, subset=subset, **o.spec_options(settings, plugin)
    )
    if as_json:
        print_json({"valid": all(report.valid for report in found), "files": [report.as_dict() for report in found]})
    else:
        for report in found:
            print_validation(report)
    raise Exit(max(0 if report.valid else 2 if report.kind == "spec" else 1 for report in found))


def print_validation(report: "Report") -> None:
    if report.error:
        say(report.error, "red")
        return
    if report.kind == "spec":
        say(f"{report.path}: a valid spec of {plural(report.records, 'record')}", "green")
        return
    findings = report.findings
    for fault in findings.examples:
        say(fault.describe(report.path))
    verdict = "valid" if report.valid else f"INVALID, {plural(findings.counts.total(), 'fault')}"
    say(
        f"{report.path}: {verdict}; {plural(report.records, 'record')} checked against {report.basis}",
        "green" if report.valid else "red",
    )
    if findings.counts:
        say(f"  faults: {listing((f'{kind} ({count:,})' for kind, count in findings.counts.most_common()), 20)}")
    if report.chains:
        chains = listing(f"{_short(chain)} ({count:,})" for chain, count in report.chains.most_common())
        unlisted = f", and {plural(report.other_chains, 'record')} of yet others" if report.other_chains else ""
        say(f"  chains: {chains}{unlisted}")
    for length, (found, possible) in list(report.elements.items())[:MOST_ROWS]:
        share = "all" if found == possible else f"{found:,} of the"
        say(f"  length {length}: {share} {figure(possible)} possible elements")
    for note in report.notes:
        say(f"  note: {note}", "yellow")


def _short(chain: str) -> str:
    return chain if len(chain) <= 60 else f"{chain[:57]}..."
