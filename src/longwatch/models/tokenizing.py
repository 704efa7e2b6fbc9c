"""Tokenizing without the index of a whole multilingual vocabulary, which would take 300 MB."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tokenizers import Tokenizer

_WORD_START = "▁"
_SPECIAL = 4  # the first pieces, such as the unknown one. The file gives their numbers elsewhere.


class Tokens(NamedTuple):
    ids: list[int]
    offsets: list[tuple[int, int]]


class SparingTokenizer:
    """A unigram model is built for each call, from only the pieces that its texts hold."""

    def __init__(self, path: Path, most_tokens: int) -> None:
        self._saved = json.loads(path.read_bytes()) | {"padding": None, "truncation": None}
        model, self._most_tokens = self._saved["model"], most_tokens
        pairs = model.pop("vocab") if model.get("type") == "Unigram" else []
        # As Python's objects they would take 80 MB. Bytes are hashed, since "te" and "整" collide.
        self._pieces = np.array([piece for piece, _ in pairs], np.dtypes.StringDType())
        self._scores = np.array([score for _, score in pairs])
        self._hashes = np.array([hash(piece.encode()) for piece, _ in pairs], np.int64)
        self._order = self._hashes.argsort()
        self._longest = np.strings.str_len(self._pieces).max(initial=0)
        self._base = self._built([*range(_SPECIAL)])

    def encode(self, texts: Sequence[str]) -> list[Tokens]:
        if not len(self._pieces):
            return [Tokens(each.ids, each.offsets) for each in map(self._base.encode, texts)]
        hashes: set[int] = set()
        for word in {w for t in texts for w in self._base.normalizer.normalize_str(t).split()}:
            word, lengths = _WORD_START + word, range(1, self._longest + 1)
            parts = (word[start : start + n] for start in range(len(word)) for n in lengths)
            hashes.update(hash(part.encode()) for part in parts)
        wanted = np.fromiter(hashes, np.int64)
        nearest = self._order.take(
            self._hashes.searchsorted(wanted, sorter=self._order), mode="clip"
        )
        numbers = np.union1d(range(_SPECIAL), nearest[self._hashes[nearest] == wanted]).tolist()
        encoded = map(self._built(numbers).encode, texts)
        return [Tokens([numbers[n] for n in each.ids], each.offsets) for each in encoded]

    def _built(self, numbers: list[int]) -> Tokenizer:
        model = self._saved["model"]
        if len(self._pieces):
            model = model | {"vocab": [(self._pieces[n], self._scores[n]) for n in numbers]}
        tokenizer = Tokenizer.from_str(json.dumps(self._saved | {"model": model}))
        tokenizer.encode_special_tokens = True
        tokenizer.enable_truncation(self._most_tokens)
        return tokenizer
