"""Gathering an experiment's results from the folders of its finished stages."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from alchemy_core.auditing.audit import audit_stages
from alchemy_core.auditing.results import Audit
from alchemy_core.errors import DataError
from alchemy_core.lab.loop import Log
from alchemy_core.lab.plan import PlannedStage, PlannedVariant
from alchemy_core.lab.results import Control, Outcome, TrainedStage, plain
from alchemy_core.lab.runs import Run
from alchemy_core.lab.store import read_record
from alchemy_core.lab.testing import Test
from alchemy_core.spec.lab import settings_of

ByStageAndTest: TypeAlias = list[list[Audit]]


class Audits:
    """Each test split against all that was trained on up to each stage. Variants with the same data share theirs."""

    def __init__(self) -> None:
        self._made: dict[tuple[tuple[str, ...], ...], ByStageAndTest] = {}

    def of(self, run: Run) -> ByStageAndTest:
        trained = [lesson.source for lesson in run.lessons]
        key = tuple(tuple(source.fingerprint for source in sources) for sources in (trained, run.tests))
        if key not in self._made:
            self._made[key] = audit_stages(trained, run.tests)
        return self._made[key]


def outcomes_of(variant: PlannedVariant, audits: ByStageAndTest) -> Iterator[Outcome]:
    for seed, stages in variant.seeds.items():
        before: TrainedStage | None = None
        for planned, stage_audits in zip(stages, audits, strict=True):
            stage = before = _trained(planned, before, is_last=planned is stages[-1])
            for test, audit in zip(planned.tests, stage_audits, strict=True):
                interventions = {
                    str(other.intervention): _scores(other, stage.folder)["intervention"]
                    for other in planned.interventions
                    if other.source is test.source
                }
                predictions, scores = test.predictions_path(stage.folder), _scores(test, stage.folder)
                yield Outcome(variant.spec, seed, stage, test.source.name, predictions, scores, audit, interventions)


def notes_on(variants: Sequence[PlannedVariant]) -> list[str]:
    """Why a split lacks some results."""
    notes = []
    for variant in variants:
        validations = [lesson.validation.name for lesson in variant.run.lessons if lesson.validation]
        notes += [
            f"{name} picked the weights that were kept, so it is no test split and has no results"
            for name in validations
        ]
        if settings_of(variant.spec).interventions:
            bare = [test.name for test in variant.run.tests if not test.shows_reasoning]
            notes += [f"{name} shows no trace, so it has no interventions" for name in bare]
    return list(dict.fromkeys(notes))


def _trained(planned: PlannedStage, before: TrainedStage | None, *, is_last: bool) -> TrainedStage:
    folder, lesson = planned.job.folder, planned.job.lesson
    record = read_record(folder) or {}
    log = Log.of(record)
    followed = {source.name for source in lesson.curves}
    if planned.control:
        share = _scores(planned.control, folder)["full"]["exact_match_accuracy"]
        control = Control(share, "answer_given_trace" if planned.control.gives_trace else "exact_match")
    else:
        assert before is not None
        control = before.control
    return TrainedStage(
        folder=folder,
        number=before.number + 1 if before else 1,
        is_last=is_last,
        split=lesson.source.name,
        objective=lesson.training.objective,
        swept={key: plain(value) for key, value in lesson.stage.swept.items()},
        steps_before=before.steps_before + before.steps if before else 0,
        history=log.history,
        curve=[point for point in log.curve if point.split in followed],
        control=control,
        architecture=record["architecture"],
        positions=record["model"].get("positions", ""),
        parameters=record["parameters"],
        device=record["device"],
        precision=record["precision"],
        versions=record["versions"],
    )


def _scores(test: Test, folder: Path) -> dict[str, Any]:
    if (scores := test.stored_scores(folder)) is None:
        raise DataError(f"{test.predictions_path(folder)} was changed during the experiment; run this again")
    return scores
