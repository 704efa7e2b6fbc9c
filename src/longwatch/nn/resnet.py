"""DETR's backbone: a ResNet of bottleneck blocks, in floats or in 8-bit integers."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from longwatch.nn.weights import Weights

_IS_X86 = torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
HAS_INT8 = _IS_X86 and torch.backends.mkldnn.is_available()

_EPS = 1e-5
# Without VNNI instructions, two products are added in 16 bits, which a full 8-bit weight overflows.
_LARGEST_WEIGHT = 63
_CLIPPED = 5e-5  # the share of activations beyond a range. Their maximum would waste a bit.


class ResNet:
    """Each batch norm is folded into the convolution before it, when that is first used."""

    def __init__(self, weights: Weights) -> None:
        self._weights = weights
        self._kernels: dict[str, tuple[Tensor, Tensor]] = {}

    def __call__(self, image: Tensor) -> Tensor:
        *_, last = self._activations(image)
        return last

    def ranges(self, image: Tensor) -> list[float]:
        """The size that each activation seldom passes, as `Int8ResNet` takes them."""
        sizes = (each.abs().flatten() for each in self._activations(image))
        return [float(each.topk(int(_CLIPPED * len(each)) + 1).values[-1]) for each in sizes]

    def _activations(self, image: Tensor) -> Iterator[Tensor]:
        yield (x := self._stem(image))
        for block, stride in self._blocks():
            yield (y := self._convolve(f"{block}.conv1", x).relu_())
            yield (y := self._convolve(f"{block}.conv2", y, stride).relu_())
            if block.endswith(".0"):
                yield (x := self._convolve(f"{block}.downsample.0", x, stride))
            yield (x := self._convolve(f"{block}.conv3", y).add_(x).relu_())

    def _stem(self, image: Tensor) -> Tensor:
        return F.max_pool2d(self._convolve("conv1", image, stride=2), 3, 2, 1).relu_()

    def _blocks(self) -> Iterator[tuple[str, int]]:
        for stage in range(1, 5):
            for number in range(len(self._weights.layers(f"layer{stage}"))):
                yield f"layer{stage}.{number}", 2 if stage > 1 and not number else 1

    def _convolve(self, name: str, x: Tensor, stride: int = 1) -> Tensor:
        if name not in self._kernels:
            (kernel, bias), dtype = self._folded(name), self._weights.product_dtype
            self._kernels[name] = (
                kernel.to(dtype, memory_format=torch.channels_last),
                bias.to(dtype),
            )
        kernel, bias = self._kernels[name]
        return F.conv2d(x.to(kernel.dtype), kernel, bias, stride, kernel.shape[-1] // 2)

    def _folded(self, name: str) -> tuple[Tensor, Tensor]:
        norm = self._weights.under(name.replace("conv", "bn").replace("sample.0", "sample.1"))
        gain = norm["weight"] * (norm["running_var"] + _EPS).rsqrt()
        kernel = self._weights.borrowed(f"{name}.weight") * gain[:, None, None, None]
        return kernel, norm["bias"] - gain * norm["running_mean"]


class _Bytes(NamedTuple):
    """They stand for `(values - zero) * scale`."""

    values: Tensor
    scale: float
    zero: int = 0


class Int8ResNet(ResNet):
    """For x86 processors. `ranges` are those of typical pictures, in the order of their use."""

    def __init__(self, weights: Weights, ranges: np.ndarray) -> None:
        super().__init__(weights)
        self._ranges: list[float] = ranges.tolist()
        self._integers: dict[str, tuple[Tensor, Tensor, Tensor]] = {}
        self._packed: dict[str, tuple[torch.Size, Tensor]] = {}

    def __call__(self, image: Tensor) -> Tensor:
        ranges = iter(self._ranges)
        scale = next(ranges) / 255
        x = _Bytes(self._stem(image).float().div_(scale).round_().clamp_(max=255).byte(), scale)
        for block, stride in self._blocks():
            y = self._in_bytes(f"{block}.conv1", x, next(ranges))
            y = self._in_bytes(f"{block}.conv2", y, next(ranges), stride)
            if block.endswith(".0"):
                x = self._in_bytes(f"{block}.downsample.0", x, next(ranges), stride, signed=True)
            x = self._in_bytes(f"{block}.conv3", y, next(ranges), plus=x)
        return x.values * x.scale

    def _in_bytes(
        self,
        name: str,
        x: _Bytes,
        most: float,
        stride: int = 1,
        signed: bool = False,
        plus: _Bytes | None = None,
    ) -> _Bytes:
        """A convolution and, unless it is `signed`, a ReLU. It overwrites `plus`."""
        kernel, scales, bias = self._in_integers(name)
        shape, geometry = x.values.shape, ([stride] * 2, [kernel.shape[-1] // 2] * 2, [1, 1], 1)
        # The best layout depends on the input's shape. Rearranging another at each call can take
        # several times as long as the convolution.
        if (packed := self._packed.get(name)) is None or packed[0] != shape:
            arranged = torch.ops.onednn.qconv_prepack(kernel, scales, x.scale, 0, *geometry, shape)
            packed = self._packed[name] = shape, arranged
        weight = packed[1], scales, torch.zeros(len(scales), dtype=torch.long)
        scale, zero = (most / 127, 128) if signed else (most / 255, 0)
        rest = bias, *geometry, scale, zero, None
        convolve = torch.ops.onednn.qconv2d_pointwise
        then = "none" if signed else "relu", list[float](), ""
        if plus is None:
            return _Bytes(convolve(*x, *weight, *rest, *then), scale, zero)
        added = plus.scale, plus.zero, "sum", None
        return _Bytes(convolve.binary(*x, *weight, plus.values, *rest, *added, *then), scale, zero)

    def _in_integers(self, name: str) -> tuple[Tensor, Tensor, Tensor]:
        """A kernel, the scale of each of its outputs, and its bias."""
        if name not in self._integers:
            kernel, bias = self._folded(name)
            scales = kernel.abs().amax((1, 2, 3), keepdim=True).clamp(min=1e-9) / _LARGEST_WEIGHT
            self._integers[name] = _rounded(kernel / scales), scales.flatten(), bias
        return self._integers[name]


def _rounded(kernel: Tensor) -> Tensor:
    """Neighbouring inputs are alike, so the weights that meet them are rounded to keep their sum.

    That leaves two thirds of the error of plain rounding.
    """
    groups = kernel.flatten(2 if kernel.shape[-1] > 1 else 1)
    errors = groups - (nearest := groups.round())
    lacking = errors.sum(-1, keepdim=True).round()
    count = max(int(lacking.abs().max()), 1)
    nearest_misses = (errors * lacking.sign()).topk(count).indices
    steps = lacking.sign() * (torch.arange(count) < lacking.abs())
    kept = nearest.scatter_add_(-1, nearest_misses, steps)
    return kept.clamp(-_LARGEST_WEIGHT, _LARGEST_WEIGHT).to(torch.int8).view_as(kernel)
