"""Training one model from a spec or from record files, as `alchemy train` does."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

from alchemy_core.errors import AlchemyError
from alchemy_core.files import Source, is_spec, open_files
from alchemy_core.lab import store
from alchemy_core.lab.models.backends import model_identity
from alchemy_core.lab.models.processes import processes
from alchemy_core.lab.models.threads import use_threads
from alchemy_core.lab.planning.overlaps import AuditCache, refuse_shared_validation, with_left_out
from alchemy_core.lab.planning.refusals import refuse_untrainable
from alchemy_core.lab.planning.runs import Run, StageData, run_of, run_on_files
from alchemy_core.lab.results.advice import Invocation, Shortfall, advice_on
from alchemy_core.lab.results.csv_files import write_run_curves
from alchemy_core.lab.results.loss_trend import LossTrend, loss_trend
from alchemy_core.lab.results.training_log import TrainingLog, lacking_figures, metric_keys
from alchemy_core.lab.results.warnings import why_nothing_was_learned
from alchemy_core.lab.settings.overridden_stages import refuse_overridden
from alchemy_core.lab.training.jobs import TrainingJob, training_jobs
from alchemy_core.lab.training.stage_folder import train_stage
from alchemy_core.plugin import StrPath
from alchemy_core.runtime import log
from alchemy_core.spec import Loader, SpecLike
from alchemy_core.utils.parallel import Progress


class SingleRun:
    """One run that is not part of an experiment. Making it refuses all that can be refused before training."""

    def __init__(
        self,
        sources: Sequence[SpecLike],
        loader: Loader,
        spec: SpecLike | None,
        split: str | None,
        validation: Sequence[StrPath],
    ) -> None:
        from_spec = is_spec(sources)
        has_misplaced_option = (spec or validation) if from_spec else split
        if has_misplaced_option:
            raise AlchemyError("--spec and --validation go with record files, and --split with a spec")

        self._audits = AuditCache()
        if from_spec:
            run = _checked_run_on_spec(sources[0], loader, split, self._audits)
        else:
            run = _checked_run_on_files(sources, loader, spec, validation)

        if any(data.curves for data in run.stages):
            (run,) = with_left_out([run], self._audits)
        self._run = run

        options: list[tuple[str, object]] = [("--spec", spec), ("--split", split)]
        options += [("--validation", path) for path in validation]
        self._invocation = Invocation("train", sources, loader, options, can_be_tuned=from_spec and not split)

    def train(self, output: Path, seed: int | None, threads: int | None, progress: Progress) -> dict[str, Any]:
        """Train all stages. Returns the last one's `run.json`, with the `overlap` and any `advice`."""
        overlap = self._overlap()
        run = self._run if seed is None else replace(self._run, seed=seed)
        with use_threads(threads):
            records = _train_stages(run, output, progress)

        options = [*self._invocation.options, ("--seed", seed), ("--output", output)]
        advice = advice_on(_shortfalls(run, records), replace(self._invocation, options=options))
        return records[-1] | {"overlap": overlap, "advice": advice}

    def _overlap(self) -> dict[str, dict[str, int]]:
        """For each split that is measured during training, its prompts, and how many of them training has."""
        measured: list[Source] = []
        for data in self._run.stages:
            measured += data.measured
        measured = list(dict.fromkeys(measured))
        if not measured:
            return {}

        overlap = {}
        after_last_stage = self._audits.between(self._run.trained_sources, measured)[-1]
        for source, audited in zip(measured, after_last_stage, strict=True):
            audit = audited.audit
            prompts = audit["records"] - audit["repeats"]
            overlap[source.name] = {"prompts": prompts, "shared_prompts": audit["shared_prompts"]}
        return overlap


def _checked_run_on_spec(spec: SpecLike, loader: Loader, split: str | None, audits: AuditCache) -> Run:
    if split:
        loader = loader.replacing({**loader.overrides, "training.split": split})
    variant = loader.one(spec)
    refuse_overridden(variant, (*loader.overrides, *variant.varied))

    run = run_of(variant)
    refuse_untrainable(run)
    refuse_shared_validation(variant, run, audits)
    return run


def _checked_run_on_files(
    files: Sequence[SpecLike], loader: Loader, spec: SpecLike | None, validation: Sequence[StrPath]
) -> Run:
    source = open_files(files, loader, spec)
    settings = (source.loader or loader).one(spec, need_chains=False)
    source = replace(source, spec=settings)

    held_out = None
    if validation:
        held_out = replace(source, files=tuple(map(Path, validation)), sample=None)

    run = run_on_files(source, held_out)
    refuse_untrainable(run)
    return run


