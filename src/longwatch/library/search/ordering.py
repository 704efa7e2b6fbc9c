"""When each of several described events begins in one video.

Descriptions of two states of one thing ("the cup is on the table", "the cup is in a hand") both
fit every frame that shows the thing. So a frame goes to the description that it favours, compared
with how the frames of that thing usually split.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from longwatch.library.results import Hit
from longwatch.library.search.frame_scores import LOWEST_THRESHOLD, FrameScores, run_around

# Whoever lists events says that they probably happen, so less is asked of them than of a search.
_BENEFIT_OF_DOUBT = 3.0
# An earlier showing is the first if it scores this near to the best. A thing that comes twice is
# seldom seen equally well, so one that is `_SURE` above the threshold may fall further short.
_AS_GOOD, _AS_GOOD_IF_SURE, _SURE = 1.5, 4.0, 3.0


def first_showings(
    queries: Sequence[FrameScores], video: int, path: Path
) -> list[tuple[Hit, bool]]:
    """For each query, its best evidence in the video, and whether that is good enough."""
    frames = queries[0].frames.of_video(video)
    logits = np.stack([query.logits[frames] for query in queries])
    thresholds = np.array(
        [max(query.threshold - _BENEFIT_OF_DOUBT, LOWEST_THRESHOLD) for query in queries]
    )
    found = logits.max(axis=1) >= thresholds
    showings = []
    for index, query in enumerate(queries):
        rivals = [n for n in np.flatnonzero(found) if n != index and found[index]]
        own, others = (logits[index], thresholds[index]), (logits[rivals], thresholds[rivals])
        peak, run = _first_showing(*own, *others, sure=query.threshold + _SURE)
        run = slice(frames.start + run.start, frames.start + run.stop)
        hit = query.hit(path, frames.start + peak, run, float(logits[index].max()))
        showings.append((hit, bool(found[index])))
    return showings


def _first_showing(
    own: np.ndarray, threshold: float, rivals: np.ndarray, rival_thresholds: np.ndarray, sure: float
) -> tuple[int, slice]:
    eligible, lost = own.copy(), np.isneginf(own)
    for rival, rival_threshold in zip(rivals, rival_thresholds, strict=True):
        either = (own >= threshold) | (rival >= rival_threshold)
        lead = own[either] - rival[either]
        lead -= (lead.max() + lead.min()) / 2  # one wording may simply score higher throughout
        if lead.any():
            lost[np.flatnonzero(either)[lead < 0]] = True
    if not lost.all():
        eligible[lost] = -np.inf
    else:
        lost = np.isneginf(own)
    enough = np.clip(sure, eligible.max() - _AS_GOOD_IF_SURE, eligible.max() - _AS_GOOD)
    peak = int(np.flatnonzero(eligible >= enough)[0])
    run = run_around(own, peak, lost)
    return run.start + int(eligible[run].argmax()), run
