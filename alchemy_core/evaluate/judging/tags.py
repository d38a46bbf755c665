"""Tags: the numbers and words by which results are broken down."""

import json
import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from alchemy_core.utils.arrays.rows import Numbers

TAGS = ("chain", "length", "depth")
"""Those that results always have. The name of any other begins with `OWN_TAG`."""
OWN_TAG = "tags."

TagValue: TypeAlias = int | float | str


class Tag(NamedTuple):
    """Its different values, and which of them each row has, or -1."""

    values: Sequence[TagValue]
    which: Numbers


def tag_value(value: object) -> TagValue:
    """A number stays one, and anything else is text."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, bool):
        return json.dumps(value)
    if isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    return str(value)


def sorted_values(values: Iterable[TagValue]) -> list[TagValue]:
    return sorted(values, key=lambda value: (isinstance(value, str), value))
