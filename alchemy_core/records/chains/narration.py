"""What records show of their trace: all of it, or what an edit has made of it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from alchemy_core.records.chains.problems import Problems, Trace, Working, pick_working
from alchemy_core.utils.arrays import rows
from alchemy_core.utils.arrays.rows import Mask, Picked, Rows


@dataclass(frozen=True)
class Narration:
    """The steps that a batch of records of one depth shows. Lists and columns go by step, as in a trace."""

    problems: Problems
    """The problems whose transformations the steps name."""
    elements: list[Rows]
    working: list[Working]
    answer: Rows
    hidden: Mask | None = None
    """(records, depth + 1): the steps that are left out."""
    retracted: Mapping[int, Rows] = field(default_factory=dict)
    """For some steps, an element that is shown first and taken back; empty in records that have none."""

    def __len__(self) -> int:
        return len(self.problems)

    @property
    def depth(self) -> int:
        return len(self.elements) - 1

    def pick(self, picked: Picked) -> "Narration":
        """The narration of some of the records."""
        if picked is rows.ALL:
            return self
        return Narration(
            problems=self.problems.pick(picked),
            elements=[rows.pick(element, picked) for element in self.elements],
            working=pick_working(self.working, picked),
            answer=rows.pick(self.answer, picked),
            hidden=None if self.hidden is None else rows.pick(self.hidden, picked),
            retracted={step: rows.pick(element, picked) for step, element in self.retracted.items()},
        )


def truthful(trace: Trace) -> Narration:
    """The narration that shows a trace just as it is."""
    return Narration(trace.problems, trace.states, trace.working, trace.answer)
