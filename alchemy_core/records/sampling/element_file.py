"""The elements of a text file, one on each line."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from alchemy_core.records.chains.engine import Engine
from alchemy_core.records.sampling.element_filter import is_wanted, what_is_wanted
from alchemy_core.spec import MAX_LENGTH, Elements
from alchemy_core.utils.arrays import keyed, rows
from alchemy_core.utils.arrays.keyed import Hashes
from alchemy_core.utils.arrays.rows import PAD, Numbers, Rows
from alchemy_core.utils.arrays.vocabulary import Vocabulary
from alchemy_core.utils.wording import byte_size, quote

MAX_BYTES = 100_000_000
MAX_LINES = 5_000_000
_LINES_AT_ONCE = 2048


class _Lines(NamedTuple):
    """The distinct elements of a file, in its order. Their atoms lie end to end."""

    atoms: NDArray[np.int32]
    starts: Numbers
    lengths: Numbers
    keys: Hashes


class FileSpace:
    """Those of a file's elements that a split may have. It answers as a `Space` does."""

    def __init__(self, engine: Engine, elements: Elements, path: Path) -> None:
        try:
            self._lines = lines = _parsed(_read(path), engine.rules.alphabet)
        except ValueError as error:
            raise engine.error(("elements", "file"), f"{path}{error}") from None
        self._kept = np.flatnonzero(is_wanted(engine, elements, lines.keys, lines.lengths))
        if not len(self._kept):
            message = f"none of the {len(lines.keys):,} elements of {path} {what_is_wanted(elements)}"
            raise engine.error(("elements", "file"), message)
        self.count = self.drawable = len(self._kept)
        self.shortest, self.length = int(lines.lengths[self._kept].min()), int(lines.lengths[self._kept].max())
        self.path = path
        self.digest = str(keyed.row_keys(lines.keys[None])[0])

    @property
    def keys(self) -> Hashes:
        """A hash of the text of each element."""
        return self._lines.keys[self._kept]

    def nth(self, numbers: NDArray[Any]) -> Rows:
        picked = self._kept[numbers.astype(np.int64, copy=False)]
        starts = self._lines.starts[picked]
        lengths = self._lines.lengths[picked]
        columns = np.arange(lengths.max(initial=0))
        atoms = self._lines.atoms.take(starts[:, None] + columns, mode="clip")
        return np.where(columns < lengths[:, None], atoms, np.int64(PAD))

    def draw(self, numbers: Numbers, keys: int | Hashes) -> Rows:
        return self.nth(keyed.permuted(numbers, self.count, keys))


def _read(path: Path) -> bytes:
    """The file as UTF-8. Here and below, the text of a ValueError follows the file's path."""
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            raw: bytes = file.read(MAX_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise ValueError(f": {getattr(error, 'strerror', None) or error}") from None
    if len(raw) > MAX_BYTES or max(raw.count(b"\n"), raw.count(b"\r")) > MAX_LINES:
        raise ValueError(f": a file of elements may have {byte_size(MAX_BYTES)} and {MAX_LINES:,} lines at most")
    if raw.startswith(b"version https://git-lfs"):
        raise ValueError(": this is a Git LFS pointer, not the file; run git lfs pull")
    is_wide = raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return raw.decode("utf-16", "replace").encode() if is_wide else raw.replace(codecs.BOM_UTF8, b"")


@lru_cache(maxsize=4)
def _parsed(raw: bytes, alphabet: tuple[str, ...]) -> _Lines:
    vocabulary = Vocabulary(alphabet)
    split = _splitter(alphabet)
    text = io.TextIOWrapper(io.BytesIO(raw), "utf-8", "replace")
    blocks = []
    first = 1
    while lines := list(islice(text, _LINES_AT_ONCE)):
        try:
            lengths, atoms = _numbered(lines, split, vocabulary)
        except (KeyError, OverflowError):
            raise ValueError(next(_faults(lines, first, split, vocabulary))) from None
        blocks.append((atoms, lengths, vocabulary.keys(rows.from_flat(atoms, lengths))))
        first += len(lines)
    if not any(len(atoms) for atoms, _, _ in blocks):
        raise ValueError(": the file is empty; write one element on each line")
    atoms, lengths, keys = map(np.concatenate, zip(*blocks, strict=True))
    distinct = np.sort(np.unique(keys, return_index=True)[1])
    return _Lines(atoms, (lengths.cumsum() - lengths)[distinct], lengths[distinct], keys[distinct])


def _splitter(alphabet: Sequence[str]) -> Callable[[str], Sequence[str]]:
    """Atoms need no spaces between them, unless one atom is the start of another."""
    if max(map(len, alphabet)) == 1:
        return lambda line: "".join(line.split())
    if any(longer.startswith(shorter) for shorter, longer in pairwise(sorted(alphabet))):
        return str.split
    known = set(alphabet)
    pattern = re.compile("|".join([*map(re.escape, alphabet), r"\S+"]))
    return lambda line: words if known.issuperset(words := line.split()) else pattern.findall(line)


def _numbered(
    lines: list[str], split: Callable[[str], Sequence[str]], vocabulary: Vocabulary
) -> tuple[Numbers, NDArray[np.int32]]:
    elements = list(filter(None, map(split, lines)))
    lengths = np.fromiter(map(len, elements), np.int64, len(elements))
    if lengths.max(initial=0) > MAX_LENGTH:
        raise OverflowError
    return lengths, np.fromiter(map(vocabulary.numbers.__getitem__, chain.from_iterable(elements)), np.int32)


def _faults(
    lines: list[str], first: int, split: Callable[[str], Sequence[str]], vocabulary: Vocabulary
) -> Iterator[str]:
    for number, line in enumerate(lines, first):
        if "\ufffd" in line or "\0" in line:
            yield f":{number}: this is not UTF-8 text; save the file as UTF-8"
        if len(atoms := split(line)) > MAX_LENGTH:
            yield f":{number}: has {len(atoms):,} atoms, but an element may have {MAX_LENGTH:,}; write one on each line"
        for atom in (atom for atom in atoms if atom not in vocabulary.numbers):
            mend = "add it to elements.alphabet, or take it out"
            if atom.swapcase() in vocabulary.numbers:
                mend = f"the alphabet has {quote(atom.swapcase())}, so change the case of the one or the other"
            elif split is str.split and len(atom) > 1:
                mend += ". These atoms need spaces between them"
            yield f":{number}: {quote(atom, 40)} in {quote(line.strip(), 40)} is not an atom of the alphabet; {mend}"
