"""Fit the probability that two visits are of one thing: `make likeness`.

It prints the weights to put in tracking/likeness.py. In each development scene, the pairs of
one thing weigh as much as the others.
"""

from collections import Counter

import numpy as np
import scipy

from benchmarks.likeness import pairs
from longwatch.tracking.likeness import WEIGHTS, distances


def main() -> None:
    given = pairs("development")
    x = np.array([[1, *distances(one, other).values()] for _, one, other, _ in given])
    signs = np.array([1 if same else -1 for *_, same in given])
    counts = Counter((video, same) for video, *_, same in given)
    weights = np.array([counts[video, True] / counts[video, same] for video, *_, same in given])

    def loss(w: np.ndarray) -> float:
        return float(weights @ np.logaddexp(0, -signs * (x @ w)) + w[1:] @ w[1:] / 8)

    fitted = scipy.optimize.minimize(loss, np.zeros(3)).x.round(2).tolist()
    print(dict(zip(WEIGHTS, fitted, strict=True)))


if __name__ == "__main__":
    main()
