"""The SigLIP tower and its connector, able to recompute only some patches of a picture.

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
# of them is recomputed too. A large change needs less context, so the margin narrows to keep the
# work within a share of the picture.
_MARGINS_IN_PATCHES, _MAX_RECOMPUTED = (4, 3, 2, 1), 1 / 5


@dataclass(frozen=True)
class Encoded:
    tokens: Tensor  # [blocks, text width]
    patches: Tensor  # [patches, width], after the last layer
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
        self,
        pixels: np.ndarray,
        reference: Encoded | None = None,
        step: Step | None = None,
        is_reference: bool = True,
    ) -> Encoded:
        """Encode [size, size, 3] uint8.

        Given a reference, only the patches near what `step` changes are computed. They attend to
        its keys and values for the rest, so the result cannot itself be a reference.
        """
        image = torch.tensor(pixels).to(self._encoder.positions) / 127.5 - 1
        if reference is not None and step is not None:
            return self._recompute(image, reference, step) if step.changed.any() else reference
        keys_values = []

        def attend(_: int, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
            keys_values.extend([torch.stack([k, v])] if is_reference else [])
            return attention(q, k.contiguous(), v.contiguous())

        patches = self._encoder.through_layers(self._encoder.embed_patches(image), attend)
        return Encoded(self._tokens(patches, self._patches_of), patches, keys_values)

    def _recompute(self, image: Tensor, reference: Encoded, step: Step) -> Encoded:
        """Blocks that have not changed keep their tokens, even if they lie in the margin."""
        blocks, rows = torch.from_numpy(step.changed), self._near_change(step).to(image.device)
        changed = self._patches_of[blocks].to(image.device)
        wanted = torch.isin(rows, changed)

        def attend(layer: int, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
            fresh = torch.stack([k, v])
            return attention(q, *reference.keys_values[layer].index_copy(2, rows, fresh))

        x = self._encoder.through_layers(self._encoder.embed_patches(image, rows), attend, wanted)
        patches = reference.patches.index_copy(0, rows[wanted], x)
        tokens = reference.tokens.index_put((blocks.to(x.device),), self._tokens(patches, changed))
        return Encoded(tokens, patches, [])

    def _tokens(self, patches: Tensor, by_block: Tensor) -> Tensor:
        normed = self._encoder.norm("post_layernorm", patches[by_block])
        return self._connector.linear("proj", normed.flatten(1)).to(patches.dtype)

    def _near_change(self, step: Step) -> Tensor:
        """The numbers of the patches to recompute. Faint change gets half the margin."""

        def grown(cells: np.ndarray, margin: int) -> Tensor:
            mask = torch.from_numpy(cells)[None].float()
            patches = F.adaptive_max_pool2d(mask, self.side * self._fused)
            return F.max_pool2d(patches, 2 * margin + 1, stride=1, padding=margin).flatten()

        for margin in _MARGINS_IN_PATCHES:
            near = torch.maximum(grown(step.strong, margin), grown(step.differing, margin // 2))
            if near.mean() <= _MAX_RECOMPUTED:
                break
        return near.nonzero()[:, 0]
