"""Spend a budget of frames: first one for every event and stretch, then phases of the strongest.

Each pick has a weight, and is covered to the degree that a chosen pick looks like it and is near
it in time. Greedy choice by newly covered weight then prefers a visitor's steady pose to a glimpse
of them at the door, and a second visitor to a second view of the first.
"""

import heapq
import math
from collections.abc import Sequence

import numpy as np

from longwatch.sampling.types import KeyFrame, Pick

_CANDIDATES = 1500  # at least; the choice is quadratic, so more picks than this are thinned first
# A share is the video's length divided by the budget, and a hold is the time that a pick stands.
_REACH = 4  # a pick covers others within this many shares
_LONG_STORY_S = 30.0
_OTHER_STORY = 0.6  # a look-alike from another event covers only this much
_TIME_WEIGHT = 4.0  # of a pick that stands for a whole share
_SHORTEST_HOLD, _LONGEST_HOLD = 0.15, 2.0  # in shares
_COMPARED_HOLDS = 16
_RETURN_WEIGHT = 0.3  # of a pick that only shows that an event is over
_WANTED = 2 / 3  # of a budget, at most, goes to what was asked for; the rest covers the video
_AT_EDGE = 0.7  # a thing cut by the edge of the picture is shown only this well


def key_frames(
    picks: Sequence[Pick], end_s: float, max_frames: int | None, wanted_s: Sequence[float] = ()
) -> list[KeyFrame]:
    """The picks that the budget allows, each standing until the next or `end_s`.

    The picks at `wanted_s` come first, in that order, for up to their share of the budget.
    """
    if max_frames is not None and len(picks) > max_frames:
        numbers = {pick.time_s: index for index, pick in enumerate(picks)}
        wanted = [numbers[time_s] for time_s in wanted_s[: math.ceil(_WANTED * max_frames)]]
        if picks[0].look is None:
            others = np.setdiff1d(np.arange(len(picks)), wanted)
            evenly = np.linspace(0, len(others) - 1, max_frames - len(wanted)).round().astype(int)
            chosen = sorted([*wanted, *others[evenly].tolist()])
        else:
            chosen = _choose(picks, end_s, max_frames, wanted)
        picks = [picks[index] for index in chosen]
    ends_s = [pick.time_s for pick in picks[1:]] + [end_s]
    return [pick.until(until_s) for pick, until_s in zip(picks, ends_s, strict=False)]


def time_alike(
    picks: Sequence[Pick], end_s: float, frames: Sequence[KeyFrame]
) -> dict[float, float]:
    """By each frame's time, the seconds that look more like it than like any other of them.

    Its span will not do: a budget leaves out the return to the empty scene before anything else.
    """
    if picks[0].look is None:
        return {frame.time_s: frame.span_s for frame in frames}
    times_s = np.array([pick.time_s for pick in picks])
    looks = np.array([pick.look for pick in picks], np.float32)
    standing = (np.searchsorted(times_s, [f.time_s for f in frames], "right") - 1).clip(0)
    nearest = (np.square(looks[standing]).sum(1) - 2 * looks @ looks[standing].T).argmin(1)
    nearest[standing] = range(len(frames))
    lengths_s = np.bincount(nearest, np.diff(times_s, append=end_s), len(frames)).tolist()
    return {frame.time_s: length_s for frame, length_s in zip(frames, lengths_s, strict=True)}


def _choose(picks: Sequence[Pick], end_s: float, budget: int, wanted: list[int]) -> list[int]:
    times_s = np.array([pick.time_s for pick in picks])
    share_s = (end_s - times_s[0]) / budget
    spans_s = np.diff(times_s, append=end_s)
    stories = _stories(picks, share_s)
    areas = np.array([pick.area for pick in picks])
    # A story's picks share its weight: one unit for each tenfold of its area. Time adds more.
    weights = np.log10(3 + areas / 0.0005) / np.bincount(stories + 1)[stories + 1]
    holds = _holds(picks, spans_s / share_s)
    weights += _TIME_WEIGHT * holds
    weights[stories < 0] = _RETURN_WEIGHT
    quality = np.maximum(_quality(picks, stories, areas), np.minimum(holds, 1))

    kept = _thin(weights * quality, stories, max(_CANDIDATES, 4 * budget))
    kept = np.union1d(kept, wanted).astype(int)
    looks = np.stack([np.asarray(picks[index].look, np.float32) for index in kept])
    cover = _GreedyCover(times_s[kept], looks, stories[kept], weights[kept], quality[kept], share_s)
    stories = stories[kept]
    for index in np.searchsorted(kept, wanted).tolist():
        cover.take(index)
    if budget - len(wanted) >= 4 and 0 not in cover.chosen:  # the opening picture
        cover.take(0)
    if budget - len(wanted) >= 2:  # the last thing that happened
        last = np.flatnonzero(stories == stories.max())
        cover.take_best(last, len(cover.chosen) + 1, one_per_story=True)
    cover.take_best(np.flatnonzero(stories >= 0), budget, one_per_story=True)
    cover.take_best(np.arange(len(kept)), budget, one_per_story=False)
    return sorted(kept[cover.chosen].tolist())


