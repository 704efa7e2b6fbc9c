"""Multilingual sentence encoders, which read questions and search by meaning.

They are BERT or RoBERTa, run from their tensors: importing transformers would take far longer.
"""

import json
from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from longwatch.models.hub import fetch_model
from longwatch.nn.weights import Weights

_MAX_TOKENS = 128
_BATCH = 32


class SentenceEncoder:
    def __init__(self, name: str) -> None:
        folder = fetch_model(name)
        self._config = json.loads((folder / "config.json").read_bytes())
        self._weights = Weights.load(folder, torch.device("cpu"), torch.float32)
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.encode_special_tokens = True
        self._tokenizer.enable_truncation(_MAX_TOKENS)
        self._tokenizer.no_padding()

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        """[texts, width], each of length 1."""
        vectors = np.zeros((len(texts), self._config["hidden_size"]), np.float32)
        by_length = sorted(range(len(texts)), key=lambda n: len(texts[n]))  # for less padding
        for first in range(0, len(texts), _BATCH):
            batch = by_length[first : first + _BATCH]
            states, _, mask = self.tokens([texts[n] for n in batch])
            for layer in range(self._config["num_hidden_layers"]):
                states = self.through(layer, states, mask)
            vectors[batch] = F.normalize((states * mask[..., None]).sum(dim=1)).numpy()
        return vectors

    def tokens(self, texts: Sequence[str]) -> tuple[Tensor, Tensor, Tensor]:
        """Each token's first state, its span of characters, and the mask of real tokens."""
        encoded = [self._tokenizer.encode(text) for text in texts]
        tokens, offsets, mask = (
            pad_sequence([torch.tensor(getattr(each, part)) for each in encoded], batch_first=True)
            for part in ("ids", "offsets", "attention_mask")
        )
        return self._embeddings(tokens), offsets, mask

    def _embeddings(self, tokens: Tensor) -> Tensor:
        own, config = self._weights.under("embeddings"), self._config
        first = config["pad_token_id"] + 1 if "roberta" in config["model_type"] else 0
        positions = own["position_embeddings.weight"][first : first + tokens.shape[1]]
        x = own["word_embeddings.weight"][tokens] + own["token_type_embeddings.weight"][0]
        return own.layer_norm("LayerNorm", x + positions, config["layer_norm_eps"])

    def through(self, number: int, x: Tensor, mask: Tensor) -> Tensor:
        """The states after one more layer."""
        layer, visible = self._weights.under(f"encoder.layer.{number}"), mask.bool()[:, None, None]
        heads, eps = self._config["num_attention_heads"], self._config["layer_norm_eps"]
        projections = (layer.linear(f"attention.self.{n}", x) for n in ("query", "key", "value"))
        q, k, v = (each.unflatten(2, (heads, -1)).transpose(1, 2) for each in projections)
        mixed = F.scaled_dot_product_attention(q, k, v, visible).transpose(1, 2).flatten(2)
        x = x + layer.linear("attention.output.dense", mixed)
        x = layer.layer_norm("attention.output.LayerNorm", x, eps)
        x = x + layer.linear("output.dense", F.gelu(layer.linear("intermediate.dense", x)))
        return layer.layer_norm("output.LayerNorm", x, eps)
