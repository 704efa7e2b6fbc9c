"""A thing's colours, in bands from top to bottom."""

import cv2
import numpy as np
from PIL import Image

from longwatch.tracking import boxes

_BANDS, _COLUMNS, _BINS = 4, 12, 16  # of a box from top to bottom; across it; of a histogram
_LAB_LOW, _LAB_SPAN = np.array([0, 98, 98]), np.array([255, 60, 60])  # clothes are seldom vivid
WIDTH = 3 * _BANDS * _BINS


def colours_of(image: Image.Image, box: np.ndarray) -> np.ndarray:
    """The square roots of Lab histograms, so that a product is Bhattacharyya's coefficient."""
    inner = boxes.around(boxes.centre(box), boxes.size(box) * (0.7, 0.95)) * (image.size * 2)
    crop = image.resize((_COLUMNS, 9 * _BANDS), Image.Resampling.NEAREST, tuple(inner))
    levels = (cv2.cvtColor(np.asarray(crop), cv2.COLOR_RGB2LAB) - _LAB_LOW) / _LAB_SPAN
    # A pixel is shared between two bins, and counts most in the middle, where the thing is.
    shares = 1 - abs(levels.clip(0, 1)[..., None] * (_BINS - 1) - np.arange(_BINS))
    weighted = shares.clip(0) * np.hanning(_COLUMNS + 2)[1:-1, None, None]
    counts = weighted.reshape(_BANDS, -1, 3 * _BINS).sum(axis=1).ravel()
    return np.sqrt(counts / counts.sum())
