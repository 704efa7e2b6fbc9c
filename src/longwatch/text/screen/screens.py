"""Reading a video's stills, and joining those that are steps of one slide."""

import bisect
import itertools
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher

import numpy as np

from longwatch.common.cache import Cache
from longwatch.common.progress import Progress, silent
from longwatch.common.times import Interval, format_time
from longwatch.models.ocr import TextLine, TextReader
from longwatch.text.screen.layout import FOOTER, rows
from longwatch.text.screen.stills import STEP_S, Still, find_stills, is_same_picture, taken_away
from longwatch.video import Video

_STILLS_VERSION = 2  # raise it when a change to `find_stills` outdates cached ones
_OF_A_STILL = ("start_s", "end_s", "time_s", "luma", "restless")
_MOVING_STEP_S = 20.0  # a moving picture is read at least this often
_LEAST_MOVING_STEP_S = 2.0
_SAME_LINE = 0.8  # the share of a line's characters that another reading of it has
_LEAST_FIGURE = 40  # thumbnail pixels of edges; fewer are ink or noise


@dataclass(frozen=True, eq=False)
class Screen:
    """What is written from `start_s` to `end_s`, as it is read at `time_s`, when it is fullest."""

    start_s: float
    end_s: float
    time_s: float
    lines: list[TextLine]
    still: Still | None = None  # None where the picture moves
    is_illegible: bool = False  # most of its text could not be read

    def contains(self, other: "Screen") -> bool:
        """Whether all of the other's text and figures are here too."""
        for line in other.body:  # from one still to the next, a line stays where it is
            level = (e for e in self.lines if e.top < line.bottom and line.top < e.bottom)
            there = level if self.still and other.still else self.lines
            if not _is_in(line.text, _letters(" ".join(each.text for each in there))):
                return False
        if self.still is None or other.still is None:
            return bool(other.body)
        ignored = self.still.restless | other.still.restless
        for line in other.lines:
            ignored[_pixels(line, ignored)] = True
        lost = taken_away(other.still.luma, self.still.luma, ignored)
        return int(lost.sum()) < _LEAST_FIGURE

    @property
    def body(self) -> list[TextLine]:
        """The lines that tell one slide from another: no footer, and none on the speaker."""
        lines = [line for line in self.lines if line.top < FOOTER and len(_letters(line.text)) > 2]
        if self.still is None:
            return lines
        restless = self.still.restless
        return [line for line in lines if not restless[_pixels(line, restless)].all()]


def read_screens(
    video: Video,
    part: Interval,
    reader: TextReader,
    progress: Progress = silent,
    key_frames_s: Sequence[float] = (),
) -> list[Screen]:
    """In time order. Where the picture moves, it is read at `key_frames_s` and now and then."""
    stills, end_s = _stills(video, part, progress)
    unread = [Screen(s.start_s, s.end_s, s.time_s, [], s) for s in stills if not s.is_blank]
    edges_s = [part.start_s, *(t for s in stills for t in (s.start_s, s.end_s)), end_s]
    for first_s, last_s in zip(edges_s[::2], edges_s[1::2], strict=True):
        unread += _moving(first_s, last_s, key_frames_s)
    unread.sort(key=lambda screen: screen.time_s)

    read: list[Screen] = []
    cache = Cache(video.path)
    for screen, frame in zip(unread, video.frames_at(s.time_s for s in unread), strict=True):
        progress("Reading the screen", len(read), len(unread))
        same = (
            s for s in read if s.still and screen.still and is_same_picture(s.still, screen.still)
        )
        if before := next(same, None):
            read.append(replace(screen, lines=before.lines, is_illegible=before.is_illegible))
        else:
            boxes = reader.read(frame.image(), cache)
            lines = rows([each for each in boxes if each.text])
            is_illegible = bool(screen.still) and _is_illegible(boxes)
            read.append(replace(screen, lines=lines, is_illegible=is_illegible))
    video.warn(*reader.warnings)
    if illegible := [each for each in read if each.is_illegible]:
        video.warn(
            f"The text of {len(illegible):,} of the {len(read):,} screens could not be read, the "
            f"first at {format_time(illegible[0].start_s, 0)}. If its script is not Latin, Chinese "
            "or Japanese, give --language its code, such as ru."
        )
    return join_steps(read)


def _is_illegible(boxes: Sequence[TextLine]) -> bool:
    """A pattern may pass for one line of text, or for a few short ones."""
    lost = [b for b in boxes if not b.text and b.right - b.left > 2 * b.height]
    read = [box for box in boxes if box.text]
    lost_width, read_width = (sum(b.right - b.left for b in own) for own in (lost, read))
    return len(lost) > 1 and lost_width > read_width


