"""What a track's path says: that it came, went or stopped, and which way. It names no object."""

from dataclasses import replace

import numpy as np

from longwatch.asking.finding import EVEN, Finding, Sighting
from longwatch.asking.plan import Direction, Event
from longwatch.asking.retrieve import Retriever
from longwatch.sampling.regions import area_of
from longwatch.tracking import Track

_EDGE = 0.07  # a box this near to the frame's edge came or went that way
_CUT_OFF = 0.02  # and one this near is not all in the picture
_GROWTH = 1.6  # of a box's size, for a thing that comes towards the camera
_STOPPED, _STOPPED_S = 0.25, 2.0  # it stays within this many of its own heights for this long
_STEP_S = 0.5


def moving(finding: Finding, event: Event, retriever: Retriever) -> Finding:
    """A path adds nothing to a label's word that someone came or passed."""
    ground = "path" if event in ("departure", "stop") else finding.ground
    return finding.of((_moving(each, event, retriever) for each in finding.sightings), ground)


def heading(finding: Finding, way: Direction, event: Event | None) -> Finding:
    fits = (way in ways_of(s.track, event) if s.track else EVEN for s in finding.sightings)
    return finding.of(map(Sighting.at_most, finding.sightings, map(float, fits)), "path")


def ways_of(track: Track, event: Event | None = None) -> list[Direction]:
    """Across the picture, and then in depth if that is clear. A departure is where it ends."""
    ways: list[Direction] = [track.direction] if track.direction else []  # type: ignore[list-item]
    if event == "departure" and (side := side_at(track, track.end_s)):
        ways = [side]
    boxes = (track.box_at(time_s) for time_s, *_ in track.path)
    whole = [area_of(b) for b in boxes if min(b[0], b[1], 1 - b[2], 1 - b[3]) > _CUT_OFF]
    if len(whole) > 1:
        growth = (whole[-1] / max(whole[0], 1e-9)) ** 0.5
        ways += ["towards"] if growth > _GROWTH else ["away"] if growth < 1 / _GROWTH else []
    return ways


def side_at(track: Track, time_s: float) -> Direction | None:
    """The edge of the frame that it is at, if any."""
    x0, y0, x1, y1 = track.box_at(time_s)
    width, height = x1 - x0, y1 - y0
    sides: dict[Direction, tuple[float, float]] = {"left": (x0, width), "right": (1 - x1, width)}
    sides |= {"up": (y0, height), "down": (1 - y1, height)}
    near = [side for side, (gap, size) in sides.items() if gap < _EDGE and size < 0.5]
    return near[0] if near else None  # in a corner, people would say left or right


def _moving(sighting: Sighting, event: Event, retriever: Retriever) -> Sighting:
    hit, track = sighting.hit, sighting.track
    if event == "rest" and (track is None or track.still):
        return sighting
    if event in ("stop", "rest"):
        if track is None or (stop := _stop_of(track)) is None:
            return sighting.at_most(0 if track else EVEN)
        part = replace(
            hit, start_s=stop[0], end_s=stop[1], time_s=stop[0], box=track.box_at(stop[0])
        )
        return replace(sighting, hit=part, moment_s=stop[0])
    if event == "departure":
        gone = replace(sighting, moment_s=hit.end_s)
        has_gone = track and (track.exited or hit.end_s < track.end_s)  # if only from a zone
        return gone.at_most(float(bool(has_gone)) if track else EVEN)
    moment_s = (
        hit.time_s if event == "passing" else hit.start_s
    )  # it passes when it is plain to see
    is_there_throughout = (
        track is not None
        and track.still
        and not track.exited
        and hit.start_s <= retriever.extent(hit.video).start_s
    )
    return replace(sighting, moment_s=moment_s).at_most(0 if is_there_throughout else 1)


def _stop_of(track: Track) -> tuple[float, float] | None:
    """The first stretch in which a thing that moves stays where it is."""
    times_s, span = np.arange(track.start_s, track.end_s, _STEP_S), round(_STOPPED_S / _STEP_S)
    if track.still or len(times_s) <= span:
        return None
    boxes = track.boxes_at(times_s)
    windows = np.lib.stride_tricks.sliding_window_view(
        boxes[:, :2] + boxes[:, 2:], span + 1, axis=0
    )
    is_still = (
        np.ptp(windows, axis=2).max(axis=1) / 2 < _STOPPED * np.median(track.sizes, axis=0)[1]
    )
    if not is_still.any():
        return None
    first = int(is_still.argmax())
    last = first + int(np.append(is_still[first:], False).argmin()) - 1
    return float(times_s[first]), float(times_s[last + span])
