"""Statistics of block-matching optical flow: how fast, steady and rigid a motion is.

No library's flow can stand in for this one, because stored models depend on its exact numbers.
"""

import itertools

import numpy as np

# Trained models depend on all of these, so none may change.
_BLOCK, _REACH = 6, 3  # pixels of a thumbnail
_SHIFT_PENALTY, _NOISE = 0.2, 2.0  # grey levels: the cost of a pixel of shift, and the noise floor
_SHIFTS = np.array([*itertools.product(range(-_REACH, _REACH + 1), repeat=2)])
CHANNELS = 7


def statistics(greys: np.ndarray) -> np.ndarray:
    """[CHANNELS], from at least four pictures [T, H, W]. Blocks are weighted by their change."""
    errors = _errors(greys.astype(np.float32))
    unmoved, residual = errors[len(_SHIFTS) // 2], errors.min(0)
    penalty = _SHIFT_PENALTY * np.linalg.norm(_SHIFTS, axis=1)[:, None, None, None]
    flow = _SHIFTS[(errors + penalty).argmin(0)]
    change = np.maximum(unmoved - np.median(unmoved) - _NOISE, 0)

    def mean(values: np.ndarray, weights: np.ndarray = change) -> float:
        return (values * weights).sum() / (weights.sum() + 1)

    def roughness(these: tuple[slice, ...], those: tuple[slice, ...]) -> float:
        apart = np.linalg.norm(flow[these] - flow[those], axis=-1)
        return mean(apart, np.minimum(change[these], change[those]))

    measures = [
        mean(np.linalg.norm(flow, axis=-1)),
        roughness(np.s_[1:, :], np.s_[:-1, :]),  # from one step to the next
        roughness(np.s_[2:, :], np.s_[:-2, :]),
        roughness(np.s_[:, 1:], np.s_[:, :-1]),  # from a block to the one below
        mean(np.abs(flow[..., 0])),  # up or down
        mean(residual / (unmoved + 1)),  # what no shift explains
        mean(residual) / 10,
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
