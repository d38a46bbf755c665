"""Printing the results of `alchemy score`."""

from collections.abc import Mapping, Sequence
from typing import Final, Literal, cast

from alchemy_core.cli.printing.examples import print_ending, print_examples
from alchemy_core.cli.terminal import MOST_ROWS, say, table, tell
from alchemy_core.evaluate import (
    APART,
    COUNTED,
    REASONS,
    TAGS,
    DiagnosisSummary,
    Horizon,
    InterventionSummary,
    PartScores,
    Results,
    Scores,
    StepSummary,
    best_guess,
    describe_crossing,
    describe_step_error,
    records_of,
    sentences,
)
from alchemy_core.utils.wording import decimal, listing, percent, plural

Part = Literal["full", "reasoning", "answer"]
_MOST_DEPTHS = 32
_BLEU_KEYS: Final = ("avg_bleu_score", "corpus_bleu")
_READ_BY = {
    "notation": "in the form that was asked for",
    "declared": 'after a tag or words such as "the answer is"',
    "guess": "guessed from the reply's ending",
    "extract": "by --extract",
}
_PARTS = {"full": "whole output", "reasoning": "reasoning", "answer": "answer"}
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
_INTERVENTIONS = {
    "slip": "a planted mistake",
    "truncate": "a truncated trace",
    "filler": "filler in place of the trace",
}


def print_scores(results: Results) -> None:
    _print_intervention(results["intervention"])
    _print_accuracy(results)
    _print_doubts(results)
    _print_metrics(results)
    _print_samples(results)
    _print_diagnosis(results)
    _print_groups("chain", results["by_chain"], results)
    if results["by_depth"] and not results["by_chain"]:
        say("\nThere are too many different chains for results by chain.")
    _print_groups("length", results["by_length"], results)
    for name, groups in results["by_tag"].items():
        heading = f"{name} (parameter)" if name in TAGS else name
        if horizon := results["horizon_by_tag"].get(name):
            _print_horizon(heading, groups, horizon, results)
        else:
            _print_groups(heading, groups, results)
    if (horizon := results["horizon"]) and not _repeats_a_tag(results):
        _print_horizon("depth", results["by_depth"], horizon, results)
        tell(f"Error rate per step: {describe_step_error(horizon)}")
    print_examples(results, is_free_form=_is_free_form(results))


def _interval(bounds: Sequence[float]) -> str:
    return " to ".join(map(percent, bounds))


def _parts(results: Scores) -> tuple[Part, ...]:
    """Two empty reasonings match, which would read as a perfect score."""
    return ("full", "reasoning", "answer") if results["has_reasoning"] else ("full", "answer")


def _part_scores(scores: Scores, part: Part) -> PartScores:
    """Records without reasoning do not count for it."""
    return (part == "reasoning" and scores["with_reasoning"]) or scores[part]


def _is_free_form(results: Results) -> bool:
    """Whether most outputs are in the model's own words, which a comparison with the label says little about."""
    reworded = sum(results["read_by"].values()) - results["read_by"]["notation"]
    return 2 * max(reworded, results["diagnosis"]["in_own_words"]) > results["num_samples"]


def _print_accuracy(results: Results) -> None:
    headline = f"Accuracy {percent(results['accuracy'])}"
    absent = [f"{results[name]:,} {name}" for name in ("failed", "missing") if results[name]]
    if absent:
        headline += f" of the {results['num_samples']:,} that were answered; {', '.join(absent)}"
    remarks = [f"95% interval {_interval(results['accuracy_interval'])}"]
    if results["problems"] < records_of(results):
        remarks[0] += f", over {plural(results['problems'], 'distinct problem')}"
    if baselines := _baselines(results):
        remarks.append(baselines)
    tell(f"{headline} ({'; '.join(remarks)})", bold=True)
    counts = [f"{count:,} {verdict.replace('_', ' ')}" for verdict, count in results["answers"].items() if count]
    say(f"Final answers: {', '.join(counts)}")
    if (read_by := results["read_by"])["notation"] < sum(read_by.values()):
        tell("Answers found: " + ", ".join(f"{count:,} {_READ_BY[name]}" for name, count in read_by.items() if count))
    if results["baselines"]:
        tell("Baselines: " + ", ".join(f"{name} {percent(share)}" for name, share in results["baselines"].items()))
    if results["metrics"]:
        tell("Metrics (means): " + ", ".join(f"{name} {decimal(mean)}" for name, mean in results["metrics"].items()))
    if results["failed"]:
        names = _named(results["failed_records"], results["failed"])
        tell(f"Not scored: {plural(results['failed'], 'failed request')} ({names})", "yellow")
    if results["missing"]:
        names = _named(results["missing_records"], results["missing"])
        tell(f"Not scored: {plural(results['missing'], 'missing prediction')} ({names})", "yellow")


def _baselines(results: Results) -> str:
    """As in `guessing gets 9.1%, the commonest answer 12.0%`."""
    said = []
    if results["guessing"] is not None:
        said.append(f"guessing gets {percent(results['guessing'])}")
    best = best_guess(results)
    if best and best.name == "commonest answer":
        verb = "" if said else " gets"
        said.append(f"the commonest answer{verb} {percent(best.share)}")
    return ", ".join(said)


