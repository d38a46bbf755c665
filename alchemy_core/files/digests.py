"""The size and checksum of a file."""

from dataclasses import dataclass
from pathlib import Path

from blake3 import blake3

_READ_BYTES = 1 << 20


@dataclass(frozen=True)
class Digest:
    """A file's size in bytes, and its BLAKE3 checksum in hexadecimal."""

    bytes: int
    blake3: str


def digest_of(path: Path) -> Digest:
    """Read a whole file, and return its size and checksum."""
    hasher = blake3()
    with path.open("rb") as file:
        while data := file.read(_READ_BYTES):
            hasher.update(data)
        return Digest(file.tell(), hasher.hexdigest())
