"""SigLIP's transformer, which is both towers of the embedding model and the eye of SmolVLM2."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from longwatch.nn.products import attention, linear, tanh_gelu
from longwatch.nn.weights import Weights

Attend = Callable[[int, Tensor, Tensor, Tensor], Tensor]
"""From a layer's number and its queries, keys and values, to the mixed values."""


def _attend_to_all(_: int, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    return attention(*(each.flatten(0, -3) for each in (q, k, v))).reshape(q.shape)


class Encoder:
    """A checkpoint's `config` leaves out what equals transformers' defaults, such as `heads`."""

    def __init__(self, weights: Weights, config: dict[str, Any], heads: int) -> None:
        self.weights, self.positions = weights, weights["embeddings.position_embedding.weight"]
        self._heads = config.get("num_attention_heads", heads)
        self._eps = config.get("layer_norm_eps", 1e-6)
        self._layers = len(weights.under("encoder").layers())

    def embed_patches(self, pixels: Tensor, patches: Tensor | slice = slice(None)) -> Tensor:
        """From normalised [..., height, width, 3] to [..., patches, width], with positions."""
        kernel, bias = (self.weights[f"embeddings.patch_embedding.{n}"] for n in ("weight", "bias"))
        size = kernel.shape[-1]
        cut = pixels.unfold(-3, size, size).unfold(-3, size, size).flatten(-3).flatten(-3, -2)
        return linear(cut[..., patches, :], kernel.flatten(1), bias) + self.positions[patches]

    def through_layers(
        self, x: Tensor, attend: Attend = _attend_to_all, wanted: Tensor | slice = slice(None)
    ) -> Tensor:
        """`x` is [..., N, width], and `attend` works on [..., heads, N, head width].

        Only the `wanted` rows come out, so the last layer needs just keys and values of the rest.
        """
        for index in range(self._layers):
            layer = f"encoder.layers.{index}"
            normed, own = self.norm(f"{layer}.layer_norm1", x), self.weights.under(layer)
            k, v = (self.by_head(own.linear(f"self_attn.{n}_proj", normed)) for n in "kv")
            if index == self._layers - 1:
                x, normed = x[..., wanted, :], normed[..., wanted, :]
            q = self.by_head(own.linear("self_attn.q_proj", normed))
            mixed = attend(index, q, k, v).transpose(-3, -2).flatten(-2)
            x = self.with_mlp(layer, "layer_norm2", x + own.linear("self_attn.out_proj", mixed))
        return x

    def with_mlp(self, layer: str, norm: str, x: Tensor) -> Tensor:
        hidden = self.weights.linear(f"{layer}.mlp.fc1", self.norm(f"{layer}.{norm}", x))
        return x + self.weights.linear(f"{layer}.mlp.fc2", tanh_gelu(hidden))

    def norm(self, name: str, x: Tensor) -> Tensor:
        return self.weights.layer_norm(name, x, self._eps)

    def by_head(self, x: Tensor) -> Tensor:
        return torch.unflatten(x, -1, (self._heads, -1)).transpose(-3, -2)
