"""From specs to their datasets, after the checks by which a spec may be refused."""

from collections.abc import Sequence
from functools import lru_cache

from alchemy_core.plugin import Plugins
from alchemy_core.records.datasets.dataset import Dataset
from alchemy_core.records.refusals.idle_keys import refuse_idle_keys
from alchemy_core.records.refusals.leaks import refuse_leaks
from alchemy_core.records.refusals.line_breaks import refuse_undeclared_line_breaks
from alchemy_core.records.refusals.reproducibility import refuse_irreproducible
from alchemy_core.records.refusals.shortfalls import refuse_missing_chains, remarks
from alchemy_core.records.refusals.two_answers import refuse_two_answers
from alchemy_core.runtime import log
from alchemy_core.spec import Loader, Overrides, Spec, SpecLike, VariantGroup


def load(spec: SpecLike, split: str | None = None, *, overrides: Overrides = None, plugins: Plugins = ()) -> Dataset:
    """The records of a spec, computed as they are asked for. Nothing is written.

    `spec` is a YAML file, the name of a shipped spec, or a dict of the same keys. `overrides` maps dotted keys to
    values, as `--set` does.

    >>> load("F1F2")[731]["output"]
    'N O P Q [F2] <answer> O P Q N'
    """
    variant = Loader(overrides, plugins).one(spec)
    return datasets_of([variant], [split])[0]


def datasets_of(variants: Sequence[Spec], splits: Sequence[str | None] = ()) -> list[Dataset]:
    """The datasets of the named splits, or else of all, in each variant."""
    datasets: list[Dataset] = []
    for variant in variants:
        datasets += [Dataset(variant, name) for name in splits or _computed_splits(variant)]

    refuse_irreproducible(datasets)
    for dataset in datasets:
        _check(dataset)
    return datasets


def _computed_splits(spec: Spec) -> list[str | None]:
    """The splits that have a dataset, unlike those that name files.

    If there are none, it gives all, so that the first is refused when it is opened.
    """
    computed = [name for name, split in spec.splits.items() if not split.files]
    return computed or list(spec.splits)


def _check(dataset: Dataset) -> None:
    """The checks for new records. `Dataset` does not make them, so that stored records always open."""
    refuse_undeclared_line_breaks(dataset)

    group = dataset.spec.variant_group
    if not group:  # the spec only gives the rules of records that exist
        return
    _check_group(group)
    refuse_missing_chains(dataset)
    refuse_two_answers(dataset)
    for remark in remarks(dataset):
        log.info("%s", remark)


@lru_cache(maxsize=4)
def _check_group(group: VariantGroup) -> None:
    """Check all variants and splits of a spec together and once, whichever of them is asked for."""
    for variant in group.variants:
        refuse_leaks(variant)
    refuse_idle_keys(group)
