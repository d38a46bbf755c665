"""Where models are computed: how many workers a machine's GPUs allow, and which GPU a worker takes."""

import getpass
import itertools
import os
import platform
import tempfile
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from filelock import BaseFileLock, FileLock, Timeout

from alchemy_core.errors import AlchemyError
from alchemy_core.lab.models.backends import gpu_count, model_identity
from alchemy_core.lab.settings.model_settings import ModelSettings
from alchemy_core.plugin import Registry
from alchemy_core.utils.plain_data import fingerprint


class Seat(NamedTuple):
    """A process's turn among those of a machine that use GPUs. It is the process's for as long as it has the lock."""

    gpu: int
    lock: BaseFileLock


_seat: Seat | None = None


class Placement(NamedTuple):
    """The settings of a model, with the `machine` that `model_identity` gave for them."""

    settings: ModelSettings
    registry: Registry
    machine: Mapping[str, Any]

    @property
    def needs_gpu(self) -> bool:
        return "device" in self.machine

    @property
    def backend(self) -> str:
        """The back end that loads its checkpoints. By a checkpoint alone, `auto` might leave the GPU for the CPU."""
        if self.needs_gpu and self.settings.backend == "auto":
            return "pytorch"
        return self.settings.backend

    def claim_gpu(self) -> int:
        """The GPU on which this worker computes the model. The worker keeps it for life, as it holds memory there."""
        global _seat

        may_use_gpu = self.needs_gpu or "backend_plugin" in self.machine  # a plugin need not tell of its hardware
        if _seat is None and may_use_gpu and gpu_count() > 1:
            with suppress(OSError, KeyError):  # there is no folder to meet in, or the user has no name
                _seat = take_seat(_folder_of_seats(), gpu_count())
        return claimed_gpu()

    def refuse_unlike_worker(self) -> None:
        """Refuse to compute here what was planned for other hardware, or for other code."""
        machine = model_identity(self.settings, self.registry)
        if machine != self.machine:
            here = dict(machine) or "a CPU"
            planned = dict(self.machine) or "a CPU"
            raise AlchemyError(f"a worker has {here}, but another has {planned}; use workers that are alike")


def claimed_gpu() -> int:
    """The GPU that this process has claimed, or else the first."""
    return _seat.gpu if _seat else 0


def take_seat(folder: Path, gpus: int) -> Seat:
    """Take the first seat that no process has. Seats go round the GPUs, so none has two before each has one."""
    folder.mkdir(parents=True, exist_ok=True)
    numbers = itertools.count()
    while True:
        number = next(numbers)
        lock = FileLock(folder / f"{number}.lock", thread_local=False)
        with suppress(Timeout):
            lock.acquire(blocking=False)
            return Seat(number % gpus, lock)


def _folder_of_seats() -> Path:
    """Where this user's workers on this machine meet, if they see the same GPUs."""
    group = fingerprint(getpass.getuser(), platform.node(), os.environ.get("CUDA_VISIBLE_DEVICES"))
    return Path(tempfile.gettempdir(), f"alchemy-gpus-{group}")


def worker_count(placements: Iterable[Placement], wanted: int) -> int:
    """How many of the `wanted` workers can be busy with these models. A GPU takes one model at a time."""
    if all(placement.needs_gpu for placement in placements):
        return min(wanted, max(1, gpu_count()))
    return wanted


class Workers(NamedTuple):
    """How many worker processes there are of each kind."""

    on_gpus: int
    on_cores: int


def divide_workers(workers: int, gpus: int, gpu_jobs: int, cpu_jobs: int) -> Workers:
    """Divide two or more workers: one for each GPU that has a job, and the others for the jobs that need none."""
    kept_for_cores = min(1, cpu_jobs)
    on_gpus = min(workers - kept_for_cores, gpus, gpu_jobs)
    return Workers(on_gpus, min(workers - on_gpus, cpu_jobs))
