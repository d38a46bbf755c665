"""From text back to tokens, and from prompts back to traces."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from alchemy_core.engine import columns, rows
from alchemy_core.engine.core import Engine, Trace
from alchemy_core.engine.rows import PAD, Mask, Numbers, Rows
from alchemy_core.spec.model import Spec
from alchemy_core.spec.schema import MAX_DEPTH, MAX_LENGTH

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

    def numbers(self, engine: Engine) -> Numbers:
        return engine.vocabulary.lookup(self.words).take(self.codes)

    def tally(self, flags: Mask) -> Numbers:
        """How many tokens of each row are flagged."""
        return np.diff(np.concatenate([[0], flags.cumsum()])[self.offsets])

    def respelled(self, spellings: Sequence[Sequence[int]]) -> tuple[Numbers, Numbers]:
        """Codes and offsets once each word is replaced by the numbers in its place in `spellings`."""
        sizes = np.array([len(own) for own in spellings], np.int64)
        table = np.array([number for own in spellings for number in own], np.int64)
        counts = sizes.take(self.codes)
        ends = np.concatenate([[0], counts.cumsum()])
        places = ((sizes.cumsum() - sizes).take(self.codes) - ends[:-1]).repeat(counts) + np.arange(ends[-1])
        return table.take(places), ends[self.offsets]

    def flags(self, words: Iterable[str]) -> Mask:
        """Which tokens are one of these words."""
        wanted = set(words)
        return np.array([word in wanted for word in self.words], bool).take(self.codes)


def tokenize(texts: pa.Array | pa.ChunkedArray) -> Tokens:
    lists = pc.utf8_split_whitespace(columns.whole(texts))
    coded = lists.values.dictionary_encode()
    tokens = Tokens(coded.dictionary.to_pylist(), columns.numbers(coded.indices), columns.numbers(lists.offsets))
    if "" not in tokens.words:
        return tokens
    keep = ~tokens.flags([""])  # white space at either end of a text splits off an empty word
    return Tokens(tokens.words, tokens.codes[keep], np.concatenate([[0], tokens.tally(keep).cumsum()]))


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


def engines_of(specs: Iterable[Spec], *, or_no_cot: bool = False) -> list[Engine]:
    """One engine for each distinct set of rules among the splits; the published files also come without CoT."""
    engines: list[Engine] = []
    for spec in specs:
        for split in spec.splits.values():
            bare = replace(split, rules=replace(split.rules, template=spec.registry.templates["no_cot"]))
            for option in (split, bare) if or_no_cot else (split,):
                if all(option.rules != engine.rules for engine in engines):
                    engines.append(Engine(spec, option))
    return engines


def parse_prompts(engine: Engine, prompts: Tokens) -> Iterator[tuple[Numbers, Trace]]:
    """The prompts that are an element, a chain and one more token, as places and traces."""
    numbers = prompts.numbers(engine)
    is_atom = (numbers >= 0) & (numbers < engine.atoms)
    is_name = (numbers >= engine.atoms) & (numbers < engine.atoms + len(engine.names))
    lengths, depths = prompts.tally(is_atom), prompts.tally(is_name)
    starts = prompts.offsets[:-1]
    sound = (lengths + depths + 1 == prompts.counts) & (lengths > 0) & (depths > 0)
    candidates = np.flatnonzero(sound & (lengths <= MAX_LENGTH) & (depths <= MAX_DEPTH))
    atoms_before, names_before = (np.concatenate([[0], flags.cumsum()]) for flags in (is_atom, is_name))
    first, middle = starts[candidates], (starts + lengths)[candidates]
    ordered = (atoms_before[middle] - atoms_before[first] == lengths[candidates]) & (
        names_before[middle + depths[candidates]] - names_before[middle] == depths[candidates]
    )
    candidates = candidates[ordered]
    for group in alike(lengths[candidates]):
        if len(places := candidates[group]):
            elements = windows(numbers, starts[places], lengths[places])
            chains = windows(numbers, starts[places] + lengths[places], depths[places])
            for picked, trace in engine.traces(elements, chains, lenient=True):
                defined = np.flatnonzero(rows.lengths(trace.states[-1]))  # a primitive may refuse an element
                if len(defined):
                    yield (places[picked][defined], trace if len(defined) == len(trace) else trace.pick(defined))


@dataclass(frozen=True)
class Recognised:
    """Rows whose prompt and output are just what one engine writes."""

    engine: Engine
    places: Numbers
    trace: Trace


def recognise(engines: Sequence[Engine], prompts: pa.Array, outputs: pa.Array | None) -> list[Recognised]:
    """Find the rules behind each prompt and its right output. Noisy prompts and foreign rules match none."""
    found = []
    left = np.arange(len(prompts))
    for engine in engines:
        if not len(left):
            break
        matched = np.zeros(len(left), bool)
        for places, trace in parse_prompts(engine, tokenize(columns.take(prompts, left))):
            fields = [(rows.ALL, len(trace), engine.fields(trace))]
            expected = columns.to_table(fields, engine.vocabulary, ("input", "output"))
            same = np.ones(len(trace), bool)
            for name, given in (("input", prompts), ("output", outputs)):
                if given is not None:
                    same &= same_tokens(expected[name], columns.take(given, left[places]))
            if same.any():
                matched[places[same]] = True
                found.append(Recognised(engine, left[places[same]], trace.pick(np.flatnonzero(same))))
        left = left[~matched]
    return found


def same_tokens(first: pa.Array | pa.ChunkedArray, second: pa.Array | pa.ChunkedArray) -> Mask:
    """Whether texts are equal but for their white space."""
    same = columns.mask(pc.equal(first, second))
    if not same.all():
        unequal = ~same
        same[unequal] = columns.mask(pc.equal(*(_single_spaced(columns.take(c, unequal)) for c in (first, second))))
    return same


def _single_spaced(texts: pa.Array) -> pa.Array:
    return pc.binary_join(pc.utf8_split_whitespace(pc.utf8_trim_whitespace(texts)), columns.scalar(" "))
