"""Things that were left or taken: lasting changes in the scene where a track has been.

One picture cannot tell putting down from picking up. So the place is compared before and after
the visit, and the thing is in whichever picture shows its outline.
"""

import itertools
import math
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy import ndimage

from longwatch.common.times import Interval
from longwatch.sampling import Box
from longwatch.tracking import boxes
from longwatch.tracking.history import History
from longwatch.tracking.linking import LIVING, kind_of
from longwatch.tracking.timetable import Timetable
from longwatch.tracking.types import Change, Track

_SIZE = (320, 180)
_STEP_S, _SAMPLES = 0.5, 4  # of the pictures that stand for before, and for after
_MARGIN = 1.3  # round a box, for limbs, a shadow and what is carried
_LEAST_LEVELS, _NOISE = 10.0, 4.0  # of luma, or half that of chroma; and times the usual change
_LEAST_PLAIN = 0.2  # of its pixels must have changed by twice that
_LEAST_PIXELS, _LEAST_FILL = 60, 0.45  # a tenth of a percent of the picture; and of its own box
_LEAST_RATIO = 1.2  # how much more the place must stand out with the thing than without
_SAME_TEXTURE = 0.7  # light leaves the scene's own detail, and a thing hides it
_LEAST_VISIT_S = 1.0  # no one puts a thing down, or picks it up, in less


def with_changes(video: History) -> list[Track]:
    """Its visits, each with what it left or took that was not found in an earlier file."""
    tracks, shots = video.visits, video.shots
    movers = [each for each in tracks if _travels(each) and each.end_s > 0]
    known = [(each, change) for each in tracks for change in each.changes]
    hiding = Timetable(t for t in tracks if _travels(t) or kind_of(t.label) in LIVING)
    found: list[tuple[Track, Change, np.ndarray]] = []
    stills = Timetable(each for each in tracks if each.still)
    for track, before, after in _compared(video, movers, hiding, shots):
        found += [(track, *each) for each in _differences(track, before, after, stills)]
    # Everyone who was there at the time sees the change. It is theirs who stayed at it longest.
    found.sort(key=lambda each: -len(_times_at(each[0], each[1].box)))
    kept: list[tuple[Track, Change]] = []
    for track, change, pair in found:
        rivals = (
            c
            for t, c in known + kept
            if c.type == change.type and t.interval.gap_s(track.interval) < 2
        )
        if not any(boxes.iou(np.array(each.box), np.array(change.box)) > 0.3 for each in rivals):
            kept.append((track, replace(change, time_s=_moment(video, track, change, pair))))
    places = np.reshape([change.box for _, change in known + kept], (-1, 4))

    def is_the_thing(track: Track) -> bool:
        return not _travels(track) and bool((boxes.ious(np.array(track.box), places) > 0.5).any())

    return [
        replace(t, still=t.still or is_the_thing(t), changes=[c for own, c in kept if own is t])
        for t in tracks
    ]


def _travels(track: Track) -> bool:
    return not track.still and track.travel >= 0.5


def _compared(
    video: History, tracks: Sequence[Track], hiding: Timetable, shots: Sequence[Interval]
) -> Iterator[tuple[Track, np.ndarray, np.ndarray]]:
    """Each visit, with the scene before and after it. One pass holds only the pictures in use."""
    times_of, ending_at = {}, defaultdict(list)
    for number, track in enumerate(tracks):
        shot = next((s for s in shots if s.start_s <= track.best_s < s.end_s), None)
        if shot and track.end_s - track.start_s >= _LEAST_VISIT_S:
            lowest, highest = (
                math.ceil(shot.start_s / _STEP_S),
                math.ceil(shot.end_s / _STEP_S - 0.01),
            )
            first = max(round(track.start_s / _STEP_S) - _SAMPLES, lowest)
            last = min(round(track.end_s / _STEP_S) + _SAMPLES + 1, highest)
            if last - first >= 2 * _SAMPLES:
                steps = range(first, first + _SAMPLES), range(last - _SAMPLES, last)
                times_of[number] = [[_STEP_S * step for step in own] for own in steps]
                ending_at[_STEP_S * (last - 1)].append(number)
    users = Counter(t for pair in times_of.values() for t in itertools.chain(*pair))
    held: dict[float, np.ndarray] = {}
    for time_s, frame in zip(sorted(users), video.frames_at(sorted(users)), strict=True):
        held[time_s] = picture = frame.thumbnail(size=_SIZE).copy()
        for box in hiding.boxes_at(time_s, _STEP_S / 2).values():
            picture[:, *boxes.pixels_of(_widened(box) * (_SIZE * 2))] = np.nan
        for number in ending_at.get(time_s, ()):
            before, after = (np.array([held[t] for t in own]) for own in times_of[number])
            yield tracks[number], before, after
            for used_s in itertools.chain(*times_of[number]):
                users[used_s] -= 1
                if not users[used_s]:
                    del held[used_s]


