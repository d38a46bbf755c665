"""Checks that primitives and edits are pure, since a record may depend on nothing but the spec and its index."""

import random
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from alchemy_core.errors import PluginError
from alchemy_core.plugin import Change
from alchemy_core.records.chains.chain_edits import call_edit, make_draft
from alchemy_core.records.chains.engine import Engine
from alchemy_core.records.chains.problems import Trace
from alchemy_core.spec import Edits
from alchemy_core.utils.arrays import keyed, rows
from alchemy_core.utils.arrays.keyed import Hashes
from alchemy_core.utils.arrays.rows import PAD
from alchemy_core.utils.wording import quote

_MOST_DRAFTED_RECORDS = 256
_MOST_DRAFTED_ATOMS = 1 << 14
_RUNS = 4
_FIRST_STEPS = 4


def check_primitives_are_pure(engine: Engine, trace: Trace, picked: Sequence[int]) -> None:
    """Solve the picked records again, apart from the others, and refuse a chain that then gives another answer."""
    problems = trace.problems.pick(np.array(picked))
    is_same = rows.equal(trace.answer[picked], engine.answers(problems))
    if is_same.all():
        return

    row = int(is_same.argmin())
    names = engine.names.words(problems.chains[row])
    element = " ".join(engine.atoms.words(problems.elements[row]))
    primitives: set[str] = set()
    for name in names:
        primitives.update(call.primitive.name for call in engine.rules.transformations[name])
    raise PluginError(
        f"the chain {' '.join(names)[:200]} gives two answers for {quote(element)}: a primitive is random, keeps a "
        f"state between calls, or looks at other records; run `alchemy plugins check {' '.join(sorted(primitives))}`"
    )


def check_edit_is_pure(engine: Engine, edits: Edits, trace: Trace, steps: Sequence[int]) -> None:
    """Refuse an edit whose changes vary from one call to the next. The first few steps and the last are tried."""
    for step in sorted({*steps[:_FIRST_STEPS], *steps[-1:]}):
        if not _is_pure_at(engine, edits, trace, step):
            raise PluginError(
                f"the edit {edits.edit.name} is random, keeps a state or looks at other records, so its records could "
                f"not be made again; draw with step.random() or step.integers(n){edits.edit.definition_line}"
            )


def _is_pure_at(engine: Engine, edits: Edits, trace: Trace, step: int) -> bool:
    """Whether the edit makes the same changes of a draft, in whatever order its records stand."""
    length = trace.states[step].shape[1]
    count = max(2, min(_MOST_DRAFTED_RECORDS, _MOST_DRAFTED_ATOMS // length))

    outcomes = set()
    runs_that_drew = 0
    for shift in range(_RUNS):
        order = np.roll(np.arange(count), shift)
        elements = trace.states[step][order % len(trace)]
        draft = make_draft(engine, step, elements, elements, keyed.hashed(0, order))
        draft = replace(draft, hit=order % 8 > 0)

        state_before = _global_random_state()
        change = call_edit(engine, edits, draft)
        if _global_random_state() != state_before:
            runs_that_drew += 1

        in_first_order = np.roll(_change_keys(change), -shift)
        outcomes.add(in_first_order.tobytes())

    # Another thread may draw from a global generator now and then, but not in every run.
    return len(outcomes) == 1 and runs_that_drew < _RUNS


def _change_keys(change: Change) -> Hashes:
    """A hash of what a change does to each record."""
    flags = np.array([change.carried, change.hidden, change.swapped], np.int64)
    cells = [np.tile(flags, (len(change.where), 1))]
    cells += [elements for elements in (change.shown, change.retracted) if elements is not None]
    return rows.keys(np.where(change.where[:, None], np.hstack(cells), PAD))


def _global_random_state() -> object:
    """The state of Python's and of NumPy's global generator, in a form that can be compared."""
    _, words, place, *_ = np.random.get_state()
    return random.getstate(), np.asarray(words).tobytes(), place
