"""The replay baseline of a test: the audit's figure, wherever that means something."""

from typing import Literal, TypeAlias

from alchemy_core.check import Audit
from alchemy_core.evaluate import Baseline, Scores

OutputPart: TypeAlias = Literal["full", "reasoning", "answer"]

_FEW_CHAINS = 16


def replay_baseline(scores: Scores, audit: Audit, part: OutputPart) -> Baseline | None:
    """The score of applying the best training chain. None where it is unknown, or would mislead."""
    replay = audit["replay"]
    share = replay[part]
    if share is None:
        return None

    is_the_task_itself = audit["scenario"] == "ID" and replay["full"] == 1
    if is_the_task_itself or _is_due_to_picking(scores, audit):
        return None
    if part == "reasoning" and not _all_have_reasoning(scores):
        return None  # the audit counts empty reasonings as matched

    is_lower_bound = replay["lower_bound"] and share < 1
    return Baseline("replay", share, is_lower_bound)


def _all_have_reasoning(scores: Scores) -> bool:
    with_reasoning = scores["with_reasoning"]
    if not with_reasoning:
        return False
    return with_reasoning["total_samples"] == scores["num_samples"]


def _is_due_to_picking(scores: Scores, audit: Audit) -> bool:
    """Whether replay owes its score to picking its chain with the true answers in hand, which no model can.

    That is so where there are more chains than answers, so that one fits by luck; or where many chains compute few
    functions, so that telling which chain fits is the task.
    """
    chains = audit["train_chains"] or 0
    chance = scores["guessing"] or 0
    if round(chains * chance, 9) > 1:
        return True

    share = audit["replay"]["answer"] or 0
    return chains > _FEW_CHAINS and share > 0.5
