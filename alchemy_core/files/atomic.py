"""Writing aside and then renaming, so that no partial file ever has a final name."""

import errno
import glob
import os
import secrets
import socket
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from alchemy_core.errors import AlchemyError


def aside(path: Path) -> Path:
    """A hidden name beside `path`. It tells whose it is, so that what a killed process left can be cleared."""
    if path.is_dir():
        raise AlchemyError(f"{path} is a folder; name a file")
    if path.exists() and not path.is_file():
        raise AlchemyError(f"{path} is not a regular file; for a stream, use --output - and redirect it")
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    prefix = f".{path.name}.{socket.gethostname()[:32]}-"
    if os.name == "posix":
        for leftover in path.parent.glob(f"{glob.escape(prefix)}*-*.partial"):
            with suppress(ValueError, OSError):
                try:
                    os.kill(int(leftover.name.removeprefix(prefix).partition("-")[0]), 0)  # only asks
                except ProcessLookupError:
                    leftover.unlink()
    return path.with_name(f"{prefix}{os.getpid()}-{secrets.token_hex(4)}.partial")


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    """When room runs out, the system names no file, or only a hidden one."""
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            error.filename = str(path)
        raise


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A path to write to, which becomes `path` if the block succeeds."""
    partial = aside(path)
    try:
        with writing_to(path):
            yield partial
        partial.replace(path.resolve())
    finally:
        partial.unlink(missing_ok=True)


def write_bytes(path: Path, data: bytes) -> None:
    with replacing(path) as partial:
        partial.write_bytes(data)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def refuse_overwriting(output: Path, inputs: Iterable[Path]) -> None:
    if output.exists() and any(path.exists() and output.samefile(path) for path in inputs):
        raise AlchemyError(f"{output} is also an input; choose another output")
