"""Noise on plain lines. Few tokens are hit, so the bytes between them are copied as they stand.

The result is that of `notations.noise`, which takes any records apart and writes them again.
"""

from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from alchemy_core.api.templates import UNKNOWN
from alchemy_core.arrays import columns, keyed
from alchemy_core.arrays.keyed import Hashes
from alchemy_core.arrays.rows import Numbers
from alchemy_core.files.plain import PlainLines, cut
from alchemy_core.files.shapes import RECORDS
from alchemy_core.notations.noise import PROMPT_FIELDS
from alchemy_core.spec.model import Noise
from alchemy_core.spec.schema import NOISE_MODES

_NEW_TEXTS = {"insert": f"{UNKNOWN} ", "delete": "", "modify": UNKNOWN}
_INSERT, _DELETE = NOISE_MODES.index("insert"), NOISE_MODES.index("delete")
_INPUT, _FIELDS = RECORDS.names.index("input"), [RECORDS.names.index(name) for name in PROMPT_FIELDS]


class _Texts(NamedTuple):
    """Texts that are made of the prompts' tokens: each whole input, or each of its three fields."""

    firsts: Numbers
    """The number of each text's first token, and then the count of all tokens."""
    places: Numbers
    """Where each text starts in the lines."""


def spliced(lines: PlainLines, noise: Noise, streams: Hashes) -> memoryview | None:
    """The noisy lines, or None unless each input is its three fields with single spaces between all tokens."""
    nothing, space = columns.scalar(""), columns.scalar(" ")
    prompts = pc.binary_join_element_wise(lines.column("input"), nothing, space)  # so that a space ends each token
    if not prompts.equals(pc.binary_join_element_wise(*map(lines.column, PROMPT_FIELDS), nothing, space)):
        return None
    starts = np.concatenate([[0], np.flatnonzero(columns.text_bytes(prompts) == ord(" ")) + 1])
    if np.diff(starts).min() == 1:
        return None
    sizes = (lines.stops[:, _FIELDS] - lines.starts[:, _FIELDS]).ravel() + 1
    fields = _Texts(starts.searchsorted(np.concatenate([[0], sizes.cumsum()])), lines.starts[:, _FIELDS].ravel())
    inputs = _Texts(fields.firsts[:: len(_FIELDS)], lines.starts[:, _INPUT])
    hits, hit_fields, modes = _hits(fields, noise, streams)
    in_inputs = _spans(inputs, hit_fields // len(_FIELDS), starts, hits, modes)
    in_fields = _spans(fields, hit_fields, starts, hits, modes)
    return _replaced(lines.data, np.vstack([in_inputs, in_fields]), np.tile(modes, 2))


def _hits(fields: _Texts, noise: Noise, streams: Hashes) -> tuple[Numbers, Numbers, Numbers]:
    """The tokens that are hit, the field that each is in, and its mode."""
    counts = np.diff(fields.firsts)
    field_streams = np.add.outer(streams, np.arange(len(_FIELDS), dtype=np.uint64)).ravel()
    draws = keyed.hashed(
        field_streams.repeat(counts), np.arange(1, counts.sum() + 1) - fields.firsts[:-1].repeat(counts)
    )
    hits = np.flatnonzero(draws >> np.uint64(11) < int(noise.p * 2**53))
    hit_fields = fields.firsts.searchsorted(hits, "right") - 1
    if noise.domain != "all":
        is_in_domain = hit_fields % len(_FIELDS) == PROMPT_FIELDS.index(noise.domain)
        hits, hit_fields = hits[is_in_domain], hit_fields[is_in_domain]
    if noise.mode == "hybrid":
        return hits, hit_fields, (draws[hits] % np.uint64(3)).astype(np.int64)
    return hits, hit_fields, np.full(len(hits), NOISE_MODES.index(noise.mode))


def _spans(texts: _Texts, owners: Numbers, starts: Numbers, hits: Numbers, modes: Numbers) -> Numbers:
    """(hits, 2): the bytes that each hit replaces. `owners` are the texts of the hits.

    A deleted token takes the space before it along or, if no token is left before it, the space after it.
    """
    firsts = texts.firsts[owners]
    start = texts.places[owners] + starts[hits] - starts[firsts]
    stop = np.where(modes == _INSERT, start, start + starts[hits + 1] - starts[hits] - 1)
    is_deleted = modes == _DELETE
    deleted = hits[is_deleted]
    is_leading = deleted.searchsorted(hits) - deleted.searchsorted(firsts) == hits - firsts
    is_last = hits + 1 == texts.firsts[owners + 1]
    return np.column_stack([start - (is_deleted & ~is_leading), stop + (is_deleted & is_leading & ~is_last)])


def _replaced(data: bytes, spans: Numbers, modes: Numbers) -> memoryview:
    """Cut the data at the spans, and join the parts between them with the new texts, which are put at its end."""
    order = spans[:, 0].argsort(kind="stable")
    new_texts = [_NEW_TEXTS[mode].encode() for mode in NOISE_MODES[:3]]
    cuts = np.concatenate([[0], spans[order].ravel(), np.cumsum([len(data), *map(len, new_texts)])])
    taken = np.arange(2 * len(spans) + 1)
    taken[1::2] = len(taken) + modes[order]
    return columns.text_bytes(columns.take(cut(b"".join([data, *new_texts]), cuts), taken)).data
