"""What `alchemy train`, `alchemy experiment` and `alchemy report` print."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from alchemy_core.cli import print_table, print_warnings, say, tell
from alchemy_core.utils.wording import listing, percent, plural

if TYPE_CHECKING:
    from alchemy_core.lab.reporting.report_files import WrittenReport
    from alchemy_core.lab.results.advice import Advice
    from alchemy_core.lab.results.experiment import Experiment


def print_training(record: Mapping[str, Any], output: Path) -> None:
    """Sum up what `lab.train` returned."""
    last_check = record["history"][-1]
    steps = last_check["step"]
    figures = [f"{name.replace('_', ' ')} {value:.4f}" for name, value in last_check.items() if name != "step"]
    tell(
        f"Trained {record['architecture']} with {record['parameters']:,} parameters for {plural(steps, 'step')}, "
        f"in {record['seconds']} s on {record['device']}.\nAt the end: {', '.join(figures)}."
    )

    records = record["data"]["records"]
    problems = record["data"].get("problems")
    if problems and problems < records:
        say(f"Training data: {plural(records, 'record')} ({plural(problems, 'distinct problem')}).")

    for name, overlap in record["overlap"].items():
        if overlap["shared_prompts"]:
            shared = f"{overlap['shared_prompts']:,} of the {plural(overlap['prompts'], 'prompt')} of {name}"
            say(f"Overlap: training has {shared}, so figures on it are partly on training records.", "yellow")

    kept_step = record.get("kept_step", steps)
    if kept_step != steps:
        say(f"Kept the weights of step {kept_step:,}, which had the lowest validation loss.")
    _print_until(record)
    _print_advice(record["advice"])
    say(f"Checkpoint: {output}")


def _print_until(record: Mapping[str, Any]) -> None:
    if not record.get("until_checks"):
        return
    final = record["until_checks"][-1]
    now = f"It answers {percent(final['share'])} of {plural(final['prompts'], 'training prompt')} rightly."
    if record["steps_to_learn"] is None:
        say(now)
    else:
        tell(f"Steps to learn: {record['steps_to_learn']:,}. {now}")


def _print_advice(all_advice: "Sequence[Advice]") -> None:
    for advice in all_advice:
        tell(advice["text"])
        if advice["command"]:
            say(f"  {advice['command']}")


def print_experiment(experiment: "Experiment") -> None:
    for table in experiment.summary:
        print_table(table)
        say()
    print_warnings(experiment.warnings)
    _print_advice(experiment.advice)
    for note in experiment.notes:
        tell(f"note: {note}")

    warned = dict.fromkeys(outcome.split for outcome in experiment.final_outcomes if outcome.audit["warnings"])
    if warned:
        tell(f"note: the audit warns about {plural(len(warned), 'split')} ({listing(warned)}); see the report")

    trained = plural(experiment.trained, "model")
    tested = plural(experiment.tested, "evaluation")
    verb = "was" if experiment.cached == 1 else "were"
    say(f"Trained {trained} and ran {tested}; {experiment.cached:,} {verb} cached.")
    say(f"Report:  {experiment.folder / 'report.html'}\nResults: {experiment.folder / 'results.csv'}")


def print_report(report: "WrittenReport") -> None:
    print_warnings(report.warnings)
    for note in report.notes:
        tell(f"note: {note}")
    say(f"Report: {report.path}")


def experiment_json(experiment: "Experiment") -> dict[str, Any]:
    """What `alchemy experiment --json` prints."""
    return {
        "folder": experiment.folder,
        "trained": experiment.trained,
        "tested": experiment.tested,
        "warnings": experiment.warnings,
        "advice": experiment.advice,
        "notes": experiment.notes,
        "results": experiment.rows,
        "selected": experiment.selected,
    }
