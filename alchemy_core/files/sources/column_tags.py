"""The extra columns of record files, as tags by which results are broken down."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

from alchemy_core.files.readers.reader import read_objects
from alchemy_core.spec import FIELDS
from alchemy_core.utils.tag_values import MAX_TAG_VALUES

_MAX_TAG_LENGTH = 100
_NOT_TAGS = frozenset({*FIELDS, "id"})

Tags: TypeAlias = dict[str, Any]


class ColumnTags:
    """The tags of each prompt in some files, which are read when they are first asked for.

    An extra column of numbers or short texts is a tag, unless it is `id`.
    """

    def __init__(self, paths: Sequence[Path]) -> None:
        self._paths = [path for path in paths if path.is_file()]

    def __bool__(self) -> bool:
        return bool(self._by_prompt)

    def get(self, prompt: str) -> Tags:
        """The tags of the record with this prompt. Of a prompt that stands twice, only those on which both agree."""
        return self._by_prompt.get(hash(prompt), {})

    @cached_property
    def _by_prompt(self) -> dict[int, Tags]:
        by_prompt: dict[int, Tags] = {}
        values: dict[str, set[Any]] = defaultdict(set)
        distinct: dict[tuple[Any, ...], Tags] = {}  # most records have the same tags as some other, and share them

        for row in self._rows():
            tags = {}
            for name, value in row.items():
                if _is_tag(name, value) and len(values[name]) <= MAX_TAG_VALUES:
                    tags[name] = value
                    values[name].add(value)

            prompt = hash(row.get("input"))
            earlier = by_prompt.get(prompt, tags)
            agreed = tuple((name, value) for name, value in tags.items() if earlier.get(name) == value)
            by_prompt[prompt] = distinct.setdefault(agreed, dict(agreed))

        too_varied = [name for name in values if len(values[name]) > MAX_TAG_VALUES]
        for tags in distinct.values():
            for name in too_varied:
                tags.pop(name, None)
        return by_prompt if any(distinct.values()) else {}

    def _rows(self) -> Iterator[dict[str, Any]]:
        """The rows of the files. One whose first row has no extra column is not read any further."""
        for path in self._paths:
            with closing(read_objects(path)) as rows:
                for index, (_, row) in enumerate(rows):
                    if index == 0 and row.keys() <= _NOT_TAGS:
                        break
                    yield row


def _is_tag(name: str, value: object) -> bool:
    if name in _NOT_TAGS:
        return False
    if isinstance(value, str):
        return 0 < len(value) <= _MAX_TAG_LENGTH
    return isinstance(value, int | float)
