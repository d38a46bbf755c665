"""The search for a clean prompt behind a noisy record, so that the whole record can be recomputed.

Noise leaves the output alone, so the element can be found from the answer. If a chain can be undone at all, applying
it to the answer again and again leads back to the answer. The element just before that is the one that gives it.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from alchemy_core.check.validation.scan.texts import same_texts
from alchemy_core.plugin import UNKNOWN
from alchemy_core.records import Codec, Engine, Problems, Trace, solve_fields
from alchemy_core.utils.arrays import columns, rows
from alchemy_core.utils.arrays.rows import PAD, Mask, Numbers
from alchemy_core.utils.arrays.tokens import tokenize, windows
from alchemy_core.utils.arrays.vocabulary import Vocabulary

_MOST_ROUNDS = 256
_MOST_COMMON_CHAINS = 16
_MOST_FIRST_STEPS = 16
_CHAIN_AFTER_FIRST_STEP = r"^(?s:.*?)(?P<chain>(?: \[[^ ]+\])*)(?: <think>(?s:.*))?$"


def has_clean_prompt(codecs: Sequence[Codec], records: pa.Table) -> Mask:
    """Which records have the output of a problem whose prompt noise can have made into theirs."""
    is_explained = np.zeros(len(records), bool)
    for find_traces in (_traces_from_answers, _traces_from_elements):
        for chains in _likely_chains(codecs, records):
            for codec in codecs:
                places = np.flatnonzero(~is_explained)
                if not len(places):
                    return is_explained
                left = columns.take(records, places)
                for picked, trace in find_traces(codec, left, columns.take(chains, places)):
                    is_explained[places[picked]] |= _explains(codec, trace, columns.take(left, picked))
    return is_explained


def _likely_chains(codecs: Sequence[Codec], records: pa.Table) -> Iterator[pa.Array]:
    """Columns with a candidate for each record's chain, the likeliest first."""
    own_chains = _without_unknown(records["transformation"])
    counts = Counter(filter(None, own_chains.to_pylist()))
    common = [chain for chain, _ in counts.most_common(_MOST_COMMON_CHAINS)]
    if common:  # a file of one chain needs no other
        yield _repeat(common[0], len(records))
    yield own_chains
    for chain in common[1:]:
        yield _repeat(chain, len(records))

    # The trace shows all of the chain but its first step, which may be any transformation.
    later_steps = pc.extract_regex(columns.whole(records["reasoning"]), _CHAIN_AFTER_FIRST_STEP).field("chain")
    names: dict[str, None] = {}
    for codec in codecs:
        names |= dict.fromkeys(codec.published.tokens)
    for name in list(names)[:_MOST_FIRST_STEPS]:
        yield pc.binary_join_element_wise(columns.scalar(name), later_steps, columns.scalar(""))


def _repeat(text: str, count: int) -> pa.Array:
    return columns.take(columns.strings([text]), np.zeros(count, np.int64))


def _without_unknown(texts: pa.ChunkedArray) -> pa.Array:
    removed = pc.replace_substring_regex(columns.whole(texts), f"{UNKNOWN} ?", "")
    return pc.utf8_trim_whitespace(removed)


def _traces_from_elements(codec: Codec, records: pa.Table, chains: pa.Array) -> Iterator[tuple[Numbers, Trace]]:
    """The traces of these chains from what noise has left of each element, with their places."""
    problems = pa.table({"element": _without_unknown(records["element"]), "transformation": chains})
    yield from solve_fields(codec, problems).traces


def _traces_from_answers(codec: Codec, records: pa.Table, chains: pa.Array) -> Iterator[tuple[Numbers, Trace]]:
    """The traces of these chains that end in each record's answer, with their places."""
    problems = pa.table({"element": records["answer"], "transformation": chains})
    for places, from_answer in solve_fields(codec, problems).traces:
        undone = _undo(codec.engine, from_answer)
        for picked, trace in codec.engine.traces(undone, lenient=True):
            solved = np.flatnonzero(rows.lengths(trace.answer))
            if len(solved):
                yield places[picked][solved], trace.pick(solved)


def _undo(engine: Engine, trace: Trace) -> Problems:
    """The problems whose answers are this trace's elements. One for which none is found stays as it is."""
    targets = trace.problems.elements
    width = targets.shape[1]
    found = targets.copy()

    searching = np.arange(len(trace))
    before = targets
    after = trace.answer
    for _ in range(_MOST_ROUNDS):
        is_back = rows.equal(after, targets[searching])
        found[searching[is_back]] = rows.widened(before[is_back], width)[:, :width]

        keeps_length = rows.lengths(after) == rows.lengths(targets[searching])
        is_stuck = rows.equal(after, before)
        goes_on = ~is_back & keeps_length & ~is_stuck
        searching = searching[goes_on]
        if not len(searching):
            break
        before = after[goes_on]
        next_round = replace(trace.problems.pick(searching), elements=before)
        after = engine.answers(next_round, lenient=True)
    return replace(trace.problems, elements=found)


def _explains(codec: Codec, trace: Trace, records: pa.Table) -> Mask:
    """Which records have the trace's output, and a prompt that noise can have made from the trace's."""
    clean = codec.true_table(trace, ["input", "output"])
    is_explained = same_texts(clean["output"], records["output"])
    places = np.flatnonzero(is_explained)
    if len(places):
        noisy_prompts = columns.take(records["input"], places)
        clean_prompts = columns.take(clean["input"], places)
        is_explained[places] = _is_subsequence(noisy_prompts, clean_prompts)
    return is_explained


def _is_subsequence(noisy: pa.ChunkedArray, clean: pa.ChunkedArray) -> Mask:
    """For which rows the tokens that noise has left stand in the clean prompt, in that order."""
    kept = tokenize(pc.replace_substring(noisy, UNKNOWN, ""))
    whole = tokenize(clean)
    vocabulary = Vocabulary(dict.fromkeys([*whole.words, *kept.words]))
    kept_tokens = np.append(kept.numbers(vocabulary), PAD)
    clean_rows = windows(whole.numbers(vocabulary), whole.offsets[:-1], whole.counts)

    # Walk along all clean prompts at once. Each row has a cursor at its next kept token, which moves on at a match.
    cursors = kept.offsets[:-1].copy()
    ends = kept.offsets[1:]
    for clean_tokens in clean_rows.T:
        cursors += (cursors < ends) & (kept_tokens[cursors] == clean_tokens)
    is_subsequence: Mask = cursors == ends
    return is_subsequence
