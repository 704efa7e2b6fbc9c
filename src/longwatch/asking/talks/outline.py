"""A talk's chapters, from its sentences and its slides."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from longwatch.asking.retrieve import Retriever
from longwatch.asking.talks.titles import main_lines, title_of
from longwatch.asking.talks.topics import stretches, topics
from longwatch.common.results import NOT_IN_JSON
from longwatch.common.text import sentence
from longwatch.common.times import Interval
from longwatch.library import Hit, meanings
from longwatch.text.screen import ScreenText

_LEAST_SPEECH = 0.5  # the share of a talk's time in which someone speaks; in a film it is less
_LINES_A_POINT, _MOST_POINTS = 5, 4
_FEW = 8  # so many slides or shots are each a chapter
_SLIDE_COST = 1.0


@dataclass(frozen=True)
class Point:
    """`time_s` is that of the line that it rests on."""

    time_s: float
    text: str


@dataclass(frozen=True)
class Chapter:
    start_s: float
    end_s: float
    title: str
    points: list[Point]
    lines: Sequence[Hit] = field(default=(), repr=False, metadata=NOT_IN_JSON)


@dataclass(frozen=True)
class Outline:
    summary: str
    chapters: list[Chapter]
    lines: Sequence[Hit] = ()
    vectors: np.ndarray = field(default_factory=lambda: np.zeros((0, 0)))


def outline(retriever: Retriever, video: Path, sources: Sequence[str]) -> Outline | None:
    """None if the video is no talk."""
    whole = retriever.window(video)
    screens = (screen for own, screen in retriever.screens() if own == video)
    slides = [each for each in screens if each.slide and "text" in sources]
    lines, vectors = spoken(retriever, video) if "speech" in sources else ([], np.zeros((0, 0)))
    speech_s = sum(line.end_s - line.start_s for line in lines)
    if lines and speech_s >= _LEAST_SPEECH * (whole.end_s - whole.start_s):
        changes_s = [b.start_s for a, b in itertools.pairwise(slides) if a.title != b.title]
        parts = topics(lines, vectors, changes_s)
    elif len({each.slide for each in slides if each.text}) > 1:
        lines, vectors = retriever.passages(video, "text")
        parts = _by_slides(lines, vectors)
    else:
        return None
    if not parts:
        return None
    starts_s = [whole.start_s, *(lines[part.start].start_s for part in parts[1:]), whole.end_s]
    chapters, (of_talk,) = list[Chapter](), meanings.pooled([vectors])
    for part, (start_s, end_s) in zip(parts, itertools.pairwise(starts_s), strict=True):
        own = lines[part.start : part.stop], vectors[part.start : part.stop]
        title = _slide_title(slides, Interval(start_s, end_s))
        if not title or title in (each.title for each in chapters):
            title = title_of(*own, of_talk)
        chapters.append(Chapter(start_s, end_s, title, points_of(*own, of_talk), own[0]))
    gist = lines[
        int(meanings.cosines(vectors[parts[0]], of_talk).argmax())
    ]  # it says what is to come
    covered = f"Its topics are: {'; '.join(each.title for each in chapters)}."
    return Outline(f"{sentence(gist.text or '')} {covered}", chapters, lines, vectors)


def spoken(retriever: Retriever, video: Path) -> tuple[list[Hit], np.ndarray]:
    """The sentences of the first stream of subtitles, since the others say the same again."""
    lines, vectors = retriever.passages(video, "speech")
    steps_s = np.diff([line.start_s for line in lines])
    restarts = np.argsort(steps_s)[: max(retriever.streams(video) - 1, 0)]
    count = min((n + 1 for n in restarts.tolist() if steps_s[n] < 0), default=len(lines))
    return lines[:count], vectors[:count]


def points_of(lines: Sequence[Hit], vectors: np.ndarray, of_talk: np.ndarray | None) -> list[Point]:
    count = min(len(lines) // _LINES_A_POINT + 1, _MOST_POINTS)
    chosen = main_lines(lines, vectors, of_talk, count) if lines else []
    return [Point(line.time_s, line.text or "") for line in chosen]


def grouped(groups: Sequence[range], vectors: np.ndarray, cost: float) -> list[range]:
    """Neighbouring slides or shots, each a range of `vectors`, joined where they are alike."""
    if len(groups) <= _FEW:
        return [*groups]
    means = np.array([vectors[each].mean(axis=0) for each in groups])
    return [range(groups[part[0]].start, groups[part[-1]].stop) for part in stretches(means, cost)]


def _by_slides(lines: Sequence[Hit], vectors: np.ndarray) -> list[range]:
    firsts = [n for n, line in enumerate(lines) if not n or line.start_s != lines[n - 1].start_s]
    slides = [range(*each) for each in itertools.pairwise([*firsts, len(lines)])]
    return grouped(slides, vectors, _SLIDE_COST)


def _slide_title(slides: Sequence[ScreenText], part: Interval) -> str:
    """That of the first slide which is mostly shown within it."""
    inside = (s for s in slides if part.start_s <= (s.start_s + s.end_s) / 2 < part.end_s)
    return next((each.title for each in inside if each.title), "")
