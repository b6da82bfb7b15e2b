"""A vector of 64 numbers that kernels can hold in registers.

Numba keeps an array accumulator in memory, which costs a load and a store for every
addition. These operations are generic LLVM IR, which LLVM lowers for whatever processor it
runs on. None checks bounds.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model
from numpy.typing import DTypeLike

from simnet._typing import Array

LANES = 64


def blank(size: int, dtype: DTypeLike) -> Array:
    """An unfilled array that starts on a cache line, so that no vector load straddles two."""
    spare = np.empty(size + LANES, dtype)
    skip = -spare.__array_interface__["data"][0] % 64 // spare.itemsize
    return spare[skip : skip + size]


class _Lanes(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes: _Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, LANES))


def _operation(definition: Callable[..., Any]) -> Callable[..., Any]:
    return cast(Callable[..., Any], intrinsic(definition))


def _address(context: Any, builder: Any, array_type: Any, array: Any, offset: Any) -> Any:
    start = context.make_array(array_type)(context, builder, array).data
    vector = context.get_value_type(_Lanes(array_type.dtype))
    return builder.bitcast(builder.gep(start, [offset]), vector.as_pointer())


def _repeated(builder: Any, scalar: Any) -> Any:
    blank = ir.Constant(ir.VectorType(scalar.type, LANES), ir.Undefined)
    first = builder.insert_element(blank, scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, blank, ir.VectorType(ir.IntType(32), LANES)(None))


@_operation
def zeros(_: Any, like: Any) -> Any:
    """Zeros of the element type of the array `like`."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return context.get_value_type(signature.return_type)(None)

    return _Lanes(like.dtype)(like), build


@_operation
def load(_: Any, array: Any, offset: Any) -> Any:
    """``array[offset : offset + 64]``."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, array, *arguments), align=1)

    return _Lanes(array.dtype)(array, types.int64), build


@_operation
def store(_: Any, array: Any, offset: Any, lanes: Any) -> Any:
    """``array[offset : offset + 64] = lanes``."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, array, *arguments[:2]), align=1)

    return types.void(array, types.int64, _Lanes(array.dtype)), build


@_operation
def add_scaled(_: Any, total: Any, factor: Any, lanes: Any) -> Any:
    """``total + factor * lanes``."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        product = builder.fmul(_repeated(builder, arguments[1]), arguments[2], flags=["contract"])
        return builder.fadd(arguments[0], product, flags=["contract"])

    return total(total, total.dtype, total), build


@_operation
def add_where(_: Any, total: Any, bits: Any, amount: Any) -> Any:
    """`total`, with `amount` added to each lane whose bit is set."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        chosen = builder.bitcast(arguments[1], ir.VectorType(ir.IntType(1), LANES))
        add = builder.add if isinstance(total.dtype, types.Integer) else builder.fadd
        added = add(arguments[0], _repeated(builder, arguments[2]))
        return builder.select(chosen, added, arguments[0])

    return total(total, types.uint64, total.dtype), build


@_operation
def widen(_: Any, lanes: Any) -> Any:
    """Unsigned integers as double-precision floats."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.uitofp(arguments[0], context.get_value_type(signature.return_type))

    return _Lanes(types.float64)(lanes), build


@_operation
def larger(_: Any, first: Any, second: Any) -> Any:
    """The larger of the two in each lane."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *arguments), *arguments)

    return first(first, first), build


@_operation
def at_least(_: Any, lanes: Any, floor: Any) -> Any:
    """A word with one bit set for each lane that reaches `floor`."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        reached = builder.fcmp_ordered(">=", arguments[0], _repeated(builder, arguments[1]))
        return builder.bitcast(reached, ir.IntType(LANES))

    return types.uint64(lanes, lanes.dtype), build


@_operation
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    """Start to bring ``array[offset]`` into the cache. Any offset is safe."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = builder.bitcast(_address(context, builder, array, *arguments), cgutils.voidptr_t)
        hints = [ir.IntType(32)(hint) for hint in (0, 3, 1)]  # to read, to keep, as data
        kind = ir.FunctionType(ir.VoidType(), [part.type for part in (address, *hints)])
        function = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
        builder.call(function, [address, *hints])

    return types.void(array, types.int64), build


@_operation
def nonzero(_: Any, lanes: Any) -> Any:
    """A word with one bit set for each lane that is not 0."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        differs = builder.fcmp_unordered("!=", arguments[0], arguments[0].type(None))
        return builder.bitcast(differs, ir.IntType(LANES))

    return types.uint64(lanes), build


@_operation
def pop_lowest(_: Any, bits: Any) -> Any:
    """The position of the lowest set bit, and the word without it."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        word = arguments[0]
        position = builder.cttz(word, ir.IntType(1)(1))
        rest = builder.and_(word, builder.sub(word, word.type(1)))
        return context.make_tuple(builder, signature.return_type, [position, rest])

    return types.Tuple([types.int64, types.uint64])(types.uint64), build
