"""What a test gives away: the best accuracy on it that needs no model."""

from collections.abc import Iterable
from dataclasses import dataclass

from alchemy_core.evaluate.scores.results import Scores

SHORTCUT = "shortcut"
"""The name that an experiment adds to `baselines`."""


@dataclass(frozen=True)
class Baseline:
    name: str
    share: float
    is_lower_bound: bool = False


def records_of(scores: Scores) -> int:
    """With several samples, `num_samples` counts outputs, and those of one record are not independent."""
    return scores.get("records", scores["num_samples"])


def best_guess(scores: Scores, k: str | None = None) -> Baseline | None:
    """The better way to answer without a look at the problem. None if neither is known."""
    guessing = scores["guessing_at_k"][k] if k else scores["guessing"]
    found = [] if guessing is None else [Baseline("guessing", guessing)]
    if round(scores["commonest_answer_share"] * records_of(scores)) > 1:  # otherwise no answer is commoner than another
        found.append(Baseline("commonest answer", scores["commonest_answer_share"]))
    return _highest(found)


def best_baseline(scores: Scores, replay: Baseline | None = None, k: str | None = None) -> Baseline | None:
    """For accuracy, or with `k` for pass@k. A named one that gets nothing right is no stand-in for unknown guessing."""
    named = [Baseline(name, share) for name, share in scores["baselines"].items() if share]
    return _highest([best_guess(scores, k), replay, *named])


def _highest(baselines: Iterable[Baseline | None]) -> Baseline | None:
    """Of equal ones, the first."""
    return max(filter(None, baselines), key=lambda baseline: round(baseline.share, 9), default=None)
