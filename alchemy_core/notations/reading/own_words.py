"""Telling a trace with mistakes from one in the model's own words, whose steps cannot be found.

A trace that has only the template's words and atoms is always in the template's form, however wrong it is. One with
other words is so only if its steps are still plain to see.
"""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from alchemy_core.api.templates import ANSWER
from alchemy_core.arrays import columns, render
from alchemy_core.arrays.rows import Mask
from alchemy_core.engine.problems import Trace, Working
from alchemy_core.notations.codec import Codec
from alchemy_core.notations.reading.lexing import ATOM, FOREIGN, MARKER, NAME, RETRACTION, STRAY, Lexer
from alchemy_core.notations.reading.outline import Found, Plan

NONE, IF_MISSIZED, CERTAIN = range(3)

_RUN = re.compile(f"[{ATOM}{STRAY}]*{ATOM}[{ATOM}{STRAY}]*")


def outside_working(outline: str, found: Found) -> str:
    """An outline with a space in place of each working, which is free text."""
    parts, cursor = [], 0
    for start, stop in found.working.values():
        parts.append(outline[cursor:start])
        cursor = stop
    return " ".join([*parts, outline[cursor:]])


def sign(outline: str, found: Found, plan: Plan) -> int:
    """Whether an outline shows own words for `CERTAIN`, or only if some step lacks an element of the true length."""
    text = outside_working(outline, found)
    reasoning = text.rpartition(MARKER)[0] if MARKER in text else text
    if not found.is_framed and (FOREIGN in outline or STRAY in outline):
        return CERTAIN
    if FOREIGN not in reasoning and STRAY not in reasoning:
        return NONE
    if len(_RUN.findall(reasoning)) > plan.runs + reasoning.count(RETRACTION):
        return CERTAIN
    if FOREIGN not in reasoning:
        return NONE
    lacks_names = NAME not in outline and any(item.kind == "names" for item in plan.items)
    return IF_MISSIZED if found.elements and MARKER in outline and not lacks_names else CERTAIN


def in_working(lexer: Lexer, written: Sequence[list[str]], truth: Working) -> Mask:
    """Working that has a word which the true one lacks, and is not just the true one with some words changed."""

    def is_reworded(words: list[str], true_text: str) -> bool:
        true_words = lexer.words(true_text)
        others = set(words).difference(true_words) if len(words) != len(true_words) else ()
        return any(lexer.class_of(word) == FOREIGN and not word.isdigit() for word in others)

    return np.fromiter(map(is_reworded, written, [""] * len(written) if truth is None else truth), bool, len(written))


def without_restated_input(codec: Codec, trace: Trace, outputs: pa.Array) -> pa.Array:
    """Drop a first line such as `Start: A B C` from published outputs that have more lines than their template."""
    layout = codec.layout(trace.depth)
    breaks = sum(part.count("\n") for part in layout.parts if isinstance(part, str))
    if not layout.parts or (columns.numbers(pc.count_substring(outputs, "\n")) <= breaks).all():
        return outputs

    def shortened(text: str, element: str) -> str:
        first, _, rest = text.strip().partition("\n")
        lines = sum(bool(line.strip()) for line in rest.rpartition(ANSWER)[0].split("\n"))
        label, found, tail = first.rpartition(element)
        is_input = found and not tail.strip("*`. \r") and not any(name in label for name in codec.speller.tokens)
        is_whole = not label.strip("*` ") or label.split()[-1] not in codec.engine.atoms.numbers
        return rest if is_input and is_whole and lines > breaks else text

    inputs = render.texts((codec.speller.element(trace.problems.elements),), len(trace))
    return columns.strings(map(shortened, outputs.to_pylist(), inputs))
