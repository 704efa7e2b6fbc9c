"""Flan-T5, which reads a passage, and answers a question from it or says that it cannot."""

from collections.abc import Callable
from typing import NamedTuple

import torch
import transformers

from longwatch.models.hub import fetch_model
from longwatch.models.through_transformers import load_network, quietly
from longwatch.nn.products import HAS_BFLOAT16_UNITS

# It was trained on SQuAD 2 in these words, among others.
_PROMPT = (
    "{passage}\n\nPlease answer a question about this article. If the question is unanswerable, "
    'say "unanswerable". {question}'
)
_REFUSAL = "unanswerable"
_MOST_CHARS, _ANSWER_TOKENS = 1500, 20


class Opinion(NamedTuple):
    """The log-odds that a passage answers. Writing the answer takes as long again, so it waits."""

    log_odds: float
    answer: Callable[[], str | None]


class Reader:
    def __init__(self, name: str) -> None:
        folder, kind = fetch_model(name), transformers.T5ForConditionalGeneration
        with quietly():
            dtype = torch.bfloat16 if HAS_BFLOAT16_UNITS else torch.float32
            self._network = load_network(kind, name, folder, torch.device("cpu"), dtype)
            self._tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
        self._refusal = self._tokenizer(_REFUSAL, return_tensors="pt").input_ids

    @torch.inference_mode()
    def read(self, question: str, passage: str) -> Opinion:
        prompt = _PROMPT.format(passage=passage[:_MOST_CHARS], question=question[:_MOST_CHARS])
        tokens = self._tokenizer(prompt, return_tensors="pt", split_special_tokens=True).input_ids
        encoded = self._network.get_encoder()(tokens)
        logits = self._network(encoder_outputs=encoded, labels=self._refusal).logits.float()
        surprise = -logits.log_softmax(-1).gather(2, self._refusal[..., None]).sum()
        return Opinion(float((surprise.expm1() + 1e-3).log()), lambda: self._answer(encoded))

    @torch.inference_mode()
    def _answer(self, encoded: object) -> str | None:
        with quietly():
            (tokens,) = self._network.generate(
                encoder_outputs=encoded, max_new_tokens=_ANSWER_TOKENS
            )
        text = self._tokenizer.decode(tokens, skip_special_tokens=True).strip()
        return None if text == _REFUSAL else text
