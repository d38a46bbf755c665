"""The shortcut baseline in an experiment. It is scored as a model is: on the records that count, and by group."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from typing import NamedTuple

import pyarrow as pa

from alchemy_core.check import Shortcut, ShortcutModel, fit_shortcut
from alchemy_core.evaluate import SHORTCUT, Results, score_tables
from alchemy_core.files import Source
from alchemy_core.lab.planning.left_out import LeftOut
from alchemy_core.lab.planning.runs import Run
from alchemy_core.lab.results.columns import groups_in
from alchemy_core.utils.arrays import columns


class ScoredShortcut(NamedTuple):
    """How well the shortcut does on one test."""

    overall: Shortcut
    by_group: dict[tuple[str, str], float]
    """Its accuracy, by a grouping of `groups_in` and a value."""

    def added_to(self, scores: Results) -> Results:
        """A copy of a model's scores on the same records, with the shortcut among their baselines."""
        scores = deepcopy(scores)
        scores["baselines"][SHORTCUT] = self.overall["accuracy"]
        for grouping, groups in groups_in(scores).items():
            for value, group in groups.items():
                if (grouping, value) in self.by_group:
                    group["baselines"][SHORTCUT] = self.by_group[grouping, value]
        return scores


class ShortcutCache:
    """Shortcuts, each fitted on the labels that were shown up to a stage. Variants with the same data share them."""

    def __init__(self) -> None:
        self._lookups: dict[tuple[str, ...], ShortcutModel | None] = {}
        self._scored: dict[tuple[object, ...], ScoredShortcut] = {}

    def after_stage(self, run: Run, index: int) -> list[ScoredShortcut | None]:
        """The shortcut on each of a run's tests, or None where none can be fitted."""
        labelled = run.labelled_sources[: index + 1]
        return [self._on_test(labelled, test, run.left_out.get(test.name)) for test in run.tests]

    def _on_test(self, labelled: Sequence[Source], test: Source, left_out: LeftOut | None) -> ScoredShortcut | None:
        distinct_sources = {source.fingerprint: source for source in labelled}
        training_key = tuple(distinct_sources)
        if training_key not in self._lookups:
            self._lookups[training_key] = fit_shortcut(list(distinct_sources.values()))
        lookup = self._lookups[training_key]
        if lookup is None:
            return None

        key = (training_key, test.fingerprint, left_out.key if left_out else None)
        if key not in self._scored:
            self._scored[key] = _score(lookup, test, left_out)
        return self._scored[key]


def _score(lookup: ShortcutModel, test: Source, left_out: LeftOut | None) -> ScoredShortcut:
    predictions = _predictions(lookup, test)
    if left_out:
        predictions = left_out.kept_rows(predictions)
    scores = score_tables(predictions, test.rulebook, search_depth=0)

    by_group = {}
    for grouping, groups in groups_in(scores).items():
        for value, group in groups.items():
            by_group[grouping, value] = group["accuracy"]
    return ScoredShortcut(lookup.shortcut(scores["accuracy"]), by_group)


def _predictions(lookup: ShortcutModel, test: Source) -> Iterator[pa.Table]:
    for table in test.text_tables():
        prompts = columns.whole(table["input"])
        yield pa.table({"prompt": prompts, "predict": lookup.outputs(prompts), "label": table["output"]})
