"""Applying an edit to the traces of chains, and finding out what an edit may do."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from alchemy_core.errors import PluginError
from alchemy_core.plugin import Change, Draft
from alchemy_core.records.chains.engine import Engine
from alchemy_core.records.chains.narration import Narration
from alchemy_core.records.chains.problems import Trace
from alchemy_core.spec import Edits
from alchemy_core.utils.arrays import keyed, rows
from alchemy_core.utils.arrays.keyed import Hashes
from alchemy_core.utils.arrays.rows import PAD, Mask, Rows

_STAND_IN_LENGTH = 4


@dataclass(frozen=True)
class Effects:
    """What an edit may do to a record, by what its changes declare.

    Its name says nothing of that: a plugin's `slip` may carry its mistake on.
    """

    shows_wrong: bool = False
    """It shows another element than the true one."""
    invents: bool = False
    """What it shows is not the draft's `wrong`, and so may be any element."""
    carries: bool = False
    """Later steps follow from what it shows, so the answer may be wrong too."""
    retracts: bool = False
    """It shows an element first that it then takes back."""
    hides: bool = False
    """It leaves steps out."""
    swaps: bool = False
    """It shows the reasoning of another record."""

    @property
    def leaves_gaps(self) -> bool:
        """Whether a record may show fewer steps than its problem has."""
        return self.hides or self.swaps

    @classmethod
    def of_changes(cls, changes: Collection[Change], *, invents: bool = False) -> "Effects":
        """All that any of these changes declares."""
        return cls(
            shows_wrong=any(change.shown is not None for change in changes),
            invents=invents,
            carries=any(change.carried for change in changes),
            retracts=any(change.retracted is not None for change in changes),
            hides=any(change.hidden for change in changes),
            swaps=any(change.swapped for change in changes),
        )

    @classmethod
    def on_elements(cls, engine: Engine, edits: Edits, states: Mapping[int, Rows]) -> "Effects":
        """Ask the edit about one record that is hit: the first of these elements, which go by step."""
        changes = []
        invents = False
        for step, elements in states.items():
            draft = make_draft(engine, step, elements[:1], elements[:1], np.zeros(1, np.uint64))
            change = call_edit(engine, edits, draft)
            changes.append(change)
            if change.shown is not None and change.shown is not draft.wrong:
                invents = True
        return cls.of_changes(changes, invents=invents)

    @classmethod
    def at_steps(cls, engine: Engine, edits: Edits, steps: Iterable[int]) -> "Effects":
        """Ask the edit about these steps of a made-up record, where no real one is at hand."""
        stand_in = np.zeros((1, _STAND_IN_LENGTH), np.int64)
        return cls.on_elements(engine, edits, dict.fromkeys(steps, stand_in))


def edit_trace(
    engine: Engine, edits: Edits, trace: Trace, steps: Collection[int], streams: Hashes
) -> tuple[Narration, Mask]:
    """Offer each of these steps to the edit. Also returns the records that want another record's reasoning.

    `streams` has a key for each record, from which all that is random follows.
    """
    narrator = _Narrator(engine, trace)
    record_hit = keyed.chance(keyed.hashed(streams, np.array([0])), edits.p)

    for step in range(1, trace.depth + 1):
        narrator.advance(step)
        if step not in steps:
            continue

        draws = keyed.hashed(streams, np.array([step]))
        draft = make_draft(engine, step, narrator.state, trace.states[step], draws)
        draft = replace(draft, hit=keyed.chance(draws, edits.p), record_hit=record_hit, keys=streams)
        change = call_edit(engine, edits, draft)
        if change.where.any():
            narrator.apply(step, change)
    return narrator.narration(), narrator.is_swapped


class _Narrator:
    """Builds a narration step by step, from a trace and the changes that an edit makes."""

    def __init__(self, engine: Engine, trace: Trace) -> None:
        self._engine = engine
        self._trace = trace
        self._elements = list(trace.states)
        self._working = list(trace.working)
        self._retracted: dict[int, Rows] = {}
        self._hidden = np.zeros((len(trace), trace.depth + 1), bool)
        self._has_left_the_truth = False

        self.state = trace.states[0]
        """The elements from which the next step starts."""
        self.is_swapped = np.zeros(len(trace), bool)

    def advance(self, step: int) -> None:
        """Take the next step. It is computed anew once any record carries a mistake on."""
        if self._has_left_the_truth:
            outcome = self._engine.step(self._trace.problems, step, self.state)
            self._elements[step] = outcome.elements
            self._working[step] = outcome.working
        self.state = self._elements[step]

    def apply(self, step: int, change: Change) -> None:
        """Change the step that was just taken."""
        if change.shown is not None:
            self._elements[step] = rows.choose(change.where, change.shown, self.state)
        if change.carried:
            self.state = self._elements[step]
            self._has_left_the_truth = True
        if change.retracted is not None:
            self._retracted[step] = np.where(change.where[:, None], change.retracted, PAD)
        if change.hidden and step < self._trace.depth:  # the last step leads to the answer, and so stays
            self._hidden[:, step] = change.where
        if change.swapped:
            self.is_swapped |= change.where

    def narration(self) -> Narration:
        hidden = self._hidden if self._hidden.any() else None
        return Narration(self._trace.problems, self._elements, self._working, self.state, hidden, self._retracted)


