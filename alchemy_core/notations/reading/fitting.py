"""How well labels agree with what some rules make of their prompts."""

from enum import IntEnum

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cpdist

from alchemy_core.arrays import columns, rows
from alchemy_core.arrays.rows import Mask, Numbers
from alchemy_core.arrays.tokens import same_tokens
from alchemy_core.engine.narration import Narration, truthful
from alchemy_core.engine.problems import Trace
from alchemy_core.notations.codec import Codec
from alchemy_core.notations.reading.answers import answer_form
from alchemy_core.notations.reading.outputs import is_told_as, read_outputs
from alchemy_core.spec.model import ChainPool, Spec
from alchemy_core.spec.symbols import MAX_LENGTH


class Fit(IntEnum):
    """What a label says of some rules, from the least to the most."""

    NONE = 0
    """It contradicts them."""
    SILENT = 1
    """It is empty, or has an answer that the edits may have changed in a way that cannot be checked."""
    ANSWER = 2
    """It is the true answer alone, or has it after reasoning that edits may have changed."""
    EDITED = 3
    """It is the true output, with changes that the edits can make."""
    EXACT = 4


def true_answers(codec: Codec, trace: Trace) -> pa.Array:
    """In the published spelling."""
    return columns.to_column(len(trace), [(rows.ALL, (codec.published.element(trace.answer),))])


def fit_of(codec: Codec, trace: Trace, labels: pa.Array) -> Numbers:
    """The `Fit` of each label, which is a whole output, a bare answer, or empty."""
    is_exact = same_tokens(_true_outputs(codec, trace), labels)
    fits = np.where(is_exact, Fit.EXACT, Fit.NONE)
    if len(others := np.flatnonzero(~is_exact)):
        fits[others] = _inexact_fit(codec, trace.pick(others), columns.take(labels, others))
    return fits


def nearness(codec: Codec, trace: Trace, outputs: pa.Array) -> NDArray[np.float64]:
    """Highest for an output that the codec could have written, and then for one with few characters to change.

    Between codecs that write the same, one that may leave steps out is nearer, as it excuses more.
    """
    changes = cpdist(outputs.to_pylist(), _true_outputs(codec, trace).to_pylist(), scorer=Levenshtein.distance)
    fits = fit_of(codec, trace, outputs)
    return np.where(fits >= Fit.EDITED, fits, codec.has_gaps(trace) / 2 - changes.astype(np.float64))


def _true_outputs(codec: Codec, trace: Trace) -> pa.ChunkedArray:
    return codec.table(truthful(trace), ["output"])["output"]


def _inexact_fit(codec: Codec, trace: Trace, labels: pa.Array) -> Numbers:
    form, effects = answer_form(codec), codec.effects(trace)
    bare = columns.strings(" ".join(form.atoms(label.strip())) for label in labels.to_pylist())
    has_answer = same_tokens(bare, true_answers(codec, trace))
    is_silent = columns.is_empty(pc.utf8_trim_whitespace(labels))
    is_edited = np.zeros(len(trace), bool)
    if codec.rules.edits:
        reading = read_outputs(codec, trace, labels)
        has_answer |= rows.equal(reading.narration.answer, trace.answer)
        is_edited = _is_edited(codec, trace, reading.narration, reading.reasoning)
        if effects.carries:
            is_unchecked = effects.invents or codec.rules.template.per_record
            is_silent |= is_unchecked | ~columns.is_empty(bare)
    fits = np.select([is_edited, has_answer, is_silent], [Fit.EDITED, Fit.ANSWER, Fit.SILENT], Fit.NONE)
    return np.where(_is_asked(codec.engine.spec, trace), fits, Fit.NONE)


def _is_edited(codec: Codec, trace: Trace, told: Narration, reasoning: pa.Array) -> Mask:
    """Whether the label is what the codec writes for some changes of the kinds that its edit declares."""
    effects = codec.effects(trace)
    is_near = np.ones(len(trace), bool)
    state, elements, working = trace.states[0], trace.states[:1], trace.working[:1]
    for step in range(1, trace.depth + 1):
        due, due_working = trace.states[step], trace.working[step]
        if effects.carries:
            due, due_working = codec.engine.step(trace.problems, step, state, lenient=True)
            is_near &= rows.lengths(due) > 0
            due = rows.choose(is_near, due, trace.states[step])
        shown = rows.choose(rows.lengths(told.elements[step]) > 0, told.elements[step], due)
        if not effects.invents:
            width = max(shown.shape[1], due.shape[1])
            changed = (rows.widened(shown, width) != rows.widened(due, width)).sum(axis=1)
            is_near &= (rows.lengths(shown) == rows.lengths(due)) & (changed <= effects.shows_wrong)
        state = shown if effects.carries else due
        elements.append(shown)
        working.append(due_working)
    hidden, retracted = told.hidden if effects.hides else None, told.retracted if effects.retracts else {}
    edited = Narration(trace.problems, elements, working, state, hidden, retracted)
    return is_near & rows.equal(told.answer, state) & is_told_as(codec, edited, reasoning)


def has_noise(spec: Spec) -> bool:
    return any(split.noise for split in spec.splits.values())


def _is_asked(spec: Spec, trace: Trace) -> Mask:
    """Noise can turn a prompt into another one that the rules can answer, but only into a smaller one."""
    components = [component for split in spec.splits.values() for component in split.components]
    if not (has_noise(spec) and components):
        return np.ones(len(trace), bool)
    lengths = [
        length
        for part in components
        if trace.depth in (part.chains.depths if isinstance(part.chains, ChainPool) else map(len, part.chains))
        for elements in part.elements
        for length in ((elements.own.lengths or range(MAX_LENGTH + 1)) if elements.own else [len(elements.positions)])
    ]
    return np.isin(rows.lengths(trace.problems.elements), lengths)
