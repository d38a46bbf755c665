"""The input elements of a text file, which has one on each line."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from alchemy_core.records.chains.engine import Engine
from alchemy_core.records.sampling.element_filter import describe_wanted, is_wanted
from alchemy_core.spec import MAX_LENGTH, Elements
from alchemy_core.utils.arrays import keyed, rows
from alchemy_core.utils.arrays.keyed import Hashes
from alchemy_core.utils.arrays.rows import PAD, Numbers, Rows
from alchemy_core.utils.arrays.vocabulary import Vocabulary
from alchemy_core.utils.wording import byte_size, quote

MAX_BYTES = 100_000_000
MAX_LINES = 5_000_000

_LINES_AT_ONCE = 2048

_Splitter: TypeAlias = Callable[[str], Sequence[str]]
"""Splits a line into its atoms."""


class _FileFault(Exception):
    """Something that is wrong with a file of elements, perhaps at one of its lines."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line


class _FileElements(NamedTuple):
    """The distinct elements of a file, in its order."""

    atoms: NDArray[np.int32]
    """The atoms of all lines, end to end."""
    starts: Numbers
    lengths: Numbers
    keys: Hashes
    """A hash of the text of each."""


class FileSpace:
    """Those elements of a file that a split may have. They can be listed and sampled, and may have any lengths."""

    def __init__(self, engine: Engine, elements: Elements, path: Path) -> None:
        try:
            self._all = _parse(_read_as_utf8(path), engine.rules.alphabet)
        except _FileFault as fault:
            place = f"{path}:{fault.line}" if fault.line else path
            raise engine.error(("elements", "file"), f"{place}: {fault}") from None

        self._kept = np.flatnonzero(is_wanted(engine, elements, self._all.keys, self._all.lengths))
        if not len(self._kept):
            message = f"none of the {len(self._all.keys):,} elements of {path} {describe_wanted(elements)}"
            raise engine.error(("elements", "file"), message)

        lengths = self._all.lengths[self._kept]
        self.shortest = int(lengths.min())
        self.length = int(lengths.max())
        self.count = len(self._kept)
        self.drawable = self.count
        self.path = path
        self.digest = str(keyed.row_keys(self._all.keys[None])[0])
        """A hash of all elements of the file."""

    @property
    def keys(self) -> Hashes:
        """A hash of the text of each element."""
        return self._all.keys[self._kept]

    def nth(self, numbers: NDArray[Any]) -> Rows:
        """Elements in the file's order."""
        picked = self._kept[numbers.astype(np.int64, copy=False)]
        starts = self._all.starts[picked]
        lengths = self._all.lengths[picked]

        positions = np.arange(lengths.max(initial=0))
        atoms = self._all.atoms.take(starts[:, None] + positions, mode="clip")
        return np.where(positions < lengths[:, None], atoms, np.int64(PAD))

    def draw(self, numbers: Numbers, keys: int | Hashes) -> Rows:
        """Random elements, distinct for distinct numbers under one key."""
        return self.nth(keyed.permuted(numbers, self.count, keys))


