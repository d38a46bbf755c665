"""Running rounds side by side until the time is up, in worker processes or in this one."""

import tempfile
import time
from collections.abc import Callable, Collection, Generator, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from contextlib import AbstractContextManager, closing
from functools import partial
from pathlib import Path
from typing import TypeAlias

from alchemy_core.lab.models.backends import gpu_count
from alchemy_core.lab.training.jobs import TrainingJob
from alchemy_core.lab.tuning.trials import Round, StoppedError, Trial, run_round
from alchemy_core.utils.parallel import Progress

NextRound: TypeAlias = Callable[[Callable[[Trial], bool]], tuple[Trial, int] | None]
"""Told which trials are free to begin a round, it picks one, and the steps that this is to reach."""

_POLL_SECONDS = 0.2


class Clock:
    """The time that tuning may take. Its progress counts seconds."""

    def __init__(self, seconds: float, progress: Progress) -> None:
        self._began = time.monotonic()
        self._seconds = seconds
        self._progress = progress
        self._reported = 0

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._began

    @property
    def left(self) -> float:
        return self._seconds - self.elapsed

    def report(self) -> None:
        total = max(1, int(self._seconds))
        seconds = min(int(self.elapsed), total)
        if seconds > self._reported:
            self._progress(seconds - self._reported, total)
            self._reported = seconds


class Arena:
    """Runs the rounds that it is given. Without a pool, it runs them here, one at a time."""

    def __init__(self, pool: Executor | None, workers: int, threads: int, clock: Clock) -> None:
        self.clock = clock
        self._pool = pool
        self._workers = workers
        self._threads = threads

    def rounds(self, next_round: NextRound) -> AbstractContextManager[Iterator[Trial]]:
        """Each trial that has just finished a round. Leaving the `with` block stops the rounds that are running."""
        if self._pool:
            return closing(self._rounds_on(self._pool, next_round))
        return closing(self._rounds_here(next_round))

    def _rounds_here(self, next_round: NextRound) -> Generator[Trial, None, None]:
        while self.clock.left > 0 and (picked := next_round(partial(_is_free, ()))):
            trial, steps = picked
            if finished := run_round(trial.next_job(steps), self._stop_when_late, self._threads):
                trial.add(finished)
                yield trial

    def _stop_when_late(self, _count: int, _total: int) -> None:
        self.clock.report()
        if self.clock.left <= 0:
            raise StoppedError

    def _rounds_on(self, pool: Executor, next_round: NextRound) -> Generator[Trial, None, None]:
        running: dict[Future[Round | None], Trial] = {}
        is_free = partial(_is_free, running.values())
        with tempfile.TemporaryDirectory() as go_ahead:  # the workers train for as long as this folder is there
            try:
                while self.clock.left > 0:
                    while len(running) < self._workers and (picked := next_round(is_free)):
                        trial, steps = picked
                        future = pool.submit(_run_in_worker, trial.next_job(steps), Path(go_ahead), self._threads)
                        running[future] = trial
                    if not running:
                        break
                    done = wait(running, _POLL_SECONDS, FIRST_COMPLETED).done
                    self.clock.report()
                    yield from _collect(done, running)
            except GeneratorExit:
                pass
        list(_collect(list(running), running))  # a round may have ended before its worker saw the signal


def _is_free(running: Collection[Trial], trial: Trial) -> bool:
    """Whether a trial can begin a round beside these. A GPU takes one model at a time."""
    if trial in running:
        return False
    if not trial.placement.needs_gpu:
        return True
    return sum(other.placement.needs_gpu for other in running) < max(1, gpu_count())


def _collect(done: Collection[Future[Round | None]], running: dict[Future[Round | None], Trial]) -> Iterator[Trial]:
    """Take these out of the running ones, and give the trials their rounds."""
    for future in done:
        trial = running.pop(future)
        if finished := future.result():
            trial.add(finished)
            yield trial


def _run_in_worker(job: TrainingJob, go_ahead: Path, threads: int) -> Round | None:
    def stop_when_told(_count: int, _total: int) -> None:
        if not go_ahead.exists():
            raise StoppedError

    return run_round(job, stop_when_told, threads)
