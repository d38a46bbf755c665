"""The built-in metrics."""

import operator
from typing import TYPE_CHECKING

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
