"""Whether two tracks are of one thing. It goes by clothes and shape, and never by faces.

A view is described by its embedding, followed by its colours.
"""

from collections.abc import Sequence

import numpy as np
import scipy
from PIL import Image

from longwatch.sampling import Box
from longwatch.tracking.colours import WIDTH, colours_of

# `make likeness` fits these, on pairs from one camera of which half are of one thing.
WEIGHTS = {"bias": -9.89, "embedding": -1.63, "colours": -2.96}
PROBABLY = 0.9

_SHRINKAGE = 1.0  # of the views' variance towards its mean, which small libraries need
_MOST_FITTED = 5000  # tracks


def described(vector: np.ndarray, image: Image.Image, box: Box = (0, 0, 1, 1)) -> np.ndarray:
    return np.concatenate([vector, colours_of(image, np.array(box))]).astype(np.float16)


class Likeness:
    """Fitted to some tracks' views, with no labels: what differs within a track counts for less.

    It whitens by the covariance within tracks, as a linear discriminant does.
    """

    def __init__(self, tracks: Sequence[np.ndarray]) -> None:
        own = [views.astype(np.float32) for views in tracks[-_MOST_FITTED:]]
        self._mean = np.vstack(own).mean(axis=0)
        within = np.vstack([views - views.mean(axis=0) for views in own])
        covariance = within.T @ within
        floor = _SHRINKAGE * covariance.trace() / len(covariance) + 1e-6
        variances, axes = np.linalg.eigh(covariance)
        self._whitening = axes / np.sqrt(variances.clip(0) + floor)

    def scores(self, wanted: np.ndarray, tracks: Sequence[np.ndarray]) -> np.ndarray:
        """From 0 to 1, for a ranking. Each argument has one row for each view."""
        means = np.array([views.mean(axis=0, dtype=np.float32) for views in (wanted, *tracks)])
        points = (means - self._mean) @ self._whitening
        points /= np.linalg.norm(points, axis=1, keepdims=True).clip(1e-9)
        return ((1 + points[1:] @ points[0]) / 2).clip(0, 1)


def distances(one: np.ndarray, other: np.ndarray) -> dict[str, float]:
    """The log of the distance between two tracks' mean views, in each part."""
    found = {}
    for name, part in (("embedding", np.s_[:-WIDTH]), ("colours", np.s_[-WIDTH:])):
        a, b = (views[:, part].astype(np.float32).mean(axis=0) for views in (one, other))
        cosine = float(a @ b / max(np.linalg.norm(a) * np.linalg.norm(b), 1e-9))
        found[name] = float(np.log(max(1 - cosine, 1e-3)))
    return found


def probability_of_same(one: np.ndarray, other: np.ndarray) -> float:
    """For two visits to one camera. Tracks from before colours were stored give an even chance."""
    if not (one[:, -WIDTH:].any() and other[:, -WIDTH:].any()):
        return 0.5
    inputs = {"bias": 1.0, **distances(one, other)}
    return float(scipy.special.expit(sum(WEIGHTS[name] * x for name, x in inputs.items())))
