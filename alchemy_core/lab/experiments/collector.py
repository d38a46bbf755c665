"""Collecting an experiment's outcomes from the folders of its finished stages."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

from alchemy_core.errors import DataError
from alchemy_core.evaluate import InterventionSummary, Results
from alchemy_core.lab.experiments.plan import VariantPlan
from alchemy_core.lab.experiments.trained_ranges import RangeCache, TrainedRanges
from alchemy_core.lab.planning.overlaps import AuditCache
from alchemy_core.lab.planning.runs import Run
from alchemy_core.lab.planning.swept_values import as_written
from alchemy_core.lab.results.answer_lengths import has_one_word_answers
from alchemy_core.lab.results.outcomes import Control, SplitOutcome, TrainedStage, is_noisy
from alchemy_core.lab.results.training_log import TrainingLog, metric_keys
from alchemy_core.lab.store import read_record
from alchemy_core.lab.testing.control import control_from
from alchemy_core.lab.testing.edited_labels import has_edited_labels
from alchemy_core.lab.testing.evaluations import TESTS, ModelEvaluation
from alchemy_core.lab.testing.shortcuts import ShortcutCache
from alchemy_core.lab.testing.split_tests import SplitTest
from alchemy_core.lab.training.jobs import TrainingJob


class Collector:
    """Joins what the folders hold with what needs no model: the audits, the shortcuts and the trained ranges."""

    def __init__(self, audits: AuditCache) -> None:
        self._audits = audits
        self._ranges = RangeCache()
        self._shortcuts = ShortcutCache()
        self._one_word_answers: dict[str, bool] = {}

    def prepare(self, run: Run) -> None:
        """Compute ahead all that needs no model."""
        self._audits.against_all_stages(run)
        self._audits.against_labelled_stages(run)
        self._ranges.by_stage(run)
        for data in run.stages:
            self._shortcuts.after_stage(run, data.index)

    def outcomes(self, plan: VariantPlan) -> list[SplitOutcome]:
        """The outcomes of one variant, by seed, stage and test."""
        ranges = self._ranges.by_stage(plan.run)
        outcomes = []
        for jobs in plan.jobs_by_seed.values():
            stage = None
            stage_outcomes: list[SplitOutcome] = []
            for job in jobs:
                stage = _trained_stage(plan, job, ranges[job.data.index], previous=stage)
                stage_outcomes = self._stage_outcomes(plan, job, stage, previous=stage_outcomes)
                outcomes += stage_outcomes
        return outcomes

    def _stage_outcomes(
        self, plan: VariantPlan, job: TrainingJob, stage: TrainedStage, previous: Sequence[SplitOutcome]
    ) -> list[SplitOutcome]:
        """The outcome of one stage on each test. `previous` are those of the stage before."""
        index = job.data.index
        audits = self._audits.against_all_stages(plan.run)[index]
        labelled_audits = self._audits.against_labelled_stages(plan.run)[index]
        shortcuts = self._shortcuts.after_stage(plan.run, index)
        all_interventions = plan.interventions(job)
        probes = plan.probes(job)
        probe_rows = _stored(probes, job.folder) if probes else {}

        outcomes = []
        for place, test in enumerate(plan.tests(job)):
            scores = _stored_results(test, job.folder)
            shortcut = shortcuts[place]
            interventions = [other for other in all_interventions if other.source is test.source]
            outcome = SplitOutcome(
                spec=plan.spec,
                seed=job.seed,
                stage=stage,
                split=test.source.name,
                predictions=test.predictions_path(job.folder),
                scores=shortcut.added_to(scores) if shortcut else scores,
                shortcut=shortcut.overall if shortcut else None,
                audit=audits[place].audit,
                labelled_audit=labelled_audits[place].audit,
                interventions=_intervention_summaries(interventions, job.folder),
                intervened={str(other.intervention): other.predictions_path(job.folder) for other in interventions},
                probes=probe_rows.get(test.source.name, ()),
                base=previous[place] if job.stage.is_finetune else None,
                left_out=test.left_out.records if test.left_out else 0,
                has_edited_labels=has_edited_labels(test.source),
                has_one_word_answers=self._has_one_word_answers(test, job.folder),
            )
            outcomes.append(outcome)
        return outcomes

    def _has_one_word_answers(self, test: SplitTest, folder: Path) -> bool:
        records = test.source.fingerprint
        if records not in self._one_word_answers:
            self._one_word_answers[records] = has_one_word_answers(test.predictions_path(folder))
        return self._one_word_answers[records]


def _trained_stage(
    plan: VariantPlan, job: TrainingJob, trained_on: TrainedRanges, previous: TrainedStage | None
) -> TrainedStage:
    data = job.data
    record = read_record(job.folder) or {}
    log = TrainingLog.from_json(record)
    current_metrics = metric_keys(plan.spec)
    followed_splits = {source.name for source in data.curves}

    has_seen_noise = is_noisy(data.source.spec, data.source.name)
    if previous and previous.has_seen_noise:
        has_seen_noise = True

    return TrainedStage(
        folder=job.folder,
        number=data.index + 1,
        is_last=data is plan.run.stages[-1],
        split=data.source.name,
        objective=data.stage.objective,
        learns_from=data.stage.learns_from,
        has_seen_noise=has_seen_noise,
        swept={key: as_written(value) for key, value in data.stage.shown.items()},
        steps_before=previous.total_steps if previous else 0,
        history=log.history,
        curve=[point.with_metrics(current_metrics) for point in log.curve if point.split in followed_splits],
        control=_control(plan, job, previous),
        architecture=record["architecture"],
        positions=record["model"].get("positions", ""),
        parameters=record["parameters"],
        device=record["device"],
        precision=record["precision"],
        versions=record["versions"],
        trained_on=trained_on,
        records=data.source.records.size,
        problems=data.problems,
        until=data.stage.until,
        steps_to_learn=log.steps_to_learn,
        not_learned_by=log.not_learned_by,
    )


def _control(plan: VariantPlan, job: TrainingJob, previous: TrainedStage | None) -> Control:
    """A stage's own control, or that of the stage before. Rewards can mend a failed control, but never fail one."""
    test = plan.control(job)
    if test is None:
        assert previous is not None
        return previous.control

    scores = _stored_results(test, job.folder)
    if previous is None or job.stage.learns_from != "rewards":
        return control_from(scores, job.data.source)

    own = Control(scores["accuracy"], "accuracy")
    return own if own.learned and not previous.control.learned else previous.control


def _intervention_summaries(tests: Sequence[SplitTest], folder: Path) -> dict[str, InterventionSummary]:
    summaries = [_stored_results(test, folder)["intervention"] for test in tests]
    return {summary["kind"]: summary for summary in summaries if summary}


def _stored_results(test: SplitTest, folder: Path) -> Results:
    return cast(Results, _stored(test, folder))


def _stored(evaluation: ModelEvaluation, folder: Path) -> dict[str, Any]:
    scores = evaluation.stored_scores(folder)
    if scores is None:
        raise DataError(f"{folder / TESTS} was changed during the experiment; run this again")
    return scores
