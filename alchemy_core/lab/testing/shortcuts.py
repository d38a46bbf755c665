"""The shortcut baseline in an experiment. It is scored as a model is: on the records that count, and by group."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from typing import NamedTuple

import pyarrow as pa

from alchemy_core.check import Lookup, Shortcut, fit_lookup
from alchemy_core.evaluate import SHORTCUT, Results, score_tables
from alchemy_core.files import TEXTS, Shape, Source
from alchemy_core.lab.planning.left_out import LeftOut
from alchemy_core.lab.planning.overlaps import labelled_sources
from alchemy_core.lab.planning.runs import Run
from alchemy_core.lab.results.columns import groups_in
from alchemy_core.utils.arrays import columns


class ScoredShortcut(NamedTuple):
    overall: Shortcut
    by_group: dict[tuple[str, str], float]
    """Its accuracy, by a key of `groups_in` and a value."""

    def added_to(self, scores: Results) -> Results:
        """A model's scores on the same records, with this among their baselines."""
        scores = deepcopy(scores)
        scores["baselines"][SHORTCUT] = self.overall["accuracy"]
        for grouping, groups in groups_in(scores).items():
            for value, group in groups.items():
                if (grouping, value) in self.by_group:
                    group["baselines"][SHORTCUT] = self.by_group[grouping, value]
        return scores


class Shortcuts:
    """Each is fitted on the labels that were shown up to a stage. Variants with the same data share theirs."""

    def __init__(self) -> None:
        self._lookups: dict[tuple[str, ...], Lookup | None] = {}
        self._scored: dict[tuple[object, ...], ScoredShortcut] = {}

    def of(self, run: Run) -> list[list[ScoredShortcut | None]]:
        """By stage and test."""
        shown = labelled_sources(run)
        return [
            [self._on(shown[: number + 1], test, run.left_out.get(test.name)) for test in run.tests]
            for number in range(len(shown))
        ]

    def _on(self, shown: Sequence[Source], test: Source, left_out: LeftOut | None) -> ScoredShortcut | None:
        trained = {source.fingerprint: source for source in shown}
        if tuple(trained) not in self._lookups:
            self._lookups[tuple(trained)] = fit_lookup(list(trained.values()))
        lookup = self._lookups[tuple(trained)]
        if lookup is None:
            return None
        key = (tuple(trained), test.fingerprint, left_out and left_out.key)
        if key not in self._scored:
            self._scored[key] = _scored(lookup, test, left_out)
        return self._scored[key]


def _scored(lookup: Lookup, test: Source, left_out: LeftOut | None) -> ScoredShortcut:
    tables = _predictions(lookup, test)
    scores = score_tables(left_out.rest_of(tables) if left_out else tables, test.rulebook, search_depth=0)
    by_group = {
        (grouping, value): group["accuracy"]
        for grouping, groups in groups_in(scores).items()
        for value, group in groups.items()
    }
    return ScoredShortcut(lookup.shortcut(scores["accuracy"]), by_group)


def _predictions(lookup: Lookup, test: Source) -> Iterator[pa.Table]:
    for table in test.tables(Shape(TEXTS)):
        prompts = columns.whole(table["input"])
        yield pa.table({"prompt": prompts, "predict": lookup.outputs(prompts), "label": table["output"]})
