"""Seeded long test videos with known events.

A scene is a real still with what makes a fixed camera hard laid over it: sensor noise, exposure
drift and steps, a burnt-in clock and a region that never stops moving. Events are real cut-outs
that show for a fraction of a second. The result goes through a real H.264 encoder.

    python -m benchmarks.footage            # make every scene ahead of a benchmark
"""

import json
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass
from fractions import Fraction
from functools import cache
from pathlib import Path

import av
import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from benchmarks.measure import ROOT

DATA = Path(os.environ.get("LONGWATCH_DATA", ROOT.parent / "shared" / "data"))
MADE = ROOT / "build" / "footage"
MADE.mkdir(parents=True, exist_ok=True)

# name: (clip, the time of a frame that makes a good empty stage)
BACKGROUNDS = {
    "room": ("fixed_camera/one-by-one-person-detection.mp4", 0.0),
    "motorway": ("fixed_camera/traffic_camera.mp4", 3.0),
    "street": ("fixed_camera/brightness_change.avi", 0.0),
    "table": ("fixed_camera/bottle-detection.mp4", 0.0),
    "bedroom": ("falls/Fall/s4_03.mp4", 0.0),
    "avenue": ("fixed_camera/bgs_video03.avi", 0.0),
}
# (clip, a time without the subject, times with it)
SUBJECTS = [
    ("fixed_camera/one-by-one-person-detection.mp4", 0.0, (12, 30, 60, 80, 105, 129)),
    ("fixed_camera/car-detection.mp4", 0.0, (6.2, 16.6)),
]


@dataclass(frozen=True)
class Scene:
    background: str
    seed: int
    restless: str = "leaves"  # or "water", "screen"
    events: int = 20
    duration_s: int = 600
    fps: int = 25
    height: int = 720

    @property
    def name(self) -> str:
        return "-".join(str(value) for value in asdict(self).values())


@dataclass(frozen=True)
class Event:
    start_s: float
    end_s: float
    area: float


TUNING = [
    Scene("room", 1, duration_s=300),
    Scene("motorway", 2, "screen", duration_s=300),
    Scene("room", 3, "water", events=10, duration_s=120),
]
HELD_OUT = [Scene("street", 11), Scene("table", 12, "water"), Scene("bedroom", 13, "screen")]
EVENTLESS = [Scene("avenue", 14, events=0)]


def clip_frames(clip: str) -> Iterator[av.VideoFrame]:
    with av.open(DATA / clip) as container:
        yield from container.decode(video=0)


def still(clip: str, time_s: float) -> Image.Image:
    return next(frame for frame in clip_frames(clip) if frame.time >= time_s).to_image()


def planes(image: Image.Image) -> np.ndarray:
    """[3, H, W] video-range Y, U and V."""
    return av.VideoFrame.from_image(image.convert("RGB")).to_ndarray(format="yuv444p")