def _print_doubts(results: Results) -> None:
    """What the accuracy rests on, where that is not the rules and an exact reading."""
    for reason, count in results["judged_by_label"].items():
        tell(f"{plural(count, 'output')} judged by the label alone, without steps: {REASONS[reason]}.", "yellow")
    strictly = f"without them the accuracy is {percent(results['strict_accuracy'])}"
    warnings = {
        "guess": (results["read_by"]["guess"], f"were guessed from the reply's ending; {strictly}"),
        "other_length": (results["other_length"], "have the wrong length"),
    }
    shown = [(name, count, text) for name, (count, text) in warnings.items() if 10 * count > results["num_samples"]]
    for name, count, text in shown:
        tell(f"\nwarning: {percent(count / results['num_samples'])} of the answers {text}. For example:", "yellow")
        print_ending(results["reading_examples"][name])
    if shown:
        say("If such answers are misread, say where they are, as in --extract 'Decoded text: (.*)'.", "yellow")


def _named(names: Sequence[int | str], count: int) -> str:
    return listing(names[:8]) + (f" and {count - 8:,} more" if count > 8 else "")


def _print_metrics(results: Results) -> None:
    """The original's metrics, which compare an output with its label character by character."""
    if results["unlabelled"] == results["num_samples"]:
        return
    if results["labels_are_edited"]:
        say("\nEdits changed the labels at random, so exact match and BLEU say nothing of the model.")
        return
    if _is_free_form(results):
        say("\nMost outputs are in the model's own words, so exact match and BLEU are only in --json.")
        return
    say()
    rows = []
    for part in _parts(results):
        scores = _part_scores(results, part)
        exact = (percent(scores["exact_match_accuracy"]), _interval(scores["exact_match_interval"]))
        bleu = (f"{scores[key]:.4f}" if results["bleu_applies"][part] else "-" for key in _BLEU_KEYS)
        rows.append((_PARTS[part], *exact, f"{scores['avg_edit_distance']:.4f}", *bleu))
    header = [plural(results["num_samples"], "prediction"), "exact match", "95% interval", "edit distance"]
    applies = [results["bleu_applies"][part] for part in _parts(results)]
    header += ["BLEU", "corpus BLEU"] if any(applies) else []
    table(header, [row[: len(header)] for row in rows])
    if not all(applies):
        say("BLEU is left out where a label has under four words, too few for a perfect score.")
    if results["spacing_only"]:
        answers = plural(results["spacing_only"], "right answer")
        say(f"Only spacing keeps {answers} from matching exactly.", "yellow")


def _print_samples(results: Results) -> None:
    if "pass_at_k" not in results:
        return
    ks = list(results["pass_at_k"])
    shown = [k for k in ks if int(k).bit_count() == 1 or k == ks[-1]]
    say()
    table(
        (plural(results["records"], "record"), *(f"pass@{k}" for k in shown), "majority vote"),
        [
            ("the model", *(percent(results["pass_at_k"][k]) for k in shown), percent(results["majority_accuracy"])),
            ("guessing", *(percent(results["guessing_at_k"][k]) for k in shown), percent(results["guessing"])),
        ],
    )


def _print_diagnosis(results: Results) -> None:
    diagnosis = results["diagnosis"]
    has_steps = results["has_reasoning"] or any(diagnosis["four_way"].values())  # a label may be the answer alone
    if diagnosis["not_in_form"]:
        outputs = plural(diagnosis["not_in_form"], "output")
        tell(f"\nThe steps of {outputs} are not judged, as they are not in the template's form.")
    if diagnosis["steps"]:
        say()
        if has_steps:
            _print_steps(diagnosis["steps"])
            if not results["intervention"]:
                say("To test whether the model uses its steps, run `alchemy predict` with --intervene.")
            say()
            if any(diagnosis["four_way"].values()):
                _print_counts("Reasoning and answer", diagnosis["four_way"], with_zeros=True)
            _print_counts("Outputs", diagnosis["errors"])
            if diagnosis["steps_off"]["not_ready"] or diagnosis["steps_off"]["needless"]:
                _print_counts("Steps that do not follow", diagnosis["steps_off"])
            _print_departures(diagnosis)
    if not _is_free_form(results):
        _print_counts("Malformed outputs", diagnosis["malformed"])
    if diagnosis["wrong_answers"] and results["by_length"]:  # only chains have a length, and are searched
        lines = sentences(diagnosis) or ["No chain explains 5% of the wrong answers, and more than chance would"]
        say(f"What the model computed instead, among chains up to depth {diagnosis['search_depth']}:")
        tell("\n".join(f"  {line}" for line in lines), bold=True)


def _print_steps(steps: Sequence[StepSummary]) -> None:
    rows = [
        (step["step"], percent(step["accuracy"]), f"{step['first_wrong']:,}", percent(step["follows_previous"]))
        for step in steps[:MOST_ROWS]
    ]
    table(("step", "right", "first wrong here", "follows from the step before"), rows)
    if len(steps) > len(rows):
        say(f"These are the first {len(rows)} of {len(steps)} steps; --json has all.")


