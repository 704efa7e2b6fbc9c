"""What was said, word for word and with its time."""

from collections.abc import Callable
from pathlib import Path

from longwatch.asking.finding import Sighting
from longwatch.asking.plan import Plan
from longwatch.asking.replies.reply import Reply
from longwatch.asking.retrieve import Retriever
from longwatch.common.times import format_time
from longwatch.library import GOOD, Hit

_MOST_LINES, _MOST_MATCHES = 12, 4
_FOLLOWING_S = 6.0  # an answer often comes a sentence after the words that matched
_NEAR = 0.15  # a line that scores this holds some of the words
_SAME_MEANING = 0.75  # a line that scores less by meaning may only be on a related topic
_INTRODUCTIONS = ("my name is", "I am professor", "I'm your host", "please welcome")


def quote(plan: Plan, retriever: Retriever, name_of: Callable[[Path], str]) -> Reply | None:
    """None if there is no speech to quote."""
    if not (lines := retriever.lines()):
        return None
    topic = " ".join(each.thing for each in plan.subjects if each.thing)
    opening = "Yes.\n" if plan.kind == "mentions" else ""
    if not topic and not plan.has_window and len(lines) > _MOST_LINES:
        return Reply(None)  # there is nothing to search for, and too much to quote
    if not topic:
        more = len(lines) - _MOST_LINES
        ending = f"\n{more:,} more lines follow. Ask about a time or a topic." if more > 0 else ""
        return _quoted(opening, lines[:_MOST_LINES], name_of, ending, found=None)
    hits = retriever.search(f'"{topic}"', "speech")[:_MOST_MATCHES]
    good = [hit for hit in hits if hit.score >= GOOD]
    alike = [] if good else retriever.search(topic, "speech")[:_MOST_MATCHES]
    if good := good or [hit for hit in alike if hit.score >= _SAME_MEANING]:
        reach_s = 0 if plan.kind == "mentions" else _FOLLOWING_S
        near = [line for line in lines if any(_follows(line, hit, reach_s) for hit in good)]
        return _quoted(opening, near[:_MOST_LINES], name_of)
    if near := [h for h in alike if h.score >= GOOD] or [h for h in hits if h.score >= _NEAR]:
        return _quoted(
            "Not sure. These lines come nearest:\n", near, name_of, found=None, sure=False
        )
    if plan.kind == "said":  # it may be said in other words
        return Reply(f'Not sure. No line has the words "{topic}".', sure=False, basis="speech")
    return Reply(f'No. No line has the words "{topic}".', found=False, basis="speech")


def introductions(retriever: Retriever, name_of: Callable[[Path], str]) -> Reply | None:
    """The lines in which someone may be named."""
    hits = [
        hit
        for words in _INTRODUCTIONS
        for hit in retriever.search(f'"{words}"', "speech")
        if hit.score > 0.95
    ]
    opening = "Not sure. The picture does not tell, but this is said:\n"
    return _quoted(opening, hits[:_MOST_MATCHES], name_of, found=None, sure=False) if hits else None


def _follows(line: Hit, hit: Hit, reach_s: float) -> bool:
    return line.video == hit.video and hit.start_s <= line.start_s < hit.end_s + reach_s


def _quoted(
    opening: str,
    lines: list[Hit],
    name_of: Callable[[Path], str],
    ending: str = "",
    found: bool | None = True,
    sure: bool = True,
) -> Reply:
    stamps = [f"{name_of(line.video)} {format_time(line.start_s)}".strip() for line in lines]
    text = "\n".join(f'{at}  "{line.text}"' for at, line in zip(stamps, lines, strict=True))
    return Reply(opening + text + ending, [*map(Sighting, lines)], found, sure, "speech")
