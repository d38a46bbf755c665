"""Printing where the steps went wrong, and what the model computed instead."""

from collections.abc import Mapping, Sequence

from alchemy_core.cli.printing.exact_match import is_free_form
from alchemy_core.cli.terminal import MOST_ROWS, say, table, tell
from alchemy_core.evaluate import DiagnosisSummary, Results, StepSummary, describe_computed_instead
from alchemy_core.utils.wording import percent, plural

_KINDS = {
    "one_step_off": "with one wrong step",
    "several_steps_off": "with several wrong steps",
    "steps_right_wording_wrong": "with right steps in other wording",
    "step_unreadable": "with an unreadable step",
    "no_answer_marker": "without an answer marker",
    "several_answer_markers": "with several answer markers",
    "foreign_tokens": "with unknown tokens",
    "wrong_length": "with a step of the wrong length",
    "not_ready": "taken too early",
}
"""Words for the keys of the diagnosis that do not read well as they are."""


def print_diagnosis(results: Results) -> None:
    diagnosis = results["diagnosis"]
    if diagnosis["not_in_form"]:
        outputs = plural(diagnosis["not_in_form"], "output")
        tell(f"\nThe steps of {outputs} are not judged, as they are not in the template's form.")

    shows_steps = results["has_reasoning"] or any(diagnosis["four_way"].values())  # a label may be the answer alone
    if diagnosis["steps"]:
        say()
    if diagnosis["steps"] and shows_steps:
        _print_steps(diagnosis["steps"])
        if not results["intervention"]:
            say("To test whether the model uses its steps, run `alchemy predict` with --intervene.")
        say()
        _print_errors(diagnosis)
        _print_retries_and_gaps(diagnosis)
    if not is_free_form(results):
        _print_counts("Malformed outputs", diagnosis["malformed"])

    has_chains = bool(results["by_length"])
    if has_chains and diagnosis["wrong_answers"]:
        lines = describe_computed_instead(diagnosis) or [
            "No chain explains 5% of the wrong answers, and more than chance would"
        ]
        say(f"What the model computed instead, among chains up to depth {diagnosis['search_depth']}:")
        tell("\n".join(f"  {line}" for line in lines), bold=True)


def _print_errors(diagnosis: DiagnosisSummary) -> None:
    if any(diagnosis["four_way"].values()):
        _print_counts("Reasoning and answer", diagnosis["four_way"], with_zeros=True)
    _print_counts("Outputs", diagnosis["errors"])
    steps_off = diagnosis["steps_off"]
    if steps_off["not_ready"] or steps_off["needless"]:
        _print_counts("Steps that do not follow", steps_off)


def _print_steps(steps: Sequence[StepSummary]) -> None:
    rows = [
        (step["step"], percent(step["accuracy"]), f"{step['first_wrong']:,}", percent(step["follows_previous"]))
        for step in steps[:MOST_ROWS]
    ]
    table(("step", "right", "first wrong here", "follows from the step before"), rows)
    if len(steps) > len(rows):
        say(f"These are the first {len(rows)} of {len(steps)} steps; --json has all.")


def _print_retries_and_gaps(diagnosis: DiagnosisSummary) -> None:
    retries = diagnosis["retries"]
    gaps = diagnosis["gaps"]
    if retries["records"]:
        tell(
            f"Retries: {retries['steps']:,} in {plural(retries['records'], 'record')} ({percent(retries['rate'])} of "
            f"steps); {percent(retries['rightly'])} took back a mistake, and {percent(retries['mended'])} then followed"
        )
    if gaps["records"]:
        say(f"Gaps: {plural(gaps['steps'], 'step')} left out in {plural(gaps['records'], 'record')}")


def _print_counts(title: str, counts: Mapping[str, int], *, with_zeros: bool = False) -> None:
    phrases = []
    for kind, count in counts.items():
        words = _KINDS.get(kind, kind.replace("_", " "))
        if count or with_zeros:
            phrases.append(f"{count:,} {words}")
    if phrases:
        tell(f"{title}: {', '.join(phrases)}")
