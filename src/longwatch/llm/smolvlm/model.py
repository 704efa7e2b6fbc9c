"""SmolVLM2 behind the `Model` interface."""

import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from longwatch.llm import change
from longwatch.llm.interface import Footage, Model, TimedImage, Turn
from longwatch.llm.local import (
    TALK_TOKENS,
    Features,
    LocalSession,
    Vocabulary,
    clock,
    compute_dtype,
)
from longwatch.llm.options import ModelOptions
from longwatch.llm.smolvlm import prompt as prompts
from longwatch.llm.smolvlm.language import Decoder
from longwatch.llm.smolvlm.vision import Encoded, VisionTower
from longwatch.llm.smolvlm.weights import Weights
from longwatch.progress import Progress, silent

# Chosen by `benchmarks.answers`; docs/asking.md has the figures.
_DEFAULTS = {"positions": "1d", "reuse": True, "drop": True, "int8": True}
_DEFAULT_PICTURES = {"cpu": 16, "mps": 32, "cuda": 64}
_PREFILL_CHUNK = 512  # tokens between two progress reports


class SmolVLM(Model):
    def __init__(
        self,
        name: str,
        folder: Path,
        config: dict[str, Any],
        device: torch.device,
        options: ModelOptions,
    ) -> None:
        def saving(option: str) -> bool:
            given = getattr(options, option)
            return not options.exact and bool(_DEFAULTS[option] if given is None else given)

        self.name, self.device = name, device
        self.reuse, self.drop = saving("reuse"), saving("drop")
        self.positions = str(options.positions or _DEFAULTS["positions"]).lower()
        weights = Weights.load(folder, device, compute_dtype(device))
        self.tower = VisionTower(weights, config)
        self.decoder = Decoder(weights, config, int8=saving("int8") and device.type == "cpu")
        self.vocabulary = Vocabulary(folder)
        self._stored = Features(folder, device)

        self.tokens_per_picture = self.tower.side**2
        self._room = self.decoder.context - TALK_TOKENS - prompts.INTRO_TOKENS
        self.max_pictures = self._room // (self.tokens_per_picture + prompts.PICTURE_TEXT_TOKENS)
        self.default_pictures = min(_DEFAULT_PICTURES[device.type], self.max_pictures)

    def count_tokens(self, footage: Footage) -> int:
        return sum(int(shown.sum()) for shown in self._shown(self._plan(footage)[1]))

    @torch.inference_mode()
    def watch(self, footage: Footage, progress: Progress = silent) -> "SmolSession":
        started = clock(self.device)
        pictures, steps = self._plan(footage)
        shown, features, encoding_s = self._shown(steps), [], 0.0
        progress("Looking", 0, len(steps))
        for (tokens, took_s), blocks in zip(self._features(pictures, steps), shown, strict=True):
            encoding_s += took_s
            features.append(tokens[torch.from_numpy(blocks)])
            progress("Looking", len(features), len(steps))
        looked = clock(self.device)

        spare = self._room - len(steps) * (self.tower.side + prompts.PICTURE_TEXT_TOKENS)
        prompt = prompts.footage_prompt(
            self.vocabulary,
            footage,
            shown,
            self.tower.side,
            spare / 2 if self.positions == "3d" else None,
        )
        session = SmolSession(self, prompt, features, progress)
        session.vision_s, session.prefill_s = looked - started, clock(self.device) - looked
        session.encoding_s = encoding_s
        return session

    def _plan(self, footage: Footage) -> tuple[Sequence[TimedImage], list[change.Step]]:
        pictures, side = footage.pictures, self.tower.side
        pictures = change.inset_close_ups(pictures, side) if self.reuse else pictures
        return pictures, change.plan(pictures, side)

    def _shown(self, steps: Sequence[change.Step]) -> list[np.ndarray]:
        return [step.shown if self.drop else np.ones_like(step.shown) for step in steps]

    def _features(
        self, pictures: Sequence[TimedImage], steps: Sequence[change.Step]
    ) -> Iterator[tuple[Tensor, float]]:
        """Each picture's tokens and their cost: cached, or computed as far as they changed."""
        size = (self.tower.size,) * 2
        pixels = [np.asarray(p.image.resize(size, Image.Resampling.LANCZOS)) for p in pictures]
        digests = [hashlib.sha256(each.data).hexdigest() for each in pixels]
        lenders = {step.reference for step in steps}
        lent: dict[int, Encoded] = {}  # only the latest: its keys and values take 75 MB
        for index, step in enumerate(steps):
            reference = step.reference if self.reuse else None
            basis = reference is not None and [
                digests[reference],
                step.changed.tolist(),
                step.strong.tolist(),
            ]
            if stored := self._stored.get(digests[index], basis):
                yield stored
                continue
            if reference is not None and reference not in lent:
                lent = {reference: self.tower.encode(pixels[reference])}
            started = clock(self.device)
            if reference is None:
                encoded = self.tower.encode(pixels[index])
                lent = {index: encoded} if index in lenders else lent
            else:
                encoded = self.tower.encode(pixels[index], lent[reference], step)
            yield self._stored.put(encoded.tokens, started, digests[index], basis)


class SmolSession(LocalSession):
    def __init__(
        self, model: SmolVLM, prompt: prompts.Prompt, features: list[Tensor], progress: Progress
    ) -> None:
        vocabulary, decoder = model.vocabulary, model.decoder
        room = decoder.context - max(len(prompt.tokens), int(prompt.next_position))
        super().__init__(vocabulary, vocabulary.token("<end_of_utterance>"), room)
        self._decoder, self._prompt, self._cache = decoder, prompt, decoder.new_cache()
        self.visual_tokens = sum(map(len, features))

        x = decoder.embed(prompt.tokens)
        if features:
            x[torch.tensor(prompt.tokens) == vocabulary.token("<image>")] = torch.cat(features)
        positions = torch.tensor(prompt.positions, dtype=torch.float64).T
        for start in range(0, len(x), _PREFILL_CHUNK):
            progress("Reading", start, len(x))
            chunk = slice(start, start + _PREFILL_CHUNK)
            decoder.forward(x[chunk], positions[:, chunk], self._cache, start)

    def _talk(self, history: Sequence[Turn], question: str) -> list[int]:
        return prompts.talk_tokens(self._vocabulary, history, question)

    def _advance(self, kept: int, tokens: list[int]) -> Tensor:
        positions = (
            torch.arange(len(tokens), dtype=torch.float64) + self._prompt.next_position + kept
        )
        start = len(self._prompt.tokens) + kept
        return self._decoder.forward(
            self._decoder.embed(tokens), positions.expand(3, -1), self._cache, start
        )
