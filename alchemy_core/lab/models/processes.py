"""The processes that train one model together, as under `torchrun`."""

import os
from dataclasses import dataclass
from functools import cache
from typing import Any

from alchemy_core.lab.models.backends import gpu_count

_SIZE_VARIABLES = ("WORLD_SIZE", "PMI_SIZE", "OMPI_COMM_WORLD_SIZE", "MV2_COMM_WORLD_SIZE")


@dataclass(frozen=True)
class Processes:
    """The processes of one launch, and this one's place among them."""

    rank: int = 0
    count: int = 1
    accelerator: Any = None
    """The `accelerate.Accelerator` that joins them, if there are several."""

    @property
    def is_main(self) -> bool:
        return self.rank == 0

    def wait(self) -> None:
        """Return once all of them have called this."""
        if self.accelerator:
            self.accelerator.wait_for_everyone()


def is_launched() -> bool:
    """Whether a launcher started several processes. A scheduler may set a size, but does not say where to meet."""
    sizes = {os.environ.get(name, "") for name in _SIZE_VARIABLES}
    are_several = bool(sizes - {"", "0", "1"})
    return are_several and "MASTER_ADDR" in os.environ


@cache
def processes() -> Processes:
    """Meet the other processes of this launch, if there are any."""
    if not is_launched():
        return Processes()

    from accelerate import Accelerator

    accelerator = Accelerator(cpu=not gpu_count(), mixed_precision="no")  # the trainer casts by itself
    return Processes(accelerator.process_index, accelerator.num_processes, accelerator)
