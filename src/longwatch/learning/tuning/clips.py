"""From videos to clips: a few key frames as the tower's tokens, and captions."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageOps
from torch import Tensor

from longwatch.asking.pictures import bounded
from longwatch.common.cache import Cache
from longwatch.common.progress import Progress
from longwatch.errors import OptionError, VideoError
from longwatch.learning.tuning.captions import captions_of
from longwatch.learning.tuning.listing import Listed
from longwatch.llm.smolvlm.model import SmolVLM
from longwatch.sampling import SamplingOptions
from longwatch.scanning import cached_scan, open_video
from longwatch.video import Video

MAX_VIEWS = 4000  # of all clips. Their tokens are held in memory, at up to a megabyte each.

_CLIP_FRAMES, _CLIP_S = 4, 30.0  # a longer video gives a clip for each such stretch…
_MOST_CLIPS_A_VIDEO = 16  # …up to this many
_WHOLE_FRAMES = 8  # of a video that a question is about
_LEAST_SIDE = 0.65  # of a crop, as a share of the picture's


@dataclass(frozen=True, eq=False)
class View:
    """A clip's frames, cropped alike, as [frames, places, width]; and the model's captions."""

    tokens: Tensor
    captions: Sequence[str]


@dataclass(frozen=True, eq=False)
class Clip:
    """The first of `views` is the whole picture. `captions` and `backwards` are as in `Listed`."""

    video: Path
    times_s: list[float]
    views: Sequence[View]
    captions: Sequence[str] = ()
    backwards: Sequence[str] = ()

    @property
    def name(self) -> str:
        """Clips that share it cannot be told apart in words."""
        return (self.captions or self.views[0].captions)[0]


def read_clips(
    listed: Sequence[Listed], model: SmolVLM, whole: bool, views: int, progress: Progress
) -> tuple[list[Clip], list[str]]:
    """The clips, and the warnings. With `whole`, each video is one clip, however long."""
    clips, warnings = list[Clip](), list[str]()
    for done, each in enumerate(listed):
        if (len(clips) + len(listed) - done) * views > MAX_VIEWS:
            raise OptionError(
                f"Tuning takes at most {MAX_VIEWS:,} clips, times --views. Give it fewer videos."
            )
        progress("Looking at the videos", done, len(listed))
        try:
            clips += _clips_of(each, model, whole, views, warnings)
        except VideoError as error:
            warnings.append(f"Left out: {error}")
    return clips, warnings


def _clips_of(
    listed: Listed, model: SmolVLM, whole: bool, views: int, warnings: list[str]
) -> Iterator[Clip]:
    path, options = listed.video, SamplingOptions(start=listed.start_s, end=listed.end_s)
    video, cache = open_video(path, options), Cache(path)
    scan = cached_scan(video, options)
    warnings += [f"{path.name}: {warning}" for warning in scan.warnings]
    size = _WHOLE_FRAMES if whole else _CLIP_FRAMES
    count = 1 if whole or listed.captions else math.ceil(scan.duration_s / _CLIP_S)
    times_s = [f.time_s for f in scan.key_frames(size * min(max(count, 1), _MOST_CLIPS_A_VIDEO))]
    for start in range(0, len(times_s), size):
        own = times_s[start : start + size]
        if (entry := cache.get(*(key := ("views", *model.cache_key, own, views)))) is None:
            cache.put(entry := _seen(video, own, views, model), *key)
        tokens = torch.from_numpy(entry["tokens"]).view(torch.bfloat16)
        seen = [*map(View, tokens, entry["captions"].tolist())]
        yield Clip(path, own, seen, listed.captions, listed.backwards)


@torch.inference_mode()
def _seen(video: Video, times_s: list[float], views: int, model: SmolVLM) -> dict[str, np.ndarray]:
    images, tower = [bounded(frame.image()) for frame in video.frames_at(times_s)], model.tower
    rng = np.random.default_rng(list(images[0].resize((2, 2)).tobytes()))
    for _ in range(1, views):
        images += _cropped(images[: len(times_s)], rng)
    tokens = torch.stack([tower.encode(tower.pixels_of(each)).tokens for each in images])
    return {
        "tokens": tokens.unflatten(0, (views, -1)).cpu().bfloat16().view(torch.int16).numpy(),
        "captions": np.reshape(captions_of(tokens, model), (views, -1)),
    }


def _cropped(images: Sequence[Image.Image], rng: np.random.Generator) -> list[Image.Image]:
    """Half of the crops are mirrored too."""
    sides = rng.uniform(_LEAST_SIDE, 1, 2)
    corner = rng.uniform(0, 1 - sides)
    crops = [
        each.crop(tuple(np.concatenate([corner, corner + sides]) * (each.size * 2)))
        for each in images
    ]
    return [*map(ImageOps.mirror, crops)] if rng.random() < 0.5 else crops
