"""What PyTorch does differently on each kind of device."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch

from alchemy_core.lab import is_launched, processes
from alchemy_models import gpus
from alchemy_models.gpus import Device


def enter_device(gpu: int) -> Device:
    """The device for a model: the one that a launcher gave this process, or else this GPU, or else the CPU."""
    if is_launched():
        given = processes().accelerator.device
        return gpus.visible_gpus()[given.index or 0] if given.type == "cuda" else gpus.CPU

    device = gpus.device_of(gpu)
    if device.address.startswith("cuda"):
        torch.cuda.set_device(device.address)  # or libraries would also take memory on the first GPU
    return device


def computing_in(precision: str, device: torch.device) -> AbstractContextManager[Any]:
    """A block whose matrix products have this precision. The weights stay in fp32."""
    if precision == "bf16":
        return torch.autocast(device.type, torch.bfloat16)
    return nullcontext()


def seed_device(device: torch.device, seed: int) -> None:
    """Seed what dropout draws from on this device."""
    if device.type == "cuda":
        torch.cuda.default_generators[device.index].manual_seed(seed)
    elif device.type == "mps":
        torch.mps.manual_seed(seed)
    else:
        torch.default_generator.manual_seed(seed)
