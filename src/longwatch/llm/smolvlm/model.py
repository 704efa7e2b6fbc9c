"""SmolVLM2 behind the `Model` interface."""

import hashlib
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor

from longwatch.common.progress import Progress, silent
from longwatch.llm.change import Step, find_changes, inset_close_ups
from longwatch.llm.interface import Footage, TimedImage, blank_picture
from longwatch.llm.local import CONVERSATION_TOKENS, LocalModel
from longwatch.llm.smolvlm.adapter import Adapter
from longwatch.llm.smolvlm.language import Decoder
from longwatch.llm.smolvlm.prompt import Prompt, footage_prompt, picture_prompt
from longwatch.llm.smolvlm.session import SmolSession
from longwatch.llm.smolvlm.time_adapter.frames import PictureLayout
from longwatch.llm.smolvlm.vision import Encoded, VisionTower
from longwatch.llm.stamps import timeline
from longwatch.models import load
from longwatch.models.precomputed import Precomputed
from longwatch.nn.weights import Weights, fingerprint_of
from longwatch.options import ModelKeywords

_DEFAULT_PICTURES = {"cpu": 16, "mps": 32, "cuda": 64}
_PICTURE_TEXT_TOKENS = 22  # the most that a time stamp and a picture's markers take
_INTRO_TOKENS = 48


