"""Which screens are slides, and which of those show the same slide again."""

from collections.abc import Sequence
from dataclasses import dataclass

from longwatch.text.screen.layout import sentences, titles
from longwatch.text.screen.screens import Screen

_LEAST_LINES_WHILE_MOVING = 3  # fewer are a caption or a sign
_MOST_RESTLESS_WITHOUT_TEXT = 0.12  # of the picture; a larger mover is the subject of the shot
_LEAST_SHARE_OF_TEXT = 0.5  # that a slide shows when it is returned to


@dataclass(frozen=True)
class ScreenText:
    """The lines that are written from `start_s` to `end_s`. All are there at `time_s`."""

    start_s: float
    end_s: float
    time_s: float
    title: str
    text: str
    slide: int | None  # counted from 1, if it is a slide


def screen_texts(screens: Sequence[Screen]) -> list[ScreenText]:
    numbers = {screen: n for n, each in enumerate(showings(screens), 1) for screen in each}
    kept = [screen for screen in screens if screen.lines or screen in numbers]
    return [
        ScreenText(
            s.start_s, s.end_s, s.time_s, title, "\n".join(sentences(s.lines)), numbers.get(s)
        )
        for s, title in zip(kept, titles([screen.lines for screen in kept]), strict=True)
    ]


def showings(screens: Sequence[Screen]) -> list[list[Screen]]:
    """For each slide, the screens that show it. Where no still has text, the stills are shots."""
    slides = [screen for screen in screens if _is_slide(screen)]
    found: list[list[Screen]] = []
    for screen in slides if any(each.body or each.is_illegible for each in slides) else ():
        earlier = next((each for each in found if _is_return(fullest(each), screen)), None)
        if earlier is None:
            found.append([screen])
        else:
            earlier.append(screen)
    return found


def _is_slide(screen: Screen) -> bool:
    if screen.still is None:
        return len(screen.body) >= _LEAST_LINES_WHILE_MOVING
    has_text = bool(screen.body) or screen.is_illegible
    return has_text or screen.still.restless.mean() <= _MOST_RESTLESS_WITHOUT_TEXT


def _is_return(earlier: Screen, screen: Screen) -> bool:
    less, more = sorted([earlier, screen], key=_length)
    is_enough = _length(less) >= _LEAST_SHARE_OF_TEXT * _length(more)
    return is_enough and more.contains(less) and (bool(less.body) or less.contains(more))


def fullest(screens: Sequence[Screen]) -> Screen:
    return max(screens, key=_length)


def _length(screen: Screen) -> int:
    return sum(len(line.text) for line in screen.body)
