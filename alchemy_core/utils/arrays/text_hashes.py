"""Hashing a whole column of texts at once."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from alchemy_core.utils.arrays import columns, keyed
from alchemy_core.utils.arrays.keyed import Hashes

_WORD_BYTES = 8
_FIRST_BYTES = np.array([256**count - 1 for count in range(_WORD_BYTES)], np.uint64)
"""For each count, the mask that keeps so many bytes of a word."""


def text_keys(texts: pa.Array | pa.ChunkedArray) -> Hashes:
    """A hash of each text, the same in every process. It reads words of eight bytes, and adds up their hashes."""
    sizes = columns.numbers(pc.binary_length(texts))
    text_starts = sizes.cumsum() - sizes
    padding = np.zeros(_WORD_BYTES, np.uint8)
    data = np.concatenate([columns.text_bytes(columns.whole(texts)), padding])
    word_at_byte: Hashes = np.ndarray(len(data) - _WORD_BYTES + 1, "<u8", data, strides=(1,))

    word_counts = sizes // _WORD_BYTES + 1
    first_words = word_counts.cumsum() - word_counts
    places_in_text = np.arange(word_counts.sum()) - first_words.repeat(word_counts)
    words = word_at_byte[text_starts.repeat(word_counts) + _WORD_BYTES * places_in_text]

    # The rest of a text's last word belongs to the next text.
    last_words = first_words + word_counts - 1
    words[last_words] &= _FIRST_BYTES[sizes % _WORD_BYTES]
    return np.asarray(np.add.reduceat(keyed.hashed(words, places_in_text + 1), first_words))
