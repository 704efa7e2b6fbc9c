"""Sentence encoders, which read questions and search by meaning.

They are BERT, RoBERTa or MPNet, run from their tensors: importing transformers takes far longer.
"""

import json
import math
from collections.abc import Iterator, Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from longwatch.models.hub import fetch_model
from longwatch.models.tokenizing import SparingTokenizer, Tokens
from longwatch.nn.weights import Weights

_MAX_TOKENS, _BATCH = 128, 32
_MOST_PADDING = 1.25  # the longest text in a batch, against the shortest
_ATTENTION = ("self.query", "self.key", "self.value", "output.dense", "output.LayerNorm")
_MPNET_ATTENTION = ("attn.q", "attn.k", "attn.v", "attn.o", "LayerNorm")


class SentenceEncoder:
    def __init__(self, name: str, fastest: bool = False) -> None:
        folder = fetch_model(name)
        self._config = json.loads((folder / "config.json").read_bytes())
        self._weights = Weights.load(folder, torch.device("cpu"), torch.float32)
        self._weights = self._weights.fastest() if fastest else self._weights
        self.tokenizer = SparingTokenizer(folder / "tokenizer.json", _MAX_TOKENS)
        self._is_roberta = "roberta" in self._config["model_type"]
        self._is_mpnet = self._config["model_type"] == "mpnet"

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        """[texts, width], each of length 1."""
        vectors = np.zeros((len(texts), self._config["hidden_size"]), np.float32)
        for n, states in enumerate(self.states(self.tokenizer.encode(texts))):
            vectors[n] = F.normalize(states.sum(dim=0), dim=0).numpy()
        return vectors

    def states(self, encoded: Sequence[Tokens]) -> list[Tensor]:
        """Each text's last states, [tokens, width]."""
        found = dict[int, Tensor]()
        for batch in _batches([len(each.ids) for each in encoded]):
            x, _, mask = self.first_states([encoded[n] for n in batch])
            for layer in range(self._config["num_hidden_layers"]):
                x = self.through(layer, x, mask)
            found |= {n: own[: len(encoded[n].ids)] for n, own in zip(batch, x, strict=True)}
        return [found[n] for n in range(len(encoded))]

    def first_states(self, encoded: Sequence[Tokens]) -> tuple[Tensor, Tensor, Tensor]:
        """Each token's first state, its span of characters, and the mask of real tokens."""
        parts = zip(*((*each, [1] * len(each.ids)) for each in encoded), strict=True)
        tokens, offsets, mask = (
            pad_sequence([*map(torch.tensor, part)], batch_first=True) for part in parts
        )
        own = self._weights.under("embeddings")
        first = self._config["pad_token_id"] + 1 if self._is_roberta or self._is_mpnet else 0
        x = own["word_embeddings.weight"][tokens]
        if not self._is_mpnet:
            x = x + own["token_type_embeddings.weight"][0]
        x = x + own["position_embeddings.weight"][first : first + tokens.shape[1]]
        return own.layer_norm("LayerNorm", x, self._config["layer_norm_eps"]), offsets, mask

    def through(self, number: int, x: Tensor, mask: Tensor) -> Tensor:
        """The states after one more layer."""
        layer, visible = self._weights.under(f"encoder.layer.{number}"), mask.bool()[:, None, None]
        heads, eps = self._config["num_attention_heads"], self._config["layer_norm_eps"]
        *inputs, output, norm = _MPNET_ATTENTION if self._is_mpnet else _ATTENTION
        projections = (layer.linear(f"attention.{name}", x) for name in inputs)
        q, k, v = (each.unflatten(2, (heads, -1)).transpose(1, 2) for each in projections)
        if self._is_mpnet:
            bias = self._weights["encoder.relative_attention_bias.weight"][_buckets(x.shape[1])]
            visible = torch.where(visible, bias.permute(2, 0, 1), -torch.inf).to(q.dtype)
        mixed = F.scaled_dot_product_attention(q, k, v, visible).transpose(1, 2).flatten(2)
        x = x + layer.linear(f"attention.{output}", mixed)
        x = layer.layer_norm(f"attention.{norm}", x, eps)
        x = x + layer.linear("output.dense", F.gelu(layer.linear("intermediate.dense", x)))
        return layer.layer_norm("output.LayerNorm", x, eps)


def _buckets(length: int) -> Tensor:
    """MPNet has 16 for each direction: 8 exact distances, and 8 that widen up to 128."""
    ahead = torch.arange(length) - torch.arange(length)[:, None]
    wide = 8 + (8 * (ahead.abs().clamp(min=8) / 8).log() / math.log(16)).long().clamp(max=7)
    return 16 * (ahead > 0) + torch.where(ahead.abs() < 8, ahead.abs(), wide)


def _batches(lengths: Sequence[int]) -> Iterator[list[int]]:
    batch: list[int] = []
    for n in sorted(range(len(lengths)), key=lengths.__getitem__):
        if len(batch) == _BATCH or (batch and lengths[n] > _MOST_PADDING * lengths[batch[0]] + 4):
            yield batch
            batch = []
        batch.append(n)
    yield from [batch] if batch else []
