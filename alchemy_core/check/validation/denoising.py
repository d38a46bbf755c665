"""Finding a clean prompt behind a noisy record, so that the whole record can be recomputed.

Noise leaves the output alone. A chain that is applied to its own answer again and again comes back to it, if it can be
undone at all, and the element just before that is the one that gives the answer.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from alchemy_core.check.validation.verdicts import equal
from alchemy_core.plugin import UNKNOWN
from alchemy_core.records import Codec, Engine, Problems, Trace, solve_fields, truthful
from alchemy_core.utils.arrays import columns, rows
from alchemy_core.utils.arrays.rows import PAD, Mask
from alchemy_core.utils.arrays.tokens import tokenize, windows
from alchemy_core.utils.arrays.vocabulary import Vocabulary

_MOST_ROUNDS = 256
_MOST_NAMES = _MOST_CHAINS = 16
_CHAIN_IN_TRACE = r"^(?s:.*?)(?P<chain>(?: \[[^ ]+\])*)(?: <think>(?s:.*))?$"


def has_clean_prompt(codecs: Sequence[Codec], records: pa.Table) -> Mask:
    """Which records have the output of a problem whose prompt noise can have made into theirs."""
    is_explained = np.zeros(len(records), bool)
    for from_answer in (True, False):
        for chains in _likely_chains(codecs, records):
            for codec in codecs:
                places = np.flatnonzero(~is_explained)
                if not len(places):
                    return is_explained
                some = columns.take(records, places)
                for solved, trace in _traces(codec, some, columns.take(chains, places), from_answer):
                    is_explained[places[solved]] |= _explains(codec, trace, columns.take(some, solved))
    return is_explained


def _likely_chains(codecs: Sequence[Codec], records: pa.Table) -> Iterator[pa.Array]:
    """Guesses at each record's chain: what most prompts have, what its own has, and what its trace leaves open."""
    surviving = _without_unknown(records["transformation"])
    common = Counter(filter(None, surviving.to_pylist())).most_common(_MOST_CHAINS)
    for_all = (columns.take(columns.strings([chain]), np.zeros(len(records), np.int64)) for chain, _ in common)
    yield from islice(for_all, 1)  # a file of one chain needs no other
    yield surviving
    yield from for_all
    later_steps = pc.extract_regex(columns.whole(records["reasoning"]), _CHAIN_IN_TRACE).field("chain")
    names = dict.fromkeys(name for codec in codecs for name in codec.published.tokens)
    for name in list(names)[:_MOST_NAMES]:
        yield pc.binary_join_element_wise(columns.scalar(name), later_steps, columns.scalar(""))


def _without_unknown(texts: pa.ChunkedArray) -> pa.Array:
    return pc.utf8_trim_whitespace(pc.replace_substring_regex(columns.whole(texts), f"{UNKNOWN} ?", ""))


def _traces(
    codec: Codec, records: pa.Table, chains: pa.Array, from_answer: bool
) -> Iterator[tuple[rows.Numbers, Trace]]:
    """For these chains, from the element that gives each answer, or else from what is left of the prompt's."""
    elements = records["answer"] if from_answer else _without_unknown(records["element"])
    for places, trace in solve_fields(codec, pa.table({"element": elements, "transformation": chains})).traces:
        if not from_answer:
            yield places, trace
            continue
        for picked, undone in codec.engine.traces(_undone(codec.engine, trace), lenient=True):
            if len(solved := np.flatnonzero(rows.lengths(undone.answer))):
                yield places[picked][solved], undone.pick(solved)


def _undone(engine: Engine, trace: Trace) -> Problems:
    """The problems whose answers are this trace's elements, where going round finds them."""
    wanted = trace.problems.elements
    found = wanted.copy()
    waiting = np.arange(len(trace))
    before = wanted
    after = trace.answer
    for _ in range(_MOST_ROUNDS):
        is_back = rows.equal(after, wanted[waiting])
        found[waiting[is_back]] = rows.widened(before[is_back], found.shape[1])[:, : found.shape[1]]
        keeps_length = rows.lengths(after) == rows.lengths(wanted[waiting])
        goes_on = ~is_back & keeps_length & ~rows.equal(after, before)
        waiting = waiting[goes_on]
        before = after[goes_on]
        if not len(waiting):
            break
        after = engine.answers(replace(trace.problems.pick(waiting), elements=before), lenient=True)
    return replace(trace.problems, elements=found)


def _explains(codec: Codec, trace: Trace, records: pa.Table) -> Mask:
    clean = codec.table(truthful(trace), ["input", "output"])
    is_right = equal(clean["output"], records["output"])
    if is_right.any():
        is_right[is_right] = _is_left_of(*(columns.take(table["input"], is_right) for table in (records, clean)))
    return is_right


def _is_left_of(noisy: pa.ChunkedArray, clean: pa.ChunkedArray) -> Mask:
    """Whether the tokens that noise has left stand in the clean prompt, in that order."""
    left = tokenize(pc.replace_substring(noisy, UNKNOWN, ""))
    whole = tokenize(clean)
    words = Vocabulary(dict.fromkeys([*whole.words, *left.words]))
    wanted = np.append(left.numbers(words), PAD)
    reached = left.offsets[:-1].copy()
    ends = left.offsets[1:]
    for tokens in windows(whole.numbers(words), whole.offsets[:-1], whole.counts).T:
        reached += (reached < ends) & (wanted[reached] == tokens)
    is_within: Mask = reached == ends
    return is_within
