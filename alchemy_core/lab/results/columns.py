"""Which figures of a test's scores become columns of the CSV files, and under which names."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

from alchemy_core.check import Audit
from alchemy_core.evaluate import Baseline, InterventionSummary, Results, Scores, best_baseline, records_of, shares_of
from alchemy_core.lab.results.replay import OutputPart
from alchemy_core.lab.results.training_log import Check

Row: TypeAlias = dict[str, str | float | None]
"""A line of a CSV file. None is a figure that does not exist."""

METRIC = "metrics."
"""Begins the column of a plugin's metric, which may have the name of any other."""
BASELINE = "baselines."
"""Begins the column of a plugin's baseline, or of the shortcut."""
LOGGED = "training."
"""Begins the column of a figure that only a plugin's objective gives."""
OBJECTIVE_FIGURES = ("reward", "kept")
"""The figures that our own objectives give."""
RESPONSES = ("follows_edit", "keeps_original", "neither")
"""What a model's answer can do after an intervention."""

_PREFIXES: dict[OutputPart, str] = {"full": "", "reasoning": "reasoning_", "answer": "answer_"}


def groups_in(scores: Results) -> dict[str, dict[str, Scores]]:
    """The scores by grouping and value.

    The groupings are `by_depth`, `by_length` and `by_tag.NAME`. A tag may be called `length` too.
    """
    tags = {f"by_tag.{tag}": groups for tag, groups in scores["by_tag"].items()}
    return {"by_depth": scores["by_depth"], "by_length": scores["by_length"], **tags}


def grouped_by(grouping: str) -> str:
    """What a grouping goes by: `depth`, `length`, or the name of its tag."""
    _, _, tag = grouping.partition(".")
    return tag or grouping.removeprefix("by_")


def output_columns(scores: Scores, audit: Audit | None = None) -> Row:
    """How the outputs compare with the labels. With an audit, each part has its replay baseline too."""
    row: Row = {"records": records_of(scores)}
    for part, prefix in _PREFIXES.items():
        figures: Row = {
            f"{prefix}exact_match": scores[part]["exact_match_accuracy"],
            f"{prefix}edit_distance": scores[part]["avg_edit_distance"],
        }
        if audit:
            figures[f"{prefix}replay_baseline"] = audit["replay"][part]
        if part == "reasoning" and not scores["has_reasoning"]:
            figures = dict.fromkeys(figures)  # where no label has reasoning, nothing can be right about it
        row |= figures

    full = scores["full"]
    low, high = full["exact_match_interval"]
    row["exact_match_low"] = low
    row["exact_match_high"] = high
    row["bleu"] = full["avg_bleu_score"]
    row["corpus_bleu"] = full["corpus_bleu"]
    return row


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
    with_reasoning = scores["with_reasoning"]
    return {
        "baseline": baseline.name if baseline else None,
        "baseline_accuracy": baseline.share if baseline else None,
        "commonest_answer_share": scores["commonest_answer_share"],
        "with_reasoning_exact_match": with_reasoning["exact_match_accuracy"] if with_reasoning else None,
    }


def metric_columns(scores: Scores) -> dict[str, float]:
    return {f"{METRIC}{name}": mean for name, mean in scores["metrics"].items()}


def baseline_columns(scores: Scores) -> dict[str, float]:
    return {f"{BASELINE}{name}": share for name, share in scores["baselines"].items()}


def horizon_columns(scores: Results, expected_suffixes: Sequence[str] = ()) -> Row:
    """The horizons by depth, and then as `horizon_80.TAG` by each tag that has one.

    The columns with the expected suffixes are there even if they are empty.
    """
    horizons = {"": scores["horizon"]}
    horizons |= {f".{tag}": horizon for tag, horizon in scores["horizon_by_tag"].items()}

    row: Row = {}
    for suffix, horizon in horizons.items():
        if horizon:
            row[f"horizon_80{suffix}"] = horizon["below_80"]["depth"]
            row[f"horizon_50{suffix}"] = horizon["below_50"]["depth"]
            row[f"step_error{suffix}"] = horizon["step_error"]

    for suffix in expected_suffixes:
        for name in ("horizon_80", "horizon_50", "step_error"):
            row.setdefault(name + suffix, None)
    return row


def check_columns(check: Check, steps_before: int) -> Row:
    """The losses and the objective's figures at one check of training."""
    row: Row = {
        "step": steps_before + check.step,
        "stage_step": check.step,
        "loss": check.loss,
        "validation_loss": check.validation_loss,
    }
    for name, value in check.figures.items():
        row[name if name in OBJECTIVE_FIGURES else LOGGED + name] = value
    return row


def response_shares(summary: InterventionSummary) -> dict[str, float | None]:
    """The share of each response that this kind of intervention has."""
    return shares_of(summary)


def intervention_columns(summaries: Mapping[str, InterventionSummary]) -> Row:
    """The share of each response to each kind of intervention, over all steps."""
    row: Row = {}
    for kind, summary in summaries.items():
        for response, share in response_shares(summary).items():
            row[f"{kind}_{response}"] = share
    return row


def intervention_rows(kind: str, summary: InterventionSummary) -> list[Row]:
    """The rows of one kind of intervention: one for all steps together, and one for each."""
    by_step = {"all": summary, **summary["by_step"]}
    return [{"intervention": kind, "step": step, **_step_columns(figures)} for step, figures in by_step.items()]


def _step_columns(summary: InterventionSummary) -> Row:
    row: Row = {name: summary[name] for name in ("records", "counted", "coincide", "unreadable")}
    for response, share in response_shares(summary).items():
        low, high = summary["intervals"].get(response, (None, None))
        row[response] = share
        row[f"{response}_low"] = low
        row[f"{response}_high"] = high
    row["resumed"] = summary["resumed"]
    return row
