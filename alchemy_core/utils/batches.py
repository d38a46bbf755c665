"""Going through many items a batch at a time."""

from collections.abc import Iterable, Iterator, Sized
from typing import TypeVar

Batch = TypeVar("Batch", bound=Sized)


def with_offsets(batches: Iterable[Batch]) -> Iterator[tuple[Batch, int]]:
    """Each batch with the number of items before it, which is the index of its first item."""
    offset = 0
    for batch in batches:
        yield batch, offset
        offset += len(batch)
