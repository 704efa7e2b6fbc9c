"""The SigLIP tower and its connector, able to recompute only some blocks of a picture.

A block is the square of patches that the connector fuses into one token.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from longwatch.llm.change import Step
from longwatch.nn.products import attention
from longwatch.nn.siglip import Encoder
from longwatch.nn.weights import Weights

# A new object changes how the patches round it are encoded, and attends to them in turn. A margin
# of them is recomputed as context, though their blocks keep the reference's tokens. A large change
# needs less context, so the margin narrows to keep the work within a share of the picture.
_MARGINS_IN_PATCHES, _MAX_RECOMPUTED = (4, 3, 2), 1 / 3


@dataclass(frozen=True)
class Encoded:
    tokens: Tensor  # [blocks, text width]
    keys_values: list[Tensor]  # per layer: [2, heads, patches, head width]


class VisionTower:
    def __init__(self, weights: Weights, config: dict[str, Any]) -> None:
        own = weights.under("model.vision_model")
        self._encoder = Encoder(own, config["vision_config"], heads=16)
        self._connector = weights.under("model.connector.modality_projection")
        self._fused = fused = config.get("scale_factor", 2)
        patches = round(len(self._encoder.positions) ** 0.5)
        self.side = side = patches // fused  # in blocks
        self.size = patches * own["embeddings.patch_embedding.weight"].shape[-1]  # in pixels
        numbers = torch.arange(patches**2).view(side, fused, side, fused)
        self._patches_of = numbers.transpose(1, 2).reshape(side**2, fused**2)

    def encode(
        self, pixels: np.ndarray, reference: Encoded | None = None, step: Step | None = None
    ) -> Encoded:
        """Encode [size, size, 3] uint8.

        Given a reference, only the blocks that `step` changes are computed. They attend to its
        keys and values for the rest, so the result cannot itself be a reference.
        """
        blocks = torch.ones(self.side**2, dtype=torch.bool)
        recomputed = torch.arange(len(self._encoder.positions))
        if reference is not None and step is not None:
            if not step.changed.any():
                return Encoded(reference.tokens, [])
            blocks = torch.from_numpy(step.changed)
            recomputed = self._with_margin(blocks, torch.from_numpy(step.strong))

        keys_values = []

        def attend(layer: int, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
            kv = torch.stack([k, v])
            if reference is None:
                keys_values.append(kv)
            else:
                kv = reference.keys_values[layer].index_copy(2, recomputed.to(q.device), kv)
            return attention(q, *kv)

        image = torch.tensor(pixels).to(self._encoder.positions) / 127.5 - 1
        x = self._encoder.through_layers(self._encoder.embed_patches(image, recomputed), attend)
        by_block = x[torch.searchsorted(recomputed, self._patches_of[blocks])]
        normed = self._encoder.norm("post_layernorm", by_block)
        tokens = self._connector.linear("proj", normed.flatten(1)).to(x.dtype)
        if reference is not None:
            tokens = reference.tokens.index_put((blocks.to(x.device),), tokens)
        return Encoded(tokens, keys_values)

    def _with_margin(self, blocks: Tensor, strong: Tensor) -> Tensor:
        """The numbers, in order, of the patches in the marked blocks or near strong change."""
        patches = F.adaptive_max_pool2d(strong[None].float(), self.side * self._fused)
        for margin in _MARGINS_IN_PATCHES:
            near = F.max_pool2d(patches, 2 * margin + 1, stride=1, padding=margin).flatten()
            near[self._patches_of[blocks]] = 1
            if near.mean() <= _MAX_RECOMPUTED:
                break
        return near.nonzero()[:, 0]
