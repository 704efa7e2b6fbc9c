"""What is written on the screen, word for word and with its time."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from longwatch.asking.finding import Sighting
from longwatch.asking.plan import Plan
from longwatch.asking.replies.reply import Reply
from longwatch.asking.retrieve import Retriever
from longwatch.asking.screens import Reading, best_readings, speakers_name
from longwatch.common.times import format_time

_SURE, _NEAR = 0.64, 0.42  # scores of `best_readings`, fitted on the tuning lectures
_CLOSE = 0.1
_MOST_LINES, _MOST_SCREENS, _MOST_TITLES = 8, 3, 40
_ORDINALS = [
    "first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth",
    "eleventh", "twelfth", "thirteenth", "fourteenth", "fifteenth", "sixteenth", "seventeenth",
    "eighteenth", "nineteenth", "twentieth",
]  # fmt: skip
_NUMBERED = re.compile(
    rf"\b(?:({'|'.join(_ORDINALS)}|opening|title|last|final|closing)|(\d+)(?:st|nd|rd|th)) slide\b"
    r"|\bslide (?:number |no\.? |#)?(\d+)\b",
    re.I,
)
_OF_WRITING = re.compile(
    r"\b(slides?|written|writing|text|captions?|headings?|titles?|footer|bullets?|words? on)\b"
    r"|\b(sign|screen|board|label|banner|plate|poster)s?\b.*\b(says?|reads?)\b",
    re.I,
)
_OF_SPEAKER = re.compile(
    r"^(?=.*\b(who|who's|whose|name)\b).*\b(lectur(er|ing)|prof(essor)?|instructor|teacher|tutor|"
    r"speaker|presenter|teach(es|ing)|taught|present(s|ing)|speaking|talking|"
    r"(giv(es|ing)|gave|deliver\w+|runs|leads) (this|the) (lecture|talk|course|class|session))\b"
    r"(?!.*\b(about|mention|say|said|quote|cite|credit|assistant)\w*\b)",
    re.I,
)
_WHOLE = r"(course|class|lecture|talk|module|presentation|seminar)"
_OF_COURSE = re.compile(
    rf"\b(name|title|subject|topic|code) (of|for) (the|this|today's) {_WHOLE}\b"
    rf"|\b{_WHOLE}('s)? (called|titled|name|title|code)\b|^(what|which) {_WHOLE} (is|am|are)\b",
    re.I,
)
_OF_ALL_SLIDES = re.compile(
    r"\bhow many slides\b|\b(list|what are|name) (all )?(the )?(slides|slide titles|titles)\b", re.I
)
_OF_THE_SCENE = re.compile(
    r"\b(appear\w*|visible|seen|in view|wear\w*|happen\w*|describe|doing|"
    r"in (the|this) (video|picture|clip|frame|scene))\b",
    re.I,
)
_OF_SAYING = re.compile(
    r"\b(sa(y|ys|id)|mention\w*|talk\w*|speak\w*|spoke\w*|tells?|told|hear\w*)\b", re.I
)
_OF_THINGS = ("exists", "direction", "colour", "order", "account", "choice")


def is_of_writing(question: str) -> bool:
    return bool(_OF_WRITING.search(question) or _OF_SPEAKER.search(question))


def read_out(
    question: str, plan: Plan, retriever: Retriever, name_of: Callable[[Path], str]
) -> Reply | None:
    """None if the question is not one for the screen."""
    every = [Reading(video, screen, screen.title) for video, screen in retriever.screens()]
    slides = list({(r.video, r.screen.slide): r for r in every if r.screen.slide}.values())
    is_one_video = len({each.video for each in every}) == 1
    is_asked_for = bool(_OF_WRITING.search(question))
    if not every or (_OF_THE_SCENE.search(question) and not is_asked_for) or plan.kind == "colour":
        return None
    if slides and _OF_ALL_SLIDES.search(question):
        return _titles(every, name_of)
    if is_one_video and slides and (number := _slide_number(question, len(slides))) is not None:
        if not 1 <= number <= len(slides):
            return Reply(f"There are only {len(slides)} slides.", found=False, basis="text")
        return _quoted("", [slides[number - 1]], name_of)
    if is_one_video and _OF_SPEAKER.search(question):
        if (name := speakers_name(every)) is None:
            return None
        return _quoted("This name is on the screen:\n", [name], name_of, whole=False)
    if is_one_video and slides and _OF_COURSE.search(question):
        return _quoted("The first slide says:\n", slides[:1], name_of)
    if plan.kind in _OF_THINGS and not is_asked_for:
        return None
    readings = best_readings(question, retriever, every if is_asked_for else slides)
    scores = [*(each.score for each in readings), 0, 0]
    if scores[0] >= _SURE and scores[0] - scores[1] >= _CLOSE / 2:
        return _quoted("", readings[:1], name_of)
    if is_asked_for and (plan.has_window or len(every) <= _MOST_SCREENS):
        return _quoted("The screen says:\n", every[:_MOST_SCREENS], name_of, found=None)
    is_of_event = any(subject.event for subject in plan.subjects)
    if readings and (is_asked_for or (readings[0].score >= _NEAR and not is_of_event)):
        opening = "Not sure. This comes nearest on the screen:\n"
        rivals = [each for each in readings[:2] if each.score >= readings[0].score - _CLOSE]
        return _quoted(opening, rivals, name_of, found=None, sure=False)
    return None


def with_speech(question: str, written: Reply | None, spoken: Reply) -> Reply:
    """Someone who asks what is said should not take a slide's words for the speaker's."""
    if written is None:
        return spoken
    if is_of_writing(question) or not _OF_SAYING.search(question):
        return written if written.sure or not spoken.found else spoken
    if spoken.found or not written.sure:
        return spoken
    opening = "It was not found in the speech" if spoken.found is False else "Not sure what is said"
    text = f"{opening}, but the screen has this:\n{written.text}"
    return replace(written, text=text, found=None, sure=spoken.found is False)


def _slide_number(question: str, count: int) -> int | None:
    if not (match := _NUMBERED.search(question)):
        return None
    word = (match[1] or "").lower()
    if word in _ORDINALS:
        return _ORDINALS.index(word) + 1
    if word:
        return 1 if word in ("opening", "title") else count
    return int((match[2] or match[3])[:9])


def _titles(every: Sequence[Reading], name_of: Callable[[Path], str]) -> Reply:
    firsts: dict[tuple[Path, int | None], Reading] = {}
    for each in (each for each in every if each.screen.slide):
        firsts.setdefault((each.video, each.screen.slide), each)
    opening = "There is 1 slide.\n" if len(firsts) == 1 else f"There are {len(firsts)} slides.\n"
    return _quoted(opening, list(firsts.values())[:_MOST_TITLES], name_of, whole=False)


def _quoted(
    opening: str,
    readings: Sequence[Reading],
    name_of: Callable[[Path], str],
    whole: bool = True,
    found: bool | None = True,
    sure: bool = True,
) -> Reply:
    """The line that matters comes first, and with `whole` the screen's other lines follow it."""
    rows = []
    for each in readings:
        stamp = f"{name_of(each.video)} {format_time(each.screen.start_s)}".strip()
        rows.append(f'{stamp}  "{each.line}"' if each.line else f"{stamp}  (no title)")
        rest = [line for line in each.screen.text.splitlines() if line != each.line]
        rows += [f'{" " * len(stamp)}  "{line}"' for line in rest[:_MOST_LINES] if whole]
    sightings = [Sighting(each.hit) for each in readings]
    return Reply(opening + "\n".join(rows), sightings, found, sure, "text")
