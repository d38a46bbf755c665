"""Refusing a dataset whose records differ from one process to the next.

Plugins in plain Python get strings, whose order in a set is such a difference.
"""

from collections.abc import Iterable

from alchemy_core.errors import PluginError
from alchemy_core.plugin import BUILT_IN, describe_difference, in_second_process
from alchemy_core.records.datasets.dataset import Dataset, Record
from alchemy_core.utils.wording import quote


def refuse_irreproducible(datasets: Iterable[Dataset]) -> None:
    """Compute some records of each dataset that runs plain Python in a second process too, and compare them."""
    suspects = [dataset for dataset in datasets if dataset.plain_primitives and not _is_trusted(dataset)]
    if not suspects:
        return

    samples_here = _samples(suspects)
    samples_there = in_second_process(_samples, suspects)
    for dataset, sample_here, sample_there in zip(suspects, samples_here, samples_there, strict=True):
        for here, there in zip(sample_here, sample_there, strict=True):
            if here != there:
                raise _irreproducible(dataset, here, there)


def _irreproducible(dataset: Dataset, here: Record, there: Record) -> PluginError:
    names = " or ".join(dataset.plain_primitives)
    if _has_only_built_ins(dataset):
        return PluginError(
            f"this dataset of {names} cannot be reproduced: the same seed gives other records in another "
            "process, so they could not be validated or scored; choose another dataset"
        )

    field = "output" if here["input"] == there["input"] else "input"
    return PluginError(describe_difference(names, quote(here["input"]), here[field], there[field]))


def _is_trusted(dataset: Dataset) -> bool:
    """Whether it has only built-in tasks with rules, which our tests cover.

    The built-in task without rules hands on another package's problems.
    """
    if dataset.chains or not _has_only_built_ins(dataset):
        return False
    return all(records.engine.task.rules for records in dataset.tasks)


def _has_only_built_ins(dataset: Dataset) -> bool:
    origins = dataset.spec.plugins(dataset.split).values()
    return {origin["plugin"] for origin in origins} == {BUILT_IN}


def _samples(datasets: list[Dataset]) -> list[list[Record]]:
    return [dataset.sample() for dataset in datasets]
