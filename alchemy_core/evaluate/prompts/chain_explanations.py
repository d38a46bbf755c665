"""Explaining a chain's record: its rules, and a worked example whose size no record of the split has."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import cycle, islice, product
from typing import NamedTuple

import numpy as np

from alchemy_core.errors import AlchemyError
from alchemy_core.evaluate.prompts.rule_sentences import alphabet_line, transformation_lines
from alchemy_core.evaluate.prompts.worked_examples import Worked, explanation
from alchemy_core.records import DEFINE, Codec, Trace, drawer_of_any_atoms, trace_form, truthful
from alchemy_core.spec import Chain, ChainPool
from alchemy_core.utils.arrays import columns, keyed, render, rows

_DEPTH = 3
_LONGEST = 12
_CANDIDATES = 8
_LENGTHS = (3, 4, 2, *range(5, _LONGEST), 1)


class _Case(NamedTuple):
    """All of a record that its explanation depends on."""

    codec: Codec
    names: Chain
    """Its different transformations in order, or its whole chain if that is short."""
    depth: int
    length: int
    lengths: frozenset[int]
    thinks: bool


def explain_solved(codec: Codec, trace: Trace, inputs: list[str]) -> Iterator[str]:
    chains, which = codec.engine.distinct_chains(trace.problems.chains)
    all_lengths = np.column_stack([rows.lengths(state) for state in trace.states[:-1]]).tolist()
    for number, lengths, text in zip(which.tolist(), all_lengths, inputs, strict=True):
        yield _explained(_case(codec, chains[number], lengths, text))


def explain_unsolved(codec: Codec, text: str) -> str:
    """For a prompt with noise, or with too few examples. Its words still show which transformations it needs."""
    by_token = dict(zip(codec.speller.tokens, codec.rules.transformations, strict=True))
    words = text.partition(DEFINE)[0].split()
    chain = tuple(by_token[word] for word in words if word in by_token) or tuple(by_token.values())
    length = min(_sizes(codec), default=(0, 0))[1] or sum(word in codec.rules.alphabet for word in words)
    return _explained(_case(codec, chain, [max(length, 1)], text))


def _case(codec: Codec, chain: Chain, lengths: list[int], text: str) -> _Case:
    spelling = codec.spelling
    thinks = bool(codec.rules.template.per_record or codec.layout(len(chain)).parts)
    if "{instruction}" in spelling.input:  # an edit may have hidden all steps
        thinks &= spelling.think in text and (spelling.direct not in text or spelling.direct in spelling.think)
    names = chain if len(chain) <= _DEPTH else tuple(dict.fromkeys(chain))
    return _Case(codec, names, len(chain), lengths[0], frozenset(lengths), thinks)


@lru_cache(maxsize=4096)
def _explained(case: _Case) -> str:
    codec = case.codec
    lines = []
    shows_working = codec.rules.template.per_record or "working" in codec.layout(case.depth).kinds
    depth = min(case.depth, max(_DEPTH, len(case.names) * shows_working))
    # A longer chain is the last resort, for primitives that take only one length.
    sizes = product((depth, *range(_DEPTH, 4 * _DEPTH)), dict.fromkeys((min(case.length, _LONGEST), *_LENGTHS)))
    used = {(case.depth, case.length), *_sizes(codec)}
    unused = (size for size in sizes if used.isdisjoint((size, (size[0], 0))))
    examples = (_example(codec, tuple(islice(cycle(case.names), d)), length, case.thinks) for d, length in unused)
    example, lengths = next(filter(None, examples), (None, frozenset()))
    if "{rules}" not in codec.spelling.input:
        lines.append(alphabet_line(codec.speller))
        lines.append("A problem gives an element and transformations. Apply these one by one, from left to right.")
        lines += transformation_lines(codec.speller, set(case.names), case.lengths | lengths)
    if example is None:
        form = trace_form(codec.spelling, codec.layout(_DEPTH) if case.thinks else None)
        lines.append(f"Reply in this form{', shown for three steps' * case.thinks}: {form}")
    return explanation(lines, example)


@lru_cache(maxsize=64)
def _sizes(codec: Codec) -> set[tuple[int, int]]:
    """The depths and lengths of the split's records. Length 0 is for any, as in a file of elements."""
    return {
        (depth, len(elements.positions))
        for part in codec.engine.split.components
        for depth in (part.chains.depths if isinstance(part.chains, ChainPool) else map(len, part.chains))
        for elements in part.elements
    }


@lru_cache(maxsize=4096)
def _example(codec: Codec, chain: Chain, length: int, thinks: bool) -> tuple[Worked, frozenset[int]] | None:
    """Of a few problems the one with most to show, and the lengths of its elements. None if a primitive refuses."""
    engine = codec.engine
    atoms = len(codec.rules.alphabet)
    streams = keyed.streams(keyed.key("worked example"), np.arange(_CANDIDATES))
    elements = np.stack([keyed.permuted(np.arange(length) % atoms, atoms, int(stream)) for stream in streams])
    chains = engine.encode_chains([chain] * _CANDIDATES)
    try:
        problems = drawer_of_any_atoms(engine, length).complete(elements, chains, streams)
        ((_, trace),) = engine.traces(problems, lenient=True)
    except AlchemyError:
        return None
    if not len(trace := trace.pick(np.flatnonzero(rows.lengths(trace.answer) > 0))):
        return None
    inputs = columns.to_column(len(trace), [(rows.ALL, codec.prompt(trace.problems, thinks=thinks))]).to_pylist()
    if thinks:
        records = codec.table(truthful(trace), ("output", "reasoning")).to_pylist()
        outputs = [record["output"] if record["reasoning"] else "" for record in records]
    else:
        answers = render.texts((codec.speller.element(trace.answer),), len(trace))
        outputs = [codec.spelling.direct_output.format(answer=answer) for answer in answers]
    best = max(range(len(trace)), key=lambda row: (len(outputs[row].split()), len(set(outputs[row].split()))))
    lengths = frozenset(int(rows.lengths(state)[best]) for state in trace.states[:-1])
    return (Worked(inputs[best], outputs[best]), lengths) if outputs[best] else None
