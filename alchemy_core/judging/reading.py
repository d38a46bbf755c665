"""Reading final answers: exactly where an output has the notation's form, and otherwise as a chat reply."""

import re
from typing import get_args, get_type_hints

import numpy as np
import pyarrow as pa

from alchemy_core.arrays import columns
from alchemy_core.arrays.rows import Mask, Numbers
from alchemy_core.errors import AlchemyError
from alchemy_core.judging.chat import Answer, chat_reader, outside_reasoning
from alchemy_core.notations.reading.answers import AnswerForm, after_marker

READ_BY: tuple[str, ...] = get_args(get_type_hints(Answer)["read_by"])


def compile_extract(pattern: str | None) -> re.Pattern[str] | None:
    try:
        return None if pattern is None else re.compile(pattern)
    except (re.error, RecursionError, OverflowError) as error:
        raise AlchemyError(f"--extract is not a regular expression: {error}") from None


def read_answers(
    form: AnswerForm, outputs: pa.Array, cut_off: Mask, extract: re.Pattern[str] | None = None
) -> tuple[pa.Array, Numbers]:
    """Each answer with spaces between its atoms, and its place in `READ_BY`; or nothing, and -1."""
    answers, is_plain = form.plain_answers(outputs)
    is_plain &= ~cut_off & (extract is None)
    read_by = np.full(len(outputs), READ_BY.index("notation"))
    if is_plain.all():
        return answers, read_by
    others = np.flatnonzero(~is_plain)
    found = [
        _extracted(form, text, extract) if extract else read_answer(form, text, cut_off=is_cut)
        for text, is_cut in zip(columns.take(outputs, others).to_pylist(), cut_off[others].tolist(), strict=True)
    ]
    read_by[others] = [READ_BY.index(answer.read_by) if answer else -1 for answer in found]
    texts = columns.strings(" ".join(answer.atoms) if answer else "" for answer in found)
    return columns.merged(len(outputs), [(np.arange(len(outputs)), answers), (others, texts)]), read_by


def read_answer(form: AnswerForm, text: str, *, cut_off: bool = False) -> Answer | None:
    if not form.alphabet:
        return _any_text(text, cut_off)
    reader, slots = chat_reader(form), form.slots(text)
    if slots is None or form.offers_several(text) or (cut_off and not slots.is_marked):
        return reader.read(text, cut_off=cut_off)
    atoms = form.atoms(slots.answer)
    if form.has_tag and (slots.rest or not atoms):  # a chat model's own tags, and what follows may take them back
        answer = reader.read(text, cut_off=cut_off)
        return Answer(atoms, "notation") if answer and answer.atoms == atoms else answer
    if atoms:
        return Answer(atoms, "notation")
    if slots.is_marked and (atoms := reader.elements.whole(slots.answer, strays=True)):
        return Answer(atoms, "declared")
    return reader.read(text, cut_off=cut_off)


def _any_text(text: str, cut_off: bool) -> Answer | None:
    """For a task that judges answers itself: all that follows the last marker, or else the whole output."""
    answer, markers = after_marker(outside_reasoning(text) if "</think>" in text else text)
    return Answer((answer,), "notation") if answer and (markers or not cut_off) else None


def _extracted(form: AnswerForm, text: str, extract: re.Pattern[str]) -> Answer | None:
    """The last match: its first group that matched, or else all of it."""
    matches = [match for match in extract.finditer(text) if match[0]]
    if not matches:
        return None
    found = next((group for group in matches[-1].groups() if group is not None), matches[-1][0])
    if not form.alphabet:
        return Answer((found.strip(),), "extract") if found.strip() else None
    atoms = form.atoms(found.strip()) or chat_reader(form).elements.whole(found, strays=True)
    return Answer(atoms, "extract") if atoms else None
