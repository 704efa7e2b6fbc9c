"""From key frames' true times to coordinates on a model's time axis."""

import math
from collections.abc import Sequence

import numpy as np

# Closer than this, two float32 coordinates in the tens of thousands could round to one.
_MIN_STEP = 0.01


def time_coordinates(
    times_s: Sequence[float], *, scale: float = 1.0, limit: float = math.inf
) -> np.ndarray:
    """Strictly rising float64 coordinates from 0 to at most `limit`.

    They are `scale` × the true time when that fits. Otherwise gaps beyond a knee grow only
    logarithmically, with the knee as high as fits: a burst keeps its true spacing, and a longer
    plateau is still a longer gap.
    """
    gaps = np.diff(np.asarray(times_s, np.float64)) * scale
    if not (np.isfinite(gaps).all() and (gaps >= 0).all() and scale > 0):
        raise ValueError("Times must be finite and in order, and the scale positive.")
    if len(gaps) * _MIN_STEP > limit:
        raise ValueError(f"{len(gaps) + 1} frames do not fit within a limit of {limit}.")

    def steps(knee: float) -> np.ndarray:
        bent = knee * (1 + np.log(np.maximum(gaps / knee, 1)))
        return np.maximum(np.minimum(gaps, bent), _MIN_STEP)

    fitted = np.maximum(gaps, _MIN_STEP)
    if fitted.sum() > limit:
        low, high = 1e-9, float(gaps.max())
        for _ in range(60):
            knee = math.sqrt(low * high)
            low, high = (knee, high) if steps(knee).sum() <= limit else (low, knee)
        fitted = steps(low)
    return np.minimum(np.concatenate([[0.0], fitted.cumsum()]), limit)[: len(times_s)]
