"""Cutting a sequence of embeddings into stretches that each keep to one topic or scene."""

import itertools
import math
from collections.abc import Mapping, Sequence

import numpy as np

from longwatch.asking.talks import fits
from longwatch.library import Hit

_LEAST_SENTENCES = 4
_LONGEST = 600  # lines in a stretch, which keeps the work linear
_FITTED_LINES = 70


def topics(
    lines: Sequence[Hit],
    vectors: np.ndarray,
    slides_s: Sequence[float],
    weights: Mapping[str, float] | None = None,
) -> list[range]:
    """Of sentences. A new slide speaks for a new topic, and so does a sentence that opens one."""
    weights = weights or fits.fitted().weights["boundary"]
    starts_s, probe = np.array([line.start_s for line in lines]), fits.opening()
    is_at_slide = np.zeros(len(lines))
    is_at_slide[[np.abs(starts_s - time_s).argmin() for time_s in slides_s]] = 1
    opens = vectors[:, : len(probe)] @ probe[: vectors.shape[1]]
    bonus = weights["opening"] * (opens - opens.mean()) + weights["slide"] * is_at_slide
    return stretches(vectors, weights["cost"], bonus, _LEAST_SENTENCES)


def stretches(
    vectors: np.ndarray, cost: float, bonus: np.ndarray | float = 0.0, least: int = 1
) -> list[range]:
    """The cuts that leave the least variance within the stretches, by dynamic programming.

    A cut's `cost` grows with the log of the length, so that an hour gets longer chapters, and not
    only more of them.
    """
    count = len(vectors)
    if count < 2 * least:
        return [range(count)] * bool(count)
    centred = vectors - vectors.mean(axis=0)
    centred /= np.linalg.norm(centred, axis=1, keepdims=True).clip(1e-9)
    sums = np.vstack([np.zeros_like(centred[:1]), centred.cumsum(axis=0)])
    costs = np.broadcast_to(cost * max(math.log(count, _FITTED_LINES), 1) - bonus, count)
    best, before = np.full(count + 1, -np.inf), np.zeros(count + 1, int)
    best[0] = 0
    for end in range(least, count + 1):
        starts = np.arange(max(end - _LONGEST, 0), end - least + 1)
        explained = np.square(sums[end] - sums[starts]).sum(axis=1) / (end - starts)
        scores = best[starts] + explained - costs[starts]
        best[end], before[end] = scores.max(), starts[scores.argmax()]
    cuts = [count]
    while cuts[0]:
        cuts.insert(0, int(before[cuts[0]]))
    return [range(*each) for each in itertools.pairwise(cuts)]
