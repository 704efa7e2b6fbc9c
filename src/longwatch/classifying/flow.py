"""The manner of a motion, whatever its size: its speed, and how steady and rigid it is."""

import itertools

import numpy as np

# Trained models depend on all of these, so none may change.
_BLOCK, _REACH = 6, 3  # pixels of a thumbnail
_INERTIA, _NOISE = 0.2, 2.0  # grey levels: what a pixel of shift must gain, and what is no change
_SHIFTS = np.array([*itertools.product(range(-_REACH, _REACH + 1), repeat=2)])
CHANNELS = 7


def manner(greys: np.ndarray) -> np.ndarray:
    """[CHANNELS], from at least four pictures [T, H, W]. A block counts as far as it changed."""
    errors = _errors(greys.astype(np.float32))
    unmoved, left = errors[len(_SHIFTS) // 2], errors.min(0)
    toll = _INERTIA * np.linalg.norm(_SHIFTS, axis=1)[:, None, None, None]
    flow = _SHIFTS[(errors + toll).argmin(0)]
    change = np.maximum(unmoved - np.median(unmoved) - _NOISE, 0)

    def mean(values: np.ndarray, weights: np.ndarray = change) -> float:
        return (values * weights).sum() / (weights.sum() + 1)

    def unevenness(these: tuple[slice, ...], those: tuple[slice, ...]) -> float:
        apart = np.linalg.norm(flow[these] - flow[those], axis=-1)
        return mean(apart, np.minimum(change[these], change[those]))

    measures = [
        mean(np.linalg.norm(flow, axis=-1)),
        unevenness(np.s_[1:, :], np.s_[:-1, :]),  # from one step to the next
        unevenness(np.s_[2:, :], np.s_[:-2, :]),
        unevenness(np.s_[:, 1:], np.s_[:, :-1]),  # from a block to the one below
        mean(np.abs(flow[..., 0])),  # up or down
        mean(left / (unmoved + 1)),  # what no shift explains
        mean(left) / 10,
    ]
    return np.log(np.add(measures, 0.1))


def _errors(greys: np.ndarray) -> np.ndarray:
    """[shifts, T − 1, rows, columns]: how far each block is from the picture before, shifted."""
    rows, columns = greys.shape[1] // _BLOCK, greys.shape[2] // _BLOCK
    height, width = rows * _BLOCK, columns * _BLOCK
    greys = greys[:, :height, :width]
    before = np.pad(greys[:-1], [(0, 0), (_REACH, _REACH), (_REACH, _REACH)], "edge")
    errors = []
    for y, x in _SHIFTS + _REACH:
        apart = np.abs(greys[1:] - before[:, y : y + height, x : x + width])
        errors.append(apart.reshape(-1, rows, _BLOCK, columns, _BLOCK).mean(2).mean(3))
    return np.stack(errors)
