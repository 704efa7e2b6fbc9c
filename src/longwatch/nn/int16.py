"""Matrix products in 16-bit integers, which AVX2 multiplies faster than floats.

Each row of both factors is scaled to a length that keeps its values within 16 bits and, by the
Cauchy–Schwarz inequality, every sum within 32. So nothing is calibrated or clipped, and the error
is about that of float16.
"""

from typing import Any

import numba
import numpy as np
import torch
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from torch import Tensor

from longwatch.nn.threads import Threaded, compiled

# A tile's sums fill 10 of the 16 registers; with more, some spill. A panel is its columns' weights.
_ROWS, _COLUMNS, _LANES = 5, 16, 8
_LENGTH = 32767
_CACHED = 2**17  # values of the input at a time, which stay in the second-level cache

Array = np.ndarray


class Int16Matrix:
    """A linear layer's weight, [outputs, inputs], and its bias."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        self._outputs, inputs = weight.shape
        panels, pairs = -(-self._outputs // _COLUMNS), -(-inputs // 2)
        self._panels = np.empty((panels, pairs, _COLUMNS), np.int32)
        self._scales, self._bias = np.zeros((2, panels * _COLUMNS), np.float32)
        self._bias[: self._outputs] = 0 if bias is None else bias.numpy()
        _pack(weight.contiguous().numpy(), self._panels, self._scales)

    def __call__(self, x: Tensor) -> Tensor:
        rows = x.reshape(-1, x.shape[-1]).contiguous().numpy()
        padded = -(-len(rows) // _ROWS) * _ROWS
        rounded = torch.empty(padded, self._panels.shape[1], dtype=torch.int32).numpy()
        scales, out = np.empty(padded, np.float32), torch.empty(padded, len(self._scales))
        _multiply(rows, rounded, scales, self._panels, self._scales, self._bias, out.numpy())
        return out[: len(rows), : self._outputs].reshape(*x.shape[:-1], self._outputs)


@compiled
def _round(rows: Array, row: int, pairs: Array) -> float:
    """Fills `pairs`, and returns the scale. A row past the end is 0, and a NaN spoils the scale."""
    out = pairs.view(np.int16)
    if row >= len(rows):
        out[:] = 0
        return 0.0
    values, squares = rows[row], np.float32(1e-30)
    for i in range(len(values)):
        squares += values[i] * values[i]
    inverse, out[-1] = np.float32(_LENGTH / np.sqrt(squares)), 0
    for i in range(len(values)):
        out[i] = np.int16(np.int32(np.rint(values[i] * inverse)))
    return np.sqrt(squares) / _LENGTH


@intrinsic
def _tile(_: Any, rows: Any, panel: Any, sums: Any) -> Any:
    """sums[r, c] = Σ rows[r, k] · panel[k, c], where each value is a pair of 16-bit integers."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        given = zip(signature.args, values, strict=True)
        rows, panel, sums = (context.make_array(t)(context, builder, value) for t, value in given)
        depth, index = cgutils.unpack_tuple(builder, panel.shape)[0], cgutils.intp_t
        wholes, pairs = (
            ir.VectorType(ir.IntType(32), _LANES),
            ir.VectorType(ir.IntType(16), 2 * _LANES),
        )
        kind = ir.FunctionType(wholes, [pairs, pairs])
        multiply = cgutils.get_or_insert_function(builder.module, kind, "llvm.x86.avx2.pmadd.wd")
        across = _COLUMNS // _LANES
        totals = [cgutils.alloca_once_value(builder, wholes(None)) for _ in range(_ROWS * across)]

        def lanes(array: Any, number: Any, kind: Any) -> Any:
            return builder.gep(
                builder.bitcast(array.data, kind.as_pointer()), [number], source_etype=kind
            )

        with cgutils.for_range(builder, depth) as loop:
            first = builder.mul(loop.index, index(across))
            places = (lanes(panel, builder.add(first, index(n)), pairs) for n in range(across))
            weights = [builder.load(each, align=4, typ=pairs) for each in places]
            for row in range(_ROWS):
                place = builder.add(builder.mul(depth, index(row)), loop.index)
                pair = builder.load(builder.gep(rows.data, [place]))
                pair = builder.insert_element(wholes(None), pair, cgutils.int32_t(0))
                pair = builder.bitcast(builder.shuffle_vector(pair, pair, wholes(None)), pairs)
                for total, weight in zip(totals[row * across :], weights, strict=False):
                    product = builder.call(multiply, [pair, weight])
                    builder.store(builder.add(builder.load(total), product), total)
        for number, total in enumerate(totals):
            builder.store(builder.load(total), lanes(sums, index(number), wholes), align=4)

    return types.void(rows, panel, sums), emit


@compiled
def _through_panel(
    rows: Array, row_scales: Array, panel: Array, scales: Array, bias: Array, out: Array, first: int
) -> None:
    sums = np.empty((_ROWS, _COLUMNS), np.int32)
    for top in range(0, len(rows), _ROWS):
        _tile(rows[top : top + _ROWS], panel, sums)
        for row in range(_ROWS):
            scale = row_scales[top + row]
            for n in range(_COLUMNS):
                column = np.uint64(first + n)
                out[np.uint64(top + row), column] = (
                    np.float32(sums[row, n]) * scale * scales[column] + bias[column]
                )


@compiled
def _pack_panel(weight: Array, panel: Array, scales: Array, first: int) -> None:
    rows = np.empty((_COLUMNS, len(panel)), np.int32)
    for n in range(_COLUMNS):
        scales[first + n] = _round(weight, first + n, rows[n])
    for k in range(len(panel)):
        for n in range(_COLUMNS):
            panel[k, n] = rows[n, k]


@Threaded
def _pack(weight: Array, panels: Array, scales: Array) -> None:
    for n in numba.prange(len(panels)):
        _pack_panel(weight, panels[n], scales, np.int64(n) * _COLUMNS)


@Threaded
def _multiply(
    x: Array, rows: Array, row_scales: Array, panels: Array, scales: Array, bias: Array, out: Array
) -> None:
    for row in numba.prange(len(rows)):
        row_scales[row] = _round(x, np.int64(row), rows[row])
    height = max(_CACHED // (2 * rows.shape[1] * _ROWS), 1) * _ROWS
    for top in range(0, len(rows), height):
        some, own_scales, own_out = rows[top : top + height], row_scales[top:], out[top:]
        for n in numba.prange(len(panels)):
            first = np.int64(n) * _COLUMNS
            _through_panel(some, own_scales, panels[n], scales, bias, own_out, first)
