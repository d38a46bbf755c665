"""The plan of an experiment: the stages of each variant and seed, their evaluations, and which are left to do."""

from collections import defaultdict
from collections.abc import Container, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from alchemy_core.lab.planning.runs import Run
from alchemy_core.lab.settings.reader import lab_settings
from alchemy_core.lab.store import Store, is_finished
from alchemy_core.lab.testing.evaluations import EvaluationJob, ModelEvaluation
from alchemy_core.lab.testing.probe_targets import has_true_steps, probed_targets
from alchemy_core.lab.testing.probes import Probes
from alchemy_core.lab.testing.split_tests import SplitTest
from alchemy_core.lab.training.jobs import Machine, TrainingJob, training_jobs
from alchemy_core.spec import PERTURB, Decoding, Spec

_CONTROL_RECORDS = 500


@dataclass(frozen=True, eq=False)
class VariantPlan:
    """One variant: the training jobs of each seed, and all that is asked of the models that they leave."""

    spec: Spec
    run: Run
    jobs_by_seed: Mapping[int, Sequence[TrainingJob]]

    @property
    def jobs(self) -> list[TrainingJob]:
        jobs: list[TrainingJob] = []
        for of_seed in self.jobs_by_seed.values():
            jobs += of_seed
        return jobs

    def has_any(self, folders: Container[Path]) -> bool:
        """Whether any of its stages is in one of these folders."""
        return any(job.folder in folders for job in self.jobs)

    def evaluations(self, job: TrainingJob) -> list[ModelEvaluation]:
        """All that is asked of one job's model."""
        evaluations = [self.control(job), *self.tests(job), *self.interventions(job), self.probes(job)]
        return [evaluation for evaluation in evaluations if evaluation is not None]

    def control(self, job: TrainingJob) -> SplitTest | None:
        """The test on the stage's own training records. None where that of the stage before stands for it.

        A stage that labels its own records has none to learn, and how much a short fine-tuning learns is the very
        question. One that learns from rewards is tested, since it may make up for a stage that failed.
        """
        if job.parent and (job.stage.learns_from not in ("records", "rewards") or job.stage.is_finetune):
            return None
        return SplitTest(job.data.source, Decoding(), job.seed, sample_size=_CONTROL_RECORDS)

    def tests(self, job: TrainingJob) -> list[SplitTest]:
        """A test on each split that gets results."""
        evaluation = self.spec.evaluation
        registry = self.spec.registry
        metrics = {name: asdict(registry.origins[registry.metrics[name]]) for name in evaluation.metrics}
        baselines = {name: asdict(registry.origins[registry.baselines[name]]) for name in evaluation.baselines}

        tests = []
        for source in self.run.tests:
            left_out = self.run.left_out.get(source.name)
            tests.append(
                SplitTest(
                    source, evaluation.decoding, job.seed, left_out=left_out, metrics=metrics, baselines=baselines
                )
            )
        return tests

    def interventions(self, job: TrainingJob) -> list[SplitTest]:
        """A test for each kind of intervention, on each split that shows a trace. `perturb` tries the others too."""
        evaluation = self.spec.evaluation
        one_sample = replace(evaluation.decoding, samples=1)

        tests = []
        for source in self.run.tests:
            test = SplitTest(source, one_sample, job.seed, left_out=self.run.left_out.get(source.name))
            for kind in evaluation.interventions:
                if source.shows_reasoning or kind == PERTURB:  # a model may write a trace where no label has one
                    filler_tokens = evaluation.filler_tokens if kind == "filler" else None
                    tests.append(replace(test, intervention=kind, filler_tokens=filler_tokens))
        return tests

    def probes(self, job: TrainingJob) -> Probes | None:
        tests = [source for source in self.run.tests if has_true_steps(source)]
        targets = probed_targets(self.spec)
        if not (targets and tests):
            return None
        return Probes(job.data.source, tests, self.run.model, job.seed, self.run.left_out, targets)


def plan_variant(spec: Spec, run: Run, store: Store, machine: Machine) -> VariantPlan:
    jobs_by_seed = {}
    for seed in lab_settings(spec).seeds:
        jobs_by_seed[seed] = training_jobs(replace(run, seed=seed), machine, store.folder_for, store)
    return VariantPlan(spec, run, jobs_by_seed)


@dataclass(frozen=True)
class PendingJobs:
    """The work that an experiment's folder does not hold yet. What variants share is in it once."""

    training: list[TrainingJob]
    evaluation: list[EvaluationJob]
    cached: int
    """How many stages and evaluations the folder does hold."""

    @property
    def evaluation_count(self) -> int:
        return sum(len(job.evaluations) for job in self.evaluation)


def pending_jobs(plans: Sequence[VariantPlan], workers: int) -> PendingJobs:
    jobs: dict[Path, TrainingJob] = {}
    wanted: dict[Path, dict[str, ModelEvaluation]] = defaultdict(dict)
    for plan in plans:
        for job in plan.jobs:
            jobs[job.folder] = job
            wanted[job.folder] |= {evaluation.key: evaluation for evaluation in plan.evaluations(job)}

    untrained = {folder: job for folder, job in jobs.items() if not is_finished(folder)}
    for job in untrained.values():
        job.refuse_other_contents()

    missing = {}
    for folder, by_key in wanted.items():
        evaluations = list(by_key.values())
        if folder not in untrained:
            evaluations = [evaluation for evaluation in evaluations if evaluation.stored_scores(folder) is None]
        if evaluations:
            missing[jobs[folder]] = evaluations

    stored_stages = len(jobs) - len(untrained)
    stored_evaluations = sum(map(len, wanted.values())) - sum(map(len, missing.values()))
    return PendingJobs(list(untrained.values()), _evaluation_jobs(missing, workers), stored_stages + stored_evaluations)


def _evaluation_jobs(missing: Mapping[TrainingJob, Sequence[ModelEvaluation]], workers: int) -> list[EvaluationJob]:
    """A job for each model, so that it is loaded once. It gets several where that would leave workers idle."""
    jobs = []
    for trained, evaluations in missing.items():
        jobs_per_model = max(1, workers // len(missing))
        for first in range(min(jobs_per_model, len(evaluations))):
            share = evaluations[first::jobs_per_model]
            jobs.append(EvaluationJob(trained.folder, share, trained.run.registry, trained.run.model.backend))
    return jobs
