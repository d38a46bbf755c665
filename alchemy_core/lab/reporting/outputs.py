"""The files of predictions whose outputs a reader can browse."""

from alchemy_core.evaluate import OutputSet
from alchemy_core.lab.reporting.labels import Labels
from alchemy_core.lab.reporting.stored.results import Result, StoredExperiment, file_of

_PREDICTIONS = "predictions"


def output_sets(experiment: StoredExperiment, labels: Labels) -> list[OutputSet]:
    """A set for each shown result, and one for each of its interventions, as far as the folder has their files."""
    sets = []
    for result in experiment.shown:
        for kind, column in _columns(result).items():
            if path := file_of(experiment.folder, result.row, column):
                sets.append(OutputSet(path, result.keys, _labels_of(result, labels), kind))
    return sets


def missing_files(experiment: StoredExperiment) -> tuple[int, int]:
    """How many files of predictions the folder lacks, and how many its results name."""
    is_missing = {}
    for result in experiment.shown:
        for column in _columns(result).values():
            if name := result.row.text(column):
                is_missing[name] = file_of(experiment.folder, result.row, column) is None
    return sum(is_missing.values()), len(is_missing)


def _columns(result: Result) -> dict[str, str]:
    """The columns that name a result's files, by their intervention. The file without one comes first."""
    kinds = [line.text("intervention") for line in result.interventions]
    return {"": _PREDICTIONS} | {kind: f"{kind}_{_PREDICTIONS}" for kind in kinds}


def _labels_of(result: Result, labels: Labels) -> dict[str, str]:
    named = {"stage": labels.numbered_stage(result), "split": labels.split(result.split)}
    if result.variant.name:
        named["variant"] = labels.variant(result)
    return named
