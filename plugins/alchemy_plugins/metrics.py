"""The built-in metrics."""

import operator
import re
from typing import TYPE_CHECKING

from rapidfuzz.distance import LCSseq

from alchemy_core import metric

if TYPE_CHECKING:
    from alchemy_core import JudgedRow

REVISION = "0.1.0", "first"  # change it with any edit that changes a value


@metric
def words(row: "JudgedRow") -> float:
    """The length of the output, in words."""
    return len(row.output.split())


@metric
def atoms_right(row: "JudgedRow") -> float:
    """The share of the answer's places that hold the right atom. An extra or missing atom is a wrong place."""
    given = row.answer.split()
    wanted = row.truth.split()
    right = sum(map(operator.eq, given, wanted))
    return right / max(len(given), len(wanted), 1)


@metric
def steps_right(row: "JudgedRow") -> float:
    """The share of the steps before the answer that are right. An output that is not in form has none."""
    if row.steps is None:
        raise ValueError("the true steps are unknown")
    before_answer = row.steps[:-1]
    return sum(step.right for step in before_answer) / max(len(before_answer), 1)


@metric
def steps_found(row: "JudgedRow") -> float:
    """The share of the true steps that a search finds in the reasoning, in their order, whatever stands around them."""
    if row.true_steps is None:
        raise ValueError("the true steps are unknown")
    wanted = [" ".join(step.split()) for step in row.true_steps]
    if not wanted:
        return 0

    longest_first = sorted(set(wanted), key=lambda step: (-len(step), step))
    any_step = "|".join(map(re.escape, longest_first))
    found = re.findall(rf"(?<!\w)(?:{any_step})(?!\w)", " ".join(row.reasoning.split()))
    return LCSseq.similarity(wanted, found) / len(wanted)
