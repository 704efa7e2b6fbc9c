"""From boxes of text to whole lines in reading order, and a slide's title."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import regex

from longwatch.models.ocr import TextLine

FOOTER = 0.88  # of the height: page numbers and credits begin below this
_BULLET = re.compile(r"[•·●○◦▪■□►▶➢✓*]\s*|[-–—]\s+")
_WORD = regex.compile(r"[\p{Pi}\"'(]?(\p{L}[\p{L}\p{M}\d'’/-]+|\d+)[\p{Pf}\"').,:;?!…]*")
_WORD_GAP = 0.6  # of a line's height; boxes that are further apart are in different columns
_LIKE_SIZE = 0.85


def rows(boxes: Sequence[TextLine]) -> list[TextLine]:
    """From top to bottom, with the boxes that stand side by side in one line joined."""
    joined: list[TextLine] = []
    for box in sorted(boxes, key=lambda box: box.left):
        before = next((row for row in joined if _runs_on(row, box)), None)
        if before is not None:
            joined.remove(before)
            box = _joined(before, box)
        joined.append(box)
    levels: list[list[TextLine]] = []
    for row in sorted(joined, key=lambda row: row.top):
        if levels and _is_level(levels[-1][0], row):
            levels[-1].append(row)
        else:
            levels.append([row])
    return [row for level in levels for row in sorted(level, key=lambda row: row.left)]


def sentences(lines: Sequence[TextLine]) -> list[str]:
    """The text of rows, without bullets, and with each that was wrapped put together again."""
    groups: list[list[TextLine]] = []
    for line in lines:
        group = next((each for each in groups if _wraps(each[-1], line, lines)), None)
        if group is None:
            groups.append([line])
        else:
            group.append(line)
    return [_unbulleted(" ".join(line.text for line in group)) for group in groups]


def titles(slides: Sequence[Sequence[TextLine]]) -> list[str]:
    """Each slide's title. A line that most of the slides carry is a banner, and not a title."""
    counts = Counter(text for lines in slides for text in {line.text for line in lines})
    banners = {text for text, count in counts.items() if count >= max(4, 0.6 * len(slides))}
    found = []
    for lines in slides:
        usable = [line for line in lines if line.top < FOOTER and len(line.text) > 1]
        usable = [line for line in usable if line.height < 2 * (line.right - line.left)]
        usable = [line for line in usable if not is_scrap(line.text)]
        usable = [line for line in usable if _is_mostly_words(line.text)] or usable
        found.append(_title([line for line in usable if line.text not in banners] or usable))
    return found


def is_scrap(text: str) -> bool:
    """It has no word, number or formula, as when a logo or a pattern has been read."""
    return not (any(map(_WORD.fullmatch, text.split())) or regex.search(r"[\d=+&(]|\p{L}{4}", text))


def _is_mostly_words(text: str) -> bool:
    """A formula, or the cropped screenshot of a program, is not."""
    parts = text.split()
    return 2 * sum(len(each) for each in parts if _WORD.fullmatch(each)) > sum(map(len, parts))


def _title(lines: Sequence[TextLine]) -> str:
    """The highest of the large lines, and its second half if it is wrapped."""
    if not lines:
        return ""
    heading = [line for line in lines if line.top < 0.2] or lines
    if max(map(_size, heading)) < 0.6 * max(map(_size, lines)):  # what is on top is small print
        heading = lines
    first = next(line for line in heading if _size(line) >= _LIKE_SIZE * max(map(_size, heading)))
    below = [line for line in lines if line.top > first.top and not _is_level(first, line)]
    if below and _is_under(first, second := below[0]) and not _BULLET.match(second.text):
        is_rest_smaller = all(_size(line) < _LIKE_SIZE * _size(second) for line in below[1:])
        if is_rest_smaller and _size(second) >= _LIKE_SIZE * _size(first):
            first = _joined(first, second)
    return _unbulleted(first.text)


def _size(line: TextLine) -> float:
    """The side of a character. A box's height alone depends on which letters are in it."""
    return math.sqrt(line.height * (line.right - line.left) / len(line.text))


def _wraps(above: TextLine, line: TextLine, lines: Sequence[TextLine]) -> bool:
    column = [each for each in lines if each.left < above.right and each.right > above.left]
    widest = max((each.right - each.left for each in column), default=0)
    is_full = above.right - above.left >= 0.7 * widest and len(above.text) >= 20
    goes_on = line.text[0].islower() and not above.text.endswith((".", "?", "!"))
    return is_full and goes_on and _is_under(above, line)


def _is_under(above: TextLine, line: TextLine) -> bool:
    overlaps = line.left < above.right and line.right > above.left
    return overlaps and abs(line.top - above.bottom) < 0.5 * min(above.height, line.height)


def _is_level(one: TextLine, other: TextLine) -> bool:
    shared = min(one.bottom, other.bottom) - max(one.top, other.top)
    return shared > 0.5 * max(one.height, other.height)


def _runs_on(row: TextLine, box: TextLine) -> bool:
    return _is_level(row, box) and box.left - row.right < _WORD_GAP * box.height


def _joined(first: TextLine, second: TextLine) -> TextLine:
    top, bottom = min(first.top, second.top), max(first.bottom, second.bottom)
    text, right = f"{first.text} {second.text}", max(first.right, second.right)
    return replace(first, text=text, top=top, right=right, bottom=bottom)


def _unbulleted(text: str) -> str:
    bullet = _BULLET.match(text)
    return text[bullet.end() :] if bullet else text
