"""Seeded multiple-choice questions about long videos, with answers known by construction.

A video is ten minutes of a still, noisy room in which four pictures of real things show for a
while. Its twin shows them in reverse order, so a model that always names the same thing first
gets half of the order questions wrong. A busy video is real clips one after another, with no rest.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import av
import numpy as np
from PIL import Image

from benchmarks.assembly import PART_S, THINGS, join, part, with_thing
from benchmarks.footage import MADE, clip_frames, encode
from benchmarks.search import msrvtt

STAGES = ("room", "table", "street")
LENGTHS_S = {
    "about 1 second": 1,
    "about 5 seconds": 5,
    "about 25 seconds": 25,
    "about 1 minute": 60,
}
AREAS = (0.012, 0.012, 0.1, 0.1)
PARTS = 46
BUSY_CLIPS, BUSY_CLIP_S, BUSY_FPS = 20, 8, 3
FIRST = "Which appears first in the video?"
WHAT = "Which of these appears in the video?"


@dataclass(frozen=True)
class Showing:
    thing: str
    length_s: int
    area: float
    corner: tuple[float, float]


@dataclass(frozen=True)
class Question:
    kind: str
    text: str
    options: tuple[str, ...]
    right: str

    def rotated(self, steps: int) -> "Question":
        steps %= len(self.options)
        return replace(self, options=self.options[steps:] + self.options[:steps])

    @property
    def letter(self) -> str:
        return "ABCD"[self.options.index(self.right)]

    @property
    def prompt(self) -> str:
        lines = [
            f"{letter}. {option}" for letter, option in zip("ABCD", self.options, strict=False)
        ]
        return "\n".join([f"Question: {self.text}", "Choices:", *lines, "Answer with the letter."])


def _part(stage: str, seed: int, showing: Showing) -> tuple[Path, int]:
    """The part that holds a showing, and how many quiet parts long it is."""
    count = (showing.length_s + 4) // PART_S + 1

    def pictures() -> list[Image.Image]:
        return [with_thing(stage, showing.thing, showing.area, showing.corner)]

    return part(showing.thing, stage, seed, count * PART_S, pictures, showing.length_s), count


def _join(stage: str, seed: int, showings: list[Showing], name: str, length: int) -> Path:
    parts = [_part(stage, seed, showing) for showing in showings]
    spare = length - sum(count for _, count in parts) - 5
    gaps = 1 + np.random.default_rng(seed).multinomial(spare, [0.2] * 5)
    quiet, files = part("quiet", stage, seed, PART_S), []
    for gap, shown in itertools.zip_longest(gaps, parts):
        files += [quiet] * gap + ([shown[0]] if shown else [])
    return join(f"questions-{stage}-{seed}-{name}", files)


def _questions(showings: list[Showing], absent: list[str], seed: int, pairs: int) -> list[Question]:
    """The same wording and options for a video and its twin."""
    rng = np.random.default_rng(seed)
    order = [showing.thing for showing in showings]
    listed = sorted(showings, key=lambda showing: showing.thing)
    questions = []
    for showing in listed:
        options = (showing.thing, *map(str, rng.choice(absent, 3, replace=False)))
        questions.append(Question("what", WHAT, options, showing.thing))
    ring = [*itertools.pairwise([*listed, listed[0]]), listed[::2], listed[1::2]]
    for a, b in ring[:pairs]:
        pair = (a.thing, b.thing)
        questions.append(Question("order", FIRST, pair, min(pair, key=order.index)))
    for showing in listed[:3]:
        right = next(name for name, seconds in LENGTHS_S.items() if seconds == showing.length_s)
        text = f"For how long is {showing.thing} visible?"
        questions.append(Question("length", text, tuple(LENGTHS_S), right))
    return [question.rotated(index + seed) for index, question in enumerate(questions)]


def question_set(
    stages: Sequence[str] = STAGES, first_seed: int = 0, parts: int = PARTS, pairs: int = 4
) -> Iterator[tuple[Path, list[Question]]]:
    """Two videos a stage. Each has seven questions, and one of order for each of `pairs`."""
    for seed, stage in enumerate(stages, first_seed):
        rng = np.random.default_rng(seed)
        things = [str(thing) for thing in rng.permutation(list(THINGS))]
        lengths_s, areas = rng.permutation(list(LENGTHS_S.values())), rng.permutation(AREAS)
        showings = [
            Showing(thing, int(length_s), float(area), tuple(rng.uniform(0.1, 0.9, 2)))
            for thing, length_s, area in zip(things, lengths_s, areas, strict=False)
        ]
        for name, ordered in (("forward", showings), ("swapped", showings[::-1])):
            video = _join(stage, seed, ordered, name, parts)
            yield video, _questions(ordered, things[4:], seed, pairs)


def _busy_part(clip: str) -> Path:
    path = MADE / "parts" / f"busy-{clip}"
    frames = itertools.islice(clip_frames(f"msrvtt/{clip}"), BUSY_CLIP_S * BUSY_FPS)
    pictures = (av.VideoFrame.from_image(each.to_image().resize((640, 360))) for each in frames)
    return path if path.exists() else encode(path, pictures, BUSY_FPS, crf=20)


def busy_set(numbers: Sequence[int]) -> Iterator[tuple[Path, list[Question]]]:
    """For each number up to 3, other MSR-VTT clips, asked about by their annotators' captions."""
    clips = np.random.default_rng(8).permutation(msrvtt()).tolist()
    absent = [row["caption"] for row in clips[-BUSY_CLIPS:]]
    for number in numbers:
        rows = clips[number * BUSY_CLIPS :][:BUSY_CLIPS]
        for name, ordered in (("forward", rows), ("swapped", rows[::-1])):
            rng, order = np.random.default_rng(number), [row["caption"] for row in ordered]
            asked = rng.permutation([row["caption"] for row in rows]).tolist()
            questions = [
                Question("what", WHAT, (text, *rng.choice(absent, 3, False).tolist()), text)
                for text in asked[:8]
            ]
            for pair in zip(asked[4:12], asked[12:], strict=True):
                questions.append(Question("order", FIRST, pair, min(pair, key=order.index)))
            video = join(f"busy-{number}-{name}", [_busy_part(row["path"]) for row in ordered])
            yield video, [question.rotated(n) for n, question in enumerate(questions)]
