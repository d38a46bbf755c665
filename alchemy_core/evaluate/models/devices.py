"""What there is to compute on: GPUs, threads and other processes. Asking imports torch only if it must."""

import ctypes
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from alchemy_core.utils.parallel import cores

_SIZES = ("WORLD_SIZE", "PMI_SIZE", "OMPI_COMM_WORLD_SIZE", "MV2_COMM_WORLD_SIZE")
_LENT = ContextVar("lent", default=0)


@dataclass(frozen=True)
class Compute:
    """How a model is trained, as its run's record tells."""

    backend: str
    device: str = "cpu"
    precision: str = "fp32"
    processes: int = 1


@dataclass(frozen=True)
class Processes:
    """The processes that train one model together, and this one's place among them."""

    rank: int = 0
    count: int = 1
    accelerator: Any = None

    @property
    def is_main(self) -> bool:
        return self.rank == 0

    def wait(self) -> None:
        """Return once all of them have called this."""
        if self.accelerator:
            self.accelerator.wait_for_everyone()


def is_launched() -> bool:
    """Whether a launcher started several of us. A scheduler may set a size, but does not say where to meet."""
    return "MASTER_ADDR" in os.environ and any(os.environ.get(name, "1") not in ("", "0", "1") for name in _SIZES)


@cache
def processes() -> Processes:
    """Meet the other processes of this launch, if there are any."""
    if not is_launched():
        return Processes()
    from accelerate import Accelerator

    accelerator = Accelerator(cpu=not gpu_count(), mixed_precision="no")  # the trainer casts by itself
    return Processes(accelerator.process_index, accelerator.num_processes, accelerator)


def gpu_count() -> int:
    """How many GPUs PyTorch can use."""
    if os.environ.get("CUDA_VISIBLE_DEVICES") == "" or not _may_have_gpus():
        return 0
    import torch

    return torch.cuda.device_count() if torch.cuda.is_available() else 0  # a driver that is too old still counts them


@cache
def _may_have_gpus() -> bool:
    if version("torch").endswith("+cpu"):
        return False
    try:
        ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
    except OSError:
        return Path("/dev/kfd").exists()  # AMD's driver
    return True


def device_and_precision(gpu: int = 0) -> tuple[str, str]:
    """The name of the device on which PyTorch trains, and the precision that it has in hardware."""
    if not gpu_count():
        return "cpu", "fp32"
    import torch

    has_bf16 = torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cuda.get_device_name(gpu), "bf16" if has_bf16 else "fp32"


def thread_count() -> int:
    """How many threads the tuned path may use now."""
    asked = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return _LENT.get() or (int(asked) if asked.isdecimal() else 0) or cores()


def lend_threads(count: int) -> None:
    """Within `use_threads`: another count for the tuned path alone, whose results do not depend on it."""
    _LENT.set(count)


@contextmanager
def use_threads(count: int | None) -> Iterator[None]:
    """For both backends. None leaves each its own choice."""
    if count is None:
        yield
        return
    # The variable holds a torch that is yet to be imported; one that has been imported is told.
    wanted = {"OMP_NUM_THREADS": str(count), "TOKENIZERS_PARALLELISM": "false"}
    before = {name: os.environ[name] for name in wanted if name in os.environ}
    torch = sys.modules.get("torch")
    threads = torch.get_num_threads() if torch else thread_count()
    lent = _LENT.set(0)
    os.environ.update(wanted)
    if torch:
        torch.set_num_threads(count)
    try:
        yield
    finally:
        _LENT.reset(lent)
        for name in wanted:
            os.environ.pop(name, None)
        os.environ.update(before)
        if torch := sys.modules.get("torch"):
            torch.set_num_threads(threads)