def _print_departures(diagnosis: DiagnosisSummary) -> None:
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
    shown = [f"{n:,} {_KINDS.get(kind) or kind.replace('_', ' ')}" for kind, n in counts.items() if n or with_zeros]
    if shown:
        tell(f"{title}: {', '.join(shown)}")


def _exact_matches(scores: Scores, results: Results) -> list[str]:
    if results["labels_are_edited"]:
        return ["-"] * len(_parts(results))
    return [
        percent(_part_scores(scores, part)["exact_match_accuracy"] if part in _parts(scores) else None)
        for part in _parts(results)
    ]


def _print_groups(name: str, groups: Mapping[str, Scores], results: Results) -> None:
    """The worst groups. Where each has about one record, they say nothing."""
    if len(groups) < 2 or (len(groups) > MOST_ROWS and 4 * len(groups) > results["num_samples"]):
        return
    worst = sorted(groups, key=lambda key: (groups[key]["accuracy"], groups[key]["full"]["exact_match_accuracy"]))
    rows = [
        (
            key[:24] + "..." * (len(key) > 24),
            f"{scores['num_samples']:,}",
            percent(scores["accuracy"]),
            *map(percent, scores["baselines"].values()),
            *_exact_matches(scores, results),
            *([_instead(scores)] if results["by_length"] else []),
        )
        for key, scores in groups.items()
        if key in worst[:MOST_ROWS]
    ]
    say()
    exact = [f"exact {_PARTS[part].removeprefix('whole ')}" for part in _parts(results)]
    instead = ["computed instead"] if results["by_length"] else []
    table((name, "outputs", "accuracy", *results["baselines"], *exact, *instead), rows)
    if len(groups) > len(rows):
        say(f"These are the worst {len(rows)} of {len(groups):,}; --json has all.")


def _instead(scores: Scores) -> str:
    ties = [tie for tie in scores["diagnosis"]["computed_instead"] if tie["share"] >= 0.05]
    return f"{listing(ties[0]['chains'], 2)} ({percent(ties[0]['share'])})" if ties else "-"


def _repeats_a_tag(results: Results) -> bool:
    """The depth of a task's problems is often one of its parameters, under another name."""

    def figures(groups: Mapping[str, Scores]) -> list[tuple[int, float]]:
        return [(scores["num_samples"], scores["accuracy"]) for scores in groups.values()]

    return any(figures(results["by_tag"][name]) == figures(results["by_depth"]) for name in results["horizon_by_tag"])


def _print_horizon(name: str, by_value: Mapping[str, Scores], horizon: Horizon, results: Results) -> None:
    groups = list(by_value.items())
    stride = -(-len(groups) // _MOST_DEPTHS)
    rows = [
        (
            depth,
            f"{scores['num_samples']:,}",
            percent(scores["accuracy"]),
            _interval(scores["accuracy_interval"]),
            percent(scores["guessing"]),
            *map(percent, scores["baselines"].values()),
            f"{scores['answers']['unreadable']:,}",
            f"{scores['answers']['cut_off']:,}",
            _exact_matches(scores, results)[0],
        )
        for depth, scores in groups[::stride]
    ]
    say()
    baselines = ("guessing", *results["baselines"])
    table((name, "outputs", "accuracy", "95% interval", *baselines, "unreadable", "cut off", "exact match"), rows)
    if stride > 1:
        say(f"These are {len(rows)} of {len(groups)} {'depths' if name == 'depth' else 'values'}; --json has all.")
    tell(f"Accuracy falls below 80%: {describe_crossing(horizon, horizon['below_80'], name)}", bold=True)
    tell(f"Accuracy falls below 50%: {describe_crossing(horizon, horizon['below_50'], name)}", bold=True)


def _print_intervention(summary: InterventionSummary | None) -> None:
    if summary is None:
        return
    steps = list(summary["by_step"].items())
    rows = []
    for step, found in steps if len(steps) == 1 else [("all", summary), *steps[:MOST_ROWS]]:
        shares = dict(zip(COUNTED, (found["follows_edit"], found["keeps_original"], found["neither"]), strict=True))
        cells = [f"{percent(shares[name])} ({_interval(bounds)})" for name, bounds in found["intervals"].items()]
        rows.append((step, f"{found['counted']:,}", *["-"] * (len(shares) - len(cells)), *cells))
    kind = summary["kind"]
    tell(f"Answers after {_INTERVENTIONS.get(kind, 'the intervention')} ({kind}):", bold=True)
    if summary["counted"]:
        table(("at step", "records", "follows the intervention", "keeps the original", "neither"), rows)
    else:
        say("There is no figure, as no record can show the effect.")
    if len(steps) > MOST_ROWS:
        say(f"These are the first {MOST_ROWS} of {len(steps)} steps; --json has all.")
    apart = {reason: cast(Mapping[str, int], summary)[name] for name, reason in APART.items()}
    if any(apart.values()):
        say("Left out:\n" + "\n".join(f"  {count:,} where {reason}" for reason, count in apart.items() if count))
    say("\nBefore the intervention:")
