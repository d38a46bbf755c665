"""A split as a sequence of records, each a pure function of the spec and its index."""

import json
import operator
import sys
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any, SupportsIndex, TypeAlias, overload

import numpy as np
from numpy.typing import NDArray

from alchemy_core.api.registry import Registry
from alchemy_core.arrays import keyed, render, rows
from alchemy_core.arrays.rows import Picked, Rows
from alchemy_core.arrays.text import interleave
from alchemy_core.arrays.vocabulary import Field
from alchemy_core.data.sampler import Sampler
from alchemy_core.engine.core import Engine, Trace
from alchemy_core.engine.noise import PROMPT_FIELDS, add_noise
from alchemy_core.errors import PluginError
from alchemy_core.spec.load import fingerprint, restore
from alchemy_core.spec.model import ChainPool, Spec
from alchemy_core.spec.schema import FIELDS, SPLIT
from alchemy_core.wording import figure, quote

if TYPE_CHECKING:
    import pyarrow as pa

    from alchemy_core.notations.rulebook import Rulebook

Record: TypeAlias = dict[str, str]
Indices: TypeAlias = range | Sequence[int] | NDArray[Any]

BLOCK_BYTES = 8 << 20
_PROBES = 16
_SAMPLED = 256


class Dataset:
    """Records as dicts, by index, slice or iteration. `size` is their number, even past what `len` can give."""

    def __init__(self, spec: Spec, split: str | None = None) -> None:
        self.spec, self.split = spec, spec.split(split)
        self.engine = Engine(spec, self.split)
        self.sampler = Sampler(self.engine)
        self.size: int = self.sampler.count
        self._noise_key = keyed.key(self.split.seed, "noise", self.split.name)
        self._record_bytes = self._probe()
        self.block_size = max(1, BLOCK_BYTES // max(self._record_bytes))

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

    @property
    def rulebook(self) -> "Rulebook":
        from alchemy_core.notations.rulebook import Rulebook  # pyarrow is slow to import

        return Rulebook([self.engine])

    @property
    def symbols(self) -> set[str]:
        """Every word that these records can hold, and their unused transformations too."""
        symbols = set(self.engine.vocabulary.tokens)
        for depth in {depth for chains in self.sampler.chains for depth in np.unique(rows.lengths(chains)).tolist()}:
            symbols.update(piece for piece in self.engine.layout(depth)["reasoning"] if isinstance(piece, str))
        return symbols

    @property
    def estimated_bytes(self) -> int:
        """The size as JSONL; exact where the records of each length are equally long."""
        return sum(s.count * size for s, size in zip(self.sampler.strata, self._record_bytes, strict=True))

    @cached_property
    def plain_primitives(self) -> list[str]:
        """The names of those that run Python for each record."""
        numbers = np.array([number for chains in self.sampler.chains for number, _ in rows.groups(chains.ravel())])
        calls = (call for name in self.engine.decode_chain(numbers) for call in self.split.rules.transformations[name])
        return sorted({call.primitive.name for call in calls if not call.primitive.vectorized})

    @cached_property
    def fingerprint(self) -> str:
        """Changes with whatever can change these records, and not with other splits or the lab's keys."""
        document, split = self.spec.document, self.split
        own = document["splits"][split.name] if split.name else document
        settings = {key: value for key, value in own.items() if key in SPLIT}
        pooled = any(isinstance(component.chains, ChainPool) for component in split.components)
        chains = [str(keyed.row_keys(self.engine.keys(c)[None])) for c in self.sampler.chains] if pooled else None
        # A plugin's digest covers only its entry module, so some records stand for the modules that it imports.
        return fingerprint(split.name, document["seed"], settings, chains, self.spec.plugins(split), self.sample())

    def sample(self) -> list[Record]:
        """The records by which two computations of a dataset are compared."""
        return self.examples(min(_SAMPLED, 1 + 2**20 // max(self._record_bytes)))

    def examples(self, count: int) -> list[Record]:
        """Records from all over the dataset; the first ones of an ordered set would show little."""
        return self.__getitems__(_spread(self.size, count))

    def blocks(self, span: range | None = None, most: int = sys.maxsize) -> Iterator[range]:
        """Ranges of indices that take a few megabytes each."""
        span, step = range(self.size) if span is None else span, min(self.block_size, most)
        return (range(start, min(start + step, span.stop)) for start in range(span.start, span.stop, step))

    def select(self, indices: Indices) -> tuple[Rows, Rows]:
        """The elements and chains of these records."""
        return self.sampler.select(self._numbers(indices))

    def batches(self, indices: Indices) -> Iterator[tuple[Picked, Trace, dict[str, Field]]]:
        """These records in groups of one depth: their places among `indices`, their traces and their fields."""
        numbers = self._numbers(indices)
        vocabulary = self.engine.vocabulary
        for picked, trace in self.engine.traces(*self.select(numbers)):
            fields = self.engine.fields(trace)
            if self.split.noise:
                instruction = np.full((len(trace), 1), vocabulary.numbers[str(fields["instruction"][0])])
                prompt = dict(zip(PROMPT_FIELDS, (trace.states[0], trace.chains, instruction), strict=True))
                fields |= add_noise(prompt, self.split.noise, self._noise_key, numbers[picked], vocabulary)
            yield picked, trace, fields

    def jsonl(self, indices: Indices) -> NDArray[np.uint8]:
        """These records in the published format."""
        texts = [
            (picked, render.json_lines(fields, self.engine.vocabulary, len(trace)))
            for picked, trace, fields in self.batches(indices)
        ]
        return interleave(len(indices), texts)

    def table(self, indices: Indices, names: Sequence[str] = FIELDS) -> "pa.Table":
        """These records as string columns."""
        from alchemy_core.arrays.columns import to_table  # pyarrow is slow to import

        groups = [(picked, len(trace), fields) for picked, trace, fields in self.batches(indices)]
        return to_table(groups, self.engine.vocabulary, names)

    def _numbers(self, indices: Indices) -> NDArray[Any]:
        if isinstance(indices, range) and self.sampler.dtype == np.int64:
            return np.arange(indices.start, indices.stop, indices.step)
        return np.asarray(indices if isinstance(indices, np.ndarray) else list(indices), self.sampler.dtype)

    def _probe(self) -> list[int]:
        """Try a few records of each stratum, so that faults show before any work. Returns their mean bytes."""
        engine, sizes = self.engine, []
        for stratum in self.sampler.strata:
            count = min(stratum.count, max(2, min(_PROBES, 2**14 // stratum.chains[:1].size // stratum.space.length)))
            elements, chains = stratum.select(np.array(_spread(stratum.count, count), self.sampler.dtype))
            traces = list(engine.traces(elements, chains))
            answers = rows.gather(count, [(picked, trace.states[-1]) for picked, trace in traces])
            for row in (0, count - 1):
                if not rows.equal(answers[[row]], engine.answers(elements[[row]], chains[[row]]))[0]:
                    names = engine.decode_chain(chains[row])
                    used = {call.primitive.name for name in names for call in engine.rules.transformations[name]}
                    raise PluginError(
                        f"the chain {' '.join(names)} gives two answers for "
                        f"{quote(' '.join(engine.vocabulary.words(elements[row])))}: a primitive is random, or "
                        f"looks at other records; run `alchemy plugins check {' '.join(sorted(used))}`"
                    )
            texts = [render.json_lines(engine.fields(trace), engine.vocabulary, len(trace)) for _, trace in traces]
            sizes.append(sum(int(text.widths.sum()) for text in texts) // count)
        return sizes


def _spread(size: int, count: int) -> list[int]:
    count = min(size, count)
    step = size // max(count, 1)
    return [number * step + (step * keyed.key(number) >> 64) for number in range(count)]


@lru_cache(maxsize=16)
def _restored(document: str, name: str, registry: Registry, split: str | None) -> Dataset:
    return Dataset(restore(json.loads(document), name, registry), split)