def _stills(video: Video, part: Interval, progress: Progress) -> tuple[list[Still], float]:
    """And where the video ends. They are cached, so that `slides` and `search` share the pass."""
    cache, key = Cache(video.path), ("stills", _STILLS_VERSION, part, video.reading)
    if (entry := cache.get(*key)) is None:
        shown = [part.start_s]
        found = find_stills(_samples(video, part, shown, progress))
        entry = {name: np.array([getattr(each, name) for each in found]) for name in _OF_A_STILL}
        entry["end_s"] = entry["end_s"].clip(max=shown[-1])
        entry |= {"last_s": np.array(shown[-1]), "warnings": np.array(video.warnings, str)}
        cache.put(entry, *key)
    video.warn(*entry["warnings"].tolist())
    columns = (entry[name].tolist() if name.endswith("_s") else entry[name] for name in _OF_A_STILL)
    return [*map(Still, *columns)], float(entry["last_s"])


def join_steps(screens: Sequence[Screen]) -> list[Screen]:
    """Neighbours become one if either contains the other. The fuller one stands for both."""
    joined: list[Screen] = []
    for screen in screens:
        last = joined[-1] if joined else None
        if last is not None and screen.start_s - last.end_s <= _LEAST_MOVING_STEP_S:
            pair = sorted([screen, last], key=lambda each: each.still is None)  # a still reads best
            for fuller, other in (pair, pair[::-1]):
                if fuller.contains(other):
                    still = fuller.still or other.still
                    joined.pop()
                    screen = replace(fuller, start_s=last.start_s, end_s=screen.end_s, still=still)
                    break
        joined.append(screen)
    return joined


def _samples(
    video: Video, part: Interval, shown: list[float], progress: Progress
) -> Iterator[tuple[float, np.ndarray]]:
    total_s = min(part.end_s, video.stated_duration_s or math.inf) - part.start_s
    time_s = part.start_s
    for frame in video.frames(*part, draft=True):
        shown[-1] = frame.end_s
        if time_s < frame.end_s:
            progress(
                "Finding slides", time_s - part.start_s, total_s if total_s < math.inf else None
            )
            luma = frame.thumbnail()[0].copy()
            # A screen recorder may hold one frame for minutes.
            while time_s < frame.end_s:
                yield time_s, luma
                time_s += STEP_S


def _moving(start_s: float, end_s: float, key_frames_s: Sequence[float]) -> list[Screen]:
    """The screens to read in a stretch with no still. A short one is only a transition."""
    if end_s - start_s < _LEAST_MOVING_STEP_S and (start_s > 0 or end_s <= STEP_S):
        return []
    first_s = min(start_s + _LEAST_MOVING_STEP_S / 2, (start_s + end_s) / 2)
    inside_s = key_frames_s[
        bisect.bisect(key_frames_s, first_s) : bisect.bisect(key_frames_s, end_s)
    ]
    times_s = [first_s]
    for time_s in [*inside_s, end_s]:
        while time_s - times_s[-1] > _MOVING_STEP_S + _LEAST_MOVING_STEP_S:
            times_s.append(times_s[-1] + _MOVING_STEP_S)
        if times_s[-1] + _LEAST_MOVING_STEP_S <= time_s < end_s:
            times_s.append(time_s)
    spans = itertools.pairwise([start_s, *times_s[1:], end_s])
    return [Screen(*span, time_s, []) for span, time_s in zip(spans, times_s, strict=True)]


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text.casefold())


def _is_in(line: str, letters: str) -> bool:
    """Whether a line is in a screen's letters, though a few were misread. Its numbers must be."""
    if (wanted := _letters(line)) in letters:
        return True
    match = SequenceMatcher(None, wanted, letters, autojunk=False).find_longest_match()
    start = max(match.b - match.a - 3, 0)
    there = letters[start : start + len(wanted) + 6]
    blocks = SequenceMatcher(None, wanted, there, autojunk=False).get_matching_blocks()
    has_numbers = all(number in there for number in re.findall(r"\b\d+\b", line))
    return has_numbers and sum(block.size for block in blocks) >= _SAME_LINE * len(wanted)


def _pixels(line: TextLine, thumbnail: np.ndarray) -> tuple[slice, slice]:
    height, width = thumbnail.shape
    return (
        slice(max(int(line.top * height) - 2, 0), int(line.bottom * height) + 3),
        slice(max(int(line.left * width) - 2, 0), int(line.right * width) + 3),
    )
