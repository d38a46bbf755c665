"""The further columns of record files, as tags by which results are broken down."""

from collections.abc import Sequence
from contextlib import closing
from functools import cached_property
from pathlib import Path
from typing import Any

from alchemy_core.files.readers.reader import read_objects
from alchemy_core.spec import FIELDS

MOST_VALUES = 1000
"""A column or a tag with more different values than this breaks nothing down."""
_LONGEST = 100


class ColumnTags:
    """Read when they are first asked for. A column of numbers or short texts counts, unless it is `id`."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self._paths = [path for path in paths if path.is_file()]

    def __bool__(self) -> bool:
        return bool(self._by_prompt)

    def get(self, prompt: str) -> dict[str, Any]:
        return self._by_prompt.get(hash(prompt), {})

    @cached_property
    def _by_prompt(self) -> dict[int, dict[str, Any]]:
        found: dict[int, dict[str, Any]] = {}
        values: dict[str, set[Any]] = {}
        shared: dict[tuple[Any, ...], dict[str, Any]] = {}  # most records have the same tags as some other
        for path in self._paths:
            with closing(read_objects(path)) as rows:
                for number, (_, row) in enumerate(rows):
                    tags = {name: value for name, value in row.items() if _is_tag(name, value)}
                    if not number and row.keys() <= {*FIELDS, "id"}:  # such a file need not be read to its end
                        break
                    tags = {name: tags[name] for name in tags if len(values.setdefault(name, set())) <= MOST_VALUES}
                    for name, value in tags.items():
                        values[name].add(value)
                    # Of a prompt that stands twice, only what both records say is known.
                    known = found.get(key := hash(row.get("input")), tags)
                    agreed = tuple(item for item in tags.items() if known.get(item[0]) == item[1])
                    found[key] = shared.setdefault(agreed, dict(agreed))
        for tags in shared.values():
            for name in [name for name in tags if len(values[name]) > MOST_VALUES]:
                del tags[name]
        return found if any(shared.values()) else {}


def _is_tag(name: str, value: object) -> bool:
    is_short = isinstance(value, int | float) or (isinstance(value, str) and 0 < len(value) <= _LONGEST)
    return is_short and name not in FIELDS and name != "id"
