"""Carrying boxes from picture to picture, by the Lucas–Kanade flow of points inside them."""

import itertools
from collections.abc import Sequence

import cv2
import numpy as np

from longwatch.tracking import boxes

# As fractions of a box. Its middle shows the thing itself, and not the scene or swinging legs.
_GRID = np.stack(np.meshgrid(np.linspace(0.3, 0.7, 4), np.linspace(0.15, 0.7, 6)), -1).reshape(
    -1, 2
)
_ROUND_TRIP_PIXELS = 1.5  # a point that does not flow back to within this is lost
_LEAST_POINTS = 3
_WINDOW, _LEVELS = (11, 11), 2  # a larger window would take in the scene round a small thing


def carry(pictures: Sequence[np.ndarray], start: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Follow the boxes `start` [N, 4] of the first grey picture through the others.

    It returns their places [pictures, N, 4], and the share of each one's points that could be
    followed at each step [pictures, N]. A box that has too few goes on at the speed that it had.
    """
    if not len(start):
        return np.empty((len(pictures), 0, 4)), np.empty((len(pictures), 0))
    scale = np.array(pictures[0].shape[::-1])
    places, kept, shift = [start], [np.ones(len(start))], np.zeros((len(start), 2))
    for before, after in itertools.pairwise(pictures):
        last = places[-1]
        points = (last[:, None, :2] + _GRID * boxes.size(last)[:, None]) * scale
        moved = _flow(before, after, points, (shift * scale)[:, None])
        counts = np.isfinite(moved[..., 0]).sum(axis=1)
        is_followed = (counts >= _LEAST_POINTS)[:, None]
        shift = np.where(is_followed, _median(moved - points) / scale, shift)
        growth = np.where(is_followed, _growth(points, moved), 1.0)
        places.append(boxes.around(boxes.centre(last) + shift, boxes.size(last) * growth))
        kept.append(counts / len(_GRID))
    return np.array(places), np.array(kept)


def _flow(
    before: np.ndarray, after: np.ndarray, points: np.ndarray, hint: np.ndarray
) -> np.ndarray:
    """Where the points [N, P, 2] are in `after`. Those that are lost are NaN."""
    old, hint = (np.broadcast_to(each, points.shape).reshape(-1, 2) for each in (points, hint))
    new, is_found = _lucas_kanade(before, after, old, old + hint)
    back, is_back = _lucas_kanade(after, before, new, new - hint)
    is_inside = ((new >= 0) & (new < after.shape[::-1])).all(axis=1)
    is_true = np.linalg.norm(back - old, axis=1) < _ROUND_TRIP_PIXELS
    is_kept = is_found & is_back & is_inside & is_true
    return np.where(is_kept[:, None], new, np.nan).reshape(points.shape)


def _lucas_kanade(
    before: np.ndarray, after: np.ndarray, points: np.ndarray, guess: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    found, status, _ = cv2.calcOpticalFlowPyrLK(
        before,
        after,
        points.astype(np.float32),
        guess.astype(np.float32),
        winSize=_WINDOW,
        maxLevel=_LEVELS,
        flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
    )
    return found, status.ravel() == 1


def _growth(points: np.ndarray, moved: np.ndarray) -> np.ndarray:
    """[N, 1]: the median ratio of the distances between points."""
    then, now = (np.linalg.norm(p - p[:, ::-1], axis=2, keepdims=True) for p in (points, moved))
    return np.nan_to_num(_median(now / (then + 1e-6)), nan=1.0).clip(0.8, 1.25)


def _median(values: np.ndarray) -> np.ndarray:
    """Along the second axis, of those that are not NaN. It is NaN where all are."""
    ordered, count = np.sort(values, axis=1), (~np.isnan(values)).sum(axis=1, keepdims=True)
    middles = (np.take_along_axis(ordered, n, axis=1) for n in ((count - 1) // 2, count // 2))
    return (next(middles) + next(middles))[:, 0] / 2
