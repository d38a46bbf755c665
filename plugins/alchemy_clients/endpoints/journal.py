"""Replies on disk as they arrive, so that no request is paid for twice."""

import json
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import BinaryIO

import filelock

from alchemy_core.errors import AlchemyError
from alchemy_core.evaluate import Reply

VERSION = 2
_MARKER_SECONDS = 0.5


class Journal:
    """A file that only grows, with a line for each reply or failure under the hash of its request."""

    def __init__(self, path: Path, file: BinaryIO) -> None:
        self.path = path
        self._file = file
        self._offsets: dict[str, int] = {}
        self.is_of_first_version = False
        """Whether it was begun before lines had a version. Its requests had other keys, fields and wording."""
        file.seek(0)
        offset = 0
        line = b"\n"
        for line in file:
            with suppress(ValueError, LookupError, TypeError):  # a kill may have cut the line short
                key, _, version = _parse(line)
                self._offsets[key] = offset
                self.is_of_first_version |= version == 1
            offset += len(line)
        if not line.endswith(b"\n"):
            file.write(b"\n")

    def get(self, key: str) -> Reply | None:
        if key not in self._offsets:
            return None
        self._file.seek(self._offsets[key])
        return _parse(self._file.readline())[1].as_it_ended()

    def add(self, key: str, reply: Reply) -> None:
        self._offsets[key] = self._file.seek(0, 2)
        self._file.write(json.dumps({"request": key, "reply": asdict(reply), "version": VERSION}).encode() + b"\n")
        self._file.flush()


def _parse(line: bytes) -> tuple[str, Reply, int]:
    entry = json.loads(line)
    return entry["request"], Reply(**entry["reply"]), entry.get("version", 1)


@contextmanager
def journal_beside(output: Path) -> Iterator[Journal]:
    """The journal of a predictions file. It is hidden, as a manifest is, and one process has it at a time."""
    path = output.with_name(f".{output.name}.replies")
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a+b") as file, ExitStack() as stack:
        busy = f"another run is asking for {output}; wait for it, or choose another output"
        try:
            _lock(file)
        except (BlockingIOError, PermissionError):
            raise AlchemyError(busy) from None
        except OSError:  # this file system has no locks, as on many clusters
            marker = path.with_name(f"{path.name}.lock")
            try:
                # The wait lets it clear the marker of a killed run on this machine.
                stack.enter_context(filelock.SoftFileLock(marker, timeout=_MARKER_SECONDS))
            except filelock.Timeout:
                raise AlchemyError(f"{busy}. If that run was killed, delete {marker}") from None
        try:
            yield Journal(path, file)
        finally:
            if not file.seek(0, 2):
                with suppress(OSError):  # Windows removes no open file
                    path.unlink()


def _lock(file: BinaryIO) -> None:
    """On the journal itself, so that not even a kill leaves a lock file behind. Closing it lets go."""
    if sys.platform == "win32":
        import msvcrt

        file.seek(0)
        msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
    else:
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
