"""Texts as numbered words."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from alchemy_core.utils.arrays import columns, keyed, rows
from alchemy_core.utils.arrays.keyed import Hashes
from alchemy_core.utils.arrays.rows import PAD, Mask, Numbers, Rows
from alchemy_core.utils.arrays.vocabulary import Vocabulary

_MAX_CELLS = 1 << 22


@dataclass(frozen=True)
class Tokens:
    """Texts split at white space. Row `i` is `words[code]` for each of `codes[offsets[i] : offsets[i + 1]]`."""

    words: list[str]
    codes: Numbers
    offsets: Numbers

    @cached_property
    def counts(self) -> Numbers:
        return np.diff(self.offsets)

    @cached_property
    def owners(self) -> Numbers:
        """The row of each token."""
        return np.arange(len(self.counts)).repeat(self.counts)

    def numbers(self, vocabulary: Vocabulary) -> Numbers:
        return vocabulary.lookup(self.words).take(self.codes)

    def tally(self, flags: Mask) -> Numbers:
        """How many tokens of each row are flagged."""
        return np.diff(np.concatenate([[0], flags.cumsum()])[self.offsets])

    def respelled(self, spellings: Sequence[Sequence[int]]) -> tuple[Numbers, Numbers]:
        """Codes and offsets once each word is replaced by the numbers in its place in `spellings`."""
        sizes = np.array([len(spelling) for spelling in spellings], np.int64)
        table = np.array([number for spelling in spellings for number in spelling], np.int64)
        counts = sizes.take(self.codes)
        ends = np.concatenate([[0], counts.cumsum()])
        places = ((sizes.cumsum() - sizes).take(self.codes) - ends[:-1]).repeat(counts) + np.arange(ends[-1])
        return table.take(places), ends[self.offsets]

    def flags(self, words: Iterable[str]) -> Mask:
        """Which tokens are one of these words."""
        wanted = set(words)
        return np.array([word in wanted for word in self.words], bool).take(self.codes)


def tokenize(texts: pa.Array | pa.ChunkedArray) -> Tokens:
    texts = columns.whole(texts)
    is_simple = _is_printable_ascii(texts)  # which is quicker to split
    lists = pc.ascii_split_whitespace(texts) if is_simple else pc.utf8_split_whitespace(texts)
    coded = lists.values.dictionary_encode()
    tokens = Tokens(coded.dictionary.to_pylist(), columns.numbers(coded.indices), columns.numbers(lists.offsets))
    if "" not in tokens.words:
        return tokens
    keep = ~tokens.flags([""])  # white space at either end of a text splits off an empty word
    return Tokens(tokens.words, tokens.codes[keep], np.concatenate([[0], tokens.tally(keep).cumsum()]))


def keys(texts: pa.Array | pa.ChunkedArray) -> Hashes:
    """A hash of each text's words."""
    tokens = tokenize(texts)
    places = np.arange(len(tokens.codes)) - tokens.offsets[tokens.owners]
    placed = keyed.hashed(Vocabulary(tokens.words).hashes.take(tokens.codes), places)
    return np.diff(np.cumulative_sum(placed, include_initial=True)[tokens.offsets])


def windows(values: Numbers, starts: Numbers, counts: Numbers) -> Rows:
    """The rows `values[start : start + count]`."""
    columns = np.arange(counts.max(initial=0))
    if not len(columns):
        return np.empty((len(starts), 0), np.int64)
    taken = values.take(starts[:, None] + columns, mode="clip")
    return taken if counts.min() == len(columns) else np.where(columns < counts[:, None], taken, PAD)


def alike(counts: Numbers) -> Iterator[Numbers]:
    """Places in groups of similar counts, so that one long row does not pad all the others."""
    if len(counts) * counts.max(initial=0) <= _MAX_CELLS:
        yield np.arange(len(counts))
    else:
        yield from (np.arange(len(counts))[picked] for _, picked in rows.groups(np.frexp(counts)[1]))


def same_tokens(first: pa.Array | pa.ChunkedArray, second: pa.Array | pa.ChunkedArray) -> Mask:
    """Whether texts are equal but for their white space."""
    same = columns.mask(pc.equal(first, second))
    if not same.all():
        unequal = ~same
        same[unequal] = columns.mask(pc.equal(*(_single_spaced(columns.take(c, unequal)) for c in (first, second))))
    return same


def _single_spaced(texts: pa.Array) -> pa.Array:
    is_space = columns.text_bytes(columns.whole(texts)) == ord(" ")
    if _is_printable_ascii(texts) and not (is_space[1:] & is_space[:-1]).any():
        return pc.ascii_trim_whitespace(texts)  # the usual case, and far quicker
    return pc.binary_join(pc.utf8_split_whitespace(pc.utf8_trim_whitespace(texts)), columns.scalar(" "))


def _is_printable_ascii(texts: pa.Array) -> bool:
    data = columns.text_bytes(columns.whole(texts))
    return bool(data.min(initial=127) >= ord(" ") and data.max(initial=0) < 127)


def next_flagged(flags: Mask) -> Numbers:
    """For each place, and one past the end, the first flagged place from there on."""
    places = np.append(np.where(flags, np.arange(len(flags)), len(flags)), len(flags))
    return np.minimum.accumulate(places[::-1])[::-1]


def around_last(texts: pa.Array, word: str) -> tuple[pa.Array, pa.Array]:
    """What stands before and after the last such word. Without one, the whole text is after it."""
    halves = pc.split_pattern(texts, word, max_splits=1, reverse=True)
    offsets = columns.numbers(halves.offsets)
    pieces = pa.concat_arrays([halves.values, columns.strings([""])])
    before = np.where(np.diff(offsets) == 2, offsets[:-1], len(pieces) - 1)
    return columns.take(pieces, before), columns.take(pieces, offsets[1:] - 1)
