"""A task's records, kept in memory for those who read them many times. Drawing one again takes far longer."""

import pickle
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple
from weakref import WeakSet

MOST_BYTES = 200_000_000
"""The room for all the splits that one process keeps."""
_BYTES_BESIDE_A_RECORD = 150


class DescribedRecord(NamedTuple):
    """A record, with what it may not show of its problem."""

    fields: tuple[str, ...]
    true_answer: str
    tags: Mapping[str, Any]


class KeptRecords:
    """The records of one task that have been drawn so far, by number."""

    def __init__(self, room: int) -> None:
        self.room = room
        self._texts: dict[int, bytes] = {}
        """The fields and the true answer. Packed, they take half the memory."""
        self._tags: dict[int, Mapping[str, Any]] = {}

    def get(self, numbers: Sequence[int], draw: Callable[[list[int]], list[DescribedRecord]]) -> list[DescribedRecord]:
        """The records of these numbers. `draw` gives those that are new."""
        new = sorted(set(numbers).difference(self._texts))
        for number, record in zip(new, draw(new), strict=True):
            self._tags[number] = record.tags
            self._texts[number] = pickle.dumps((record.fields, record.true_answer))
        return [self._unpacked(number) for number in numbers]

    def _unpacked(self, number: int) -> DescribedRecord:
        fields, true_answer = pickle.loads(self._texts[number])
        return DescribedRecord(fields, true_answer, self._tags[number])


_IN_USE: WeakSet[KeptRecords] = WeakSet()


def reserve(size: int, record_bytes: int) -> KeptRecords | None:
    """Room for so many records, or None if too little is left. It is free again once nothing refers to it."""
    room = size * (record_bytes + _BYTES_BESIDE_A_RECORD)
    if room + sum(kept.room for kept in _IN_USE) > MOST_BYTES:
        return None

    kept = KeptRecords(room)
    _IN_USE.add(kept)
    return kept
