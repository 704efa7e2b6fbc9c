"""SmolVLM2's decoder, once it has read some footage."""

import hashlib
import time
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from longwatch.common.cache import Cache
from longwatch.common.progress import Progress
from longwatch.llm.interface import Turn
from longwatch.llm.local import LocalSession, Vocabulary
from longwatch.llm.smolvlm.adapter import Adapter
from longwatch.llm.smolvlm.language import Decoder
from longwatch.llm.smolvlm.prompt import Prompt, conversation_tokens
from longwatch.llm.smolvlm.time_adapter import LAYERS, load_time_adapter, values_of_events
from longwatch.llm.smolvlm.time_adapter.frames import PictureLayout

_PREFILL_CHUNK = 512  # tokens between two progress reports
_MOST_KEPT = 0.1  # of the cache's limit, for the keys and values of one prompt
_SHORT_REPLY = 32  # tokens. Rounding the weights to 8 bits costs as much as it saves on these.


class SmolSession(LocalSession):
    _lead = " "

    def __init__(
        self,
        vocabulary: Vocabulary,
        decoder: Decoder,
        prompt: Prompt,
        adapter: Adapter | None,
        layout: PictureLayout | None = None,
    ) -> None:
        """Only with the `layout` of its pictures does it use the time adapter."""
        free_tokens = decoder.context - max(len(prompt.tokens), int(prompt.next_position))
        super().__init__(vocabulary, vocabulary.token("<end_of_utterance>"), free_tokens)
        self._decoder, self._prompt, self._adapter = decoder, prompt, adapter
        self._cache, self._layout = decoder.new_cache(), layout
        self._written = 0  # tokens of the current reply

    def prefill(self, x: Tensor, progress: Progress) -> None:
        """Read the prompt, whose embeddings are `x`."""
        positions = torch.tensor(self._prompt.positions, dtype=torch.float64).T
        for start in range(0, len(x), _PREFILL_CHUNK):
            progress("Reading", start, len(x))
            chunk = slice(start, start + _PREFILL_CHUNK)
            self._decoder.forward(x[chunk], positions[:, chunk], self._cache, start, self._adapter)

    def cached_prefill(self, x: Tensor, progress: Progress, *key: object) -> None:
        """As `prefill`, and the next process may find the result on disk.

        It takes 80 kB a token, which would soon push scans out. So a `key` has only its latest.
        """
        disk, keys_values = Cache(), self._cache[..., : len(x), :]
        if not x.is_cpu or keys_values.nbytes > _MOST_KEPT * disk.limit_bytes:
            return self.prefill(x, progress)
        inputs = x.numpy().tobytes() + np.array(self._prompt.positions, float).tobytes()
        digest = hashlib.sha256(inputs).hexdigest()
        if (entry := disk.get(*key)) and entry["digest"] == digest:
            keys_values.copy_(torch.from_numpy(entry["keys_values"]))
            self.spared_prefill_s = float(entry["s"])
        else:
            started = time.perf_counter()
            self.prefill(x, progress)
            entry = {"digest": np.array(digest), "s": np.array(time.perf_counter() - started)}
            disk.put(entry | {"keys_values": keys_values.numpy()}, *key)

    @torch.inference_mode()
    def answers_in_time(self, question: str) -> dict[str, float]:
        reading = self._vocabulary, self._decoder
        if not self._layout or not (asked := load_time_adapter().read(question, *reading)):
            return {}
        events = values_of_events(asked.events, *reading)
        return load_time_adapter().answer(asked, events, self.image_values(), self._layout)

    def image_values(self) -> Tensor:
        is_image = torch.tensor(self._prompt.tokens) == self._vocabulary.token("<image>")
        return self._decoder.values_in(self._cache, is_image.nonzero()[:, 0], LAYERS)

    def _conversation_tokens(self, history: Sequence[Turn], question: str) -> list[int]:
        return conversation_tokens(self._vocabulary, history, question, self._prompt.lead)

    def _advance(self, kept: int, tokens: list[int]) -> Tensor:
        positions = torch.arange(len(tokens)).double() + self._prompt.next_position + kept
        x, start = self._decoder.embed(tokens), len(self._prompt.tokens) + kept
        self._written = self._written + 1 if len(tokens) == 1 else 0
        is_long = self._written > _SHORT_REPLY
        return self._decoder.forward(
            x, positions.expand(3, -1), self._cache, start, self._adapter, is_long
        )
