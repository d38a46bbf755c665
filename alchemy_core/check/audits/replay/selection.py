"""Which test records are replayed, and whether each picks the best training chain, scores it, or both."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from alchemy_core.check.audits.profiles import TestedProfile
from alchemy_core.check.audits.replay.hits import SolvedProblems
from alchemy_core.records import Codec, Problems
from alchemy_core.utils.arrays import keyed, rows
from alchemy_core.utils.arrays.keyed import Hashes
from alchemy_core.utils.arrays.keysets import find
from alchemy_core.utils.arrays.rows import Mask, Numbers, Rows
from alchemy_core.utils.batches import with_offsets

Floats: TypeAlias = NDArray[np.float64]

PAIRS_AT_ONCE = 32_768
_ENOUGH_FOR_A_CHAIN = 512

# Among more than so many training chains, one will fit so few records by luck. Then at least so many probes pick.
_MANY_CHAINS = 16
_FEW_RECORDS = 32
_PROBES = 16


@dataclass(frozen=True)
class ChainSelection:
    """The test chains that are replayed. Each array has an entry for each, in the order of their hashes."""

    keys: Hashes
    weights: Floats
    """How many of the test's records the chain stands for."""
    kept: Floats
    """The share of its records that are used."""
    is_halved: Mask
    """Whether half of those pick, and the others score."""
    probes: Numbers
    """How many probes are made of each of those. If there are any, they pick."""

    @property
    def picks_on_other_records(self) -> bool:
        """Whether for some test chain, the records that pick are not those that score."""
        return bool(self.is_halved.any() or self.probes.any())


@dataclass(frozen=True)
class HeldRecords:
    """Test records of one depth and length, held in memory."""

    solved: SolvedProblems
    chains: Numbers
    """The index of each record's chain in the selection."""
    picks: Mask
    scores: Mask


def select_chains(test: TestedProfile, budget: int, candidates: int) -> ChainSelection:
    """Choose test chains, and how much of each, for about `budget` records against so many training chains."""
    keys, counts = test.chain_counts()
    luck_may_pick = test.reader.is_sample or (candidates > _MANY_CHAINS and not test.reader.has_every_element)
    probes_if_few = -(-_PROBES // counts)  # rounded up
    probes = np.where(luck_may_pick & (counts < _FEW_RECORDS), probes_if_few, 0)

    used = counts
    if test.chain_records > budget:
        most_for_each = max(budget // len(keys), min(budget, _ENOUGH_FOR_A_CHAIN))
        used = np.minimum(counts, most_for_each)

    # Priority sampling: a chain with many records is sure to be taken, and a taken one stands for those that were not.
    priorities = counts / _uniform(keyed.key("replayed chains"), keys)
    order = np.argsort(-priorities)
    costs = used * (1 + probes)
    taken = max(1, int(costs[order].cumsum().searchsorted(budget, "right")))
    threshold = priorities[order[taken]] if taken < len(keys) else 0

    chosen = np.sort(order[:taken])
    kept = used[chosen] / counts[chosen]
    is_partly_read = (kept < 1) | test.reader.is_sample
    return ChainSelection(
        keys=keys[chosen],
        weights=np.maximum(counts[chosen], threshold),
        kept=kept,
        is_halved=is_partly_read & (probes[chosen] == 0),
        probes=probes[chosen],
    )


def _uniform(key: int, counters: Hashes | Numbers) -> Floats:
    """A random number above 0 and up to 1 for each counter."""
    return ((keyed.hashed(key, counters) >> np.uint64(11)) + 1) / 2**53


@dataclass
class _Collected:
    """The selected records of one codec, depth and length, as they come in batches."""

    problems: list[Problems] = field(default_factory=list)
    chains: list[Numbers] = field(default_factory=list)
    """The index of each record's chain in the selection."""
    numbers: list[Numbers] = field(default_factory=list)
    """The number of each record in the test."""

    def all_problems(self) -> Problems:
        parts = [(offset + np.arange(len(batch)), batch) for batch, offset in with_offsets(self.problems)]
        return Problems.gather(sum(map(len, self.problems)), parts)


def hold_records(test: TestedProfile, selection: ChainSelection) -> list[HeldRecords]:
    """Read the test again, and keep the selected records with their probes."""
    by_shape: dict[tuple[Codec, int, int], _Collected] = defaultdict(_Collected)
    elements: dict[tuple[Codec, int], list[Rows]] = defaultdict(list)
    seen = 0
    for group in test.reader.groups():
        trace = group.trace
        numbers = seen + np.arange(len(trace))
        seen += len(trace)

        chains, is_selected = find(selection.keys, group.codec.engine.names.keys(trace.problems.chains))
        is_drawn = _uniform(keyed.key("replayed records"), numbers) <= selection.kept[chains]
        kept = np.flatnonzero(is_selected & is_drawn)

        for length, picked in rows.groups(rows.lengths(trace.states[0][kept])):
            places = kept[picked]
            collected = by_shape[group.codec, trace.depth, length]
            collected.problems.append(trace.problems.pick(places))
            collected.chains.append(chains[places])
            collected.numbers.append(numbers[places])
            elements[group.codec, length].append(trace.states[0][places, :length])

    probe_elements = {key: np.vstack(batches) for key, batches in elements.items()}
    held: list[HeldRecords] = []
    for (codec, _, length), collected in by_shape.items():
        held += _with_probes(codec, collected, probe_elements[codec, length], selection)
    return held


def _with_probes(
    codec: Codec, collected: _Collected, probe_elements: Rows, selection: ChainSelection
) -> Iterator[HeldRecords]:
    """Records of one shape and then their probes, in batches that are quick to work on."""
    problems = collected.all_problems()
    chains = np.concatenate(collected.chains)
    numbers = np.concatenate(collected.numbers)
    records = np.arange(len(problems))

    is_halved = selection.is_halved[chains]
    is_first_half = _uniform(keyed.key("halves"), numbers) <= 0.5
    probes = selection.probes[chains]
    record_picks = np.where(is_halved, is_first_half, probes == 0)
    record_scores = ~(is_halved & is_first_half)

    probed = records.repeat(probes)
    hashes = keyed.hashed(keyed.key("probes", int(numbers[0])), np.arange(len(probed)))
    drawn_elements = probe_elements[hashes % np.uint64(len(probe_elements))]

    # A probe is a record's problem with another element. It picks, and never scores.
    origins = np.concatenate([records, probed])
    elements = np.vstack([problems.elements[:, : probe_elements.shape[1]], drawn_elements])
    picks = np.concatenate([record_picks, np.ones(len(probed), bool)])
    scores = np.concatenate([record_scores, np.zeros(len(probed), bool)])

    for start in range(0, len(origins), PAIRS_AT_ONCE):
        span = slice(start, start + PAIRS_AT_ONCE)
        batch = replace(problems.pick(origins[span]), elements=elements[span])
        yield HeldRecords(SolvedProblems.solve(codec, batch), chains[origins[span]], picks[span], scores[span])
