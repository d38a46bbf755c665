"""Asking an edit which steps of a task it changes, and how."""

import numpy as np

from alchemy_core.plugin import Change, Draft
from alchemy_core.records.chains.chain_edits import call_edit
from alchemy_core.records.chains.engine import Engine
from alchemy_core.spec import Spec, Split, TaskSettings
from alchemy_core.utils.arrays import keyed
from alchemy_core.utils.arrays.keyed import Hashes


def change_at(spec: Spec, split: Split, settings: TaskSettings, step: int, streams: Hashes) -> Change:
    """The change that a task's edit makes at one step, of records that have these random streams.

    A step of a task is no element, so the edit is shown one atom for the right step and another for a wrong one.
    """
    edits = settings.rules.edits
    assert edits is not None

    right = np.zeros((len(streams), 1), np.int64)
    wrong = right + 1
    hit = keyed.chance(keyed.hashed(streams, np.array([step])), edits.p)
    record_hit = keyed.chance(keyed.hashed(streams, np.array([0])), edits.p)

    engine = Engine(spec, split)
    change = call_edit(engine, edits, Draft(step, right, wrong, hit, record_hit, streams))

    for elements in (change.shown, change.retracted):
        if elements is None:
            continue
        if elements is not wrong:
            raise engine.error(("edits",), f"{edits.edit.name} makes elements of its own, which a task does not have")
        if not settings.task.makes_mistakes:
            message = f"a wrong step takes a task with rules that have `mistake`, and {settings.task.name} has none"
            raise engine.error(("edits",), message)
    return change
