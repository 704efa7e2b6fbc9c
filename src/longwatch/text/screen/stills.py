"""The stretches in which a video shows one picture, found from thumbnails alone.

Reading a frame costs a thousand times more than comparing two thumbnails. A still goes on for as
long as nothing is taken away from it, so a slide that is built in steps is read once, at its last
step. A still that is split wrongly costs only a second reading, since `screens.py` joins by text.
"""

import itertools
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import scipy  # which loads a module only when it is used

STEP_S = 0.25
_MOVED, _CHANGED, _DETAIL = 6, 12, 8  # levels of luma, out of 255
_POINTER = 12  # thumbnail pixels: a change that fits in such a square is a pointer or a pen
_AROUND = 40  # samples before and after, in which a speaker keeps moving
_RESTLESS = 0.25  # the share of those samples
_MOST_RESTLESS = 0.4  # of the picture; more than this is a film, and not a speaker in a corner
_LEAST_DETAIL = 20  # pixels; a picture with fewer is blank
_LEAST_S = 0.9  # a slide that is flicked past is not shown
_LONGEST_TRANSITION_S = 3.0  # of movement; a fade may take any time
_DRIFT = 2  # samples before and after, over which a fade shows that is too slow for one step


@dataclass(eq=False)
class Still:
    """`luma` is its fullest picture, shown at `time_s`. `restless` marks a speaker or a clip."""

    start_s: float
    end_s: float
    time_s: float
    luma: np.ndarray
    restless: np.ndarray
    recent_s: deque[float] = field(default_factory=lambda: deque(maxlen=3))

    @property
    def is_blank(self) -> bool:
        return int((np.abs(_detail(self.luma)) > _DETAIL).sum()) < _LEAST_DETAIL


def find_stills(samples: Iterable[tuple[float, np.ndarray]]) -> list[Still]:
    """From (time, luma thumbnail) every `STEP_S`. The gaps between stills are moving pictures."""
    stills: list[Still] = []
    moving_s: dict[Still, float] = {}  # for how long the picture moved just before each
    for time_s, luma, restless, before_s in _steady(samples):
        still = stills[-1] if stills else None
        if still is None or not _extend(still, time_s, luma, restless):
            if still and still.end_s - still.start_s < _LEAST_S:
                before_s += moving_s.pop(stills.pop()) + still.end_s - still.start_s
            stills.append(still := Still(time_s - STEP_S, time_s, time_s, luma, restless))
            moving_s[still] = before_s
        still.recent_s.append(time_s)
        # A late frame has the last strokes of a pen, but the very last may have begun to fade.
        still.time_s, still.end_s = still.recent_s[0], time_s + STEP_S
    stills = [still for still in stills if still.end_s - still.start_s >= _LEAST_S]
    for first, second in itertools.pairwise(stills):
        if min(second.start_s - first.end_s, moving_s[second]) <= _LONGEST_TRANSITION_S:
            first.end_s = second.start_s = (first.end_s + second.start_s - STEP_S) / 2
    return stills


def taken_away(before: np.ndarray, after: np.ndarray, ignored: np.ndarray) -> np.ndarray:
    """A mask of the edges and strokes in `before` that `after` lacks, but for a pointer's."""
    was, now = _detail(before), _detail(after)
    is_gone = (np.abs(was) > _DETAIL) & (now * np.sign(was) < 0.4 * np.abs(was))
    return _without_pointers(is_gone & (np.abs(after - before) > _CHANGED) & ~ignored)


def is_same_picture(one: Still, other: Still) -> bool:
    differs = np.abs(one.luma - other.luma) > _CHANGED
    return not (differs & ~one.restless & ~other.restless).any()


def _extend(still: Still, time_s: float, luma: np.ndarray, restless: np.ndarray) -> bool:
    """Take a steady picture into the still, if it has all that the still has."""
    ignored = still.restless | restless
    if time_s - still.end_s > _LONGEST_TRANSITION_S:
        return False
    if _without_pointers((np.abs(luma - still.luma) > _CHANGED) & ~ignored).any():
        if still.is_blank or taken_away(still.luma, luma, ignored).any():
            return False
        still.luma = luma
        still.recent_s.clear()
    still.restless = ignored
    return True


