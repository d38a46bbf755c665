"""What a record shows of its trace: all of it, or what edits make of it."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from alchemy_core.errors import PluginError
from alchemy_core.plugin import Change, Draft, definition_line, describe_failure, source_file
from alchemy_core.records.chains.engine import Engine
from alchemy_core.records.chains.problems import Problems, Trace, Working, pick_working
from alchemy_core.spec import Edits
from alchemy_core.utils.arrays import keyed, rows
from alchemy_core.utils.arrays.keyed import Hashes
from alchemy_core.utils.arrays.rows import PAD, Mask, Picked, Rows


@dataclass(frozen=True)
class Narration:
    """What is shown, for records of one depth. Lists and columns go by step, as in a trace."""

    problems: Problems
    """Those whose transformations the steps name."""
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
        if picked is rows.ALL:
            return self
        return Narration(
            self.problems.pick(picked),
            [rows.pick(element, picked) for element in self.elements],
            pick_working(self.working, picked),
            rows.pick(self.answer, picked),
            None if self.hidden is None else rows.pick(self.hidden, picked),
            {step: rows.pick(element, picked) for step, element in self.retracted.items()},
        )


def truthful(trace: Trace) -> Narration:
    return Narration(trace.problems, trace.states, trace.working, trace.answer)


def edited(
    engine: Engine, edits: Edits, trace: Trace, steps: Collection[int], streams: Hashes
) -> tuple[Narration, Mask]:
    """Offer each of these steps to the edit. Also returns the records that want another record's reasoning.

    `streams` has a key for each record, from which all that is random follows.
    """
    elements = list(trace.states)
    working = list(trace.working)
    retracted = {}
    hidden = np.zeros((len(trace), trace.depth + 1), bool)
    swapped = np.zeros(len(trace), bool)
    record_hit = keyed.chance(keyed.hashed(streams, np.array([0])), edits.p)
    state, has_strayed = trace.states[0], False  # what the next step starts from, and whether any record left the truth
    for step in range(1, trace.depth + 1):
        if has_strayed:
            elements[step], working[step] = engine.step(trace.problems, step, state)
        state = elements[step]
        if step not in steps:
            continue
        draws = keyed.hashed(streams, np.array([step]))
        draft = drafted(engine, step, state, trace.states[step], draws)
        draft = replace(draft, hit=keyed.chance(draws, edits.p), record_hit=record_hit, keys=streams)
        change = call_edit(engine, edits, draft)
        if not change.where.any():
            continue
        if change.shown is not None:
            elements[step] = rows.choose(change.where, change.shown, state)
        if change.carried:
            state = elements[step]
            has_strayed = True
        if change.retracted is not None:
            retracted[step] = np.where(change.where[:, None], change.retracted, PAD)
        if change.hidden and step < trace.depth:  # the last step leads to the answer, and so stays
            hidden[:, step] = change.where
        if change.swapped:
            swapped |= change.where
    return Narration(trace.problems, elements, working, state, hidden if hidden.any() else None, retracted), swapped


@dataclass(frozen=True)
class Effects:
    """What an edit may do to a record. Its name says nothing of that: a plugin's `slip` may carry its mistake on."""

    shows_wrong: bool = False
    invents: bool = False
    """What it shows is not the draft's `wrong`, and so may be any element."""
    carries: bool = False
    """The answer may be wrong too."""
    retracts: bool = False
    hides: bool = False
    swaps: bool = False

    @property
    def leaves_gaps(self) -> bool:
        """Whether a record may show fewer steps than its problem has."""
        return self.hides or self.swaps


def effects_of(engine: Engine, edits: Edits, states: Mapping[int, Rows]) -> Effects:
    """What the edit's changes declare, when it is asked about these steps and elements of a record that is hit."""
    changes = []
    invents = False
    for step, elements in states.items():
        draft = drafted(engine, step, elements[:1], elements[:1], np.zeros(1, np.uint64))
        changes.append(call_edit(engine, edits, draft))
        invents |= changes[-1].shown is not None and changes[-1].shown is not draft.wrong
    return Effects(
        shows_wrong=any(change.shown is not None for change in changes),
        invents=invents,
        carries=any(change.carried for change in changes),
        retracts=any(change.retracted is not None for change in changes),
        hides=any(change.hidden for change in changes),
        swaps=any(change.swapped for change in changes),
    )


def drafted(engine: Engine, step: int, elements: Rows, truth: Rows, draws: Hashes) -> Draft:
    """A step as an edit sees it, where every record is hit."""
    wrong = mistaken(engine, elements, truth, keyed.hashed(draws, np.array([1])))
    hit = np.ones(len(elements), bool)
    return Draft(step, rows.frozen(elements), wrong, hit, hit, draws)


def mistaken(engine: Engine, elements: Rows, truth: Rows, draws: Hashes) -> Rows:
    """Each element with one atom replaced by another. It is not the truth either, wherever that can be helped."""
    atoms = len(engine.rules.alphabet)
    if atoms < 2:
        raise engine.error(("edits",), "with one atom in the alphabet, no element can be wrong")
    places = (draws >> np.uint64(33)).view(np.int64)
    steps = (draws & np.uint64(2**31 - 1)).view(np.int64)

    def replaced(attempt: int) -> Rows:
        wrong = elements.copy()
        cells = np.arange(len(wrong)), (places + attempt) % rows.lengths(elements)
        wrong[cells] = (wrong[cells] + 1 + (steps + attempt) % (atoms - 1)) % atoms
        return wrong

    wrong = replaced(0)
    if elements is not truth and (is_true := rows.equal(wrong, truth)).any():
        return rows.choose(is_true, replaced(1), wrong)
    return wrong


def call_edit(engine: Engine, edits: Edits, draft: Draft) -> Change:
    edit = edits.edit
    try:
        change = edit.function(draft, **edit.parameters.convert(edits.parameters))
        if not isinstance(change, Change):
            raise PluginError(f"returned {type(change).__name__}, not a Change{definition_line(edit)}")
        change = replace(change, where=np.broadcast_to(np.asarray(change.where, bool), len(draft.element)))
        for elements in (change.shown, change.retracted):
            if elements is not None and elements is not draft.wrong:
                _check_elements(elements, change.where, len(engine.rules.alphabet))
    except Exception as error:
        plugin = engine.spec.registry.origins[edit].plugin
        raise PluginError(f"the edit {edit.name} of {plugin}: {describe_failure(error, source_file(edit))}") from None
    return change


def _check_elements(elements: Rows, where: Mask, atoms: int) -> None:
    if not (isinstance(elements, np.ndarray) and elements.dtype == np.int64 and elements.ndim == 2):
        raise PluginError("elements must be a two-dimensional array of int64")
    used = elements[where]
    has_hole = (used[:, 0] == PAD).any() or ((used[:, :-1] == PAD) & (used[:, 1:] != PAD)).any()
    if has_hole or used.min(initial=0) < PAD or used.max(initial=0) >= atoms:
        raise PluginError(f"each element must be indices from 0 to {atoms - 1}, with -1 only to pad its end")
