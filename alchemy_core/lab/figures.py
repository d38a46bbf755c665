"""Which figures of a test's scores become columns, and under which names."""

from collections.abc import Mapping
from typing import Any, TypeAlias

Row: TypeAlias = dict[str, Any]
"""A line of a CSV file. None is a figure that does not exist."""

PARTS = {"full": "", "reasoning": "reasoning_", "answer": "answer_"}
"""The parts of an output that are scored, and how their columns begin."""

_RESPONSES = ("follows_edit", "keeps_original", "neither")


def records_of(scores: Mapping[str, Any]) -> int:
    """With several samples, `num_samples` counts outputs, and those of one record are not independent."""
    return int(scores.get("records", scores["num_samples"]))


def output_figures(scores: Mapping[str, Any], replay: Mapping[str, float | None] | None = None) -> Row:
    """How the text compares with the label. Where no label has reasoning, nothing can be right about it."""
    row: Row = {"records": records_of(scores)}
    for part, prefix in PARTS.items():
        figures = {
            "exact_match": scores[part]["exact_match_accuracy"],
            "edit_distance": scores[part]["avg_edit_distance"],
        }
        if replay is not None:
            figures["replay_baseline"] = replay[part]
        exists = part != "reasoning" or scores["has_reasoning"]
        row |= {prefix + name: value if exists else None for name, value in figures.items()}
    full = scores["full"]
    row["exact_match_low"], row["exact_match_high"] = full["exact_match_interval"]
    return row | {"bleu": full["avg_bleu_score"], "corpus_bleu": full["corpus_bleu"]}


def answer_figures(scores: Mapping[str, Any]) -> Row:
    """How often the final answer is right, beside what guessing would get."""
    low, high = scores["accuracy_interval"]
    row = {
        "accuracy": scores["accuracy"],
        "accuracy_low": low,
        "accuracy_high": high,
        "guess_accuracy": scores["guessing"],
    }
    if "pass_at_k" in scores:
        row["majority_accuracy"] = scores["majority_accuracy"]
        row |= {f"pass_at_{k}": share for k, share in scores["pass_at_k"].items()}
        row |= {f"guess_pass_at_{k}": share for k, share in scores["guessing_at_k"].items()}
    if horizon := scores.get("horizon"):
        row["horizon_80"], row["horizon_50"] = (horizon[name]["depth"] for name in ("below_80", "below_50"))
        row["step_error"] = horizon["step_error"]
    return row


def intervention_columns(summaries: Mapping[str, Mapping[str, Any]]) -> Row:
    """The shares of each kind, over all steps."""
    return {f"{kind}_{name}": summary[name] for kind, summary in summaries.items() for name in _RESPONSES}


def intervention_rows(kind: str, summary: Mapping[str, Any]) -> list[Row]:
    """One for all steps together, and one for each."""
    rows = []
    for step, figures in {"all": summary, **summary["by_step"]}.items():
        row = {"intervention": kind, "step": step}
        row |= {name: figures[name] for name in ("records", "counted", "coincide", "unreadable")}
        for name in _RESPONSES:
            row[name] = figures[name]
            row[f"{name}_low"], row[f"{name}_high"] = figures["intervals"].get(name, (None, None))
        rows.append(row)
    return rows
