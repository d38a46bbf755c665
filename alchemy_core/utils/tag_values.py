"""The values by which figures are grouped: numbers, and texts for everything else."""

import json
import math
from collections.abc import Iterable
from typing import TypeAlias

import numpy as np

TagValue: TypeAlias = int | float | str

MAX_TAG_VALUES = 1000
"""A tag with more different values than this groups nothing."""


def tag_value(value: object) -> TagValue:
    """Any object as a tag's value. A finite number stays one, and anything else becomes text."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, bool):
        return json.dumps(value)
    if isinstance(value, int):
        return value
    if isinstance(value, float) and math.isfinite(value):
        return value
    return str(value)


def sorted_values(values: Iterable[TagValue]) -> list[TagValue]:
    """The numbers in order, and then the texts."""
    return sorted(values, key=lambda value: (isinstance(value, str), value))
