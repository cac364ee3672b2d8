"""Vectors of float32 for kernels, as LLVM's portable vector types.

A *vector* holds `LANES` numbers, one register's worth. A *tile* is four vectors end to end, which
LLVM keeps in four registers. `+ - * /` work lane by lane, and `a * b + c` is one fused
instruction. A scalar operand is repeated across the lanes, and a vector across a tile.
A tile of *bytes* fills the same four registers with `BYTES` small whole numbers.

Arrays are C-contiguous, of the vector's type. An index is a tuple, and indices left off its end
are 0. Nothing here checks bounds: callers pad their arrays with `padded`.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.extending import (
    intrinsic,
    lower_builtin,
    models,
    register_jitable,
    register_model,
    type_callable,
)

from rankwise.core.types import Singles


def _register_lanes() -> int:
    named = config.CPU_FEATURES
    features = binding.get_host_cpu_features().flatten() if named is None else named
    return 16 if "+avx512f" in features else 8 if "+avx2" in features else 4


LANES = _register_lanes()
TILE = 4
BYTES = 4 * TILE * LANES

_FLOAT, _INT, _BYTE = ir.FloatType(), ir.IntType(32), ir.IntType(8)


def padded(size: int, multiple: int) -> int:
    return -(-size // multiple) * multiple


def aligned(size: int, allocate: Callable[..., Singles]) -> Singles:
    """Allocate numbers that start on a cache line, so that no vector straddles two."""
    spare = allocate(size + 16, np.float32)
    start = -np.int64(spare.ctypes.data) % 64 // 4
    return spare[start : start + size]


def aligned_zeros(*shape: int) -> Singles:
    return aligned(math.prod(shape), np.zeros).reshape(shape)


# Kernels may call these too.
register_jitable(padded)
register_jitable(aligned)


class _Vector(types.Type):  # type: ignore[misc]
    def __init__(self, width: int, of_bytes: bool = False) -> None:
        self.width, self.of_bytes = width, of_bytes
        super().__init__(f"{'int8' if of_bytes else 'float32'}x{width}")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: _Vector) -> None:
        element = _BYTE if vector.of_bytes else _FLOAT
        super().__init__(manager, vector, ir.VectorType(element, vector.width))


def _address(context: Any, builder: Any, kinds: Any, values: Any, pointee: Any) -> Any:
    """Point at array[index], given (array, index) as Numba types and as LLVM values."""
    array = context.make_array(kinds[0])(context, builder, values[0])
    parts = zip(cgutils.unpack_tuple(builder, values[1]), kinds[1], strict=True)
    index = [context.cast(builder, value, kind, types.intp) for value, kind in parts]
    index += [context.get_constant(types.intp, 0)] * (kinds[0].ndim - len(index))
    element = cgutils.get_item_pointer(context, builder, kinds[0], array, index)
    return builder.bitcast(element, pointee.as_pointer())


def _shuffle(builder: Any, left: Any, right: Any, lanes: Any) -> Any:
    lanes = list(lanes)
    return builder.shuffle_vector(left, right, ir.Constant(ir.VectorType(_INT, len(lanes)), lanes))


def _join(builder: Any, parts: list[Any]) -> Any:
    if len(parts) == 1:
        return parts[0]
    left, right = _join(builder, parts[: len(parts) // 2]), _join(builder, parts[len(parts) // 2 :])
    return _shuffle(builder, left, right, range(2 * left.type.count))


def _widen(context: Any, builder: Any, value: Any, kind: Any, width: int) -> Any:
    if not isinstance(kind, _Vector):
        scalar = context.cast(builder, value, kind, types.float32)
        value = builder.insert_element(ir.VectorType(_FLOAT, 1)(None), scalar, _INT(0))
    return _shuffle(builder, value, value, (lane % value.type.count for lane in range(width)))


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    shape = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, shape, name), arguments)


def _loader(width: int, of_bytes: bool = False) -> Any:
    def load(typing: Any, array: Any, index: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            vector = context.get_value_type(signature.return_type)
            return builder.load(_address(context, builder, signature.args, values, vector), align=1)

        return _Vector(width, of_bytes)(array, index), emit

    return intrinsic(load)


def _zero(width: int, of_bytes: bool = False) -> Any:
    def zero(typing: Any) -> Any:
        vector = _Vector(width, of_bytes)
        return vector(), lambda context, *_: context.get_value_type(vector)(None)

    return intrinsic(zero)


load, load_tile, load_bytes = _loader(LANES), _loader(TILE * LANES), _loader(BYTES, True)
zero, zero_tile, zero_bytes = _zero(LANES), _zero(TILE * LANES), _zero(BYTES, True)
_operation: Callable[[Callable[..., Any]], Any] = intrinsic


@_operation
def store(typing: Any, array: Any, index: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        at = _address(context, builder, signature.args, values, values[2].type)
        builder.store(values[2], at, align=1)

    return types.void(array, index, vector), emit


@_operation
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Start bringing this element's cache line in."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        at = _address(context, builder, signature.args, values, ir.IntType(8))
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), at, _INT(0), _INT(3), _INT(1))

    return types.void(array, index), emit


@_operation
def gather_tile(typing: Any, matrix: Any, rows: Any, step: Any, column: Any) -> Any:
    """Return four columns of the rows named in `rows[step]`, with one row in each lane."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pair = types.UniTuple(types.intp, 2)
        at_step, at_column = (
            context.cast(builder, values[i], signature.args[i], types.intp) for i in (2, 3)
        )

        def read(kind: Any, array: Any, first: Any, second: Any, pointee: Any) -> Any:
            index = context.make_tuple(builder, pair, [first, second])
            at = _address(context, builder, (kind, pair), (array, index), pointee)
            return builder.load(at, align=4)

        fours = []
        for lane in range(LANES):
            row = read(rows, values[1], at_step, at_step.type(lane), _INT)
            row = builder.sext(row, at_step.type)
            fours.append(read(matrix, values[0], row, at_column, ir.VectorType(_FLOAT, 4)))

        def interleave(left: Any, right: Any, pattern: list[int]) -> Any:
            lanes = (g + p % 4 + p // 4 * LANES for g in range(0, LANES, 4) for p in pattern)
            return _shuffle(builder, left, right, lanes)

        # A 4 × 4 transpose inside each group of four lanes, which every processor does cheaply.
        a, b, c, d = (_join(builder, fours[i::4]) for i in range(4))
        columns = [
            interleave(interleave(a, b, half), interleave(c, d, half), pairs)
            for half in ([0, 4, 1, 5], [2, 6, 3, 7])
            for pairs in ([0, 1, 4, 5], [2, 3, 6, 7])
        ]
        return _join(builder, columns)

    return _Vector(TILE * LANES)(matrix, rows, step, column), emit


@_operation
def total(typing: Any, vector: Any) -> Any:
    """Return the sum of the lanes."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        value = values[0]
        while (half := value.type.count // 2) > 0:
            low, high = (_shuffle(builder, value, value, range(i, i + half)) for i in (0, half))
            value = builder.fadd(low, high)
        return builder.extract_element(value, _INT(0))

    return types.float32(vector), emit


@_operation
def sqrt(typing: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _call(builder, f"llvm.sqrt.v{vector.width}f32", values[0].type, values[0])

    return vector(vector), emit


@_operation
def maximum(typing: Any, left: Any, right: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *values), *values)

    return left(left, right), emit


def _by_register(builder: Any, tiles: list[Any], operation: Callable[..., Any]) -> Any:
    """LLVM would pack a whole tile's comparisons into fewer registers, and then unpack them."""
    width = tiles[0].type.count // TILE
    quarters = [range(first, first + width) for first in range(0, TILE * width, width)]
    parts = [operation(*(_shuffle(builder, t, t, lanes) for t in tiles)) for lanes in quarters]
    return _join(builder, parts)


@_operation
def count_above(typing: Any, tile: Any, bounds: Any, first: Any, last: Any, out: Any) -> Any:
    """Write to the int8 `out` how many of bounds[first:last] each lane passes. NaN passes all."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        start, stop = (
            context.cast(builder, values[i], signature.args[i], types.intp) for i in (2, 3)
        )
        counts = cgutils.alloca_once(builder, ir.VectorType(_INT, tile.width), zfill=True)
        array = context.make_array(bounds)(context, builder, values[1])
        with cgutils.for_range(builder, stop, start) as loop:
            bound = builder.load(builder.gep(array.data, [loop.index]))
            bound = _widen(context, builder, bound, types.float32, LANES)

            def added(count: Any, x: Any) -> Any:
                above = builder.fcmp_unordered(">", x, bound)
                return builder.add(count, builder.zext(above, count.type))

            builder.store(_by_register(builder, [builder.load(counts), values[0]], added), counts)
        small = builder.trunc(builder.load(counts), ir.VectorType(_BYTE, tile.width))
        target = context.make_array(out)(context, builder, values[4]).data
        builder.store(small, builder.bitcast(target, small.type.as_pointer()), align=1)

    return types.void(tile, bounds, first, last, out), emit


@_operation
def relabel(typing: Any, labels: Any, old: Any, new: Any, bins: Any, bound: Any) -> Any:
    """Return a tile of bytes with `new` for `old` in the lanes whose bin is above the bound."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def repeated(byte: Any) -> Any:
            single = builder.insert_element(ir.VectorType(_BYTE, 1)(None), byte, _INT(0))
            return _shuffle(builder, single, single, [0] * (BYTES // TILE))

        was, becomes, most = (repeated(values[i]) for i in (1, 2, 4))

        def moved(label: Any, own: Any) -> Any:
            tests = builder.icmp_signed("==", label, was), builder.icmp_signed(">", own, most)
            return builder.select(builder.and_(*tests), becomes, label)

        return _by_register(builder, [values[0], values[3]], moved)

    return labels(labels, types.uint8, types.uint8, bins, types.int8), emit


@_operation
def lanes_at_least(typing: Any, vector: Any, bound: Any) -> Any:
    """Return an integer with one bit set for each lane that reaches the bound."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bounds = _widen(context, builder, values[1], bound, vector.width)
        reached = builder.fcmp_ordered(">=", values[0], bounds)
        return builder.zext(builder.bitcast(reached, ir.IntType(vector.width)), ir.IntType(64))

    return types.int64(vector, bound), emit


@_operation
def lowest_bit(typing: Any, bits: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.cttz(values[0], cgutils.true_bit)

    return bits(bits), emit


def _define_arithmetic(function: Any, instruction: str) -> None:
    def widest(left: Any, right: Any) -> Any:
        vectors = [kind for kind in (left, right) if isinstance(kind, _Vector)]
        return max(vectors, key=lambda vector: vector.width, default=None)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = [
            _widen(context, builder, value, kind, signature.return_type.width)
            for value, kind in zip(values, signature.args, strict=True)
        ]
        return getattr(builder, instruction)(*operands, flags=["contract"])

    type_callable(function)(lambda context: widest)
    for kinds in [(_Vector, _Vector), (_Vector, types.Number), (types.Number, _Vector)]:
        lower_builtin(function, *kinds)(emit)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define_arithmetic(getattr(operator, _name), _instruction)
    _define_arithmetic(getattr(operator, f"i{_name}"), _instruction)
