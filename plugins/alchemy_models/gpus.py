"""The GPUs that PyTorch can use. Asking imports torch only on a machine that may have any."""

import ctypes
import os
from functools import cache
from importlib.metadata import version
from pathlib import Path


def gpu_count() -> int:
    if os.environ.get("CUDA_VISIBLE_DEVICES") == "" or not _may_have_gpus():
        return 0

    import torch

    if not torch.cuda.is_available():  # a driver that is too old still counts them
        return 0
    return torch.cuda.device_count()


@cache
def _may_have_gpus() -> bool:
    """Whether torch was built for GPUs, and the machine has a driver."""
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
