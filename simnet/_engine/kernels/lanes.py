"""A vector of 64 numbers that kernels can hold in registers.

Numba keeps an array accumulator in memory, which costs a load and a store for every
addition. These operations are generic LLVM IR, which LLVM lowers for whatever processor it
runs on. None checks bounds.

x86 moves between a word's bits and a vector's lanes in an instruction or two. ARM has no such
instructions, and LLVM would go bit by bit, so there those moves are spelled out.
"""

from __future__ import annotations

import platform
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
_IS_ARM = platform.machine().lower() in ("arm64", "aarch64")
_BYTE = ir.IntType(8)
_INDEX = ir.IntType(32)
_WORD = ir.IntType(LANES)


def blank(size: int, dtype: DTypeLike) -> Array:
    """An unfilled array that starts on a cache line, so that no vector load straddles two."""
    spare = np.empty(size + LANES, dtype)
    address = spare.__array_interface__["data"][0]
    skip = -address % 64 // spare.itemsize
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


def _shuffled(builder: Any, vector: Any, positions: list[int]) -> Any:
    """A vector of the elements at these positions."""
    order = ir.VectorType(_INDEX, len(positions))(positions)
    return builder.shuffle_vector(vector, vector.type(ir.Undefined), order)


def _repeated(builder: Any, scalar: Any) -> Any:
    unset = ir.VectorType(scalar.type, LANES)(ir.Undefined)
    return _shuffled(builder, builder.insert_element(unset, scalar, _INDEX(0)), [0] * LANES)


def _lanes_of(builder: Any, word: Any, width: int) -> Any:
    """A word's bits as 64 truth values, to choose among numbers of `width` bits."""
    if not _IS_ARM:
        return builder.bitcast(word, ir.VectorType(ir.IntType(1), LANES))
    # Each lane gets the piece of the word that holds its bit, and tests that bit. Pieces of more
    # than 16 bits would need more constants than there are registers.
    width = min(width, 16)
    piece = ir.IntType(width)
    pieces = builder.bitcast(word, ir.VectorType(piece, LANES // width))
    spread = _shuffled(builder, pieces, [lane // width for lane in range(LANES)])
    own_bit = spread.type([1 << lane % width for lane in range(LANES)])
    return builder.icmp_unsigned("!=", builder.and_(spread, own_bit), spread.type(None))


def _word_of(builder: Any, truths: Any) -> Any:
    """64 truth values as the bits of a word."""
    if not _IS_ARM:
        return builder.bitcast(truths, _WORD)
    # Each lane becomes a byte with its own bit. Adding neighbours three times packs eight in one.
    in_bytes = ir.VectorType(_BYTE, LANES)
    own_bit = in_bytes([1 << lane % 8 for lane in range(LANES)])
    packed = builder.and_(builder.sext(truths, in_bytes), own_bit)
    for count in (64, 32, 16):
        even = _shuffled(builder, packed, list(range(0, count, 2)))
        odd = _shuffled(builder, packed, list(range(1, count, 2)))
        packed = builder.add(even, odd)
    return builder.bitcast(packed, _WORD)


def _twice_as_wide(builder: Any, vector: Any) -> Any:
    """Unsigned integers with zeros put between them, which ARM does in one step."""
    in_turns = [position for lane in range(LANES) for position in (lane, LANES + lane)]
    order = ir.VectorType(_INDEX, 2 * LANES)(in_turns)
    spaced = builder.shuffle_vector(vector, vector.type(None), order)
    return builder.bitcast(spaced, ir.VectorType(ir.IntType(2 * vector.type.element.width), LANES))


def _compared(builder: Any, dtype: Any, relation: str, first: Any, second: Any) -> Any:
    if isinstance(dtype, types.Float):
        return builder.fcmp_ordered(relation, first, second)
    compare = builder.icmp_signed if dtype.signed else builder.icmp_unsigned
    return compare(relation, first, second)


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
        chosen = _lanes_of(builder, arguments[1], total.dtype.bitwidth)
        add = builder.add if isinstance(total.dtype, types.Integer) else builder.fadd
        amounts = _repeated(builder, arguments[2])
        if _IS_ARM:  # it cannot add to some lanes only, but it can add 0 to the others
            return add(arguments[0], builder.select(chosen, amounts, amounts.type(None)))
        return builder.select(chosen, add(arguments[0], amounts), arguments[0])

    return total(total, types.uint64, total.dtype), build


@_operation
def widen(_: Any, lanes: Any) -> Any:
    """Bytes as double-precision floats."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        doubles = context.get_value_type(signature.return_type)
        if not _IS_ARM:
            return builder.uitofp(arguments[0], doubles)
        halves = _twice_as_wide(builder, arguments[0])
        return builder.uitofp(_twice_as_wide(builder, halves), doubles)

    return _Lanes(types.float64)(lanes), build


@_operation
def times(_: Any, narrow: Any, wide: Any) -> Any:
    """The products of unsigned integers, in the wider type of the second."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.mul(builder.zext(arguments[0], arguments[1].type), arguments[1])

    return wide(narrow, wide), build


@_operation
def larger(_: Any, first: Any, second: Any) -> Any:
    """The larger of the two in each lane. Where the first is NaN, it is the second."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if _IS_ARM and isinstance(first.dtype, types.Float):  # one instruction, not two
            kind = ir.FunctionType(arguments[0].type, [arguments[0].type] * 2)
            name = f"llvm.maxnum.v{LANES}f{first.dtype.bitwidth}"
            return builder.call(
                cgutils.get_or_insert_function(builder.module, kind, name), arguments
            )
        return builder.select(_compared(builder, first.dtype, ">", *arguments), *arguments)

    return first(first, first), build


@_operation
def at_least(_: Any, lanes: Any, floor: Any) -> Any:
    """A word with one bit set for each lane that reaches `floor`."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        floors = _repeated(builder, arguments[1])
        return _word_of(builder, _compared(builder, lanes.dtype, ">=", arguments[0], floors))

    return types.uint64(lanes, lanes.dtype), build


@_operation
def count_bits(_: Any, bits: Any) -> Any:
    """How many bits of a word are set."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.uint64), build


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
        return _word_of(builder, differs)

    return types.uint64(lanes), build


@_operation
def pop_lowest(_: Any, bits: Any) -> Any:
    """The position of the lowest set bit (64 if there is none), and the word without it."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        word = arguments[0]
        position = builder.cttz(word, cgutils.false_bit)
        rest = builder.and_(word, builder.sub(word, word.type(1)))
        return context.make_tuple(builder, signature.return_type, [position, rest])

    return types.Tuple([types.int64, types.uint64])(types.uint64), build
