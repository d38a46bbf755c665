"""Whether the traces of chains that differ from the truth may be edited ones. No index says which edits they have."""

from collections import Counter

import numpy as np
import pyarrow as pa

from alchemy_core.check.validation.scan.joined_fields import has_right_prompt
from alchemy_core.check.validation.scan.texts import same_texts
from alchemy_core.evaluate import Steps, judge_chain_records
from alchemy_core.records import Codec, Trace, TraceReader
from alchemy_core.utils.arrays import rows
from alchemy_core.utils.arrays.rows import Mask, Numbers


def is_explained_by_edit(codec: Codec, trace: Trace, records: pa.Table) -> Mask:
    """Which of these wrong records the rules' edit can have made, by what that edit declares of itself.

    The reasoning may be any in the template's words. The answer is the true one, unless the edit carries mistakes on.
    """
    is_editable = _is_editable(codec, trace, records)
    if not is_editable.any():
        return is_editable

    steps = judge_chain_records(codec, trace, records)
    is_explained = steps.outputs.right & ~steps.has_foreign_words
    if codec.effects(trace).carries:
        answer_follows = steps.flags.follows[-1]
        is_explained |= answer_follows | codec.rules.template.per_record
    return is_editable & is_explained


def count_seeming_edits(codec: Codec, trace: Trace, records: pa.Table) -> Counter[str]:
    """How many of these wrong records look as if each built-in edit had made them. This is only for a hint."""
    is_editable = _is_editable(codec, trace, records)
    if codec.rules.template.per_record or not is_editable.any():
        return Counter()

    steps = judge_chain_records(codec, trace, records)
    flags = steps.flags
    has_right_answer = steps.outputs.right
    answer_follows = flags.follows[-1]
    has_wrong_step = (flags.shown & ~flags.right)[:-1].any(axis=0)
    has_retry = flags.retried.any(axis=0)
    has_gap = flags.left_out.any(axis=0)
    is_garbled = ~steps.in_form & ~steps.has_foreign_words
    wrong_atoms = _most_wrong_atoms(codec, trace, steps)

    looks_like = {
        "carry": ~has_right_answer & has_wrong_step & answer_follows,
        "retry": has_right_answer & steps.reasoning_right & has_retry,
        "skip": has_right_answer & ~has_wrong_step & ~has_retry & has_gap,
        "slip": has_right_answer & (wrong_atoms == 1),
        "swap": has_right_answer & ((wrong_atoms > 1) | is_garbled),
    }
    return Counter({edit: int((is_editable & is_alike).sum()) for edit, is_alike in looks_like.items()})


def _is_editable(codec: Codec, trace: Trace, records: pa.Table) -> Mask:
    """Which records have steps to edit, the right prompt, and an output that joins their reasoning and answer."""
    shows_steps = bool(codec.shown(trace.depth))
    is_joined = same_texts(records["output"], codec.joined_output(records))
    return has_right_prompt(codec, trace, records) & is_joined & shows_steps


def _most_wrong_atoms(codec: Codec, trace: Trace, steps: Steps) -> Numbers:
    """At how many positions the worst element of each trace differs from the true one."""
    reading = TraceReader(codec).read(trace, steps.outputs.reasonings, np.zeros(len(trace), bool))
    most = np.zeros(len(trace), np.int64)
    for shown, true in zip(reading.elements, trace.states, strict=True):
        width = max(shown.shape[1], true.shape[1])
        is_wrong = rows.widened(shown, width) != rows.widened(true, width)
        most = np.maximum(most, is_wrong.sum(axis=1))
    return most
