"""Running an experiment's jobs, each as soon as the model that it needs is there."""

import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from threading import Lock
from typing import NamedTuple, TypeAlias

from alchemy_core.lab.models.device_errors import explaining_device_errors, release_gpu_memory
from alchemy_core.lab.models.model import DivergedError
from alchemy_core.lab.models.placement import Placement
from alchemy_core.lab.models.threads import lend_threads, use_threads
from alchemy_core.lab.testing.evaluations import EvaluationJob
from alchemy_core.lab.training.jobs import TrainingJob
from alchemy_core.lab.training.stage_folder import train_stage
from alchemy_core.runtime import log
from alchemy_core.utils.parallel import Progress

Job: TypeAlias = TrainingJob | EvaluationJob

# A stage's folder is all that a cluster's worker shares with its caller, so two numbers go through files in it.
_PROGRESS = ".progress"
_THREADS = ".threads"
_POLL_SECONDS = 0.5

# torch has one random state for a process, and a cluster's workers may have several threads.
_ONE_AT_A_TIME = Lock()


class Pool(NamedTuple):
    """Some workers, and how many jobs they are given at once."""

    executor: Executor
    size: int
    has_gpus: bool | None = None
    """Whether they take the jobs that need a GPU, or the others. With None, they take all."""


class _RunningJob(NamedTuple):
    job: Job
    pool: Pool


class Scheduler:
    """Runs jobs in an order that their models allow. Progress counts steps, and one for each evaluation.

    Of the `cores`, those that no job has go to the stages that are running, as more threads. `placements` says
    where the model of each stage's folder is computed.
    """

    def __init__(
        self, jobs: Sequence[Job], placements: Mapping[Path, Placement], progress: Progress, cores: int
    ) -> None:
        self.diverged: dict[Path, str] = {}
        """What to tell the user of each stage that diverged, by its folder."""
        self._placements = placements
        self._progress = progress
        self._cores = cores
        self._total = sum(map(_size, jobs))
        self._reported: Counter[Job] = Counter()

        self._ready_stages: deque[Job] = deque()
        self._ready_evaluations: deque[Job] = deque()
        self._waiting_for: dict[Path, list[Job]] = defaultdict(list)
        untrained = {job.folder for job in jobs if isinstance(job, TrainingJob)}
        for job in jobs:
            needed = job.parent if isinstance(job, TrainingJob) else job.folder
            if needed in untrained:
                self._waiting_for[needed].append(job)
            else:
                self._make_ready(job)

    def run_here(self, meanwhile: Callable[[], None]) -> None:
        """Call `meanwhile`, and then run all jobs in this process."""
        self._progress(0, self._total)
        meanwhile()
        while job := self._next_ready():
            divergence = _run_job(job, self._placements[job.folder], partial(self._advance, job), self._cores)
            self._finish(job, divergence)

    def run_on(self, pools: Sequence[Pool], meanwhile: Callable[[], None]) -> None:
        """Run all jobs on these pools. `meanwhile` is called once, when the workers have their first jobs."""
        self._progress(0, self._total)
        running: dict[Future[str | None], _RunningJob] = {}
        try:
            self._submit_ready(pools, running)
            meanwhile()
            while running:
                share_spare_cores([started.job for started in running.values()], self._cores)
                for future in wait(running, _POLL_SECONDS, FIRST_COMPLETED).done:
                    job = running.pop(future).job
                    (job.folder / _THREADS).unlink(missing_ok=True)
                    self._finish(job, future.result())

                for started in running.values():
                    self._read_progress(started.job)
                self._submit_ready(pools, running)
        finally:
            for future in running:
                future.cancel()

    def _submit_ready(self, pools: Sequence[Pool], running: dict[Future[str | None], _RunningJob]) -> None:
        """Give each idle worker a job, and add it to those that are `running`."""
        for pool in pools:
            busy = sum(started.pool is pool for started in running.values())
            for _ in range(pool.size - busy):
                job = self._next_ready(pool.has_gpus)
                if job is None:
                    break
                future = pool.executor.submit(_run_in_worker, job, self._placements[job.folder])
                running[future] = _RunningJob(job, pool)

    def _make_ready(self, job: Job) -> None:
        if isinstance(job, TrainingJob):
            self._ready_stages.append(job)
        else:
            self._ready_evaluations.append(job)

    def _next_ready(self, has_gpu: bool | None = None) -> Job | None:
        """The job to start next. Stages go first, since others wait for them; short evaluations then fill the gaps."""
        for ready in (self._ready_stages, self._ready_evaluations):
            for job in ready:
                if has_gpu in (None, self._placements[job.folder].needs_gpu):
                    ready.remove(job)
                    return job
        return None

    def _read_progress(self, job: Job) -> None:
        """Pass on the steps that a worker has reported."""
        if isinstance(job, TrainingJob):
            new_steps = _read_number(job.folder / _PROGRESS) - self._reported[job]
            self._advance(job, max(0, new_steps))

    def _advance(self, job: Job, count: int, _total: int = 0) -> None:
        self._reported[job] += count
        self._progress(count, self._total)

    def _finish(self, job: Job, divergence: str | None) -> None:
        """Release the jobs that waited for this one. A run that diverges ends there, and the others go on."""
        if unreported := _size(job) - self._reported[job]:
            self._advance(job, unreported)

        if divergence:
            if not self.diverged:
                log.info("a run has diverged; the others go on")
            self.diverged[job.folder] = divergence
        elif isinstance(job, TrainingJob):
            for waiting in self._waiting_for.pop(job.folder, ()):
                self._make_ready(waiting)


