"""What is said or written, word for word and with its time."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

from longwatch.asking import english
from longwatch.asking.finding import Sighting
from longwatch.asking.plan import Plan
from longwatch.asking.planning.amounts import number_in
from longwatch.asking.replies.reply import Reply
from longwatch.asking.retrieve import Retriever
from longwatch.common.times import format_time
from longwatch.library import Hit
from longwatch.text.screen import ScreenText, is_scrap

NameOf = Callable[[Path], str]

_MOST_LINES = 40
_OF_TEXT = ("said", "open", "count", "when", "account")


def quoted(opening: str, lines: Sequence[Hit], name_of: NameOf, found: bool | None = True) -> Reply:
    """A line on the screen is stamped with a moment at which it is showing."""
    rows, shown = [opening] if opening else [], lines[:_MOST_LINES]
    for line in shown:
        stamp = f"{name_of(line.video)} {format_time(line.time_s)}".strip()
        words = f'"{line.text}"' if line.text else "(no text)"
        rows.append(f"{stamp}  {'on the screen: ' * (line.source == 'text')}{words}")
    if more := len(lines) - len(shown):
        rows.append(f"{more:,} more lines follow. Ask about a time, or use `longwatch transcript`.")
    basis = "text" if lines and all(line.source == "text" for line in lines) else "speech"
    return Reply("\n".join(rows), [*map(Sighting, shown)], found, basis=basis)  # type: ignore[arg-type]


def written(video: Path, screen: ScreenText, titles: bool = False) -> list[Hit]:
    texts = [screen.title] if titles else [t for t in screen.text.splitlines() if not is_scrap(t)]
    times_s = screen.time_s, screen.start_s, screen.end_s
    return [Hit(video, *times_s, 1.0, "text", text) for text in texts or [""]]


def of_slides(plan: Plan, retriever: Retriever, name_of: NameOf) -> Reply | None:
    """Slides are sightings like any other, so a plan can count them, or pick the nth."""
    if len(plan.subjects) != 1 or (subject := plan.subjects[0]).action or plan.kind not in _OF_TEXT:
        return None
    words = [*map(english.singular, re.findall(r"\w+", (subject.thing or "").lower()))]
    if "slide" not in words:
        return None
    firsts = {(v, s.slide): (v, s) for v, s in reversed(retriever.screens()) if s.slide}
    slides, rest = [firsts[key] for key in sorted(firsts)], " ".join(words)
    is_numbered = len({*words} - {"the", "number", "no"}) == 2  # as "slide 3" is
    nth = subject.nth or (is_numbered and (number_in(rest) or -("last" in words)))
    if not slides or (nth and (plan.has_window or len({video for video, _ in slides}) > 1)):
        return None
    if nth and abs(nth) > len(slides):
        return Reply(f"There are only {len(slides)} slides.", found=False, basis="text")
    if nth:
        video, slide = slides[nth - (nth > 0)]
        opening = f"It comes up at {format_time(slide.start_s)}." * (plan.kind == "when")
        return quoted(opening, written(video, slide), name_of)
    if plan.kind == "count" and words == ["slide"]:
        opening = "There is 1 slide." if len(slides) == 1 else f"There are {len(slides)} slides."
        return quoted(opening, [line for each in slides for line in written(*each, True)], name_of)
    if plan.has_window and words == ["slide"] and plan.kind in ("said", "open"):
        return quoted("", [line for each in slides for line in written(*each)], name_of, None)
    return None
