"""Refusing a sweep with two values that give the same records, the same weights and the same tests."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

from alchemy_core.errors import SpecError
from alchemy_core.files import TEXT_FIELDS, Source
from alchemy_core.lab.planning.runs import Run
from alchemy_core.lab.planning.swept_values import as_written
from alchemy_core.lab.settings.reader import lab_settings
from alchemy_core.spec import Spec
from alchemy_core.utils.arrays.indices import spread
from alchemy_core.utils.plain_data import fingerprint

_HASHED_RECORDS = 16
_COMPARED_RECORDS = 200_000
_BLOCK = 4096


@dataclass(frozen=True, eq=False)
class _Condition:
    """A variant, as it is compared with the others."""

    spec: Spec
    run: Run

    @cached_property
    def sources(self) -> list[Source]:
        """All records that it trains, validates or tests on."""
        sources = []
        for data in self.run.stages:
            sources.append(data.source)
            if data.validation:
                sources.append(data.validation)
        return [*sources, *self.run.tests]

    @cached_property
    def quick_hash(self) -> str:
        """A hash of all that decides its results, but with only a few of the records."""
        settings = lab_settings(self.spec)
        evaluation = self.spec.evaluation
        stages = [data.stage for data in self.run.stages]
        training = [(stage.stored(), stage.evaluate_every, stage.checkpoint_every) for stage in stages]

        test_names = [test.name for test in self.run.tests]
        interventions = (evaluation.interventions, evaluation.filler_tokens)
        testing = (evaluation.decoding.stored(), interventions, settings.probes, test_names)

        records = []
        for source in self.sources:
            size = source.records.size
            records.append((size, source.records.table(spread(size, _HASHED_RECORDS), TEXT_FIELDS).to_pydict()))
        return fingerprint(repr(self.run.model), settings.seeds, training, testing, records)

    def is_same_as(self, other: "_Condition") -> bool:
        if self.quick_hash != other.quick_hash:
            return False
        return all(map(_have_same_records, self.sources, other.sources))


def refuse_idle_sweep(variants: Sequence[Spec], runs: Sequence[Run]) -> None:
    """Refuse two values of a key that are the same condition, whatever the other keys are.

    They may meet in a corner of a grid, as any two components do at weight 0.
    """
    for key in variants[0].swept:
        by_value: dict[str, list[_Condition]] = defaultdict(list)
        for spec, run in zip(variants, runs, strict=True):
            by_value[as_written(spec.swept[key])].append(_Condition(spec, run))

        for first, second in combinations(by_value, 2):
            if all(map(_Condition.is_same_as, by_value[first], by_value[second])):
                place = variants[0].source.locate(("sweep", key))
                raise SpecError(
                    f"{place}: sweep: {key} gives the same records and weights for {first} and {second}, "
                    "so they are one condition; drop one, or use records on which they differ"
                )


def _have_same_records(first: Source, second: Source) -> bool:
    """Whether two sources of one size agree. Of a large one, evenly spread records are compared."""
    if first.records.fingerprint == second.records.fingerprint:
        return True

    indices = spread(first.records.size, _COMPARED_RECORDS)
    for start in range(0, len(indices), _BLOCK):
        block = indices[start : start + _BLOCK]
        if not first.records.table(block, TEXT_FIELDS).equals(second.records.table(block, TEXT_FIELDS)):
            return False
    return True
