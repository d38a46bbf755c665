"""Explaining a chain's record: its rules, and a worked example of a size that no record of the split has."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import cycle, islice, product
from typing import NamedTuple

import numpy as np

from alchemy_core.errors import AlchemyError
from alchemy_core.evaluate.prompts.rule_sentences import alphabet_line, transformation_lines
from alchemy_core.evaluate.prompts.worked_examples import WorkedExample, explanation
from alchemy_core.records import DEFINE, Codec, Trace, drawer_of_any_atoms
from alchemy_core.spec import Chain, ChainPool
from alchemy_core.utils.arrays import columns, keyed, render, rows

_USUAL_DEPTH = 3
_LONGEST_ELEMENT = 12
_LENGTHS_BY_PREFERENCE = (3, 4, 2, *range(5, _LONGEST_ELEMENT), 1)
_ANY_LENGTH = 0
_CANDIDATES = 8


class _Case(NamedTuple):
    """All of a record that its explanation depends on."""

    codec: Codec
    names: Chain
    """Its different transformations in order, or its whole chain if that is short."""
    depth: int
    length: int
    """That of its first element."""
    lengths: frozenset[int]
    """Those of all elements that a transformation gets."""
    thinks: bool
    """Whether it asks for steps."""


@dataclass(frozen=True)
class _ChainExample:
    """A worked example, with the lengths of its elements, which the rules must cover too."""

    worked: WorkedExample
    lengths: frozenset[int]


def explain_solved(codec: Codec, trace: Trace, inputs: list[str]) -> Iterator[str]:
    """The explanation for each of these prompts, whose true steps are in `trace`."""
    chains, chain_numbers = codec.engine.distinct_chains(trace.problems.chains)
    all_lengths = np.column_stack([rows.lengths(state) for state in trace.states[:-1]]).tolist()
    for number, lengths, text in zip(chain_numbers.tolist(), all_lengths, inputs, strict=True):
        yield _explain(_case(codec, chains[number], lengths, text))


def explain_unsolved(codec: Codec, text: str) -> str:
    """The explanation for a prompt with noise, or with too few examples. Its words name its transformations."""
    by_token = dict(zip(codec.speller.tokens, codec.rules.transformations, strict=True))
    words = text.partition(DEFINE)[0].split()
    chain = tuple(by_token[word] for word in words if word in by_token)
    if not chain:
        chain = tuple(by_token.values())

    _, length = min(_sizes_in_split(codec), default=(0, _ANY_LENGTH))
    if length == _ANY_LENGTH:
        length = sum(word in codec.rules.alphabet for word in words)
    return _explain(_case(codec, chain, [max(length, 1)], text))


def _case(codec: Codec, chain: Chain, lengths: list[int], text: str) -> _Case:
    spelling = codec.spelling
    thinks = bool(codec.rules.template.per_record or codec.layout(len(chain)).parts)
    if thinks and "{instruction}" in spelling.input:  # an edit may have hidden all steps
        asks_directly = spelling.direct in text and spelling.direct not in spelling.think
        thinks = spelling.think in text and not asks_directly

    names = chain if len(chain) <= _USUAL_DEPTH else tuple(dict.fromkeys(chain))
    return _Case(codec, names, len(chain), lengths[0], frozenset(lengths), thinks)


@lru_cache(maxsize=4096)
def _explain(case: _Case) -> str:
    codec = case.codec
    example = _find_example(case)

    lines = []
    if "{rules}" not in codec.spelling.input:
        lengths = case.lengths | example.lengths if example else case.lengths
        lines.append(alphabet_line(codec.speller))
        lines.append("A problem gives an element and transformations. Apply these one by one, from left to right.")
        lines += transformation_lines(codec.speller, set(case.names), lengths)
    if example:
        return explanation(lines, example.worked)

    request = "Reply in this form, shown for three steps" if case.thinks else "Reply in this form"
    lines.append(f"{request}: {codec.output_form(thinks=case.thinks)}")
    return explanation(lines, None)


def _find_example(case: _Case) -> _ChainExample | None:
    """An example with the record's transformations, of the first depth and length that work and that no record has."""
    codec = case.codec
    shows_working = codec.rules.template.per_record or "working" in codec.layout(case.depth).kinds
    deepest = max(_USUAL_DEPTH, len(case.names)) if shows_working else _USUAL_DEPTH
    # A longer chain is the last resort, for primitives that take only one length.
    depths = (min(case.depth, deepest), *range(_USUAL_DEPTH, 4 * _USUAL_DEPTH))
    lengths = dict.fromkeys((min(case.length, _LONGEST_ELEMENT), *_LENGTHS_BY_PREFERENCE))

    taken = {(case.depth, case.length), *_sizes_in_split(codec)}
    for depth, length in product(depths, lengths):
        if (depth, length) in taken or (depth, _ANY_LENGTH) in taken:
            continue
        chain = tuple(islice(cycle(case.names), depth))
        example = _example(codec, chain, length, case.thinks)
        if example:
            return example
    return None


@lru_cache(maxsize=64)
def _sizes_in_split(codec: Codec) -> set[tuple[int, int]]:
    """The depths and lengths of the split's records. A file of elements may have `_ANY_LENGTH`."""
    sizes: set[tuple[int, int]] = set()
    for component in codec.engine.split.components:
        chains = component.chains
        depths = chains.depths if isinstance(chains, ChainPool) else map(len, chains)
        lengths = [len(elements.positions) for elements in component.elements]
        sizes.update(product(depths, lengths))
    return sizes


@lru_cache(maxsize=4096)
def _example(codec: Codec, chain: Chain, length: int, thinks: bool) -> _ChainExample | None:
    """Of a few problems with this chain and length, the one with most to show. None if a primitive refuses them."""
    trace = _candidates(codec, chain, length)
    if trace is None or not len(trace):
        return None
    prompt = codec.prompt(trace.problems, thinks=thinks)
    inputs = columns.to_column(len(trace), [(rows.ALL, prompt)]).to_pylist()
    outputs = _outputs(codec, trace, thinks)

    def richness(row: int) -> tuple[int, int]:
        words = outputs[row].split()
        return len(words), len(set(words))

    best = max(range(len(trace)), key=richness)
    if not outputs[best]:
        return None
    lengths = frozenset(int(rows.lengths(state)[best]) for state in trace.states[:-1])
    return _ChainExample(WorkedExample(inputs[best], outputs[best]), lengths)


def _candidates(codec: Codec, chain: Chain, length: int) -> Trace | None:
    """The traces of a few problems that have an answer. Their elements repeat as few atoms as they can."""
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
    return trace.pick(np.flatnonzero(rows.lengths(trace.answer) > 0))


def _outputs(codec: Codec, trace: Trace, thinks: bool) -> list[str]:
    """The right output for each problem. It is empty where steps are asked for, and the template shows none."""
    if thinks:
        records = codec.true_table(trace, ("output", "reasoning")).to_pylist()
        return [record["output"] if record["reasoning"] else "" for record in records]
    answers = render.texts((codec.speller.element(trace.answer),), len(trace))
    return [codec.spelling.direct_output.format(answer=answer) for answer in answers]
