"""Running out of memory, and what Apple's GPU lacks: telling these from other errors, and what to say of them."""

import errno
import gc
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from enum import Enum

from alchemy_core.errors import AlchemyError

# PyTorch has a class for CUDA's allocator alone. All others raise a RuntimeError.
_OF_A_GPU = re.compile(r"(CUDA|HIP|MPS)\b.* out of memory|BLAS_STATUS_ALLOC_FAILED|Invalid buffer size")
_OF_THE_MACHINE = re.compile(r"DefaultCPUAllocator: |Cannot allocate memory|std::bad_alloc")
_LACKING_IN_MPS = re.compile(r"MPS framework doesn't support|(implemented|supported) (for|on) (the )?MPS")
_AMOUNT = re.compile(r"(?:[Tt]ried|Unable) to allocate ([\d.]+) (bytes|[KMGTPE]i?B)")


class Memory(Enum):
    """A memory that can run out. The value is its name in a message."""

    GPU = "the GPU"
    MACHINE = "this machine"


class OutOfMemoryError(AlchemyError):
    """A model, or a batch, does not fit in memory."""


def exhausted_memory(error: BaseException) -> Memory | None:
    """The memory whose end led to this error, if one did."""
    for cause in _causes(error):
        if isinstance(cause, MemoryError) or (isinstance(cause, OSError) and cause.errno == errno.ENOMEM):
            return Memory.MACHINE
        if isinstance(cause, RuntimeError) and _OF_A_GPU.search(str(cause)):
            return Memory.GPU
        if isinstance(cause, RuntimeError) and _OF_THE_MACHINE.search(str(cause)):
            return Memory.MACHINE
    return None


@contextmanager
def explaining_device_errors(doing: str, advice: str) -> Iterator[None]:
    """Report these two faults as what they are. `doing` is as "loading x", and `advice` says what to lower."""
    try:
        yield
    except OutOfMemoryError:  # an inner block knew better what was being done
        raise
    except Exception as error:
        if memory := exhausted_memory(error):
            raise OutOfMemoryError(_out_of_memory(error, memory, doing, advice)) from None
        if lack := _lack_of_mps(error):
            mend = "To use the CPU, set CUDA_VISIBLE_DEVICES=-1"
            raise AlchemyError(f"Apple's GPU cannot compute this model: {lack}\n{mend}") from None
        raise


def release_gpu_memory() -> None:
    """Give back what PyTorch keeps of tensors that are gone, so that other processes and other sizes can use it."""
    torch = sys.modules.get("torch")
    if torch is None:
        return
    if torch.cuda.is_initialized():
        gc.collect()
        torch.cuda.empty_cache()
    elif torch.backends.mps.is_available():
        gc.collect()
        torch.mps.empty_cache()


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    """An error, and those that led to it. Libraries, and our reports of a plugin's failure, put their own on top."""
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__


def _out_of_memory(error: BaseException, memory: Memory, doing: str, advice: str) -> str:
    cause = f"{memory.value} ran out of memory while {doing}"
    if amount := _amount_asked_for(error):
        cause += f"; it was asked for {amount} more"

    if memory is Memory.GPU:
        sharing = "If other programs use that GPU, name a free one in CUDA_VISIBLE_DEVICES, or -1 for the CPU."
    else:
        sharing = "If several models run side by side, use fewer --workers."
    return f"{cause}.\n{advice}.\n{sharing}"


def _amount_asked_for(error: BaseException) -> str | None:
    for cause in _causes(error):
        if found := _AMOUNT.search(str(cause)):
            number, unit = found.groups()
            if unit == "bytes":
                return f"{float(number) / 2**20:,.1f} MiB"
            return f"{number.rstrip('.')} {unit}"
    return None


def _lack_of_mps(error: BaseException) -> str | None:
    """What PyTorch said that MPS lacks, such as float64, if that led to this error."""
    for cause in _causes(error):
        if isinstance(cause, TypeError | RuntimeError) and _LACKING_IN_MPS.search(str(cause)):
            return str(cause).partition(". ")[0]
    return None
