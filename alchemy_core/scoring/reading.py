"""Reading a model's own trace by the template's layout, forgiving the words between its elements."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from alchemy_core.api.templates import ANSWER, THINK, UNKNOWN
from alchemy_core.arrays import rows
from alchemy_core.arrays.rows import Mask, Numbers, Rows
from alchemy_core.arrays.tokens import tokenize, windows
from alchemy_core.engine.core import Engine, Trace
from alchemy_core.engine.layout import Slot

MALFORMED = ("empty", "no_answer_marker", "several_answer_markers", "foreign_tokens", "wrong_length")


@dataclass(frozen=True)
class Reading:
    """The element that the model gave at each step that the template shows; empty where it gave none."""

    states: dict[int, Rows]
    malformed: dict[str, Mask]
    """Each output has at most one kind: the first that applies."""


def read_outputs(engine: Engine, trace: Trace, outputs: pa.Array) -> Reading:
    tokens = tokenize(pc.replace_substring(outputs, ANSWER, f" {ANSWER} "))
    numbers = tokens.numbers(engine.vocabulary)
    is_atom = (numbers >= 0) & (numbers < engine.atoms)
    starts, ends = tokens.offsets[:-1], tokens.offsets[1:]
    is_marker = tokens.flags([ANSWER])
    markers = tokens.tally(is_marker)
    marker_places = np.append(np.flatnonzero(is_marker), 0)
    last_marker = marker_places[markers.cumsum() - 1]
    answer_starts = np.where(markers > 0, last_marker + 1, starts)
    trace_ends = np.where(markers > 0, last_marker, ends)
    next_atom, next_other = _next_flagged(is_atom), _next_flagged(~is_atom)

    def element(step: int, first: Numbers, counts: Numbers) -> Rows:
        # No chain within reach makes an element this long, and one such row would pad all the others.
        return windows(numbers, first, np.where(counts > 8 * trace.states[step].shape[1] + 64, 0, counts))

    layout = engine.layout(trace.depth)
    pieces = layout["reasoning"]
    words = Counter(piece for piece in pieces if isinstance(piece, str))
    is_foreign = ~tokens.flags({*engine.vocabulary.tokens, *words} - {UNKNOWN})
    next_known = _next_flagged(~is_foreign) if is_foreign.any() else None
    like_atoms = [p.kind == "element" if isinstance(p, Slot) else p in engine.rules.alphabet for p in pieces]

    # Where an output has all of the template's separators, each step is looked for between its own two.
    separator = next((word for word, _ in words.most_common() if word not in engine.rules.alphabet), THINK)
    separators = np.append(np.flatnonzero(tokens.flags([separator])), len(numbers))
    upcoming = separators.searchsorted(starts)
    is_cut = separators.searchsorted(trace_ends) - upcoming == words[separator]
    states: dict[int, Rows] = {}
    cursor = starts
    for piece, is_like_atoms, is_followed in zip(pieces, like_atoms, [*like_atoms[1:], False], strict=False):
        limit = np.where(is_cut, np.minimum(separators.take(upcoming, mode="clip"), trace_ends), trace_ends)
        if piece == separator:
            cursor, upcoming = np.where(is_cut, limit + 1, cursor), upcoming + 1
        elif is_like_atoms:
            first = np.minimum(next_atom[cursor], limit)
            cursor = np.minimum(next_other[first], limit)
            if isinstance(piece, str):
                cursor = np.minimum(cursor, first + 1)
                continue
            if is_followed:  # nothing marks where this element ends
                cursor = np.minimum(cursor, first + rows.lengths(trace.states[piece.start]))
            elif next_known is not None:  # an element with a foreign token inside cannot be read
                resumed = next_atom[cursor]
                first = np.where(is_cut & (resumed == next_known[cursor]) & (resumed < limit), cursor, first)
            if piece.start and piece.start not in states:
                states[piece.start] = element(piece.start, first, cursor - first)
    answer_counts = np.where(next_other[answer_starts] >= ends, ends - answer_starts, 0)
    states[trace.depth] = element(trace.depth, answer_starts, answer_counts)

    wanted_markers = layout["output"].count(ANSWER)
    signs = (
        tokens.counts == 0,
        (markers == 0) & (wanted_markers > 0),
        markers > max(1, wanted_markers),
        tokens.tally(is_foreign) > 0,
        np.any([rows.lengths(own) != rows.lengths(trace.states[step]) for step, own in states.items()], axis=0),
    )
    malformed, taken = {}, np.zeros(len(trace), bool)
    for kind, sign in zip(MALFORMED, signs, strict=True):
        malformed[kind], taken = sign & ~taken, taken | sign
    return Reading(dict(sorted(states.items())), malformed)


def _next_flagged(flags: Mask) -> Numbers:
    """For each place, and one past the end, the first flagged place from there on."""
    places = np.append(np.where(flags, np.arange(len(flags)), len(flags)), len(flags))
    return np.minimum.accumulate(places[::-1])[::-1]
