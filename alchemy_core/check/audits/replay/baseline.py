"""The replay baseline: the exact match of a model that, for each test chain, applies the training chain that does best.

Picking that chain on a few records and scoring it on the same ones would flatter the baseline. So where not every test
record can meet every training chain, test chains are sampled with all their records, which leaves the figure unbiased.
Of a chain with too many records, some pick and others score. A chain with too few picks on probes: its problems with
the elements of other records. Both can only understate the figure.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from alchemy_core.check.audits.chain_sets import ListedChain
from alchemy_core.check.audits.profiles import TestedProfile, TrainedProfile
from alchemy_core.check.audits.replay.scoreboard import Scoreboard
from alchemy_core.check.audits.replay.selection import PAIRS_AT_ONCE, hold_records, select_chains
from alchemy_core.check.audits.results import Replay
from alchemy_core.records import Codec
from alchemy_core.spec import Chain
from alchemy_core.utils.arrays.keysets import are_in

MOST_PAIRS = 10_000_000
"""Pairs of a test record and a training chain. So many take some seconds, at the usual cells and depth."""
_USUAL_CELLS = 64
_USUAL_DEPTH = 16
_MAX_HELD_RECORDS = 1_000_000


def replay_baseline(train: TrainedProfile, test: TestedProfile) -> Replay:
    """Replay training's chains on a test. The figures are None unless both sides have chains."""
    candidates = train.chains.listed()
    if not (candidates and test.chain_records):
        return Replay(reasoning=None, answer=None, full=None, method="exact", lower_bound=False)

    cost = _cost_of_a_pair(train, test)
    affordable_records = min(_MAX_HELD_RECORDS, MOST_PAIRS // len(candidates)) // cost
    selection = select_chains(test, max(1, affordable_records), len(candidates))
    held = hold_records(test, selection)

    scoreboard = Scoreboard(held, len(selection.keys), train.functions)
    for codec, trained_keys in train.chains.by_codec.items():
        scoreboard.try_test_chains(codec, are_in(trained_keys.sorted(), selection.keys))

    largest_batch = max((len(batch.chains) for batch in held), default=1)
    chains_at_once = max(1, PAIRS_AT_ONCE // cost // largest_batch)
    for codec, chains in _in_batches(candidates, chains_at_once):
        if scoreboard.is_perfect:
            break
        scoreboard.try_chains(codec, codec.engine.encode_chains(chains))

    reasoning, answer, full = scoreboard.shares(selection.weights)
    may_understate = not train.chains.lists_all or train.is_sample or selection.picks_on_other_records
    has_all_test_chains = len(selection.keys) == len(test.chains.keys())
    return Replay(
        reasoning=reasoning,
        answer=answer,
        full=full,
        method="exact" if has_all_test_chains and not may_understate else "sampled",
        lower_bound=may_understate and full != 1,
    )


def _cost_of_a_pair(train: TrainedProfile, test: TestedProfile) -> int:
    """How many times the usual work it is to replay one chain on one record."""
    by_cells = test.cells // test.chain_records // _USUAL_CELLS
    by_depth = max(train.chains.depths) // _USUAL_DEPTH
    return max(1, by_cells, by_depth)


def _in_batches(candidates: Sequence[ListedChain], size: int) -> Iterator[tuple[Codec, list[Chain]]]:
    """The chains in batches of one codec, the shallow ones first."""
    by_codec: dict[Codec, list[Chain]] = defaultdict(list)
    for listed in candidates:
        by_codec[listed.codec].append(listed.chain)

    for codec, chains in by_codec.items():
        chains.sort(key=len)
        for start in range(0, len(chains), size):
            yield codec, chains[start : start + size]