class _Sample(NamedTuple):
    time_s: float
    luma: np.ndarray
    moved: np.ndarray
    turned: np.ndarray  # it moved, and the other way than last time, which no fade does
    near: np.ndarray  # near to such a pixel


def _steady(
    samples: Iterable[tuple[float, np.ndarray]],
) -> Iterator[tuple[float, np.ndarray, np.ndarray, float]]:
    """The samples that are like the one before, except in the mask that comes with each.

    Last in each is for how long the picture has moved since the one before, other than by fading.
    """
    ahead, behind = deque[_Sample](), deque[_Sample]()
    turns_ahead = turns_behind = np.int16(0)  # for each pixel, how often it turned
    moving_s = 0.0

    def take() -> Iterator[tuple[float, np.ndarray, np.ndarray, float]]:
        nonlocal turns_ahead, turns_behind, moving_s
        time_s, luma, moved, turned, near = ahead[0]
        sides = [(turns_ahead, len(ahead)), (turns_behind, len(behind))]
        often = [turns > _RESTLESS * count for turns, count in sides if count >= _AROUND / 4]
        restless = _boxed(np.logical_and.reduce(often) if often else np.zeros_like(near))
        if len(behind) >= _DRIFT < len(ahead):
            moved = moved | _drifting(behind[-_DRIFT].luma, luma, ahead[_DRIFT].luma)
        if not _without_pointers(moved & ~restless).any():
            yield time_s, luma, restless, moving_s
            moving_s = 0.0
        elif _without_pointers(turned & ~restless).any():
            moving_s += STEP_S
        behind.append(ahead.popleft())
        turns_ahead, turns_behind = turns_ahead - near, turns_behind + near
        if len(behind) > _AROUND:
            turns_behind = turns_behind - behind.popleft().near

    way = np.zeros(1)
    for (_, before), (time_s, luma) in itertools.pairwise(samples):
        moved = np.abs(step := luma - before) > _MOVED
        turned, way = moved & (step * way < 0), np.where(moved, step, way)
        near = scipy.ndimage.maximum_filter(turned, 7) if turned.any() else turned
        ahead.append(_Sample(time_s, luma, moved, turned, near))
        turns_ahead = turns_ahead + near
        if len(ahead) > _AROUND:
            yield from take()
    while ahead:
        yield from take()


def _drifting(before: np.ndarray, luma: np.ndarray, after: np.ndarray) -> np.ndarray:
    """The pixels that have changed and go on changing the same way. At a cut they do only one."""
    first, second = luma - before, after - luma
    return (first * second > 0) & (np.minimum(np.abs(first), np.abs(second)) > _MOVED / 2)


def _boxed(restless: np.ndarray) -> np.ndarray:
    """Each patch grown to its box and a little more, since a speaker's hands reach further."""
    boxes = np.zeros_like(restless)
    if restless.any():
        for rows, columns in scipy.ndimage.find_objects(scipy.ndimage.label(restless)[0]):
            top, left = max(rows.start - 2, 0), max(columns.start - 2, 0)
            boxes[top : rows.stop + 2, left : columns.stop + 2] = True
    return boxes if boxes.mean() <= _MOST_RESTLESS else np.zeros_like(restless)


def _without_pointers(mask: np.ndarray) -> np.ndarray:
    if not mask.any():
        return mask
    patches, _ = scipy.ndimage.label(scipy.ndimage.maximum_filter(mask, (1, 3)), np.ones((3, 3)))
    sides = [
        max(r.stop - r.start, c.stop - c.start) for r, c in scipy.ndimage.find_objects(patches)
    ]
    return mask & (np.array([0, *sides]) > _POINTER)[patches]


def _detail(luma: np.ndarray) -> np.ndarray:
    return luma - scipy.ndimage.uniform_filter(luma, 5)
