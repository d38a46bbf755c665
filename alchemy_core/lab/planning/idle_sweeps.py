"""Refusing a sweep with two values that give the same records, the same weights and the same tests."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

from alchemy_core.errors import SpecError
from alchemy_core.files import TEXTS, Source
from alchemy_core.lab.planning.runs import Run
from alchemy_core.lab.results.outcomes import plain
from alchemy_core.lab.settings.reader import lab_settings
from alchemy_core.records import spread
from alchemy_core.spec import Spec, fingerprint

_GLANCED = 16
_COMPARED = 200_000
_BLOCK = 4096


@dataclass(frozen=True, eq=False)
class _Variant:
    spec: Spec
    run: Run

    @cached_property
    def sources(self) -> list[Source]:
        trained = [source for lesson in self.run.lessons for source in (lesson.source, lesson.validation) if source]
        return [*trained, *self.run.tests]

    @cached_property
    def outline(self) -> str:
        """A hash of all that decides its results, but with only a few of the records."""
        lab = lab_settings(self.spec)
        stages = [
            (lesson.stage.stored(), lesson.stage.evaluate_every, lesson.stage.checkpoint_every)
            for lesson in self.run.lessons
        ]
        testing = (
            self.spec.evaluation.decoding.stored(),
            self.spec.evaluation.interventions,
            lab.probes,
            [test.name for test in self.run.tests],
        )
        records = [
            (source.records.size, source.records.table(spread(source.records.size, _GLANCED), TEXTS).to_pydict())
            for source in self.sources
        ]
        return fingerprint(repr(self.run.model), lab.seeds, stages, testing, records)

    def is_like(self, other: "_Variant") -> bool:
        return self.outline == other.outline and all(map(_have_same_records, self.sources, other.sources))


def refuse_idle_sweep(variants: Sequence[Spec], runs: Sequence[Run]) -> None:
    """Two values may meet in a corner of a grid, as any two components do at weight 0. They must differ somewhere."""
    for key in variants[0].swept:
        by_value: dict[str, list[_Variant]] = defaultdict(list)
        for spec, run in zip(variants, runs, strict=True):
            by_value[plain(spec.swept[key])].append(_Variant(spec, run))
        for (value, ours), (other, theirs) in combinations(by_value.items(), 2):
            if all(map(_Variant.is_like, ours, theirs)):
                raise SpecError(
                    f"{variants[0].source.locate(('sweep', key))}: sweep: {key} gives the same records and weights for "
                    f"{value} and {other}, so they are one condition; drop one, or use records on which they differ"
                )


def _have_same_records(first: Source, second: Source) -> bool:
    """They are of one size."""
    if first.records.fingerprint == second.records.fingerprint:
        return True
    indices = spread(first.records.size, _COMPARED)
    blocks = (indices[start : start + _BLOCK] for start in range(0, len(indices), _BLOCK))
    return all(first.records.table(block, TEXTS).equals(second.records.table(block, TEXTS)) for block in blocks)
