"""Running the detector on a schedule, and measuring how what it finds moves between looks."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from longwatch.common.times import Interval
from longwatch.sampling import Box
from longwatch.tracking import boxes, colours
from longwatch.tracking.chains.flow import carry
from longwatch.tracking.chains.schedule import STEP_S, Schedule
from longwatch.tracking.linking import LIVING, kind_of
from longwatch.tracking.parameters import Parameters
from longwatch.tracking.timetable import Timetable
from longwatch.video import Frame, Video

if TYPE_CHECKING:
    from longwatch.models.detector import Detection

_DETECTOR_PIXELS = 640 * 480  # with fewer, DETR overcounts; more take longer and find little more
_FLOW_PIXELS = 480 * 360
# The flow of those of these tiles that are freest of things is the camera's own.
_TILES = np.array([[x, y, x + 1, y + 1] for x in range(4) for y in range(3)]) / (4, 3, 4, 3)
_LONGEST_CARRY_S = 3.0  # a look is skipped only this soon after the last
_CERTAIN = 1 - np.exp(-Parameters.least_evidence)  # a score that makes a track by itself

Detect = Callable[[Image.Image], list["Detection"]]


@dataclass(frozen=True, eq=False)
class Passage:
    """Where flow takes each of a look's boxes, towards the next look or the previous one."""

    times_s: np.ndarray  # [T], beginning at the look
    places: np.ndarray  # [T, N, 4]
    kept: np.ndarray  # [T, N]: the share of each box's points that is still followed
    camera: np.ndarray  # [2]: how far the scene itself has moved by the end, if it goes ahead


@dataclass(eq=False)
class Look:
    """One run of the detector. Its boxes are fractions of the view."""

    time_s: float
    labels: list[str]
    scores: np.ndarray  # [N]
    boxes: np.ndarray  # [N, 4]
    colours: np.ndarray  # [N, 192], of length 1, so that a product is a likeness from 0 to 1
    stirring: np.ndarray  # [N]: how much each box's pixels have changed by the next look, 0 to 1
    behind: Passage
    ahead: Passage


def looks_of(
    video: Video, schedules: Sequence[Schedule], view: Box, detect: Detect, regions: Timetable
) -> Iterator[tuple[Interval, Iterator[Look]]]:
    """Each shot, and its looks. All come from one pass over the video."""
    frames = video.frames_at(time_s for each in schedules for time_s in each.frames_s)
    for schedule in schedules:
        yield schedule.shot, _looks(frames, schedule, view, detect, regions)


class EarlierLooks:
    """`looks_of` for a video that grows. It looks again only where the schedule is new."""

    def __init__(self) -> None:
        self._shots: dict[float, tuple[Schedule, list[Look]]] = {}  # by their starts

    def __call__(
        self,
        video: Video,
        schedules: Sequence[Schedule],
        view: Box,
        detect: Detect,
        regions: Timetable,
    ) -> Iterator[tuple[Interval, Iterator[Look]]]:
        for schedule in schedules:
            earlier, looks = self._shots.get(schedule.shot.start_s, (None, []))
            if schedule != earlier:
                # The last look that the two share is redone, since what follows it is new.
                shared_s = schedule.last_shared_look_s(earlier)
                looks = [each for each in looks if each.time_s <= shared_s + 1e-3]
                from_s = min(
                    t for t in schedule.looks_s if not looks or t > looks[-1].time_s - 1e-3
                )
                frames_s = [time_s for time_s in schedule.frames_s if not looks or time_s >= from_s]
                rest = replace(schedule, frames_s=frames_s)
                first, *later = _looks(video.frames_at(frames_s), rest, view, detect, regions)
                looks[-1:] = [replace(first, behind=looks[-1].behind) if looks else first, *later]
                self._shots[schedule.shot.start_s] = schedule, looks
            yield schedule.shot, iter(looks)


