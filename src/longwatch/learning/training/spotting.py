"""Fitting one class's score: a ridge regression of its windows against ordinary ones.

A clip is labelled as a whole, and its event may be a second of it. So the fit is repeated on the
windows that the last one liked best. The threshold comes from groups that were held out.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve

from longwatch.events.moments import MOTION_CHANNELS, liveliness

# The variance of the score that each kind of feature may account for: in a window's mean, and in
# its change. `benchmarks.events` tells what these were chosen on.
_LOOKS, _MOTION, _NAME = (0.3, 0.3), (0.3, 0.1), (1.0, 0.5)
_PENALTY = 0.03
_ROUNDS, _FOLDS = 2, 4
_BEST = 2  # windows of a clip
_CALMER = 0.5  # how far an event's liveliness may be under that of the calmest fifth of the clips
_FALSE_SHARE = 0.02  # of the ordinary windows that may pass
_USUAL_LOG_ODDS = 3.0  # of the median clip that was held out


@dataclass(frozen=True)
class Bag:
    """The windows [any, 2, features] of a clip or a scene."""

    windows: np.ndarray
    group: object


@dataclass(frozen=True)
class Score:
    """As the fields of `Spotter`."""

    weights: np.ndarray
    offset: float
    floor: float
    least_liveliness: float
    recall: float


def fit_score(
    clips: Sequence[Bag], ordinary: Sequence[Bag], name: np.ndarray | None, by_looks: bool
) -> Score:
    """
    Args:
        name: the direction in which the class's name moves an embedding.
        by_looks: the rest of an embedding counts too, and not only its change. It tells the room
            best of all, so it takes ordinary footage from the same rooms.
    """
    bags = [*clips, *ordinary]
    windows = np.concatenate([each.windows for each in bags]).astype(float)
    owners = np.repeat(range(len(bags)), [len(each.windows) for each in bags])
    is_ordinary = owners >= len(clips)
    calmest = np.quantile([liveliness(each.windows).max() for each in clips], 0.2) - _CALMER
    is_lively = liveliness(windows) >= calmest
    is_candidate = ~is_ordinary & (is_lively | _best_of_each(liveliness(windows), owners, 1))
    mean = windows[is_ordinary].mean(0)
    centred = (windows - mean).reshape(len(windows), -1)
    back = _with_prior(windows - mean, name, by_looks).reshape(len(windows), -1)
    kernel, folds = centred @ back.T, _folds(clips, ordinary)[owners]

    def fitted(known: np.ndarray) -> tuple[np.ndarray, float]:
        """A coefficient for each window, and an offset."""
        chosen = known & is_candidate
        for _ in range(_ROUNDS + 1):
            shares = np.where(chosen, 1 / np.bincount(owners, chosen)[owners].clip(1), 0)
            shares = shares / shares.sum() + (known & is_ordinary) / (known & is_ordinary).sum()
            coefficients, offset = _ridge(kernel, ~is_ordinary, shares)
            scores = np.where(is_candidate, kernel @ coefficients, -np.inf)
            chosen = known & is_candidate & _best_of_each(scores, owners, _BEST)
        return coefficients, offset

    coefficients, offset = fitted(np.ones(len(windows), bool))
    held = kernel @ coefficients + offset  # which stands where nothing can be held out
    for fold in np.unique(folds):
        if len({*is_ordinary[folds != fold].tolist()}) == 2:
            others, their_offset = fitted(folds != fold)
            held[folds == fold] = kernel[folds == fold] @ others + their_offset
    bests = np.array(
        [held[is_candidate & (owners == number)].max() for number in range(len(clips))]
    )
    least = np.quantile(held[is_ordinary], 1 - _FALSE_SHARE)
    threshold = max(least, (least + np.median(bests)) / 2)
    spread = held[is_ordinary].std()
    scale = _USUAL_LOG_ODDS / max(np.median(bests) - threshold, spread)
    weights = scale * (coefficients @ back).reshape(mean.shape)
    return Score(
        weights,
        offset=float(scale * (offset - threshold) - (weights * mean).sum()),
        floor=float(scale * (min(bests.min(), threshold) - spread - threshold)),
        least_liveliness=float(calmest),
        recall=round((int((bests > threshold).sum()) + 0.5) / (len(bests) + 1), 3),
    )


def _with_prior(windows: np.ndarray, name: np.ndarray | None, by_looks: bool) -> np.ndarray:
    """Each window, times the covariance that the weights have before any clip is seen."""
    back = np.zeros_like(windows)
    looks, motion = np.s_[:-MOTION_CHANNELS], np.s_[-MOTION_CHANNELS:]
    for part in range(2):
        own = windows[:, part]
        trust = _LOOKS[part] if part or by_looks else 0
        back[:, part, looks] = trust * own[:, looks] / (own[:, looks].var(0).sum() + 1e-6)
        variances = MOTION_CHANNELS * own[:, motion].var(0) + 1e-3
        back[:, part, motion] = _MOTION[part] * own[:, motion] / variances
        if name is not None:
            along = own[:, looks] @ name / ((own[:, looks] @ name).var() + 1e-9)
            back[:, part, looks] += _NAME[part] * np.outer(along, name)
    return back


def _ridge(kernel: np.ndarray, targets: np.ndarray, shares: np.ndarray) -> tuple[np.ndarray, float]:
    """Windows count by their `shares`. The offset has a wide prior, in place of none."""
    used, coefficients, wide = shares > 0, np.zeros(len(kernel)), 10.0
    system = kernel[np.ix_(used, used)] + wide + np.diag(_PENALTY / shares[used])
    coefficients[used] = solve(system, targets[used].astype(float), assume_a="pos")
    return coefficients, wide * coefficients.sum()


def _best_of_each(scores: np.ndarray, owners: np.ndarray, count: int) -> np.ndarray:
    order = np.lexsort((-scores, owners))
    return np.argsort(order) - np.searchsorted(owners, owners) < count


def _folds(*kinds: Sequence[Bag]) -> np.ndarray:
    """For each bag. If the clips are all of one group, they are held out one by one."""
    numbers: dict[object, int] = {}
    is_one_group = len({each.group for each in kinds[0]}) == 1
    groups = [each.group for bags in kinds for each in bags]
    groups[: len(kinds[0]) * is_one_group] = [object() for _ in kinds[0]] * is_one_group
    return np.array([numbers.setdefault(group, len(numbers)) % _FOLDS for group in groups])
