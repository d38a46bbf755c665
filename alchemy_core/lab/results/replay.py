"""Where the audit's replay is a baseline, and where it says nothing."""

from typing import Literal, TypeAlias

from alchemy_core.check import Audit
from alchemy_core.evaluate import Baseline, Scores

Part: TypeAlias = Literal["full", "reasoning", "answer"]

_FEW_CHAINS = 16


def replay_baseline(scores: Scores, audit: Audit, part: Part) -> Baseline | None:
    replay = audit["replay"]
    traced = scores["with_reasoning"]
    is_the_task = audit["scenario"] == "ID" and replay["full"] == 1
    if (share := replay[part]) is None or is_the_task or _picking_does_the_work(scores, audit):
        return None
    if part == "reasoning" and not (traced and traced["total_samples"] == scores["num_samples"]):
        return None  # the audit counts empty reasonings as matched
    return Baseline("replay", share, replay["lower_bound"] and share < 1)


def _picking_does_the_work(scores: Scores, audit: Audit) -> bool:
    """Replay picks the best training chain with the true answers in hand, which no model can.

    That says nothing where there are more chains than answers, so that one fits by luck; or where many chains compute
    few functions, so that telling which chain fits is the task.
    """
    chains = audit["train_chains"] or 0
    share = audit["replay"]["answer"] or 0
    return round(chains * (scores["guessing"] or 0), 9) > 1 or (chains > _FEW_CHAINS and share > 0.5)
