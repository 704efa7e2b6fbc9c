"""The model-written talks, spoken by a synthetic voice and filmed, and the real ones.

Their writers did not see the code. Pauses are random, so that they give away no change of topic.
"""

import functools
import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import av
import numpy as np
from PIL import Image

from benchmarks.footage import DATA, MADE
from benchmarks.lectures.films import LOOKS, slide_picture
from longwatch import Interval, Library, Video
from longwatch.models.hub import fetch

HERE, FOLDER = Path(__file__).parent, MADE.resolve() / "talks"
_VOICES = [
    "en/en_US/ljspeech/medium/en_US-ljspeech-medium",
    "en/en_US/john/medium/en_US-john-medium",
]
_RATE, _FPS, _SIZE = 22_050, 2, (960, 540)


@dataclass(frozen=True)
class Talk:
    """`times` has when each sentence is said, and each slide's lines are shown."""

    script: dict[str, Any]
    path: Path
    times: dict[str, Interval] = field(default_factory=dict)

    @property
    def starts_s(self) -> list[float]:
        return [self.times[each["speech"][0]].start_s for each in self.script["chapters"]]


@functools.cache
def talks(split: str) -> list[Talk]:
    files = sorted((HERE / split).glob("*.json"))
    return [_talk(json.loads(each.read_bytes()), each.stem, n) for n, each in enumerate(files)]


@functools.cache
def library(split: str) -> Library:
    FOLDER.mkdir(parents=True, exist_ok=True)
    made = Library(FOLDER / f"{split}.db")
    made.index([each.path for each in talks(split)], read_text=True, transcribe=True)
    return made


def _talk(script: dict[str, Any], name: str, number: int) -> Talk:
    if "video" in script:
        path, times = DATA.resolve() / script["video"], script["times"]
    else:
        path = FOLDER / f"{name}.mkv"
        if not (noted := path.with_suffix(".json")).exists():
            FOLDER.mkdir(parents=True, exist_ok=True)
            noted.write_text(json.dumps(_record(script, path, number)))
        times = json.loads(noted.read_bytes())
    return Talk(script, path, {line: Interval(*each) for line, each in times.items()})


def _record(script: dict[str, Any], path: Path, number: int) -> dict[str, Interval]:
    from piper import PiperVoice

    name, rng = _VOICES[number % 2], np.random.default_rng(number)
    folder = fetch("rhasspy/piper-voices", f"{name}.onnx", f"{name}.onnx.json")
    voice, sound, times, time_s = PiperVoice.load(folder / f"{name}.onnx"), [], {}, 0.0
    slides, starts_s = [], []
    for chapter in script["chapters"]:
        for place, line in enumerate(chapter["speech"]):
            for slide in (each for each in chapter["slides"] if each["from_sentence"] == place):
                slides.append(slide)
                starts_s.append(time_s and time_s + rng.uniform(-2, 5))  # nobody clicks on time
            said = np.concatenate([each.audio_float_array for each in voice.synthesize(line)])
            sound += [said, np.zeros(round(rng.uniform(0.2, 0.9) * _RATE), np.float32)]
            times[line] = Interval(time_s, time_s + len(said) / _RATE)
            time_s += (len(said) + len(sound[-1])) / _RATE
    for slide, *shown in zip(slides, starts_s, [*starts_s[1:], time_s], strict=False):
        times = dict.fromkeys([slide["title"], *slide["lines"]], Interval(*shown)) | times
    _write(path, _pictures(slides, starts_s, time_s, number), np.concatenate(sound))
    return times


def _pictures(
    slides: list[dict[str, Any]], starts_s: list[float], end_s: float, number: int
) -> Iterator[Image.Image]:
    deck, look = {"slides": slides, "footer": ""}, LOOKS[number % len(LOOKS)]
    shown = [slide_picture(deck, look, n, len(each["lines"])) for n, each in enumerate(slides)]
    shown = shown or [next(Video(DATA / "speech" / "lbbc2a.mpg").frames()).image()]
    shown = [each.resize(_SIZE) for each in shown]
    for time_s in np.arange(0, end_s, 1 / _FPS):
        yield shown[max(np.searchsorted(starts_s, time_s, "right") - 1, 0)]


def _write(path: Path, pictures: Iterator[Image.Image], sound: np.ndarray) -> None:
    with av.open(path, "w") as out:
        options, (width, height) = {"preset": "ultrafast", "crf": "24"}, _SIZE
        video = out.add_stream("libx264", _FPS, options, width=width, height=height)
        audio = out.add_stream("flac", _RATE, layout="mono")
        whole = av.AudioFrame.from_ndarray(sound[None], "flt", "mono")
        whole.sample_rate, whole.pts = _RATE, 0
        for picture in pictures:
            out.mux(video.encode(av.VideoFrame.from_image(picture)))
        out.mux([*video.encode(), *audio.encode(whole), *audio.encode()])
