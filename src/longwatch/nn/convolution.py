"""Mamba's causal, depthwise convolution and its SiLU. Where it can, it fuses the two."""

from typing import Any

import numba
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from longwatch.nn.scan import scan_backend
from longwatch.nn.scan.cpu import as_array
from longwatch.nn.scan.simd import WIDTH, fill, load, sigmoid, silu_slope, store
from longwatch.nn.threads import Threaded, compiled

CONV_WIDTH = 4

_STEPS = 32  # are taken for all channels before the next are, so that memory is read in order
_PARTS = 16  # of the steps. It is fixed, so that sums do not depend on the number of threads.

Array = np.ndarray


def convolve_and_activate(x: Tensor, weight: Tensor, bias: Tensor, reverse: bool) -> Tensor:
    """`x` and the result are [batch, L, channels], and `weight` is [channels, CONV_WIDTH]."""
    is_float32 = x.dtype == weight.dtype == torch.float32
    backend = None if torch.compiler.is_compiling() else scan_backend(x)
    if backend == "numba" and is_float32:
        return _Fused.apply(x, torch.cat([weight.T, bias[None]]), reverse)
    if backend == "triton" and not torch.is_grad_enabled():
        from longwatch.nn import triton_convolution

        return triton_convolution.convolve_and_activate(
            x, torch.cat([weight.T, bias[None]]), reverse
        )
    # As a channels-last image, x needs no transposing.
    kernel, reach = (weight.flip(-1) if reverse else weight)[:, None, None], CONV_WIDTH - 1
    y = F.conv2d(x[:, None].permute(0, 3, 1, 2), kernel, bias, padding=(0, reach), groups=len(bias))
    y = y[:, :, 0].mT
    return F.silu(y[:, reach:] if reverse else y[:, :-reach])


class _Fused(torch.autograd.Function):
    """`taps` is [CONV_WIDTH + 1, channels]: the weights from the oldest step on, and the bias."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, taps: Tensor, reverse: bool) -> Tensor:
        ctx.save_for_backward(x, taps)
        ctx.order = order = -1 if reverse else 1
        out = x.new_empty(x.shape)
        _forward(as_array(x)[:, ::order], as_array(taps), out.numpy()[:, ::order])
        return out

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor, Tensor, None]:
        x, taps = ctx.saved_tensors
        d_x, d_taps = x.new_empty(x.shape), x.new_zeros(_PARTS, *taps.shape)
        sequences = (as_array(each)[:, :: ctx.order] for each in (x, d_out, d_x))
        _backward(as_array(taps), *sequences, d_taps.numpy())
        return d_x, d_taps.sum(0), None


@compiled
def _at(x: Array, b: int, t: int, d: int) -> Any:
    return load(x, (b, t, d)) if t >= 0 else fill(0.0)


@compiled
def _forward_steps(x: Array, taps: Array, out: Array, b: int, first: int) -> None:
    for d in range(0, x.shape[2], WIDTH):
        w3, w2, w1 = load(taps, (0, d)), load(taps, (1, d)), load(taps, (2, d))
        w0, bias = load(taps, (3, d)), load(taps, (4, d))
        x3, x2, x1 = _at(x, b, first - 3, d), _at(x, b, first - 2, d), _at(x, b, first - 1, d)
        for t in range(first, min(first + _STEPS, x.shape[1])):
            x0 = load(x, (b, t, d))
            y = bias + w3 * x3 + w2 * x2 + w1 * x1 + w0 * x0
            store(out, (b, t, d), y * sigmoid(y))
            x3, x2, x1 = x2, x1, x0


@compiled
def _backward_steps(
    taps: Array, x: Array, d_out: Array, d_x: Array, d_taps: Array, b: int, first: int
) -> None:
    """A step's gradient is complete three steps later, so it goes that far into the next ones."""
    length, end = x.shape[1], min(first + _STEPS, x.shape[1])
    for d in range(0, x.shape[2], WIDTH):
        w3, w2, w1 = load(taps, (0, d)), load(taps, (1, d)), load(taps, (2, d))
        w0, bias = load(taps, (3, d)), load(taps, (4, d))
        x3, x2, x1 = _at(x, b, first - 3, d), _at(x, b, first - 2, d), _at(x, b, first - 1, d)
        d_x3 = d_x2 = d_x1 = d_w3 = d_w2 = d_w1 = d_w0 = d_bias = fill(0.0)
        for t in range(first, end + 3):
            x0 = d_y = fill(0.0)
            if t < length:
                x0 = load(x, (b, t, d))
                y = bias + w3 * x3 + w2 * x2 + w1 * x1 + w0 * x0
                d_y = load(d_out, (b, t, d)) * silu_slope(y)
            if t < end:
                d_w3, d_w2, d_w1 = d_w3 + d_y * x3, d_w2 + d_y * x2, d_w1 + d_y * x1
                d_w0, d_bias = d_w0 + d_y * x0, d_bias + d_y
            if t - 3 >= first:
                store(d_x, (b, t - 3, d), d_x3 + d_y * w3)
            d_x3, d_x2, d_x1 = d_x2 + d_y * w2, d_x1 + d_y * w1, d_y * w0
            x3, x2, x1 = x2, x1, x0
        for row, gradient in enumerate((d_w3, d_w2, d_w1, d_w0, d_bias)):
            store(d_taps, (row, d), load(d_taps, (row, d)) + gradient)


def _all_forward(x: Array, taps: Array, out: Array) -> None:
    runs = -(-x.shape[1] // _STEPS)
    for task in numba.prange(len(x) * runs):
        b, run = divmod(np.int64(task), runs)
        _forward_steps(x, taps, out, b, run * _STEPS)


def _all_backward(taps: Array, x: Array, d_out: Array, d_x: Array, d_taps: Array) -> None:
    runs = -(-x.shape[1] // _STEPS)
    for part in numba.prange(_PARTS):
        for task in range(part * len(x) * runs // _PARTS, (part + 1) * len(x) * runs // _PARTS):
            b, run = divmod(np.int64(task), runs)
            _backward_steps(taps, x, d_out, d_x, d_taps[part], b, run * _STEPS)


_forward, _backward = Threaded(_all_forward, strided=True), Threaded(_all_backward, strided=True)
