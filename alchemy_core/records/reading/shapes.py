"""A short cut for the usual mistakes of a trained model: its reasoning has the true shape, but other atoms or names.

Such outputs are read all at once, to the same effect as by the template's pattern.
"""

import numpy as np
import pyarrow as pa

from alchemy_core.records.chains.problems import Trace
from alchemy_core.records.text.codec import Codec
from alchemy_core.records.text.layout import Layout
from alchemy_core.utils.arrays import rows
from alchemy_core.utils.arrays.rows import Mask, Rows
from alchemy_core.utils.arrays.tokens import tokenize

_ATOM = -1
_NAME = -2
_ABSENT = -3


def read_true_shapes(codec: Codec, trace: Trace, reasonings: pa.Array) -> tuple[Mask, list[Rows]]:
    """Which outputs have the true shape; and by step their elements, with the true ones for all other outputs."""
    layout = codec.layout(trace.depth)
    has_shape = np.zeros(len(trace), bool)
    elements = list(trace.states)
    if not _is_plain(codec, layout):
        return has_shape, elements
    tokens = tokenize(reasonings)
    atoms = codec.engine.atoms.lookup(tokens.words)
    codes = {word: code for code, word in enumerate(tokens.words)}
    classes = np.where(atoms >= 0, _ATOM, np.arange(len(atoms)))
    classes[[codes[name] for name in codec.speller.tokens if name in codes]] = _NAME

    lengths = np.stack([rows.lengths(state) for state in trace.states], axis=1)
    alike = [rows.ALL] if rows.is_constant(lengths) else [picked for _, picked in rows.groups(rows.keys(lengths))]
    for picked in alike:
        places = np.arange(len(trace))[picked]
        sizes = lengths[places[0]].tolist()
        shape, starts = _shape(layout, sizes, codes)
        places = places[tokens.counts[places] == len(shape)]
        written = tokens.codes[tokens.offsets[places, None] + np.arange(len(shape))]
        fits = (classes[written] == shape).all(axis=1)
        places = places[fits]
        written = written[fits]
        has_shape[places] = True
        for step, start in starts.items():
            if elements[step] is trace.states[step]:
                elements[step] = elements[step].copy()
            elements[step][places, : sizes[step]] = atoms[written[:, start : start + sizes[step]]]
    return has_shape, elements


def _is_plain(codec: Codec, layout: Layout) -> bool:
    """Whether each atom, transformation and word of the template is a word of its own, on one line."""
    has_lines = any("\n" in part for part in layout.parts if isinstance(part, str))
    has_other_text = bool(layout.kinds & {"working", "filler"} or codec.rules.arguments)
    return codec.spelling.join == " " and not (has_lines or has_other_text or layout.touching)


def _shape(layout: Layout, sizes: list[int], codes: dict[str, int]) -> tuple[list[int], dict[int, int]]:
    """The class of each word of the true reasoning, and where each step's element begins."""
    depth = len(sizes) - 1
    wanted = "after" if "after" in layout.kinds else "before"
    shape: list[int] = []
    starts: dict[int, int] = {}
    for part in layout.parts:
        if isinstance(part, str):
            shape += [codes.get(word, _ABSENT) for word in part.split()]
        elif part.element is not None:
            if part.kind == wanted and 0 < part.element < depth:
                starts.setdefault(part.element, len(shape))
            shape += [_ATOM] * sizes[part.element]
        else:
            shape += [_NAME] * (1 if part.kind == "applied" else depth - part.place)
    return shape, starts
