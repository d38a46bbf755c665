"""Which figures of a test's scores become columns of the CSV files, and under which names."""

import re
from collections.abc import Mapping, Sequence
from typing import TypeAlias

from alchemy_core.check import Audit
from alchemy_core.evaluate import Baseline, InterventionSummary, Results, Scores, best_baseline, records_of
from alchemy_core.lab.results.replay import Part
from alchemy_core.spec import coerce

Row: TypeAlias = dict[str, str | float | None]
"""A line of a CSV file. None is a figure that does not exist."""

METRIC = "metrics."
"""Begins the column of a plugin's metric, which may have the name of any other."""
BASELINE = "baselines."
"""Begins the column of a plugin's baseline, or of the shortcut."""
_PREFIXES: dict[Part, str] = {"full": "", "reasoning": "reasoning_", "answer": "answer_"}


def number_in(text: str) -> float | None:
    """The number that a swept value is, as a spec reads it. `010` is taken for an atom."""
    number = coerce(text, {"type": ["integer", "number"]})
    return None if isinstance(number, str) or re.match(r"0\d", text) else number


def with_numbers(rows: list[Row]) -> list[Row]:
    """Swept values are text, as they were written. A column of them that holds only numbers, or null, gets numbers."""
    for column in (column for column in rows[0] if column.startswith(("sweep.", "stage."))):
        numbers = {text: number_in(text) for row in rows if isinstance(text := row[column], str) and text != "null"}
        if None not in numbers.values():
            rows = [row | {column: numbers.get(str(row[column]))} for row in rows]
    return rows


def groups_in(scores: Results) -> dict[str, dict[str, Scores]]:
    """The scores at each value, under `by_depth`, `by_length` and `by_tag.NAME`. A tag may be called `length` too."""
    tags = {f"by_tag.{tag}": groups for tag, groups in scores["by_tag"].items()}
    return {"by_depth": scores["by_depth"], "by_length": scores["by_length"], **tags}


def tag_of(grouping: str) -> str:
    return grouping.partition(".")[2] or grouping.removeprefix("by_")


def output_columns(scores: Scores, shown: Audit | None = None) -> Row:
    """How the text compares with the label. Where no label has reasoning, nothing can be right about it."""
    row: Row = {"records": records_of(scores)}
    for part, prefix in _PREFIXES.items():
        figures: Row = {
            "exact_match": scores[part]["exact_match_accuracy"],
            "edit_distance": scores[part]["avg_edit_distance"],
        }
        if shown:
            figures["replay_baseline"] = shown["replay"][part]
        exists = part != "reasoning" or scores["has_reasoning"]
        row |= {prefix + name: value if exists else None for name, value in figures.items()}
    full = scores["full"]
    row["exact_match_low"], row["exact_match_high"] = full["exact_match_interval"]
    return row | {"bleu": full["avg_bleu_score"], "corpus_bleu": full["corpus_bleu"]}


def answer_columns(scores: Scores) -> Row:
    """How often the final answer is right, beside what guessing would get."""
    low, high = scores["accuracy_interval"]
    row: Row = {
        "accuracy": scores["accuracy"],
        "accuracy_low": low,
        "accuracy_high": high,
        "guess_accuracy": scores["guessing"],
    }
    if "pass_at_k" in scores:
        row["majority_accuracy"] = scores["majority_accuracy"]
        row |= {f"pass_at_{k}": share for k, share in scores["pass_at_k"].items()}
        row |= {f"guess_pass_at_{k}": share for k, share in scores["guessing_at_k"].items()}
    return row


def report_columns(scores: Scores, replay: Baseline | None = None) -> Row:
    """What the report shows in place of guessing, replay and the original's exact match of the reasoning."""
    baseline = best_baseline(scores, replay)
    traced = scores["with_reasoning"]
    return {
        "baseline": baseline.name if baseline else None,
        "baseline_accuracy": baseline.share if baseline else None,
        "commonest_answer_share": scores["commonest_answer_share"],
        "with_reasoning_exact_match": traced["exact_match_accuracy"] if traced else None,
    }


def metric_columns(scores: Scores) -> dict[str, float]:
    return {f"{METRIC}{name}": mean for name, mean in scores["metrics"].items()}


def baseline_columns(scores: Scores) -> dict[str, float]:
    return {f"{BASELINE}{name}": share for name, share in scores["baselines"].items()}


def horizon_columns(scores: Results, expected: Sequence[str] = ()) -> Row:
    """By depth, and then as `horizon_80.TAG` by each tag that has a horizon. `expected` suffixes are always there."""
    horizons = {"": scores["horizon"], **{f".{tag}": horizon for tag, horizon in scores["horizon_by_tag"].items()}}
    row: Row = {}
    for suffix, horizon in horizons.items():
        if horizon:
            row[f"horizon_80{suffix}"] = horizon["below_80"]["depth"]
            row[f"horizon_50{suffix}"] = horizon["below_50"]["depth"]
            row[f"step_error{suffix}"] = horizon["step_error"]
    for suffix in expected:
        for name in ("horizon_80", "horizon_50", "step_error"):
            row.setdefault(name + suffix, None)
    return row


def responses(summary: InterventionSummary) -> dict[str, float | None]:
    return {name: summary[name] for name in ("follows_edit", "keeps_original", "neither")}


def intervention_columns(summaries: Mapping[str, InterventionSummary]) -> Row:
    """The shares of each kind, over all steps."""
    return {f"{kind}_{name}": share for kind in summaries for name, share in responses(summaries[kind]).items()}


def intervention_rows(kind: str, summary: InterventionSummary) -> list[Row]:
    """One for all steps together, and one for each."""
    rows = []
    for step, figures in {"all": summary, **summary["by_step"]}.items():
        row: Row = {"intervention": kind, "step": step}
        row |= {name: figures[name] for name in ("records", "counted", "coincide", "unreadable")}
        for name, share in responses(figures).items():
            row[name] = share
            row[f"{name}_low"], row[f"{name}_high"] = figures["intervals"].get(name, (None, None))
        rows.append(row | {"resumed": figures["resumed"]})
    return rows
