"""Judging edited traces where no index says which edits a record should have."""

from collections import Counter

import numpy as np
import pyarrow as pa

from alchemy_core.check.validation.verdicts import equal
from alchemy_core.evaluate import ChainSolution, Steps, read_outputs
from alchemy_core.records import Codec, Trace, has_right_prompt, joined_output, read_traces
from alchemy_core.utils.arrays import columns, rows
from alchemy_core.utils.arrays.rows import Mask, Numbers

EDITED = "an edited trace"
"""Why a record may be left open: only its index says which edits it should have."""


def may_be_edited(codec: Codec, trace: Trace, records: pa.Table) -> Mask:
    """Which of these records, all unlike the truth, the rules' edit explains by what it declares.

    Its reasoning may be any in the template's words, and its answer is true unless the edit carries mistakes on.
    """
    is_sound = _is_sound(codec, trace, records)
    if not is_sound.any():
        return is_sound
    steps = _steps(codec, trace, records)
    is_explained = steps.outputs.right & ~steps.has_foreign_words
    if codec.effects(trace).carries:
        is_explained |= steps.flags.follows[-1] | codec.rules.template.per_record
    return is_sound & is_explained


def seeming_edits(codec: Codec, trace: Trace, records: pa.Table) -> Counter[str]:
    """For a hint on wrong records: how many look as if each of the usual edits had made them."""
    is_sound = _is_sound(codec, trace, records)
    if codec.rules.template.per_record or not is_sound.any():
        return Counter()
    steps = _steps(codec, trace, records)
    flags = steps.flags
    is_right = steps.outputs.right
    wrong_steps = (flags.shown & ~flags.right)[:-1].sum(axis=0)
    wrong_atoms = _most_wrong_atoms(codec, trace, steps)
    has_retry = flags.retried.any(axis=0)
    is_garbled = ~steps.in_form & ~steps.has_foreign_words
    looks = {
        "carry": ~is_right & (wrong_steps > 0) & flags.follows[-1],
        "retry": is_right & steps.reasoning_right & has_retry,
        "skip": is_right & (wrong_steps == 0) & ~has_retry & flags.left_out.any(axis=0),
        "slip": is_right & (wrong_atoms == 1),
        "swap": is_right & ((wrong_atoms > 1) | is_garbled),
    }
    return Counter({name: int((is_sound & seems).sum()) for name, seems in looks.items()})


def _is_sound(codec: Codec, trace: Trace, records: pa.Table) -> Mask:
    """Whether there are steps to edit, and the prompt and the joins are right."""
    is_joined = equal(records["output"], joined_output(codec, records))
    return has_right_prompt(codec, trace, records) & is_joined & bool(codec.shown(trace.depth))


def _most_wrong_atoms(codec: Codec, trace: Trace, steps: Steps) -> Numbers:
    """At how many positions the worst element of each trace differs from the true one."""
    reading = read_traces(codec, trace, steps.outputs.reasonings, np.zeros(len(trace), bool))
    most = np.zeros(len(trace), np.int64)
    for shown, true in zip(reading.elements, trace.states, strict=True):
        width = max(shown.shape[1], true.shape[1])
        most = np.maximum(most, (rows.widened(shown, width) != rows.widened(true, width)).sum(axis=1))
    return most


def _steps(codec: Codec, trace: Trace, records: pa.Table) -> Steps:
    """What the judge makes of the records' own outputs."""
    solution = ChainSolution(codec, np.arange(len(trace)), trace, ~columns.is_empty(records["reasoning"]))
    ((_, steps),) = solution.judge_steps(read_outputs(solution, columns.whole(records["output"])))
    return steps
