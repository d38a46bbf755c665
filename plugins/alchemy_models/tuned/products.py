"""Matrix products, in which the result and the left matrix hold lanes, and the right one lanes or plain floats.

A product is worked out in small blocks whose sums stay in registers. A float on the right, such as a weight, counts for
every lane. A weight's gradient is a sum over the records, and adding up lanes is slow: so there one matrix is first
transposed, to have neighbouring features in its lanes.

Kernels call the names at the end of this file. The rest writes the LLVM code of those, as a kernel is compiled.
"""

import functools
import itertools
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from alchemy_models.tuned.lanes import (
    CACHE_LINE,
    FLOAT,
    LANES,
    REGISTERS,
    VECTOR,
    as_vector,
    call_llvm,
    transpose_square,
)

Shapes: TypeAlias = list[tuple[int, int]]
"""The rows and columns of blocks, from the tallest."""

# A block's sums and one column of the left matrix must fit in the registers. Blocks with weights can be taller.
ROWS = 4 if REGISTERS > 16 else 3
TALL_ROWS = 6 if REGISTERS > 16 else 3
_TALL_SHAPES = [(TALL_ROWS, 4), (5, 4), (2, 4)] if REGISTERS > 16 else [(TALL_ROWS, 4), (2, 4)]
_WIDE_SHAPES = [(4, 4), (2, 8)] if REGISTERS > 16 else [(2, 6)]  # a square needs the fewest loads for its sums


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
            yield [_smaller(builder, index, last) for index in indices]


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


class _Prefetcher:
    """Writes the code that brings a table's rows into the cache, a little in each round of a product's inner loop."""

    def __init__(self, table: _Array, multiplications: Any) -> None:
        builder = table.builder
        self.builder = builder
        row_bytes = builder.extract_value(table.array.strides, 0)
        self.size = builder.mul(table.shape[0], row_bytes)
        self.multiplications = builder.add(multiplications, multiplications.type(1))  # never 0, as it is a divisor
        self.cursor = cgutils.alloca_once_value(builder, builder.bitcast(table.array.data, cgutils.voidptr_t))

    def pace(self, per_round: int) -> None:
        """Spread the table over the whole product, whose rounds have this many multiplications."""
        builder = self.builder
        number = self.size.type
        even = builder.udiv(builder.mul(self.size, number(per_round)), self.multiplications)
        self.step = _smaller(builder, builder.add(even, number(1)), number(CACHE_LINE))

    def advance(self) -> None:
        address = self.builder.load(self.cursor)
        _prefetch(self.builder, address)
        self.builder.store(self.builder.gep(address, [self.step]), self.cursor)


def _prefetch(builder: Any, address: Any) -> None:
    """Code that asks for a line to be brought into the second cache. Any address is harmless."""
    number = ir.IntType(32)
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, number, number, number])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch")
    to_read = number(0)
    into_second_cache = number(2)
    as_data = number(1)
    builder.call(function, [builder.bitcast(address, cgutils.voidptr_t), to_read, into_second_cache, as_data])


def _smaller(builder: Any, first: Any, second: Any) -> Any:
    return builder.select(builder.icmp_signed("<", first, second), first, second)


def _row_ranges(builder: Any, count: Any, shapes: Shapes) -> Iterator[tuple[int, int, Any, Any]]:
    """Each shape of block, with its first row and its end. It takes the rows that it fills; the last takes all."""
    start = count.type(0)
    for height, width in shapes[:-1]:
        left_over = builder.urem(builder.sub(count, start), count.type(height))
        stop = builder.sub(count, left_over)
        yield height, width, start, stop
        start = stop
    yield *shapes[-1], start, count


def _product_in(shapes: Shapes) -> Any:
    """Make a product for kernels that is worked out in blocks of these shapes."""

    def typed(_: Any, out: Any, left: Any, right: Any, addends: Any) -> Any:
        return types.void(out, left, right, addends), functools.partial(_write_product, shapes)

    return intrinsic(typed)


def _tall_product(_: Any, out: Any, left: Any, right: Any, addends: Any, soon: Any) -> Any:
    return types.void(out, left, right, addends, soon), functools.partial(_write_product, _TALL_SHAPES)


def _write_product(shapes: Shapes, context: Any, builder: Any, signature: Any, values: Any) -> None:
    """Write the code of a product. Its arguments after the addends, if there are any, are tables to prefetch."""
    kinds = signature.args
    out, left, right = _arrays(context, builder, kinds[:3], values[:3])
    addends = _arrays(context, builder, kinds[3], cgutils.unpack_tuple(builder, values[3]))
    soon = _arrays(context, builder, kinds[4:], values[4:])

    multiplications = builder.mul(builder.mul(*out.shape), left.shape[1])
    prefetchers = [_Prefetcher(table, multiplications) for table in soon]
    for height, width, start, stop in _row_ranges(builder, out.shape[0], shapes):
        for prefetcher in prefetchers:
            prefetcher.pace(height * width)
        with (
            out.spans(0, height, start, stop) as rows,
            out.spans(1, width) as columns,
            _block(builder, out, addends, rows, columns) as add,
            _plain_loop(builder, left.shape[1]) as inner,
        ):
            of_rows = [left.read(row, inner) for row in rows]
            of_columns = (right.read(inner, column) for column in columns)  # read as needed, to spare registers
            add(of_rows, of_columns)
            for prefetcher in prefetchers:
                prefetcher.advance()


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

        for height, width, start, stop in _row_ranges(builder, result.shape[0], _WIDE_SHAPES):
            with result.spans(0, height, start, stop) as rows, result.spans(1, width) as columns:
                for row, column in itertools.product(rows, columns):
                    _prefetch(builder, result.address(row, column))
                with _block(builder, result, [result], rows, columns) as add:
                    _add_each_record(add, first, second, rows, columns)

    return types.void(out, transposed, x), write


def _add_each_record(add: Any, transposed: _Array, x: _Array, rows: list[Any], columns: list[Any]) -> None:
    """Code that adds to a block of `add_over_records` what each record gives at each position."""
    builder = x.builder
    with _plain_loop(builder, x.shape[0]) as t:
        lefts = [transposed.address(i, t, t.type(0)) for i in rows]
        rights = [builder.bitcast(x.address(t, j), FLOAT.as_pointer()) for j in columns]
        for lane in map(t.type, range(LANES)):
            of_rows = [builder.load(builder.gep(start, [lane])) for start in lefts]
            of_columns = (builder.load(builder.gep(start, [lane])) for start in rights)
            add(of_rows, of_columns)


product = _product_in([(ROWS, 4)])
"""`product(out, left, right, addends)` sets `out = left @ right + sum(addends)`. `out` may be among the addends."""

tall_product = intrinsic(_tall_product)
"""`product` with weights on the right. Its fifth argument is a table to bring into the cache meanwhile."""

wide_product = _product_in(_WIDE_SHAPES)
"""`product` for a result of few rows and many columns."""

row_product = _product_in([(1, 8)])
"""`product` for a result of one row."""

transpose = intrinsic(_transpose)
"""`transpose(out, x)` turns x (T, W), whose lanes are records, into (W / lanes, T, records), with lanes along W."""

add_over_records = intrinsic(_add_over_records)
"""`add_over_records(out, transposed_x, y)` adds `x.T @ y` of all records to out (W / lanes, N), for y (T, N)."""
