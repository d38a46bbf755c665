"""Carrying out an experiment's stages and tests, each as soon as the model that it needs is there."""

import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from threading import Lock
from typing import Any, TypeAlias

from alchemy_core.lab.models.model import DivergedError
from alchemy_core.lab.models.threads import lend_threads, use_threads
from alchemy_core.lab.store import StageJob
from alchemy_core.lab.testing.evaluations import TestJob
from alchemy_core.lab.training.stages import train_stage
from alchemy_core.utils.parallel import Progress
from alchemy_core.utils.runtime import log

Job: TypeAlias = StageJob | TestJob

_PROGRESS = ".progress"
_THREADS = ".threads"
_POLL_SECONDS = 0.5
# torch has one random state for a process, and a cluster's workers may have several threads.
_ONE_AT_A_TIME = Lock()


@dataclass
class Schedule:
    """Progress counts steps, and one for each test."""

    stages: Sequence[StageJob]
    tests: Sequence[TestJob]
    progress: Progress
    cores: int
    """Those that no job has go to the stages that are running, as more threads."""
    _waiting: dict[Path, list[Job]] = field(default_factory=lambda: defaultdict(list))
    """Jobs by the folder whose model they wait for."""
    _ready_stages: deque[Job] = field(default_factory=deque)
    _ready_tests: deque[Job] = field(default_factory=deque)
    _reported: dict[Job, int] = field(default_factory=dict)
    diverged: dict[Path, str] = field(default_factory=dict)
    """What to tell the user of each stage that diverged, by its folder."""
    _total: int = 0

    def carry_out(self, pool: Executor | None, workers: int, gpus: int, meanwhile: Callable[[], Any]) -> None:
        """Without a pool, in this process. `meanwhile` is called once, when the workers have their first jobs."""
        coming = {stage.folder for stage in self.stages}
        jobs: list[Job] = [*self.stages, *self.tests]
        for job in jobs:
            needed = job.parent if isinstance(job, StageJob) else job.folder
            if needed in coming:
                self._waiting[needed].append(job)
            else:
                self._make_ready([job])
        self._total = sum(map(_size, jobs))
        self.progress(0, self._total)
        if pool is None:
            meanwhile()
            self._here()
        else:
            self._on(pool, workers, gpus, meanwhile)

    def _here(self) -> None:
        while job := self._next():
            self._finish(job, _carry_out(job, 0, partial(self._advance, job), self.cores))

    def _on(self, pool: Executor, workers: int, gpus: int, meanwhile: Callable[[], Any] | None) -> None:
        running: dict[Future[str | None], tuple[Job, int]] = {}
        try:
            while running or self._ready_stages or self._ready_tests:
                while len(running) < workers and (job := self._next()):
                    gpu = least_busy([gpu for _, gpu in running.values()], gpus)
                    running[pool.submit(_in_worker, job, gpu)] = job, gpu
                if meanwhile:
                    meanwhile()
                    meanwhile = None
                self._lend([job for job, _ in running.values()])
                for future in wait(running, _POLL_SECONDS, FIRST_COMPLETED).done:
                    job, _ = running.pop(future)
                    (job.folder / _THREADS).unlink(missing_ok=True)
                    self._finish(job, future.result())
                for job, _ in running.values():
                    if isinstance(job, StageJob):
                        self._advance(job, max(0, _number_in(job.folder / _PROGRESS) - self._reported.get(job, 0)))
        finally:
            for future in running:
                future.cancel()

    def _lend(self, running: Sequence[Job]) -> None:
        stages = [job for job in running if isinstance(job, StageJob)]
        spare = max(0, self.cores - len(running))
        for place, job in enumerate(stages):
            threads = 1 + len(range(place, spare, len(stages)))
            if threads != (_number_in(job.folder / _THREADS) or 1):
                with suppress(FileNotFoundError):  # its worker has yet to make the folder
                    (job.folder / _THREADS).write_text(str(threads))

    def _next(self) -> Job | None:
        """Stages go first, since other jobs wait for them, and short tests then fill the gaps at the end."""
        ready = self._ready_stages or self._ready_tests
        return ready.popleft() if ready else None

    def _make_ready(self, jobs: Iterable[Job]) -> None:
        for job in jobs:
            (self._ready_stages if isinstance(job, StageJob) else self._ready_tests).append(job)

    def _advance(self, job: Job, count: int, _: int = 0) -> None:
        self._reported[job] = self._reported.get(job, 0) + count
        self.progress(count, self._total)

    def _finish(self, job: Job, divergence: str | None) -> None:
        """A run that diverges ends there, and the others go on."""
        if left := _size(job) - self._reported.get(job, 0):
            self._advance(job, left)
        if divergence:
            if not self.diverged:
                log.info("a run has diverged; the others go on")
            self.diverged[job.folder] = divergence
        elif isinstance(job, StageJob):
            self._make_ready(self._waiting.pop(job.folder, ()))


def least_busy(in_use: Sequence[int], gpus: int) -> int:
    """The GPU with the fewest jobs, given that of each running job."""
    return min(range(gpus), key=in_use.count, default=0)


def _size(job: Job) -> int:
    return job.lesson.steps if isinstance(job, StageJob) else len(job.tests)


def _carry_out(job: Job, gpu: int, progress: Progress, threads: int = 1) -> str | None:
    """Returns what to tell the user, if the job's run has diverged."""
    with _ONE_AT_A_TIME, use_threads(1):  # or PyTorch's results would depend on the number of cores
        lend_threads(threads)
        if isinstance(job, TestJob):
            job.carry_out(gpu)
            return None
        try:
            train_stage(job, progress, gpu, wait=True)
        except DivergedError as error:
            return f"{job.run.name}: {error}"
    return None


def _in_worker(job: Job, gpu: int) -> str | None:
    """Steps and threads go through files, since the folder is all that a cluster's worker shares with its caller."""
    path = job.folder / _PROGRESS
    steps = 0
    next_report = 0.0

    def report(count: int, _: int) -> None:
        nonlocal steps, next_report
        steps += count
        if (now := time.monotonic()) >= next_report:
            path.write_text(str(steps))
            lend_threads(_number_in(job.folder / _THREADS))
            next_report = now + _POLL_SECONDS

    try:
        return _carry_out(job, gpu, report)
    finally:
        path.unlink(missing_ok=True)


def _number_in(path: Path) -> int:
    with suppress(OSError, ValueError):  # it is not there yet, or is being written
        return int(path.read_text())
    return 0
