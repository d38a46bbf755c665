"""Checksums for Numba's cache, which would run damaged machine code.

Beside each file stands an empty one with its digest in the name, so processes that compile at once need no lock.
"""

import hashlib
from contextlib import suppress
from pathlib import Path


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
    """For the files of a kernel that has just been compiled."""
    for path in _files(folder, kernel):
        with suppress(OSError):  # it is then compiled again next time
            _checksum_file(path).touch()


def _files(folder: Path, kernel: str) -> list[Path]:
    """Its index and its code."""
    return list(folder.glob(f"*.{kernel}-*.nb[ic]"))


def _checksum_file(path: Path) -> Path:
    digest = hashlib.sha256(path.read_bytes()).hexdigest()[:16]
    return path.with_name(f"{path.name}.{digest}")
