"""From prompts, or from the fields `element` and `transformation`, back to problems and their traces."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from alchemy_core.records.chains.problems import Problems, Trace
from alchemy_core.records.reading.parser import parser_of
from alchemy_core.records.text.codec import Codec
from alchemy_core.spec import MAX_DEPTH, MAX_LENGTH
from alchemy_core.utils.arrays import columns, rows
from alchemy_core.utils.arrays.rows import Mask, Numbers
from alchemy_core.utils.arrays.tokens import Tokens, alike, next_flagged, tokenize, windows


@dataclass
class Solved:
    """The rows that could be read, in groups of one depth with their places. Their spelling is not checked."""

    traces: list[tuple[Numbers, Trace]] = field(default_factory=list)
    undetermined: list[Numbers] = field(default_factory=list)
    """The places of rows whose examples fit functions that give different traces."""


def solve_prompts(codec: Codec, prompts: pa.Array | pa.ChunkedArray) -> Solved:
    if _is_plain(codec) and codec.spelling.is_published:
        return _solve(codec, _plain_problems(codec, tokenize(prompts), instructions=1))
    parser = parser_of(codec.speller)
    return _solve(codec, parser.problems([parser.split_prompt(prompt) for prompt in prompts.to_pylist()]))


def solve_fields(codec: Codec, records: pa.Table) -> Solved:
    """These two fields have the published spelling under every notation."""
    elements = records["element"]
    chains = records["transformation"]
    if _is_plain(codec):
        joined = pc.binary_join_element_wise(elements, chains, columns.scalar(" "))
        return _solve(codec, _plain_problems(codec, tokenize(joined), instructions=0))
    texts = list(zip(elements.to_pylist(), chains.to_pylist(), strict=True))
    return _solve(codec, parser_of(codec.published).problems(texts))


def _is_plain(codec: Codec) -> bool:
    return not (codec.rules.arguments or codec.rules.definitions)


def _solve(codec: Codec, groups: Iterable[tuple[Numbers, Problems, Mask]]) -> Solved:
    solved = Solved()
    for places, problems, is_settled in groups:
        if not is_settled.all():
            solved.undetermined.append(places[~is_settled])
        for picked, trace in codec.engine.traces(problems, lenient=True):
            keep = is_settled[picked] & (rows.lengths(trace.answer) > 0)  # a primitive may refuse an element
            if keep.any():
                solved.traces.append((places[picked][keep], trace if keep.all() else trace.pick(np.flatnonzero(keep))))
    return solved


def _plain_problems(codec: Codec, tokens: Tokens, instructions: int) -> Iterator[tuple[Numbers, Problems, Mask]]:
    """All at once: rows of atoms, then transformations, and then so many further tokens."""
    atoms = len(codec.rules.alphabet)
    names = len(codec.rules.transformations)
    numbers = tokens.numbers(codec.published.words)
    starts = tokens.offsets[:-1]
    ends = tokens.offsets[1:]
    chain_starts = np.minimum(next_flagged((numbers < 0) | (numbers >= atoms))[starts], ends)
    chain_ends = np.minimum(next_flagged((numbers < atoms) | (numbers >= atoms + names))[chain_starts], ends)
    lengths = chain_starts - starts
    depths = chain_ends - chain_starts
    is_whole = (lengths > 0) & (depths > 0) & (chain_ends + instructions == ends)
    candidates = np.flatnonzero(is_whole & (lengths <= MAX_LENGTH) & (depths <= MAX_DEPTH))
    for group in alike(lengths[candidates] + depths[candidates]):
        if len(places := candidates[group]):
            elements = windows(numbers, starts[places], lengths[places])
            chains = rows.shifted(windows(numbers, chain_starts[places], depths[places]), -atoms)
            yield places, Problems(elements, chains), np.ones(len(places), bool)
