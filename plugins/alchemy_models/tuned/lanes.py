"""Lanes: a number type for Numba that holds one float32 for each record of a group, and fills a vector register.

It has the usual arithmetic, in which a plain number counts for every lane. It is LLVM's own vector type, so it compiles
for any processor. To NumPy, an element of an array of lanes is opaque bytes; `floats` shows its numbers.

A function here that takes a `builder` runs while a kernel is compiled, and writes LLVM code for it.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import binding, ir
from numba.core import cgutils, types
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray

FEATURES = get_host_cpu_features() if numba.config.CPU_FEATURES is None else numba.config.CPU_FEATURES


def _registers() -> tuple[int, int]:
    """How many floats a vector register holds, and how many such registers there are."""
    if "+avx512f" in FEATURES:
        return 16, 32
    if "+avx" in FEATURES:
        return 8, 16
    if binding.get_process_triple().startswith("x86"):
        return 4, 16
    return 4, 32


LANES, REGISTERS = _registers()
FLOAT = ir.FloatType()
VECTOR = ir.VectorType(FLOAT, LANES)
_INTEGERS = ir.VectorType(ir.IntType(32), LANES)
_ELEMENT = np.dtype(f"V{4 * LANES}")
CACHE_LINE = 64


def vectors_for(count: int) -> int:
    """How many vectors it takes to hold this many floats."""
    return math.ceil(count / LANES)


def zeros(*shape: int) -> NDArray[Any]:
    """An array of lanes, aligned as vector instructions need it."""
    size = math.prod(shape) * _ELEMENT.itemsize
    memory = np.zeros(size + CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % CACHE_LINE
    return memory[start : start + size].view(_ELEMENT).reshape(shape)


def table(*shape: int) -> NDArray[Any]:
    """An array of lanes with an odd distance between rows, since rows a power of two apart evict one another."""
    *leading, columns = shape
    odd_columns = columns | 1
    return zeros(*leading, odd_columns)[..., :columns]


def side_by_side(shape: tuple[int, ...], *widths: int) -> list[NDArray[Any]]:
    """Tables of these widths that share their rows in memory, so that a prefetch of the first brings them all."""
    return np.split(table(*shape, sum(widths)), np.cumsum(widths[:-1]), axis=-1)


def floats(array: NDArray[Any]) -> NDArray[np.float32]:
    """View an array of lanes as floats, with one more axis, the last, for the lanes."""
    return array[..., None].view(np.float32)


class LanesType(types.Type):
    """Numba's type for lanes."""


lanes = LanesType("lanes")
register_model(LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, VECTOR))


def _unpacked(_: Any, array: Any) -> Any:
    result = types.Array(types.float32, array.ndim + 1, "A")

    def write(context: Any, builder: Any, _: Any, values: Any) -> Any:
        old = context.make_array(array)(context, builder, values[0])
        new = context.make_array(result)(context, builder)
        lane_count = context.get_constant(types.intp, LANES)
        float_bytes = context.get_constant(types.intp, 4)
        shape = [*cgutils.unpack_tuple(builder, old.shape), lane_count]
        strides = [*cgutils.unpack_tuple(builder, old.strides), float_bytes]
        data = builder.bitcast(old.data, FLOAT.as_pointer())
        context.populate_array(new, data=data, shape=shape, strides=strides, itemsize=float_bytes, meminfo=None)
        return new._getvalue()

    return result(array), write


unpacked = intrinsic(_unpacked)
"""In a kernel: what `floats` does outside one."""