def _train_stages(run: Run, output: Path, progress: Progress) -> list[store.RunRecord]:
    machine = model_identity(run.model, run.registry)
    stored = store.Store(_earlier_stages(output))
    jobs = training_jobs(run, machine, partial(_folder_for_stage, run, output), stored)
    _set_aside_outdated(jobs, output)
    for job in jobs:
        job.refuse_other_contents()

    total_steps = sum(job.data.steps for job in jobs)
    records = []
    logs = []
    for number, job in enumerate(jobs, 1):
        record = train_stage(job, lambda count, _: progress(count, total_steps))
        record = _with_current_metrics(job, record)
        stage_log = TrainingLog.from_json(record)
        records.append(record)
        logs.append(stage_log)
        if problem := why_nothing_was_learned(job.stage.learns_from, stage_log.history):
            log.warning("stage %d %s", number, problem)

    if processes().is_main:
        write_run_curves(output, logs)
    return records


def _with_current_metrics(job: TrainingJob, record: store.RunRecord) -> store.RunRecord:
    """A stage's record, whose curve keeps only the metrics that the spec has today. It warns of any that it lacks."""
    keys = metric_keys(job.data.source.spec)
    stored = TrainingLog.from_json(record).curve
    curve = [point.with_metrics(keys) for point in stored]
    if job.data.curves and (note := lacking_figures(curve, list(keys))):
        log.warning("%s", note)
    if curve == stored:
        return record
    return record | {"curve": [asdict(point) for point in curve]}


def _shortfalls(run: Run, records: Sequence[store.RunRecord]) -> list[Shortfall]:
    """The stages that never met `until`, and are below it after their cooling too. Each that did not gets a warning."""
    shortfalls = []
    for data, record in zip(run.stages, records, strict=True):
        stage_log = TrainingLog.from_json(record)
        if not data.stage.until or stage_log.not_learned_by is None:
            continue

        name = f"stage {data.index + 1}" if len(run.stages) > 1 else "the model"
        problem = f"{name} had not met `until` by step {stage_log.not_learned_by:,}"
        if not stage_log.not_learned_by:
            problem = f"{name} had to cool down before its first check of `until`"
        if stage_log.until_checks[-1].share >= data.stage.until:
            log.info("%s, but did after cooling down; steps_to_learn needs more steps", problem)
        elif data.stage.learns_from != "records":  # its loss tells nothing
            log.warning("%s", problem)
            shortfalls.append(Shortfall(data.source.spec, data.stage, data.steps, LossTrend.UNKNOWN))
        else:
            trend = loss_trend(stage_log.history)
            log.warning("%s; %s", problem, trend.value)
            shortfalls.append(Shortfall(data.source.spec, data.stage, data.steps, trend))
    return shortfalls


def _folder_for_stage(run: Run, output: Path, data: StageData, identity: store.Identity) -> Path:
    """The last stage goes in `output`, and those before it in a folder beside it."""
    last = run.stages[-1]
    if data is last:
        return output
    if last.stage.is_finetune:
        return Path(f"{output.resolve()}-base")

    earlier_stages = _earlier_stages(output)
    record = store.read_record(output)
    if record and not store.differences(output, record, identity, data):
        _move_folder(output, earlier_stages / record["key"])  # it was the last stage until another was appended
    return store.Store(earlier_stages).folder_for(data, identity)


def _earlier_stages(output: Path) -> Path:
    return Path(f"{output.resolve()}-stages")


def _set_aside_outdated(jobs: Sequence[TrainingJob], output: Path) -> None:
    """Move the last stage out of the way if an earlier one goes on with more steps, and so gives it another start."""
    *earlier, last = jobs
    record = store.read_record(output)
    if not record or store.differing_settings(record, last.identity) != ["starts_from"]:
        return

    if any(job.shorter_run or job.holds_shorter_run for job in earlier):
        target = _earlier_stages(output) / record["key"]
        _move_folder(output, target)
        log.info("an earlier stage goes on, so the last one is trained anew; its old model is in %s", target)


def _move_folder(folder: Path, target: Path) -> None:
    """Move a folder in the main process, while the other processes of the training wait."""
    everyone = processes()
    everyone.wait()
    if everyone.is_main and not target.exists():
        target.parent.mkdir(exist_ok=True)
        folder.rename(target)
    everyone.wait()
