"""From specs to their datasets, once they are known not to leak, and to give the same records in every process."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import lru_cache

from alchemy_core.errors import PluginError
from alchemy_core.plugin import BUILT_IN, Plugins, definition_line, difference, in_second_process
from alchemy_core.records.datasets.dataset import Dataset, Record
from alchemy_core.records.refusals.idle_keys import refuse_idle_keys
from alchemy_core.records.refusals.leaks import refuse_leaks
from alchemy_core.records.refusals.shortfalls import refuse_missing_chains, remarks
from alchemy_core.records.refusals.two_answers import refuse_two_answers
from alchemy_core.records.text.layout import loses_line_breaks
from alchemy_core.spec import ChainPool, Family, Loader, Overrides, Spec, SpecLike
from alchemy_core.utils.runtime import log
from alchemy_core.utils.wording import quote


def load(spec: SpecLike, split: str | None = None, *, overrides: Overrides = None, plugins: Plugins = ()) -> Dataset:
    """The records of a spec, computed as they are asked for. Nothing is written.

    `spec` is a YAML file, the name of a shipped spec, or a dict of the same keys. `overrides` maps dotted keys to
    values, as `--set` does.

    >>> load("F1F2")[731]["output"]
    'N O P Q [F2] <answer> O P Q N'
    """
    return datasets_of([Loader(overrides, plugins).one(spec)], [split])[0]


def datasets_of(variants: Sequence[Spec], splits: Sequence[str | None] = ()) -> list[Dataset]:
    """The named splits, or else all, of each variant."""
    datasets = [Dataset(variant, name) for variant in variants for name in splits or _computed_splits(variant)]
    _check_repeatable(datasets)
    for dataset in datasets:
        _refuse_lost_line_breaks(dataset)
        if dataset.spec.family:
            _check_family(dataset.spec.family)
            refuse_missing_chains(dataset)
            refuse_two_answers(dataset)
            for remark in remarks(dataset):
                log.info("%s", remark)
    return datasets


@lru_cache(maxsize=4)
def _check_family(family: Family) -> None:
    """All variants and splits are checked together and once, whichever of them is asked for."""
    for variant in family.variants:
        refuse_leaks(variant)
    refuse_idle_keys(family)


def _computed_splits(spec: Spec) -> list[str | None]:
    """Splits that name files have no dataset. A spec with no others is refused when its first is opened."""
    return [name for name, split in spec.splits.items() if not split.files] or list(spec.splits)


def _refuse_lost_line_breaks(dataset: Dataset) -> None:
    """Here, and not in `Dataset`, so that stored records still open, in which they became spaces."""
    for component in dataset.split.components:
        pool = component.chains
        template = component.rules.template
        deepest = max(pool.depths if isinstance(pool, ChainPool) else map(len, pool))
        with suppress(ValueError):  # no record has this depth, or the dataset would have been refused
            if loses_line_breaks(component.rules, deepest):
                raise PluginError(
                    f"the template {template.name} writes line breaks; to keep them, decorate it with "
                    f"@template(lines=True), or else write spaces{definition_line(template)}"
                )


def _check_repeatable(datasets: Iterable[Dataset]) -> None:
    """Plain-Python primitives get strings, whose order in a set changes from one process to the next."""
    if not (plain := [dataset for dataset in datasets if dataset.plain_primitives and not _is_trusted(dataset)]):
        return
    for dataset, here, there in zip(plain, _samples(plain), in_second_process(_samples, plain), strict=True):
        for ours, other in zip(here, there, strict=True):
            if ours != other:
                names = " or ".join(dataset.plain_primitives)
                if _is_built_in(dataset):
                    raise PluginError(
                        f"this dataset of {names} cannot be reproduced: the same seed gives other records in another "
                        "process, so they could not be validated or scored; choose another dataset"
                    )
                field = "output" if ours["input"] == other["input"] else "input"
                raise PluginError(difference(names, quote(ours["input"]), ours[field], other[field]))


def _is_trusted(dataset: Dataset) -> bool:
    """Our own tasks are tested for it, but for one without rules, which hands on another package's problems."""
    return not dataset.chains and _is_built_in(dataset) and all(records.engine.task.rules for records in dataset.tasks)


def _is_built_in(dataset: Dataset) -> bool:
    return {origin["plugin"] for origin in dataset.spec.plugins(dataset.split).values()} == {BUILT_IN}


def _samples(datasets: list[Dataset]) -> list[list[Record]]:
    return [dataset.sample() for dataset in datasets]
