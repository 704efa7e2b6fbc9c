"""The Llama decoder, over embeddings with (t, h, w) positions."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from longwatch.llm.smolvlm.weights import Weights
from longwatch.nn import RoPE3D


class Decoder:
    def __init__(self, weights: Weights, config: dict[str, Any], int8: bool) -> None:
        text = config["text_config"]
        self._weights, self._int8 = weights, int8
        self._quantized: Weights | None = None
        self._embeddings = weights["model.text_model.embed_tokens.weight"]
        self._eps = text.get("rms_norm_eps", 1e-6)
        self._head = text.get("head_dim") or text["hidden_size"] // text["num_attention_heads"]
        self.context = text["max_position_embeddings"]
        # With t = h = w this is the 1D RoPE that the model was trained with.
        base = text.get("rope_theta") or text["rope_parameters"]["rope_theta"]
        self._rope = RoPE3D(self._head, base, "interleaved")
        self._layers = len(weights.under("model.text_model").layers())

    def embed(self, tokens: list[int]) -> Tensor:
        return self._embeddings[torch.tensor(tokens, dtype=torch.long)]

    def new_cache(self) -> Tensor:
        """[layers, 2, 1, key heads, context, head width]; a CPU pays only for the part it fills."""
        width = len(self._weights["model.text_model.layers.0.self_attn.k_proj.weight"])
        shape = (self._layers, 2, 1, width // self._head, self.context, self._head)
        return self._embeddings.new_empty(shape)

    def forward(self, x: Tensor, positions: Tensor, cache: Tensor, start: int) -> Tensor:
        """Add x [N, width] at positions [3, N] to the cache from `start`; the last one's logits."""
        weights = self._weights_for(len(x))
        model, end = weights.under("model.text_model"), start + len(x)
        rotate = self._rope.rotation(*positions, like=x)
        causal = x.new_full((len(x), end), -torch.inf).triu(start + 1)
        for index, (keys, values) in enumerate(cache[..., :end, :]):
            layer = model.under(f"layers.{index}")
            normed = self._norm(x, layer["input_layernorm.weight"])
            q, k, v = (
                each[None].to(x.dtype) for each in layer.queries_keys_values(normed, self._head)
            )
            keys[:, :, start:], values[:, :, start:] = rotate(k), v
            mixed = F.scaled_dot_product_attention(rotate(q), keys, values, causal, enable_gqa=True)
            x = x + layer.linear("self_attn.o_proj", mixed[0].transpose(0, 1).flatten(1))
            normed = self._norm(x, layer["post_attention_layernorm.weight"])
            gate = F.silu(layer.linear("mlp.gate_proj", normed))
            x = x + layer.linear("mlp.down_proj", gate * layer.linear("mlp.up_proj", normed))
        return weights.linear("lm_head", self._norm(x[-1:], model["norm.weight"]))[0].float()

    def _weights_for(self, tokens: int) -> Weights:
        """The time for a single token goes on reading the weights, so it uses the 8-bit ones."""
        if tokens > 1 or not self._int8:
            return self._weights
        if self._quantized is None:
            from longwatch.llm.smolvlm.int8 import Int8Weights

            self._quantized = Int8Weights.of(self._weights)
        return self._quantized

    def _norm(self, x: Tensor, weight: Tensor) -> Tensor:
        return F.rms_norm(x, weight.shape, weight, self._eps)
