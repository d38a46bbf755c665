"""What applying the training chains alone can do: equal functions, and the replay baseline."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from alchemy_core.arrays import keyed
from alchemy_core.arrays.rows import Rows
from alchemy_core.auditing.profile import Profile
from alchemy_core.data.chains import probes, signatures
from alchemy_core.data.space import Space
from alchemy_core.engine.core import Engine, Trace
from alchemy_core.spec.model import Chain, Elements
from alchemy_core.spec.symbols import chain_label

# Chains times elements that one question may cost, which is a few seconds.
_ENUMERATED = 40_000_000
_REPLAYED = 10_000_000
_SAMPLED = 4096
_BLOCK = 16_384
_IDENTITY: Chain = ()


def equivalents(train: Profile, test: Profile) -> list[dict[str, Any]]:
    """Test chains that equal another training chain, or the identity, on all elements of the test's lengths."""
    found = []
    for engine in dict.fromkeys(engine for engine, _ in test.chains):
        lengths = [Elements((engine.rules.alphabet,) * length, None) for length in sorted(test.lengths)]
        tested = [(own, chain) for own, chain in test.chains if own is engine]
        known = [*train.chains, (engine, _IDENTITY)]
        # A small sample rules out nearly every pair; only the rest meet all elements, or a larger sample.
        pairs = _equal_pairs(engine, tested, known, partial(probes, engine, lengths))
        tested, known = (list(pairs), list(dict.fromkeys(other for others in pairs.values() for other in others)))
        spaces = [Space(own, engine.vocabulary, 0) for own in lengths]
        exact = (len(tested) + len(known)) * sum(space.count for space in spaces) <= _ENUMERATED
        pairs = _equal_pairs(engine, tested, known, partial(_elements, spaces, exact)) if pairs else {}
        found += [
            {
                "chain": chain_label(chain),
                "equals": sorted({chain_label(other) for _, other in others if other}),
                "identity": any(other == _IDENTITY for _, other in others),
                "method": "exact" if exact else "sampled",
            }
            for (_, chain), others in pairs.items()
        ]
    return sorted(found, key=lambda own: str(own["chain"]))


def _elements(spaces: Iterable[Space], exact: bool) -> Iterator[Rows]:
    for space in spaces:
        if exact:
            starts = range(0, space.count, _BLOCK)
            yield from (space.nth(np.arange(start, min(start + _BLOCK, space.count))) for start in starts)
        else:
            yield space.draw(np.arange(min(_SAMPLED, space.drawable)), keyed.key("equivalents"))


def _equal_pairs(
    owner: Engine,
    tested: list[tuple[Engine, Chain]],
    known: list[tuple[Engine, Chain]],
    samples: Callable[[], Iterable[Rows]],
) -> dict[tuple[Engine, Chain], list[tuple[Engine, Chain]]]:
    signed: dict[tuple[Engine, Chain], int] = {}
    for engine in dict.fromkeys(engine for engine, _ in (*tested, *known)):
        chains = list(dict.fromkeys(chain for own, chain in (*tested, *known) if own is engine))
        adopted = (engine.adopt(sample, owner) for sample in samples())
        values = signatures(engine, engine.encode_chains(chains), adopted).tolist()
        signed |= {(engine, chain): value for chain, value in zip(chains, values, strict=True)}
    by_signature = defaultdict(list)
    for other in known:
        by_signature[signed[other]].append(other)
    pairs = {own: [other for other in by_signature[signed[own]] if other[1] != own[1]] for own in tested}
    return {own: others for own, others in pairs.items() if others}


def replay_baseline(train: Profile, test: Profile) -> dict[str, Any]:
    """The exact match of a model that, for each test chain, applies the training chain that does best."""
    share = min(1.0, _REPLAYED / (len(train.chains) * test.records))
    hits: dict[Chain, Rows] = defaultdict(lambda: np.zeros((len(train.chains), 3), np.int64))
    seen = used = 0
    renamed = cache(_renamed)
    for engine, trace, _ in test.batches():
        draws = keyed.hashed(keyed.key("replay"), seen + np.arange(len(trace))) >> np.uint64(11)
        seen += len(trace)
        trace = trace.pick(np.flatnonzero(draws < share * 2**53))
        if not len(trace):
            continue
        used += len(trace)
        chains, which = engine.distinct_chains(trace.chains)
        wanted = _part_keys(engine, trace)
        counts = np.zeros((len(chains), len(train.chains), 3), np.int64)
        for number, (trained, chain) in enumerate(train.chains):
            steps = np.broadcast_to(trained.encode_chains([chain]), (len(trace), len(chain)))
            ((_, replayed),) = trained.traces(trained.adopt(trace.states[0], engine), steps, lenient=True)
            speller = trained
            if trace.depth == len(chain):  # models copy the names from the prompt, whatever they then compute
                speller = renamed(trained, engine)
                replayed = Trace(speller.encode_chains(chains).take(which, axis=0), replayed.states)
            reasoning, answer = (
                ours == theirs for ours, theirs in zip(_part_keys(speller, replayed), wanted, strict=True)
            )
            for part, right in enumerate((reasoning, answer, reasoning & answer)):
                counts[:, number, part] = np.bincount(which[right], minlength=len(chains))
        for chain, own in zip(chains, counts, strict=True):
            hits[chain] += own
    best = np.sum([own.max(axis=0) for own in hits.values()], axis=0) / used
    return dict(zip(("reasoning", "answer", "full"), best.tolist(), strict=True)) | {
        "method": "exact" if share == 1 else "sampled"
    }


def _renamed(trained: Engine, tested: Engine) -> Engine:
    """An engine that spells as `trained` does, with the transformations' names of `tested`."""
    rules = replace(trained.rules, transformations=tested.rules.transformations)
    return Engine(trained.spec, replace(trained.split, rules=rules))


def _part_keys(engine: Engine, trace: Trace) -> list[keyed.Hashes]:
    fields = engine.fields(trace)
    return [engine.vocabulary.keys(fields[name], len(trace)) for name in ("reasoning", "answer")]
