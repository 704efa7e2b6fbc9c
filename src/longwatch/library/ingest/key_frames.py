"""Which of a scan's picks a library keeps, and what it keeps of each."""

import bisect
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from longwatch.common.progress import Progress
from longwatch.library.storage.records import EmbeddedFrame
from longwatch.sampling import Box, Pick, SamplingOptions
from longwatch.sampling.budget import key_frames
from longwatch.sampling.regions import area_of, crop_to, overlap
from longwatch.scanning import Scan
from longwatch.tracking import Track
from longwatch.video import Video
from longwatch.video.jpeg import thumbnail_jpeg

if TYPE_CHECKING:
    from longwatch.models.embedder import Embedder

# Footage that never rests gives a pick a second, and its neighbours embed almost alike. The
# allowance is for a window at a time, so that quiet minutes pay for a burst among them.
_SECONDS_A_FRAME, _WINDOW_S, _LEAST_FRAMES = 2.0, 120.0, 4
_QUICK_SECONDS_A_FRAME = 15.0  # embedding would otherwise take most of a quick scan's time
_TRACK_SLACK_S = 0.5  # the sampler sees a thing a moment before and after its track
_CROP_AREAS = (0.0005, 0.25)  # a larger thing is found in the whole frame
_THUMBNAIL_SIDE = 320


def choose_picks(scan: Scan, options: SamplingOptions, tracks: Sequence[Track]) -> list[Pick]:
    picks = scan.picks
    if options.quick:
        picks = thin(_beyond_tracks(picks, tracks), scan.end_s, _QUICK_SECONDS_A_FRAME)
    elif options.method == "adaptive":
        picks = thin(picks, scan.end_s)
    times_s = {each.time_s for each in replace(scan, picks=picks).key_frames(options.max_frames)}
    return [pick for pick in picks if pick.time_s in times_s]


def _beyond_tracks(picks: Sequence[Pick], tracks: Sequence[Track]) -> list[Pick]:
    """One frame of each track, and the picks of what no track shows. No scene comes twice.

    A track has a crop of its own, so its frame needs none.
    """
    times_s = [pick.time_s for pick in picks]
    untracked, frames = {pick.time_s: pick for pick in picks if pick.story is not None}, {}
    for track in tracks:
        first = bisect.bisect_left(times_s, track.start_s - _TRACK_SLACK_S)
        during = picks[first : bisect.bisect(times_s, track.end_s + _TRACK_SLACK_S)]
        own = [pick for pick in during if pick.box and overlap(pick.box, track.box_at(pick.time_s))]
        for pick in own:
            untracked.pop(pick.time_s, None)
        if best := min(own, key=lambda pick: abs(pick.time_s - track.best_s), default=None):
            frames[best.time_s] = replace(best, box=None)
    kept = {times_s[0]: picks[0]} | untracked | frames
    return [kept[time_s] for time_s in sorted(kept)]


def thin(
    picks: Sequence[Pick], end_s: float, seconds_a_frame: float = _SECONDS_A_FRAME
) -> list[Pick]:
    """At most a frame for every `seconds_a_frame`, chosen as under any other budget."""
    start_s, kept = picks[0].time_s, set()
    window_s = (end_s - start_s) / max(round((end_s - start_s) / _WINDOW_S), 1) or 1.0
    allowance = max(round(window_s / seconds_a_frame), _LEAST_FRAMES)
    for number, inside in itertools.groupby(picks, lambda p: (p.time_s - start_s) // window_s):
        until_s = start_s + (number + 1) * window_s
        kept |= {frame.time_s for frame in key_frames(list(inside), until_s, allowance)}
    return [pick for pick in picks if pick.time_s in kept]


def ends_of(kept: Sequence[Pick], picks: Sequence[Pick], end_s: float) -> list[float]:
    """A pick stands until the next kept one, or until a dropped one that shows something else."""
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


def embed_frames(
    video: Video,
    scan: Scan,
    picks: list[Pick],
    embedder: "Embedder",
    crops: bool,
    progress: Progress,
    known: Sequence[EmbeddedFrame] | None = None,
) -> list[EmbeddedFrame]:
    """`known` frames show the same, and lend their vectors. A thumbnail may show another clock."""
    boxes = [pick.box if crops and _is_small(pick.box) else None for pick in picks]
    thumbnails: list[bytes] = []

    def views() -> Iterator[Image.Image]:
        for box, frame in zip(boxes, video.frames_at(pick.time_s for pick in picks), strict=True):
            progress("Embedding", len(thumbnails), len(picks))
            image = frame.image()
            thumbnails.append(thumbnail_jpeg(image, _THUMBNAIL_SIDE))
            yield image
            if box:
                yield crop_to(image, box)

    if known:
        vectors = iter([each.vector for each, _ in zip(known, views(), strict=True)])
    else:
        vectors = iter(embedder.pictures(views()).astype(np.float16))
    frames = []
    ends_s = ends_of(picks, scan.picks, scan.end_s)
    for pick, end_s, jpeg, box in zip(picks, ends_s, thumbnails, boxes, strict=True):
        vector, crop = next(vectors), next(vectors) if box else None
        frames.append(EmbeddedFrame(pick.until(end_s), _start_of(pick), jpeg, vector, crop))
    return frames


def _start_of(pick: Pick) -> float:
    return round(pick.time_s - pick.lead_s, 6)


def _is_small(box: Box | None) -> bool:
    least, most = _CROP_AREAS
    return box is not None and least < area_of(box) < most
