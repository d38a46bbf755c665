"""Finding which steps an output shows, where it has fewer than its template."""

from collections.abc import Mapping

import numpy as np

from alchemy_core.arrays import rows
from alchemy_core.arrays.rows import PAD, Numbers
from alchemy_core.engine.problems import Trace
from alchemy_core.notations.codec import Codec
from alchemy_core.notations.layout import Slot
from alchemy_core.notations.lexing import MARKER, NAME, Lexed
from alchemy_core.notations.outline import Found, Plan, Span


class Gaps:
    """An output with too few steps was read as if it had the first ones. This finds which it really has."""

    def __init__(self, codec: Codec, plan: Plan, trace: Trace, lexed: Lexed, *, are_expected: bool) -> None:
        layout = codec.layout(trace.depth)
        self._codec, self._layout, self._plan, self._trace, self._lexed = codec, layout, plan, trace, lexed
        self._steps = [step for step in layout.elements if step < trace.depth]
        self._names_steps = "remaining" in layout.kinds and "applied" not in layout.kinds
        self._is_expected = are_expected
        first_slots = [slot for slot in layout.slots if slot.kind in ("applied", "remaining") or slot.element][:2]
        self._name_comes_first = first_slots == [Slot("applied", 1), Slot("after", 1)]

    def close(self, cases: list[tuple[str, Found]], which: Numbers) -> rows.Mask | None:
        """Give each output with gaps a case of its own, and return the steps that it leaves out."""
        is_short = np.array([self._is_short(outline, found) for outline, found in cases])
        hidden = np.zeros((len(which), self._trace.depth + 1), bool)
        for row in np.flatnonzero(is_short[which]).tolist():
            outline, found = cases[which[row]]
            spans = self._spans(outline, found)
            steps = self._by_remaining(row, outline, spans) if self._names_steps else None
            if steps is None and (self._is_expected or not self._names_steps):
                steps = self._by_value(row, outline, spans)
            if steps is not None:
                cases.append((outline, self._renumbered(found, steps)))
                which[row] = len(cases) - 1
                hidden[row, sorted(set(self._steps) - set(steps))] = True
        return hidden if hidden.any() else None

    def _spans(self, outline: str, found: Found) -> list[Span]:
        return list(found.elements.values()) if MARKER in outline else []

    def _is_short(self, outline: str, found: Found) -> bool:
        count = len(self._spans(outline, found))
        is_first_steps = list(found.elements)[:count] == self._layout.elements[:count]
        has_fewer = count < len(self._layout.elements) and not (found.is_cut and self._plan.separators)
        return is_first_steps and has_fewer and found.answer != (0, 0) and (count > 0 or self._is_expected)

    def _by_remaining(self, row: int, outline: str, spans: list[Span]) -> list[int] | None:
        """Where each element is followed by the transformations still to come, those say which step it is."""
        steps = [0]
        for (_, stop), (limit, _) in zip(spans, [*spans[1:], (len(outline), 0)], strict=False):
            step = self._trace.depth - outline.count(NAME, stop, limit)
            if step <= steps[-1] or step not in self._steps:
                return None
            if self._word(row, outline.index(NAME, stop)) != self._name(row, step + 1):
                return None
            steps.append(step)
        return steps[1:]

    def _by_value(self, row: int, outline: str, spans: list[Span]) -> list[int] | None:
        """Each element is the next step that it is right for.

        A wrong one is the only step with the name before it or, if gaps are expected, the first that it could be.
        """
        atoms = self._lexed.atoms[self._lexed.tokens.offsets[row] :]
        candidates, steps = self._layout.elements, []
        for done, (start, stop) in enumerate(spans):
            element = atoms[start:stop].tolist()
            room = candidates[: len(candidates) - (len(spans) - done - 1)]
            if done == len(spans) - 1 and self._is_expected and room[-1] == self._trace.depth:
                room = room[-1:]  # the data never leaves out the last step
            named = self._named(row, outline.rfind(NAME, spans[done - 1][1] if done else 0, start), room)
            right = next((step for step in (*named, *room) if self._truth(row, step) == element), None)
            if right is None and len(named) != 1 and not self._is_expected:
                return None
            steps.append(right or (named or room)[0])
            candidates = candidates[candidates.index(steps[-1]) + 1 :]
        return steps

    def _named(self, row: int, place: int, steps: list[int]) -> list[int]:
        """Those of these steps whose transformation stands at this place, in a template that announces each."""
        if place < 0 or not self._name_comes_first:
            return []
        return [step for step in steps if self._name(row, step) == self._word(row, place)]

    def _name(self, row: int, step: int) -> str:
        return self._codec.speller.tokens[int(self._trace.problems.chains[row, step - 1])]

    def _word(self, row: int, place: int) -> str:
        tokens = self._lexed.tokens
        return tokens.words[int(tokens.codes[tokens.offsets[row] + place])]

    def _truth(self, row: int, step: int) -> list[int]:
        return [atom for atom in self._trace.states[step][row].tolist() if atom != PAD]

    def _renumbered(self, found: Found, steps: list[int]) -> Found:
        true_step = dict(zip(self._layout.elements, steps, strict=False))

        def moved(spans: Mapping[int, Span]) -> dict[int, Span]:
            return {true_step[step]: span for step, span in spans.items() if step in true_step}

        working = moved(found.working)
        if (last := found.working.get(len(steps) + 1)) is not None:  # what follows the shown steps is the last one's
            working[self._trace.depth] = last
        return Found(moved(found.elements), moved(found.retracted), working, found.answer)
