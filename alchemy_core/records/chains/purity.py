"""Trying a plugin twice on the same input, since a record may depend on nothing but the spec and its index."""

import random
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from alchemy_core.errors import PluginError
from alchemy_core.plugin import Change, definition_line
from alchemy_core.records.chains.engine import Engine
from alchemy_core.records.chains.narration import call_edit, drafted
from alchemy_core.records.chains.problems import Trace
from alchemy_core.spec import Edits
from alchemy_core.utils.arrays import keyed, rows
from alchemy_core.utils.arrays.rows import PAD
from alchemy_core.utils.wording import quote

_DRAFTED = 256
_DRAFTED_ATOMS = 1 << 14
_REPEATS = 4
_STEPS = 4


def check_answers(engine: Engine, trace: Trace, picked: Sequence[int]) -> None:
    """These records get the same answers apart from the others, which a primitive with a state does not give."""
    problems = trace.problems.pick(np.array(picked))
    for row in np.flatnonzero(~rows.equal(trace.answer[picked], engine.answers(problems))).tolist():
        names = engine.names.words(problems.chains[row])
        used = {call.primitive.name for name in names for call in engine.rules.transformations[name]}
        raise PluginError(
            f"the chain {' '.join(names)[:200]} gives two answers for "
            f"{quote(' '.join(engine.atoms.words(problems.elements[row])))}: a primitive is random, keeps a state "
            f"between calls, or looks at other records; run `alchemy plugins check {' '.join(sorted(used))}`"
        )


def check_edit(engine: Engine, edits: Edits, trace: Trace, steps: Sequence[int]) -> None:
    """The edit makes the same changes of a draft, in whatever order its records stand."""
    for step in sorted({*steps[:_STEPS], *steps[-1:]}):
        numbers = np.arange(max(2, min(_DRAFTED, _DRAFTED_ATOMS // trace.states[step].shape[1])))
        changes = set()
        draws = 0
        for turn in range(_REPEATS):
            order = np.roll(numbers, turn)
            elements = trace.states[step][order % len(trace)]
            keys = keyed.hashed(0, order)
            before = _global_state()
            draft = replace(drafted(engine, step, elements, elements, keys), hit=order % 8 > 0)
            changes.add(np.roll(_outcomes(call_edit(engine, edits, draft)), -turn).tobytes())
            draws += _global_state() != before
        if len(changes) > 1 or draws == _REPEATS:
            raise PluginError(
                f"the edit {edits.edit.name} is random, keeps a state or looks at other records, so its records could "
                f"not be made again; draw with step.random() or step.integers(n){definition_line(edits.edit)}"
            )


def _outcomes(change: Change) -> keyed.Hashes:
    """A hash of what happens to each record."""
    flags = np.full((len(change.where), 1), change.carried + 2 * change.hidden + 4 * change.swapped)
    cells = np.hstack([flags, *(elements for elements in (change.shown, change.retracted) if elements is not None)])
    return rows.keys(np.where(change.where[:, None], cells, PAD))


def _global_state() -> object:
    _, words, place, *_ = np.random.get_state()
    return random.getstate(), np.asarray(words).tobytes(), place
