"""Search by what is seen. Everything here is in logits, until `score` turns one into 0 to 1."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from longwatch.library.frames import Frames
from longwatch.library.matches import Match, Scope
from longwatch.library.space import Space
from longwatch.sampling import Box
from longwatch.sampling.regions import overlap

# The bar for a good match. Things that are absent seldom get over the lower figure in a few
# scenes, or the higher one in hundreds; in between, it is what the best of so many gets by luck.
LOWEST_BAR, _HIGHEST_BAR = 2.0, 7.0
_UNRELATED = -3.0  # if most frames score over this, that is no luck: the thing is common here
# Of unrelated scenes' scores. Less is one background over and over; more, that some do match.
_SPREADS = (2.6, 4.5)
_SAMPLE = 4096
_SCORE_WIDTH = 3.0
# Between pictures, a cosine of 0.5 is chance and 0.9 is the same scene.
_ALIKE, _PICTURE_SCALE = 0.75, 40.0
_LEAST_DROP, _MOST_DROP = 1.5, 4.0  # from a hit's best frame to the frames that still belong to it
_CONTEXT_S = 8.0
_FRAMES_A_MATCH = 40  # how many of the best frames are tried for each match that is wanted


@dataclass(frozen=True, eq=False)
class Sight:
    """How well each key frame shows one thing.

    Attributes:
        logits: of the better of a frame and its crop; −inf outside the scope.
        whole: of the frame alone.
    """

    frames: Frames
    logits: np.ndarray
    whole: np.ndarray
    bar: float
    text: np.ndarray | None
    space: Space

    @classmethod
    def of(
        cls, frames: Frames, space: Space, query: np.ndarray, scope: Scope, *, is_text: bool
    ) -> Self:
        views = frames.cosines(query)
        views -= frames.baselines if is_text else _ALIKE
        views *= space.scale if is_text else _PICTURE_SCALE
        whole, crops = np.split(views, [len(frames.whole)])
        logits = whole.copy()
        logits[frames.cropped] = np.maximum(whole[frames.cropped], crops)
        inside = frames.within(scope)
        bar = _bar(logits if inside is None else logits[inside]) if is_text else 0.0
        if inside is not None:
            logits[~inside] = -np.inf
        return cls(frames, logits, whole, bar, query if is_text else None, space)

    def score(self, logit: float) -> float:
        return 0.5 + 0.5 * math.tanh((logit - self.bar) / (2 * _SCORE_WIDTH))

    def matches(self, count: int) -> list[Match]:
        """About `count` runs of frames, each grown from the best frame that is in no other."""
        tried = min(count * _FRAMES_A_MATCH, len(self.logits))
        best = np.argpartition(self.logits, -tried)[-tried:]
        taken = np.isneginf(self.logits)
        matches: list[Match] = []
        for peak in best[np.argsort(-self.logits[best], kind="stable")].tolist():
            if not taken[peak] and len(matches) < count:
                video = self.frames.of_video(self.frames.facts["video"][peak])
                run = run_around(self.logits[video], peak - video.start, taken[video])
                run = slice(video.start + run.start, video.start + run.stop)
                taken[run] = True
                matches.append(self.match(peak, run, self._in_context(peak, video)))
        return matches

    def match(self, peak: int, run: slice, logit: float) -> Match:
        facts, last = self.frames.facts, run.stop - 1
        if box := self._box(last):  # a small thing is still there while the change is elsewhere
            for following in facts[run.stop : self.frames.of_video(facts["video"][peak]).stop]:
                if np.isnan(following["box"][0]) or overlap(box, tuple(following["box"])):
                    break
                last += 1
        times_s = facts["time_s"][peak], facts["start_s"][run.start], facts["end_s"][last]
        time_s, start_s, end_s = map(float, times_s)
        video, score = int(facts["video"][peak]), self.score(logit)
        return Match(video, time_s, start_s, end_s, score, "picture", box=self._box(peak))

    def _box(self, frame: int) -> Box | None:
        by_crop = self.logits[frame] > self.whole[frame]
        return tuple(self.frames.facts["box"][frame].tolist()) if by_crop else None

    def _in_context(self, peak: int, video: slice) -> float:
        """A description is of a scene, so the action round a frame has half the say in its score.

        A still picture before or after it has none: that is where the scene is not.
        """
        facts, logit = self.frames.facts[video], float(self.logits[peak])
        time_s = self.frames.facts["time_s"][peak]
        if self.text is None or self._box(peak):
            return logit
        first, last = np.searchsorted(facts["time_s"], [time_s - _CONTEXT_S, time_s + _CONTEXT_S])
        near = facts[first:last]
        acting = (near["end_s"] - near["time_s"] < _CONTEXT_S) | (near["time_s"] == time_s)
        pooled = self.frames.whole[video][first:last][acting].astype(np.float32).sum(axis=0)
        pooled /= np.linalg.norm(pooled)
        together = self.space.scale * (pooled @ self.text - self.space.baseline(pooled))
        return (logit + max(float(together), logit - _MOST_DROP)) / 2  # a brief scene is one too


def run_around(logits: np.ndarray, peak: int, taken: np.ndarray) -> slice:
    """The frames on both sides of `peak` that score more like it than like the rest of a video."""
    usual = np.median(logits[:: len(logits) // _SAMPLE + 1])
    drop = np.clip((logits[peak] - usual) / 2, _LEAST_DROP, _MOST_DROP)
    outside = np.flatnonzero(taken | (logits < logits[peak] - drop))
    after = int(np.searchsorted(outside, peak))
    start = int(outside[after - 1]) + 1 if after else 0
    return slice(start, int(outside[after]) if after < len(outside) else len(logits))


def _bar(logits: np.ndarray) -> float:
    if not len(logits):
        return LOWEST_BAR
    low, middle = np.percentile(logits[:: len(logits) // _SAMPLE + 1], [16, 50])
    spread = np.clip(middle - low, *_SPREADS)
    luck = min(middle, _UNRELATED) + spread * math.sqrt(2 * math.log(len(logits)))
    return float(np.clip(luck, LOWEST_BAR, _HIGHEST_BAR))
