"""Functions whose callers in other folders are moving to the methods that they call. Nothing new may use them."""

from collections.abc import Mapping

import pyarrow as pa

from alchemy_core.plugin import ANSWER, Draft
from alchemy_core.records.chains.chain_edits import Effects, make_draft
from alchemy_core.records.chains.engine import Engine
from alchemy_core.records.chains.problems import Trace
from alchemy_core.records.reading.answer_forms import AnswerForm
from alchemy_core.records.reading.trace_reader import Reading, TraceReader
from alchemy_core.records.sampling.space import Space, number_choices
from alchemy_core.records.tasks.task_engine import TaskEngine
from alchemy_core.records.text.codec import Codec
from alchemy_core.records.text.explanations import trace_form
from alchemy_core.records.text.layout import Layout
from alchemy_core.records.text.speller import Speller
from alchemy_core.spec import Edits, Elements, Spec
from alchemy_core.utils.arrays import keyed
from alchemy_core.utils.arrays.keyed import Hashes
from alchemy_core.utils.arrays.rows import Mask, Rows
from alchemy_core.utils.arrays.vocabulary import Vocabulary


def drafted(engine: Engine, step: int, elements: Rows, truth: Rows, draws: Hashes) -> Draft:
    return make_draft(engine, step, elements, truth, draws)


def effects_of(engine: Engine, edits: Edits, states: Mapping[int, Rows]) -> Effects:
    return Effects.on_elements(engine, edits, states)


def element_space(elements: Elements, atoms: Vocabulary, seed: int) -> Space:
    order = keyed.key(seed, "elements", len(elements.positions))
    return Space(number_choices(atoms, elements.positions), elements.part, order)


def engines_of(*specs: Spec) -> list[TaskEngine]:
    return TaskEngine.all_in(*specs)


def task_effects(engine: TaskEngine) -> Effects:
    return engine.effects


def answer_form(codec: Codec) -> AnswerForm:
    return AnswerForm.of_codec(codec)


def after_marker(label: str) -> str:
    """The answer of a label whose notation is unknown."""
    return label.rpartition(ANSWER)[2].partition("</answer>")[0].strip()


def joined_output(codec: Codec, records: pa.Table) -> pa.ChunkedArray:
    return codec.joined_output(records)


def read_traces(codec: Codec, trace: Trace, reasonings: pa.Array, is_true: Mask) -> Reading:
    return TraceReader(codec).read(trace, reasonings, is_true)


def squashed(text: str) -> str:
    return "".join(text.split())


def reasoning_of(label: str) -> str:
    return label.rpartition(ANSWER)[0].strip()


def reply_form(speller: Speller, layout: Layout) -> str:
    spelling = speller.spelling
    lines = [
        "The input gives an element, and then transformations. Apply them from left to right.",
        f"Where it has no {spelling.think}, reply in this form: {trace_form(spelling, None)}",
    ]
    form = trace_form(spelling, layout)
    if "{instruction}" not in spelling.input:
        lines[1:] = [f"Reply in this form, shown for three steps: {form}"]
    elif layout.parts:
        lines.append(f"After {spelling.think}, reply in this form, shown for three steps: {form}")
    return "\n".join(lines)
