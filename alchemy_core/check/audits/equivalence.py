"""Finding test chains that compute the same function as a training chain, or nothing at all.

All chains start in one bucket, which is split again and again by their answers to more and more elements. A few
elements tell nearly every pair apart, so only the rest meet many.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice

from alchemy_core.check.audits.chain_sets import ListedChain
from alchemy_core.check.audits.profiles import TestedProfile, TrainedProfile
from alchemy_core.check.audits.results import Equivalence, Method
from alchemy_core.records import Engine, elements_of_length, signatures
from alchemy_core.spec import Chain, chain_label
from alchemy_core.utils.arrays.rows import Rows, by_length

_BUDGET = 120_000_000
"""The steps times elements that one round may cost, which is a few seconds."""
_FIRST_ROUND_ELEMENTS = 16
_LAST_ROUND_ELEMENTS = 4096
_MAX_TEST_BATCHES = 64
_MAX_NAMED = 100
_IDENTITY: Chain = ()


@dataclass
class _Bucket:
    """Chains that have given the same answers so far."""

    tested: list[ListedChain] = field(default_factory=list)
    known: list[ListedChain] = field(default_factory=list)
    """Training chains, and the identity."""

    @property
    def members(self) -> list[ListedChain]:
        return self.tested + self.known

    @property
    def has_a_pair(self) -> bool:
        """Whether a test chain agrees with a known one that is not itself."""
        chains = {listed.chain for listed in self.members}
        return bool(self.tested and self.known) and len(chains) > 1


def equivalent_chains(train: TrainedProfile, test: TestedProfile) -> list[Equivalence]:
    """Compare chains on all elements of the test's lengths, or on a sample if those are too many."""
    by_label: dict[str, Equivalence] = {}
    for codec in test.chains.by_codec:
        tested = [listed for listed in test.chains.listed() if listed.codec is codec]
        everything = _Bucket(tested, known=[*train.chains.listed(), ListedChain(codec, _IDENTITY)])

        method: Method = "sampled"
        if codec.engine.split.origins:
            buckets = _split_by_test_elements(codec.engine, everything, test)
        else:
            buckets, method = _split_by_alphabet(codec.engine, everything, sorted(test.lengths))

        for bucket in buckets:
            by_label |= {found["chain"]: found for found in _equivalences(bucket, method)}
    return [by_label[label] for label in sorted(by_label)]


def _equivalences(bucket: _Bucket, method: Method) -> Iterator[Equivalence]:
    is_identity = any(listed.chain == _IDENTITY for listed in bucket.known)
    known_labels = {chain_label(listed.chain) for listed in bucket.known if listed.chain != _IDENTITY}
    first_labels = sorted(known_labels)[: _MAX_NAMED + 1]  # one of them may be the test chain itself

    for listed in bucket.tested:
        label = chain_label(listed.chain)
        equals = [other for other in first_labels if other != label][:_MAX_NAMED]
        if equals or is_identity:
            yield Equivalence(chain=label, equals=equals, identity=is_identity, method=method)


def _split_by_alphabet(engine: Engine, everything: _Bucket, lengths: list[int]) -> tuple[list[_Bucket], Method]:
    """The buckets that remain after elements of the test's alphabet, and whether those were all or a sample."""
    buckets = _split([everything], engine, partial(_elements, engine, lengths[-3:], _FIRST_ROUND_ELEMENTS))

    steps = _total_steps(buckets)
    elements = sum(len(engine.rules.alphabet) ** length for length in lengths)
    has_draws = any(listed.codec.engine.draws for bucket in buckets for listed in bucket.known)
    if steps * elements <= _BUDGET and not has_draws:
        return _split(buckets, engine, partial(_elements, engine, lengths, None)), "exact"

    affordable = _BUDGET // max(1, steps * sum(lengths))
    count = max(2, min(_LAST_ROUND_ELEMENTS, affordable))
    return _split(buckets, engine, partial(_elements, engine, lengths, count)), "sampled"


def _split_by_test_elements(engine: Engine, everything: _Bucket, test: TestedProfile) -> list[_Bucket]:
    """The buckets that remain after the test's own elements.

    This is for elements from a file or a plugin, outside of which primitives may mean nothing.
    """
    groups = (group for group in test.reader.groups() if group.codec.engine is engine)
    batches = [group.trace.states[0][:_LAST_ROUND_ELEMENTS] for group in islice(groups, _MAX_TEST_BATCHES)]
    total_length = sum(batch.shape[1] for batch in batches)

    buckets = [everything]
    for wanted in (_FIRST_ROUND_ELEMENTS, _LAST_ROUND_ELEMENTS):
        affordable = _BUDGET // max(1, _total_steps(buckets) * total_length)
        count = max(1, min(wanted, affordable))
        buckets = _split(buckets, engine, partial(_first_elements, batches, count))
    return buckets


def _total_steps(buckets: Iterable[_Bucket]) -> int:
    return sum(len(listed.chain) for bucket in buckets for listed in bucket.members)


def _split(buckets: list[_Bucket], owner: Engine, elements: Callable[[], Iterable[Rows]]) -> list[_Bucket]:
    """Split buckets by their chains' answers to these elements of the engine `owner`, and keep those with a pair."""
    answers = _answer_hashes(buckets, owner, elements)
    kept = []
    for bucket in buckets:
        parts: dict[int, _Bucket] = defaultdict(_Bucket)
        for listed in bucket.tested:
            parts[answers[listed.codec.engine, listed.chain]].tested.append(listed)
        for listed in bucket.known:
            parts[answers[listed.codec.engine, listed.chain]].known.append(listed)
        kept += [part for part in parts.values() if part.has_a_pair]
    return kept


def _answer_hashes(
    buckets: list[_Bucket], owner: Engine, elements: Callable[[], Iterable[Rows]]
) -> dict[tuple[Engine, Chain], int]:
    """For each chain under each engine, one hash of its answers to all the elements."""
    by_engine: dict[Engine, set[Chain]] = defaultdict(set)
    for bucket in buckets:
        for listed in bucket.members:
            by_engine[listed.codec.engine].add(listed.chain)

    hashes = {}
    for engine, chains in by_engine.items():
        adopted = (engine.adopt(batch, owner) for batch in elements())
        values = signatures(engine, engine.encode_chains(chains), adopted).tolist()
        for chain, value in zip(chains, values, strict=True):
            hashes[engine, chain] = value
    return hashes


def _first_elements(batches: Sequence[Rows], count: int) -> Iterator[Rows]:
    for batch in batches:
        for _, of_one_length in by_length(batch[:count]):
            yield of_one_length


def _elements(engine: Engine, lengths: Sequence[int], count: int | None) -> Iterator[Rows]:
    """So many elements of each length, or else all."""
    for length in lengths:
        yield from elements_of_length(engine, length, count)