def as_vector(builder: Any, value: Any) -> Any:
    """Code for a float32 in every lane; lanes stay as they are."""
    if value.type == VECTOR:
        return value
    single = builder.insert_element(VECTOR(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(single, single, _INTEGERS([0] * LANES))


def call_llvm(builder: Any, name: str, *vectors: Any) -> Any:
    """Code for one of LLVM's own functions, in every lane."""
    kind = ir.FunctionType(VECTOR, [VECTOR] * len(vectors))
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f32")
    return builder.call(function, vectors)


def _as_lanes(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    """Code that turns a number of any type into lanes."""
    if kind == lanes:
        return value
    return as_vector(builder, context.cast(builder, value, kind, types.float32))


def _define_binary(function: Callable[..., Any], code: Callable[..., Any]) -> None:
    """Give a function of two numbers its code for when either is lanes."""

    @type_callable(function)  # type: ignore[untyped-decorator]
    def result_type(context: Any) -> Any:
        return lambda first, second: lanes if lanes in (first, second) else None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first = _as_lanes(context, builder, values[0], signature.args[0])
        second = _as_lanes(context, builder, values[1], signature.args[1])
        return code(builder, first, second)

    for kinds in ((LanesType, LanesType), (LanesType, types.Number), (types.Number, LanesType)):
        lower_builtin(function, *kinds)(lower)


def _unary(code: Callable[[Any, Any], Any]) -> Any:
    """Make a function of one number for kernels, from the code that it has for lanes."""

    def typed(_: Any, number: Any) -> Any:
        def write(context: Any, builder: Any, _: Any, values: Any) -> Any:
            return code(builder, _as_lanes(context, builder, values[0], number))

        return lanes(number), write

    return intrinsic(typed)


def maximum(first: Any, second: Any) -> Any:
    """In a kernel: the larger in each lane."""


def equals(first: Any, second: Any) -> Any:
    """In a kernel: 1 in the lanes where the two are equal, and 0 in the others."""


def _maximum(builder: Any, first: Any, second: Any) -> Any:
    """Code for `maximum`. A NaN in `second` is kept."""
    return builder.select(builder.fcmp_ordered(">", first, second), first, second)


def _equals(builder: Any, first: Any, second: Any) -> Any:
    return builder.select(builder.fcmp_ordered("==", first, second), _constant(1), _constant(0))


def _constant(number: float) -> Any:
    return VECTOR([FLOAT(number)] * LANES)


# The polynomial of degree 5 that is nearest to 2^x between -0.5 and 0.5, highest power first. It is off by 2e-7.
_POWER_OF_TWO = (1.326472731e-3, 9.671512991e-3, 5.550733581e-2, 2.402224243e-1, 6.931470037e-1, 1.0)


def _exp2(builder: Any, power: Any) -> Any:
    """Code for 2^power, as 2^whole * 2^fraction.

    Powers are held within ±60, so that products of results are never slow subnormals.
    """
    power = _maximum(builder, _constant(-60), power)
    power = builder.select(builder.fcmp_ordered("<", _constant(60), power), _constant(60), power)

    rounder = _constant(1.5 * 2**23 + 127)  # adding it leaves the whole part, as a float's exponent, in the last bits
    rounded = builder.fadd(power, rounder)
    exponent_bits = builder.shl(builder.bitcast(rounded, _INTEGERS), _INTEGERS([23] * LANES))
    two_to_the_whole = builder.bitcast(exponent_bits, VECTOR)
    fraction = builder.fsub(power, builder.fsub(rounded, rounder))

    result = _constant(_POWER_OF_TWO[0])
    for coefficient in _POWER_OF_TWO[1:]:
        result = call_llvm(builder, "fmuladd", result, fraction, _constant(coefficient))
    return builder.fmul(result, two_to_the_whole)


def _arithmetic(instruction: str) -> Callable[[Any, Any, Any], Any]:
    """The code of an operator. LLVM may fuse a multiplication with an addition."""
    return lambda builder, first, second: getattr(builder, instruction)(first, second, flags=("contract",))


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define_binary(getattr(operator, _name), _arithmetic(_instruction))
    _define_binary(getattr(operator, f"i{_name}"), _arithmetic(_instruction))
_define_binary(maximum, _maximum)
_define_binary(equals, _equals)

broadcast = _unary(lambda builder, number: number)
"""In a kernel: a number in every lane."""
exp2 = _unary(_exp2)
log2 = _unary(lambda builder, number: call_llvm(builder, "log2", number))
sqrt = _unary(lambda builder, number: call_llvm(builder, "sqrt", number))


_BITS = [LANES >> shift for shift in range(1, LANES.bit_length())]
"""The bits of a lane's number, from the highest."""


def transpose_square(builder: Any, vectors: list[Any]) -> list[Any]:
    """Code for the transpose of a square of vectors. Each round swaps one bit of the row with that of the lane."""
    for bit in _BITS:
        lower = _INTEGERS([LANES + lane - bit if lane & bit else lane for lane in range(LANES)])
        upper = _INTEGERS([LANES + lane if lane & bit else lane + bit for lane in range(LANES)])
        swapped = []
        for row in range(LANES):
            mask = upper if row & bit else lower
            swapped.append(builder.shuffle_vector(vectors[row & ~bit], vectors[row | bit], mask))
        vectors = swapped
    return vectors


def _total(_: Any, number: Any) -> Any:
    def write(context: Any, builder: Any, _: Any, values: Any) -> Any:
        (sums,) = values
        for bit in _BITS:
            partners = _INTEGERS([lane ^ bit for lane in range(LANES)])
            sums = builder.fadd(sums, builder.shuffle_vector(sums, sums, partners))
        return builder.extract_element(sums, ir.IntType(32)(0))

    return types.float32(lanes), write


total = intrinsic(_total)
"""In a kernel: the sum over the lanes, and so over the records."""
