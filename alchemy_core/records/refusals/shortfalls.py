"""Finding where a split's records hold less than its keys suggest: fewer chains, functions or distinct problems."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from alchemy_core.records.datasets.chain_records import ChainRecords
from alchemy_core.records.datasets.dataset import Dataset
from alchemy_core.spec import ChainPool
from alchemy_core.utils.arrays.indices import spread

_DRAWS_TO_SEE_ALL = 10
"""With so many draws for each function, nearly all of them are drawn."""
_RECORDS_COMPARED = 2048


def refuse_missing_chains(dataset: Dataset) -> None:
    """Refuse a training split with fewer chains than `chains.count` says. A test may be a sample of them."""
    records = dataset.chains
    if records is None or dataset.split.name not in dataset.spec.trained_splits:
        return

    for number, component in enumerate(records.split.components):
        pool = component.chains
        strata = [stratum for stratum in records.sampler.strata if stratum.component == number]
        if not (isinstance(pool, ChainPool) and pool.count and strata):
            continue

        chain_keys = np.concatenate([records.engine.names.keys(stratum.used_chains()) for stratum in strata])
        found = len(np.unique(chain_keys))
        if found < pool.count:
            size = sum(stratum.count for stratum in strata)
            message = f"asks for {pool.count:,} chains, but the {size:,} records have only {found:,} of them"
            raise records.engine.error(("chains", "count"), f"{message}; raise size, or lower the count")


def remarks(dataset: Dataset) -> Iterator[str]:
    """What a user may like to know about these records, each with its place in the spec."""
    if dataset.chains:
        yield from _remarks_on_unseen_functions(dataset.chains)
        yield from _remarks_on_repeats(dataset.chains)
    yield from _remarks_on_inherited_edits(dataset)


def _remarks_on_unseen_functions(records: ChainRecords) -> Iterator[str]:
    for name, definition in records.engine.rules.definitions.items():
        if definition.count and records.size < _DRAWS_TO_SEE_ALL * definition.count:
            message = f"each record draws one function, so {records.size:,} records may not hold so many"
            yield str(records.engine.error(("definitions", name, "count"), message))


def _remarks_on_repeats(records: ChainRecords) -> Iterator[str]:
    """Look for repeated problems where the elements cannot be numbered: from a source, or across files."""
    sampler = records.sampler
    origins = records.split.origins
    has_source = any(not isinstance(origin, Path) for origin in origins)
    mixes_files = bool(origins) and len(sampler.chains) > 1
    if not (has_source or mixes_files):
        return

    count = min(_RECORDS_COMPARED, sampler.most_at_once)
    places = np.array(spread(sampler.count, count), sampler.dtype)
    keys = records.engine.keys(sampler.problems(places))
    repeats = len(places) - len(np.unique(keys))
    if repeats:
        message = f"among {len(places):,} records, {repeats:,} repeat a problem, as the inputs are so few"
        yield str(records.engine.error(("size",), message))


def _remarks_on_inherited_edits(dataset: Dataset) -> Iterator[str]:
    spec = dataset.spec
    split = dataset.split
    if split.name is None or split.name not in (*spec.test_splits, spec.roles.selects_on):
        return

    keys_of_split = spec.written["splits"][split.name] or {}
    sets_edits_itself = "edits" in keys_of_split or "mix" in keys_of_split
    has_edits = any(rules.edits for rules in split.all_rules)
    if has_edits and not sets_edits_itself:
        place = spec.source.locate(("edits",), ("mix",))
        yield (
            f"{place}: the test split {split.name} inherits edits, so its labels have them too; "
            "for true traces, give it `edits: null`"
        )
