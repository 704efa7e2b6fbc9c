"""DETR from its published tensors. Transformers wants timm for it, and takes seconds to import."""

import math
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from longwatch.nn.products import attention, linear
from longwatch.nn.resnet import HAS_INT8, Int8ResNet, ResNet
from longwatch.nn.weights import Weights

_BACKBONE = "model.backbone.conv_encoder.model"
_EPS = 1e-5


class Detr:
    def __init__(self, weights: Weights, config: dict[str, Any]) -> None:
        self._weights, self._heads = weights, config["encoder_attention_heads"]
        self.backbone = ResNet(weights.fastest().under(_BACKBONE))
        self.fingerprint = weights.fingerprint()

    @classmethod
    def load(cls, folder: Path, config: dict[str, Any], device: torch.device) -> Self | None:
        """None unless it has a ResNet-50 or 101 that is not dilated, under the first names."""
        is_plain = config.get("position_embedding_type") == "sine" and not config.get("dilation")
        if config["model_type"] != "detr" or not is_plain:
            return None
        weights = Weights.load(folder, device, torch.float32)
        return cls(weights, config) if f"{_BACKBONE}.layer1.0.conv3.weight" in weights else None

    def use_int8(self, ranges: np.ndarray) -> None:
        """On an x86 CPU, the backbone then works in 8 bits. It gives those `ranges` itself."""
        if HAS_INT8 and self._weights["class_labels_classifier.bias"].is_cpu:
            self.backbone = Int8ResNet(self._weights.under(_BACKBONE), ranges)

    def __call__(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """From normalised [height, width, 3] to each query's logits, and its centre and size."""
        model = self._weights.under("model")
        features = self.backbone(pixels[None].permute(0, 3, 1, 2))[0].permute(1, 2, 0).float()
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


def _with_mlp(layer: Weights, x: Tensor) -> Tensor:
    x = x + layer.linear("fc2", layer.linear("fc1", x).relu_())
    return layer.layer_norm("final_layer_norm", x, _EPS)


def _sine_positions(rows: int, columns: int, width: int) -> Tensor:
    """[rows × columns, width]: half of it for the row, and then half for the column."""
    periods = 10_000 ** (torch.arange(width // 4) / (width // 4))
    y, x = torch.cartesian_prod(*(torch.arange(1, n + 1) / n for n in (rows, columns))).T
    phases = 2 * math.pi * torch.cat([y[:, None] / periods, x[:, None] / periods], 1)
    return torch.stack([phases.sin(), phases.cos()], -1).flatten(1)
