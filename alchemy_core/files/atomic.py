"""Writing a file safely: under a hidden name first, so that no partial file ever has a final name."""

import errno
import glob
import os
import secrets
import socket
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from alchemy_core.errors import AlchemyError

_OUT_OF_SPACE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a temporary path to write to, and rename it to `path` if the block succeeds.

    After an error or Ctrl-C, the old file is as it was. Missing folders are made.
    """
    partial = partial_path(path)
    try:
        with naming_on_full_disk(path):
            yield partial
        partial.replace(path.resolve())
    finally:
        partial.unlink(missing_ok=True)


def write_bytes(path: Path, data: bytes) -> None:
    """Write a whole file, or else leave the old one."""
    with replacing(path) as partial:
        partial.write_bytes(data)


def write_text(path: Path, text: str) -> None:
    """Write a whole file in UTF-8, or else leave the old one."""
    write_bytes(path, text.encode())


def refuse_overwriting(output: Path, inputs: Iterable[Path]) -> None:
    """Refuse an output that is one of the inputs, under any name."""
    if output.exists() and any(path.exists() and output.samefile(path) for path in inputs):
        raise AlchemyError(f"{output} is also an input; choose another output")


@contextmanager
def naming_on_full_disk(path: Path) -> Iterator[None]:
    """Name `path` in the error if the disk runs full. The system would name no file, or only a hidden one."""
    try:
        yield
    except OSError as error:
        if error.errno in _OUT_OF_SPACE:
            error.filename = str(path)
        raise


def partial_path(path: Path) -> Path:
    """A new hidden path beside `path`, for the file while it is being written.

    Its name holds the machine and the process, so that what a killed process left behind can be cleared.
    """
    if path.is_dir():
        raise AlchemyError(f"{path} is a folder; name a file")
    if path.exists() and not path.is_file():
        raise AlchemyError(f"{path} is not a regular file; for a stream, use --output - and redirect it")

    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    prefix = f".{path.name}.{socket.gethostname()[:32]}-"
    if os.name == "posix":
        _clear_leftovers(path.parent, prefix)
    return path.with_name(f"{prefix}{os.getpid()}-{secrets.token_hex(4)}.partial")


def _clear_leftovers(folder: Path, prefix: str) -> None:
    """Remove the partial files with this prefix whose processes have ended."""
    for leftover in folder.glob(f"{glob.escape(prefix)}*-*.partial"):
        process_id = leftover.name.removeprefix(prefix).partition("-")[0]
        with suppress(ValueError, OSError):
            if _has_ended(int(process_id)):
                leftover.unlink()


def _has_ended(process_id: int) -> bool:
    try:
        os.kill(process_id, 0)  # signal 0 only asks whether it exists
    except ProcessLookupError:
        return True
    return False
