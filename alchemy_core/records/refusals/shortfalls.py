"""Where a split's records hold less than its keys suggest: fewer chains, functions or distinct problems."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from alchemy_core.records.datasets.chain_records import ChainRecords
from alchemy_core.records.datasets.dataset import Dataset
from alchemy_core.records.datasets.trials import spread
from alchemy_core.spec import ChainPool

_DRAWS_TO_SEE_ALL = 10
_LOOKED_AT = 2048


def refuse_missing_chains(dataset: Dataset) -> None:
    """A split that is trained on must have as many chains as `chains.count` says. A test may be a sample of them."""
    records = dataset.chains
    if records is None or dataset.split.name not in dataset.spec.trained_splits:
        return
    for number, component in enumerate(records.split.components):
        pool = component.chains
        strata = [stratum for stratum in records.sampler.strata if stratum.component == number]
        if not (isinstance(pool, ChainPool) and pool.count and strata):
            continue
        used = np.concatenate([records.engine.names.keys(stratum.used_chains()) for stratum in strata])
        if (found := len(np.unique(used))) < pool.count:
            size = sum(stratum.count for stratum in strata)
            message = f"asks for {pool.count:,} chains, but the {size:,} records have only {found:,} of them"
            raise records.engine.error(("chains", "count"), f"{message}; raise size, or lower the count")


def remarks(dataset: Dataset) -> Iterator[str]:
    """What a user may like to know about these records, each with its place in the spec."""
    if dataset.chains:
        yield from _of_definitions(dataset.chains)
        yield from _of_repeats(dataset.chains)
    yield from _of_inherited_edits(dataset)


def _of_definitions(records: ChainRecords) -> Iterator[str]:
    size = records.size
    for name, definition in records.engine.rules.definitions.items():
        if size < _DRAWS_TO_SEE_ALL * (definition.count or 0):
            message = f"each record draws one function, so {size:,} records may not hold so many"
            yield str(records.engine.error(("definitions", name, "count"), message))


def _of_repeats(records: ChainRecords) -> Iterator[str]:
    """Alchemy keeps records distinct by numbering the elements, which it cannot do for a source, or across files."""
    origins = records.split.origins
    sampler = records.sampler
    if any(not isinstance(origin, Path) for origin in origins) or (origins and len(sampler.chains) > 1):
        places = np.array(spread(sampler.count, min(_LOOKED_AT, sampler.most_at_once)), sampler.dtype)
        if repeats := len(places) - len(np.unique(records.engine.keys(sampler.problems(places)))):
            message = f"among {len(places):,} records, {repeats:,} repeat a problem, as the inputs are so few"
            yield str(records.engine.error(("size",), message))


def _of_inherited_edits(dataset: Dataset) -> Iterator[str]:
    spec = dataset.spec
    split = dataset.split
    if split.name not in (*spec.test_splits, spec.roles.selects_on) or split.name is None:
        return
    names_them = (spec.written["splits"][split.name] or {}).keys() & {"edits", "mix"}
    if not names_them and any(rules.edits for rules in split.all_rules):
        place = spec.source.locate(("edits",), ("mix",))
        yield (
            f"{place}: the test split {split.name} inherits edits, so its labels have them too; "
            "for true traces, give it `edits: null`"
        )
