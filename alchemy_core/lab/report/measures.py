"""An experiment's results as estimates over seeds, each with the variant and split that it belongs to."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from alchemy_core.lab.report.chart import GUESSING, REPLAY, Estimate, distinct
from alchemy_core.lab.results import Cell, Outcome

RESPONSES = ("follows_edit", "keeps_original", "neither")
_REPLAYED_PART = {
    "accuracy": "answer",
    "answer_exact_match": "answer",
    "exact_match": "full",
    "reasoning_exact_match": "reasoning",
}


@dataclass(frozen=True)
class Measure:
    """`outcome` is that of one of the seeds. `at` is a depth, a length, a k or a step."""

    outcome: Outcome
    estimate: Estimate
    at: int = 0
    intervention: str = ""
    response: str = ""


def accuracy_of(scores: Mapping[str, Any]) -> float:
    return float(scores.get("accuracy", scores["answer"]["exact_match_accuracy"]))


def estimate(cell: Cell, column: str) -> Estimate:
    """A figure of the whole test split."""
    values = [accuracy_of(outcome.scores) for outcome in cell.outcomes] if column == "accuracy" else cell.values(column)
    is_share = column.endswith(("accuracy", "exact_match"))
    baselines = {}
    # Replaying a seen chain is the task itself, so there it is no baseline.
    if cell.first.row["scenario"] != "ID" and (level := replay(cell, column)) is not None:
        baselines[REPLAY] = level
    return Estimate(values, cell.first.scores["num_samples"] if is_share else None, _learned(cell.outcomes), baselines)


def replay(cell: Cell, column: str) -> float | None:
    """What a model gets that only applies the best training chain."""
    if column not in _REPLAYED_PART or (column == "reasoning_exact_match" and not cell.has(column)):
        return None
    levels = [(outcome.audit.get("replay") or {}).get(_REPLAYED_PART[column]) for outcome in cell.outcomes]
    return None if None in levels else fmean(level for level in levels if level is not None)


def whole(cells: Sequence[Cell], column: str) -> list[Measure]:
    return [Measure(cell.first, estimate(cell, column)) for cell in cells]


def by_group(cells: Sequence[Cell], group: str) -> Iterator[Measure]:
    """Accuracy at each depth, or at each length."""
    for cell in cells:
        for name, first in cell.first.scores[f"by_{group}"].items():
            values = [accuracy_of(outcome.scores[f"by_{group}"][name]) for outcome in cell.outcomes]
            yield Measure(cell.first, Estimate(values, first["num_samples"], _learned(cell.outcomes)), int(name))


def pass_at_k(cells: Sequence[Cell]) -> Iterator[Measure]:
    for cell in cells:
        for column in cell.first.row:
            k = column.removeprefix("pass_at_")
            if k.isdecimal() and cell.has(column):
                baselines = {GUESSING: cell.mean(f"guess_{column}")} if cell.has(f"guess_{column}") else {}
                records = cell.first.scores["num_samples"]
                yield Measure(
                    cell.first, Estimate(cell.values(column), records, _learned(cell.outcomes), baselines), int(k)
                )


def interventions(cells: Sequence[Cell]) -> Iterator[Measure]:
    """Each response to each kind of intervention, over all steps."""
    for cell in cells:
        for kind in cell.first.interventions:
            yield from _responses([(outcome, outcome.interventions[kind]) for outcome in cell.outcomes], kind, 0)


def interventions_by_step(cells: Sequence[Cell]) -> Iterator[Measure]:
    for cell in cells:
        for kind in cell.first.interventions:
            found = [
                (outcome, shares) for outcome in cell.outcomes for shares in outcome.interventions[kind]["by_step"]
            ]
            for step in sorted(distinct(shares["step"] for _, shares in found)):
                yield from _responses([pair for pair in found if pair[1]["step"] == step], kind, step)


def _responses(found: Sequence[tuple[Outcome, Mapping[str, Any]]], kind: str, step: int) -> Iterator[Measure]:
    """A seed with no trace that could be changed has no shares. The interval goes by the seed with the fewest."""
    found = [(outcome, shares) for outcome, shares in found if shares["records"]]
    if found:
        outcomes = [outcome for outcome, _ in found]
        records = min(shares["records"] for _, shares in found)
        for response in RESPONSES:
            values = [shares[response] for _, shares in found]
            yield Measure(outcomes[0], Estimate(values, records, _learned(outcomes)), step, kind, response)


def _learned(outcomes: Sequence[Outcome]) -> list[bool]:
    return [outcome.stage.control.learned for outcome in outcomes]
