"""From fields to bytes: constant text is copied into every row, and pieces are filled one column at a time."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple, TypeAlias

import numpy as np

from alchemy_core.utils.arrays import keyed
from alchemy_core.utils.arrays.keyed import Hashes
from alchemy_core.utils.arrays.rows import Rows, as_items
from alchemy_core.utils.arrays.text import Bytes, Text
from alchemy_core.utils.arrays.vocabulary import Vocabulary, encode

_FEW_RECORDS = 8
_MANY_PARTS = 32
_RUN = 16  # pieces enough to be worth a copy of their own, and few enough for the cache


@dataclass(frozen=True, eq=False)
class Piece:
    """Text that differs between records: a row of tokens for each."""

    rows: Rows
    vocabulary: Vocabulary
    keeps_lead: bool = False
    """Whether the first token has its lead too, so that an empty row leaves no space behind."""

    @classmethod
    def of(cls, texts: Sequence[str]) -> "Piece":
        """Any text for each record."""
        numbers: dict[str, int] = {}
        rows = np.array([[numbers.setdefault(text, len(numbers))] for text in texts])
        return cls(rows, Vocabulary(numbers, lead=""))


Field: TypeAlias = tuple[str | Piece, ...]
"""The text of one field for a batch of records. Its parts are joined with nothing between them."""
Fields: TypeAlias = Mapping[str, Field]


def json_lines(fields: Fields, count: int) -> Text:
    """Records as `json.dumps` spells them, one on each line."""
    parts: list[bytes | str | Piece] = []
    for name, field in fields.items():
        parts += [b'", "' if parts else b'{"', f'{name}": "'.encode(), *merged(field, count)]
    return fill([*parts, b'"}\n'], count, escaped=True)


def merged(field: Field, count: int) -> Field:
    """The same text. A few records of many parts are joined faster one by one than a column at a time."""
    return (Piece.of(texts(field, count)),) if count <= _FEW_RECORDS and len(field) > _MANY_PARTS else field


def fill(parts: Iterable[bytes | str | Piece], count: int, *, escaped: bool) -> Text:
    constant = bytearray()
    slots = []
    spelled: dict[_Run, Text] = {}  # most pieces stand in a record twice
    for part in _in_runs(parts, escaped):
        if isinstance(part, bytes):
            constant += part
            continue
        if part not in spelled:
            spelled[part] = _spell_run(part, escaped)
        if width := spelled[part].matrix.shape[1]:
            slots.append((len(constant), spelled[part]))
            constant += bytes(width)
    matrix = _repeated(bytes(constant), count)
    for start, text in slots:
        as_items(matrix[:, start : start + text.matrix.shape[1]])[:] = as_items(text.matrix)
    gaps = [text.matrix.shape[1] - text.ragged for _, text in slots if text.ragged is not None]
    return Text(matrix, len(constant) - np.sum(gaps, axis=0) if gaps else None)


def _repeated(text: bytes, count: int) -> Bytes:
    """A row of this text for each record."""
    matrix = np.empty((count, len(text)), np.uint8)
    if text:
        as_items(matrix)[:] = np.void(text)
    return matrix


class _Run(NamedTuple):
    """Pieces of one kind with the same text before each, as the steps of a deep chain are."""

    pieces: tuple[Piece, ...]
    before: bytes = b""


def _in_runs(parts: Iterable[bytes | str | Piece], escaped: bool) -> Iterator[bytes | _Run]:
    """Constant text and runs, in order. Where few pieces are alike, each is a run of its own."""
    pairs = []
    before = b""
    for part in parts:
        if not isinstance(part, Piece):
            before += part if isinstance(part, bytes) else encode(part, escaped=escaped)
        elif part.rows.size:
            pairs.append(((before, part.vocabulary, part.keeps_lead, part.rows.shape), part))
            before = b""
    for (text, *_), alike in groupby(pairs, itemgetter(0)):
        pieces = tuple(piece for _, piece in alike)
        if len(pieces) >= _RUN:
            yield from (_Run(pieces[start : start + _RUN], text) for start in range(0, len(pieces), _RUN))
        else:
            yield from (part for piece in pieces for part in (text, _Run((piece,))))
    yield before


def _spell_run(run: _Run, escaped: bool) -> Text:
    """All its pieces are spelled in one pass, and copied in another."""
    first = run.pieces[0]
    length = len(run.pieces)
    if length == 1 and not run.before:
        return _spell(first, escaped)
    text = _spell(replace(first, rows=np.concatenate([piece.rows for piece in run.pieces])), escaped)
    count = len(first.rows)
    width = text.matrix.shape[1]
    matrix = _repeated((run.before + bytes(width)) * length, count)
    if width:
        slots = matrix.reshape(count, length, -1)[:, :, len(run.before) :]
        as_items(slots)[:] = as_items(text.matrix).reshape(length, count).T
    if text.ragged is None:
        return Text(matrix)
    return Text(matrix, text.ragged.reshape(length, count).sum(axis=0) + length * len(run.before))


def _spell(piece: Piece, escaped: bool) -> Text:
    text = piece.vocabulary.spell(piece.rows, escaped=escaped)
    return text if piece.keeps_lead else text.without_first(len(encode(piece.vocabulary.lead, escaped=escaped)))


def texts(field: Field, count: int) -> list[str]:
    """The field of each record, as Python strings."""
    columns = []
    for part in field:
        if isinstance(part, str):
            columns.append([part] * count)
        else:
            start = 0 if part.keeps_lead else len(part.vocabulary.lead)
            columns.append(["".join(row)[start:] for row in part.vocabulary.spellings.take(part.rows).tolist()])
    return ["".join(parts) for parts in zip(*columns, strict=True)] if columns else [""] * count


def keys(field: Field, count: int) -> Hashes:
    """A hash of each record's tokens, whether they are constant or stand in a piece."""
    hashes = [np.empty((count, 0), np.uint64)]
    for part in field:
        if isinstance(part, str):
            hashes.append(np.tile(np.array([keyed.key(word) for word in part.split()], np.uint64), (count, 1)))
        else:
            hashes.append(part.vocabulary.hashes.take(part.rows))
    return keyed.row_keys(np.hstack(hashes))


def words(field: Field) -> set[str]:
    """The distinct words of all parts, each part taken alone."""
    spelled = ([part] if isinstance(part, str) else part.vocabulary.used(part.rows) for part in field)
    return {word for tokens in spelled for token in tokens for word in token.split()}