def plant_mistakes(
    engine: Engine, edits: Edits | None, step: int, shown: Rows, truth: Rows, draws: Hashes
) -> tuple[Rows, Mask]:
    """Replace the elements that outputs show at a step: by what the edit shows, or without one by a slip.

    Also returns which of them were replaced.
    """
    draft = make_draft(engine, step, shown, truth, draws)
    change = call_edit(engine, edits, draft) if edits else Change(draft.hit, draft.wrong)
    if change.shown is None:
        return draft.element, np.zeros(len(shown), bool)
    return rows.choose(change.where, change.shown, draft.element), change.where


def make_draft(engine: Engine, step: int, elements: Rows, truth: Rows, draws: Hashes) -> Draft:
    """A step as an edit sees it, where every record is hit."""
    wrong = mistaken(engine, elements, truth, keyed.hashed(draws, np.array([1])))
    hit = np.ones(len(elements), bool)
    return Draft(step, rows.frozen(elements), wrong, hit, hit, draws)


def mistaken(engine: Engine, elements: Rows, truth: Rows, draws: Hashes) -> Rows:
    """Each element with one atom replaced by another. It is not the truth either, wherever that can be helped."""
    atoms = len(engine.rules.alphabet)
    if atoms < 2:
        raise engine.error(("edits",), "with one atom in the alphabet, no element can be wrong")

    # The high bits of a draw choose the position, and the low bits how far the atom moves along the alphabet.
    position_draws = (draws >> np.uint64(33)).view(np.int64)
    distance_draws = (draws & np.uint64(2**31 - 1)).view(np.int64)

    def with_one_replaced(attempt: int) -> Rows:
        records = np.arange(len(elements))
        positions = (position_draws + attempt) % rows.lengths(elements)
        distances = 1 + (distance_draws + attempt) % (atoms - 1)
        wrong = elements.copy()
        wrong[records, positions] = (wrong[records, positions] + distances) % atoms
        return wrong

    wrong = with_one_replaced(0)
    if elements is truth:
        return wrong

    is_true = rows.equal(wrong, truth)
    if is_true.any():
        return rows.choose(is_true, with_one_replaced(1), wrong)
    return wrong


def call_edit(engine: Engine, edits: Edits, draft: Draft) -> Change:
    """Run the edit on a draft. An edit that fails, or returns nonsense, is a PluginError."""
    edit = edits.edit
    try:
        change = edit.function(draft, **edit.parameters.convert(edits.parameters))
        if not isinstance(change, Change):
            raise PluginError(f"returned {type(change).__name__}, not a Change{edit.definition_line}")

        where = np.broadcast_to(np.asarray(change.where, bool), len(draft.element))
        for elements in (change.shown, change.retracted):
            if elements is not None and elements is not draft.wrong:
                _check_elements(elements, where, len(engine.rules.alphabet))
    except Exception as error:
        plugin = engine.spec.registry.origins[edit].plugin
        failure = edit.describe_failure(error)
        raise PluginError(f"the edit {edit.name} of {plugin}: {failure}") from None
    return replace(change, where=where)


def _check_elements(elements: Rows, where: Mask, atoms: int) -> None:
    """Refuse what an edit made, unless the rows that it uses are padded elements of the alphabet."""
    if not (isinstance(elements, np.ndarray) and elements.dtype == np.int64 and elements.ndim == 2):
        raise PluginError("elements must be a two-dimensional array of int64")

    used = elements[where]
    is_padding = used == PAD
    is_empty = is_padding[:, 0].any()
    has_hole = (is_padding[:, :-1] & ~is_padding[:, 1:]).any()
    has_foreign_index = used.min(initial=0) < PAD or used.max(initial=0) >= atoms
    if is_empty or has_hole or has_foreign_index:
        raise PluginError(f"each element must be indices from 0 to {atoms - 1}, with -1 only to pad its end")
