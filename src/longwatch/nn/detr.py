"""DETR from its published tensors. Transformers wants timm for it, and takes seconds to import."""

import math
from pathlib import Path
from typing import Any, Self

import torch
import torch.nn.functional as F
from torch import Tensor

from longwatch.nn.products import attention, linear
from longwatch.nn.weights import Weights

_BACKBONE = "model.backbone.conv_encoder.model"
_EPS = 1e-5


class Detr:
    def __init__(self, weights: Weights, config: dict[str, Any]) -> None:
        self._weights, self._heads = weights, config["encoder_attention_heads"]
        self._backbone = _ResNet(weights.fastest().under(_BACKBONE))

    @classmethod
    def load(cls, folder: Path, config: dict[str, Any], device: torch.device) -> Self | None:
        """None unless it has a ResNet-50 or 101 that is not dilated, under the first names."""
        is_plain = config.get("position_embedding_type") == "sine" and not config.get("dilation")
        if config["model_type"] != "detr" or not is_plain:
            return None
        weights = Weights.load(folder, device, torch.float32)
        return cls(weights, config) if f"{_BACKBONE}.layer1.0.conv3.weight" in weights else None

    def __call__(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """From normalised [height, width, 3] to each query's logits, and its centre and size."""
        model = self._weights.under("model")
        features = self._backbone(pixels[None].permute(0, 3, 1, 2))[0].permute(1, 2, 0).float()
        projection = model["input_projection.weight"].flatten(1)
        x = linear(features.flatten(0, 1), projection, model["input_projection.bias"])
        places = _sine_positions(len(features), features.shape[1], x.shape[1]).to(x)
        for layer in model.under("encoder").layers():
            x = _with_mlp(layer, self._attend(layer, "self_attn", x, places, x, places))

        queries = model["query_position_embeddings.weight"]
        found = torch.zeros_like(queries)
        for layer in model.under("decoder").layers():
            found = self._attend(layer, "self_attn", found, queries, found, queries)
            found = _with_mlp(layer, self._attend(layer, "encoder_attn", found, queries, x, places))
        box = found = model.layer_norm("decoder.layernorm", found, _EPS)
        for number in range(3):
            box = self._weights.linear(
                f"bbox_predictor.layers.{number}", box.relu() if number else box
            )
        return self._weights.linear("class_labels_classifier", found), box.sigmoid()

    def _attend(
        self, layer: Weights, name: str, x: Tensor, at: Tensor, other: Tensor, other_at: Tensor
    ) -> Tensor:
        """Positions are added to the queries and the keys, but not to the values."""
        sources = {"q": x + at, "k": other + other_at, "v": other}
        projections = (layer.linear(f"{name}.{n}_proj", each) for n, each in sources.items())
        q, k, v = (each.view(len(each), self._heads, -1).transpose(0, 1) for each in projections)
        mixed = layer.linear(f"{name}.out_proj", attention(q, k, v).transpose(0, 1).flatten(1))
        return layer.layer_norm(f"{name}_layer_norm", x + mixed, _EPS)


class _ResNet:
    """Each batch norm is folded into the convolution before it, when that is first used."""

    def __init__(self, weights: Weights) -> None:
        self._weights = weights
        self._folded: dict[str, tuple[Tensor, Tensor]] = {}

    def __call__(self, image: Tensor) -> Tensor:
        x = F.max_pool2d(self._convolve("conv1", "bn1", image, stride=2).relu_(), 3, 2, 1)
        for stage in range(1, 5):
            for number in range(len(self._weights.layers(f"layer{stage}"))):
                stride = 2 if stage > 1 and not number else 1
                x = self._bottleneck(f"layer{stage}.{number}", x, stride)
        return x

    def _bottleneck(self, block: str, x: Tensor, stride: int) -> Tensor:
        y = self._convolve(f"{block}.conv1", f"{block}.bn1", x).relu_()
        y = self._convolve(f"{block}.conv2", f"{block}.bn2", y, stride).relu_()
        if block.endswith(".0"):
            x = self._convolve(f"{block}.downsample.0", f"{block}.downsample.1", x, stride)
        return self._convolve(f"{block}.conv3", f"{block}.bn3", y).add_(x).relu_()

    def _convolve(self, name: str, norm: str, x: Tensor, stride: int = 1) -> Tensor:
        if name not in self._folded:
            own, dtype = self._weights.under(norm), self._weights.product_dtype
            gain = own["weight"] * (own["running_var"] + _EPS).rsqrt()
            kernel = self._weights[f"{name}.weight"] * gain[:, None, None, None]
            bias = own["bias"] - gain * own["running_mean"]
            self._folded[name] = kernel.to(dtype, memory_format=torch.channels_last), bias.to(dtype)
        kernel, bias = self._folded[name]
        return F.conv2d(x.to(kernel.dtype), kernel, bias, stride, kernel.shape[-1] // 2)


def _with_mlp(layer: Weights, x: Tensor) -> Tensor:
    x = x + layer.linear("fc2", layer.linear("fc1", x).relu_())
    return layer.layer_norm("final_layer_norm", x, _EPS)


def _sine_positions(rows: int, columns: int, width: int) -> Tensor:
    """[rows × columns, width]: half of it for the row, and then half for the column."""
    periods = 10_000 ** (torch.arange(width // 4) / (width // 4))
    y, x = torch.cartesian_prod(*(torch.arange(1, n + 1) / n for n in (rows, columns))).T
    phases = 2 * math.pi * torch.cat([y[:, None] / periods, x[:, None] / periods], 1)
    return torch.stack([phases.sin(), phases.cos()], -1).flatten(1)
