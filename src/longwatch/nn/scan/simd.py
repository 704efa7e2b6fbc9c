"""Thirty-two floats as one value, inside Numba functions.

Numba vectorises a loop only when it can prove enough about it, and the scan's loops are too short
and too full of pointers for that. `Vector` is an LLVM vector, which becomes AVX2, AVX-512 or NEON
instructions on whatever machine compiles it. Arithmetic mixes vectors and scalars.
"""

import operator
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

WIDTH = 32  # more than a register holds, so that long chains of arithmetic overlap

_FLOATS, _INTS = ir.VectorType(ir.FloatType(), WIDTH), ir.VectorType(ir.IntType(32), WIDTH)


class _VectorType(types.Type):
    pass


Vector = _VectorType("Vector")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _FLOATS)


def _as_vectors(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    """Each argument as a vector: a scalar fills every lane."""

    def convert(value: Any, kind: Any) -> Any:
        if kind is Vector:
            return value
        scalar = context.cast(builder, value, kind, types.float32)
        first = builder.insert_element(_FLOATS(None), scalar, cgutils.int32_t(0))
        return builder.shuffle_vector(first, first, _INTS(None))

    return [convert(value, kind) for value, kind in zip(values, signature.args, strict=True)]


def _define(symbol: Any, instruction: str) -> None:
    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        def emit(context: Any, builder: Any, *call: Any) -> Any:
            operands = _as_vectors(context, builder, *call)
            return getattr(builder, instruction)(*operands, flags=("contract",))

        return Vector(a, b), emit

    overload(symbol, strict=False)(
        lambda a, b: (lambda a, b: apply(a, b)) if Vector in (a, b) else None
    )


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define(getattr(operator, _name), _instruction)
    _define(getattr(operator, "i" + _name), _instruction)


@intrinsic
def if_less(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """`then` where a < b, else `otherwise`, which is also what a NaN gets."""

    def emit(context: Any, builder: Any, *call: Any) -> Any:
        a, b, then, otherwise = _as_vectors(context, builder, *call)
        return builder.select(builder.fcmp_ordered("<", a, b), then, otherwise)

    return Vector(a, b, then, otherwise), emit


@intrinsic
def total(_: Any, a: Any) -> Any:
    """The sum of the lanes."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.FunctionType(ir.FloatType(), [ir.FloatType(), _FLOATS])
        name = f"llvm.vector.reduce.fadd.v{WIDTH}f32"
        reduce = cgutils.get_or_insert_function(builder.module, kind, name)
        return builder.call(reduce, [ir.FloatType()(-0.0), values[0]], fastmath=("reassoc",))

    return types.float32(a), emit


@intrinsic
def _low_bits_as_exponent(_: Any, a: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = builder.bitcast(values[0], _INTS)
        return builder.bitcast(builder.shl(bits, _INTS([23] * WIDTH)), _FLOATS)

    return Vector(a), emit


def _access(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """Read the lanes from `array[index]` on along the last axis; or, given a value, write them.

    That axis must be contiguous. Lanes past its end read as 0 and are not written. An array whose
    type says that all of it is contiguous must be a whole number of lanes wide, and is not checked.
    """
    kind, value = signature.args[0], values[2] if len(values) > 2 else None
    array = context.make_array(kind)(context, builder, values[0])
    given = zip(cgutils.unpack_tuple(builder, values[1]), signature.args[1], strict=True)
    index = [context.cast(builder, each, each_kind, types.intp) for each, each_kind in given]
    first = cgutils.get_item_pointer(context, builder, kind, array, index)
    pointer = builder.bitcast(first, _FLOATS.as_pointer())
    held = cgutils.alloca_once_value(builder, _FLOATS(None) if value is None else value)

    def copy_all() -> None:
        source, target = (pointer, held) if value is None else (held, pointer)
        builder.store(builder.load(source, align=4), target, align=4)

    def copy_some(count: Any) -> None:
        """By way of memory, so that `held` can stay in registers."""
        spare = cgutils.alloca_once(builder, _FLOATS)
        builder.store(builder.load(held), spare)
        source, target = (pointer, spare) if value is None else (spare, pointer)
        cgutils.raw_memcpy(builder, target, source, count, 4)
        builder.store(builder.load(spare), held)

    if kind.layout == "C":
        copy_all()
        return builder.load(held)
    left = builder.sub(cgutils.unpack_tuple(builder, array.shape)[-1], index[-1])
    is_whole = builder.icmp_signed(">=", left, left.type(WIDTH))
    with builder.if_else(is_whole, likely=True) as (then, otherwise):
        with then:
            copy_all()
        with otherwise:
            copy_some(left)
    return builder.load(held)


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    return Vector(array, index), _access


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    return Vector(array, index, value), _access


_inlined = numba.njit(forceinline=True)
LOG2_E = 1.4426950408889634


@_inlined
def fill(value: float) -> Any:
    return if_less(0, 0, value, value)


@_inlined
def exp2(x: Any) -> Any:
    """To 2e-7, relative; exactly 1 at 0, and 0 below float32's normal range."""
    x = if_less(x, -127, -127, x)  # in two steps, each of which becomes one instruction
    x = if_less(128, x, 128, x)
    # Adding this rounds to a whole number, and leaves it, plus float32's bias, in the low bits.
    shifter = 1.5 * 2**23 + 127
    shifted = x + shifter
    f = x - (shifted - shifter)
    tail = 0.2402224 + f * (0.05550733 + f * (0.009671513 + f * 0.001326472))
    return (1 + f * (0.693147 + f * tail)) * _low_bits_as_exponent(shifted)


@_inlined
def sigmoid(x: Any) -> Any:
    return 1 / (1 + exp2(x * -LOG2_E))


@_inlined
def silu_slope(x: Any) -> Any:
    """The derivative of x · sigmoid(x)."""
    opening = sigmoid(x)
    return opening * (1 + x * (1 - opening))


@_inlined
def softplus(x: Any) -> Any:
    """max(x, 0) + log(1 + e) with e = exp(−|x|), by the series of 2·atanh(e / (2 + e))."""
    e = exp2(if_less(x, 0, x, 0 - x) * LOG2_E)
    s = e / (2 + e)
    q = s * s
    series = 1 + q * (1 / 3 + q * (1 / 5 + q * (1 / 7 + q * (1 / 9 + q * (1 / 11 + q * (1 / 13))))))
    return if_less(x, 0, 0, x) + 2 * s * series
