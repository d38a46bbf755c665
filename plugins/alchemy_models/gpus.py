"""The devices that PyTorch can use. Asking imports torch only on a machine that may have a GPU."""

import ctypes
import os
import platform
import sys
from collections.abc import Sequence
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from alchemy_core.lab import is_launched

_WIDEST_TUNED = 256
"""Beyond this width, a step is mostly large matrix products, for which PyTorch can use several cores."""
_WIDEST_TUNED_BESIDE_A_GPU = 64
"""Up to this width, a GPU would mostly wait for Python, and take one model where the cores take one each."""

_FIRST_WITH_BF16 = 8
"""The compute capability of NVIDIA's Ampere. Older GPUs emulate bf16, slowly."""
_OLDEST_MACOS = 14
"""Before it, MPS lacks `isin` for integers, which decoding needs."""


class Device(NamedTuple):
    """Where a PyTorch model is computed."""

    address: str
    """As `torch.device` takes it."""
    name: str
    precision: str = "fp32"
    """That of training."""
    memory: int = 0
    """A GPU's, in bytes."""

    @property
    def is_gpu(self) -> bool:
        return self.name != "cpu"


CPU = Device("cpu", "cpu")


def gpu_count() -> int:
    return len(usable_gpus())


def usable_gpus() -> list[Device]:
    """The GPUs that models are spread over."""
    return like_the_first(visible_gpus())


def like_the_first(gpus: Sequence[Device]) -> list[Device]:
    """Those of one kind. A run's key names its GPU before it is known which one will be free."""
    return [gpu for gpu in gpus if gpu.name == gpus[0].name]


def device_of(gpu: int = 0) -> Device:
    """The usable GPU with this number, or the CPU if there is none."""
    gpus = usable_gpus()
    return gpus[gpu] if gpus else CPU


def suits_the_kernels(width: int) -> bool:
    """Whether the tuned path is the better for a model of this width. For a narrow one, no GPU is looked for."""
    if width <= _WIDEST_TUNED_BESIDE_A_GPU:
        return True
    return width <= _WIDEST_TUNED and not gpu_count()


def visible_gpus() -> list[Device]:
    """All GPUs that this process may use. An empty CUDA_VISIBLE_DEVICES, or -1, hides Apple's too."""
    if os.environ.get("CUDA_VISIBLE_DEVICES", "0").strip() in ("", "-1"):
        return []
    if _is_recent_mac():
        return _apple_gpus()
    if _may_have_cuda():
        return _cuda_gpus()
    return []


def _cuda_gpus() -> list[Device]:
    """NVIDIA's or AMD's. PyTorch numbers those that CUDA_VISIBLE_DEVICES names from 0."""
    import torch

    if not torch.cuda.is_available():  # a driver that is too old still counts them
        return []

    gpus = []
    for number in range(torch.cuda.device_count()):
        properties = torch.cuda.get_device_properties(number)
        has_bf16 = torch.version.hip or properties.major >= _FIRST_WITH_BF16
        precision = "bf16" if has_bf16 else "fp32"
        gpus.append(Device(f"cuda:{number}", properties.name, precision, properties.total_memory))
    return gpus


def _apple_gpus() -> list[Device]:
    import torch

    if is_launched() or not torch.backends.mps.is_available():  # MPS cannot join several processes
        return []
    return [Device("mps", "Apple MPS", "fp32", torch.mps.recommended_max_memory())]


def _is_recent_mac() -> bool:
    if sys.platform != "darwin" or platform.machine() != "arm64":
        return False
    major = platform.mac_ver()[0].partition(".")[0]
    return major.isdecimal() and int(major) >= _OLDEST_MACOS


@cache
def _may_have_cuda() -> bool:
    """Whether torch was built for GPUs, and the machine has a driver."""
    if version("torch").endswith("+cpu"):
        return False
    try:
        ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
    except OSError:
        return Path("/dev/kfd").exists()  # AMD's driver
    return True


if _is_recent_mac():
    # The CPU then does the operations that MPS lacks. PyTorch reads this as it is imported.
    os.environ.setdefault("PYTORCH_ENABLE_MPS_FALLBACK", "1")
