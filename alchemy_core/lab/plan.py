"""From a spec's variants to the stages and tests of an experiment."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

from alchemy_core.api.registry import Registry
from alchemy_core.lab.runs import Lesson, Run
from alchemy_core.lab.store import Identity, Store
from alchemy_core.lab.testing import Test
from alchemy_core.lab.training import StageJob
from alchemy_core.spec.lab import Decoding, settings_of
from alchemy_core.spec.model import Spec
from alchemy_core.spec.model_settings import ModelSettings

_CONTROL_RECORDS = 500

AskMachine: TypeAlias = Callable[[ModelSettings, Registry], Mapping[str, Any]]
"""`models.model_identity`, wherever the training will be."""
FindFolder: TypeAlias = Callable[[Lesson, Identity], Path]


@dataclass(frozen=True, eq=False)
class PlannedStage:
    """A stage of one variant and seed, with all that is asked of the model that it leaves."""

    job: StageJob
    control: Test | None
    """None where the control of the stage before stands for this one too."""
    tests: Sequence[Test]
    interventions: Sequence[Test]

    @property
    def all_tests(self) -> list[Test]:
        controls = [self.control] if self.control else []
        return [*controls, *self.tests, *self.interventions]


@dataclass(frozen=True, eq=False)
class PlannedVariant:
    spec: Spec
    run: Run
    seeds: Mapping[int, Sequence[PlannedStage]]


def stage_jobs(run: Run, machine: Mapping[str, Any], find_folder: FindFolder) -> Iterator[StageJob]:
    """A job for each stage. Its key depends on the stages before it alone, so runs that begin alike share jobs."""
    before: StageJob | None = None
    for lesson in run.lessons:
        identity = run.identity(lesson, before.key if before else None, machine)
        folder = find_folder(lesson, identity)
        before = StageJob(
            replace(run, lessons=(), tests=()), lesson, identity, machine, folder, before.folder if before else None
        )
        yield before


def plan_variant(spec: Spec, run: Run, store: Store, ask_machine: AskMachine) -> PlannedVariant:
    settings = settings_of(spec)
    machine = ask_machine(run.model, run.registry)
    once = replace(settings.decoding, samples=1)
    traced = [source for source in run.tests if source.shows_reasoning]
    seeds = {}
    for seed in settings.seeds:
        tests = [Test(source, settings.decoding, seed) for source in run.tests]
        interventions = [
            Test(source, once, seed, intervention=kind) for source in traced for kind in settings.interventions
        ]
        jobs = stage_jobs(
            replace(run, seed=seed), machine, lambda lesson, identity: store.folder_for(identity, lesson.watched)
        )
        seeds[seed] = [PlannedStage(job, _control(job), tests, interventions) for job in jobs]
    return PlannedVariant(spec, run, seeds)


def _control(job: StageJob) -> Test | None:
    """A stage that sees no labels has none to learn, and how much a short fine-tuning learns is the very question."""
    lesson = job.lesson
    if job.parent and (lesson.training.objective != "supervised" or lesson.stage.name == "finetune"):
        return None
    return Test(lesson.source, Decoding(), job.run.seed, _CONTROL_RECORDS, gives_trace=lesson.source.has_random_labels)
