"""Tags: the numbers and words by which results are broken down."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from alchemy_core.utils.arrays.rows import Numbers
from alchemy_core.utils.tag_values import TagValue, tag_value

TAGS = ("chain", "length", "depth")
"""The built-in tags, which results always have."""
USER_TAG = "tags."
"""Begins the name of any other tag, which comes from a task or from a column of a file."""
UNTAGGED = -1


class Tag(NamedTuple):
    """One tag of some rows."""

    values: Sequence[TagValue]
    """The different values."""
    which: Numbers
    """For each row, the place of its value among them, or `UNTAGGED`."""

    def value_of(self, row: int) -> TagValue | None:
        place = self.which[row]
        return None if place == UNTAGGED else self.values[place]


class TagCollector:
    """Joins the tags of groups of rows into those of a whole block."""

    def __init__(self, rows: int) -> None:
        self._places_of_values: dict[str, dict[TagValue, int]] = defaultdict(dict)
        self._which: dict[str, Numbers] = defaultdict(lambda: np.full(rows, UNTAGGED))

    def add(self, name: str, tag: Tag, rows: Numbers) -> None:
        """Add a built-in tag of these rows."""
        renumbered = np.array([self._place_of(name, value) for value in tag.values])
        self._which[name][rows] = renumbered[tag.which]

    def add_user_tags(self, tagged_rows: Iterable[tuple[int, Mapping[str, Any]]]) -> None:
        """Add the tags of single rows. Most rows share one mapping with others, which is read only once."""
        mappings: dict[int, Mapping[str, Any]] = {}
        rows_of: dict[int, list[int]] = defaultdict(list)
        for row, tags in tagged_rows:
            key = id(tags)
            mappings[key] = tags
            rows_of[key].append(row)

        for key, tags in mappings.items():
            for name, value in tags.items():
                full_name = f"{USER_TAG}{name}"
                self._which[full_name][rows_of[key]] = self._place_of(full_name, tag_value(value))

    def tags(self) -> dict[str, Tag]:
        return {name: Tag(list(self._places_of_values[name]), which) for name, which in self._which.items()}

    def _place_of(self, name: str, value: TagValue) -> int:
        places = self._places_of_values[name]
        return places.setdefault(value, len(places))
