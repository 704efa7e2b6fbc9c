"""Seeded multiple-choice questions about long videos, with answers known by construction.

A video is ten minutes of a still, noisy room in which four pictures of real things show for a
while. Its twin shows them in reverse order, so a model that always names the same thing first
gets half of the order questions wrong.
"""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import av
import numpy as np

from benchmarks.footage import BACKGROUNDS, MADE, encode, planes, still
from benchmarks.measure import run

# name (model-labelled): clip, time, crop as fractions
THINGS = {
    "a deer": ("edited/testvideo.mp4", 9.0, (0.15, 0, 0.8, 1)),
    "a dry leaf": ("edited/testvideo.mp4", 2.0, (0.45, 0.2, 0.95, 0.85)),
    "a cartoon bird": ("edited/big_buck_bunny_0_30.webm", 16.0, (0.2, 0, 0.8, 1)),
    "the sun": ("edited/lecture_4.mp4", 6.0, (0.25, 0, 0.75, 0.7)),
    "a keyboard": ("formats/video_0.mov", 0.0, (0.1, 0, 0.9, 1)),
    "a brain": ("msrvtt/video8911.mp4", 3.0, (0, 0, 1, 1)),
    "a motorcycle": ("msrvtt/video8820.mp4", 3.0, (0, 0.15, 0.9, 1)),
    "a green car": ("msrvtt/video9773.mp4", 3.0, (0.2, 0.3, 0.8, 0.9)),
    "fireworks": ("msrvtt/video9779.mp4", 3.0, (0.1, 0, 0.8, 0.7)),
    "a doll": ("msrvtt/video7669.mp4", 3.0, (0.1, 0, 0.9, 0.9)),
    "a bar chart": ("msrvtt/video7432.mp4", 3.0, (0, 0, 1, 0.7)),
    "a cartoon bus": ("msrvtt/video7701.mp4", 3.0, (0.15, 0.2, 0.85, 1)),
    "a speedometer": ("msrvtt/video7026.mp4", 3.0, (0.2, 0, 1, 1)),
    "a surfer": ("msrvtt/video9201.mp4", 3.0, (0.1, 0.1, 0.9, 0.9)),
    "a plate of food": ("msrvtt/video8910.mp4", 3.0, (0, 0, 1, 1)),
}
STAGES = ("room", "table", "street")
LENGTHS_S = {
    "about 1 second": 1,
    "about 5 seconds": 5,
    "about 25 seconds": 25,
    "about 1 minute": 60,
}
AREAS = (0.012, 0.012, 0.1, 0.1)

# A video is joined from parts without re-encoding, so it takes seconds to make.
PART_S, PARTS, FPS, SIZE = 13, 46, 25, (1280, 720)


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


def _part(stage: str, seed: int, showing: Showing | None) -> tuple[Path, int]:
    """A quiet part, or one that holds a showing; and how many parts long it is."""
    count = 1 if showing is None else (showing.length_s + 4) // PART_S + 1
    path = MADE / "parts" / f"{stage}-{seed}-{showing.thing if showing else 'quiet'}.mp4"
    if path.exists():
        return path, count
    images = [still(*BACKGROUNDS[stage]).resize(SIZE)]
    if showing:
        clip, time_s, crop = THINGS[showing.thing]
        thing = still(clip, time_s)
        thing = thing.crop(tuple(np.multiply(crop, thing.size * 2)))
        scale = (showing.area * SIZE[0] * SIZE[1] / thing.width / thing.height) ** 0.5
        thing = thing.resize((round(thing.width * scale), round(thing.height * scale)))
        images.append(images[0].copy())
        images[1].paste(thing, tuple((np.subtract(SIZE, thing.size) * showing.corner).astype(int)))

    rng = np.random.default_rng(seed)
    stills = [planes(image) for image in images]
    noise = rng.normal(0, 2, 3 * SIZE[0] * SIZE[1]).round().astype(np.int16)

    def frames() -> Iterator[av.VideoFrame]:
        for index in range(count * PART_S * FPS):
            yuv = stills[bool(showing and 2 <= index / FPS < 2 + showing.length_s)]
            luma = yuv[0] + noise[rng.integers(2 * yuv[0].size) :][: yuv[0].size].reshape(
                SIZE[::-1]
            )
            chroma = yuv[1:, ::2, ::2].reshape(-1, SIZE[0])
            yield av.VideoFrame.from_ndarray(
                np.concatenate([luma.astype(np.uint8), chroma]), "yuv420p"
            )

    return encode(path, frames(), FPS), count


def _join(stage: str, seed: int, showings: list[Showing], name: str) -> Path:
    path = MADE / f"questions-{stage}-{seed}-{name}.mp4"
    if not path.exists():
        parts = [_part(stage, seed, showing) for showing in showings]
        spare = PARTS - sum(count for _, count in parts) - 5
        gaps = 1 + np.random.default_rng(seed).multinomial(spare, [0.2] * 5)
        quiet, files = _part(stage, seed, None)[0], []
        for gap, part in itertools.zip_longest(gaps, parts):
            files += [quiet] * gap + ([part[0]] if part else [])
        listing = path.with_suffix(".txt")
        listing.write_text("".join(f"file '{file}'\n" for file in files))
        run(["ffmpeg", "-f", "concat", "-safe", 0, "-i", listing, "-c", "copy", path])
    return path


def _questions(showings: list[Showing], absent: list[str], seed: int) -> list[Question]:
    """The same wording and options for a video and its twin."""
    rng = np.random.default_rng(seed)
    order = [showing.thing for showing in showings]
    listed = sorted(showings, key=lambda showing: showing.thing)
    questions = []
    for showing in listed:
        options = (showing.thing, *map(str, rng.choice(absent, 3, replace=False)))
        questions.append(
            Question("what", "Which of these appears in the video?", options, showing.thing)
        )
    for a, b in itertools.pairwise([*listed, listed[0]]):
        pair = (a.thing, b.thing)
        text = "Which appears first in the video?"
        questions.append(Question("order", text, pair, min(pair, key=order.index)))
    for showing in listed[:3]:
        right = next(name for name, seconds in LENGTHS_S.items() if seconds == showing.length_s)
        text = f"For how long is {showing.thing} visible?"
        questions.append(Question("length", text, tuple(LENGTHS_S), right))
    return [question.rotated(index + seed) for index, question in enumerate(questions)]


def question_set() -> Iterator[tuple[Path, list[Question]]]:
    """Six videos with eleven questions each."""
    for seed, stage in enumerate(STAGES):
        rng = np.random.default_rng(seed)
        things = [str(thing) for thing in rng.permutation(list(THINGS))]
        lengths_s, areas = rng.permutation(list(LENGTHS_S.values())), rng.permutation(AREAS)
        showings = [
            Showing(thing, int(length_s), float(area), tuple(rng.uniform(0.1, 0.9, 2)))
            for thing, length_s, area in zip(things, lengths_s, areas, strict=False)
        ]
        for name, ordered in (("forward", showings), ("swapped", showings[::-1])):
            yield _join(stage, seed, ordered, name), _questions(ordered, things[4:], seed)
