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

# Numba may be set to compile for another processor than this one, or for none.
_IS_FOR_HOST = not (numba.config.CPU_NAME or numba.config.CPU_FEATURES or numba.config.DISABLE_JIT)
HAS_INT16 = bool(
    torch.backends.cpu.get_cpu_capability() == "AVX2" and numba.config.ENABLE_AVX and _IS_FOR_HOST
)
"""It has not been tried with AVX-512, where floats have registers twice as wide as these."""

# The result is made a tile at a time. Its sums fill 10 of the 16 registers; with more, some spill.
_ROWS, _COLUMNS, _LANES = 5, 16, 8
_LENGTH = 2**15 - 1  # of each row, once it is scaled
_CACHED = 2**17  # values of the input at a time, which stay in the second-level cache

Array = np.ndarray


class Int16Matrix:
    """A linear layer's weight, [outputs, inputs], and its bias.

    The weight is kept in panels, one for each tile's columns, in the order in which it is read.
    """

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        self._outputs, self._inputs = weight.shape
        panels, pairs = -(-self._outputs // _COLUMNS), -(-self._inputs // 2)
        self._panels = np.empty((panels, pairs, _COLUMNS), np.int32)
        self._scales, self._bias = np.zeros((2, panels * _COLUMNS), np.float32)
        self._bias[: self._outputs] = 0 if bias is None else bias.numpy()
        _pack(weight.contiguous().numpy(), self._panels, self._scales)

    def __call__(self, x: Tensor) -> Tensor:
        if x.shape[-1] != self._inputs:  # the kernels check no bounds
            raise ValueError(f"The input must be {self._inputs} wide, not {x.shape[-1]}.")
        return _WithGradient.apply(x, self) if x.requires_grad else self.times(x)

    def times(self, x: Tensor) -> Tensor:
        rows = x.detach().float().reshape(-1, self._inputs).contiguous().numpy()
        padded = -(-len(rows) // _ROWS) * _ROWS
        rounded = np.empty((padded, self._panels.shape[1]), np.int32)
        scales = np.empty(padded, np.float32)
        out = torch.empty(padded, len(self._scales), dtype=torch.float32)
        _multiply(rows, rounded, scales, self._panels, self._scales, self._bias, out.numpy())
        return out[: len(rows), : self._outputs].reshape(*x.shape[:-1], self._outputs)

    def widened(self) -> Tensor:
        pairs = torch.from_numpy(self._panels).transpose(1, 2).flatten(0, 1).contiguous()
        weight = pairs.view(torch.int16) * torch.from_numpy(self._scales)[:, None]
        return weight[: self._outputs, : self._inputs]


class _WithGradient(torch.autograd.Function):
    """For the input only, so that an adapter can be trained through the weights."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, matrix: Int16Matrix) -> Tensor:
        ctx.matrix = matrix
        return matrix.times(x)

    @staticmethod
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor, None]:
        return d_out @ ctx.matrix.widened(), None


@compiled
def _round(rows: Array, row: int, pairs: Array) -> float:
    """Fills `pairs`, and returns the scale. A row past the end is 0, and a NaN spoils the scale."""
    out = pairs.view(np.int16)
    if row >= len(rows):
        out[:] = 0
        return 0.0
    values, squares = rows[row], 1e-60  # in float64, so that the order of the sum does not show
    for i in range(len(values)):
        squares += np.float64(values[i]) ** 2
    inverse = np.float32(_LENGTH / np.sqrt(squares))
    out[-1] = 0  # an odd width leaves half a pair over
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
