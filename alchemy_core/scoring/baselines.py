"""What a test gives away: the best accuracy on it that needs no model."""

from dataclasses import dataclass
from typing import Literal

from alchemy_core.scoring.results import Scores


@dataclass(frozen=True)
class Baseline:
    name: Literal["guessing", "commonest answer", "replay"]
    share: float
    is_lower_bound: bool = False


def records_of(scores: Scores) -> int:
    """With several samples, `num_samples` counts outputs, and those of one record are not independent."""
    return scores.get("records", scores["num_samples"])


def best_baseline(scores: Scores, replay: Baseline | None = None, k: str | None = None) -> Baseline | None:
    """For accuracy, or with `k` for pass@k. Of equal ones, it is the simplest. None if none is known."""
    guessing = scores["guessing_at_k"][k] if k else scores["guessing"]
    found = [] if guessing is None else [Baseline("guessing", guessing)]
    if round(scores["commonest_answer_share"] * records_of(scores)) > 1:  # otherwise no answer is commoner than another
        found.append(Baseline("commonest answer", scores["commonest_answer_share"]))
    if replay:
        found.append(replay)
    return max(found, key=lambda baseline: round(baseline.share, 9), default=None)
