"""Qwen2.5-VL, Qwen3-VL and Qwen3.5, through transformers' own modules.

2.5-VL reads time from its position ids, and the others from a stamp in the text. All fuse two
successive frames into a patch, so each key frame is paired with itself.
"""

import copy
import hashlib
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
import transformers
from PIL import Image
from torch import Tensor
from transformers.utils.chat_template_utils import render_jinja_template

from longwatch.common.progress import Progress, silent
from longwatch.llm.interface import Footage, Turn
from longwatch.llm.local import CONVERSATION_TOKENS, LocalModel, LocalSession
from longwatch.llm.stamps import decimals_for, headings, timeline
from longwatch.models.through_transformers import load_network
from longwatch.nn import time_coordinates
from longwatch.nn.products import for_any_length

_PICTURE_TOKENS = 256
_PICTURE_TEXT_TOKENS = 20  # the most that a time stamp and a picture's markers take
_SYSTEM_TURN = "system\nYou are a helpful assistant."
_DEFAULT_PICTURES = {"cpu": 8, "mps": 16, "cuda": 64}


def position_ids(
    config: Any, input_ids: Tensor, grid: Sequence[int], times_s: Sequence[float]
) -> Tensor:
    """[4, 1, L] float ids (text, T, H, W) for a prompt [1, L] with one video, for `generate`.

    Args:
        grid: the video's `video_grid_thw`.
        times_s: the true time of each of its temporal patches.
    """
    merge = config.vision_config.spatial_merge_size
    rows, columns = int(grid[1]) // merge, int(grid[2]) // merge
    frames = torch.zeros(1, dtype=torch.float64)  # 3-VL: each frame is a video of its own
    if config.model_type == "qwen2_5_vl":
        scale = config.vision_config.tokens_per_second
        limit = config.text_config.max_position_embeddings / 2
        frames = torch.from_numpy(time_coordinates(times_s, scale=scale, limit=limit))
    axes = (frames, torch.arange(rows).double(), torch.arange(columns).double())
    video = torch.cartesian_prod(*axes).T

    parts, start = [], 0.0
    video_mask = input_ids[0] == config.video_token_id
    is_video, lengths = video_mask.unique_consecutive(return_counts=True)
    for visual, length in zip(is_video.tolist(), lengths.tolist(), strict=True):
        if visual and length != video.shape[1]:
            raise ValueError(f"The prompt has {length} video tokens, not {video.shape[1]}.")
        parts.append((video if visual else torch.arange(length).expand(3, -1)) + start)
        start = float(parts[-1].max().ceil()) + 1
    text = torch.arange(input_ids.shape[1])[None]
    return torch.cat([text, torch.cat(parts, dim=1)])[:, None].float().to(input_ids.device)


def _opens_a_thought(folder: Path) -> bool:
    """Only its chat template tells a Thinking checkpoint from an Instruct one."""
    template = None
    for name in ("chat_template.jinja", "chat_template.json", "tokenizer_config.json"):
        if not template and (file := folder / name).is_file():
            text = file.read_text(encoding="utf-8")
            template = text if file.suffix == ".jinja" else json.loads(text).get("chat_template")
    if not template:
        return False
    chat = [{"role": "user", "content": "?"}]
    prompts, _ = render_jinja_template([chat], chat_template=template, add_generation_prompt=True)
    return "<think>" in prompts[0].rpartition("<|im_start|>")[2]


