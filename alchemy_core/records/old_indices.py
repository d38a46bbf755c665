"""Names whose users in other folders are moving to `utils.arrays.indices`. Nothing new may use them."""

from typing import TypeAlias

from alchemy_core.utils.arrays import indices

Indices: TypeAlias = indices.Indices
MAX_NUMBER = indices.MAX_NUMBER
spread = indices.spread
