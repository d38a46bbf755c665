"""The entry point of `alchemy`. It tunes the process for short commands before anything slow is imported."""

import atexit
import gc
import os


def main() -> None:
    # No command does linear algebra in NumPy, and starting its threads is a third of its import.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make many objects and no garbage: searching them, now or at exit, is a third of a short command.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)

    from alchemy_core.cli.host import run_command_line

    run_command_line()
