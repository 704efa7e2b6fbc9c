"""Putting a claim to the judge, about one sighting or about the frames that a search finds."""

from collections.abc import Sequence
from dataclasses import replace

from longwatch.asking.finding import Sighting, not_in, overlap
from longwatch.asking.judge import Judge
from longwatch.asking.retrieve import Retriever
from longwatch.library import GOOD, Hit

_SURE, POSSIBLE = 0.1, -0.15  # of a `Judge.belief`
_WEAK = GOOD / 2  # once the thing is found, a hit that scores less is not worth a look
_SEARCH_WEIGHT = 0.7  # what a search's score adds to a belief, from `GOOD` on


class Checker:
    def __init__(self, retriever: Retriever, judge: Judge) -> None:
        self._retriever, self._judge = retriever, judge

    def checked(
        self, sighting: Sighting, question: str, captions: Sequence[str] = (), bonus: float = 0.0
    ) -> list[Sighting]:
        """The sighting, as sure as its picture makes it; or nothing."""
        belief = self._judge.belief(sighting.view, question, captions, bonus)
        if belief < POSSIBLE:
            return []
        return [replace(sighting, sure=sighting.sure and belief >= _SURE, belief=belief)]

    def among_frames(
        self,
        phrase: str,
        captions: Sequence[str] = (),
        within: Sequence[Sighting] = (),
        question: str | None = None,
    ) -> tuple[list[Sighting], list[Hit]]:
        """For what never moves, and for edited video. It also returns what it looked at."""
        hits = self._retriever.hits(phrase, list(dict.fromkeys(s.hit.video for s in within)))
        hits = [hit for hit in hits if not within or any(overlap(hit, s.hit) for s in within)]
        if len(hits) == 1:  # a short video has one hit, whose best frame may not be the best view
            others = self._retriever.moments(hits[0].video, 2, hits[0].interval)
            spare = [replace(hits[0], time_s=o.time_s, box=None) for o in others]
        else:
            spare = [replace(hit, box=None) for hit in hits[:1] if hit.box]
        seen: list[Sighting] = []
        for number, hit in enumerate([*hits, *spare]):
            is_match = number < len(hits) and hit.score >= _WEAK
            if is_match or not any(each.sure for each in seen):
                bonus = _SEARCH_WEIGHT * (hit.score - GOOD)
                new = self.checked(Sighting(hit), question or is_there(phrase), captions, bonus)
                seen = (
                    [*not_in(seen, new), *new] if new and new[0].sure else seen + not_in(new, seen)
                )
        return seen, hits


def is_there(phrase: str) -> str:
    return f"Is there {phrase} in this image?"
