"""Retrieval: the few stretches of speech, and the screens, that are likeliest to hold an answer."""

import bisect
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from longwatch.asking.retrieve import Retriever
from longwatch.library import Hit, meanings

_SENTENCES, _STEP = 5, 2  # an answer often comes a sentence or two from the words that match
_LONGEST_PAUSE_S = 15.0
_MOST_VIDEOS, _MOST_MATCHES = 6, 40
_WORDS_WEIGHT = 0.3  # beside two cosines
_FIRST_SLIDE = "The title slide of this lecture gives the name of the course, and who teaches it: "


@dataclass(frozen=True)
class Excerpt:
    """Sentences that follow each other, or the lines of one screen.

    Attributes:
        cosines: of each line with the question.
        whole: the same, of all the lines together.
        words: the largest share of the question's telling words that a line has.
        heading: what a reader should know of it, and its lines do not say.
    """

    lines: Sequence[Hit]
    cosines: np.ndarray
    whole: float
    words: float
    heading: str = ""

    @property
    def likeness(self) -> float:
        return float(self.cosines.max()) + self.whole + _WORDS_WEIGHT * self.words

    @property
    def parts(self) -> list[str]:
        """Joined, they are its text. Each line is one, after the heading."""
        texts = (line.text or "" for line in self.lines)
        return [self.heading, *(f"{t}{'.' * t[-1].isalnum()} " for t in texts)]

    def line_at(self, character: int) -> Hit:
        """Of its text, beyond the heading."""
        ends = [*itertools.accumulate(map(len, self.parts))][1:-1]
        return self.lines[bisect.bisect(ends, character)]


def best_excerpts(
    question: str, retriever: Retriever, sources: Sequence[str], count: int
) -> list[Excerpt]:
    """Best first. A talk's first slide is always among them, since it seldom names what it is."""
    (wanted,) = meanings.embedded((question,))
    found: list[Excerpt] = []
    for source in sources:
        matches = retriever.search(f'"{question[:900]}"', source, _MOST_MATCHES)
        for video in _videos(question, retriever, source):
            own = [hit for hit in matches if hit.video == video]
            found += _excerpts(*retriever.passages(video, source), wanted, own)
    found.sort(key=lambda each: -each.likeness)
    return found[:count] + [each for each in found[count:] if each.heading][:1]


def _videos(question: str, retriever: Retriever, source: str) -> list[Path]:
    entries = retriever.entries.items()
    videos = [video for video, e in entries if (e.lines if source == "speech" else e.screens)]
    if len(videos) > _MOST_VIDEOS:
        hits = retriever.search(question, source, _MOST_MATCHES)
        videos = [*dict.fromkeys(hit.video for hit in hits)][:_MOST_VIDEOS]
    return videos


def _excerpts(
    lines: list[Hit], vectors: np.ndarray, wanted: np.ndarray, matches: list[Hit]
) -> Iterator[Excerpt]:
    if not lines:
        return
    cosines, shares = meanings.cosines(vectors, wanted), np.zeros(len(lines))
    starts_s, ends_s = np.array([line.interval for line in lines]).T
    for hit in matches:
        is_there = (starts_s < hit.end_s) & (hit.start_s < ends_s)
        shares[is_there] = np.maximum(shares[is_there], hit.score**0.5)
    parts = [*_parts(lines)]
    wholes = meanings.cosines(meanings.pooled([vectors[part] for part in parts]), wanted)
    for part, whole in zip(parts, wholes.tolist(), strict=True):
        heading = _FIRST_SLIDE * (part.start == 0 and lines[0].source == "text")
        yield Excerpt(lines[part], cosines[part], whole, float(shares[part].max()), heading)


def _parts(lines: Sequence[Hit]) -> Iterator[slice]:
    def is_apart(one: Hit, other: Hit) -> bool:
        if one.source == "text":
            return one.start_s != other.start_s
        return not one.start_s <= other.start_s <= one.end_s + _LONGEST_PAUSE_S

    breaks = [n for n in range(1, len(lines)) if is_apart(lines[n - 1], lines[n])]
    for start, end in itertools.pairwise([0, *breaks, len(lines)]):
        size = _SENTENCES if lines[0].source == "speech" else 4 * _SENTENCES
        for first in range(start, max(end - size + _STEP, start + 1), _STEP):
            yield slice(first, min(first + size, end))
