"""Films of the model-written lectures, with what makes real ones hard.

Slides are built in steps, fade or cut, share titles and are returned to. A pointer wanders, and
real footage of a speaker plays in a corner and sometimes fills the picture.
"""

import itertools
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import av
import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from longwatch import Interval, Video

_FONTS = Path(matplotlib.get_data_path(), "fonts/ttf")
_WIDTH, _HEIGHT = 1280, 720


@dataclass(frozen=True)
class Look:
    font: str
    paper: str
    ink: str
    height: int  # of the film
    fade_s: float
    has_speaker: bool


LOOKS = [
    Look("DejaVuSans.ttf", "white", "#202020", 720, 0.0, True),
    Look("STIXGeneral.ttf", "#14284b", "#f0f0e0", 720, 0.8, False),
    Look("DejaVuSerif.ttf", "#f4ecd8", "#5a4632", 360, 0.4, True),
]


@dataclass
class Truth:
    shown: list[list[Interval]]  # for each slide
    said: dict[str, Interval] = field(default_factory=dict)


def film(
    lecture: dict[str, Any], look: Look, speaker: Path, path: Path, line_s: float, fps: int
) -> Truth:
    """Write the film and its subtitles, unless they are there. A spoken line takes `line_s`."""
    slides, rng = lecture["slides"], np.random.default_rng(len(lecture["name"]))
    truth, time_s = Truth([[] for _ in slides]), 0.0
    shots: list[
        tuple[int | None, int, float]
    ] = []  # a slide or the speaker, its lines, and its end
    for number, slide in enumerate(slides):
        start_s, count = time_s, len(slide["lines"])
        for line in slide["speech"]:
            truth.said[line] = Interval(time_s + 0.3, time_s + line_s - 0.3)
            time_s += line_s
        steps = range(1, count + 1) if number % 2 and count else [count]
        ends_s = np.linspace(start_s, time_s, len(steps) + 1)[1:]
        shots += [(number, step, end_s) for step, end_s in zip(steps, ends_s, strict=True)]
        truth.shown[number].append(Interval(start_s, time_s))
        if number == 4 and look.has_speaker:
            shots.append((None, 0, time_s := time_s + 8))
        if number == 8:
            truth.shown[3].append(Interval(time_s, time_s := time_s + 4))
            shots.append((3, len(slides[3]["lines"]), time_s))
    if not path.exists():
        _write(path, _frames(lecture, look, speaker, shots, fps, rng), look.height, fps)
    cues = (f"{_stamp(a)} --> {_stamp(b)}\n{line}\n" for line, (a, b) in truth.said.items())
    path.with_suffix(".srt").write_text("\n".join(cues), "utf-8")
    return truth


def _frames(
    lecture: dict[str, Any],
    look: Look,
    speaker: Path,
    shots: list[tuple[int | None, int, float]],
    fps: int,
    rng: np.random.Generator,
) -> Iterator[Image.Image]:
    faces = [frame.image() for frame in Video(speaker).frames()][:: round(25 / fps)]
    talking = itertools.cycle(faces + faces[::-1])
    count, pointer, goal, before = 0, np.array([600.0, 400]), np.array([600.0, 400]), None
    for number, lines, end_s in shots:
        slide, first = (
            None if number is None else slide_picture(lecture, look, number, lines),
            count,
        )
        while count < end_s * fps:
            face, faded = next(talking), (count - first + 1) / max(look.fade_s * fps, 1)
            picture = face.resize((_WIDTH, _HEIGHT)) if slide is None else slide.copy()
            if slide and before and faded < 1:
                picture = Image.blend(before, slide, faded)
            if slide and look.has_speaker:
                picture.paste(face.resize((240, 192)), (1030, 470))
            if rng.random() < 0.3 / fps:
                goal = rng.uniform((50, 50), (1200, 680))
            x, y = pointer = pointer + (goal - pointer) * min(4 / fps, 1)
            arrow = [(x, y), (x, y + 24), (x + 7, y + 18), (x + 17, y + 17)]
            ImageDraw.Draw(picture).polygon(arrow, fill="black", outline="white")
            yield picture
            count += 1
        before = slide


def slide_picture(lecture: dict[str, Any], look: Look, number: int, lines: int) -> Image.Image:
    picture, slide = Image.new("RGB", (_WIDTH, _HEIGHT), look.paper), lecture["slides"][number]
    draw, top = ImageDraw.Draw(picture), 40 if number else 160

    def put(text: str, left: int, top: int, size: int) -> None:
        draw.text((left, top), text, look.ink, ImageFont.truetype(_FONTS / look.font, size))

    for row in textwrap.wrap(slide["title"], 42):
        put(row, 60, top, 48)
        top += 58
    top += 40
    for line in slide["lines"][:lines]:
        put("•" if number else "", 70, top, 30)
        for row in textwrap.wrap(line, 54):
            put(row, 105, top, 30)
            top += 38
        top += 26
    put(f"{lecture['footer']}  |  {number + 1}", 60, 675, 20)
    return picture


def _write(path: Path, pictures: Iterator[Image.Image], height: int, fps: int) -> None:
    partial = path.with_name(f"partial-{path.name}")
    with av.open(partial, "w") as out:
        options = {"preset": "veryfast", "crf": "28"}
        stream = out.add_stream("libx264", fps, options, width=height * 16 // 9, height=height)
        for picture in pictures:
            out.mux(stream.encode(av.VideoFrame.from_image(picture)))
        out.mux(stream.encode())
    partial.rename(path)


def _stamp(time_s: float) -> str:
    return f"{time_s // 3600:02.0f}:{time_s // 60 % 60:02.0f}:{time_s % 60:06.3f}"
