"""What validation needs to know of a kind of problem: how its rules would write the records at hand."""

from typing import Protocol

import pyarrow as pa

from alchemy_core.check.validation.verdicts import Verdicts
from alchemy_core.utils.arrays.rows import Mask, Numbers


class Attempt(Protocol):
    """Some rows of a block, as one set of rules would write them."""

    @property
    def places(self) -> Numbers: ...

    @property
    def written(self) -> pa.Table:
        """Their records, without edits."""

    @property
    def has_edits(self) -> bool: ...

    def may_be_edited(self, picked: Numbers, given: pa.Table) -> Mask:
        """Which of these of its rows, all unlike their records, the edit explains."""

    def report(self, verdicts: Verdicts, nearest: Numbers, wrong: Numbers) -> None:
        """Note what the rows that are held to it show besides their faults. Some of those are `wrong`."""
