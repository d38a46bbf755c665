"""Whole columns of text split into words, which are numbered so that NumPy can work on them."""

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

_MAX_PADDED_CELLS = 1 << 22


@dataclass(frozen=True)
class Tokens:
    """Texts split at white space. Row `i` is `words[code]` for each of `codes[offsets[i] : offsets[i + 1]]`."""

    words: list[str]
    codes: Numbers
    offsets: Numbers

    @cached_property
    def counts(self) -> Numbers:
        """How many tokens each row has."""
        return np.diff(self.offsets)

    @cached_property
    def owners(self) -> Numbers:
        """The row of each token."""
        return np.arange(len(self.counts)).repeat(self.counts)

    def numbers(self, vocabulary: Vocabulary) -> Numbers:
        """Each token's number in a vocabulary."""
        return vocabulary.lookup(self.words).take(self.codes)

    def tally(self, flags: Mask) -> Numbers:
        """How many tokens of each row are flagged."""
        flagged_before = np.concatenate([[0], flags.cumsum()])
        return np.diff(flagged_before[self.offsets])

    def respelled(self, spellings: Sequence[Sequence[int]]) -> tuple[Numbers, Numbers]:
        """Codes and offsets once each word is replaced by the numbers in its place in `spellings`."""
        sizes = np.array([len(spelling) for spelling in spellings], np.int64)
        table = np.array([number for spelling in spellings for number in spelling], np.int64)
        starts_in_table = sizes.cumsum() - sizes

        counts = sizes.take(self.codes)
        ends = np.concatenate([[0], counts.cumsum()])
        shifts = starts_in_table.take(self.codes) - ends[:-1]  # from a token's place in the result to that in the table
        places = shifts.repeat(counts) + np.arange(ends[-1])
        return table.take(places), ends[self.offsets]

    def flags(self, words: Iterable[str]) -> Mask:
        """Which tokens are one of these words."""
        wanted = set(words)
        return np.array([word in wanted for word in self.words], bool).take(self.codes)


def tokenize(texts: pa.Array | pa.ChunkedArray) -> Tokens:
    """Split each text at white space."""
    texts = columns.whole(texts)
    is_simple = _is_printable_ascii(texts)  # which is quicker to split
    lists = pc.ascii_split_whitespace(texts) if is_simple else pc.utf8_split_whitespace(texts)
    coded = lists.values.dictionary_encode()
    tokens = Tokens(coded.dictionary.to_pylist(), columns.numbers(coded.indices), columns.numbers(lists.offsets))
    if "" not in tokens.words:
        return tokens

    keep = ~tokens.flags([""])  # white space at either end of a text splits off an empty word
    offsets = np.concatenate([[0], tokens.tally(keep).cumsum()])
    return Tokens(tokens.words, tokens.codes[keep], offsets)


def keys(texts: pa.Array | pa.ChunkedArray) -> Hashes:
    """A hash of each text's words and their order, whatever the white space between them."""
    tokens = tokenize(texts)
    places = np.arange(len(tokens.codes)) - tokens.offsets[tokens.owners]
    word_hashes = Vocabulary(tokens.words).hashes.take(tokens.codes)
    running_sums = np.cumulative_sum(keyed.hashed(word_hashes, places), include_initial=True)
    return np.diff(running_sums[tokens.offsets])


def windows(values: Numbers, starts: Numbers, counts: Numbers) -> Rows:
    """The padded rows `values[start : start + count]`."""
    steps = np.arange(counts.max(initial=0))
    if not len(steps):
        return np.empty((len(starts), 0), np.int64)

    taken = values.take(starts[:, None] + steps, mode="clip")
    if counts.min() == len(steps):
        return taken
    return np.where(steps < counts[:, None], taken, PAD)


def similar_lengths(counts: Numbers) -> Iterator[Numbers]:
    """The indices of rows in groups of similar length, so that one long row does not pad all the others."""
    places = np.arange(len(counts))
    if len(counts) * counts.max(initial=0) <= _MAX_PADDED_CELLS:
        yield places
        return

    _, bit_lengths = np.frexp(counts)
    for _, picked in rows.groups(bit_lengths):
        yield places[picked]


def same_tokens(first: pa.Array | pa.ChunkedArray, second: pa.Array | pa.ChunkedArray) -> Mask:
    """Whether texts are equal but for their white space."""
    same = columns.mask(pc.equal(first, second))
    if not same.all():
        unequal = ~same
        first_spaced = _single_spaced(columns.take(first, unequal))
        second_spaced = _single_spaced(columns.take(second, unequal))
        same[unequal] = columns.mask(pc.equal(first_spaced, second_spaced))
    return same


def _single_spaced(texts: pa.Array) -> pa.Array:
    is_space = columns.text_bytes(columns.whole(texts)) == ord(" ")
    if _is_printable_ascii(texts) and not (is_space[1:] & is_space[:-1]).any():
        return pc.ascii_trim_whitespace(texts)  # the usual case, and far quicker

    words = pc.utf8_split_whitespace(pc.utf8_trim_whitespace(texts))
    return pc.binary_join(words, columns.scalar(" "))


def _is_printable_ascii(texts: pa.Array) -> bool:
    data = columns.text_bytes(columns.whole(texts))
    return bool(data.min(initial=127) >= ord(" ") and data.max(initial=0) < 127)


def next_flagged(flags: Mask) -> Numbers:
    """For each place, and one past the end, the first flagged place from there on."""
    end = len(flags)
    places = np.append(np.where(flags, np.arange(end), end), end)
    return np.minimum.accumulate(places[::-1])[::-1]


def around_last(texts: pa.Array, word: str) -> tuple[pa.Array, pa.Array]:
    """What stands before and after the last such word. Without one, the whole text is after it."""
    halves = pc.split_pattern(texts, word, max_splits=1, reverse=True)
    offsets = columns.numbers(halves.offsets)
    pieces = pa.concat_arrays([halves.values, columns.strings([""])])

    has_word = np.diff(offsets) == 2
    empty_piece = len(pieces) - 1
    before = np.where(has_word, offsets[:-1], empty_piece)
    after = offsets[1:] - 1
    return columns.take(pieces, before), columns.take(pieces, after)
