"""The files in which Numba keeps compiled kernels: their checksums, and a lock for the process that writes them.

Numba would run damaged machine code. So beside each file stands an empty one with its digest in the name, which holds
even where processes write at once.
"""

import hashlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

_LONGEST_WAIT_SECONDS = 60


@contextmanager
def compiling_alone(folder: Path, kernel: str) -> Iterator[None]:
    """Wait while another process compiles this kernel, so that its work is not done twice.

    This only saves time. Where the lock cannot be had, both go on.
    """
    if _is_cached(folder, kernel):
        yield
        return

    from filelock import FileLock  # slow to import, and needed only once

    with ExitStack() as stack:
        with suppress(OSError, NotImplementedError):  # a timeout is an OSError too
            stack.enter_context(FileLock(folder / f"{kernel}.lock", timeout=_LONGEST_WAIT_SECONDS))
        yield


def remove_damaged(folder: Path, kernel: str) -> bool:
    """Remove those files of a kernel that do not have their checksum. Returns whether the cache may be used."""
    for path in _files(folder, kernel):
        try:
            if not _checksum_file(path).exists():
                path.unlink()
        except FileNotFoundError:  # another process has removed it
            continue
        except OSError:
            return False
    return True


def add_checksums(folder: Path, kernel: str) -> None:
    """Write the checksums for a kernel that has just been compiled."""
    for path in _files(folder, kernel):
        with suppress(OSError):  # it is then compiled again next time
            _checksum_file(path).touch()


def _is_cached(folder: Path, kernel: str) -> bool:
    """Whether both of its files have got a checksum, which is the last step of compiling."""
    return all(any(folder.glob(f"*.{kernel}-*.{suffix}.*")) for suffix in ("nbi", "nbc"))


def _files(folder: Path, kernel: str) -> list[Path]:
    """A kernel's index and its code."""
    return list(folder.glob(f"*.{kernel}-*.nb[ic]"))


def _checksum_file(path: Path) -> Path:
    digest = hashlib.sha256(path.read_bytes()).hexdigest()[:16]
    return path.with_name(f"{path.name}.{digest}")
