"""What a test gives away: the best accuracy on it that needs no model."""

from collections.abc import Iterable
from dataclasses import dataclass

from alchemy_core.evaluate.scores.results import Scores

SHORTCUT = "shortcut"
"""The name that an experiment adds to `baselines`."""


@dataclass(frozen=True)
class Baseline:
    """A way to answer without a model, and the share that it gets right."""

    name: str
    share: float
    is_lower_bound: bool = False


def records_of(scores: Scores) -> int:
    """The number of records. With several samples for each, `num_samples` counts outputs instead."""
    return scores.get("records", scores["num_samples"])


def best_guess(scores: Scores, k: str | None = None) -> Baseline | None:
    """The better way to answer without a look at the problem: at random, or always alike. None if neither is known."""
    known = []
    guessing = scores["guessing_at_k"][k] if k else scores["guessing"]
    if guessing is not None:
        known.append(Baseline("guessing", guessing))

    commonest_share = scores["commonest_answer_share"]
    if round(commonest_share * records_of(scores)) > 1:  # otherwise no answer is commoner than another
        known.append(Baseline("commonest answer", commonest_share))
    return _highest(known)


def best_baseline(scores: Scores, replay: Baseline | None = None, k: str | None = None) -> Baseline | None:
    """The highest baseline for accuracy, or with `k` for pass@k.

    A plugin's baseline that gets nothing right is left out, since it is no stand-in for unknown guessing.
    """
    from_plugins = [Baseline(name, share) for name, share in scores["baselines"].items() if share]
    return _highest([best_guess(scores, k), replay, *from_plugins])


def _highest(baselines: Iterable[Baseline | None]) -> Baseline | None:
    """The one with the highest share. Of equal ones, the first."""
    known = [baseline for baseline in baselines if baseline]
    return max(known, key=lambda baseline: round(baseline.share, 9), default=None)
