"""Carrying out one stage in its folder, which ends as a plain `transformers` checkpoint with a `run.json`."""

import json
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

from alchemy_core.errors import AlchemyError
from alchemy_core.files import write_text
from alchemy_core.lab import store
from alchemy_core.lab.models.backends import load_model, model_identity, new_model
from alchemy_core.lab.models.builtin_tokenizers import new_tokenizer
from alchemy_core.lab.models.model import DivergedError, Model
from alchemy_core.lab.models.processes import processes
from alchemy_core.lab.models.training_state import has_state, remove_state
from alchemy_core.lab.results.outcomes import kept_check
from alchemy_core.lab.store import StageJob
from alchemy_core.lab.testing.evaluations import TESTS
from alchemy_core.lab.training.learner import LABELS
from alchemy_core.lab.training.loop import fit
from alchemy_core.lab.training.monitor import CHECKPOINTS, TRACKED, watching
from alchemy_core.utils.parallel import Progress, no_progress
from alchemy_core.version import __version__


def train_stage(
    job: StageJob, progress: Progress = no_progress, gpu: int = 0, *, wait: bool = False
) -> store.RunRecord:
    """Train, resume, or find the stage finished. With `wait`, another process that has the folder is waited for."""
    with _alone_in(job.folder, wait=wait):
        job.refuse_other_contents()
        is_finished = store.is_finished(job.folder)
        processes().wait()
        if is_finished:
            progress(job.lesson.steps, job.lesson.steps)
        else:
            _train(job, progress, gpu)
        processes().wait()
        return store.read_record(job.folder) or {}


def _train(job: StageJob, progress: Progress, gpu: int) -> None:
    began = time.monotonic()
    _refuse_changes(job)
    model = _first_model(job, gpu)
    record = _first_record(job)
    if not has_state(job.folder):
        _clear(job)
    _write(job, record)
    try:
        with watching(model, job) as watcher:
            log = fit(model, job, watcher, progress, lambda: _first_model(job, gpu))
        if processes().is_main:
            model.save(job.folder)
    except DivergedError as error:
        _clear(job)  # so that the folder can take the same run with a lower rate
        advice = f"lower {job.stage.name}.lr, which is {job.stage.lr:g}, and run this again"
        raise DivergedError(f"training with seed {job.seed} diverged; {advice}") from error
    record["kept_step"] = kept_check(log.history).step
    record |= {"finished": True, "architecture": model.architecture, "parameters": model.parameters}
    record |= asdict(model.compute) | {"seconds": round(time.monotonic() - began, 1)} | log.stored()
    _write(job, record)
    if processes().is_main:
        remove_state(job.folder)


def _refuse_changes(job: StageJob) -> None:
    """A worker may see other files, plugins or hardware than the process that gave the stage its key."""
    source = job.lesson.source
    if job.identity["records"] not in (source.records.fingerprint, source.fingerprint):
        raise AlchemyError(f"a worker has other records for {source.name}; did a file or a plugin change meanwhile?")
    if (machine := model_identity(job.run.model, job.run.registry)) != job.machine:
        found, planned = (dict(described) or "a CPU" for described in (machine, job.machine))
        raise AlchemyError(f"a worker has {found}, but another has {planned}; use workers that are alike")


def _first_model(job: StageJob, gpu: int) -> Model:
    run = job.run
    lesson = job.lesson
    start = job.parent or run.model.pretrained
    if not start:
        tokenizer = new_tokenizer(run.model.tokenizer, lesson.symbols, lesson.source.records)
        return new_model(run.model, tokenizer, run.seed, run.registry, gpu)
    model = load_model(start, run.registry, run.model.backend, gpu)
    return model.with_symbols(lesson.symbols, run.seed) if job.identity["symbols"] else model


def _first_record(job: StageJob) -> store.RunRecord:
    libraries = {name: version(name) for name in ("torch", "transformers", "numba", "numpy")}
    return {
        "version": store.FORMAT,
        "key": job.key,
        "finished": False,
        **job.identity,
        "decided_by": list(job.identity),
        "watched": job.lesson.watched,
        "data": store.described(job.lesson.source) | {"problems": job.lesson.problems},
        "validation_data": store.described(job.lesson.validation) if job.lesson.validation else None,
        "versions": {"alchemy": __version__, **libraries},
    }


def _write(job: StageJob, record: store.RunRecord) -> None:
    if processes().is_main:
        write_text(job.folder / store.RECORD, json.dumps(record, indent=1))


def _clear(job: StageJob) -> None:
    """Remove all that was made from weights that are gone."""
    if not processes().is_main:
        return
    remove_state(job.folder)
    (job.folder / LABELS).unlink(missing_ok=True)
    for name in (TESTS, CHECKPOINTS, TRACKED):
        shutil.rmtree(job.folder / name, ignore_errors=True)


@contextmanager
def _alone_in(folder: Path, *, wait: bool) -> Iterator[None]:
    """The operating system lets go of the lock when its process dies."""
    import filelock

    if not processes().is_main:
        yield
        return
    folder.mkdir(parents=True, exist_ok=True)
    try:
        held = filelock.FileLock(folder / ".lock").acquire(blocking=wait)
    except filelock.Timeout:
        raise AlchemyError(
            f"another process is training in {folder}; wait for it, or choose another --output"
        ) from None
    with held:
        yield
