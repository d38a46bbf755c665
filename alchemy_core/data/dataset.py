"""A split as a sequence of records, each a pure function of the spec and its index."""

import json
import operator
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, SupportsIndex, TypeAlias, overload

import numpy as np
from numpy.typing import NDArray

from alchemy_core.api.registry import Registry
from alchemy_core.arrays import keyed, render, rows
from alchemy_core.arrays.text import interleave
from alchemy_core.data.chains import Chains
from alchemy_core.data.groups import Group, groups_at
from alchemy_core.data.probing import record_bytes, spread
from alchemy_core.data.sampler import Sampler
from alchemy_core.engine.engine import Engine
from alchemy_core.engine.problems import Problems
from alchemy_core.notations.codec import Codec
from alchemy_core.spec.load import fingerprint, restore
from alchemy_core.spec.model import ChainPool, Spec
from alchemy_core.spec.schema import FIELDS, SPLIT
from alchemy_core.wording import figure

if TYPE_CHECKING:
    import pyarrow as pa

    from alchemy_core.notations.reading.rulebook import Rulebook

Record: TypeAlias = dict[str, str]
Indices: TypeAlias = range | Sequence[int] | NDArray[Any]

BLOCK_BYTES = 8 << 20
_DEEP_BLOCK, _DEEP_BLOCK_BYTES = 6144, 28 << 20
_READ_FOR_WORDS = 8192
_SAMPLED = 256


