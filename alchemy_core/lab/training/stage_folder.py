"""Training one stage in its folder, which ends as a plain `transformers` checkpoint with a `run.json`."""

import json
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock, Timeout

from alchemy_core.errors import AlchemyError
from alchemy_core.files import write_text
from alchemy_core.lab import store
from alchemy_core.lab.models.backends import load_model, new_model
from alchemy_core.lab.models.builtin_tokenizers import new_tokenizer
from alchemy_core.lab.models.device_errors import explaining_device_errors
from alchemy_core.lab.models.model import DivergedError, Model
from alchemy_core.lab.models.processes import processes
from alchemy_core.lab.models.training_state import has_state, remove_state
from alchemy_core.lab.results.training_log import kept_check
from alchemy_core.lab.testing.evaluations import TESTS
from alchemy_core.lab.training.jobs import TrainingJob
from alchemy_core.lab.training.learner import LABELS
from alchemy_core.lab.training.loop import TrainingLoop
from alchemy_core.lab.training.monitor import CHECKPOINTS, TRACKED, open_monitor
from alchemy_core.lab.training.shorter_runs import copy_before_cooling, undo_cooling
from alchemy_core.utils.parallel import Progress, no_progress
from alchemy_core.version import __version__

_LIBRARIES = ("torch", "transformers", "numba", "numpy")


def train_stage(
    job: TrainingJob, progress: Progress = no_progress, gpu: int = 0, *, wait: bool = False
) -> store.RunRecord:
    """Train a stage, resume it, or find it finished. With `wait`, another process that has the folder is waited for."""
    with _locked(job.folder, wait=wait):
        job.refuse_other_contents()
        is_finished = store.is_finished(job.folder) and not job.holds_shorter_run
        processes().wait()

        if is_finished:
            progress(job.data.steps, job.data.steps)
        else:
            with explaining_device_errors("training", _memory_advice(job)):
                _train(job, progress, gpu)
        processes().wait()
        return store.read_record(job.folder) or {}


def _train(job: TrainingJob, progress: Progress, gpu: int) -> None:
    began = time.monotonic()
    _refuse_unlike_worker(job)
    make_initial_model = partial(_initial_model, job, gpu)
    model = make_initial_model()

    record = _unfinished_record(job)
    if processes().is_main:
        _prepare_folder(job, record)
    processes().wait()

    try:
        with open_monitor(model, job) as monitor:
            log = TrainingLoop(model, job, monitor).run(progress, make_initial_model)
        if processes().is_main:
            model.save(job.folder)
    except DivergedError as error:
        _clear(job.folder)  # so that the folder can take the same run with a lower rate
        advice = f"lower {job.stage.name}.lr, which is {job.stage.lr:g}, and run this again"
        raise DivergedError(f"training with seed {job.seed} diverged; {advice}") from error

    record |= {
        "finished": True,
        "kept_step": kept_check(log.history).step,
        "architecture": model.architecture,
        "parameters": model.parameters,
        **asdict(model.compute),
        "seconds": round(time.monotonic() - began, 1),
        **log.to_json(),
    }
    _write_record(job.folder, record)
    if processes().is_main:
        remove_state(job.folder)


def _prepare_folder(job: TrainingJob, record: store.RunRecord) -> None:
    """Leave in the folder only what training can go on from, and mark it as unfinished."""
    if job.holds_shorter_run:
        undo_cooling(job.folder)
    if not has_state(job.folder):
        _clear(job.folder)
    _write_record(job.folder, record)

    if job.shorter_run and not has_state(job.folder):
        with _locked(job.shorter_run, wait=True):  # a sweep may be training that one too
            copy_before_cooling(job.shorter_run, job.folder)


def _memory_advice(job: TrainingJob) -> str:
    stage = job.stage
    smaller = "name a smaller model.pretrained" if job.run.model.pretrained else "lower model.width or model.layers"
    if stage.batch_size == 1:
        return f"Use shorter records, or {smaller}"
    return f"Lower {stage.name}.batch_size, which is {stage.batch_size:,}, or {smaller}"


def _refuse_unlike_worker(job: TrainingJob) -> None:
    """Refuse a worker that sees other files, plugins or hardware than the process that gave the stage its key."""
    source = job.data.source
    if job.identity["records"] not in (source.records.fingerprint, source.fingerprint):
        raise AlchemyError(f"a worker has other records for {source.name}; did a file or a plugin change meanwhile?")

    job.placement.refuse_unlike_worker()


def _initial_model(job: TrainingJob, gpu: int) -> Model:
    """The model that a stage begins with: a new one, a pretrained one, or that of the stage before."""
    run = job.run
    data = job.data
    checkpoint = job.parent or run.model.pretrained
    if not checkpoint:
        tokenizer = new_tokenizer(run.model.tokenizer, data.symbols, data.source.records)
        return new_model(run.model, tokenizer, run.seed, run.registry, gpu)

    model = load_model(checkpoint, run.registry, job.placement.backend, gpu)
    if job.identity["symbols"]:  # the vocabulary is ours, and this stage may add to it
        return model.with_symbols(data.symbols, run.seed)
    return model


def _unfinished_record(job: TrainingJob) -> store.RunRecord:
    """What `run.json` holds while the stage trains."""
    data = job.data
    return {
        "version": store.FORMAT,
        "key": job.key,
        "finished": False,
        **job.identity,
        "decided_by": list(job.identity),
        "watched": data.watched,
        "most_steps": data.steps,
        "data": store.described(data.source) | {"problems": data.problems},
        "validation_data": store.described(data.validation) if data.validation else None,
        "versions": {"alchemy": __version__, **_library_versions()},
    }


@cache
def _library_versions() -> dict[str, str]:
    return {name: version(name) for name in _LIBRARIES}


def _write_record(folder: Path, record: store.RunRecord) -> None:
    if processes().is_main:
        write_text(folder / store.RECORD, json.dumps(record, indent=1))


def _clear(folder: Path) -> None:
    """Remove all that was made from weights that are gone."""
    if not processes().is_main:
        return

    remove_state(folder)
    (folder / LABELS).unlink(missing_ok=True)
    for name in (TESTS, CHECKPOINTS, TRACKED, store.BEFORE_COOLING):
        shutil.rmtree(folder / name, ignore_errors=True)


@contextmanager
def _locked(folder: Path, *, wait: bool) -> Iterator[None]:
    """Keep other trainings out of a folder. The operating system lets go of the lock when its process dies."""
    if not processes().is_main:
        yield
        return

    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / ".lock").acquire(blocking=wait)
    except Timeout:
        advice = "wait for it, or choose another --output"
        raise AlchemyError(f"another process is training in {folder}; {advice}") from None
    with lock:
        yield
