"""A short cut for the usual mistakes of a trained model: its reasoning has the true shape, but other atoms or names.

Such outputs are read all at once, to the same effect as by the template's pattern.

A shape has a class for each word. All atoms are of one class, and so are all transformations. Any other word is a
class of its own, by its code among the words of the outputs.
"""

from collections.abc import Mapping, Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from alchemy_core.records.chains.problems import Trace
from alchemy_core.records.text.codec import Codec
from alchemy_core.records.text.layout import Layout
from alchemy_core.utils.arrays import rows
from alchemy_core.utils.arrays.rows import Mask, Numbers, Rows
from alchemy_core.utils.arrays.tokens import tokenize


class _WordClass(IntEnum):
    """The classes that are not a word's own code."""

    ATOM = -1
    TRANSFORMATION = -2
    IN_NO_OUTPUT = -3


class _Shape(NamedTuple):
    """The shape of the true reasoning of records whose elements are equally long."""

    classes: list[int]
    element_starts: dict[int, int]
    """By step, the place of the first word of its element."""


def read_true_shapes(codec: Codec, trace: Trace, reasonings: pa.Array) -> tuple[Mask, list[Rows]]:
    """Which outputs have the true shape; and by step their elements, with the true ones for all other outputs."""
    layout = codec.layout(trace.depth)
    has_shape = np.zeros(len(trace), bool)
    elements = list(trace.states)
    if not _has_only_single_words(codec, layout):
        return has_shape, elements

    tokens = tokenize(reasonings)
    codes = {word: code for code, word in enumerate(tokens.words)}
    atom_of_code = codec.engine.atoms.lookup(tokens.words)
    class_of_code = np.where(atom_of_code >= 0, _WordClass.ATOM.value, np.arange(len(codes)))
    class_of_code[[codes[token] for token in codec.speller.tokens if token in codes]] = _WordClass.TRANSFORMATION

    lengths = np.stack([rows.lengths(state) for state in trace.states], axis=1)
    for group in _group_equal_rows(lengths):
        true_lengths = lengths[group[0]].tolist()
        shape = _true_shape(layout, true_lengths, codes)

        candidates = group[tokens.counts[group] == len(shape.classes)]
        words = tokens.codes[tokens.offsets[candidates, None] + np.arange(len(shape.classes))]
        fits = (class_of_code[words] == shape.classes).all(axis=1)
        places = candidates[fits]
        words = words[fits]

        has_shape[places] = True
        for step, start in shape.element_starts.items():
            if elements[step] is trace.states[step]:
                elements[step] = elements[step].copy()
            length = true_lengths[step]
            elements[step][places, :length] = atom_of_code[words[:, start : start + length]]
    return has_shape, elements


def _has_only_single_words(codec: Codec, layout: Layout) -> bool:
    """Whether each atom, transformation and word of the template is a word of its own, and all are on one line."""
    if codec.spelling.join != " " or codec.rules.arguments:
        return False
    return not (layout.has_line_breaks or layout.touching or layout.kinds & {"working", "filler"})


def _group_equal_rows(matrix: Rows) -> list[Numbers]:
    places = np.arange(len(matrix))
    if rows.is_constant(matrix):
        return [places]
    return [places[picked] for _, picked in rows.groups(rows.keys(matrix))]


def _true_shape(layout: Layout, lengths: Sequence[int], codes: Mapping[str, int]) -> _Shape:
    """The shape of a layout, where the element of each step has one of these lengths."""
    depth = len(lengths) - 1
    kind_that_is_read = "after" if "after" in layout.kinds else "before"

    classes: list[int] = []
    element_starts: dict[int, int] = {}
    for part in layout.parts:
        if isinstance(part, str):
            classes += [codes.get(word, _WordClass.IN_NO_OUTPUT) for word in part.split()]
        elif part.element is not None:
            if part.kind == kind_that_is_read and 0 < part.element < depth:
                element_starts.setdefault(part.element, len(classes))
            classes += [_WordClass.ATOM] * lengths[part.element]
        elif part.kind == "applied":
            classes.append(_WordClass.TRANSFORMATION)
        else:
            classes += [_WordClass.TRANSFORMATION] * (depth - part.place)
    return _Shape(classes, element_starts)
