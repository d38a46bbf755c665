"""Carrying out one stage in its folder, which ends as a plain `transformers` checkpoint with a `run.json`."""

import json
import shutil
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from alchemy_core import models
from alchemy_core.errors import AlchemyError
from alchemy_core.files.atomic import write_text
from alchemy_core.lab import store
from alchemy_core.lab.loop import fit
from alchemy_core.lab.objectives import Setting
from alchemy_core.lab.objectives.self_label import LABELS
from alchemy_core.lab.runs import Lesson, Run
from alchemy_core.lab.testing import TESTS
from alchemy_core.lab.watching import CHECKPOINTS, TRACKED, watching
from alchemy_core.parallel import Progress, no_progress
from alchemy_core.version import __version__


@dataclass(frozen=True, eq=False)
class StageJob:
    """One stage of a run, and where it is kept. It holds nothing of other stages, so it is cheap to send."""

    run: Run
    lesson: Lesson
    identity: store.Identity
    machine: Mapping[str, Any]
    """The part of the identity that tells where it is to be trained."""
    folder: Path
    parent: Path | None
    """The folder of the stage before."""

    @property
    def key(self) -> str:
        """That of the stored stage which stands for this one, if there is one."""
        record = store.read_record(self.folder)
        is_same = record and not self.differences(record)
        return str(record["key"]) if record and is_same else store.key_of(self.identity, self.lesson.watched)

    def differences(self, record: store.Record) -> list[str]:
        return store.differences(self.folder, record, self.identity, self.lesson.watched)

    def refuse_other_contents(self) -> None:
        """Only a run that has left nothing of value may be replaced."""
        folder = self.folder
        if folder.is_file():
            raise AlchemyError(f"{folder} is a file; name a folder")
        record = store.read_record(folder)
        if not record and any(folder.glob("[!.]*")):
            raise AlchemyError(f"{folder} holds other files; choose another --output")
        if record and (record["finished"] or models.has_state(folder)) and (changed := self.differences(record)):
            mend = "remove it, or choose another --output"
            raise AlchemyError(f"{folder} holds another run (it differs in {', '.join(changed)}); {mend}")

    def carry_out(self, progress: Progress = no_progress, gpu: int = 0, *, wait: bool = False) -> store.Record:
        """Train, resume, or find the stage finished. With `wait`, another process that has the folder is waited for."""
        with _alone_in(self.folder, wait=wait):
            self.refuse_other_contents()
            is_finished = store.is_finished(self.folder)
            models.processes().wait()
            if is_finished:
                progress(self.lesson.steps, self.lesson.steps)
            else:
                self._train(progress, gpu)
            models.processes().wait()
            return store.read_record(self.folder) or {}

    def _train(self, progress: Progress, gpu: int) -> None:
        began = time.monotonic()
        self._refuse_changes()
        model = self._first_model(gpu)
        record = self._first_record()
        if not models.has_state(self.folder):
            self._clear()
        self._write(record)
        setting = Setting(model, self.lesson, self.run.seed, self.folder)
        try:
            with watching(setting, self.run.name, record) as watcher:
                log = fit(setting, watcher, progress)
            if models.processes().is_main:
                model.save(self.folder)
        except models.DivergedError as error:
            self._clear()  # so that the folder can take the same run with a lower rate
            stage = self.lesson.stage
            advice = f"lower {stage.name}.lr, which is {stage.training.lr:g}, and run this again"
            raise models.DivergedError(f"training with seed {self.run.seed} diverged; {advice}") from error
        record |= {"finished": True, "architecture": model.architecture, "parameters": model.parameters}
        record |= asdict(model.compute) | {"seconds": round(time.monotonic() - began, 1)} | log.stored()
        self._write(record)
        if models.processes().is_main:
            models.remove_state(self.folder)

    def _refuse_changes(self) -> None:
        """A worker may see other files, plugins or hardware than the process that gave the stage its key."""
        source = self.lesson.source
        if self.identity["records"] not in (source.records.fingerprint, source.fingerprint):
            raise AlchemyError(
                f"a worker has other records for {source.name}; did a file or a plugin change meanwhile?"
            )
        if (machine := models.model_identity(self.run.model, self.run.registry)) != self.machine:
            found, planned = (dict(described) or "a CPU" for described in (machine, self.machine))
            raise AlchemyError(f"a worker has {found}, but another has {planned}; use workers that are alike")

    def _first_model(self, gpu: int) -> models.Model:
        run, lesson = self.run, self.lesson
        start = self.parent or run.model.pretrained
        if not start:
            tokenizer = models.new_tokenizer(run.model.tokenizer, lesson.symbols, lesson.source.records)
            return models.new_model(run.model, tokenizer, run.seed, run.registry, gpu)
        model = models.load_model(start, run.registry, run.model.backend, gpu)
        return model.with_symbols(lesson.symbols, run.seed) if self.identity["symbols"] else model

    def _first_record(self) -> store.Record:
        libraries = {name: version(name) for name in ("torch", "transformers", "numba", "numpy")}
        return {
            "version": store.FORMAT,
            "key": self.key,
            "finished": False,
            **self.identity,
            "decided_by": list(self.identity),
            "watched": self.lesson.watched,
            "versions": {"alchemy": __version__, **libraries},
        }

    def _write(self, record: store.Record) -> None:
        if models.processes().is_main:
            write_text(self.folder / store.RECORD, json.dumps(record, indent=1))

    def _clear(self) -> None:
        """Remove all that was made from weights that are gone."""
        if not models.processes().is_main:
            return
        models.remove_state(self.folder)
        (self.folder / LABELS).unlink(missing_ok=True)
        for name in (TESTS, CHECKPOINTS, TRACKED):
            shutil.rmtree(self.folder / name, ignore_errors=True)


@contextmanager
def _alone_in(folder: Path, *, wait: bool) -> Iterator[None]:
    """The operating system lets go of the lock when its process dies."""
    import filelock

    if not models.processes().is_main:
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
