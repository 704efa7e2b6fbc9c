"""Where to search, what was found there, and how neighbouring finds become one."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace

from longwatch.library.results import GOOD
from longwatch.sampling import Box

_JOIN_S = 2.0  # good matches this close are one hit
_SHADOW_S = 10.0  # a weak match this close to a better one is only its edge
_JOIN_WITHIN = 0.75  # of the better one's score


@dataclass(frozen=True)
class Scope:
    """`videos` are ids; None is all of them."""

    videos: list[int] | None = None
    start_s: float = 0.0
    end_s: float = math.inf


@dataclass(frozen=True)
class Match:
    """A `Hit` whose video is still an id."""

    video: int
    time_s: float
    start_s: float
    end_s: float
    score: float
    source: str
    text: str | None = None
    box: Box | None = None

    def gap_s(self, other: "Match") -> float:
        """Negative if they overlap."""
        return max(self.start_s, other.start_s) - min(self.end_s, other.end_s)


def merge(matches: Iterable[Match], scope: Scope) -> list[Match]:
    """Best first, inside `scope`. Being both seen and said counts for more than either."""
    by_video: dict[int, list[Match]] = defaultdict(list)
    for match in _best_first(matches):
        kept = by_video[match.video]
        alike = (n for n, each in enumerate(kept) if each.source == match.source)
        n = min(alike, key=lambda n: match.gap_s(kept[n]), default=None)
        if match.score < GOOD:
            kept += [match] * all(match.gap_s(each) > _SHADOW_S for each in kept)
        elif n is None or match.gap_s(kept[n]) > _JOIN_S:
            kept.append(match)
        elif match.score >= _JOIN_WITHIN * kept[n].score:
            kept[n] = _joined(kept[n], match)
    return _best_first(_clipped(m, scope) for kept in by_video.values() for m in _together(kept))


def _best_first(matches: Iterable[Match]) -> list[Match]:
    return sorted(matches, key=lambda each: (-each.score, each.time_s))


def _together(matches: list[Match]) -> list[Match]:
    """Talk as a picture comes up is one moment with it. Talk later on is a moment of its own."""
    seen, said = [each for each in matches if each.source == "picture"], []
    for speech in (each for each in matches if each.source == "speech"):
        over = [each for each in seen if each.score >= GOOD and speech.gap_s(each) <= _JOIN_S]
        if over and speech.score >= GOOD:
            both = _joined(*_best_first([speech, over[0]]))
            score = 1 - (1 - speech.score) * (1 - over[0].score)
            if abs(speech.time_s - over[0].time_s) <= _SHADOW_S:
                seen.remove(over[0])
                speech = replace(both, text=speech.text, box=over[0].box)
            speech = replace(speech, score=score)
        said.append(speech)
    return seen + said


def _joined(best: Match, other: Match) -> Match:
    text = best.text
    if text and other.text and best.gap_s(other) >= 0:
        text = f"{text} {other.text}" if best.start_s < other.start_s else f"{other.text} {text}"
    start_s, end_s = min(best.start_s, other.start_s), max(best.end_s, other.end_s)
    return replace(best, start_s=start_s, end_s=end_s, text=text)


def _clipped(match: Match, scope: Scope) -> Match:
    start_s, end_s = max(match.start_s, scope.start_s), min(match.end_s, scope.end_s)
    time_s = match.time_s if start_s <= match.time_s < end_s else start_s
    return replace(match, time_s=time_s, start_s=start_s, end_s=end_s)