class Qwen(LocalModel):
    tokens_per_picture = _PICTURE_TOKENS
    is_large = True

    def __init__(
        self, name: str, folder: Path, device: torch.device, positions: str | None
    ) -> None:
        super().__init__(name, folder, device)
        kind = transformers.AutoModelForImageTextToText
        self.network = load_network(kind, name, folder, device, self._dtype)
        self.config, self._is_1d = self.network.config, (positions or "").lower() == "1d"
        self._images = transformers.Qwen2VLImageProcessorPil.from_pretrained(folder)
        self.thinks = self.config.model_type.startswith("qwen3_5") or _opens_a_thought(folder)

        self.context = self.config.text_config.max_position_embeddings
        free_tokens = self.context - CONVERSATION_TOKENS
        self.max_pictures = free_tokens // (_PICTURE_TOKENS + _PICTURE_TEXT_TOKENS)
        self.default_pictures = min(_DEFAULT_PICTURES[device.type], self.max_pictures)

    def count_tokens(self, footage: Footage) -> int:
        columns, rows = self._token_grid(footage)
        return columns * rows * len(footage.pictures)

    @torch.inference_mode()
    def watch(self, footage: Footage, progress: Progress = silent) -> "QwenSession":
        started, features = self._now(), []
        for done, picture in enumerate(footage.pictures):
            progress("Looking", done, len(footage.pictures))
            image = picture.image.resize(self._size(footage), Image.Resampling.BICUBIC)
            key, begun = (image.size, hashlib.sha256(image.tobytes()).hexdigest()), self._now()
            cached = self._load_tokens(*key)
            features.append(cached or self._save_tokens(self._encode(image), begun, *key))
        encoded = self._now()

        progress("Reading", 0, None)
        visual = torch.cat([tokens for tokens, _ in features], dim=1) if features else None
        session = QwenSession(self, *self.prompt(footage), visual)
        session.vision_s, session.prefill_s = encoded - started, self._now() - encoded
        session.encoding_s = sum(took_s for _, took_s in features)
        return session

    def prompt(self, footage: Footage) -> tuple[Tensor, Tensor]:
        """The footage's token ids [1, L], and their positions [4, 1, L]."""
        text, token = self.vocabulary.text, self.vocabulary.token
        columns, rows = self._token_grid(footage)
        begin, end = self.config.vision_start_token_id, self.config.vision_end_token_id
        frame = [self.config.video_token_id] * (columns * rows)
        times_s, decimals = timeline(footage), decimals_for(footage)
        stamps = [f"{picture.time_s:.{decimals}f}" for picture in footage.pictures]
        labels = list(zip(headings(footage), stamps, strict=True))

        tokens, is_older = [token("<|im_start|>")], self.config.model_type == "qwen2_5_vl"
        if is_older:  # it was trained with this turn, which its template adds if none is given
            tokens += [*text(_SYSTEM_TURN), token("<|im_end|>"), *text("\n"), *tokens]
        tokens += text("user\n")
        if not is_older:
            for heading, stamp in labels:
                tokens += [*text(f"{heading}<{stamp} seconds>"), begin, *frame, end]
        elif times_s:
            # Positions start at the first frame and may be compressed; the text is always true.
            tokens += text(f"The frames are at these seconds: {', '.join(map(''.join, labels))}.\n")
            tokens += [begin, *frame * len(times_s), end]
        ids, merge = torch.tensor([tokens], device=self.device), self._images.merge_size
        if self._is_1d or not times_s:
            return ids, torch.arange(len(tokens), device=self.device).expand(4, 1, -1).float()
        grid = (len(times_s), rows * merge, columns * merge)
        return ids, position_ids(self.config, ids, grid, times_s)

    def patches(self, image: Image.Image) -> dict[str, Tensor]:
        """The image processor repeats a picture in time, which is the pairing that we want."""
        inputs = self._images(images=[image], do_resize=False, return_tensors="pt")
        return dict(inputs.to(self.device))

    def _encode(self, image: Image.Image) -> Tensor:
        """[1 + deep-stack levels, tokens, width]"""
        inputs = self.patches(image)
        out = self.network.model.get_image_features(
            inputs["pixel_values"], inputs["image_grid_thw"], return_dict=True
        )
        levels = [out.pooler_output, *(getattr(out, "deepstack_features", None) or ())]
        return torch.stack([level[0] for level in levels])

    def _token_grid(self, footage: Footage) -> tuple[int, int]:
        """Columns and rows of tokens, near the picture's own shape."""
        width, height = footage.pictures[0].image.size if footage.pictures else (1, 1)
        rows = min(max(round((_PICTURE_TOKENS * height / width) ** 0.5), 1), _PICTURE_TOKENS)
        return _PICTURE_TOKENS // rows, rows

    def _size(self, footage: Footage) -> tuple[int, int]:
        columns, rows = self._token_grid(footage)
        block = self._images.patch_size * self._images.merge_size
        return columns * block, rows * block


class QwenSession(LocalSession):
    def __init__(self, model: Qwen, ids: Tensor, positions: Tensor, visual: Tensor | None) -> None:
        self._length, self._next_position = ids.shape[1], float(positions[1:].max()) + 1
        free_tokens = model.context - max(self._length, int(self._next_position))
        super().__init__(model.vocabulary, model.vocabulary.token("<|im_end|>"), free_tokens)
        self._network, self._decoder = model.network, model.network.model.language_model
        self._cache = transformers.DynamicCache(config=model.config.text_config)
        self._thinks, is_hybrid = model.thinks, model.config.model_type.startswith("qwen3_5")
        self.visual_tokens = 0 if visual is None else visual.shape[1]

        x, is_video = self._decoder.embed_tokens(ids), ids == model.config.video_token_id
        first, *deeper = [x[is_video]] if visual is None else visual
        x[is_video] = first
        # Qwen3-VL also adds the inner levels of its vision tower to the decoder's first layers.
        deep = {"visual_pos_masks": is_video, "deepstack_visual_embeds": deeper} if deeper else {}
        self._forward(x, positions, deep)
        # Qwen3.5's recurrent layers cannot forget tokens, so it starts again from this copy.
        self._watched = copy.deepcopy(self._cache) if is_hybrid else None

    def _forward(self, x: Tensor, positions: Tensor, extra: Mapping[str, Any]) -> Tensor:
        inputs = {"inputs_embeds": x, "position_ids": positions, **extra}
        with for_any_length():
            return self._decoder(**inputs, cache=self._cache, use_cache=True).last_hidden_state

    def _conversation_tokens(self, history: Sequence[Turn], question: str) -> list[int]:
        text, begin = self._vocabulary.text, self._vocabulary.token("<|im_start|>")

        def next_turn(role: str, content: str = "") -> list[int]:
            return [self._stop, *text("\n"), begin, *text(f"{role}\n"), *text(content)]

        tokens = []
        for turn in history:
            tokens += text(turn.prompt) + next_turn("assistant", turn.answer) + next_turn("user")
        tokens += text(question) + next_turn("assistant")
        if self._thinks:  # an empty thought tells it to answer at once
            opening, closing = map(self._vocabulary.token, ("<think>", "</think>"))
            tokens += [opening, *text("\n\n"), closing, *text("\n\n")]
        return tokens

    def _advance(self, kept: int, tokens: list[int]) -> Tensor:
        surplus = self._cache.get_seq_length() - self._length - kept
        if surplus and self._watched is not None:
            self._cache = copy.deepcopy(self._watched)
            kept, tokens = 0, self._cached_tokens[:kept] + tokens
        elif surplus:
            self._cache.crop(-surplus)
        ids = torch.tensor([tokens], device=self._network.device)
        starts = ids.new_tensor([self._length, *[self._next_position] * 3], dtype=torch.float32)
        positions = starts[:, None, None] + kept + torch.arange(len(tokens), device=ids.device)
        out = self._forward(self._decoder.embed_tokens(ids), positions, {})
        return self._network.lm_head(out[0, -1]).float()