def encode(path: Path, frames: Iterable[av.VideoFrame], fps: float, crf: int = 25) -> Path:
    """Write H.264 with a key frame every two seconds, as cameras do."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial.mp4")
    rate = Fraction(fps).limit_denominator(1001)
    options = {"crf": str(crf), "preset": "veryfast", "g": str(round(2 * fps))}
    with av.open(partial, "w") as container:
        stream = container.add_stream("libx264", rate, options)
        stream.thread_type = "FRAME"
        for index, frame in enumerate(frames):
            if index == 0:
                stream.width, stream.height = frame.width, frame.height
            frame.pts, frame.time_base, frame.pict_type = index, 1 / rate, 0
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return partial.replace(path)


@cache
def cutouts() -> list[Image.Image]:
    """People and cars lifted off their backgrounds, and oval patches of other footage."""
    found = []
    for clip, empty_s, times_s in SUBJECTS:
        empty = np.asarray(still(clip, empty_s), np.float32)
        for time_s in times_s:
            image = still(clip, time_s)
            pixels = np.asarray(image, np.float32)
            differs = np.abs(pixels - empty * np.median(pixels / (empty + 1))).max(axis=2) > 45
            mask = Image.fromarray(differs).convert("L")
            for step in (ImageFilter.MinFilter(9), ImageFilter.MaxFilter(15)):
                mask = mask.filter(step)
            image.putalpha(mask)
            found.append(image.crop(mask.getbbox()))
    for clip in sorted((DATA / "msrvtt").glob("*.mp4"))[:12]:
        image = still(f"msrvtt/{clip.name}", 2.0).crop((80, 40, 220, 180))
        mask = Image.new("L", image.size)
        ImageDraw.Draw(mask).ellipse((0, 0, *image.size), fill=255)
        image.putalpha(mask)
        found.append(image)
    return found


def restless_region(
    kind: str, width: int, height: int, rng: np.random.Generator
) -> Callable[[float], np.ndarray]:
    """A function from time to the [3, height, width] planes of something that always moves."""
    if kind == "screen":
        clips = rng.choice(sorted((DATA / "msrvtt").glob("*.mp4")), 12, replace=False)
        shown = [
            planes(frame.to_image().resize((width, height)))
            for clip in clips
            for frame in clip_frames(f"msrvtt/{clip.name}")
        ]
        return lambda time_s: shown[int(time_s * 3) % len(shown)]

    foliage = still("edited/big_buck_bunny_0_30.webm", 13.0).resize((width + 80, height + 80))
    texture = planes(foliage).reshape(3, -1)
    rows, columns = np.arange(height)[:, None], np.arange(width)[None, :]
    phase = rng.uniform(0, 2 * np.pi, 3)

    def draw(t: float) -> np.ndarray:
        if kind == "water":
            x = (columns + int(60 * t)) % (width + 80)
            dy = 4 * np.sin(columns / 17 + 5 * t)
        else:
            gust = 6 + 3 * np.sin(t / 7 + phase[0]) + 2.5 * np.sin(t / 2.3 + phase[1])
            x = columns + 40 + (gust * np.sin(rows / 40 + 4.1 * t + phase[2])).astype(int)
            dy = gust / 2 * np.sin(columns / 31 + 2.7 * t)
        return texture.take((rows + 40 + dy.astype(int)) * (width + 80) + x, axis=1)

    return draw


def plan_events(scene: Scene) -> list[Event]:
    """One event in each equal slot of the video, on whole frames."""
    rng = np.random.default_rng([scene.seed, 0])
    events = []
    for slot in range(scene.events):
        first = round((slot + rng.uniform(0.05, 0.9)) * scene.duration_s / scene.events * scene.fps)
        last = first + round(rng.uniform(0.2, 0.8) * scene.fps)
        events.append(Event(first / scene.fps, last / scene.fps, rng.uniform(0.002, 0.01)))
    return events


def render(scene: Scene) -> Iterator[av.VideoFrame]:
    rng = np.random.default_rng([scene.seed, 1])
    height, width = scene.height, scene.height * 16 // 9
    stage = planes(still(*BACKGROUNDS[scene.background]).resize((width, height)))
    region_h, region_w = height // 3, width // 4
    region_y, region_x = rng.integers(height // 8, height // 2), rng.integers(0, width - region_w)
    region = restless_region(scene.restless, region_w, region_h, rng)
    noise = rng.normal(0, rng.uniform(2, 4), 4 * height * width).astype(np.float32)
    font = ImageFont.load_default(int(height * rng.uniform(0.035, 0.055)))
    exposure_steps_s = rng.uniform(0, scene.duration_s, 3)

    sprites = []
    for event in plan_events(scene):
        cutout = cutouts()[rng.integers(len(cutouts()))]
        opaque = np.count_nonzero(np.asarray(cutout)[..., 3])
        scale = (event.area * width * height / opaque) ** 0.5
        cutout = cutout.resize((round(cutout.width * scale), round(cutout.height * scale)))
        room = np.array([height - cutout.height, width - cutout.width])
        origin = rng.uniform(0.1, 0.95, 2) * room
        goal = np.clip(origin + rng.normal(0, 0.06, 2) * room * rng.integers(2), 0, room)
        sprites.append((event, planes(cutout), np.asarray(cutout)[..., 3] > 127, origin, goal))

    @cache
    def clock(second: int) -> np.ndarray:
        """Bold white digits outlined in black, and 0 where the picture shows through."""
        image = Image.new("L", (width // 2, height // 12))
        minutes, seconds = divmod(second + 57 * 60 + 11, 60)
        text = f"2024-03-09 {13 + minutes // 60}:{minutes % 60:02}:{seconds:02}"
        for level, stroke in ((16, 3), (235, 1)):
            ImageDraw.Draw(image).text((20, 8), text, level, font, stroke_width=stroke)
        return np.asarray(image)

    for index in range(scene.duration_s * scene.fps):
        t = index / scene.fps
        picture = stage.copy()
        picture[:, region_y : region_y + region_h, region_x : region_x + region_w] = region(t)
        for event, sprite, mask, origin, goal in sprites:
            if event.start_s <= t < event.end_s:
                along = (t - event.start_s) / (event.end_s - event.start_s)
                y, x = (origin + along * (goal - origin)).astype(int)
                np.copyto(picture[:, y:, x:][:, : len(mask), : mask.shape[1]], sprite, where=mask)

        steps = np.clip((t - exposure_steps_s) / 0.5, 0, 1) @ [0.08, -0.1, 0.06]
        gain = np.float32(1 + 0.1 * np.sin(t / 40 + scene.seed) + steps)
        luma = picture[0] * gain + 16 * (1 - gain)
        luma += noise[rng.integers(3 * luma.size) :][: luma.size].reshape(luma.shape)
        np.copyto(luma[: height // 12, : width // 2], clock(int(t)), where=clock(int(t)) > 0)
        chroma = picture[1:, ::2, ::2].reshape(-1, width)
        yuv = np.concatenate([luma.clip(16, 235).astype(np.uint8), chroma])
        yield av.VideoFrame.from_ndarray(yuv, "yuv420p")


def make(scene: Scene) -> tuple[Path, list[Event]]:
    """The scene's video, rendered on first use, and the truth about it."""
    path, events = MADE / f"{scene.name}.mp4", plan_events(scene)
    if not path.exists():
        encode(path, render(scene), scene.fps)
        path.with_suffix(".json").write_text(json.dumps([asdict(event) for event in events]))
    return path, events


if __name__ == "__main__":
    for each in TUNING + HELD_OUT + EVENTLESS:
        print(make(each)[0], flush=True)
