"""What applying the training chains alone can do: equal functions, and the replay baseline."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import numpy as np

from alchemy_core.arrays import keyed, render
from alchemy_core.arrays.rows import Rows
from alchemy_core.auditing.profile import Profile
from alchemy_core.data.drawing import Drawer
from alchemy_core.data.signatures import probes, signatures
from alchemy_core.data.space import Space, element_space
from alchemy_core.engine.engine import Engine
from alchemy_core.engine.narration import truthful
from alchemy_core.engine.problems import Trace
from alchemy_core.notations.codec import Codec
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
    for codec in dict.fromkeys(codec for codec, _ in test.chains):
        engine = codec.engine
        lengths = [Elements((engine.rules.alphabet,) * length, None) for length in sorted(test.lengths)]
        tested = [(own, chain) for own, chain in test.chains if own is codec]
        known = [*train.chains, (codec, _IDENTITY)]
        # A small sample rules out nearly every pair; only the rest meet all elements, or a larger sample.
        pairs = _equal_pairs(engine, tested, known, partial(probes, engine, lengths))
        tested, known = (list(pairs), list(dict.fromkeys(other for others in pairs.values() for other in others)))
        spaces = [element_space(own, engine.atoms, 0) for own in lengths]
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
    tested: list[tuple[Codec, Chain]],
    known: list[tuple[Codec, Chain]],
    samples: Callable[[], Iterable[Rows]],
) -> dict[tuple[Codec, Chain], list[tuple[Codec, Chain]]]:
    signed: dict[tuple[Codec, Chain], int] = {}
    for codec in dict.fromkeys(codec for codec, _ in (*tested, *known)):
        engine = codec.engine
        chains = list(dict.fromkeys(chain for own, chain in (*tested, *known) if own is codec))
        adopted = (engine.adopt(sample, owner) for sample in samples())
        values = signatures(engine, engine.encode_chains(chains), adopted).tolist()
        signed |= {(codec, chain): value for chain, value in zip(chains, values, strict=True)}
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
    for _, codec, trace, _, _ in test.batches():
        engine = codec.engine
        draws = keyed.hashed(keyed.key("replay"), seen + np.arange(len(trace))) >> np.uint64(11)
        seen += len(trace)
        trace = trace.pick(np.flatnonzero(draws < share * 2**53))
        if not len(trace):
            continue
        used += len(trace)
        chains, which = engine.distinct_chains(trace.problems.chains)
        wanted = _part_keys(codec, trace)
        counts = np.zeros((len(chains), len(train.chains), 3), np.int64)
        for number, (trained, chain) in enumerate(train.chains):
            replayed = _replayed(trained.engine, chain, engine, trace)
            speller = trained
            if trace.depth == len(chain) and trained.rules.alphabet == codec.rules.alphabet:
                # Models copy the names from the prompt, whatever they then compute.
                speller, replayed = _renamed(trained, codec), replace(replayed, problems=trace.problems)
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


def _replayed(trained: Engine, chain: Chain, tested: Engine, trace: Trace) -> Trace:
    """A training chain on the test's elements, with arguments and definitions drawn as in training."""
    steps = np.broadcast_to(trained.encode_chains([chain]), (len(trace), len(chain)))
    elements = trained.adopt(trace.states[0], tested)
    drawer = Drawer(trained, [np.arange(len(trained.rules.alphabet))] * elements.shape[1])
    problems = drawer.complete(elements, steps, tested.keys(trace.problems))
    ((_, replayed),) = trained.traces(problems, lenient=True)
    return replayed


@lru_cache(maxsize=64)
def _renamed(trained: Codec, tested: Codec) -> Codec:
    """A codec that narrates as `trained` does, with the transformations of `tested`."""
    return Codec(tested.engine, replace(tested.rules, template=trained.rules.template))


def _part_keys(codec: Codec, trace: Trace) -> list[keyed.Hashes]:
    keys = np.zeros((2, len(trace)), np.uint64)
    for picked, fields in codec.write(truthful(trace)):
        keys[:, picked] = [render.keys(fields[name], len(trace.pick(picked))) for name in ("reasoning", "answer")]
    return list(keys)
