"""A video's tracks: the detector's chains, and the moving regions that it does not know."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, cast

import numpy as np

from longwatch.common.progress import Progress
from longwatch.common.times import Interval, format_time
from longwatch.options import Boxes
from longwatch.sampling import Box, SamplingOptions
from longwatch.sampling.regions import parse_box, view_of, watched_mask
from longwatch.tracking import boxes
from longwatch.tracking.chains.looks import EarlierLooks, Look, looks_of
from longwatch.tracking.chains.schedule import STEP_S, schedules
from longwatch.tracking.chains.tracks import LEAST_STIRRING, moves_by_itself, tracks_of
from longwatch.tracking.linking import joined
from longwatch.tracking.parameters import CROWD, Parameters
from longwatch.tracking.regions.doubts import cuts_warning
from longwatch.tracking.timetable import Timetable
from longwatch.tracking.types import Motion, Track
from longwatch.video import Video

if TYPE_CHECKING:
    from PIL import Image

    from longwatch.models.detector import Detection, Detector

_EXPLAINED = 0.25  # of a region, by the detector's tracks
_LEAST_SHIFT = 0.3  # in its own sizes: a region that goes less far between two points is at rest


def follow(
    video: Video,
    motion: Motion,
    regions: Sequence[Track],
    options: SamplingOptions,
    detector: "Detector",
    progress: Progress,
    earlier: EarlierLooks | None = None,
) -> tuple[list[Track], list[str]]:
    """The tracks, and warnings. Those that have no label yet are unknown to the detector."""
    view, tracks, parameters = view_for(options), list[Track](), Parameters()
    in_view, glimpsed_s = Timetable(each.within(view) for each in regions), list[float]()

    def noted(look: Look) -> Look:
        people = [n for n, label in enumerate(look.labels) if label == "person"]
        if (look.stirring[people] >= LEAST_STIRRING).any():
            glimpsed_s.append(look.time_s)
        return look

    for shot, looks in shots_of(video, motion, regions, options, detector, progress, earlier):
        own = tracks_of(shot, map(noted, looks), in_view, parameters)
        tracks += (each.out_of(view) for each in own)
    tracks = fused(tracks, regions, motion)
    warnings = _warnings(tracks, motion)
    if len(glimpsed_s) > 1 and all(each.label != "person" for each in tracks):
        warnings.append(
            f"There may be people, first at {format_time(glimpsed_s[0])}, who were too unclear "
            "to follow."
        )
    return tracks, warnings


def shots_of(
    video: Video,
    motion: Motion,
    regions: Sequence[Track],
    options: SamplingOptions,
    detector: "Detector",
    progress: Progress,
    earlier: EarlierLooks | None = None,
) -> Iterator[tuple[Interval, Iterator[Look]]]:
    changes = [*motion.changes, *itertools.chain(*map(_moving, regions))]
    step_s = 2 * STEP_S if options.quick else STEP_S
    planned = list(schedules(motion.extent, motion.cuts_s, changes, step_s))
    done, total = itertools.count(), sum(len(each.looks_s) for each in planned)
    watched = watched_mask(*(_boxes(options, name) for name in ("regions", "ignore")))

    def detect(image: "Image.Image") -> "list[Detection]":
        progress("Detecting", next(done), total)
        middles = [(each, boxes.centre(each.box).clip(0, 0.999)) for each in detector.detect(image)]
        return [d for d, at in middles if watched[*(at[::-1] * watched.shape).astype(int)]]

    view = view_for(options)
    in_view = Timetable(each.within(view) for each in regions)
    return (earlier or looks_of)(video, planned, view, detect, in_view)


def fused(found: Sequence[Track], regions: Sequence[Track], motion: Motion) -> list[Track]:
    """The detector's tracks, and the regions that they do not explain."""

    def is_in_a_pan(track: Track) -> bool:
        return any(each.gap_s(track.interval) < 0 for each in motion.pans)

    # Before a moving camera a bench seems to move too.
    tracks = [
        replace(t, still=True) if is_in_a_pan(t) and not moves_by_itself(t) else t for t in found
    ]
    # One look that neither flow nor a region bears out is mostly a part of another track.
    movers = [each for each in tracks if not each.still and each.end_s > each.start_s]
    known = Timetable(movers)
    unknown, explained = list[Track](), list[Track]()
    for region in regions:
        (unknown if known.share_of(region) < _EXPLAINED else explained).append(region)
    moved, rests = Timetable(unknown), Timetable(explained)
    movers = [_completed(each, rests, known) for each in movers]
    movers = [*itertools.filterfalse(Timetable(movers).repeats, movers)]
    stills = [each for each in tracks if each.still and moved.share_of(each) < 0.5]
    return sorted([*movers, *unknown, *stills], key=lambda each: each.interval)


def _completed(track: Track, regions: Timetable, known: Timetable) -> Track:
    """It goes on with its region, where the detector finds nothing in that."""
    pieces = [track]
    for way, time_s in zip((-1, 1), track.interval, strict=True):
        if region := regions.track_at(time_s, np.array(track.box_at(time_s))):
            rows = (rows := region.rows())[way * (rows[:, 0] - time_s) > 0]
            rest = Track.of(rows, rows[-1, 0], region.exited) if len(rows) > 1 else None
            if rest and known.share_of(rest) < _EXPLAINED:
                pieces.append(rest)
    return joined(sorted(pieces, key=lambda each: each.start_s), track)


def view_for(options: SamplingOptions) -> Box:
    return view_of(_boxes(options, "regions"))


def _boxes(options: SamplingOptions, name: str) -> list[Box]:
    return [parse_box(box) for box in cast(Boxes, options.given.get(name, ()))]


def _moving(region: Track) -> list[Interval]:
    """The sampler takes steady traffic and a slow creep for usual, but they still need looks."""
    path = np.array(region.path)
    shifts = np.abs(np.diff(path[:, 1:], axis=0)) / np.median(region.sizes, axis=0)
    moves = np.flatnonzero(shifts.max(axis=1, initial=0) >= _LEAST_SHIFT)
    return [Interval(*path[n : n + 2, 0]) for n in moves]


def _warnings(tracks: Sequence[Track], motion: Motion) -> list[str]:
    found = []
    if motion.pans:
        share = sum(end_s - start_s for start_s, end_s in motion.pans) / np.ptp(motion.extent)
        found.append(
            f"The camera moves for {min(share, 1):.0%} of the video. Then directions are those in "
            "the picture, parked vehicles are listed, and nothing is seen to be left or taken."
        )
    if motion.cuts_s:
        found.append(cuts_warning(len(motion.cuts_s)))
    if is_crowded(tracks):
        found.append(
            f"More than {CROWD} things are in view at once. In such a crowd some are missed, some "
            "have several tracks, and nothing is seen to be left or taken."
        )
    return found


def is_crowded(tracks: Sequence[Track]) -> bool:
    moving = [each for each in tracks if not each.still]
    steps = sorted([*((t.start_s, 1) for t in moving), *((t.end_s, -1) for t in moving)])
    return max(itertools.accumulate(step for _, step in steps), default=0) > CROWD
