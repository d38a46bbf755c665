"""From text back to tokens, and from prompts back to traces."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from alchemy_core.arrays import columns, rows
from alchemy_core.arrays.rows import Numbers
from alchemy_core.arrays.tokens import Tokens, alike, same_tokens, tokenize, windows
from alchemy_core.engine.core import Engine, Trace
from alchemy_core.spec.model import Spec
from alchemy_core.spec.schema import MAX_DEPTH, MAX_LENGTH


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
    numbers = prompts.numbers(engine.vocabulary)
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
