"""Judging edited traces where no index says which edits a record should have."""

from collections import Counter

import numpy as np
import pyarrow as pa

from alchemy_core.arrays import columns, rows
from alchemy_core.arrays.rows import Mask, Numbers, Rows
from alchemy_core.engine.narration import truthful
from alchemy_core.engine.problems import Trace
from alchemy_core.notations.codec import Codec
from alchemy_core.notations.reading.fields import has_right_prompt, joined_output
from alchemy_core.notations.reading.outputs import MALFORMED, Reading, read_outputs
from alchemy_core.validation.verdicts import equal

EDITED = "an edited trace"
"""Why a record may be left open: only its index says which edits it should have."""
_FOREIGN = MALFORMED.index("foreign_tokens")


def may_be_edited(codec: Codec, trace: Trace, records: pa.Table) -> Mask:
    """Which of these records, all unlike the truth, the rules' edit explains by what it declares.

    Its reasoning may be any that can be read, and its answer is true unless the edit carries mistakes on.
    """
    is_sound, carries = _is_sound(codec, trace, records), codec.effects(trace).carries
    if not is_sound.any():
        return is_sound
    is_true = equal(records["answer"], codec.table(truthful(trace), ["answer"])["answer"])
    if codec.rules.template.per_record:  # its reasoning cannot be read back
        return is_sound if carries else is_sound & is_true
    reading = read_outputs(codec, trace, columns.whole(records["output"]))
    is_explained: Mask = is_true & (reading.malformed != _FOREIGN)
    if carries:
        is_explained |= ~is_true & _answer_follows(codec, trace, reading)
    return is_sound & is_explained


def seeming_edits(codec: Codec, trace: Trace, records: pa.Table) -> Counter[str]:
    """For a hint on wrong records: how many look as if each of the usual edits had made them."""
    is_sound = _is_sound(codec, trace, records)
    if codec.rules.template.per_record or not is_sound.any():
        return Counter()
    reading = read_outputs(codec, trace, columns.whole(records["output"]))
    told = reading.narration
    hidden = np.zeros((len(trace), trace.depth + 1), bool) if told.hidden is None else told.hidden
    wrong = [_distance(told.elements[step], trace.states[step]) * ~hidden[:, step] for step in reading.element_steps]
    most_wrong = np.max(wrong, axis=0)
    has_retry = np.any([rows.lengths(retracted) > 0 for retracted in told.retracted.values()], axis=0)
    is_right = rows.equal(told.answer, trace.answer)
    looks = {
        "carry": ~is_right & (most_wrong > 0) & _answer_follows(codec, trace, reading),
        "retry": is_right & (most_wrong == 0) & has_retry,
        "skip": is_right & (most_wrong == 0) & ~has_retry & hidden.any(axis=1),
        "slip": is_right & (most_wrong == 1),
        "swap": is_right & (most_wrong > 1) & (reading.malformed != _FOREIGN),
    }
    return Counter({name: int((is_sound & flags).sum()) for name, flags in looks.items()})


def _is_sound(codec: Codec, trace: Trace, records: pa.Table) -> Mask:
    """Whether there are steps to edit, and the prompt and the joins are right."""
    is_joined = equal(records["output"], joined_output(codec, records))
    return has_right_prompt(codec, trace, records) & is_joined & bool(codec.shown(trace.depth))


def _distance(shown: Rows, truth: Rows) -> Numbers:
    """At how many positions the elements differ."""
    width = max(shown.shape[1], truth.shape[1])
    differences: Numbers = (rows.widened(shown, width) != rows.widened(truth, width)).sum(axis=1)
    return differences


def _answer_follows(codec: Codec, trace: Trace, reading: Reading) -> Mask:
    """Whether the rest of the chain leads from the last element that is shown to the answer that is given."""
    told, last_shown = reading.narration, reading.element_steps[-1]
    state = told.elements[last_shown]
    is_element = (rows.lengths(state) > 0) & (state >= rows.PAD).all(axis=1)
    state = rows.choose(is_element, state, trace.states[last_shown])
    for step in range(last_shown + 1, trace.depth + 1):
        state = codec.engine.step(trace.problems, step, state, lenient=True).elements
    return is_element & rows.equal(state, told.answer)
