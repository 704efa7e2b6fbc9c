"""What an event is recognised by: a track's own crop once a second, and how things move in it.

Stored spotters depend on every number here, so none may change without a new version of theirs.
"""

import itertools
import json
from collections import defaultdict, deque
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image

from longwatch.common.cache import Cache
from longwatch.common.progress import Progress, silent
from longwatch.common.times import Interval
from longwatch.events import motion
from longwatch.events.windows import active_windows
from longwatch.models import DETECTOR, load
from longwatch.sampling import SamplingOptions
from longwatch.sampling.regions import crop_to
from longwatch.scanning import Scan, cached_scan
from longwatch.tracking import Track, packing
from longwatch.video import Video

WINDOW = 3  # moments
MOTION_CHANNELS = motion.CHANNELS + 2

_STEP_S, _SHORTEST_S = 1.0, 0.7
_TICK_S, _TICKS = 0.1, 9  # motion is measured over so many pictures round a moment
_SIDE = 48  # pixels of those
_WHOLE = (0.0, 0.0, 1.0, 1.0)


@dataclass(frozen=True)
class Moments:
    """Evenly spaced moments of a track or, if `label` is None, of the whole picture.

    Attributes:
        label: the track's, or empty if it has none.
        features: [moments, an embedding and then `MOTION_CHANNELS`].
    """

    label: str | None
    times_s: np.ndarray
    boxes: np.ndarray
    features: np.ndarray


def windows_of(features: np.ndarray) -> np.ndarray:
    """[windows, 2, features]: the mean of each three moments, and the last less the first."""
    each = np.lib.stride_tricks.sliding_window_view(features, WINDOW, axis=0)
    return np.stack([each.mean(-1), each[..., -1] - each[..., 0]], 1)


def liveliness(windows: np.ndarray) -> np.ndarray:
    """For each window, the mean of its motion channels, all of which rise with motion."""
    return windows[:, 0, -MOTION_CHANNELS:].mean(1)


def stillness() -> np.ndarray:
    """The motion channels of a picture in which nothing moves."""
    return _motion_in([Image.new("L", (_SIDE, _SIDE))] * _TICKS)


def moments_in(
    video: Video,
    options: SamplingOptions,
    labels: Collection[str] | None,
    encoder: str,
    device: str | None = None,
    progress: Progress = silent,
) -> list[Moments]:
    """`moments_of`, for a video that is in no library and so has no tracks yet."""
    from longwatch.models.detector import Detector
    from longwatch.tracking.following import follow

    scan, cache = cached_scan(video, options, progress, tracks=True), Cache(video.path)
    key = ("followed", DETECTOR, json.dumps(options.given, default=str, sort_keys=True))
    if (entry := cache.get(*key)) is None:
        assert scan.motion is not None and scan.tracks is not None
        detector = load(Detector, DETECTOR, device=device)
        tracks, _ = follow(video, scan.motion, scan.tracks, options, detector, progress)
        cache.put(entry := {"tracks": np.array([*map(packing.pack, tracks)], str)}, *key)
    tracks = [*map(packing.unpack, entry["tracks"].tolist())]
    return moments_of(video, tracks, scan, labels, encoder, device, progress)


def moments_of(
    video: Video,
    tracks: Sequence[Track],
    scan: Scan,
    labels: Collection[str] | None,
    encoder: str,
    device: str | None,
    progress: Progress,
) -> list[Moments]:
    """Of the moving tracks, and of the whole picture where something happens that has none.

    Args:
        labels: the only ones worth a look. An empty one stands for tracks that have none.
    """
    moving = [t for t in tracks if not t.still and t.end_s - t.start_s >= _SHORTEST_S]
    subjects: list[tuple[str | None, Interval, Track | None]] = [
        (track.label or "", track.interval, track)
        for track in moving
        if labels is None or (track.label or "") in labels
    ]
    active = active_windows(scan.key_frames(None), scan.start_s, scan.end_s, WINDOW * _STEP_S)
    subjects += [
        (None, each, None) for each in active if all(each.gap_s(t.interval) >= 0 for t in moving)
    ]
    rows = []
    for _, interval, track in subjects:
        count = max(round((interval.end_s - interval.start_s) / _STEP_S), WINDOW)
        times_s = np.linspace(*interval, 2 * count + 1)[1::2]
        boxes = track.boxes_at(times_s) if track else np.tile(_WHOLE, (count, 1))
        rows.append(np.column_stack([times_s, boxes, np.tile(interval, (count, 1))]).round(3))
    if not rows:
        return []
    table, cache = np.concatenate(rows), Cache(video.path)
    if (entry := cache.get(*(key := ("moments", encoder, table.tolist())))) is None:
        cache.put(entry := {"features": _features(video, table, encoder, device, progress)}, *key)
    features = np.split(entry["features"], np.cumsum([*map(len, rows)])[:-1])
    return [
        Moments(label, own[:, 0], own[:, 1:5], values)
        for (label, *_), own, values in zip(subjects, rows, features, strict=True)
    ]


def _features(
    video: Video, table: np.ndarray, encoder: str, device: str | None, progress: Progress
) -> np.ndarray:
    """A row of `table` is a time, a box, and the stretch that its motion is measured within."""
    from longwatch.models.embedder import Embedder

    middles, starts, ends = (table[:, [0, 5, 6]].T / _TICK_S).round().astype(int)
    lasts = np.maximum(np.minimum(middles + _TICKS // 2, ends - 1), starts + _TICKS - 1)
    ending = defaultdict[int, list[int]](list)
    for row, last in enumerate(lasts.tolist()):
        ending[last].append(row)
    ticks = sorted({last - back for last in ending for back in range(_TICKS)})
    latest_s, order, moves = table[:, 6].max() - 1e-3, list[int](), list[np.ndarray]()

    def crops() -> Iterator[Image.Image]:
        recent = deque[Image.Image](maxlen=_TICKS)
        frames = video.frames_at(min(tick * _TICK_S, latest_s) for tick in ticks)
        for tick, frame in zip(ticks, frames, strict=True):
            recent.append(frame.image())
            for row in ending.get(tick, ()):
                progress("Looking for events", len(order), len(table))
                box = tuple(table[row, 1:5].tolist())
                shown = [each if box == _WHOLE else crop_to(each, box) for each in recent]
                order.append(row)
                moves.append(_motion_in(shown))
                yield shown[max(min(middles[row] - tick - 1, -1), -_TICKS)]

    vectors = load(Embedder, encoder, device=device).pictures(crops())
    return np.hstack([vectors, moves]).astype(np.float32)[np.argsort(order)]


def _motion_in(pictures: Sequence[Image.Image]) -> np.ndarray:
    """How much moves and how steadily; and how fast down and how fast up, in pixels a tick."""
    greys = np.stack([np.asarray(each.convert("L").resize((_SIDE, _SIDE))) for each in pictures])
    flows = [
        cv2.calcOpticalFlowFarneback(a, b, np.empty(0), 0.5, 2, 7, 2, 5, 1.1, 0)
        for a, b in itertools.pairwise(greys)
    ]
    down = np.mean(flows, axis=0)[..., 1]
    vertical = np.log([0.02 + np.maximum(way * down, 0).mean() for way in (1, -1)])
    return np.concatenate([motion.statistics(greys.astype(np.float32)), vertical])
