"""What all interventions share: asking a model to go on, judging what it then wrote, and the columns for that."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import TypeAlias

import numpy as np
import pyarrow as pa

from alchemy_core.errors import AlchemyError
from alchemy_core.evaluate.judging.judge import judge
from alchemy_core.evaluate.judging.judgement import Judgement, Verdict
from alchemy_core.evaluate.scores.inputs.replies import Reply
from alchemy_core.records import AnswerForm, Rulebook
from alchemy_core.utils.arrays import columns

Continue: TypeAlias = Callable[[Sequence[int], Sequence[str]], Sequence[Reply]]
"""Given rows and the starts of their outputs, returns what the model writes next."""


class Reaction(StrEnum):
    """The values of the column `outcome` that are decided here. `scores/interventions.py` explains them."""

    FOLLOWS_EDIT = "follows_edit"
    KEEPS_ORIGINAL = "keeps_original"
    NEITHER = "neither"
    CHANGES_ANSWER = "changes_answer"
    NO_ANSWER = "no_answer"
    COINCIDE = "coincide"
    RESUMED = "resumed"
    UNREADABLE = "unreadable"
    CUT_OFF = "cut_off"
    FAILED = "failed"


@dataclass
class IntervenedRow:
    """What an intervention has made of one prediction so far."""

    step: str = ""
    outcome: str = ""
    """Empty while it is open."""
    intervened: str = ""
    """The second output. Up to `planted_start` it is the first, and from `planted_end` the model went on."""
    planted_start: int | None = None
    planted_end: int | None = None


def row_columns(kind: str, rows: Sequence[IntervenedRow]) -> dict[str, pa.Array]:
    """The columns that every kind of intervention adds to the predictions."""
    return {
        "intervention": columns.strings([kind] * len(rows)),
        "step": columns.strings(row.step for row in rows),
        "intervened": columns.strings(row.intervened for row in rows),
        "outcome": columns.strings(row.outcome or Reaction.UNREADABLE for row in rows),
        "planted_start": pa.array([row.planted_start for row in rows], pa.int64()),
        "planted_end": pa.array([row.planted_end for row in rows], pa.int64()),
    }


def refuse_answer_first(form: AnswerForm) -> None:
    if not form.answer_comes_last:
        raise AlchemyError("this notation has the answer before the reasoning, so no change of it can reach the answer")


def replies_in(predictions: pa.Table) -> list[Reply]:
    """The first replies, as far as their rows tell them."""
    names = [name for name in ("predict", "finish_reason", "error") if name in predictions.column_names]
    return [Reply(**row) for row in predictions.select(names).to_pylist()]


def judge_replies(rulebook: Rulebook, predictions: pa.Table, replies: Sequence[Reply]) -> Judgement:
    """Judge these replies to the prompts of `predictions`."""
    prompts = columns.whole(predictions["prompt"])
    labels = columns.whole(predictions["label"])
    outputs = columns.strings(reply.predict or "" for reply in replies)
    is_cut_off = np.array([reply.is_cut_off for reply in replies], bool)
    return judge(rulebook, prompts, labels, outputs, is_cut_off)


def fault_of(reply: Reply) -> Reaction | None:
    """Why a reply cannot be counted, if it did not come whole."""
    if reply.error:
        return Reaction.FAILED
    if reply.is_cut_off:
        return Reaction.CUT_OFF
    if reply.reasoning_content and not (reply.predict or "").strip():
        return Reaction.FAILED
    return None


def is_same_answer(first: Judgement, place: int, second: Judgement, row: int) -> bool:
    """Whether two outputs agree. A task may accept several right answers, and those count as one."""
    are_both_right = first.verdicts[place] == second.verdicts[row] == Verdict.RIGHT
    return bool(are_both_right or first.read[place].as_py() == second.read[row].as_py())
