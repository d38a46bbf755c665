"""The built-in objectives of training."""

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from alchemy_core import ParameterError, WeightedTokens, objective

if TYPE_CHECKING:  # the lab needs its extra, and reading a spec does not
    from alchemy_core.lab import Attempts, Learner

REVISION = "0.1.0", None  # give it a text with any edit that changes weights; that puts it in the keys of runs

_USUAL_SAMPLES = 8
_MOST_SAMPLES = 4096


@objective
def supervised(learner: "Learner") -> Iterator[WeightedTokens]:
    """Imitate the split's outputs."""
    for examples in learner.batches():
        yield examples.imitated()


def _check_sampling(samples: int, temperature: float, compares: str | None = "grpo") -> None:
    """Refuse settings that give no useful samples. `compares` names what needs several of each prompt, if anything."""
    if not 1 <= samples <= _MOST_SAMPLES:
        raise ParameterError(f"must be from 1 to {_MOST_SAMPLES:,}, found {samples}", key="samples")
    if temperature < 0:
        raise ParameterError(f"must be at least 0, found {temperature}", key="temperature")
    if compares and samples == 1:
        raise ParameterError(f"{compares} compares several outputs of each prompt; give 2 or more", key="samples")
    if samples > 1 and not temperature:
        raise ParameterError("greedy samples are all alike; give a temperature above 0, such as 1", key="temperature")


def _settle_grpo(reward: str, penalty: dict[str, float] | None, samples: int, temperature: float) -> dict[str, Any]:
    """Drop the penalties whose weight is 0, so that a control is the same stage as one without the key."""
    _check_sampling(samples, temperature)
    weights = {name: weight for name, weight in (penalty or {}).items() if weight}
    return {"penalty": weights or None}


@objective(learns_from="rewards", settle=_settle_grpo)
def grpo(
    learner: "Learner",
    *,
    reward: str = "answer",
    penalty: dict[str, float] | None = None,
    samples: int = _USUAL_SAMPLES,
    temperature: float = 1.0,
) -> Iterator[WeightedTokens]:
    """Make each of a prompt's samples likelier by how far its reward is above their mean.

    A batch is used for one step, so the policy's ratio is 1 and is never clipped. The gradient is then that of the
    log-probabilities, weighted by the advantage and averaged over all the tokens that were written.
    """
    for examples in learner.batches():
        attempts = examples.attempts(samples, temperature)
        earned = attempts.rewards(reward)  # (prompts, samples)
        for name, weight in sorted((penalty or {}).items()):
            earned -= weight * attempts.rewards(name)

        varies = earned.max(axis=1) > earned.min(axis=1)
        mean = earned.mean(axis=1, keepdims=True)
        deviation = earned.std(axis=1, ddof=1, keepdims=True)
        advantages = np.where(varies[:, None], (earned - mean) / (deviation + 1e-4), 0)
        yield attempts.weighted(advantages / attempts.lengths.sum(), reward=earned.mean(), kept=varies.mean())


def _settle_labelling(keep: str, samples: int | None, temperature: float | None) -> dict[str, Any]:
    """Fill in the defaults. Keeping every output takes one greedy sample, and choosing among them takes several."""
    if samples is None:
        samples = 1 if keep == "always" else _USUAL_SAMPLES
    if temperature is None:
        temperature = 0.0 if samples == 1 else 1.0
    _check_sampling(samples, temperature, compares="a vote" if keep == "vote" else None)
    return {"samples": samples, "temperature": temperature}


@objective(learns_from="labels", settle=_settle_labelling)
def self_label(
    learner: "Learner",
    *,
    keep: Literal["always", "vote", "right"] = "always",
    samples: int | None = None,
    temperature: float | None = None,
) -> Iterator[WeightedTokens]:
    """Imitate outputs that the model, as the stage finds it, writes for the split's inputs."""
    assert samples is not None and temperature is not None

    def first_usable(attempts: "Attempts") -> NDArray[np.bool_]:
        """For each prompt, mark the first of its samples that may be kept."""
        has_text = np.array([list(map(bool, texts)) for texts in attempts.texts])
        usable = has_text & ~attempts.cut_off
        if keep == "right":
            usable &= attempts.rewards("answer") == 1
        elif keep == "vote":
            usable &= np.array([in_majority(texts) for texts in attempts.texts])
        first: NDArray[np.bool_] = usable & (usable.cumsum(axis=1) == 1)
        return first

    labels = learner.label(first_usable, samples, temperature)
    for examples in learner.batches(labels):
        yield examples.imitated(kept=labels.count / labels.asked, reward=labels.right / labels.count)


def in_majority(votes: list[str]) -> list[bool]:
    """Which votes are shared by more than half of all."""
    counts = Counter(votes)
    return [2 * counts[vote] > len(votes) for vote in votes]
