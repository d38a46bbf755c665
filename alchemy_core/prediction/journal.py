"""Replies on disk as they arrive, so that no request is paid for twice."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import BinaryIO

from filelock import FileLock, Timeout

from alchemy_core.errors import AlchemyError
from alchemy_core.scoring.inputs.replies import Reply


class Journal:
    """A file that only grows, with a line for each reply under the hash of its request."""

    def __init__(self, path: Path, file: BinaryIO) -> None:
        self.path, self._file = path, file
        self._offsets: dict[str, int] = {}
        file.seek(0)
        offset, line = 0, b"\n"
        for line in file:
            with suppress(ValueError, LookupError, TypeError):  # a kill may have cut the line short
                self._offsets[_parse(line)[0]] = offset
            offset += len(line)
        if not line.endswith(b"\n"):
            file.write(b"\n")

    def get(self, key: str) -> Reply | None:
        if key not in self._offsets:
            return None
        self._file.seek(self._offsets[key])
        return _parse(self._file.readline())[1]

    def add(self, key: str, reply: Reply) -> None:
        self._offsets[key] = self._file.seek(0, 2)
        self._file.write(json.dumps({"request": key, "reply": asdict(reply)}).encode() + b"\n")
        self._file.flush()


def _parse(line: bytes) -> tuple[str, Reply]:
    entry = json.loads(line)
    return entry["request"], Reply(**entry["reply"])


@contextmanager
def journal_beside(output: Path) -> Iterator[Journal]:
    """The journal of a predictions file. It is hidden, as a manifest is, and one process has it at a time."""
    path = output.with_name(f".{output.name}.replies")
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(f"{path}.lock", blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise AlchemyError(f"another run is asking for {output}; wait for it, or choose another output") from None
    try:
        with path.open("a+b") as file:
            yield Journal(path, file)
    finally:
        if path.exists() and not path.stat().st_size:
            path.unlink()
        lock.release()
