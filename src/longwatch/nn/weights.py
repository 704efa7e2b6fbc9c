"""A checkpoint's tensors, used by name."""

import copy
import hashlib
import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from longwatch.errors import ModelError
from longwatch.nn.int16 import HAS_INT16, Int16Matrix
from longwatch.nn.mapped import MappedTensors
from longwatch.nn.products import HAS_BFLOAT16_UNITS, linear

T = TypeVar("T")

_SAMPLED = 16  # values of each tensor
_WIDENED = 2**20  # values of a matrix at a time, which then stay in the processor's cache


def fingerprint_of(tensors: Mapping[str, Tensor]) -> str:
    """A digest of the start of every tensor. It tells a tuned model from its base at once."""
    starts = [tensors[name].detach().flatten()[:_SAMPLED].float() for name in sorted(tensors)]
    return hashlib.sha256(torch.cat(starts).cpu().numpy().data).hexdigest()


class Weights:
    """A view of the tensors whose names start with one prefix."""

    product_dtype = torch.float32

    def __init__(self, tensors: Mapping[str, Tensor]) -> None:
        self._tensors, self._prefix = tensors, ""
        self._matrices: dict[str, Any] = {}

    @classmethod
    def load(cls, folder: Path, device: torch.device, dtype: torch.dtype) -> Self:
        """On a CPU, a matrix takes memory only once it is used."""
        mapped = MappedTensors(folder, dtype)
        return cls(mapped if device.type == "cpu" else {k: v.to(device) for k, v in mapped.items()})

    @classmethod
    def of(cls, weights: "Weights") -> Self:
        return cls(weights._tensors)

    def fingerprint(self) -> str:
        own = self._tensors
        return fingerprint_of(own.all_borrowed() if isinstance(own, MappedTensors) else own)

    def under(self, name: str) -> Self:
        view = copy.copy(self)
        view._prefix = f"{self._prefix}{name}."
        return view

    def fastest(self) -> "Weights":
        """On a CPU, these weights in 16 bits. They are multiplied so if it has units for that."""
        if not self._is_on_cpu:
            return self
        if HAS_BFLOAT16_UNITS:
            return BFloat16Weights.of(self)
        return (Int16Weights if HAS_INT16 else Float16Weights).of(self)

    def smallest(self) -> "Weights":
        """On a CPU, these weights read from their file at each use. It suits those seldom used."""
        return BorrowedWeights.of(self) if self._is_on_cpu else self

    def layers(self, name: str = "layers") -> list[Self]:
        start = f"{self._prefix}{name}."
        numbers = {int(k[len(start) :].split(".")[0]) for k in self._tensors if k.startswith(start)}
        return [self.under(f"{name}.{number}") for number in range(max(numbers) + 1)]

    def __contains__(self, name: str) -> bool:
        return self._prefix + name in self._tensors

    def __getitem__(self, name: str) -> Tensor:
        if name not in self:
            raise ModelError(f"The model's weights lack {self._prefix}{name}. Download it again.")
        return self._tensors[self._prefix + name]

    def borrowed(self, name: str) -> Tensor:
        """A tensor with a mapping of its own, so that its memory is freed with it."""
        if name in self and isinstance(self._tensors, MappedTensors):
            return self._tensors.borrowed(self._prefix + name)
        return self[name]

    def linear(self, name: str, x: Tensor) -> Tensor:
        return linear(x, self[f"{name}.weight"], self._bias(name))

    def layer_norm(self, name: str, x: Tensor, eps: float) -> Tensor:
        scale, shift = self[f"{name}.weight"], self[f"{name}.bias"]
        return F.layer_norm(x.to(scale.dtype), scale.shape, scale, shift, eps)

    @property
    def _is_on_cpu(self) -> bool:
        return next(iter(self._tensors.values())).is_cpu

    def _bias(self, name: str) -> Tensor | None:
        return self._tensors.get(f"{self._prefix}{name}.bias")

    def _rounded(self, name: str, round_off: Callable[[Tensor], T]) -> T:
        """A layer's matrix is rounded when first used."""
        if (key := self._prefix + name) not in self._matrices:
            with torch.inference_mode(False):  # so that an adapter can be trained through it
                self._matrices[key] = round_off(self.borrowed(f"{name}.weight"))
        return self._matrices[key]

    def _in_16_bits(self, name: str, dtype: torch.dtype) -> Tensor:
        def round_off(weight: Tensor) -> Tensor:
            memory = np.empty(weight.shape, np.int16)  # in huge pages, which come sooner
            return torch.from_numpy(memory).view(dtype).copy_(weight)

        return self._rounded(name, round_off)


class BorrowedWeights(Weights):
    def linear(self, name: str, x: Tensor) -> Tensor:
        return linear(x, self.borrowed(f"{name}.weight"), self._bias(name))


class BFloat16Weights(Weights):
    product_dtype = torch.bfloat16

    def linear(self, name: str, x: Tensor) -> Tensor:
        bias = None if (own := self._bias(name)) is None else own.bfloat16()
        return F.linear(x.bfloat16(), self._in_16_bits(name, torch.bfloat16), bias)


class Float16Weights(Weights):
    """Multiplies in float32. Widening a matrix costs what reading half as many bytes saves."""

    def linear(self, name: str, x: Tensor) -> Tensor:
        weight = self._in_16_bits(name, torch.float16)
        parts = weight.chunk(math.ceil(weight.numel() / _WIDENED))
        products = [linear(x, each.float()) for each in parts]
        y = torch.cat(products, -1) if len(parts) > 1 else products[0]
        return y if (bias := self._bias(name)) is None else y.add_(bias)


class Int16Weights(Weights):
    def linear(self, name: str, x: Tensor) -> Tensor:
        return self._rounded(name, lambda weight: Int16Matrix(weight, self._bias(name)))(x)
