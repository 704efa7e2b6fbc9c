"""Mamba's convolution and its SiLU as one pass over a GPU's memory. It has no gradient."""

import torch
import triton
import triton.language as tl
from torch import Tensor

_STEPS, _CHANNELS, _WARPS = 32, 128, 4


def convolve_and_activate(x: Tensor, taps: Tensor, reverse: bool) -> Tensor:
    """`taps` is [width + 1, channels]: the weights from the oldest step on, and the bias."""
    (batch, length, channels), out = x.shape, x.new_empty(x.shape)
    with torch.cuda.device_of(x):
        kernel[batch * triton.cdiv(length, _STEPS), triton.cdiv(channels, _CHANNELS)](
            x.contiguous(), taps.contiguous(), out, length, channels, WIDTH=len(taps) - 1,
            REVERSE=reverse, STEPS=_STEPS, CHANNELS=_CHANNELS, num_warps=_WARPS,
            enable_fp_fusion=True,
        )  # fmt: skip
    return out


@triton.jit
def kernel(
    x: tl.tensor, taps: tl.tensor, out: tl.tensor, length: tl.tensor, channels: tl.tensor,
    WIDTH: tl.constexpr, REVERSE: tl.constexpr, STEPS: tl.constexpr, CHANNELS: tl.constexpr,
) -> None:  # fmt: skip
    runs = tl.cdiv(length, STEPS)
    b = (tl.program_id(0) // runs).to(tl.int64)
    t = (tl.program_id(0) % runs) * STEPS + tl.arange(0, STEPS)[:, None]
    d = tl.program_id(1) * CHANNELS + tl.arange(0, CHANNELS)[None, :]
    y = tl.load(taps + WIDTH * channels + d, d < channels).to(tl.float32)
    for back in tl.static_range(WIDTH):
        at = t + back if REVERSE else t - back
        exists = (at >= 0) & (at < length) & (d < channels)
        value = tl.load(x + (b * length + at) * channels + d, exists, other=0.0).to(tl.float32)
        y += value * tl.load(taps + (WIDTH - 1 - back) * channels + d, d < channels).to(tl.float32)
    y = (y * tl.sigmoid(y)).to(out.dtype.element_ty)
    tl.store(out + (b * length + t) * channels + d, y, (t < length) & (d < channels))
