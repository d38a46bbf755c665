"""Warning of keys whose records cannot show what they ask for."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from alchemy_core.data.chain_records import ChainRecords
from alchemy_core.data.dataset import Dataset
from alchemy_core.data.pools import leaks
from alchemy_core.data.probing import spread
from alchemy_core.runtime import log
from alchemy_core.spec.model import ChainPool
from alchemy_core.spec.source import Keys

_DRAWS_TO_SEE_ALL = 10
_LOOKED_AT = 2048


def warn_of_idle_keys(dataset: Dataset) -> None:
    if chains := dataset.chains:
        for keys, message in (*_of_edits(chains), *_of_pools(chains), *_of_definitions(chains), *_of_own(chains)):
            log.warning("%s", chains.engine.error(keys, message))
    for records in dataset.tasks:
        settings = records.engine.settings
        if settings.rules.edits and not (records.shows_reasoning and settings.shows == "steps"):
            log.warning("%s", records.engine.error(("edits",), "have no effect, since no record shows a step"))


def _of_edits(records: ChainRecords) -> Iterator[tuple[Keys, str]]:
    deepest = max(max(stratum.chains.depths) for stratum in records.sampler.strata)
    edited = [codec for codec in records.codecs if codec.rules.edits]
    if edited and not any(codec.shown(deepest) for codec in edited):
        yield ("edits",), "have no effect, since no record shows the element of a step"


def _of_pools(records: ChainRecords) -> Iterator[tuple[Keys, str]]:
    split, sampler = records.split, records.sampler
    for number, component in enumerate(split.components):
        pool = component.chains
        if not isinstance(pool, ChainPool):
            continue
        # Released specs of this kind must keep working, so they cannot be refused as the others are.
        for message in leaks(records.engine, component, sampler.chains[number], with_unlike=True):
            yield ("chains",), message
        if pool.is_balanced and len(pool.depths) > 1 and split.size is None and not pool.count:
            yield ("chains", "balance"), "shares out a size, but there is none, so each chain comes with each element"
        # Each length draws its chains for itself, so only one with records enough is sure to have them all.
        covered = {
            stratum.chains
            for stratum in sampler.strata
            if stratum.component == number and stratum.count >= stratum.chains.drawable
        }
        if pool.count and not covered.issuperset(sampler.chains[number]):
            yield ("chains", "count"), f"the records are too few to be sure of all {pool.count:,} chains; raise size"


def _of_own(records: ChainRecords) -> Iterator[tuple[Keys, str]]:
    """Alchemy keeps records distinct by numbering the elements, which it cannot do for a source, or across files."""
    origins, sampler = records.split.origins, records.sampler
    if any(not isinstance(origin, Path) for origin in origins) or (origins and len(sampler.chains) > 1):
        places = np.array(spread(sampler.count, min(_LOOKED_AT, sampler.most_at_once)), sampler.dtype)
        if repeats := len(places) - len(np.unique(records.engine.keys(sampler.problems(places)))):
            yield ("size",), f"among {len(places):,} records, {repeats:,} repeat a problem, as the inputs are so few"


def _of_definitions(records: ChainRecords) -> Iterator[tuple[Keys, str]]:
    size = records.size
    for name, definition in records.engine.rules.definitions.items():
        if size < _DRAWS_TO_SEE_ALL * (definition.count or 0):
            message = f"each record draws one function, so {size:,} records may not hold so many; give a larger size"
            yield ("definitions", name, "count"), message
