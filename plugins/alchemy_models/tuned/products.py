"""Matrix products, in which the result and the left matrix hold lanes, and the right one lanes or plain floats.

A product is worked out in small blocks whose sums stay in registers. A float on the right, such as a weight, counts for
every lane. A weight's gradient is a sum over the records, and adding up lanes is slow: so there one matrix is first
turned, to have neighbouring features in its lanes.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from alchemy_models.tuned.lanes import FLOAT, LANES, REGISTERS, VECTOR, call, lanes, spread, transposed

# A block's sums and one column of the left matrix must fit in the registers. Blocks with weights can be taller.
ROWS, TALL_ROWS = (4, 6) if REGISTERS > 16 else (3, 3)
_COLUMNS = 4
_GRADIENT_COLUMNS = 8 if REGISTERS > 16 else 6


class _Array:
    """Writes the code that reads and changes an array of a kernel."""

    def __init__(self, context: Any, builder: Any, kind: Any, value: Any) -> None:
        self.context = context
        self.builder = builder
        self.kind = kind
        self.array = context.make_array(kind)(context, builder, value)
        self.shape = cgutils.unpack_tuple(builder, self.array.shape)

    def address(self, *place: Any) -> Any:
        """An array of one axis, such as a bias, is the same in every row."""
        return cgutils.get_item_pointer(self.context, self.builder, self.kind, self.array, place[-self.kind.ndim :])

    def read(self, *place: Any) -> Any:
        return self.builder.load(self.address(*place))

    @contextmanager
    def spans(self, axis: int, count: int, start: Any = None, stop: Any = None) -> Iterator[list[Any]]:
        """A loop along an axis, `count` indices at a time. At the edge the last repeats, so all blocks are alike."""
        builder = self.builder
        size = self.shape[axis]
        last = builder.sub(size, size.type(1))
        with cgutils.for_range_slice(builder, start or size.type(0), stop or size, size.type(count)) as (first, _):
            indices = (builder.add(first, size.type(offset)) for offset in range(count))
            yield [builder.select(builder.icmp_signed("<", index, last), index, last) for index in indices]


@contextmanager
def _plain_loop(builder: Any, count: Any) -> Iterator[Any]:
    """A loop of at least one round, which LLVM must not unroll: it would run out of registers for the addresses."""
    before = builder.block
    body = builder.append_basic_block()
    builder.branch(body)
    builder.position_at_end(body)
    index = builder.phi(count.type)
    yield index
    following = builder.add(index, count.type(1))
    after = builder.append_basic_block()
    index.add_incoming(count.type(0), before)
    index.add_incoming(following, builder.block)
    hints = ir.MDValue(builder.module, [], name=str(len(builder.module.metadata)))
    hints.operands = (hints, builder.module.add_metadata(["llvm.loop.unroll.disable"]))  # they begin with themselves
    builder.cbranch(builder.icmp_signed("<", following, count), body, after).set_metadata("llvm.loop", hints)
    builder.position_at_end(after)


@contextmanager
def _block(builder: Any, out: _Array, addends: list[_Array], rows: list[Any], columns: list[Any]) -> Iterator[Any]:
    """Gives a function that adds to each place of the block the product of its row's and its column's factor."""
    places = [(i, j) for j in columns for i in rows]
    registers = [cgutils.alloca_once_value(builder, VECTOR(None)) for _ in places]

    def add(of_rows: list[Any], of_columns: Iterable[Any]) -> None:
        factors = ((a, b) for b in (spread(builder, number) for number in of_columns) for a in of_rows)
        for register, (a, b) in zip(registers, factors, strict=True):
            builder.store(call(builder, "fmuladd", a, b, builder.load(register)), register)

    yield add
    totals = [builder.load(register) for register in registers]
    for addend in addends:
        terms = (spread(builder, addend.read(*place)) for place in places)
        totals = [builder.fadd(total, term) for total, term in zip(totals, terms, strict=True)]
    for place, total in zip(places, totals, strict=True):  # only now, since a place may come twice
        builder.store(total, out.address(*place))


def _in_blocks(out: Any, left: Any, right: Any, addends: Any, *shapes: tuple[int, int]) -> Any:
    """Blocks of the first shape take the rows that they fill, and those of the last shape all that are left."""

    def write(context: Any, builder: Any, signature: Any, values: Any) -> None:
        kinds = [out, left, right, *addends]
        arrays = [*values[:3], *cgutils.unpack_tuple(builder, values[3])]
        result, first, second, *added = (_Array(context, builder, *pair) for pair in zip(kinds, arrays, strict=True))

        start = None
        end = result.shape[0]
        for height, width in shapes:
            filled = builder.add(end, end.type(1 - height % 2))  # pairs of rows would waste as much as one more block
            stop = end if height == shapes[-1][0] else builder.sub(filled, builder.urem(filled, end.type(height)))
            with (
                result.spans(0, height, start, stop) as rows,
                result.spans(1, width) as columns,
                _block(builder, result, added, rows, columns) as add,
                _plain_loop(builder, first.shape[1]) as inner,
            ):
                add([first.read(i, inner) for i in rows], (second.read(inner, j) for j in columns))
            start = stop

    return types.void(out, left, right, addends), write


def _turn(_: Any, turned: Any, x: Any) -> Any:
    def write(context: Any, builder: Any, signature: Any, values: Any) -> None:
        result, given = (_Array(context, builder, *pair) for pair in zip(signature.args, values, strict=True))
        with given.spans(0, 1) as (t,), given.spans(1, LANES) as columns:
            square = builder.udiv(columns[0], t.type(LANES))
            vectors = transposed(builder, [given.read(t, f) for f in columns])
            left = spread(builder, builder.sitofp(builder.sub(given.shape[1], columns[0]), FLOAT))
            inside = builder.fcmp_ordered("<", VECTOR(list(range(LANES))), left)  # lanes past the width get zeros
            for lane, vector in enumerate(vectors):
                builder.store(builder.select(inside, vector, VECTOR(None)), result.address(square, t, t.type(lane)))

    return types.void(turned, x), write


def _add_over_records(_: Any, out: Any, turned: Any, x: Any) -> Any:
    def write(context: Any, builder: Any, signature: Any, values: Any) -> None:
        result, first, second = (_Array(context, builder, *pair) for pair in zip(signature.args, values, strict=True))

        with (
            result.spans(0, 2) as rows,
            result.spans(1, _GRADIENT_COLUMNS) as columns,
            _block(builder, result, [result], rows, columns) as add,
            _plain_loop(builder, second.shape[0]) as t,
        ):
            lefts = [first.address(i, t, t.type(0)) for i in rows]
            rights = [builder.bitcast(second.address(t, j), FLOAT.as_pointer()) for j in columns]
            with _plain_loop(builder, t.type(LANES)) as lane:
                add(*([builder.load(builder.gep(start, [lane])) for start in starts] for starts in (lefts, rights)))

    return types.void(out, turned, x), write


def _product(_: Any, out: Any, left: Any, right: Any, addends: Any) -> Any:
    shapes = [(ROWS, _COLUMNS)] if right.dtype == lanes else [(TALL_ROWS, _COLUMNS), (2, _COLUMNS)]
    return _in_blocks(out, left, right, addends, *shapes)


def _row_product(_: Any, out: Any, left: Any, right: Any, addends: Any) -> Any:
    return _in_blocks(out, left, right, addends, (1, 2 * _COLUMNS))


row_product = intrinsic(_row_product)
"""`product` for a result of one row."""
product = intrinsic(_product)
"""`product(out, left, right, addends)` sets `out = left @ right + sum(addends)`. `out` may be among the addends."""
turn = intrinsic(_turn)
"""`turn(turned, x)` makes of x (T, W), whose lanes are records, (W / lanes, T, records), whose lanes are along W."""
add_over_records = intrinsic(_add_over_records)
"""`add_over_records(out, turned, y)` adds to out (W / lanes, N) the sum over all records of `x.T @ y`, for y (T, N)."""
