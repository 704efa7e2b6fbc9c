"""How well key frames match one query. Scores are logits until `score` maps one to 0…1."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from longwatch.library.embedding import EmbeddingSpace
from longwatch.library.results import Hit, Scope
from longwatch.library.storage.frames import FrameVectors
from longwatch.sampling import Box
from longwatch.sampling.regions import overlap

# The threshold for a good match. An absent thing seldom passes the lower figure in a few scenes,
# or the higher one in hundreds. In between, it is what the best of that many frames gets by luck.
LOWEST_THRESHOLD, _HIGHEST_THRESHOLD = 2.0, 7.0
_UNRELATED = -3.0  # if most frames score over this, that is no luck: the thing is common here
# The range of the spread of unrelated scenes' scores. A smaller spread means one background over
# and over, and a larger one that some frames do match.
_SPREADS = (2.6, 4.5)
_SAMPLE = 4096
_SCORE_WIDTH = 3.0
# Between pictures, a cosine of 0.5 is chance and 0.9 is the same scene.
_ALIKE, _PICTURE_SCALE = 0.75, 40.0
_LEAST_DROP, _MOST_DROP = 1.5, 4.0  # from a hit's best frame to the frames that still belong to it
_CONTEXT_S = 8.0
_FRAMES_PER_HIT = 40  # how many of the best frames are tried for each hit that is wanted


@dataclass(frozen=True, eq=False)
class FrameScores:
    frames: FrameVectors
    logits: np.ndarray  # of the better of a frame and its crop; −inf outside the scope
    whole: np.ndarray  # of the frame alone
    threshold: float  # the logit of a good match
    text: np.ndarray | None  # the query's embedding, unless the query is a picture
    space: EmbeddingSpace

    @classmethod
    def of(
        cls,
        frames: FrameVectors,
        space: EmbeddingSpace,
        query: np.ndarray,
        scope: Scope,
        *,
        is_text: bool,
    ) -> Self:
        views = as_logits(frames.cosines(query), frames.baselines, space, is_text)
        whole, crops = np.split(views, [len(frames.whole)])
        logits = whole.copy()
        logits[frames.cropped] = np.maximum(whole[frames.cropped], crops)
        inside = frames.within(scope)
        threshold = _threshold(logits if inside is None else logits[inside]) if is_text else 0.0
        if inside is not None:
            logits[~inside] = -np.inf
        return cls(frames, logits, whole, threshold, query if is_text else None, space)

    def score(self, logit: float) -> float:
        return 0.5 + 0.5 * math.tanh((logit - self.threshold) / (2 * _SCORE_WIDTH))

    def hits(self, count: int, path_of: Callable[[int], Path]) -> list[Hit]:
        """About `count` runs of frames, each grown from the best frame that is in no other."""
        tried = min(count * _FRAMES_PER_HIT, len(self.logits))
        best = np.argpartition(self.logits, -tried)[-tried:]
        taken = np.isneginf(self.logits)
        hits: list[Hit] = []
        for peak in best[np.argsort(-self.logits[best], kind="stable")].tolist():
            if not taken[peak] and len(hits) < count:
                video = self.frames.of_video(id := int(self.frames.metadata["video"][peak]))
                run = run_around(self.logits[video], peak - video.start, taken[video])
                run = slice(video.start + run.start, video.start + run.stop)
                taken[run] = True
                hits.append(self.hit(path_of(id), peak, run, self._in_context(peak, video)))
        return hits

    def hit(self, video: Path, peak: int, run: slice, logit: float) -> Hit:
        metadata, last = self.frames.metadata, run.stop - 1
        if box := self._box(last):  # a small thing is still there while the change is elsewhere
            for following in metadata[
                run.stop : self.frames.of_video(metadata["video"][peak]).stop
            ]:
                if np.isnan(following["box"][0]) or overlap(box, tuple(following["box"])):
                    break
                last += 1
        times_s = metadata["time_s"][peak], metadata["start_s"][run.start], metadata["end_s"][last]
        time_s, start_s, end_s = map(float, times_s)
        return Hit(video, time_s, start_s, end_s, self.score(logit), "picture", box=self._box(peak))

    def _box(self, frame: int) -> Box | None:
        by_crop = self.logits[frame] > self.whole[frame]
        return tuple(self.frames.metadata["box"][frame].tolist()) if by_crop else None

    def _in_context(self, peak: int, video: slice) -> float:
        """A text describes a scene, so half of a frame's score comes from the action around it.

        Plateaus before and after it are left out, since they show the place without the action.
        """
        metadata, logit = self.frames.metadata[video], float(self.logits[peak])
        time_s = self.frames.metadata["time_s"][peak]
        if self.text is None or self._box(peak):
            return logit
        first, last = np.searchsorted(
            metadata["time_s"], [time_s - _CONTEXT_S, time_s + _CONTEXT_S]
        )
        near = metadata[first:last]
        acting = (near["end_s"] - near["time_s"] < _CONTEXT_S) | (near["time_s"] == time_s)
        pooled = self.frames.whole[video][first:last][acting].astype(np.float32).sum(axis=0)
        pooled /= np.linalg.norm(pooled)
        together = self.space.scale * (pooled @ self.text - self.space.baseline(pooled))
        return (logit + max(float(together), logit - _MOST_DROP)) / 2  # a brief scene is one too


def as_logits(
    cosines: np.ndarray, baselines: np.ndarray, space: EmbeddingSpace, is_text: bool
) -> np.ndarray:
    """It changes `cosines` in place, since there may be millions."""
    cosines -= baselines if is_text else _ALIKE
    cosines *= space.scale if is_text else _PICTURE_SCALE
    return cosines


def run_around(logits: np.ndarray, peak: int, taken: np.ndarray) -> slice:
    """The frames on both sides of `peak` that score more like it than like the rest of a video."""
    usual = np.median(logits[:: len(logits) // _SAMPLE + 1])
    drop = np.clip((logits[peak] - usual) / 2, _LEAST_DROP, _MOST_DROP)
    outside = np.flatnonzero(taken | (logits < logits[peak] - drop))
    after = int(np.searchsorted(outside, peak))
    start = int(outside[after - 1]) + 1 if after else 0
    return slice(start, int(outside[after]) if after < len(outside) else len(logits))


def _threshold(logits: np.ndarray) -> float:
    if not len(logits):
        return LOWEST_THRESHOLD
    low, middle = np.percentile(logits[:: len(logits) // _SAMPLE + 1], [16, 50])
    spread = np.clip(middle - low, *_SPREADS)
    luck = min(middle, _UNRELATED) + spread * math.sqrt(2 * math.log(len(logits)))
    return float(np.clip(luck, LOWEST_THRESHOLD, _HIGHEST_THRESHOLD))
