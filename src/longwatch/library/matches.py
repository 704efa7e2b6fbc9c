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
    merged: dict[int, list[Match]] = defaultdict(list)
    supported: set[tuple[int, int]] = set()
    for match in sorted(matches, key=lambda each: (-each.score, each.time_s)):
        kept = merged[match.video]
        n, near = min(enumerate(kept), key=lambda pair: match.gap_s(pair[1]), default=(0, None))
        if near is None or match.gap_s(near) > (_JOIN_S if match.score >= GOOD else _SHADOW_S):
            kept.append(match)
        elif match.score < GOOD:
            continue
        elif match.source == near.source:
            if match.score >= _JOIN_WITHIN * near.score:
                kept[n] = _joined(near, match)
        elif (match.video, n) not in supported:
            supported.add((match.video, n))
            score = 1 - (1 - near.score) * (1 - match.score)
            kept[n] = replace(near, score=score, text=near.text or match.text)
        elif match.source == "speech":  # more talk under one long picture is a moment of its own
            kept.append(match)
    inside = (_clipped(match, scope) for kept in merged.values() for match in kept)
    return sorted(inside, key=lambda each: (-each.score, each.time_s))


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
