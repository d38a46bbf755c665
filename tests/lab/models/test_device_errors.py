"""Telling the end of memory from other errors."""

import errno

import numpy as np
import pytest

from alchemy_core import lab
from alchemy_core.errors import AlchemyError, PluginError
from alchemy_core.lab.models.device_errors import Memory, OutOfMemoryError, exhausted_memory, explaining_device_errors
from lab_helpers import TINY

CUDA = "CUDA out of memory. Tried to allocate 2.50 GiB. GPU 0 has a total capacity of 15.77 GiB"


@pytest.mark.parametrize(
    ("error", "memory"),
    [
        (RuntimeError(CUDA), Memory.GPU),
        (RuntimeError("CUDA error: out of memory"), Memory.GPU),
        (RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED"), Memory.GPU),
        (RuntimeError("HIP out of memory."), Memory.GPU),
        (RuntimeError("MPS backend out of memory (MPS allocated: 9 GB)"), Memory.GPU),
        (RuntimeError("unable to mmap 9 bytes: Cannot allocate memory (12)"), Memory.MACHINE),
        (OSError(errno.ENOMEM, "no"), Memory.MACHINE),
        (OSError(errno.ENOSPC, "no"), None),
        (RuntimeError("CUDA error: an illegal memory access was encountered"), None),
        (AlchemyError(f"the record '{CUDA}' is too long"), None),
    ],
)
def test_which_memory_ran_out(error, memory):
    assert exhausted_memory(error) is memory


def test_the_cause_is_found_under_another_error_and_told_in_three_lines():
    def fail():
        try:
            raise RuntimeError(CUDA)
        except RuntimeError:
            raise PluginError("the plugin raised") from None

    outer = explaining_device_errors("training", "Lower a")
    with pytest.raises(OutOfMemoryError) as raised, outer, explaining_device_errors("decoding", "Lower b"):
        fail()
    cause, advice, sharing = str(raised.value).splitlines()
    assert cause == "the GPU ran out of memory while decoding; it was asked for 2.50 GiB more."
    assert advice == "Lower b."
    assert "CUDA_VISIBLE_DEVICES" in sharing


def test_numpy_really_runs_out():
    with pytest.raises(OutOfMemoryError, match=r"this machine .* 1.00 EiB more"), explaining_device_errors("x", "y"):
        np.empty(2**60, np.uint8)


def test_what_mps_lacks_comes_with_the_way_to_the_cpu():
    lack = "Cannot convert a MPS Tensor to float64 dtype as the MPS framework doesn't support float64. Use float32."
    with pytest.raises(AlchemyError, match=r"float64\n.*CUDA_VISIBLE_DEVICES=-1"), explaining_device_errors("x", "y"):
        raise TypeError(lack)


def test_training_names_the_batch_size_of_its_stage(monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.setattr("alchemy_models.tuned.tuned_trainer.TunedTrainer.step", lambda *_: np.empty(2**60, np.uint8))
    with pytest.raises(OutOfMemoryError, match=r"while training.*\nLower training.batch_size, which is 24,"):
        lab.train(TINY, output="m", overrides={"training.batch_size": 24})
