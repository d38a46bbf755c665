"""Training one model from a spec or from record files, as `alchemy train` does."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from alchemy_core.errors import AlchemyError
from alchemy_core.files import is_spec, open_files
from alchemy_core.lab import store
from alchemy_core.lab.models.backends import model_identity
from alchemy_core.lab.models.processes import processes
from alchemy_core.lab.models.threads import use_threads
from alchemy_core.lab.planning.overlaps import SharedAudits, leaving_out, refuse_shared_validation
from alchemy_core.lab.planning.refusals import refuse_unfit
from alchemy_core.lab.planning.runs import Lesson, Run, run_of, run_on_files
from alchemy_core.lab.results.csv_files import write_run_curves
from alchemy_core.lab.results.warnings import fruitless
from alchemy_core.lab.settings.overridden_stages import refuse_overridden
from alchemy_core.lab.training.jobs import stage_jobs
from alchemy_core.lab.training.loop import Log
from alchemy_core.lab.training.stages import train_stage
from alchemy_core.plugin import StrPath
from alchemy_core.spec import Loader, SpecLike
from alchemy_core.utils.parallel import Progress
from alchemy_core.utils.runtime import log


@dataclass(frozen=True)
class SingleRun:
    """A run that is fit to be trained, with the prompts that its training shares with each split that it measures."""

    run: Run
    overlap: dict[str, dict[str, int]]

    @classmethod
    def plan(
        cls,
        sources: Sequence[SpecLike],
        loader: Loader,
        spec: SpecLike | None,
        split: str | None,
        validation: Sequence[StrPath],
    ) -> "SingleRun":
        from_spec = is_spec(sources)
        if (from_spec and (spec or validation)) or (split and not from_spec):
            raise AlchemyError("--spec and --validation go with record files, and --split with a spec")
        if split:
            loader = loader.replacing({**loader.overrides, "training.split": split})
        if from_spec:
            variant = loader.one(sources[0])
            refuse_overridden(variant, (*loader.overrides, *variant.varied))
            run = run_of(variant)
        else:
            source = open_files(sources, loader, spec)
            source = replace(source, spec=(source.loader or loader).one(spec, need_chains=False))
            held_out = replace(source, files=tuple(map(Path, validation)), sample=None) if validation else None
            run = run_on_files(source, held_out)
        refuse_unfit(run)
        audits = SharedAudits()
        if from_spec:
            refuse_shared_validation(variant, run, audits)
        if any(lesson.curves for lesson in run.lessons):
            (run,) = leaving_out([run], audits)
        return cls(run, _overlap(run, audits))

    def train(self, output: Path, seed: int | None, threads: int | None, progress: Progress) -> dict[str, Any]:
        run = self.run if seed is None else replace(self.run, seed=seed)
        with use_threads(threads):
            record = _train(run, output, progress)
        return record | {"overlap": self.overlap}


def _overlap(run: Run, audits: SharedAudits) -> dict[str, dict[str, int]]:
    sources = (source for lesson in run.lessons for source in (lesson.validation, *lesson.curves))
    measured = list(dict.fromkeys(filter(None, sources)))
    if not measured:
        return {}
    found = audits.between([lesson.source for lesson in run.lessons], measured)[-1]
    return {
        source.name: {"prompts": audit["records"] - audit["repeats"], "shared_prompts": audit["shared_prompts"]}
        for source, (audit, _) in zip(measured, found, strict=True)
    }


def _train(run: Run, output: Path, progress: Progress) -> dict[str, Any]:
    """The last stage goes in `output`, and those before it beside it."""
    earlier = Path(f"{output.resolve()}-stages")

    def find_folder(lesson: Lesson, identity: store.Identity) -> Path:
        if lesson is run.lessons[-1]:
            return output
        if run.lessons[-1].stage.is_finetune:
            return Path(f"{output.resolve()}-base")
        record = store.read_record(output)
        if record and not store.differences(output, record, identity, lesson):
            _move(output, earlier / record["key"])  # it was the last stage until another was appended
        return store.Store(earlier).folder_for(lesson, identity)

    jobs = list(stage_jobs(run, model_identity(run.model, run.registry), find_folder))
    for job in jobs:
        job.refuse_other_contents()
    total = sum(job.lesson.steps for job in jobs)
    logs = []
    for job in jobs:
        record = train_stage(job, lambda count, _: progress(count, total))
        logs.append(Log.of(record))
        if problem := fruitless(job.stage.learns_from, logs[-1].history):
            log.warning("stage %d %s", len(logs), problem)
    if processes().is_main:
        write_run_curves(output, [(stage.history, stage.curve) for stage in logs])
    return record


def _move(folder: Path, target: Path) -> None:
    everyone = processes()
    everyone.wait()
    if everyone.is_main and not target.exists():
        target.parent.mkdir(exist_ok=True)
        folder.rename(target)
    everyone.wait()
