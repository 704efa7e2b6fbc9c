"""The SigLIP tower and its connector, able to recompute only some blocks of a picture.

Patches are ordered block by block. A block is the patches that the connector fuses into one
token, so a token is recomputed exactly when its block is.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from longwatch.llm.smolvlm.weights import Weights


@dataclass(frozen=True)
class Encoded:
    tokens: Tensor  # [blocks, text width]
    keys_values: list[Tensor]  # per layer: [2, heads, blocks, patches in a block, head width]


class VisionTower:
    def __init__(self, weights: Weights, config: dict[str, Any]) -> None:
        self._weights = weights.under("model.vision_model")
        self._layers = self._weights.under("encoder").layers()
        self._connector = weights.under("model.connector.modality_projection")
        vision = config["vision_config"]
        # The defaults are transformers'; checkpoints leave out what equals them.
        self._heads, self._eps = (
            vision.get("num_attention_heads", 16),
            vision.get("layer_norm_eps", 1e-6),
        )
        self._fused = config.get("scale_factor", 2)
        self._kernel = self._weights["embeddings.patch_embedding.weight"]
        positions = self._weights["embeddings.position_embedding.weight"]
        patches = round(len(positions) ** 0.5)
        self.side = patches // self._fused  # in blocks
        self.size = patches * self._kernel.shape[-1]  # in pixels
        self._positions = self._by_block(positions.view(patches, patches, -1))

    def encode(
        self,
        pixels: np.ndarray,
        reference: Encoded | None = None,
        changed: np.ndarray | None = None,
    ) -> Encoded:
        """Encode [size, size, 3] uint8.

        Given a reference, only the `changed` blocks are computed; they attend to its keys and
        values for the rest, and the result has none of its own to lend.
        """
        device = self._kernel.device
        mask = np.ones(self.side**2, bool) if changed is None else changed
        blocks, others = (torch.from_numpy(np.flatnonzero(m)).to(device) for m in (mask, ~mask))
        if reference is not None and not len(blocks):
            return Encoded(reference.tokens, [])

        x, keys_values = self._embed(pixels, blocks), []
        for index, layer in enumerate(self._layers):
            normed = self._norm(layer, "layer_norm1", x)
            q, k, v = (
                layer.linear(f"self_attn.{name}_proj", normed)
                .unflatten(-1, (self._heads, -1))
                .permute(2, 0, 1, 3)
                for name in "qkv"
            )
            kv = torch.stack([k, v])
            if reference is None:
                keys_values.append(kv)
            else:
                kv = torch.cat([kv, reference.keys_values[index][:, :, others]], dim=2)
            mixed = F.scaled_dot_product_attention(
                q.flatten(1, 2)[None], *kv.flatten(2, 3)[:, None]
            )
            x = x + layer.linear("self_attn.out_proj", mixed[0].transpose(0, 1).reshape(x.shape))
            hidden = layer.linear("mlp.fc1", self._norm(layer, "layer_norm2", x))
            x = x + layer.linear("mlp.fc2", F.gelu(hidden, approximate="tanh"))

        fused = self._norm(self._weights, "post_layernorm", x).flatten(1)
        tokens = self._connector.linear("proj", fused)
        if reference is not None:
            tokens = reference.tokens.index_copy(0, blocks, tokens)
        return Encoded(tokens, keys_values)

    def _embed(self, pixels: np.ndarray, blocks: Tensor) -> Tensor:
        """[blocks, patches in a block, width]"""
        patch = self._kernel.shape[-1]
        image = torch.tensor(pixels).to(self._kernel) / 127.5 - 1
        grid = image.unfold(0, patch, patch).unfold(1, patch, patch).flatten(2)  # [y, x, 3·p·p]
        bias = self._weights["embeddings.patch_embedding.bias"]
        x = F.linear(self._by_block(grid)[blocks], self._kernel.flatten(1), bias)
        return x + self._positions[blocks]

    def _by_block(self, grid: Tensor) -> Tensor:
        """[y, x, C] patches to [blocks, patches in a block, C]."""
        side, fused = self.side, self._fused
        return (
            grid.reshape(side, fused, side, fused, -1)
            .transpose(1, 2)
            .reshape(side**2, fused**2, -1)
        )

    def _norm(self, weights: Weights, name: str, x: Tensor) -> Tensor:
        return F.layer_norm(
            x, x.shape[-1:], weights[f"{name}.weight"], weights[f"{name}.bias"], self._eps
        )
