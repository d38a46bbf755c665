"""Test chains that compute the same function as a training chain, or nothing at all."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import TypeAlias

import numpy as np

from alchemy_core.check.audits.chain_sets import ListedChain
from alchemy_core.check.audits.profiles import Tested, Trained
from alchemy_core.check.audits.results import Equivalence, Method
from alchemy_core.records import Engine, element_space, probes, signatures
from alchemy_core.spec import Chain, Elements, chain_label
from alchemy_core.utils.arrays.rows import Rows, by_length

# Steps times elements that one round may cost, which is a few seconds.
_AFFORDABLE = 120_000_000
_FIRST_LOOK = 16
_LAST_LOOK = 4096
_BLOCK = 16_384
_MOST_NAMED = 100
_IDENTITY: Chain = ()

Groups: TypeAlias = list[tuple[list[ListedChain], list[ListedChain]]]
"""Test chains, each time with the known chains that have agreed with them so far."""


def equivalents(train: Trained, test: Tested) -> list[Equivalence]:
    """Chains are compared on all elements of the test's lengths, or on a sample if those are too many."""
    found: list[Equivalence] = []
    for codec in test.chains.by_codec:
        tested = [listed for listed in test.chains.listed() if listed.codec is codec]
        candidates = [*train.chains.listed(), ListedChain(codec, _IDENTITY)]
        if codec.engine.split.origins:
            groups = _agreeing_on_own(codec.engine, test, tested, candidates)
            is_exact = False
        else:
            groups, is_exact = _agreeing(codec.engine, sorted(test.lengths), tested, candidates)
        for chains, known in groups:
            labels = sorted({chain_label(other.chain) for other in known if other.chain})[: _MOST_NAMED + 1]
            is_identity = any(other.chain == _IDENTITY for other in known)
            for label in (chain_label(listed.chain) for listed in chains):
                equals = [other for other in labels if other != label][:_MOST_NAMED]
                if equals or is_identity:
                    method: Method = "exact" if is_exact else "sampled"
                    found.append(Equivalence(chain=label, equals=equals, identity=is_identity, method=method))
    return sorted({entry["chain"]: entry for entry in found}.values(), key=lambda entry: entry["chain"])


def _agreeing_on_own(owner: Engine, test: Tested, tested: list[ListedChain], known: list[ListedChain]) -> Groups:
    """Primitives may mean nothing outside a file's or a source's elements, so chains meet the test's own."""
    groups = [(tested, known)]
    batches = (group for group in test.reader.groups() if group.codec.engine is owner)
    found = [group.trace.states[0][:_LAST_LOOK] for group in islice(batches, 64)]
    for count in (_FIRST_LOOK, _LAST_LOOK):
        steps = sum(len(listed.chain) for chains in groups for side in chains for listed in side)
        each = max(1, min(count, _AFFORDABLE // max(1, steps * sum(part.shape[1] for part in found))))
        groups = _split(owner, groups, [even for part in found for _, even in by_length(part[:each])].copy)
    return groups


def _agreeing(
    owner: Engine, lengths: list[int], tested: list[ListedChain], known: list[ListedChain]
) -> tuple[Groups, bool]:
    """A few elements rule out nearly every pair; only the rest meet more. Also returns whether they met all."""
    groups = _split(owner, [(tested, known)], partial(_elements, owner, lengths[-3:], _FIRST_LOOK))
    steps = sum(len(listed.chain) for chains in groups for side in chains for listed in side)
    elements = sum(len(owner.rules.alphabet) ** length for length in lengths)
    draws = any(listed.codec.engine.draws for _, agreeing in groups for listed in agreeing)
    if steps * elements <= _AFFORDABLE and not draws:
        return _split(owner, groups, partial(_elements, owner, lengths, None)), True
    each = max(2, min(_LAST_LOOK, _AFFORDABLE // max(1, steps * sum(lengths))))
    return _split(owner, groups, partial(_elements, owner, lengths, each)), False


def _split(owner: Engine, groups: Groups, samples: Callable[[], Iterable[Rows]]) -> Groups:
    """Part the groups by their answers to these elements."""
    members: dict[Engine, set[Chain]] = defaultdict(set)
    for listed in (listed for group in groups for side in group for listed in side):
        members[listed.codec.engine].add(listed.chain)
    signed: dict[tuple[Engine, Chain], int] = {}
    for engine, chains in members.items():
        adopted = (engine.adopt(elements, owner) for elements in samples())
        values = signatures(engine, engine.encode_chains(chains), adopted).tolist()
        signed |= {(engine, chain): value for chain, value in zip(chains, values, strict=True)}
    parts: dict[tuple[int, int], tuple[list[ListedChain], list[ListedChain]]] = defaultdict(lambda: ([], []))
    for number, group in enumerate(groups):
        for side, chains_of_side in enumerate(group):
            for listed in chains_of_side:
                parts[number, signed[listed.codec.engine, listed.chain]][side].append(listed)
    # A chain that agrees only with itself is of no interest.
    return [
        (tested, known)
        for tested, known in parts.values()
        if tested and known and len({listed.chain for listed in (*tested, *known)}) > 1
    ]


def _elements(owner: Engine, lengths: Sequence[int], count: int | None) -> Iterator[Rows]:
    for length in lengths:
        elements = Elements((owner.rules.alphabet,) * length, None)
        if count is not None:
            yield probes(owner, elements, count, "equivalents")
            continue
        space = element_space(elements, owner.atoms, 0)
        for start in range(0, space.count, _BLOCK):
            yield space.nth(np.arange(start, min(start + _BLOCK, space.count)))