class Dataset:
    """The records of one split, as dicts: by index, slice or iteration. Each is computed when it is asked for.

    `size` is their number, even past what `len` can give. Get one from `alchemy_core.load`.
    """

    def __init__(self, spec: Spec, split: str | None = None) -> None:
        self.spec, self.split = spec, spec.split(split)
        if self.split.files:
            raise spec.error(
                self.split, ("files",), "files: its records are in those files; name them in place of the spec"
            )
        self.engine = Engine(spec, self.split)
        self.sampler = Sampler(self.engine)
        self.size: int = self.sampler.count
        rules = [component.rules for component in self.split.components]
        distinct = [ours for number, ours in enumerate(rules) if ours not in rules[:number]]
        self.codecs = [Codec(self.engine, ours) for ours in distinct]
        """One for each way in which the components narrate."""
        self._codec_of = np.array([distinct.index(ours) for ours in rules])
        self._record_bytes = record_bytes(self.sampler, [self.codecs[number] for number in self._codec_of])
        largest = max(self._record_bytes)
        # Each step of a deep chain is a pass of its own, which needs some records to be worth its fixed cost.
        self.block_size = max(1, BLOCK_BYTES // largest, min(_DEEP_BLOCK, _DEEP_BLOCK_BYTES // largest))
        self.block_size = min(self.block_size, self.sampler.most_at_once)

    def __repr__(self) -> str:
        return f"<Dataset {self.name}: {figure(self.size)} records>"

    def __reduce__(self) -> tuple[Any, ...]:
        return _restored, (json.dumps(self.spec.document), self.spec.name, self.spec.registry, self.split.name)

    def __bool__(self) -> bool:
        return True

    def __len__(self) -> int:
        if self.size > sys.maxsize:
            raise OverflowError(f"len() cannot give {figure(self.size)}; use .size")
        return self.size

    @overload
    def __getitem__(self, index: SupportsIndex) -> Record: ...
    @overload
    def __getitem__(self, index: slice) -> list[Record]: ...
    def __getitem__(self, index: SupportsIndex | slice) -> Record | list[Record]:
        if isinstance(index, slice):
            return self.__getitems__(range(self.size)[index])
        return self.__getitems__([index])[0]

    def __getitems__(self, indices: Iterable[SupportsIndex]) -> list[Record]:
        """Several records in one pass of the engine. PyTorch's DataLoader calls this."""
        numbers = [operator.index(index) for index in indices]
        if outside := [number for number in numbers if not -self.size <= number < self.size]:
            raise IndexError(f"no record {outside[0]} among {figure(self.size)}")
        lines = self.jsonl([number % self.size for number in numbers]).tobytes() if numbers else b""
        records: list[Record] = json.loads(b"[" + lines[:-1].replace(b"\n", b",") + b"]")
        return records

    def __iter__(self) -> Iterator[Record]:
        for block in self.blocks(most=2048):
            yield from self.__getitems__(block)

    @property
    def name(self) -> str:
        return "/".join(filter(None, (self.spec.name, self.spec.variant, self.split.name)))

    @cached_property
    def rulebook(self) -> "Rulebook":
        from alchemy_core.notations.reading.rulebook import Rulebook  # pyarrow is slow to import

        return Rulebook(self.codecs)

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

    @property
    def has_random_labels(self) -> bool:
        """Whether edits change labels by chance, so that no model can learn to match them exactly."""
        return any(codec.rules.edits and codec.rules.edits.p > 0 for codec in self.codecs)

    @cached_property
    def symbols(self) -> set[str]:
        """Every word that these records can hold, and their unused transformations too."""
        symbols = {word for codec in self.codecs for word in codec.words(self.depths)}
        if not (self.split.spaced and all(codec.has_fixed_words(self.depths[-1]) for codec in self.codecs)):
            for record in self.examples(min(_READ_FOR_WORDS, 1 + 2**22 // max(self._record_bytes))):
                symbols.update(record["input"].split(), record["output"].split())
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

    @cached_property
    def fingerprint(self) -> str:
        """Changes with whatever can change these records, and not with other splits or the lab's keys."""
        document, split = self.spec.document, self.split
        level = document["splits"][split.name] if split.name else document
        settings = self.sampler.by_content({key: value for key, value in level.items() if key in SPLIT})
        is_pooled = any(isinstance(component.chains, ChainPool) for component in split.components)
        chains = list(map(self._chain_digest, self.sampler.chains)) if is_pooled else None
        # Some records stand for the libraries that plugins use, which no digest covers.
        return fingerprint(split.name, document["seed"], settings, chains, self.spec.plugins(split), self.sample())

    def _chain_digest(self, sets: Sequence[Chains]) -> str:
        """Through `unlike`, the chains may depend on another split. Those too many to list cannot."""
        words, atoms = self.codecs[0].published.words, len(self.split.rules.alphabet)
        blocks = (block for chains in sets if chains.can_be_listed for block in chains.blocks())
        keys = [np.empty(0, np.uint64), *(words.keys(rows.shifted(block, atoms)) for block in blocks)]
        return str(keyed.row_keys(np.concatenate(keys)[None]))

    def sample(self) -> list[Record]:
        """The records by which two computations of a dataset are compared."""
        return self.examples(min(_SAMPLED, 1 + 2**20 // max(self._record_bytes)))

    def examples(self, count: int) -> list[Record]:
        """Records from all over the dataset; the first ones of an ordered set would show little."""
        return self.__getitems__(spread(self.size, count))

    def blocks(self, span: range | None = None, most: int = sys.maxsize) -> Iterator[range]:
        """Ranges of indices that take a few megabytes each."""
        span, step = range(self.size) if span is None else span, min(self.block_size, most)
        return (range(start, min(start + step, span.stop)) for start in range(span.start, span.stop, step))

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

    def table(self, indices: Indices, names: Sequence[str] = FIELDS) -> "pa.Table":
        """These records as string columns."""
        from alchemy_core.arrays.columns import to_table  # pyarrow is slow to import

        return to_table(len(indices), [(group.places, group.fields) for group in self.groups(indices)], names)

    def _numbers(self, indices: Indices) -> NDArray[Any]:
        if isinstance(indices, range) and self.sampler.dtype == np.int64:
            return np.arange(indices.start, indices.stop, indices.step)
        return np.asarray(indices if isinstance(indices, np.ndarray) else list(indices), self.sampler.dtype)


@lru_cache(maxsize=16)
def _restored(document: str, name: str, registry: Registry, split: str | None) -> Dataset:
    return Dataset(restore(json.loads(document), name, registry), split)
