"""Printing what an intervention did to the answers."""

from collections.abc import Mapping
from typing import cast

from alchemy_core.cli.terminal import MOST_ROWS, interval, say, table, tell
from alchemy_core.evaluate import APART, InterventionSummary, shares_of
from alchemy_core.utils.wording import percent

_INTERVENTIONS = {
    "slip": "a planted mistake",
    "truncate": "a truncated trace",
    "filler": "filler in place of the trace",
    "perturb": "a replaced token",
}
_HEADINGS = {
    "follows_edit": "follows the intervention",
    "keeps_original": "keeps the original",
    "neither": "neither",
    "changes_answer": "changes",
    "no_answer": "no answer",
    "changes_anyway": "changes anyway",
}


def print_intervention(summary: InterventionSummary) -> None:
    kind = summary["kind"]
    tell(f"Answers after {_INTERVENTIONS.get(kind, 'the intervention')} ({kind}):", bold=True)

    place = "position" if "changes_answer" in summary else "step"
    steps = list(summary["by_step"].items())
    rows = [_row(step, figures) for step, figures in steps[:MOST_ROWS]]
    if len(steps) != 1:
        rows.insert(0, _row("all", summary))
    if summary["counted"]:
        table((f"at {place}", "records", *(_HEADINGS[name] for name in shares_of(summary))), rows)
    else:
        say("There is no figure, as no record can show the effect.")
    if len(steps) > MOST_ROWS:
        say(f"These are the first {MOST_ROWS} of {len(steps)} {place}s; --json has all.")
    if summary.get("changes_anyway"):
        say("Some answers change anyway, with no token replaced. Only the excess over that is due to the trace.")

    counts = cast(Mapping[str, int], summary)
    left_out = [f"  {counts[name]:,} where {reason}" for name, reason in APART.items() if counts[name]]
    if left_out:
        say("\n".join(["Left out:", *left_out]))


def _row(step: str, figures: InterventionSummary) -> list[str]:
    row = [step, f"{figures['counted']:,}"]
    for name, share in shares_of(figures).items():
        bounds = figures["intervals"].get(name)
        row.append(f"{percent(share)} ({interval(bounds)})" if bounds and share is not None else "-")
    return row
