"""Printing the results of `alchemy score`."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from alchemy_core.cli.printing.breakdowns import print_breakdowns
from alchemy_core.cli.printing.diagnosis import print_diagnosis
from alchemy_core.cli.printing.exact_match import is_free_form, print_exact_match
from alchemy_core.cli.printing.examples import print_ending, print_examples
from alchemy_core.cli.printing.interventions import print_intervention
from alchemy_core.cli.terminal import interval, say, table, tell
from alchemy_core.evaluate import REASONS, Results, best_guess, records_of
from alchemy_core.utils.wording import decimal, listing, percent, plural

_READ_BY = {
    "notation": "in the form that was asked for",
    "declared": 'after a tag or words such as "the answer is"',
    "guess": "guessed from the reply's ending",
    "extract": "by --extract",
}
_MOST_NAMED = 8


def print_files(scored: Mapping[Path, Results]) -> None:
    """The results of each file of predictions, under its name if there are several."""
    for number, (path, results) in enumerate(scored.items()):
        if number:
            say()
        if len(scored) > 1:
            say(f"== {path}", bold=True)
        print_scores(results)


def print_scores(results: Results) -> None:
    if results["intervention"]:
        print_intervention(results["intervention"])
        say("\nBefore the intervention:")
    tell(_headline(results), bold=True)
    _print_answers(results)
    _print_unscored(results)
    _print_caveats(results)
    print_exact_match(results)
    _print_samples(results)
    print_diagnosis(results)
    print_breakdowns(results)
    print_examples(results, is_free_form=is_free_form(results))


def _headline(results: Results) -> str:
    """The accuracy, with its interval and what guessing gets."""
    headline = f"Accuracy {percent(results['accuracy'])}"
    absent = [f"{results[name]:,} {name}" for name in ("failed", "missing") if results[name]]
    if absent:
        headline += f" of the {results['num_samples']:,} that were answered; {', '.join(absent)}"

    remark = f"95% interval {interval(results['accuracy_interval'])}"
    if results["problems"] < records_of(results):
        remark += f", over {plural(results['problems'], 'distinct problem')}"
    if guesses := _guesses(results):
        remark += f"; {guesses}"
    return f"{headline} ({remark})"


def _guesses(results: Results) -> str:
    """What can be scored without a model, as in `guessing gets 9.1%, the commonest answer 12.0%`."""
    said = []
    if results["guessing"] is not None:
        said.append(f"guessing gets {percent(results['guessing'])}")
    best = best_guess(results)
    if best and best.name == "commonest answer":
        verb = "" if said else " gets"
        said.append(f"the commonest answer{verb} {percent(best.share)}")
    return ", ".join(said)


def _print_answers(results: Results) -> None:
    """The counts of verdicts, how the answers were found, and the figures of plugins."""
    verdicts = [f"{count:,} {verdict.replace('_', ' ')}" for verdict, count in results["answers"].items() if count]
    say(f"Final answers: {', '.join(verdicts)}")

    read_by = results["read_by"]
    if read_by["notation"] < sum(read_by.values()):
        ways = [f"{count:,} {_READ_BY[name]}" for name, count in read_by.items() if count]
        tell(f"Answers found: {', '.join(ways)}")
    if results["baselines"]:
        tell("Baselines: " + ", ".join(f"{name} {percent(share)}" for name, share in results["baselines"].items()))
    if results["metrics"]:
        tell("Metrics (means): " + ", ".join(f"{name} {decimal(mean)}" for name, mean in results["metrics"].items()))


def _print_unscored(results: Results) -> None:
    if results["failed"]:
        names = _first_few(results["failed_records"], results["failed"])
        tell(f"Not scored: {plural(results['failed'], 'failed request')} ({names})", "yellow")
    if results["missing"]:
        names = _first_few(results["missing_records"], results["missing"])
        tell(f"Not scored: {plural(results['missing'], 'missing prediction')} ({names})", "yellow")


def _first_few(names: Sequence[int | str], count: int) -> str:
    if count <= _MOST_NAMED:
        return listing(names)
    return f"{listing(names[:_MOST_NAMED])} and {count - _MOST_NAMED:,} more"


def _print_caveats(results: Results) -> None:
    """What the accuracy rests on, where that is not the rules and an exact reading."""
    for reason, count in results["judged_by_label"].items():
        tell(f"{plural(count, 'output')} judged by the label alone, without steps: {REASONS[reason]}.", "yellow")

    strictly = f"without them the accuracy is {percent(results['strict_accuracy'])}"
    texts = {"guess": f"were guessed from the reply's ending; {strictly}", "other_length": "have the wrong length"}
    counts = {"guess": results["read_by"]["guess"], "other_length": results["other_length"]}
    frequent = [name for name, count in counts.items() if 10 * count > results["num_samples"]]
    for name in frequent:
        share = percent(counts[name] / results["num_samples"])
        tell(f"\nwarning: {share} of the answers {texts[name]}. For example:", "yellow")
        print_ending(results["reading_examples"][name])
    if frequent:
        say("If such answers are misread, say where they are, as in --extract 'Decoded text: (.*)'.", "yellow")


def _print_samples(results: Results) -> None:
    """pass@k for the powers of two and the largest k, and the majority vote."""
    if "pass_at_k" not in results:
        return
    largest = list(results["pass_at_k"])[-1]
    ks = [k for k in results["pass_at_k"] if int(k).bit_count() == 1 or k == largest]
    headings = [f"pass@{k}" for k in ks]
    model = [percent(results["pass_at_k"][k]) for k in ks]
    guessing = [percent(results["guessing_at_k"][k]) for k in ks]
    say()
    table(
        (plural(results["records"], "record"), *headings, "majority vote"),
        [
            ("the model", *model, percent(results["majority_accuracy"])),
            ("guessing", *guessing, percent(results["guessing"])),
        ],
    )
