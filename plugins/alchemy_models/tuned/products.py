"""Matrix products, in which the result and the left matrix hold lanes, and the right one lanes or plain floats.

A product is worked out in small blocks whose sums stay in registers. A float on the right, such as a weight, counts for
every lane. A weight's gradient is a sum over the records, and adding up lanes is slow: so there one matrix is first
transposed, to have neighbouring features in its lanes.

Kernels call the names at the end of this file. The rest writes the LLVM code of those, as a kernel is compiled.
"""

import itertools
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from alchemy_models.tuned.lanes import FLOAT, LANES, REGISTERS, VECTOR, as_vector, call_llvm, lanes, transpose_square

# A block's sums and one column of the left matrix must fit in the registers. Blocks with weights can be taller.
ROWS = 4 if REGISTERS > 16 else 3
TALL_ROWS = 6 if REGISTERS > 16 else 3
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
        """A pointer to one element. An array of one axis, such as a bias, is the same in every row."""
        indices = place[-self.kind.ndim :]
        return cgutils.get_item_pointer(self.context, self.builder, self.kind, self.array, indices)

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


def _arrays(context: Any, builder: Any, kinds: Iterable[Any], values: Iterable[Any]) -> list[_Array]:
    return [_Array(context, builder, kind, value) for kind, value in zip(kinds, values, strict=True)]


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
    branch = builder.cbranch(builder.icmp_signed("<", following, count), body, after)
    branch.set_metadata("llvm.loop", hints)
    builder.position_at_end(after)


@contextmanager
def _block(builder: Any, out: _Array, addends: list[_Array], rows: list[Any], columns: list[Any]) -> Iterator[Any]:
    """One block of a product, whose sums stay in registers until they are stored in `out`, with the addends.

    It yields a function that adds to each place of the block the product of its row's and its column's factor.
    """
    places = [(row, column) for column, row in itertools.product(columns, rows)]
    registers = [cgutils.alloca_once_value(builder, VECTOR(None)) for _ in places]

    def add(of_rows: list[Any], of_columns: Iterable[Any]) -> None:
        unused_registers = iter(registers)
        for of_column in of_columns:
            column_factor = as_vector(builder, of_column)
            for row_factor in of_rows:
                register = next(unused_registers)
                total = call_llvm(builder, "fmuladd", row_factor, column_factor, builder.load(register))
                builder.store(total, register)

    yield add

    totals = [builder.load(register) for register in registers]
    for addend in addends:
        terms = (as_vector(builder, addend.read(*place)) for place in places)
        totals = [builder.fadd(total, term) for total, term in zip(totals, terms, strict=True)]
    for place, total in zip(places, totals, strict=True):  # only now, since a place may come twice
        builder.store(total, out.address(*place))


def _in_blocks(out: Any, left: Any, right: Any, addends: Any, *shapes: tuple[int, int]) -> Any:
    """The type and the code of a product in blocks of these shapes, each (rows, columns).

    Blocks of the first shape take the rows that they fill, and those of the last shape all that are left.
    """

    def write(context: Any, builder: Any, signature: Any, values: Any) -> None:
        kinds = [out, left, right, *addends]
        arrays = [*values[:3], *cgutils.unpack_tuple(builder, values[3])]
        result, first, second, *added = _arrays(context, builder, kinds, arrays)

        start = None
        end = result.shape[0]
        for height, width in shapes:
            is_last_shape = height == shapes[-1][0]
            stop = end if is_last_shape else _rows_in_whole_blocks(builder, end, height)
            with (
                result.spans(0, height, start, stop) as rows,
                result.spans(1, width) as columns,
                _block(builder, result, added, rows, columns) as add,
                _plain_loop(builder, first.shape[1]) as inner,
            ):
                of_rows = [first.read(row, inner) for row in rows]
                of_columns = (second.read(inner, column) for column in columns)  # read as needed, to spare registers
                add(of_rows, of_columns)
            start = stop

    return types.void(out, left, right, addends), write


def _rows_in_whole_blocks(builder: Any, count: Any, height: int) -> Any:
    """Code that rounds a number of rows down to whole blocks.

    A block of even height may lack one row, since the pairs of rows that would take its place waste as much.
    """
    may_lack = 1 if height % 2 == 0 else 0
    filled = builder.add(count, count.type(may_lack))
    return builder.sub(filled, builder.urem(filled, count.type(height)))


def _transpose(_: Any, transposed: Any, x: Any) -> Any:
    def write(context: Any, builder: Any, signature: Any, values: Any) -> None:
        result, given = _arrays(context, builder, signature.args, values)
        with given.spans(0, 1) as (t,), given.spans(1, LANES) as columns:
            square = builder.udiv(columns[0], t.type(LANES))
            vectors = transpose_square(builder, [given.read(t, f) for f in columns])
            columns_left = builder.sitofp(builder.sub(given.shape[1], columns[0]), FLOAT)
            is_inside = builder.fcmp_ordered("<", VECTOR(list(range(LANES))), as_vector(builder, columns_left))
            for lane, vector in enumerate(vectors):
                masked = builder.select(is_inside, vector, VECTOR(None))  # lanes past the width get zeros
                builder.store(masked, result.address(square, t, t.type(lane)))

    return types.void(transposed, x), write


def _add_over_records(_: Any, out: Any, transposed: Any, x: Any) -> Any:
    def write(context: Any, builder: Any, signature: Any, values: Any) -> None:
        result, first, second = _arrays(context, builder, signature.args, values)

        with (
            result.spans(0, 2) as rows,
            result.spans(1, _GRADIENT_COLUMNS) as columns,
            _block(builder, result, [result], rows, columns) as add,
            _plain_loop(builder, second.shape[0]) as t,
        ):
            lefts = [first.address(i, t, t.type(0)) for i in rows]
            rights = [builder.bitcast(second.address(t, j), FLOAT.as_pointer()) for j in columns]
            with _plain_loop(builder, t.type(LANES)) as lane:
                of_rows = [builder.load(builder.gep(start, [lane])) for start in lefts]
                of_columns = [builder.load(builder.gep(start, [lane])) for start in rights]
                add(of_rows, of_columns)

    return types.void(out, transposed, x), write


def _product(_: Any, out: Any, left: Any, right: Any, addends: Any) -> Any:
    if right.dtype == lanes:
        return _in_blocks(out, left, right, addends, (ROWS, _COLUMNS))
    return _in_blocks(out, left, right, addends, (TALL_ROWS, _COLUMNS), (2, _COLUMNS))


def _row_product(_: Any, out: Any, left: Any, right: Any, addends: Any) -> Any:
    return _in_blocks(out, left, right, addends, (1, 2 * _COLUMNS))


def _wide_product(_: Any, out: Any, left: Any, right: Any, addends: Any) -> Any:
    return _in_blocks(out, left, right, addends, (2, _GRADIENT_COLUMNS))


product = intrinsic(_product)
"""`product(out, left, right, addends)` sets `out = left @ right + sum(addends)`. `out` may be among the addends."""

row_product = intrinsic(_row_product)
"""`product` for a result of one row."""

wide_product = intrinsic(_wide_product)
"""`product` for a result of few rows and many columns."""

transpose = intrinsic(_transpose)
"""`transpose(out, x)` turns x (T, W), whose lanes are records, into (W / lanes, T, records), with lanes along W."""

add_over_records = intrinsic(_add_over_records)
"""`add_over_records(out, transposed_x, y)` adds `x.T @ y` of all records to out (W / lanes, N), for y (T, N)."""
