"""Which of a scan's picks a library keeps, and what it keeps of each."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from longwatch.progress import Progress
from longwatch.sampling import Box, Pick
from longwatch.sampling.budget import key_frames
from longwatch.sampling.regions import crop_to
from longwatch.scanning.stills import jpeg_of
from longwatch.video import Video

if TYPE_CHECKING:
    from longwatch.embedder import Embedder

# Footage that never rests gives a pick a second, and its neighbours embed almost alike. The
# allowance is for a window at a time, so that quiet minutes pay for a burst among them.
_SECONDS_A_FRAME, _WINDOW_S, _LEAST_FRAMES = 2.0, 120.0, 4
_CROP_AREAS = (0.0005, 0.25)  # a larger thing is found in the whole frame
_THUMBNAIL_SIDE = 320


@dataclass(frozen=True, eq=False)
class Moment:
    """A key frame that stands from `start_s` until `end_s`. `crop` embeds a small box."""

    time_s: float
    start_s: float
    end_s: float
    reason: str
    box: Box | None
    thumbnail: bytes
    vector: np.ndarray
    crop: np.ndarray | None


def thin(picks: Sequence[Pick], end_s: float) -> list[Pick]:
    """At most a frame for every two seconds, chosen as under any other budget."""
    start_s, kept = picks[0].time_s, set()
    window_s = (end_s - start_s) / max(round((end_s - start_s) / _WINDOW_S), 1) or 1.0
    allowance = max(round(window_s / _SECONDS_A_FRAME), _LEAST_FRAMES)
    for number, inside in itertools.groupby(picks, lambda p: (p.time_s - start_s) // window_s):
        until_s = start_s + (number + 1) * window_s
        kept |= {frame.time_s for frame in key_frames(list(inside), until_s, allowance)}
    return [pick for pick in picks if pick.time_s in kept]


def ends_of(kept: Sequence[Pick], picks: Sequence[Pick], end_s: float) -> list[float]:
    """Until the next kept pick; or a dropped one that shows something else, such as a return."""
    times_s = {pick.time_s for pick in kept}
    ends_s: list[float] = []
    standing: Pick | None = None
    for pick in picks:
        is_kept = pick.time_s in times_s
        if standing is not None and (is_kept or pick.story != standing.story):
            ends_s.append(_start_of(pick))
            standing = None
        standing = pick if is_kept else standing
    return ends_s if standing is None else [*ends_s, end_s]


def embed_moments(
    video: Video,
    picks: Sequence[Pick],
    ends_s: Sequence[float],
    embedder: "Embedder",
    crops: bool,
    progress: Progress,
) -> list[Moment]:
    cropped = [crops and _is_small(pick.box) for pick in picks]
    thumbnails: list[bytes] = []

    def views() -> Iterator[Image.Image]:
        frames = video.frames_at(pick.time_s for pick in picks)
        for pick, frame, crop in zip(picks, frames, cropped, strict=True):
            progress("Embedding", len(thumbnails), len(picks))
            image = frame.image()
            thumbnails.append(_thumbnail(image))
            yield image
            if crop and pick.box:
                yield crop_to(image, pick.box)

    vectors = iter(embedder.pictures(views()).astype(np.float16))
    return [
        Moment(
            p.time_s,
            _start_of(p),
            end_s,
            p.reason,
            p.box,
            jpeg,
            next(vectors),
            next(vectors) if crop else None,
        )
        for p, end_s, jpeg, crop in zip(picks, ends_s, thumbnails, cropped, strict=True)
    ]


def _start_of(pick: Pick) -> float:
    return round(pick.time_s - pick.lead_s, 6)


def _is_small(box: Box | None) -> bool:
    least, most = _CROP_AREAS
    return box is not None and least < (box[2] - box[0]) * (box[3] - box[1]) < most


def _thumbnail(image: Image.Image) -> bytes:
    small = image.copy()
    small.thumbnail((_THUMBNAIL_SIDE, _THUMBNAIL_SIDE))
    return jpeg_of(small)
