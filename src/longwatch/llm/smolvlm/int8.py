"""8-bit weights for writing one token at a time on a CPU.

That step is bound by reading the weights, so a quarter of the bytes is most of the time saved.
Activations stay in float32: rounding those is what costs plain dynamic int8 its accuracy.
"""

import numba
import numpy as np
import torch
from torch import Tensor

from longwatch.nn.threads import Threaded, compiled
from longwatch.nn.weights import Weights

_PARTS = 16  # rows are shared among threads in this many runs


class Int8Weights(Weights):
    """A matrix is rounded, with a scale for each row, the first time it is used."""

    def linear(self, name: str, x: Tensor) -> Tensor:
        rounded, scales = self._rounded(name, _in_8_bits)
        out = torch.empty(1, len(scales))
        _multiply(rounded, scales, x.numpy().ravel(), out.numpy()[0])
        return out


def _in_8_bits(weight: Tensor) -> tuple[np.ndarray, np.ndarray]:
    rounded, scales = np.empty(weight.shape, np.int8), np.empty(len(weight), np.float32)
    _round(weight.numpy(), rounded, scales)
    return rounded, scales


@compiled
def _round_rows(weight: np.ndarray, rounded: np.ndarray, scales: np.ndarray, part: int) -> None:
    for row in range(part * len(weight) // _PARTS, (part + 1) * len(weight) // _PARTS):
        values, out = weight[row], rounded[row]
        bits, largest = values.view(np.int32), np.int32(64 << 23)  # tiny, but safe to divide by
        for i in range(len(values)):  # magnitudes order as their bits do, and integers vectorise
            largest = max(largest, np.int32(bits[i] & 0x7FFFFFFF))
        scales[row] = np.int32(largest).view(np.float32) / 127
        inverse = np.float32(1 / np.float64(scales[row]))
        for i in range(len(values)):
            out[i] = np.int8(np.int32(np.rint(values[i] * inverse)))


@compiled
def _multiply_rows(
    rounded: np.ndarray, scales: np.ndarray, x: np.ndarray, out: np.ndarray, part: int
) -> None:
    for row in range(part * len(out) // _PARTS, (part + 1) * len(out) // _PARTS):
        values, total = rounded[row], np.float32(0)
        for i in range(len(x)):
            total += np.float32(values[i]) * x[i]
        out[row] = total * scales[row]


@Threaded
def _round(weight: np.ndarray, rounded: np.ndarray, scales: np.ndarray) -> None:
    for part in numba.prange(_PARTS):
        _round_rows(weight, rounded, scales, np.int64(part))


@Threaded
def _multiply(rounded: np.ndarray, scales: np.ndarray, x: np.ndarray, out: np.ndarray) -> None:
    for part in numba.prange(_PARTS):
        _multiply_rows(rounded, scales, x, out, np.int64(part))