class SmolVLM(LocalModel):
    def __init__(
        self,
        name: str,
        folder: Path,
        config: dict[str, Any],
        device: torch.device,
        options: ModelKeywords,
        adapter: Path | None = None,
        has_time_adapter: bool = False,
    ) -> None:
        super().__init__(name, folder, device)
        self._has_time_adapter = has_time_adapter
        # Every saving is on by default, and positions are 1d: `benchmarks.answers` chose these.
        self.reuse, self.drop, int8 = (
            not options.get("exact") and options.get(name) is not False
            for name in ("reuse", "drop", "int8")
        )
        self.positions = (options.get("positions") or "1d").lower()
        exact = bool(options.get("exact"))
        weights, self._fingerprint = load(
            _weights, str(folder), place=device, dtype=self._dtype, exact=exact
        )
        self.cache_key = (*self.cache_key, type(weights).__name__)  # each rounds in its own way
        self.tower = VisionTower(weights, config)
        self.decoder = Decoder(weights, config, int8=int8 and device.type == "cpu")
        self.stamps = True  # each frame's time is written before it
        self.adapter: Adapter | None = None
        self._capacity = self.decoder.context - CONVERSATION_TOKENS - _INTRO_TOKENS
        self._set_side(self.tower.side)
        if adapter is not None:
            self._use(adapter, options)

    def count_tokens(self, footage: Footage) -> int:
        return sum(int(shown.sum()) for shown in self._shown_blocks(self._find_changes(footage)[1]))

    @torch.inference_mode()
    def watch(self, footage: Footage, progress: Progress = silent) -> SmolSession:
        started = self._now()
        pictures, steps = self._find_changes(footage)
        shown, features, encoding_s = self._shown_blocks(steps), [], 0.0
        encodings = self._picture_tokens(pictures, steps)
        progress("Looking", 0, len(steps))
        for tokens, took_s in encodings:
            encoding_s += took_s
            features.append(tokens)
            progress("Looking", len(features), len(steps))
        if self.adapter and features:
            features = list(self.adapter.connect(torch.stack(features), timeline(footage)))
        features = [f[torch.from_numpy(blocks)] for f, blocks in zip(features, shown, strict=True)]
        encoded = self._now()

        prompt = self.prompt_for(footage, shown, self.positions, self.stamps)
        is_timed = self._has_time_adapter and len(set(timeline(footage))) > 1
        layout = PictureLayout.of(footage, shown, steps) if is_timed else None
        session = SmolSession(self.vocabulary, self.decoder, prompt, self.adapter, layout)
        tuning = self.adapter and fingerprint_of(self.adapter.state_dict())
        x = self.embed(prompt.tokens, features)
        session.cached_prefill(x, progress, *self.cache_key, "footage", tuning)
        session.visual_tokens = sum(map(len, features))
        session.vision_s, session.prefill_s = encoded - started, self._now() - encoded
        session.encoding_s = encoding_s
        return session

    def look(self, image: Image.Image) -> SmolSession:
        started = self._now()
        tokens, took_s = self.encode(image)
        encoded = self._now()
        session = self._session_of_picture(tokens)
        session.vision_s, session.encoding_s = encoded - started, took_s
        return session

    def look_at_blank(self) -> SmolSession:
        tokens = torch.from_numpy(self.blank_tokens().load())
        return self._session_of_picture(tokens.to(self.device, self._dtype), is_blank=True)

    def blank_tokens(self) -> Precomputed:
        def compute() -> np.ndarray:
            return self.encode(blank_picture())[0].float().cpu().numpy()

        return Precomputed("blank_tokens", self._fingerprint, compute)

    @torch.inference_mode()
    def encode(self, image: Image.Image) -> tuple[Tensor, float]:
        """The vision tower's tokens for a whole picture, and the seconds that they first took."""
        return next(self._picture_tokens(*self._find_changes(Footage([TimedImage(0, image)], 0))))

    def prompt_for(
        self, footage: Footage, shown: Sequence[np.ndarray], positions: str, stamps: bool
    ) -> Prompt:
        side = math.isqrt(len(shown[0])) if shown else 0
        spare = self._capacity - len(shown) * (side**2 + _PICTURE_TEXT_TOKENS)
        time_positions = max(spare / 2, len(shown)) if positions == "3d" else None
        return footage_prompt(self.vocabulary, footage, shown, side, time_positions, stamps)

    def embed(self, tokens: list[int], features: Sequence[Tensor]) -> Tensor:
        """`features` take the places of the image tokens."""
        x = self.decoder.embed(tokens)
        if len(features):
            is_image = torch.tensor(tokens) == self.vocabulary.token("<image>")
            x[is_image] = torch.cat(list(features)).to(x)
        return x

    @torch.inference_mode()
    def _session_of_picture(self, tokens: Tensor, is_blank: bool = False) -> SmolSession:
        """One picture has no time, so an adapter has no part in it."""
        started, prompt = self._now(), picture_prompt(self.vocabulary, self.tower.side)
        session = SmolSession(self.vocabulary, self.decoder, prompt, None)
        x = self.embed(prompt.tokens, [tokens])
        if is_blank:  # every check of a claim needs this one
            session.cached_prefill(x, silent, *self.cache_key, "blank")
        else:
            session.prefill(x, silent)
        session.visual_tokens, session.prefill_s = len(tokens), self._now() - started
        return session

    def _use(self, folder: Path, options: ModelKeywords) -> None:
        adapter = Adapter.load(folder, self.decoder.attention_shapes())
        self.adapter = adapter.to(self.device).eval()
        self.positions = (options.get("positions") or adapter.settings.positions).lower()
        if adapter.settings.tokens != "all":  # it was tuned on whole pictures
            self.drop = bool(options.get("drop"))
        self._set_side(adapter.side_of(self.tower.side))

    def _set_side(self, side: int) -> None:
        """How many tokens across a picture is in the prompt."""
        self._side, self.tokens_per_picture = side, side**2
        self.max_pictures = self._capacity // (self.tokens_per_picture + _PICTURE_TEXT_TOKENS)
        self.default_pictures = min(_DEFAULT_PICTURES[self.device.type], self.max_pictures)

    def _find_changes(self, footage: Footage) -> tuple[Sequence[TimedImage], list[Step]]:
        pictures, side = footage.pictures, self.tower.side
        pictures = inset_close_ups(pictures, side) if self.reuse else pictures
        return pictures, find_changes(pictures, side)

    def _shown_blocks(self, steps: Sequence[Step]) -> list[np.ndarray]:
        """A pooled token is shown if any of its blocks is."""
        masks = [step.shown if self.drop else np.ones_like(step.shown) for step in steps]
        grids = (torch.from_numpy(mask).view(1, self.tower.side, -1).float() for mask in masks)
        return [F.adaptive_max_pool2d(g, self._side).flatten().bool().numpy() for g in grids]

    def _picture_tokens(
        self, pictures: Sequence[TimedImage], steps: Sequence[Step]
    ) -> Iterator[tuple[Tensor, float]]:
        """Each picture's tokens and their cost: cached, or computed as far as they changed."""
        size = (self.tower.size,) * 2
        pixels = [np.asarray(p.image.resize(size, Image.Resampling.LANCZOS)) for p in pictures]
        digests = [hashlib.sha256(each.data).hexdigest() for each in pixels]
        references = {step.reference for step in steps}
        latest: dict[int, Encoded] = {}  # one reference only: its keys and values take 75 MB
        for index, step in enumerate(steps):
            reference = step.reference if self.reuse else None
            key: tuple[object, ...] = (digests[index], False)
            if reference is not None:  # the tokens then depend on it, and on what is recomputed
                masks = step.differing.tolist(), step.strong.tolist()
                key = (digests[index], [digests[reference], *masks])
            if cached := self._load_tokens(*key):
                yield cached
                continue
            if reference is not None and reference not in latest:
                latest = {reference: self.tower.encode(pixels[reference])}
            started = self._now()
            if reference is None:
                is_reference = self.reuse and index in references
                encoded = self.tower.encode(pixels[index], is_reference=is_reference)
                latest = {index: encoded} if is_reference else latest
            else:
                encoded = self.tower.encode(pixels[index], latest[reference], step)
            yield self._save_tokens(encoded.tokens, started, *key)


def _weights(
    folder: str, place: torch.device, dtype: torch.dtype, exact: bool
) -> tuple[Weights, str]:
    """With their fingerprint. Models that differ only in their options or adapter share them."""
    weights = Weights.load(Path(folder), place, dtype)
    return weights if exact else weights.fastest(), weights.fingerprint()
