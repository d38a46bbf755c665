"""An experiment's results as estimates over seeds, each with the variant and split that it belongs to."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any

from alchemy_core.lab.figures import records_of
from alchemy_core.lab.report.chart import GUESSING, REPLAY, Estimate
from alchemy_core.lab.results import Cell, Outcome

RESPONSES = ("follows_edit", "keeps_original", "neither")
_LEAST_GUESSING = 0.01
"""Below this, the line for guessing would lie on the axis."""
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


def estimate(cell: Cell, column: str) -> Estimate:
    """A figure of the whole test split."""
    if column == "accuracy":
        found = _accuracy([outcome.scores for outcome in cell.outcomes], cell.outcomes)
    else:
        records = cell.first.row["records"] if column.endswith("exact_match") else None
        found = Estimate(cell.values(column), records, _learned(cell.outcomes))
    # Replaying a seen chain is the task itself, so there it is no baseline.
    if cell.first.has_unshown_chains and (level := replay(cell, column)) is not None:
        return replace(found, baselines={REPLAY: level, **found.baselines})
    return found


def _accuracy(scores: Sequence[Mapping[str, Any]], outcomes: Sequence[Outcome]) -> Estimate:
    """`scores` are those of each seed: of a whole split, or of one depth or length."""
    guessing = scores[0]["guessing"]
    baselines = {GUESSING: guessing} if guessing >= _LEAST_GUESSING else {}
    return Estimate([seed["accuracy"] for seed in scores], records_of(scores[0]), _learned(outcomes), baselines)


def replay(cell: Cell, column: str) -> float | None:
    """What a model gets that only applies the best training chain."""
    if column not in _REPLAYED_PART or not cell.has(column):
        return None
    levels = [outcome.replay[_REPLAYED_PART[column]] for outcome in cell.outcomes]
    return None if None in levels else fmean(level for level in levels if level is not None)


def whole(cells: Sequence[Cell], column: str) -> list[Measure]:
    return [Measure(cell.first, estimate(cell, column)) for cell in cells]


def by_group(cells: Sequence[Cell], group: str) -> Iterator[Measure]:
    """Accuracy at each depth, or at each length."""
    for cell in cells:
        for name in cell.first.scores[f"by_{group}"]:
            scores = [outcome.scores[f"by_{group}"][name] for outcome in cell.outcomes]
            yield Measure(cell.first, _accuracy(scores, cell.outcomes), int(name))


def pass_at_k(cells: Sequence[Cell]) -> Iterator[Measure]:
    for cell in cells:
        scores = cell.first.scores
        for k in scores.get("pass_at_k", ()):
            values = [outcome.scores["pass_at_k"][k] for outcome in cell.outcomes]
            baselines = {GUESSING: scores["guessing_at_k"][k]}
            yield Measure(cell.first, Estimate(values, records_of(scores), _learned(cell.outcomes), baselines), int(k))


def interventions(cells: Sequence[Cell]) -> Iterator[Measure]:
    """Each response to each kind of intervention, over all steps."""
    for cell in cells:
        for kind in cell.first.interventions:
            yield from _responses([(outcome, outcome.interventions[kind]) for outcome in cell.outcomes], kind, 0)


def interventions_by_step(cells: Sequence[Cell]) -> Iterator[Measure]:
    for cell in cells:
        for kind in cell.first.interventions:
            by_step = defaultdict(list)
            for outcome in cell.outcomes:
                for step, shares in outcome.interventions[kind]["by_step"].items():
                    by_step[int(step)].append((outcome, shares))
            for step in sorted(by_step):
                yield from _responses(by_step[step], kind, step)


def _responses(found: Sequence[tuple[Outcome, Mapping[str, Any]]], kind: str, step: int) -> Iterator[Measure]:
    """A seed with no trace that could be changed has no shares. The interval goes by the seed with the fewest."""
    found = [(outcome, shares) for outcome, shares in found if shares["counted"]]
    if found:
        outcomes = [outcome for outcome, _ in found]
        records = min(shares["counted"] for _, shares in found)
        for response in RESPONSES:
            values = [shares[response] for _, shares in found]
            yield Measure(outcomes[0], Estimate(values, records, _learned(outcomes)), step, kind, response)


def _learned(outcomes: Sequence[Outcome]) -> list[bool]:
    return [outcome.stage.control.learned for outcome in outcomes]
