"""Gathering an experiment's results from the folders of its finished stages."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from alchemy_core.errors import DataError
from alchemy_core.evaluate import InterventionSummary, Results, score_tables
from alchemy_core.files import TEXTS, Source, sample
from alchemy_core.lab.experiments.plan import PlannedVariant
from alchemy_core.lab.planning.overlaps import SharedAudits
from alchemy_core.lab.planning.runs import Run
from alchemy_core.lab.results.columns import groups_in
from alchemy_core.lab.results.outcomes import Control, SplitOutcome, TrainedStage, is_noisy, plain
from alchemy_core.lab.settings.reader import lab_settings
from alchemy_core.lab.store import StageJob, read_record
from alchemy_core.lab.testing.edited_labels import has_edited_labels
from alchemy_core.lab.testing.evaluations import TESTS, Test, Trial
from alchemy_core.lab.testing.shortcuts import ScoredShortcut, Shortcuts
from alchemy_core.lab.training.loop import Log

_SURVEYED = 2000


class TrainedRanges:
    """The depths, lengths and values of tags that runs train on. Variants with the same data share theirs."""

    def __init__(self) -> None:
        self._values: dict[str, dict[str, list[str]]] = {}

    def of(self, run: Run) -> list[dict[str, dict[str, bool]]]:
        """By stage, its `TrainedStage.trained_on`."""
        stages: list[dict[str, dict[str, bool]]] = [{}]
        for lesson in run.lessons:
            if (key := lesson.source.fingerprint) not in self._values:
                self._values[key] = _values_in(lesson.source)
            so_far = dict(stages[-1])
            is_labelled = lesson.stage.learns_from == "records"
            for grouping, values in self._values[key].items():
                before = so_far.get(grouping, {})
                so_far[grouping] = before | {value: is_labelled or before.get(value, False) for value in values}
            stages.append(so_far)
        return stages[1:]


def _values_in(source: Source) -> dict[str, list[str]]:
    """Scoring some records' own outputs finds their depths, lengths and tags as it finds those of a test."""
    table = source.records.table(sample(source.records, _SURVEYED, "survey"), TEXTS)
    gold = table.select(["input", "output", "output"]).rename_columns(["prompt", "predict", "label"])
    scores = score_tables([gold], source.rulebook, search_depth=0)
    return {grouping: list(groups) for grouping, groups in groups_in(scores).items()}


def outcomes_of(
    variant: PlannedVariant, audits: SharedAudits, ranges: TrainedRanges, shortcuts: Shortcuts
) -> Iterator[SplitOutcome]:
    whole = audits.of(variant.run)
    labelled = audits.of_labelled(variant.run)
    trained_on = ranges.of(variant.run)
    by_stage = shortcuts.of(variant.run)
    edited = {source.name for source in variant.run.tests if has_edited_labels(source)}
    for seed, stages in variant.seeds.items():
        before: list[SplitOutcome] = []
        for number, job in enumerate(stages):
            stage = _trained(variant, job, before[0].stage if before else None, is_last=job is stages[-1])
            stage = replace(stage, trained_on=trained_on[number])
            probed = {
                name: rows for probes in variant.probes(job) for name, rows in _stored(probes, job.folder).items()
            }
            before = [
                SplitOutcome(
                    spec=variant.spec,
                    seed=seed,
                    stage=stage,
                    split=test.source.name,
                    predictions=test.predictions_path(stage.folder),
                    scores=_scores(test, stage.folder, shortcut),
                    shortcut=shortcut.overall if shortcut else None,
                    audit=whole[number][place].audit,
                    shown=labelled[number][place].audit,
                    interventions=_interventions(variant, job, test),
                    intervened={
                        str(other.intervention): other.predictions_path(stage.folder)
                        for other in variant.interventions(job)
                        if other.source is test.source
                    },
                    probes=probed.get(test.source.name, ()),
                    base=before[place] if job.stage.is_finetune else None,
                    left_out=test.left_out.records if test.left_out else 0,
                    has_edited_labels=test.source.name in edited,
                )
                for place, (test, shortcut) in enumerate(zip(variant.tests(job), by_stage[number], strict=True))
            ]
            yield from before


