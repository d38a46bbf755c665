"""Recognising edited traces by their looks, where no index says which edits a record should have."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from alchemy_core.api.templates import ANSWER, THINK
from alchemy_core.arrays import columns, rows
from alchemy_core.arrays.rows import Mask, Numbers, Rows
from alchemy_core.engine.narration import Narration
from alchemy_core.engine.problems import Trace
from alchemy_core.notations.codec import Codec, parse_pattern
from alchemy_core.notations.outputs import MALFORMED, read_outputs
from alchemy_core.validation.verdicts import equal

EDITS = ("carry", "retry", "skip", "slip", "swap", "unread")
"""The last is for a template for each record, whose reasoning cannot be read back."""


def recognise_edits(codec: Codec, trace: Trace, records: pa.Table) -> Numbers:
    """For records that differ from the truth, the first of `EDITS` that would explain each, or -1."""
    if not codec.shown(trace.depth):
        return np.full(len(records), -1)
    is_sound = _has_right_prompt(codec, trace, records) & equal(records["output"], joined_output(codec, records))
    if codec.rules.template.per_record:
        return np.where(is_sound & bool(codec.rules.edits), EDITS.index("unread"), -1)
    reading = read_outputs(codec, trace, columns.whole(records["output"]))
    told, steps = reading.narration, reading.element_steps
    hidden = np.zeros((len(trace), trace.depth + 1), bool) if told.hidden is None else told.hidden
    wrong_atoms = np.array([_distance(told.elements[step], trace.states[step]) * ~hidden[:, step] for step in steps])
    most_wrong = wrong_atoms.max(axis=0)
    has_retry = np.zeros(len(trace), bool)
    for retracted in told.retracted.values():
        has_retry |= rows.lengths(retracted) > 0
    is_right = rows.equal(told.answer, trace.answer)
    is_carried = (most_wrong > 0) & _answer_follows(codec, trace, told, steps[-1])
    # Unless edits are expected, true elements in other words are a sign of another template.
    is_readable = reading.malformed != MALFORMED.index("foreign_tokens")
    may_be_anothers = is_readable & ((most_wrong > 0) | bool(codec.rules.edits))
    looks = (
        is_carried & ~is_right,
        is_right & has_retry & (most_wrong == 0),
        is_right & hidden.any(axis=1) & (most_wrong == 0),
        is_right & (most_wrong == 1),
        is_right & may_be_anothers,
    )
    return np.where(is_sound, np.select(looks, range(len(looks)), -1), -1)


def joined_output(codec: Codec, records: pa.Table) -> pa.ChunkedArray:
    """The outputs that the fields `reasoning` and `answer` make."""
    values = {
        "reasoning": records["reasoning"],
        "answer": pc.replace_substring(records["answer"], " ", codec.spelling.join),
    }

    def filled(pattern: str) -> pa.ChunkedArray:
        parts = []
        for constant, name in parse_pattern(pattern):
            parts += [columns.scalar(constant), values[name]] if name else [columns.scalar(constant)]
        return pc.binary_join_element_wise(*parts, columns.scalar(""))

    has_reasoning = pc.not_equal(records["reasoning"], columns.scalar(""))
    return pc.if_else(has_reasoning, filled(codec.spelling.output), filled(codec.spelling.direct_output))


def _has_right_prompt(codec: Codec, trace: Trace, records: pa.Table) -> Mask:
    """An edit may leave no reasoning, and the prompt then asks for none."""
    has_reasoning = columns.mask(pc.not_equal(records["reasoning"], columns.scalar("")))
    is_right = np.zeros(len(records), bool)
    for thinks, instruction in ((True, THINK), (False, ANSWER)):
        prompts = columns.to_column(len(trace), [(rows.ALL, codec.prompt(trace.problems, thinks=thinks))])
        has_instruction = columns.mask(pc.equal(records["instruction"], columns.scalar(instruction)))
        is_right |= (has_reasoning == thinks) & has_instruction & equal(records["input"], prompts)
    return is_right


def _distance(shown: Rows, truth: Rows) -> Numbers:
    """At how many positions the elements differ."""
    width = max(shown.shape[1], truth.shape[1])
    differences: Numbers = (rows.widened(shown, width) != rows.widened(truth, width)).sum(axis=1)
    return differences


def _answer_follows(codec: Codec, trace: Trace, told: Narration, last_shown: int) -> Mask:
    """Whether the rest of the chain leads from the last element that is shown to the answer that is given."""
    state = told.elements[last_shown]
    is_element = (rows.lengths(state) > 0) & (state >= rows.PAD).all(axis=1)
    state = rows.choose(is_element, state, trace.states[last_shown])
    for step in range(last_shown + 1, trace.depth + 1):
        state = codec.engine.step(trace.problems, step, state, lenient=True).elements
    return is_element & rows.equal(state, told.answer)
