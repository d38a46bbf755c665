"""Printing the original's metrics, which compare an output with its label character by character."""

from typing import Literal

from alchemy_core.cli.terminal import interval, say, table
from alchemy_core.evaluate import PartScores, Results, Scores
from alchemy_core.utils.wording import percent, plural

_Part = Literal["full", "reasoning", "answer"]
_PART_NAMES = {"full": "whole output", "reasoning": "reasoning", "answer": "answer"}


def is_free_form(results: Results) -> bool:
    """Whether most outputs are in the model's own words, which a comparison with the label says little about."""
    reworded = sum(results["read_by"].values()) - results["read_by"]["notation"]
    return 2 * max(reworded, results["diagnosis"]["in_own_words"]) > results["num_samples"]


def print_exact_match(results: Results) -> None:
    """Exact match, edit distance and BLEU, or why they are left out."""
    if results["unlabelled"] == results["num_samples"]:
        return
    say()
    if results["labels_are_edited"]:
        say("Edits changed the labels at random, so exact match and BLEU say nothing of the model.")
        return
    if is_free_form(results):
        say("Most outputs are in the model's own words, so exact match and BLEU are only in --json.")
        return

    parts = _parts(results)
    bleu_applies = [results["bleu_applies"][part] for part in parts]
    header = [plural(results["num_samples"], "prediction"), "exact match", "95% interval", "edit distance"]
    if any(bleu_applies):
        header += ["BLEU", "corpus BLEU"]
    table(header, [_row(results, part)[: len(header)] for part in parts])

    if not all(bleu_applies):
        say("BLEU is left out where a label has under four words, too few for a perfect score.")
    if results["spacing_only"]:
        answers = plural(results["spacing_only"], "right answer")
        say(f"Only spacing keeps {answers} from matching exactly.", "yellow")


def exact_match_headings(results: Results) -> list[str]:
    return [f"exact {_PART_NAMES[part].removeprefix('whole ')}" for part in _parts(results)]


def exact_match_cells(group: Scores, results: Results) -> list[str]:
    """One group's exact match of each part, the whole output first."""
    cells = []
    for part in _parts(results):
        if results["labels_are_edited"] or part not in _parts(group):
            cells.append("-")
        else:
            cells.append(percent(_part_scores(group, part)["exact_match_accuracy"]))
    return cells


def _row(results: Results, part: _Part) -> list[str]:
    scores = _part_scores(results, part)
    has_bleu = results["bleu_applies"][part]
    return [
        _PART_NAMES[part],
        percent(scores["exact_match_accuracy"]),
        interval(scores["exact_match_interval"]),
        f"{scores['avg_edit_distance']:.4f}",
        f"{scores['avg_bleu_score']:.4f}" if has_bleu else "-",
        f"{scores['corpus_bleu']:.4f}" if has_bleu else "-",
    ]


def _parts(scores: Scores) -> tuple[_Part, ...]:
    """The parts worth showing. Two empty reasonings match, which would read as a perfect score."""
    return ("full", "reasoning", "answer") if scores["has_reasoning"] else ("full", "answer")


def _part_scores(scores: Scores, part: _Part) -> PartScores:
    """The scores of one part. Records without reasoning do not count for the reasoning."""
    if part == "reasoning" and scores["with_reasoning"]:
        return scores["with_reasoning"]
    return scores[part]
