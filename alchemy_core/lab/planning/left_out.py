"""The records of a test that count in no figure, because training's traces show their problems with the solutions."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b

import numpy as np
import pyarrow as pa

from alchemy_core.utils.arrays import columns
from alchemy_core.utils.arrays.keyed import Hashes
from alchemy_core.utils.arrays.keysets import distinct, find
from alchemy_core.utils.arrays.rows import Mask
from alchemy_core.utils.arrays.text_hashes import text_keys


@dataclass(frozen=True, eq=False)
class LeftOut:
    """The records that are left out of one split."""

    prompts: Hashes
    """The sorted hashes of their distinct prompts."""
    records: int

    @classmethod
    def from_prompts(cls, blocks: Iterable[pa.Array]) -> "LeftOut":
        keys = [np.empty(0, np.uint64)]
        keys += [text_keys(prompts) for prompts in blocks if len(prompts)]
        all_keys = np.concatenate(keys)
        return cls(distinct(all_keys), len(all_keys))

    @cached_property
    def key(self) -> str:
        """A short hash, for the names of files."""
        return blake2b(self.prompts.tobytes(), digest_size=4).hexdigest()

    def is_kept(self, prompts: pa.Array | pa.ChunkedArray) -> Mask:
        """For each prompt, whether its record counts."""
        _, is_left_out = find(self.prompts, text_keys(prompts))
        return ~is_left_out

    def kept_rows(self, predictions: Iterable[pa.Table]) -> Iterator[pa.Table]:
        """The rows of these predictions that count."""
        for table in predictions:
            is_kept = self.is_kept(table["prompt"])
            if is_kept.any():
                yield columns.take(table, is_kept)
