"""The Llama decoder, over embeddings with (t, h, w) positions."""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from longwatch.llm.smolvlm.adapter import PROJECTIONS, Adapter
from longwatch.nn import RoPE3D
from longwatch.nn.products import attention, for_any_length
from longwatch.nn.weights import Weights


class Decoder:
    def __init__(self, weights: Weights, config: dict[str, Any], int8: bool) -> None:
        text = config["text_config"]
        self._weights, self._int8 = weights, int8
        self._embeddings = weights["model.text_model.embed_tokens.weight"]
        self._eps = text.get("rms_norm_eps", 1e-6)
        self._head = text.get("head_dim") or text["hidden_size"] // text["num_attention_heads"]
        self.width = self._embeddings.shape[1]
        self.context = text["max_position_embeddings"]
        # With t = h = w this is the 1D RoPE that the model was trained with.
        base = text.get("rope_theta") or text["rope_parameters"]["rope_theta"]
        self._rope = RoPE3D(self._head, base, "interleaved")
        self._layers = len(weights.under("model.text_model").layers())

    def embed(self, tokens: list[int]) -> Tensor:
        return self._embeddings[torch.tensor(tokens, dtype=torch.long)]

    def new_cache(self, batch: int = 1, length: int | None = None) -> Tensor:
        """[layers, 2, batch, key heads, length, head width]; a CPU pays only for what it fills."""
        heads = (
            len(self._weights["model.text_model.layers.0.self_attn.k_proj.weight"]) // self._head
        )
        shape = (self._layers, 2, batch, heads, length or self.context, self._head)
        return self._embeddings.new_empty(shape)

    def forward(
        self,
        x: Tensor,
        positions: Tensor,
        cache: Tensor,
        start: int,
        adapter: Adapter | None = None,
        is_long_reply: bool = False,
    ) -> Tensor:
        """Add x [(batch,) N, width] at positions [3, N] to the cache from `start`.

        It returns the last token's logits.
        """
        weights, count = self._for_long_reply if is_long_reply else self._weights, x.shape[-2]
        rotate = self._rope.rotation(*positions, like=x)
        causal = x.new_full((count, start + count), -torch.inf).triu(start + 1)

        def attend(layer: int, *projections: Tensor) -> Tensor:
            keys, values = cache[layer, ..., : start + count, :]
            q, k, v = (each.to(x.dtype).view(-1, *each.shape[-3:]) for each in projections)
            keys[:, :, start:], values[:, :, start:] = rotate(k), v
            q, k, v = (each.flatten(0, 1) for each in (rotate(q), keys, values))
            return attention(q, k, v, causal).view(projections[0].shape)

        with for_any_length():
            return self._logits(x, slice(-1, None), weights, adapter, attend)[..., 0, :]

    def logits_at(
        self,
        rows: Tensor,
        x: Tensor,
        positions: Tensor,
        visible: Sequence[Tensor],
        adapter: Adapter | None,
    ) -> Tensor:
        """For training, without a cache. x [N, width] is several sequences, one after another.

        Each is causal but for its last tokens, which see what its `visible` [last, all] says.
        """
        rotate = self._rope.rotation(*positions, like=x)
        dtype = self._weights.product_dtype if x.is_cpu else x.dtype
        masks = [torch.where(each, 0, -torch.inf).to(dtype) for each in visible]
        lengths = [mask.shape[1] for mask in masks]

        def attend_within(q: Tensor, k: Tensor, v: Tensor, mask: Tensor) -> list[Tensor]:
            last = attention(q[:, -len(mask) :], k, v, mask)
            q, k, v = (each[None, :, : -len(mask)] for each in (q, k, v))
            return [*F.scaled_dot_product_attention(q, k, v, is_causal=True, enable_gqa=True), last]

        def attend(_: int, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
            q, k = (rotate(each[None].to(x.dtype))[0].to(v.dtype) for each in (q, k))
            parts = map(attend_within, *(each.split(lengths, 1) for each in (q, k, v)), masks)
            return torch.cat([*itertools.chain(*parts)], 1)

        with for_any_length():
            return self._logits(x, rows, self._weights, adapter, attend)

    def attention_shapes(self) -> list[dict[str, tuple[int, ...]]]:
        """[outputs, inputs] of each layer's projections."""
        return [
            {name: tuple(layer[f"self_attn.{name}.weight"].shape) for name in PROJECTIONS}
            for layer in self._weights.under("model.text_model").layers()
        ]

    def _logits(
        self,
        x: Tensor,
        rows: Tensor | slice,
        weights: Weights,
        adapter: Adapter | None,
        attend: Callable[..., Tensor],
    ) -> Tensor:
        def project(index: int, name: str, x: Tensor) -> Tensor:
            y = weights.linear(f"model.text_model.layers.{index}.self_attn.{name}", x)
            return y if adapter is None else y + adapter.change(index, name, x, y.dtype)

        def norm(x: Tensor, weight: Tensor) -> Tensor:
            normed = F.rms_norm(x, weight.shape, weight, self._eps)
            return normed.bfloat16() if weights.product_dtype == torch.bfloat16 else normed

        for index in range(self._layers):
            layer = weights.under(f"model.text_model.layers.{index}")
            normed = norm(x, layer["input_layernorm.weight"])
            projections = (project(index, f"{name}_proj", normed) for name in "qkv")
            by_head = (p.unflatten(-1, (-1, self._head)).transpose(-3, -2) for p in projections)
            mixed = attend(index, *by_head).transpose(-3, -2).flatten(-2)
            if index == self._layers - 1:  # nothing reads the other rows after this
                x, mixed = x[..., rows, :], mixed[..., rows, :]
            x = x + project(index, "o_proj", mixed)
            normed = norm(x, layer["post_attention_layernorm.weight"])
            gate = F.silu(layer.linear("mlp.gate_proj", normed))
            x = x + layer.linear("mlp.down_proj", gate * layer.linear("mlp.up_proj", normed))
        return weights.linear("lm_head", norm(x, weights["model.text_model.norm.weight"])).float()

    @functools.cached_property
    def _for_long_reply(self) -> Weights:
        """The time for a single token goes on reading the weights, so it uses 8-bit ones."""
        if not self._int8:
            return self._weights
        from longwatch.llm.smolvlm.int8 import Int8Weights

        return Int8Weights.of(self._weights)
