"""Matrix products, in which the left matrix holds lanes, and the others lanes or plain floats.

A product is worked out in small blocks whose sums stay in registers. A float on the right, such as a weight, counts for
every lane. A result of floats, such as a weight's gradient, is summed over the lanes.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from alchemy_core.models.tuned.lanes import REGISTERS, VECTOR, call, lanes, spread, sums

# A block's sums and one column of the left matrix must fit in the registers. Blocks with weights can be taller.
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


@contextmanager
def _plain_loop(builder: Any, count: Any) -> Iterator[Any]:
    """A loop of at least one round, which LLVM must not unroll: it would run out of registers for the addresses."""
    before, body = builder.block, builder.append_basic_block()
    builder.branch(body)
    builder.position_at_end(body)
    index = builder.phi(count.type)
    yield index
    following, after = builder.add(index, count.type(1)), builder.append_basic_block()
    index.add_incoming(count.type(0), before)
    index.add_incoming(following, builder.block)
    hints = ir.MDValue(builder.module, [], name=str(len(builder.module.metadata)))
    hints.operands = (hints, builder.module.add_metadata(["llvm.loop.unroll.disable"]))  # they begin with themselves
    builder.cbranch(builder.icmp_signed("<", following, count), body, after).set_metadata("llvm.loop", hints)
    builder.position_at_end(after)


def _write_block(
    builder: Any, out: _Array, left: _Array, right: _Array, addends: list[_Array], rows: list[Any], columns: list[Any]
) -> None:
    places = [(i, j) for j in columns for i in rows]
    registers = [cgutils.alloca_once_value(builder, VECTOR(None)) for _ in places]
    with _plain_loop(builder, left.shape[1]) as inner:
        from_left = [left.read(i, inner) for i in rows]
        factors = ((a, b) for b in (spread(builder, right.read(inner, j)) for j in columns) for a in from_left)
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
