"""From a spec's variants to the stages and tests of an experiment."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any, TypeAlias

from alchemy_core.lab.planning.runs import Run
from alchemy_core.lab.settings.model_settings import ModelSettings
from alchemy_core.lab.settings.reader import lab_settings
from alchemy_core.lab.store import StageJob, Store
from alchemy_core.lab.testing.evaluations import Test, Trial
from alchemy_core.lab.testing.probes import Probes, has_true_steps
from alchemy_core.lab.training.jobs import stage_jobs
from alchemy_core.plugin import Registry
from alchemy_core.spec import Decoding, Spec

_CONTROL_RECORDS = 500

AskMachine: TypeAlias = Callable[[ModelSettings, Registry], Mapping[str, Any]]
"""`models.model_identity`, wherever the training will be."""


@dataclass(frozen=True, eq=False)
class PlannedVariant:
    """The stages of each seed, and all that is asked of the models that they leave."""

    spec: Spec
    run: Run
    seeds: Mapping[int, Sequence[StageJob]]

    @property
    def jobs(self) -> list[StageJob]:
        return [job for jobs in self.seeds.values() for job in jobs]

    def tests(self, job: StageJob) -> list[Test]:
        evaluation = self.spec.evaluation
        registry = self.spec.registry
        metrics = {name: asdict(registry.origins[registry.metrics[name]]) for name in evaluation.metrics}
        baselines = {name: asdict(registry.origins[registry.baselines[name]]) for name in evaluation.baselines}
        test = partial(Test, decoding=evaluation.decoding, seed=job.seed, metrics=metrics, baselines=baselines)
        return [test(source, left_out=self.run.left_out.get(source.name)) for source in self.run.tests]

    def interventions(self, job: StageJob) -> list[Test]:
        evaluation = self.spec.evaluation
        once = replace(evaluation.decoding, samples=1)
        traced = [source for source in self.run.tests if source.shows_reasoning]
        return [
            Test(source, once, job.seed, intervention=kind, left_out=self.run.left_out.get(source.name))
            for source in traced
            for kind in evaluation.interventions
        ]

    def control(self, job: StageJob) -> Test | None:
        """None where the control of the stage before stands for this one too.

        A stage that sees no labels has none to learn, and how much a short fine-tuning learns is the very question.
        """
        if job.parent and (job.stage.learns_from != "records" or job.stage.is_finetune):
            return None
        return Test(job.lesson.source, Decoding(), job.seed, _CONTROL_RECORDS)

    def probes(self, job: StageJob) -> list[Probes]:
        tests = list(filter(has_true_steps, self.run.tests))
        if not (lab_settings(self.spec).probes and tests):
            return []
        return [Probes(job.lesson.source, tests, self.run.model, job.seed, self.run.left_out)]

    def all_tests(self, job: StageJob) -> list[Trial]:
        return [*filter(None, [self.control(job)]), *self.tests(job), *self.interventions(job), *self.probes(job)]


def plan_variant(spec: Spec, run: Run, store: Store, ask_machine: AskMachine) -> PlannedVariant:
    machine = ask_machine(run.model, run.registry)
    seeds = {
        seed: list(stage_jobs(replace(run, seed=seed), machine, store.folder_for)) for seed in lab_settings(spec).seeds
    }
    return PlannedVariant(spec, run, seeds)