def _looks(
    frames: Iterator[Frame], schedule: Schedule, view: Box, detect: Detect, regions: Timetable
) -> Iterator[Look]:
    wanted_s, last, size = set(schedule.looks_s), None, None
    times_s, pictures = list[float](), list[np.ndarray]()  # from the last look on
    for asked_s, frame in zip(schedule.frames_s, frames, strict=False):
        size = size or _flow_size(frame.image(), view)
        time_s = max(frame.time_s, schedule.shot.start_s)
        if not times_s or time_s > times_s[-1]:
            times_s.append(time_s)
            pictures.append(frame.thumbnail(view, size)[0].clip(0, 255).astype(np.uint8))
        if asked_s in wanted_s and (last is None or time_s > last.time_s):
            if last is not None:
                if _is_carried(last, times_s, pictures, regions):
                    continue
                yield _with_ahead(last, times_s, pictures)
            last = _look(frame, view, detect, times_s, pictures)
            times_s, pictures = times_s[-1:], pictures[-1:]
    if last is not None:
        yield _with_ahead(last, times_s, pictures)


def _is_carried(
    last: Look, times_s: list[float], pictures: list[np.ndarray], regions: Timetable
) -> bool:
    """Whether one thing moves alone, and its region and flow agree on where it has got to."""
    region = regions.only_one(Interval(last.time_s, times_s[-1] + STEP_S))
    if region is None or times_s[-1] - last.time_s > _LONGEST_CARRY_S:
        return False
    alone = Timetable([region])
    is_living = np.array([kind_of(label) in LIVING for label in last.labels], bool)
    is_own = alone.numbers_at(last.time_s, last.boxes) == 0
    if (is_own | is_living).sum() != 1 or not (last.scores[is_own] >= _CERTAIN).any():
        return False
    places, _ = carry(pictures, last.boxes[is_own])
    return alone.track_at(times_s[-1], places[-1, 0]) is not None


def _look(
    frame: Frame, view: Box, detect: Detect, times_s: list[float], pictures: list[np.ndarray]
) -> Look:
    whole = frame.image()
    edges = tuple(np.multiply(view, whole.size * 2).tolist())
    image = whole.resize(_scaled(whole, view, _DETECTOR_PIXELS), box=edges)
    found = [each for each in detect(image) if (boxes.size(each.box.clip(0, 1)) > 0).all()]
    places = np.reshape([each.box for each in found], (-1, 4)).clip(0, 1)
    coloured = np.reshape([colours.colours_of(image, box) for box in places], (-1, colours.WIDTH))
    labels, scores = [each.label for each in found], np.array([each.score for each in found])
    behind = _passage(times_s[::-1], pictures[::-1], places)
    return Look(times_s[-1], labels, scores, places, coloured, np.zeros(len(found)), behind, behind)


def _with_ahead(look: Look, times_s: list[float], pictures: list[np.ndarray]) -> Look:
    look.ahead = _passage(times_s, pictures, look.boxes, with_camera=True)
    look.stirring = np.array([_stirring(pictures[0], pictures[-1], box) for box in look.boxes])
    return look


def _passage(
    times_s: list[float], pictures: list[np.ndarray], start: np.ndarray, with_camera: bool = False
) -> Passage:
    count, tiles = len(start), _TILES[:0]
    if with_camera and count:
        covered = boxes.overlaps(_TILES[:, None], start).sum(axis=1)
        tiles = _TILES[np.argsort(covered, kind="stable")[: len(_TILES) // 2]]
    places, kept = carry(pictures, np.vstack([start, tiles]))
    shifts = boxes.centre(places[-1, count:]) - boxes.centre(tiles)
    camera = np.median(shifts, axis=0) if len(tiles) else np.zeros(2)
    return Passage(np.array(times_s), places[:, :count], kept[:, :count], camera)


def _scaled(image: Image.Image, view: Box, pixels: int) -> tuple[int, int]:
    sides = boxes.size(np.array(view)) * image.size
    width, height = np.maximum(np.round(sides * (pixels / sides.prod()) ** 0.5), 32).astype(int)
    return int(width), int(height)


def _flow_size(image: Image.Image, view: Box) -> tuple[int, int]:
    own_pixels = boxes.area(np.array(view)) * image.width * image.height
    return _scaled(image, view, min(round(own_pixels), _FLOW_PIXELS))


def _stirring(before: np.ndarray, after: np.ndarray, box: np.ndarray) -> float:
    inside = boxes.pixels_of(box * (before.shape[::-1] * 2))
    one, other = (each[inside] - each[inside].mean() for each in (before, after))
    noise = 16 * one.size  # so that the grain of a plain surface is no movement
    return float(((one - other) ** 2).sum() / ((one**2).sum() + (other**2).sum() + 2 * noise))