def _stories(picks: Sequence[Pick], share_s: float) -> np.ndarray:
    """Story numbers in order of appearance, −1 for none. A long story counts as several."""
    numbers: dict[tuple[int, int], int] = {}
    starts_s: dict[int, float] = {}
    stories = np.full(len(picks), -1)
    for index, pick in enumerate(picks):
        if pick.story is not None:
            elapsed_s = pick.time_s - starts_s.setdefault(pick.story, pick.time_s)
            part = int(elapsed_s / max(share_s, _LONG_STORY_S))
            stories[index] = numbers.setdefault((pick.story, part), len(numbers))
    return stories


def _holds(picks: Sequence[Pick], shares: np.ndarray) -> np.ndarray:
    """How much a pick matters for the time it stands: little, if an earlier hold looked alike."""
    holds = np.minimum(shares, _LONGEST_HOLD)
    long = np.flatnonzero(shares >= _SHORTEST_HOLD)
    if len(long) > 1:
        looks = np.array([picks[index].look for index in long.tolist()], np.float32)
        typical_distance = np.percentile(np.linalg.norm(np.diff(looks, axis=0), axis=1), 75) + 1e-6
        starts = (shares.cumsum() - shares)[long]
        # Those within a share are the same hold going on, and pool their weight.
        for n, earlier in enumerate(np.searchsorted(starts, starts - 1)):
            recalled = looks[max(earlier - _COMPARED_HOLDS, 0) : earlier]
            nearest = np.linalg.norm(recalled - looks[n], axis=1).min(initial=np.inf)
            holds[long[n]] *= min(2 * nearest / typical_distance, 1)
    return holds


def _quality(picks: Sequence[Pick], stories: np.ndarray, areas: np.ndarray) -> np.ndarray:
    """How well each pick shows its event: at its largest, and clear of the edges."""
    largest = np.full(stories.max() + 2, 1e-9)
    np.maximum.at(largest, stories, areas)
    at_edge = [pick.box is not None and (0 in pick.box or 1 in pick.box) for pick in picks]
    return (0.5 + 0.5 * areas / largest[stories]) * np.where(at_edge, _AT_EDGE, 1)


def _thin(scores: np.ndarray, stories: np.ndarray, most: int) -> np.ndarray:
    """Indices of about `most` picks: the best of each run, and the best of each story."""
    if len(scores) <= most:
        return np.arange(len(scores))
    by_score = np.argsort(-scores)
    leaders = by_score[np.unique(stories[by_score], return_index=True)[1]]
    if len(leaders) > most:
        runs = np.array_split(np.sort(leaders), most)
        leaders = np.array([run[scores[run].argmax()] for run in runs] + [leaders[-1]])
    runs = np.array_split(np.arange(len(scores)), most)
    return np.unique([0, *leaders, *(run[scores[run].argmax()] for run in runs)])


class _GreedyCover:
    def __init__(
        self,
        times_s: np.ndarray,
        looks: np.ndarray,
        stories: np.ndarray,
        weights: np.ndarray,
        quality: np.ndarray,
        share_s: float,
    ) -> None:
        self.chosen: list[int] = []
        self._times_s, self._stories, self._share_s = times_s, stories, share_s
        self._weights, self._quality = weights, quality
        self._covered = np.zeros(len(times_s))
        self._covered_stories: set[int] = set()
        # In units of twice the typical step between picks, whatever the features' own scale.
        typical = np.median(np.linalg.norm(np.diff(looks, axis=0), axis=1))
        self._looks = (looks - looks.mean(axis=0)) / (2 * typical + 1e-6)
        self._norms = np.square(self._looks).sum(axis=1)

    def take(self, index: int) -> None:
        near, cover = self._cover_by(index)
        self._covered[near] = np.maximum(self._covered[near], cover)
        self._covered_stories.add(self._stories[index])
        self.chosen.append(index)

    def take_best(self, candidates: np.ndarray, total: int, *, one_per_story: bool) -> None:
        """Gains only shrink as picks are taken, so a stale one is recomputed only at the top."""
        taken = set(self.chosen)
        heap = [(-np.inf, index) for index in candidates.tolist() if index not in taken]
        while heap and len(self.chosen) < total:
            _, index = heapq.heappop(heap)
            if one_per_story and self._stories[index] in self._covered_stories:
                continue
            near, cover = self._cover_by(index)
            gain = self._weights[near] @ np.maximum(cover - self._covered[near], 0)
            gain *= self._quality[index]
            if heap and -gain > heap[0][0]:
                heapq.heappush(heap, (-gain, index))
            else:
                self.take(index)

    def _cover_by(self, index: int) -> tuple[slice, np.ndarray]:
        time_s, reach_s = self._times_s[index], _REACH * self._share_s
        near = slice(*np.searchsorted(self._times_s, [time_s - reach_s, time_s + reach_s]))
        products = self._looks[near] @ self._looks[index]
        distances = np.sqrt(np.maximum(self._norms[near] + self._norms[index] - 2 * products, 0))
        apart = distances + np.abs(self._times_s[near] - time_s) / self._share_s
        same = self._stories[near] == self._stories[index]
        return near, np.exp(-apart) * np.where(same, 1, _OTHER_STORY)