def share_spare_cores(running: Sequence[Job], cores: int) -> None:
    """Deal the cores that no job has out to the running stages, and tell each stage its number of threads."""
    stages = [job for job in running if isinstance(job, TrainingJob)]
    spare = max(0, cores - len(running))
    for place, job in enumerate(stages):
        threads = 1 + spare // len(stages)
        if place < spare % len(stages):
            threads += 1

        path = job.folder / _THREADS
        threads_so_far = _read_number(path) or 1
        if threads != threads_so_far:
            with suppress(FileNotFoundError):  # its worker has yet to make the folder
                path.write_text(str(threads))


def _size(job: Job) -> int:
    """How much a job counts in the progress."""
    return job.data.steps if isinstance(job, TrainingJob) else len(job.evaluations)


def _run_job(job: Job, placement: Placement, progress: Progress, threads: int = 1) -> str | None:
    """Run a job in this process. If its training diverges, return what to tell the user."""
    with _ONE_AT_A_TIME, use_threads(1):  # or PyTorch's results would depend on the number of cores
        lend_threads(threads)
        gpu = placement.claim_gpu()
        if isinstance(job, EvaluationJob):
            placement.refuse_unlike_worker()
            with explaining_device_errors("testing a model", "Give the test splits fewer or shorter records"):
                replace(job, backend=placement.backend).run(gpu)
            return None

        try:
            train_stage(job, progress, gpu, wait=True)
        except DivergedError as error:
            return f"{job.run.name}: {error}"
    return None


def _run_in_worker(job: Job, placement: Placement) -> str | None:
    """Run a job, while writing its steps and reading its threads through the files in its folder."""
    progress_path = job.folder / _PROGRESS
    steps = 0
    next_report = 0.0

    def report(count: int, _total: int) -> None:
        nonlocal steps, next_report
        steps += count
        now = time.monotonic()
        if now >= next_report:
            progress_path.write_text(str(steps))
            lend_threads(_read_number(job.folder / _THREADS))
            next_report = now + _POLL_SECONDS

    try:
        return _run_job(job, placement, report)
    finally:
        progress_path.unlink(missing_ok=True)
        if placement.needs_gpu:  # a cluster's worker lives on, and may share its GPU
            release_gpu_memory()


def _read_number(path: Path) -> int:
    try:
        return int(path.read_text())
    except (OSError, ValueError):  # it is not there yet, or is being written
        return 0
