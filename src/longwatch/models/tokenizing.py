"""Tokenizing without the index of a whole multilingual vocabulary, which would take 300 MB."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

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
        self._pieces = model["vocab"] if model.get("type") == "Unigram" else []
        self._numbers = {piece: number for number, (piece, _) in enumerate(self._pieces)}
        self._longest = max(map(len, self._numbers), default=0)
        self._base = self._built(range(_SPECIAL))

    def encode(self, texts: Sequence[str]) -> list[Tokens]:
        if not self._pieces:
            return [Tokens(each.ids, each.offsets) for each in map(self._base.encode, texts)]
        found = {*range(_SPECIAL)}
        for word in {w for t in texts for w in self._base.normalizer.normalize_str(t).split()}:
            word, lengths = _WORD_START + word, range(1, self._longest + 1)
            parts = (word[start : start + n] for start in range(len(word)) for n in lengths)
            found.update(self._numbers.get(part, 0) for part in parts)
        encoded = map(self._built(numbers := sorted(found)).encode, texts)
        return [Tokens([numbers[n] for n in each.ids], each.offsets) for each in encoded]

    def _built(self, numbers: Sequence[int]) -> Tokenizer:
        model = self._saved["model"]
        model = model | {"vocab": [self._pieces[n] for n in numbers]} if self._pieces else model
        tokenizer = Tokenizer.from_str(json.dumps(self._saved | {"model": model}))
        tokenizer.encode_special_tokens = True
        tokenizer.enable_truncation(self._most_tokens)
        return tokenizer
