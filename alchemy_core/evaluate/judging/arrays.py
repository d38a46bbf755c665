"""The kinds of array in which the judge keeps its findings: real numbers, and members of an enumeration."""

from enum import IntEnum
from functools import cache
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from alchemy_core.utils.arrays.rows import Numbers

Floats: TypeAlias = NDArray[np.float64]


class Code(IntEnum):
    """An enumeration whose members are kept in NumPy arrays.

    The members count up from 0, and results spell their names in lower case. A member with the value -1 means that
    none of the others applies, and results leave it out.
    """

    @classmethod
    @cache
    def names(cls) -> tuple[str, ...]:
        """The members' names, as results spell them."""
        return tuple(member.name.lower() for member in cls if member >= 0)

    @classmethod
    def name_of(cls, code: int) -> str | None:
        """The name of one value of an array, or None for -1."""
        return cls.names()[code] if code >= 0 else None

    @classmethod
    def no_counts(cls) -> Numbers:
        """A count of 0 for each member."""
        return np.zeros(len(cls.names()), np.int64)

    @classmethod
    def counts(cls, codes: Numbers) -> Numbers:
        """How often each member occurs in an array."""
        return np.bincount(codes + 1, minlength=len(cls.names()) + 1)[1:]

    @classmethod
    def by_name(cls, counts: Numbers) -> dict[str, int]:
        """Such counts, under the members' names."""
        return dict(zip(cls.names(), counts.tolist(), strict=True))
