"""Solving the prompts of chains, or their fields `element` and `transformation`, in batches."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from alchemy_core.records.chains.problems import Problems, Trace
from alchemy_core.records.reading.prompt_parser import ParsedBatch, parser_of
from alchemy_core.records.text.codec import Codec
from alchemy_core.spec import MAX_DEPTH, MAX_LENGTH
from alchemy_core.utils.arrays import columns, rows
from alchemy_core.utils.arrays.rows import Numbers
from alchemy_core.utils.arrays.tokens import Tokens, next_flagged, similar_lengths, tokenize, windows


class SolvedRows(NamedTuple):
    """The rows that could be read and solved. Their spelling is not checked."""

    traces: list[tuple[Numbers, Trace]]
    """Groups of one depth, with their places."""
    undetermined: list[Numbers]
    """The places of rows whose examples fit functions that give different traces."""


def solve_prompts(codec: Codec, prompts: pa.Array | pa.ChunkedArray) -> SolvedRows:
    """The traces of those prompts that are in the codec's notation."""
    if codec.spelling.is_published and not codec.engine.draws:
        return _solve(codec, _parse_all_at_once(codec, tokenize(prompts), later_tokens=1))

    parser = parser_of(codec.speller)
    texts = [parser.split_prompt(prompt) for prompt in prompts.to_pylist()]
    return _solve(codec, parser.problems(texts))


def solve_fields(codec: Codec, records: pa.Table) -> SolvedRows:
    """The traces of records by their `element` and `transformation`, which every notation spells as published."""
    elements = records["element"]
    chains = records["transformation"]
    if not codec.engine.draws:
        joined = pc.binary_join_element_wise(elements, chains, columns.scalar(" "))
        return _solve(codec, _parse_all_at_once(codec, tokenize(joined), later_tokens=0))

    texts = list(zip(elements.to_pylist(), chains.to_pylist(), strict=True))
    return _solve(codec, parser_of(codec.published).problems(texts))


def _solve(codec: Codec, groups: Iterable[ParsedBatch]) -> SolvedRows:
    solved = SolvedRows(traces=[], undetermined=[])
    for group in groups:
        if not group.is_settled.all():
            solved.undetermined.append(group.places[~group.is_settled])

        for picked, trace in codec.engine.traces(group.problems, lenient=True):
            places = group.places[picked]
            has_answer = rows.lengths(trace.answer) > 0  # a primitive may refuse an element
            is_solved = group.is_settled[picked] & has_answer
            if is_solved.all():
                solved.traces.append((places, trace))
            elif is_solved.any():
                solved.traces.append((places[is_solved], trace.pick(np.flatnonzero(is_solved))))
    return solved


def _parse_all_at_once(codec: Codec, tokens: Tokens, later_tokens: int) -> Iterator[ParsedBatch]:
    """Parse rows that hold only atoms, then transformations, and then so many `later_tokens`."""
    atoms = len(codec.rules.alphabet)
    names = len(codec.rules.transformations)
    numbers = tokens.numbers(codec.published.words)
    is_no_atom = (numbers < 0) | (numbers >= atoms)
    is_no_name = (numbers < atoms) | (numbers >= atoms + names)

    starts = tokens.offsets[:-1]
    ends = tokens.offsets[1:]
    chain_starts = np.minimum(next_flagged(is_no_atom)[starts], ends)
    chain_ends = np.minimum(next_flagged(is_no_name)[chain_starts], ends)
    lengths = chain_starts - starts
    depths = chain_ends - chain_starts

    is_whole = (lengths > 0) & (depths > 0) & (chain_ends + later_tokens == ends)
    is_within_limits = (lengths <= MAX_LENGTH) & (depths <= MAX_DEPTH)
    readable = np.flatnonzero(is_whole & is_within_limits)

    for of_like_size in similar_lengths(lengths[readable] + depths[readable]):
        places = readable[of_like_size]
        if len(places):
            elements = windows(numbers, starts[places], lengths[places])
            chains = rows.shifted(windows(numbers, chain_starts[places], depths[places]), -atoms)
            yield ParsedBatch(places, Problems(elements, chains), is_settled=np.ones(len(places), bool))
