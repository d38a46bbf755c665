"""The journal, which keeps replies on disk as they arrive, so that no request is paid for twice."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import BinaryIO

import filelock

from alchemy_core.errors import AlchemyError
from alchemy_core.evaluate import Reply
from alchemy_core.files import FirstJournal

VERSION = 2
_MARKER_SECONDS = 0.5


class Journal:
    """A file that only grows, with a line for each reply or failure under the hash of its request."""

    def __init__(self, path: Path, file: BinaryIO) -> None:
        self.path = path
        self.is_of_first_version = False
        """Whether it was begun in the format that `FirstJournal` describes."""
        self._file = file
        self._offsets: dict[str, int] = {}
        self._read_offsets()

    def _read_offsets(self) -> None:
        """Find the last line of each request. A kill may have cut any line short, which then counts for nothing."""
        self._file.seek(0)
        offset = 0
        line = b"\n"
        for line in self._file:
            with suppress(ValueError, LookupError, TypeError):
                entry = json.loads(line)
                Reply(**entry["reply"])  # raises unless it is one
                self._offsets[entry["request"]] = offset
                self.is_of_first_version |= FirstJournal.wrote(entry)
            offset += len(line)
        if not line.endswith(b"\n"):
            self._file.write(b"\n")

    def get(self, key: str) -> Reply | None:
        if key not in self._offsets:
            return None
        self._file.seek(self._offsets[key])
        entry = json.loads(self._file.readline())
        return Reply(**entry["reply"]).as_it_ended()

    def add(self, key: str, reply: Reply) -> None:
        entry = {"request": key, "reply": asdict(reply), "version": VERSION}
        self._offsets[key] = self._file.seek(0, os.SEEK_END)
        self._file.write(json.dumps(entry).encode() + b"\n")
        self._file.flush()


@contextmanager
def journal_beside(output: Path) -> Iterator[Journal]:
    """Open the journal of a predictions file. It is hidden, as a manifest is, and one process has it at a time."""
    path = output.with_name(f".{output.name}.replies")
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a+b") as file, _locked(path, file, output):
        try:
            yield Journal(path, file)
        finally:
            is_empty = file.seek(0, os.SEEK_END) == 0
            if is_empty:
                with suppress(OSError):  # Windows removes no open file
                    path.unlink()


@contextmanager
def _locked(path: Path, file: BinaryIO, output: Path) -> Iterator[None]:
    """Keep other runs from the journal: by a lock, or where the file system has none, by a marker beside it."""
    busy = f"another run is asking for {output}; wait for it, or choose another output"
    with ExitStack() as stack:
        try:
            _lock(file)
        except (BlockingIOError, PermissionError):
            raise AlchemyError(busy) from None
        except OSError:  # as on many clusters
            marker = path.with_name(f"{path.name}.lock")
            try:
                # The wait lets it clear the marker of a killed run on this machine.
                stack.enter_context(filelock.SoftFileLock(marker, timeout=_MARKER_SECONDS))
            except filelock.Timeout:
                raise AlchemyError(f"{busy}. If that run was killed, delete {marker}") from None
        yield


def _lock(file: BinaryIO) -> None:
    """Lock the journal itself, so that not even a kill leaves a lock file behind. Closing it unlocks it."""
    if sys.platform == "win32":
        import msvcrt

        file.seek(0)
        msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
    else:
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
