"""Slides, search and answers: `python -m benchmarks.lectures [--held-out] [PART...]`."""

import argparse
import json
import re
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import longwatch
from benchmarks.footage import DATA, MADE
from benchmarks.lectures.films import LOOKS, Truth, film
from longwatch import Hit, Interval, Library
from longwatch.text.screen import TextReader

_LINE_S, _FPS = 4.0, 10
# Model-labelled, from the frames: when each slide ends, and words that are only on it.
_REAL = {
    "lecture_4": [(3.75, "Stuff"), (7.65, "plasma fusion nuclear")],
    "lecture_5": [(114.35, "derived semantically"), (145.48, "Proof event")],
    "lecture_6": [(91.15, "spatial GIS software"), (94.85, ""), (101.5, "outline")],
}
_REAL_FACTS = [
    ("lecture_4", "Who is the lecturer?", "Webb"),
    ("lecture_4", "What course is this?", "AST 101"),
    ("lecture_4", "How do stars make their energy?", "nuclear fusion"),
    ("lecture_4", "What is the title of the first slide?", "Names for Stuff"),
    ("lecture_5", "Who is the lecturer?", "Boneh"),
    ("lecture_5", "What does the theorem say?", "secure PRG"),
    ("lecture_5", "How many slides are there?", "2 slides"),
    ("lecture_6", "Which software will students use?", "GIS"),
    ("lecture_6", "What will we learn about?", "good map"),
    ("lecture_6", "What does the last slide say?", "course outline"),
]


@dataclass(frozen=True)
class Lecture:
    script: dict[str, Any]
    path: Path
    truth: Truth


class Tally:
    def __init__(self, verbose: bool) -> None:
        self._verbose, self._right, self._all = verbose, Counter[str](), Counter[str]()

    def add(self, measure: str, is_right: bool, miss: object = None) -> None:
        self._right[measure] += is_right
        self._all[measure] += 1
        if self._verbose and not is_right and miss is not None:
            print(f"  {measure}: {miss}")

    def print(self) -> None:
        for measure, count in self._all.items():
            right = self._right[measure]
            print(f"| {measure} | {right} of {count} | {right / count:.0%} |", flush=True)


@cache
def lectures(name: str) -> list[Lecture]:
    scripts = json.loads(Path(__file__).with_name(f"{name}.json").read_text("utf-8"))
    paths = [_folder() / f"{name}-{number}.mp4" for number in range(len(scripts))]
    return [
        Lecture(script, path, film(script, look, _speaker(), path, _LINE_S, _FPS))
        for script, look, path in zip(scripts, LOOKS, paths, strict=True)
    ]


@cache
def library(name: str) -> Library:
    paths = [*map(_real, _REAL)] if name == "real" else [each.path for each in lectures(name)]
    (made := Library(_folder() / f"{name}.db")).index(paths, read_text=True, tracks=False)
    return made


def slides(name: str, tally: Tally) -> None:
    for stem, labels in _REAL.items():
        ends_s = [end_s for end_s, _ in labels]
        shown = [[Interval(*span)] for span in zip([0, *ends_s], ends_s, strict=False)]
        _score_slides("real", longwatch.slides(_real(stem)).slides, shown, None, tally)
    for each in lectures(name):
        found = longwatch.slides(each.path).slides
        _score_slides("generated", found, each.truth.shown, each.script["slides"], tally)


def words(name: str, tally: Tally) -> None:
    for stem, labels in _REAL.items():
        for start_s, (end_s, own) in zip([0, *(t for t, _ in labels)], labels, strict=False):
            for word in own.split():
                hits = library("real").search(word).hits[:1]
                is_right = _has(hits, _real(stem), [Interval(start_s, end_s)])
                tally.add("real: a slide's word is the top hit", is_right, (word, hits))
    counts = Counter(w for each in lectures(name) for s in each.script["slides"] for w in _words(s))
    spoken = " ".join(line for each in lectures(name) for line in each.truth.said).lower()
    for each in lectures(name):
        for slide, shown in zip(each.script["slides"], each.truth.shown, strict=True):
            own = [word for word in _words(slide) if counts[word] == 1 and word[:5] not in spoken]
            for word in own[:3]:
                hits = library(name).search(word).hits[:1]
                is_right = _has(hits, each.path, shown)
                tally.add("generated: a slide's word is the top hit", is_right, (word, hits))


def meaning(name: str, tally: Tally) -> None:
    """Every source of all three lectures is searched, as it is by default."""
    for each in lectures(name):
        for paraphrase in each.script["paraphrases"]:
            query, said = paraphrase["query"], each.truth.said[paraphrase["line"]]
            hits = (result := library(name).search(query)).hits[:3]
            is_right = _has([hit for hit in hits if hit.source == "speech"], each.path, [said])
            found = [(hit.score, hit.source, hit.text) for hit in hits]
            tally.add("a paraphrase is in the top three", is_right, (paraphrase, found))
            listed = [hit for hit in (hits or result.nearest)[:3] if hit.source == "speech"]
            tally.add("it is, if `nearest` counts too", _has(listed, each.path, [said]))
        for query in each.script["absent"]:
            hits = library(name).search(query).hits[:1]
            found = [(hit.score, hit.source, hit.text) for hit in hits]
            tally.add("an absent topic finds nothing", not hits, (query, found))