def _interventions(variant: PlannedVariant, job: StageJob, test: Test) -> dict[str, InterventionSummary]:
    on_its_split = (other for other in variant.interventions(job) if other.source is test.source)
    summaries = (_scores(other, job.folder)["intervention"] for other in on_its_split)
    return {summary["kind"]: summary for summary in summaries if summary}


def notes_on(variants: Sequence[PlannedVariant]) -> list[str]:
    """Why a split lacks some results, or why they mean less."""
    notes = []
    for variant in variants:
        tested = [test.name for test in variant.run.tests]
        for name in variant.spec.validation_splits:
            outcome = "so its figures are optimistic" if name in tested else "and is too large to get results"
            notes.append(f"the split {name} was used for choosing, {outcome}")
        for test in filter(has_edited_labels, variant.run.tests):
            notes.append(f"{test.name} has no exact match, edit distance or BLEU, since edits change its labels")
        if variant.spec.evaluation.interventions:
            bare = [test.name for test in variant.run.tests if not test.shows_reasoning]
            notes += [f"{name} shows no trace, so it has no interventions" for name in bare]
    return list(dict.fromkeys(notes))


def notes_on_curves(outcomes: Sequence[SplitOutcome]) -> list[str]:
    """A curve is measured during training, so a stored one keeps the records that counted then."""
    differing = [
        outcome.split
        for outcome in outcomes
        for point in outcome.stage.curve
        if point.split == outcome.split and point.left_out != outcome.left_out
    ]
    mend = "to measure it again, choose another --output"
    return [
        f"a stored curve of {name} counts other records than the results do; {mend}"
        for name in dict.fromkeys(differing)
    ]


def notes_on_probes(outcomes: Sequence[SplitOutcome]) -> list[str]:
    wanting = [outcome for outcome in outcomes if lab_settings(outcome.spec).probes and outcome.stage.is_last]
    reason = "they need records of a spec, without noise, that they were not fitted on"
    return [f"{name} has no probes: {reason}" for name in dict.fromkeys(one.split for one in wanting if not one.probes)]


def _trained(variant: PlannedVariant, job: StageJob, before: TrainedStage | None, *, is_last: bool) -> TrainedStage:
    folder = job.folder
    lesson = job.lesson
    record = read_record(folder) or {}
    log = Log.of(record)
    followed = {source.name for source in lesson.curves}
    if test := variant.control(job):
        control = _control(test, folder)
    else:
        assert before is not None
        control = before.control
    return TrainedStage(
        folder=folder,
        number=before.number + 1 if before else 1,
        is_last=is_last,
        split=lesson.source.name,
        objective=lesson.stage.objective,
        learns_from=lesson.stage.learns_from,
        has_seen_noise=is_noisy(lesson.source.spec, lesson.source.name) or bool(before and before.has_seen_noise),
        swept={key: plain(value) for key, value in lesson.stage.shown.items()},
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
        records=lesson.source.records.size,
        problems=lesson.problems,
    )


def _control(test: Test, folder: Path) -> Control:
    scores = _scores(test, folder)
    source = test.source
    exact = Control(scores["full"]["exact_match_accuracy"])
    # A task may allow its steps in several orders, and files may hold random traces without saying so.
    has_other_right_outputs = bool(source.files or (source.split and source.split.tasks))
    if not exact.learned and (has_other_right_outputs or has_edited_labels(source)):
        return Control(scores["accuracy"], "accuracy")
    return exact


def _scores(test: Test, folder: Path, shortcut: ScoredShortcut | None = None) -> Results:
    scores = cast(Results, _stored(test, folder))
    return shortcut.added_to(scores) if shortcut else scores


def _stored(trial: Trial, folder: Path) -> dict[str, Any]:
    if (scores := trial.stored_scores(folder)) is None:
        raise DataError(f"{folder / TESTS} was changed during the experiment; run this again")
    return scores