def _differences(
    track: Track, befores: np.ndarray, afters: np.ndarray, stills: Timetable
) -> Iterator[tuple[Change, np.ndarray]]:
    """Each change, with its pixels as they are with the thing and without."""
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # hidden all the time
        before, after = np.nanmean(befores, axis=0), np.nanmean(afters, axis=0)
        unrest = np.add(*(np.nanmax(p, axis=0) - np.nanmin(p, axis=0) for p in (befores, afters)))
        before *= np.nanmedian((after[0] + 8) / (before[0] + 8))  # the exposure may have changed
    if not (is_known := np.isfinite(before[0] + after[0])).any():
        return
    distance = _distance(after - before)
    least = np.maximum(
        max(_LEAST_LEVELS, _NOISE * np.median(distance[is_known])), _distance(unrest)
    )
    is_changed = ndimage.binary_opening(distance > least, np.ones((2, 2)))
    labels, _ = ndimage.label(
        ndimage.binary_fill_holes(ndimage.binary_closing(is_changed, iterations=2))
    )
    for number, (rows, columns) in enumerate(ndimage.find_objects(labels), 1):
        own = labels[rows, columns] == number
        if own.sum() < _LEAST_PIXELS or own.mean() < _LEAST_FILL:
            continue
        edges = np.array([columns.start, rows.start, columns.stop, rows.stop]) / (_SIZE * 2)
        x0, y0, x1, y1 = edges.round(4).tolist()
        at_s, pixels = _times_at(track, box := (x0, y0, x1, y1)), labels == number
        ring = ndimage.binary_dilation(pixels, iterations=3) & ~ndimage.binary_dilation(pixels)
        if len(at_s) * _STEP_S < _LEAST_VISIT_S or not is_known[ring | pixels].all():
            continue
        is_portable = boxes.area(edges) <= boxes.size(track.boxes_at(at_s)).prod(axis=1).max() / 2
        is_plain = np.mean(distance[pixels] > 2 * least[pixels]) >= _LEAST_PLAIN
        ratio = _standing_out(after, pixels, ring) / _standing_out(before, pixels, ring)
        if not (is_portable and is_plain) or _is_light(before, after, pixels):
            continue
        # A detector that sees a thing there at only one end of the visit knows better.
        there = (stills.track_at(time_s, edges) for time_s in track.interval)
        seen = [each.label if each else None for each in there]
        if seen.count(None) == 1:
            ratio = _LEAST_RATIO ** (2 if seen[1] else -2)
        if max(ratio, 1 / ratio) >= _LEAST_RATIO:
            change = Change(
                type="left" if ratio > 1 else "taken", time_s=0, box=box, label=seen[ratio > 1]
            )
            pair = (after, before) if ratio > 1 else (before, after)
            yield change, np.where(pixels, pair, np.nan)


def _standing_out(picture: np.ndarray, pixels: np.ndarray, ring: np.ndarray) -> float:
    """The scene goes on into an empty place, while a thing has an outline and its own colours."""
    inside, outside = (picture[:, each][:, :: each.sum() // 200 + 1] for each in (pixels, ring))
    foreign = np.percentile(_distance(inside[:, :, None] - outside[:, None]), 15, axis=1).mean()
    outline = ndimage.binary_dilation(pixels) & ~ndimage.binary_erosion(pixels)
    return float((foreign + 2) * (np.abs(_edges(picture)[:, outline]).sum(axis=0).mean() + 2))


def _moment(video: History, track: Track, change: Change, pair: np.ndarray) -> float:
    """While the track was at the place: when the thing is first seen there, or last."""
    times_s = _times_at(track, change.box).tolist()
    (thing, empty), is_own = pair, np.isfinite(pair[0, 0])
    pictures = (frame.thumbnail(size=_SIZE) for frame in video.frames_at(times_s))
    shares = np.array(
        [np.mean((2 * _distance(p - thing) < _distance(p - empty))[is_own]) for p in pictures]
    )
    seen = np.flatnonzero(shares >= 0.7 * shares.max())
    return round(times_s[seen[0 if change.type == "left" else -1]], 3)


def _times_at(track: Track, box: Box) -> np.ndarray:
    """When the track had the place within its reach."""
    times_s = np.arange(track.start_s, track.end_s - 1e-3, _STEP_S)
    reach, place = _widened(track.boxes_at(times_s)), np.array(box)
    return times_s[boxes.overlaps(reach, place) >= 0.3 * boxes.area(place)]


def _is_light(before: np.ndarray, after: np.ndarray, pixels: np.ndarray) -> bool:
    inside = ndimage.binary_erosion(pixels, iterations=2)
    then, now = (_edges(each)[:, inside].ravel() for each in (before, after))
    return bool(then @ now > _SAME_TEXTURE * np.linalg.norm(then) * np.linalg.norm(now))


def _edges(picture: np.ndarray) -> np.ndarray:
    """[6, H, W]: each plane's gradients."""
    return np.nan_to_num(np.concatenate(np.gradient(picture, axis=(1, 2))))


def _distance(difference: np.ndarray) -> np.ndarray:
    return np.linalg.norm(difference * np.array([1, 2, 2])[:, None, None], axis=0)


def _widened(places: np.ndarray) -> np.ndarray:
    return boxes.around(boxes.centre(places), boxes.size(places) * (1.15 * _MARGIN, _MARGIN))
