"""Which chains explain a model's wrong answers, and more of them than chance would."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field

import numpy as np

from alchemy_core.evaluate.judging.arrays import Floats
from alchemy_core.evaluate.judging.solutions import OtherChain
from alchemy_core.evaluate.scores.results import DiagnosisSummary, TiedChains
from alchemy_core.utils.arrays import keyed
from alchemy_core.utils.arrays.rows import Numbers
from alchemy_core.utils.wording import listing, percent

_SIGNIFICANCE = 0.01
"""A chain is named only if random answers would do as well less often than this."""
_MOST_RANKS = 3
_LEAST_DESCRIBED_SHARE = 0.05


@dataclass
class ComputedInstead:
    """The wrong answers that each chain explains, added up."""

    hits: Counter[OtherChain] = field(default_factory=Counter)
    record_hashes: Counter[OtherChain] = field(default_factory=Counter)
    """For each chain, a sum of hashes of the records that it explains."""
    expected_hits: float = 0
    """How many of the wrong answers any one chain would explain if they were guesses."""

    def add_records(self, chain: OtherChain, records: Numbers) -> None:
        """Count the records that a chain explains, given their indices in the file."""
        if len(records):
            hashes = keyed.hashed(0, records + 1) >> np.uint64(32)
            self.hits[chain] += len(records)
            self.record_hashes[chain] += int(hashes.sum())

    def add_chances(self, chances: Floats) -> None:
        """Count the luck in some wrong answers, given the chance that a guess at each is right."""
        chances = chances.clip(max=0.5)
        self.expected_hits += float((chances / (1 - chances)).sum())

    def add(self, other: "ComputedInstead") -> None:
        self.hits.update(other.hits)
        self.record_hashes.update(other.record_hashes)
        self.expected_hits += other.expected_hits

    def best(self, wrong_answers: int) -> list[TiedChains]:
        """The three groups of chains that explain the most, and any more that explain as many as the first."""
        # Chains tie when they explain the very same records, which equal counts and sums of hashes show.
        labels = defaultdict(list)
        for chain in sorted(self.hits):
            labels[self.hits[chain], self.record_hashes[chain]].append(chain.label)

        ties = []
        for (hits, _), chains in labels.items():
            if _chance_of(hits, wrong_answers, self.expected_hits) < _SIGNIFICANCE / len(labels):
                ties.append(TiedChains(chains=chains, records=hits, share=hits / wrong_answers))
        ties.sort(key=lambda tie: -tie["records"])
        return [tie for rank, tie in enumerate(ties) if rank < _MOST_RANKS or tie["records"] == ties[0]["records"]]


def _chance_of(hits: int, trials: int, expected: float) -> float:
    """Chernoff's bound on the chance of so many hits or more."""
    if hits <= expected:
        return 1
    divergence = hits * math.log(hits / max(expected, 1e-300))
    misses = trials - hits
    if misses > 0:
        divergence += misses * math.log(misses / (trials - expected))
    return math.exp(-divergence)


def describe_computed_instead(diagnosis: DiagnosisSummary) -> list[str]:
    """What the model computed instead, in words: a line for each chain that explains a fair share."""
    lines = []
    for tie in diagnosis["computed_instead"]:
        if tie["share"] < _LEAST_DESCRIBED_SHARE:
            continue
        first, *others = tie["chains"]
        alike = f" (or {listing(others, 12)})" if others else ""
        lines.append(f"{percent(tie['share'])} of the wrong answers equal chain {first}{alike}")
    return lines
