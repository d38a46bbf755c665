"""Printing what an intervention did to the answers."""

from collections.abc import Mapping
from typing import Any, cast

from alchemy_core.cli.terminal import MOST_ROWS, interval, say, table, tell
from alchemy_core.evaluate import APART, COUNTED, InterventionSummary
from alchemy_core.utils.wording import percent

_INTERVENTIONS = {
    "slip": "a planted mistake",
    "truncate": "a truncated trace",
    "filler": "filler in place of the trace",
}


def print_intervention(summary: InterventionSummary) -> None:
    kind = summary["kind"]
    tell(f"Answers after {_INTERVENTIONS.get(kind, 'the intervention')} ({kind}):", bold=True)

    steps = list(summary["by_step"].items())
    rows = [_row(step, figures) for step, figures in steps[:MOST_ROWS]]
    if len(steps) != 1:
        rows.insert(0, _row("all", summary))
    if summary["counted"]:
        table(("at step", "records", "follows the intervention", "keeps the original", "neither"), rows)
    else:
        say("There is no figure, as no record can show the effect.")
    if len(steps) > MOST_ROWS:
        say(f"These are the first {MOST_ROWS} of {len(steps)} steps; --json has all.")

    counts = cast(Mapping[str, int], summary)
    left_out = [f"  {counts[name]:,} where {reason}" for name, reason in APART.items() if counts[name]]
    if left_out:
        say("\n".join(["Left out:", *left_out]))


def _row(step: str, figures: Mapping[str, Any]) -> list[str]:
    row = [step, f"{figures['counted']:,}"]
    for name in COUNTED:
        bounds = figures["intervals"].get(name)
        row.append(f"{percent(figures[name])} ({interval(bounds)})" if bounds else "-")
    return row
