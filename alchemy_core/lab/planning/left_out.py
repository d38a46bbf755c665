"""The records of a test that count in no figure, because training's traces show their problems with the solutions."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b

import numpy as np
import pyarrow as pa

from alchemy_core.evaluate import text_keys
from alchemy_core.utils.arrays import columns
from alchemy_core.utils.arrays.keyed import Hashes
from alchemy_core.utils.arrays.keysets import distinct, find
from alchemy_core.utils.arrays.rows import Mask


@dataclass(frozen=True, eq=False)
class LeftOut:
    """Some records of one split, by the sorted hashes of their prompts."""

    prompts: Hashes
    records: int

    @classmethod
    def of(cls, prompts: Iterable[pa.Array]) -> "LeftOut":
        keys = np.concatenate([np.empty(0, np.uint64), *(text_keys(some) for some in prompts if len(some))])
        return cls(distinct(keys), len(keys))

    @cached_property
    def key(self) -> str:
        return blake2b(self.prompts.tobytes(), digest_size=4).hexdigest()

    def keeps(self, prompts: pa.Array | pa.ChunkedArray) -> Mask:
        return ~find(self.prompts, text_keys(prompts))[1]

    def rest_of(self, predictions: Iterable[pa.Table]) -> Iterator[pa.Table]:
        """The rows that count."""
        for table in predictions:
            is_kept = self.keeps(table["prompt"])
            if is_kept.any():
                yield columns.take(table, is_kept)
