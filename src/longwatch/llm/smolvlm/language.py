"""The Llama decoder, over embeddings with (t, h, w) positions."""

import functools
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

    def new_cache(self) -> Tensor:
        """[layers, 2, 1, key heads, context, head width]; a CPU pays only for the part it fills."""
        width = len(self._weights["model.text_model.layers.0.self_attn.k_proj.weight"])
        shape = (self._layers, 2, 1, width // self._head, self.context, self._head)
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
        """Add x [N, width] at positions [3, N] to the cache from `start`; the last one's logits."""
        weights, end = self._for_long_reply if is_long_reply else self._weights, start + len(x)
        rotate = self._rope.rotation(*positions, like=x)
        causal = x.new_full((len(x), end), -torch.inf).triu(start + 1)

        def attend(layer: int, *projections: Tensor) -> Tensor:
            keys, values = cache[layer, ..., :end, :]
            q, k, v = (each[None].to(x.dtype) for each in projections)
            keys[:, :, start:], values[:, :, start:] = rotate(k), v
            return attention(rotate(q)[0], keys[0], values[0], causal)

        return self._logits(x, slice(-1, None), weights, adapter, attend)[0]

    def values_of(self, texts: Sequence[list[int]], layers: Sequence[int]) -> list[Tensor]:
        """The attention's values in `layers`, [tokens, width], for each text when read alone."""
        lengths, values = [*map(len, texts)], list[Tensor]()
        x = self.embed([token for text in texts for token in text])
        positions = torch.cat([*map(torch.arange, lengths)]).double().expand(3, -1)
        rotate = self._rope.rotation(*positions, like=x)
        causal = x.new_full((max(lengths),) * 2, -torch.inf).triu(1)

        def attend(_: int, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
            values.append(v)
            q, k = (rotate(each[None].to(x.dtype))[0].to(v.dtype) for each in (q, k))
            own = zip(lengths, *(each.split(lengths, 1) for each in (q, k, v)), strict=True)
            return torch.cat([attention(q, k, v, causal[:n, :n].to(v)) for n, q, k, v in own], 1)

        one_row = slice(1)  # the last layer's output is not used, so this spares its work
        self._states(x, one_row, self._weights, None, attend, max(layers) + 1)
        return [*_by_token(torch.stack([values[n] for n in layers])).split(lengths)]

    def values_in(self, cache: Tensor, rows: Tensor, layers: Sequence[int]) -> Tensor:
        """As `values_of`, for tokens that `forward` has read."""
        return _by_token(torch.stack([cache[n, 1, 0][:, rows] for n in layers]))

    def logits_at(
        self, rows: Tensor, x: Tensor, positions: Tensor, mask: Tensor, adapter: Adapter | None
    ) -> Tensor:
        """For training, without a cache. `mask` [N, N] is added to the attention's scores."""
        rotate, mask = self._rope.rotation(*positions, like=x), mask.to(x.device)

        def attend(_: int, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
            q, k = (rotate(each[None].to(x.dtype))[0].to(v.dtype) for each in (q, k))
            return attention(q, k, v, mask.to(v))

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
        x = self._states(x, rows, weights, adapter, attend, self._layers)
        return weights.linear("lm_head", self._norm(x, weights, "model.text_model.norm")).float()

    def _states(
        self,
        x: Tensor,
        rows: Tensor | slice,
        weights: Weights,
        adapter: Adapter | None,
        attend: Callable[..., Tensor],
        depth: int,
    ) -> Tensor:
        def project(index: int, name: str, x: Tensor) -> Tensor:
            y = weights.linear(f"model.text_model.layers.{index}.self_attn.{name}", x)
            return y if adapter is None else y + adapter.change(index, name, x, y.dtype)

        for index in range(depth):
            layer = weights.under(f"model.text_model.layers.{index}")
            normed = self._norm(x, layer, "input_layernorm")
            projections = (project(index, f"{name}_proj", normed) for name in "qkv")
            by_head = (each.view(len(x), -1, self._head).transpose(0, 1) for each in projections)
            with for_any_length():
                mixed = attend(index, *by_head).transpose(0, 1).flatten(1)
            if index == depth - 1:  # nothing reads the other rows after this
                x, mixed = x[rows], mixed[rows]
            x = x + project(index, "o_proj", mixed)
            normed = self._norm(x, layer, "post_attention_layernorm")
            gate = F.silu(layer.linear("mlp.gate_proj", normed))
            x = x + layer.linear("mlp.down_proj", gate * layer.linear("mlp.up_proj", normed))
        return x

    def _norm(self, x: Tensor, weights: Weights, name: str) -> Tensor:
        normed = F.rms_norm(x, [self.width], weights[f"{name}.weight"], self._eps)
        return normed.bfloat16() if weights.product_dtype == torch.bfloat16 else normed

    @functools.cached_property
    def _for_long_reply(self) -> Weights:
        """The time for a single token goes on reading the weights, so it uses 8-bit ones."""
        if not self._int8:
            return self._weights
        from longwatch.llm.smolvlm.int8 import Int8Weights

        return Int8Weights.of(self._weights)


def _by_token(values: Tensor) -> Tensor:
    """From [layers, heads, tokens, head width]. It is float32, and on the CPU."""
    return values.permute(2, 0, 1, 3).flatten(1).float().cpu()
