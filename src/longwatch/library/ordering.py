"""When each of several described events begins in one video.

Descriptions of two states of one thing ("the cup is on the table", "the cup is in a hand") both
fit every frame that shows the thing. So a frame goes to the description that it favours, compared
with how the frames of that thing usually split.
"""

from collections.abc import Sequence

import numpy as np

from longwatch.library.matches import Match
from longwatch.library.seen import LOWEST_BAR, Sight, run_around

# Whoever lists events says that they probably happen, so less is asked of them than of a search.
_BENEFIT_OF_DOUBT = 3.0
# An earlier showing is the first if it scores this near to the best. A thing that comes twice is
# seldom seen equally well, so one that is `_SURE` above the bar may fall further short.
_AS_GOOD, _AS_GOOD_IF_SURE, _SURE = 1.5, 4.0, 3.0


def first_showings(sights: Sequence[Sight], video: int) -> list[tuple[Match, bool]]:
    """For each sight, its best evidence in the video, and whether that is good enough."""
    frames = sights[0].frames.of_video(video)
    logits = np.stack([sight.logits[frames] for sight in sights])
    bars = np.array([max(sight.bar - _BENEFIT_OF_DOUBT, LOWEST_BAR) for sight in sights])
    found = logits.max(axis=1) >= bars
    showings = []
    for index, sight in enumerate(sights):
        rivals = [n for n in np.flatnonzero(found) if n != index and found[index]]
        peak, run = _first_showing(
            logits[index], logits[rivals], bars[index], bars[rivals], sure=sight.bar + _SURE
        )
        run = slice(frames.start + run.start, frames.start + run.stop)
        match = sight.match(frames.start + peak, run, float(logits[index].max()))
        showings.append((match, bool(found[index])))
    return showings


def _first_showing(
    own: np.ndarray, rivals: np.ndarray, bar: float, rival_bars: np.ndarray, sure: float
) -> tuple[int, slice]:
    merit, ceded = own.copy(), np.isneginf(own)
    for rival, rival_bar in zip(rivals, rival_bars, strict=True):
        either = (own >= bar) | (rival >= rival_bar)
        lead = own[either] - rival[either]
        lead -= (lead.max() + lead.min()) / 2  # one wording may simply score higher throughout
        if lead.any():
            ceded[np.flatnonzero(either)[lead < 0]] = True
    if not ceded.all():
        merit[ceded] = -np.inf
    else:
        ceded = np.isneginf(own)
    enough = np.clip(sure, merit.max() - _AS_GOOD_IF_SURE, merit.max() - _AS_GOOD)
    peak = int(np.flatnonzero(merit >= enough)[0])
    run = run_around(own, peak, ceded)
    return run.start + int(merit[run].argmax()), run
