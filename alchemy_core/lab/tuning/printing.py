"""What `alchemy tune` prints."""

import shlex
from collections.abc import Sequence

from alchemy_core.cli import print_table, print_warnings, say, tell
from alchemy_core.lab.tuning.ladder import described
from alchemy_core.lab.tuning.outcome import TrialResult, Tuning
from alchemy_core.utils.plain_data import as_text
from alchemy_core.utils.tables import Table
from alchemy_core.utils.wording import decimal, percent, plural


def print_tuning(tuning: Tuning, plugins: Sequence[object]) -> None:
    if tuning.trials:
        print_table(_table(tuning.trials))
        say()
    print_warnings(tuning.warnings)
    for note in tuning.notes:
        tell(f"note: {note}")

    if tuning.learned:
        _print_winner(tuning, plugins)
    else:
        _print_failure(tuning)


def _table(trials: Sequence[TrialResult]) -> Table:
    """A row for each trial, with those that got furthest first."""
    rows = []
    for trial in sorted(trials, key=lambda trial: (not trial.learned, -(trial.share or 0), trial.loss or 0)):
        loss = "-" if trial.loss is None else decimal(trial.loss)
        remark = "learned" if trial.learned else trial.failure or ""
        steps = "-" if trial.steps is None else f"{trial.steps:,}"
        rows.append([described(trial.settings), trial.case, steps, loss, percent(trial.share), remark])
    return Table(["Settings", "On", "Steps", "Loss", "Right", ""], rows, 2)


def _print_winner(tuning: Tuning, plugins: Sequence[object]) -> None:
    assert tuning.best is not None
    tell(f"Learned in {plural(tuning.best.steps or 0, 'step')}. The search took {tuning.seconds:.0f} s.", bold=True)
    if tuning.settings:
        say(f"Wrote {tuning.output}, with:")
    else:
        say(f"Wrote {tuning.output}, which needed no change.")
    for key, value in tuning.settings.items():
        say(f"  {key}: {as_text(value)}")

    words = ["alchemy", "experiment", str(tuning.output)]
    for plugin in plugins:
        words += ["--plugin", str(plugin)]
    say(f"Next: {shlex.join(words)}")


def _print_failure(tuning: Tuning) -> None:
    tell(f"Nothing learned in {tuning.seconds:.0f} s, so no spec was written.", bold=True)
    if best := tuning.best:
        figures = f"{percent(best.share)} of its training prompts right after {plural(best.steps or 0, 'step')}"
        tell(f"The best had {figures}: {described(best.settings)}.")
    elif not tuning.trials:
        tell("No model got to the end of its first round.")
    tell(_advice(tuning))


def _advice(tuning: Tuning) -> str:
    if tuning.can_go_on:
        return f"The same command goes on from {tuning.folder}. It may also help to mix easier problems into training."
    if tuning.best:
        return "No setting can go on, since each has had the steps that the sweep or --set allows; allow more."
    return "Every setting failed; leave the learning rate to the search, or lower it."