def _read_as_utf8(path: Path) -> bytes:
    """The bytes of a file, which may be gzipped or UTF-16, as UTF-8 without byte-order marks."""
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            raw: bytes = file.read(MAX_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise _FileFault(getattr(error, "strerror", None) or str(error)) from None

    lines = max(raw.count(b"\n"), raw.count(b"\r"))
    if len(raw) > MAX_BYTES or lines > MAX_LINES:
        raise _FileFault(f"a file of elements may have {byte_size(MAX_BYTES)} and {MAX_LINES:,} lines at most")
    if raw.startswith(b"version https://git-lfs"):
        raise _FileFault("this is a Git LFS pointer, not the file; run git lfs pull")

    if raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return raw.decode("utf-16", "replace").encode()
    return raw.replace(codecs.BOM_UTF8, b"")


@lru_cache(maxsize=4)
def _parse(raw: bytes, alphabet: tuple[str, ...]) -> _FileElements:
    vocabulary = Vocabulary(alphabet)
    split = _splitter(alphabet)
    text = io.TextIOWrapper(io.BytesIO(raw), "utf-8", "replace")

    atom_blocks = []
    length_blocks = []
    key_blocks = []
    first_line = 1
    while lines := list(islice(text, _LINES_AT_ONCE)):
        try:
            atoms, lengths = _parse_lines(lines, split, vocabulary)
        except (KeyError, OverflowError):
            raise next(_faults(lines, first_line, split, vocabulary)) from None
        atom_blocks.append(atoms)
        length_blocks.append(lengths)
        key_blocks.append(vocabulary.keys(rows.from_flat(atoms, lengths)))
        first_line += len(lines)
    if not any(map(len, atom_blocks)):
        raise _FileFault("the file is empty; write one element on each line")

    lengths = np.concatenate(length_blocks)
    starts = lengths.cumsum() - lengths
    keys = np.concatenate(key_blocks)
    _, first_places = np.unique(keys, return_index=True)
    distinct = np.sort(first_places)
    return _FileElements(np.concatenate(atom_blocks), starts[distinct], lengths[distinct], keys[distinct])


def _splitter(alphabet: Sequence[str]) -> _Splitter:
    """How to split a line into atoms. They need no spaces between them, unless one atom is the start of another."""
    if max(map(len, alphabet)) == 1:
        return lambda line: "".join(line.split())
    if any(later.startswith(earlier) for earlier, later in pairwise(sorted(alphabet))):
        return str.split

    known = set(alphabet)
    atom_or_word = re.compile("|".join([*map(re.escape, alphabet), r"\S+"]))

    def split(line: str) -> list[str]:
        words = line.split()
        return words if known.issuperset(words) else atom_or_word.findall(line)

    return split


def _parse_lines(lines: list[str], split: _Splitter, vocabulary: Vocabulary) -> tuple[NDArray[np.int32], Numbers]:
    """The atoms of these lines, end to end, and the length of each that is not blank.

    Raises KeyError for an unknown atom and OverflowError for a long line. `_faults` then finds the line.
    """
    elements = list(filter(None, map(split, lines)))
    lengths = np.fromiter(map(len, elements), np.int64, len(elements))
    if lengths.max(initial=0) > MAX_LENGTH:
        raise OverflowError

    atoms = chain.from_iterable(elements)
    return np.fromiter(map(vocabulary.numbers.__getitem__, atoms), np.int32), lengths


def _faults(lines: list[str], first_line: int, split: _Splitter, vocabulary: Vocabulary) -> Iterator[_FileFault]:
    """All that is wrong with these lines."""
    for number, line in enumerate(lines, first_line):
        if "\ufffd" in line or "\0" in line:
            yield _FileFault("this is not UTF-8 text; save the file as UTF-8", number)

        atoms = split(line)
        if len(atoms) > MAX_LENGTH:
            message = f"has {len(atoms):,} atoms, but an element may have {MAX_LENGTH:,}; write one on each line"
            yield _FileFault(message, number)

        for atom in atoms:
            if atom not in vocabulary.numbers:
                message = f"{quote(atom, 40)} in {quote(line.strip(), 40)} is not an atom of the alphabet"
                yield _FileFault(f"{message}; {_mend_for(atom, split, vocabulary)}", number)


def _mend_for(unknown_atom: str, split: _Splitter, vocabulary: Vocabulary) -> str:
    other_case = unknown_atom.swapcase()
    if other_case in vocabulary.numbers:
        return f"the alphabet has {quote(other_case)}, so change the case of the one or the other"

    mend = "add it to elements.alphabet, or take it out"
    if split is str.split and len(unknown_atom) > 1:
        mend += ". These atoms need spaces between them"
    return mend
