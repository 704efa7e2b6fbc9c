"""What a model that reads key frames is shown: the sampler's frames, or their frozen features."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from longwatch.common.cache import Cache
from longwatch.events.motion import motion_features
from longwatch.models import load
from longwatch.sampling import KeyFrame
from longwatch.sampling.regions import crop_to
from longwatch.scanning import Scan
from longwatch.video import Video

if TYPE_CHECKING:
    from longwatch.models.embedder import Embedder

_SECONDS_PER_FRAME, _MIN_FRAMES = 2.0, 4  # closer frames embed almost alike
_LARGEST_CROP = 0.5  # of the picture: a larger one shows nothing new


def key_frames_of(scan: Scan, most: int) -> list[KeyFrame]:
    allowance = max(round((scan.end_s - scan.start_s) / _SECONDS_PER_FRAME), _MIN_FRAMES)
    return scan.key_frames(min(allowance, most))


def padded(count: int, length: int) -> np.ndarray:
    """`length` rising indices into `count` frames. If that is more, each frame is repeated."""
    return ((np.arange(length) + 0.5) * count / length).astype(int)


def features_of(
    video: Video, frames: Sequence[KeyFrame], encoder: str, device: str | None
) -> np.ndarray:
    """[N, width, 1, 2]: embeddings of each frame and its changed part, then motion features."""
    cache = Cache(video.path)
    key = ("cues", encoder, [asdict(each) for each in frames])
    if entry := cache.get(*key):
        return entry["features"]
    moving = motion_features(video, frames)[:, :, None, None].repeat(2, axis=3)
    features = np.concatenate([_embedded(video, frames, encoder, device), moving], axis=1)
    cache.put({"features": features}, *key)
    return features


def _embedded(
    video: Video, frames: Sequence[KeyFrame], encoder: str, device: str | None
) -> np.ndarray:
    boxes = [frame.box for frame in frames]
    boxes = [b if b and (b[2] - b[0]) * (b[3] - b[1]) < _LARGEST_CROP else None for b in boxes]

    def views() -> Iterator[Image.Image]:
        for frame, box in zip(video.frames_at(each.time_s for each in frames), boxes, strict=True):
            yield (image := frame.image())
            if box:
                yield crop_to(image, box)

    vectors = iter(embedder_of(encoder, device).pictures(views()))
    pairs = [(whole := next(vectors), next(vectors) if box else whole) for box in boxes]
    return np.array(pairs).transpose(0, 2, 1)[:, :, None]


def embedder_of(name: str, device: str | None) -> "Embedder":
    from longwatch.models.embedder import Embedder

    return load(Embedder, name, device=device)
