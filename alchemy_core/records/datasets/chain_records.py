"""The records of the chains of a split."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from alchemy_core.records.chains.engine import Engine
from alchemy_core.records.chains.problems import Problems
from alchemy_core.records.datasets.groups import Group, groups_at
from alchemy_core.records.datasets.trials import record_bytes, spread
from alchemy_core.records.sampling.chain_sets import Chains
from alchemy_core.records.sampling.sampler import Sampler
from alchemy_core.records.text.codec import Codec
from alchemy_core.spec import ChainPool, Spec, Split
from alchemy_core.utils.arrays import keyed, render, rows
from alchemy_core.utils.arrays.text import interleave

if TYPE_CHECKING:
    import pyarrow as pa

Indices: TypeAlias = range | Sequence[int] | NDArray[Any]

_READ_FOR_WORDS = 8192


class ChainRecords:
    """Making one tries a few of them, so that faults show before any work."""

    def __init__(self, spec: Spec, split: Split) -> None:
        self.split = split
        self.engine = Engine(spec, split)
        self.sampler = Sampler(self.engine)
        self.size: int = self.sampler.count
        rules = [component.rules for component in self.split.components]
        distinct = [ours for number, ours in enumerate(rules) if ours not in rules[:number]]
        self.codecs = [Codec(self.engine, ours) for ours in distinct]
        """One for each way in which the components narrate."""
        self._codec_of = np.array([distinct.index(ours) for ours in rules])
        self._record_bytes = record_bytes(self.sampler, [self.codecs[number] for number in self._codec_of])
        self.record_bytes = max(self._record_bytes)

    @property
    def depths(self) -> list[int]:
        """Those that the spec names, whether or not a record has them."""
        pools = (component.chains for component in self.split.components)
        named = (pool.depths if isinstance(pool, ChainPool) else map(len, pool) for pool in pools)
        return sorted({depth for depths in named for depth in depths})

    @property
    def shows_reasoning(self) -> bool:
        """Whether any record can have some."""
        return any(codec.rules.template.per_record or codec.layout(self.depths[-1]).parts for codec in self.codecs)

    @cached_property
    def symbols(self) -> set[str]:
        """Every word that these records can hold, and their unused transformations too."""
        symbols = {word for codec in self.codecs for word in codec.words(self.depths)}
        if not (self.split.spaced and all(codec.has_fixed_words(self.depths[-1]) for codec in self.codecs)):
            read = spread(self.size, min(_READ_FOR_WORDS, 1 + 2**22 // self.record_bytes))
            for texts in self.table(read, ("input", "output")).columns:
                symbols.update(" ".join(texts.to_pylist()).split())
        return symbols

    @property
    def estimated_bytes(self) -> int:
        """The size as JSONL; exact where the records of each length are equally long."""
        return sum(stratum.count * size for stratum, size in zip(self.sampler.strata, self._record_bytes, strict=True))

    def shares(self) -> tuple[dict[int, int], dict[int, int]]:
        """The number of records at each depth, and at each length."""
        depths = Counter(dict.fromkeys(self.depths, 0))
        components = self.split.components
        lengths = Counter({len(elements.positions): 0 for part in components for elements in part.elements})
        del lengths[0]  # a file or a source
        for stratum in self.sampler.strata:
            depths.update(stratum.depth_counts())
            lengths.update(stratum.length_counts())
        return dict(depths), dict(sorted(lengths.items()))

    @cached_property
    def plain_primitives(self) -> list[str]:
        """The names of the primitives, templates and sources that run Python for each record."""
        sets = [chains for component in self.sampler.chains for chains in component]
        names = {name for chains in sets for name in self.engine.names.words(chains.transformations())}
        primitives = {call.primitive for name in names for call in self.split.rules.transformations[name]}
        templates = {codec.rules.template.name for codec in self.codecs if codec.rules.template.per_record}
        sources = {origin.name for origin in self.split.origins if not isinstance(origin, Path)}
        return sorted({primitive.name for primitive in primitives if not primitive.vectorized} | templates | sources)

    @property
    def digests(self) -> list[str] | None:
        """Of the chains of each component, if any come from a pool."""
        is_pooled = any(isinstance(component.chains, ChainPool) for component in self.split.components)
        return list(map(self._chain_digest, self.sampler.chains)) if is_pooled else None

    def _chain_digest(self, sets: Sequence[Chains]) -> str:
        """Through `unlike`, the chains may depend on another split. Those too many to list cannot."""
        words = self.codecs[0].published.words
        atoms = len(self.split.rules.alphabet)
        blocks = (block for chains in sets if chains.can_be_listed for block in chains.blocks())
        keys = [np.empty(0, np.uint64), *(words.keys(rows.shifted(block, atoms)) for block in blocks)]
        return str(keyed.row_keys(np.concatenate(keys)[None]))

    def problems(self, indices: Indices) -> Problems:
        """What these records ask."""
        return self.sampler.problems(self.sampler.places(self._numbers(indices)))

    def groups(self, indices: Indices) -> Iterator[Group]:
        """These records in groups of one shape, each with its truth, its narration and its fields."""
        numbers = self._numbers(indices)
        places = self.sampler.places(numbers)
        which = self._codec_of[self.sampler.components(places)] if len(self.codecs) > 1 else np.zeros(1, np.int64)
        for number, alike in rows.groups(which):
            for group in groups_at(self.sampler, self.codecs[number], numbers[alike], places[alike]):
                yield group._replace(places=rows.within(alike, group.places))

    def jsonl(self, indices: Indices) -> NDArray[np.uint8]:
        """These records as lines of JSON."""
        texts = [(group.places, render.json_lines(group.fields, len(group.trace))) for group in self.groups(indices)]
        return interleave(len(indices), texts)

    def table(self, indices: Indices, names: Sequence[str]) -> "pa.Table":
        """These records as string columns."""
        from alchemy_core.utils.arrays.columns import to_table  # pyarrow is slow to import

        return to_table(len(indices), [(group.places, group.fields) for group in self.groups(indices)], names)

    def _numbers(self, indices: Indices) -> NDArray[Any]:
        if isinstance(indices, range) and self.sampler.dtype == np.int64:
            return np.arange(indices.start, indices.stop, indices.step)
        return np.asarray(indices if isinstance(indices, np.ndarray) else list(indices), self.sampler.dtype)