def facts(name: str, tally: Tally) -> None:
    model = longwatch.llm.load_model()

    def ask(kind: str, source: Library, video: Path, question: str, answers: list[str]) -> None:
        answer = longwatch.ask(source, question, videos=[video], model=model)
        has_it = any(_plain(each) in _plain(answer.answer) for each in answers)
        miss = (
            question,
            answer.plan and answer.plan.kind,
            answer.answer[:150],
            [hit.score for hit in answer.hits],
        )
        tally.add(f"{kind}: the answer has the fact", has_it, miss)
        tally.add(f"{kind}: it has, and is sure", has_it and answer.sure)
        tally.add(f"{kind}: it has not, but is sure", not has_it and answer.sure)

    for stem, question, answer in _REAL_FACTS:
        ask("real", library("real"), _real(stem), question, [answer])
    for each in lectures(name):
        for fact in each.script["facts"]:
            ask("generated", library(name), each.path, fact["question"], fact["answers"])


def speed(name: str, tally: Tally) -> None:
    """The cost of reading a frame a second is worked out from 60 frames, spread over the hour."""
    script = lectures(name)[0].script
    slides = [each for lecture in lectures(name) for each in lecture.script["slides"]]
    line_s = 3600 / sum(len(slide["speech"]) for slide in slides)
    film(
        script | {"slides": slides},
        LOOKS[0],
        _speaker(),
        path := _folder() / "hour.mp4",
        line_s,
        25,
    )
    reader = TextReader()
    pictures = [frame.image() for frame in longwatch.Video(path).frames_at(range(30, 3600, 60))]
    reader._read(pictures[0])
    naive_s = 60 * _timed(lambda: [reader._read(picture) for picture in pictures])[0]
    own_s, found = _timed(lambda: longwatch.slides(path).slides)
    print(
        f"An hour: {own_s:.0f} s for {len(found)} of {len(slides)} slides, against {naive_s:.0f} s"
    )
    print(f"for a frame a second, without its decoding: {naive_s / own_s:.1f} times faster.")


def _score_slides(
    kind: str,
    found: list[longwatch.Slide],
    shown: list[list[Interval]],
    scripts: list[dict[str, Any]] | None,
    tally: Tally,
) -> None:
    def is_of(slide: longwatch.Slide, times: list[Interval]) -> bool:
        return any(each.start_s <= slide.time_s < each.end_s for each in times)

    for number, times in enumerate(shown):
        own = [slide for slide in found if is_of(slide, times)]
        tally.add(f"{kind}: slides found", bool(own), times)
        tally.add(f"{kind}: slides not doubled", len(own) < 2, own)
        if own:
            errors_s = (own[0].start_s - times[0].start_s, own[0].end_s - times[0].end_s)
            tally.add(f"{kind}: times within 1 s", max(map(abs, errors_s)) <= 1, (times, errors_s))
        if own and scripts:
            title, lines = scripts[number]["title"], scripts[number]["lines"]
            tally.add(
                "generated: titles right", _plain(own[0].title) == _plain(title), own[0].title
            )
            for line in lines:
                tally.add("generated: lines read", _plain(line) in _plain(own[0].text), line)
    for slide in found:
        tally.add(f"{kind}: listed, and a slide", any(is_of(slide, t) for t in shown), slide)


def _has(hits: list[Hit], video: Path, times: list[Interval]) -> bool:
    return any(h.video == video and t.start_s <= h.time_s < t.end_s for h in hits for t in times)


def _words(slide: dict[str, Any]) -> list[str]:
    text = " ".join([slide["title"], *slide["lines"]]).lower()
    return list(dict.fromkeys(re.findall(r"\b[a-z]{6,}\b", text)))


def _plain(text: str) -> str:
    return re.sub(r"\W", "", text.casefold())


def _timed(work: Callable[[], Any]) -> tuple[float, Any]:
    started = time.perf_counter()
    result = work()
    return time.perf_counter() - started, result


def _folder() -> Path:
    (folder := MADE.resolve() / "lectures").mkdir(parents=True, exist_ok=True)
    return folder


def _real(stem: str) -> Path:
    return DATA.resolve() / "edited" / f"{stem}.mp4"


def _speaker() -> Path:
    return DATA / "speech" / "lbbc2a.mpg"


def main() -> None:
    parts = {part.__name__: part for part in (slides, words, meaning, facts, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    parser.add_argument("--held-out", action="store_true", help="Use the unseen lectures.")
    arguments = parser.parse_args()
    for part in arguments.parts or parts:
        tally = Tally(verbose=not arguments.held_out)
        parts[part]("held_out" if arguments.held_out else "tuning", tally)
        tally.print()


if __name__ == "__main__":
    main()
