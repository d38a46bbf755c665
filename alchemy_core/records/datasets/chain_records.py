"""The records of the chains of a split."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from alchemy_core.records.chains.engine import Engine
from alchemy_core.records.chains.problems import Problems
from alchemy_core.records.datasets.chain_trials import try_strata
from alchemy_core.records.datasets.groups import RecordGroup, make_groups
from alchemy_core.records.sampling.chain_sets import Chains, blocks_of, named_depths
from alchemy_core.records.sampling.sampler import Sampler
from alchemy_core.records.text.codec import Codec
from alchemy_core.spec import ChainPool, Rules, Spec, Split
from alchemy_core.utils.arrays import keyed, render, rows
from alchemy_core.utils.arrays.indices import Indices, spread
from alchemy_core.utils.arrays.text import interleave

if TYPE_CHECKING:
    import pyarrow as pa

_RECORDS_READ_FOR_WORDS = 8192
_BYTES_READ_FOR_WORDS = 2**22


class ChainRecords:
    """The records of all chains of a split, by index.

    A few are tried as it is made, so that faults show before any work.
    """

    def __init__(self, spec: Spec, split: Split) -> None:
        self.split = split
        self.engine = Engine(spec, split)
        self.sampler = Sampler(self.engine)
        self.size: int = self.sampler.count

        distinct_rules: list[Rules] = []
        for component in split.components:
            if component.rules not in distinct_rules:
                distinct_rules.append(component.rules)
        self.codecs = [Codec(self.engine, rules) for rules in distinct_rules]
        """One for each way in which the components narrate."""
        self._codec_of_component = np.array([distinct_rules.index(component.rules) for component in split.components])

        component_codecs = [self.codecs[number] for number in self._codec_of_component]
        self._bytes_by_stratum = try_strata(self.sampler, component_codecs)
        self.record_bytes = max(self._bytes_by_stratum)
        """The mean size of a line, among the longest kind of record."""

    @property
    def depths(self) -> list[int]:
        """The depths that the spec names, whether or not a record has them."""
        return sorted(set(chain.from_iterable(map(named_depths, self.split.components))))

    @property
    def shows_reasoning(self) -> bool:
        """Whether any record can have reasoning."""
        return any(codec.may_show_reasoning(self.depths[-1]) for codec in self.codecs)

    @cached_property
    def symbols(self) -> set[str]:
        """Every word that these records can hold, and their unused transformations too."""
        symbols: set[str] = set()
        for codec in self.codecs:
            symbols |= codec.words(self.depths)
        if self.split.spaced and all(codec.has_fixed_words(self.depths[-1]) for codec in self.codecs):
            return symbols

        count = min(_RECORDS_READ_FOR_WORDS, 1 + _BYTES_READ_FOR_WORDS // self.record_bytes)
        for texts in self.table(spread(self.size, count), ("input", "output")).columns:
            symbols.update(" ".join(texts.to_pylist()).split())
        return symbols

    @property
    def estimated_bytes(self) -> int:
        """The size as JSONL; exact where the records of each length are equally long."""
        strata = zip(self.sampler.strata, self._bytes_by_stratum, strict=True)
        return sum(stratum.count * line_bytes for stratum, line_bytes in strata)

    def shares(self) -> tuple[dict[int, int], dict[int, int]]:
        """The number of records at each depth, and at each length. One that the spec names may have 0."""
        depths = Counter(dict.fromkeys(self.depths, 0))
        lengths: Counter[int] = Counter()
        for component in self.split.components:
            for elements in component.elements:
                if elements.positions:  # a file or a source has none
                    lengths[len(elements.positions)] = 0

        for stratum in self.sampler.strata:
            depths.update(stratum.depth_counts())
            lengths.update(stratum.length_counts())
        return dict(depths), dict(sorted(lengths.items()))

    @cached_property
    def plain_primitives(self) -> list[str]:
        """The names of the primitives, templates and sources that run Python for each record."""
        transformations: set[str] = set()
        for chains in chain.from_iterable(self.sampler.chains):
            transformations.update(self.engine.names.words(chains.transformations()))

        calls = chain.from_iterable(self.split.rules.transformations[name] for name in transformations)
        primitives = {call.primitive.name for call in calls if not call.primitive.vectorized}
        templates = {codec.rules.template.name for codec in self.codecs if codec.rules.template.per_record}
        sources = {origin.name for origin in self.split.origins if not isinstance(origin, Path)}
        return sorted(primitives | templates | sources)

    @property
    def digests(self) -> list[str] | None:
        """A hash of the chains of each component. None unless some come from a pool."""
        if not any(isinstance(component.chains, ChainPool) for component in self.split.components):
            return None
        return [self._digest(sets) for sets in self.sampler.chains]

    def problems(self, indices: Indices) -> Problems:
        """What these records ask."""
        return self.sampler.problems(self.sampler.places(self._as_array(indices)))

    def groups(self, indices: Indices) -> Iterator[RecordGroup]:
        """These records in groups of one shape, each with its truth, its narration and its fields."""
        numbers = self._as_array(indices)
        places = self.sampler.places(numbers)
        if len(self.codecs) == 1:
            yield from make_groups(self.sampler, self.codecs[0], numbers, places)
            return

        which_codec = self._codec_of_component[self.sampler.components(places)]
        for codec_number, picked in rows.groups(which_codec):
            for group in make_groups(self.sampler, self.codecs[codec_number], numbers[picked], places[picked]):
                yield group._replace(places=rows.within(picked, group.places))

    def jsonl(self, indices: Indices) -> NDArray[np.uint8]:
        """These records as lines of JSON."""
        return _json_lines(len(indices), self.groups(indices))

    def jsonl_with_problems(self, indices: Indices) -> tuple[NDArray[np.uint8], list[Problems]]:
        """These records as lines of JSON, and what they ask, in groups that have no particular order."""
        groups = list(self.groups(indices))
        return _json_lines(len(indices), groups), [group.trace.problems for group in groups]

    def table(self, indices: Indices, names: Sequence[str]) -> "pa.Table":
        """These records as string columns."""
        from alchemy_core.utils.arrays.columns import to_table  # pyarrow is slow to import

        return to_table(len(indices), [(group.places, group.fields) for group in self.groups(indices)], names)

    def _digest(self, sets: Sequence[Chains]) -> str:
        """A hash of some chains, which may depend on another split through `unlike`. Those too many to list cannot."""
        words = self.codecs[0].published.words
        first_token = len(self.split.rules.alphabet)

        keys = [np.empty(0, np.uint64)]
        for block in blocks_of(chains for chains in sets if chains.can_be_listed):
            keys.append(words.keys(rows.shifted(block, first_token)))
        return str(keyed.row_keys(np.concatenate(keys)[None]))

    def _as_array(self, indices: Indices) -> NDArray[Any]:
        dtype = self.sampler.dtype
        if isinstance(indices, np.ndarray):
            return np.asarray(indices, dtype)
        if isinstance(indices, range) and dtype == np.int64:
            return np.arange(indices.start, indices.stop, indices.step)
        return np.asarray(list(indices), dtype)


def _json_lines(count: int, groups: Iterable[RecordGroup]) -> NDArray[np.uint8]:
    texts = [(group.places, render.json_lines(group.fields, len(group.trace))) for group in groups]
    return interleave(count, texts)
