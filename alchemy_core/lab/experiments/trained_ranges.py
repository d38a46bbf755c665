"""The depths, lengths and values of tags that a run trains on. Plots shade them."""

from typing import TypeAlias

from alchemy_core.evaluate import score_tables
from alchemy_core.files import Source
from alchemy_core.lab.planning.runs import Run
from alchemy_core.lab.results.columns import groups_in

_SAMPLED_RECORDS = 2000

TrainedRanges: TypeAlias = dict[str, dict[str, bool]]
"""By a grouping of `groups_in` and a value that was trained on, whether it came with true labels."""


class RangeCache:
    """Finds the trained ranges of runs. Variants with the same data share the work."""

    def __init__(self) -> None:
        self._values: dict[str, dict[str, list[str]]] = {}

    def by_stage(self, run: Run) -> list[TrainedRanges]:
        """For each stage, the ranges of that stage and of all before it."""
        by_stage = []
        so_far: TrainedRanges = {}
        for data in run.stages:
            has_labels = data.stage.learns_from == "records"
            so_far = {grouping: dict(values) for grouping, values in so_far.items()}
            for grouping, values in self._values_in(data.source).items():
                trained = so_far.setdefault(grouping, {})
                for value in values:
                    trained[value] = has_labels or trained.get(value, False)
            by_stage.append(so_far)
        return by_stage

    def _values_in(self, source: Source) -> dict[str, list[str]]:
        if source.fingerprint not in self._values:
            self._values[source.fingerprint] = _sampled_values(source)
        return self._values[source.fingerprint]


def _sampled_values(source: Source) -> dict[str, list[str]]:
    """The values of each grouping in a sample. Scoring the records' own outputs finds them as it finds a test's."""
    table = source.sampled(_SAMPLED_RECORDS, "survey")
    predictions = table.select(["input", "output", "output"]).rename_columns(["prompt", "predict", "label"])
    scores = score_tables([predictions], source.rulebook, search_depth=0)
    return {grouping: list(groups) for grouping, groups in groups_in(scores).items()}
