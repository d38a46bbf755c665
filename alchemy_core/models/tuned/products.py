"""Matrix products, in which any of the matrices may hold lanes or plain floats.

A product is worked out in small blocks whose sums stay in registers. A float on the right, such as a weight, counts for
every lane. A result of floats, such as a weight's gradient, is summed over the lanes.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from numba.core import cgutils, types
from numba.extending import intrinsic

from alchemy_core.models.tuned.lanes import REGISTERS, VECTOR, call, lanes, spread, sums

# A block's sums and one row of the right matrix must fit in the registers. Blocks are tall where the right is weights.
ROWS, TALL_ROWS = (4, 6) if REGISTERS > 16 else (3, 3)
_COLUMNS = 4


class _Array:
    """Writes the code that reads and changes an array of a kernel."""

    def __init__(self, context: Any, builder: Any, kind: Any, value: Any) -> None:
        self.context, self.builder, self.kind = context, builder, kind
        self.has_lanes = kind.dtype == lanes
        self.array = context.make_array(kind)(context, builder, value)
        self.shape = cgutils.unpack_tuple(builder, self.array.shape)

    def address(self, *place: Any) -> Any:
        """An array of one axis, such as a bias, is the same in every row."""
        return cgutils.get_item_pointer(self.context, self.builder, self.kind, self.array, place[-self.kind.ndim :])

    def read(self, *place: Any) -> Any:
        return self.builder.load(self.address(*place))

    @contextmanager
    def spans(self, axis: int, count: int) -> Iterator[list[Any]]:
        """A loop along an axis, `count` indices at a time. At the edge the last repeats, so all blocks are alike."""
        builder, size = self.builder, self.shape[axis]
        last = builder.sub(size, size.type(1))
        with cgutils.for_range_slice(builder, size.type(0), size, size.type(count)) as (first, _):
            indices = (builder.add(first, size.type(offset)) for offset in range(count))
            yield [builder.select(builder.icmp_signed("<", index, last), index, last) for index in indices]


def _write_block(
    builder: Any, out: _Array, left: _Array, right: _Array, addends: list[_Array], rows: list[Any], columns: list[Any]
) -> None:
    places = [(i, j) for i in rows for j in columns]
    registers = [cgutils.alloca_once_value(builder, VECTOR(None)) for _ in places]
    with cgutils.for_range(builder, left.shape[1]) as inner:
        from_right = [spread(builder, right.read(inner.index, j)) for j in columns]
        factors = ((a, b) for a in (left.read(i, inner.index) for i in rows) for b in from_right)
        for register, (a, b) in zip(registers, factors, strict=True):
            builder.store(call(builder, "fmuladd", a, b, builder.load(register)), register)

    totals = [builder.load(register) for register in registers]
    if not out.has_lanes:
        totals = sums(builder, totals)
    for addend in addends:
        terms = (addend.read(*place) for place in places)
        totals = [
            builder.fadd(total, spread(builder, term) if out.has_lanes else term)
            for total, term in zip(totals, terms, strict=True)
        ]
    for place, total in zip(places, totals, strict=True):  # only now, since a place may come twice
        builder.store(total, out.address(*place))


def _in_blocks(out: Any, left: Any, right: Any, addends: Any, height: int, width: int) -> Any:
    def write(context: Any, builder: Any, signature: Any, values: Any) -> None:
        kinds, arrays = [out, left, right, *addends], [*values[:3], *cgutils.unpack_tuple(builder, values[3])]
        result, first, second, *added = (_Array(context, builder, *pair) for pair in zip(kinds, arrays, strict=True))
        with result.spans(0, height) as rows, result.spans(1, width) as columns:
            _write_block(builder, result, first, second, added, rows, columns)

    return types.void(out, left, right, addends), write


def _product(_: Any, out: Any, left: Any, right: Any, addends: Any) -> Any:
    return _in_blocks(out, left, right, addends, ROWS if right.dtype == lanes else TALL_ROWS, _COLUMNS)


def _row_product(_: Any, out: Any, left: Any, right: Any, addends: Any) -> Any:
    return _in_blocks(out, left, right, addends, 1, 2 * _COLUMNS)


row_product = intrinsic(_row_product)
"""`product` for a result of one row."""
product = intrinsic(_product)
"""`product(out, left, right, addends)` sets `out = left @ right + sum(addends)`. `out` may be among the addends."""
