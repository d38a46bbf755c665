"""Filling one template for a whole batch of texts.

A field is a template: a series of constant strings and of pieces, which differ from text to text. Constant text is
copied into every row of a matrix of bytes, and the pieces are filled in one column at a time.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import NamedTuple, TypeAlias

import numpy as np

from alchemy_core.utils.arrays import keyed
from alchemy_core.utils.arrays.keyed import Hashes
from alchemy_core.utils.arrays.rows import Rows, as_items
from alchemy_core.utils.arrays.text import Bytes, Text
from alchemy_core.utils.arrays.vocabulary import Vocabulary, encode

_CACHED_ROWS = 2048  # so many are finished at a time, while they are in the processor's cache
_FEW_TEXTS = 8
_MANY_PARTS = 32
_RUN_LENGTH = 16  # pieces enough to be worth a copy of their own, and few enough for the cache


@dataclass(frozen=True, eq=False)
class Piece:
    """The part of a template that differs between its texts: a row of tokens for each."""

    rows: Rows
    vocabulary: Vocabulary
    keeps_lead: bool = False
    """Whether the first token has its lead too, so that an empty row leaves no space behind."""

    @classmethod
    def from_texts(cls, texts: Sequence[str]) -> "Piece":
        """The piece that has these strings, one for each text."""
        numbers: dict[str, int] = {}
        rows = np.array([[numbers.setdefault(text, len(numbers))] for text in texts])
        return cls(rows, Vocabulary(numbers, lead=""))


Field: TypeAlias = tuple[str | Piece, ...]
"""A template for a batch of texts. Its parts are joined with nothing between them."""
Fields: TypeAlias = Mapping[str, Field]


def json_lines(fields: Fields, count: int) -> Text:
    """A JSON object with these fields on each of `count` lines, spelled as `json.dumps` spells them."""
    parts: list[bytes | str | Piece] = []
    for name, field in fields.items():
        before = '", ' if parts else "{"
        parts.append(f'{before}"{name}": "'.encode())
        parts += merged(field, count)
    return fill([*parts, b'"}\n'], count, escaped=True)


def merged(field: Field, count: int) -> Field:
    """The same field, as one piece if it has many parts and few texts. Those are joined faster one by one."""
    if count <= _FEW_TEXTS and len(field) > _MANY_PARTS:
        return (Piece.from_texts(texts(field, count)),)
    return field


def fill(parts: Iterable[bytes | str | Piece], count: int, *, escaped: bool) -> Text:
    """The bytes of `count` texts. With `escaped`, strings and pieces are escaped for JSON, but bytes never are."""
    constant = bytearray()
    slots = []
    spelled: dict[_Run, Text] = {}  # most pieces stand in a text twice
    for part in _in_runs(parts, escaped):
        if isinstance(part, bytes):
            constant += part
            continue
        if part not in spelled:
            spelled[part] = _spell_run(part, escaped)
        if width := spelled[part].matrix.shape[1]:
            slots.append((len(constant), spelled[part]))
            constant += bytes(width)

    matrix = _filled(bytes(constant), slots, count)
    gaps = [text.matrix.shape[1] - text.ragged for _, text in slots if text.ragged is not None]
    if not gaps:
        return Text(matrix)
    return Text(matrix, len(constant) - np.sum(gaps, axis=0))


def _filled(constant: bytes, slots: Sequence[tuple[int, Text]], count: int) -> Bytes:
    """A matrix of `count` rows of the constant text, with the text of each slot copied in at its column."""
    matrix = np.empty((count, len(constant)), np.uint8)
    if not constant:
        return matrix

    rows = as_items(matrix)
    copies = []
    for start, text in slots:
        columns = matrix[:, start : start + text.matrix.shape[1]]
        copies.append((as_items(columns), as_items(text.matrix)))

    for first in range(0, count, _CACHED_ROWS):
        band = slice(first, first + _CACHED_ROWS)
        rows[band] = np.void(constant)
        for target, source in copies:
            target[band] = source[band]
    return matrix


class _Run(NamedTuple):
    """Pieces of one kind in a row, with the same constant text before each. They are spelled together."""

    pieces: tuple[Piece, ...]
    before: bytes = b""


def _in_runs(parts: Iterable[bytes | str | Piece], escaped: bool) -> Iterator[bytes | _Run]:
    """The parts as constant text and runs, in order. Where few pieces are alike, each is a run of its own."""
    pieces_with_text = []
    text = b""
    for part in parts:
        if isinstance(part, bytes):
            text += part
        elif isinstance(part, str):
            text += encode(part, escaped=escaped)
        elif part.rows.size:
            pieces_with_text.append((text, part))
            text = b""

    for (before, *_), alike in groupby(pieces_with_text, _kind):
        yield from _runs_of(tuple(piece for _, piece in alike), before)
    yield text


def _kind(text_and_piece: tuple[bytes, Piece]) -> tuple[bytes, Vocabulary, bool, tuple[int, ...]]:
    """What the pieces of a run have in common."""
    before, piece = text_and_piece
    return before, piece.vocabulary, piece.keeps_lead, piece.rows.shape


def _runs_of(pieces: tuple[Piece, ...], before: bytes) -> Iterator[bytes | _Run]:
    if len(pieces) >= _RUN_LENGTH:
        for start in range(0, len(pieces), _RUN_LENGTH):
            yield _Run(pieces[start : start + _RUN_LENGTH], before)
    else:
        for piece in pieces:
            yield before
            yield _Run((piece,))


def _spell_run(run: _Run, escaped: bool) -> Text:
    """The text of a run. All its pieces are spelled in one pass, and copied in another."""
    first = run.pieces[0]
    length = len(run.pieces)
    if length == 1 and not run.before:
        return _spell(first, escaped)

    all_rows = np.concatenate([piece.rows for piece in run.pieces])
    text = _spell(replace(first, rows=all_rows), escaped)

    count = len(first.rows)
    width = text.matrix.shape[1]
    matrix = _filled((run.before + bytes(width)) * length, [], count)
    if width:
        slots = matrix.reshape(count, length, -1)[:, :, len(run.before) :]
        as_items(slots)[:] = as_items(text.matrix).reshape(length, count).T

    if text.ragged is None:
        return Text(matrix)
    piece_widths = text.ragged.reshape(length, count).sum(axis=0)
    return Text(matrix, piece_widths + length * len(run.before))


def _spell(piece: Piece, escaped: bool) -> Text:
    text = piece.vocabulary.spell(piece.rows, escaped=escaped)
    if piece.keeps_lead:
        return text
    lead = encode(piece.vocabulary.lead, escaped=escaped)
    return text.without_first(len(lead))


def texts(field: Field, count: int) -> list[str]:
    """The texts of a field, as Python strings."""
    if not field:
        return [""] * count

    columns = []
    for part in field:
        if isinstance(part, str):
            columns.append([part] * count)
        else:
            start = 0 if part.keeps_lead else len(part.vocabulary.lead)
            spellings = part.vocabulary.spellings.take(part.rows).tolist()
            columns.append(["".join(row)[start:] for row in spellings])
    return ["".join(parts) for parts in zip(*columns, strict=True)]


def keys(field: Field, count: int) -> Hashes:
    """A hash of each text's tokens, whether they are constant or stand in a piece."""
    hashes = [np.empty((count, 0), np.uint64)]
    for part in field:
        if isinstance(part, str):
            constant = np.array([keyed.key(word) for word in part.split()], np.uint64)
            hashes.append(np.tile(constant, (count, 1)))
        else:
            hashes.append(part.vocabulary.hashes.take(part.rows))
    return keyed.row_keys(np.hstack(hashes))


def words(field: Field) -> set[str]:
    """The distinct words of all parts, each part taken alone."""
    found = set()
    for part in field:
        tokens = (part,) if isinstance(part, str) else part.vocabulary.used(part.rows)
        for token in tokens:
            found.update(token.split())
    return found
