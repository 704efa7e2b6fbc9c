"""Long quiet videos with real things in them, joined from short parts without re-encoding."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import av
import numpy as np
from PIL import Image

from benchmarks.footage import BACKGROUNDS, MADE, clip_frames, encode, planes, still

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
PART_S, FPS, SIZE = 13, 25, (1280, 720)
LEAD_S = 2  # a part is quiet for this long before it shows anything

Showing = Callable[[], Sequence[Image.Image]]
"""Makes the pictures that a part shows, evenly spaced."""


def stage_of(stage: str) -> Image.Image:
    return still(*BACKGROUNDS[stage]).resize(SIZE)


def with_thing(stage: str, name: str, area: float, corner: Sequence[float]) -> Image.Image:
    clip, time_s, crop = THINGS[name]
    thing = still(clip, time_s)
    thing = thing.crop(tuple(np.multiply(crop, thing.size * 2)))
    scale = (area * SIZE[0] * SIZE[1] / thing.width / thing.height) ** 0.5
    thing = thing.resize((round(thing.width * scale), round(thing.height * scale)))
    image = stage_of(stage)
    image.paste(thing, tuple((np.subtract(SIZE, thing.size) * corner).astype(int)))
    return image


def excerpt(clip: str, start_s: float, length_s: float) -> list[Image.Image]:
    inside = (each for each in clip_frames(clip) if start_s <= each.time < start_s + length_s)
    return [frame.to_image().resize(SIZE) for frame in inside]


def part(
    name: str, stage: str, seed: int, total_s: int, showing: Showing = list, length_s: float = 0
) -> Path:
    """A still, noisy stage, which gives way to a showing from `LEAD_S` for `length_s`."""
    path = MADE / "parts" / f"{stage}-{seed}-{name}.mp4"
    if path.exists():
        return path
    rng = np.random.default_rng(seed)
    empty, shown = planes(stage_of(stage)), [planes(image) for image in showing()]
    noise = rng.normal(0, 2, 3 * SIZE[0] * SIZE[1]).round().astype(np.int16)

    def frames() -> Iterator[av.VideoFrame]:
        for index in range(total_s * FPS):
            into_s = index / FPS - LEAD_S
            yuv = shown[int(into_s / length_s * len(shown))] if 0 <= into_s < length_s else empty
            grain = noise[rng.integers(2 * yuv[0].size) :][: yuv[0].size].reshape(SIZE[::-1])
            luma, chroma = (yuv[0] + grain).astype(np.uint8), yuv[1:, ::2, ::2].reshape(-1, SIZE[0])
            yield av.VideoFrame.from_ndarray(np.concatenate([luma, chroma]), "yuv420p")

    return encode(path, frames(), FPS)


def join(name: str, parts: Sequence[Path]) -> Path:
    path = MADE / f"{name}.mp4"
    if not path.exists():
        listing = path.with_suffix(".txt")
        listing.write_text("".join(f"file '{file}'\n" for file in parts))
        partial = path.with_suffix(".partial.mp4")
        with (
            av.open(listing, format="concat", options={"safe": "0"}) as source,
            av.open(partial, "w") as joined,
        ):
            stream = joined.add_stream_from_template(source.streams.video[0])
            for packet in (each for each in source.demux(video=0) if each.size):
                packet.stream = stream
                joined.mux(packet)
        partial.replace(path)
    return path


def scatter(
    name: str, stage: str, seed: int, parts: Sequence[tuple[Path, int]], quiet_parts: int
) -> tuple[Path, list[float]]:
    """`parts`, each with its length, among quiet ones; and when each one's showing starts."""
    slots, quiet = len(parts) + 1, part("quiet", stage, seed, PART_S)
    gaps = np.random.default_rng(seed).multinomial(quiet_parts, [1 / slots] * slots).tolist()
    files, starts_s, time_s = [quiet] * gaps[0], [], gaps[0] * PART_S
    for (path, length_s), gap in zip(parts, gaps[1:], strict=True):
        files += [path, *[quiet] * gap]
        starts_s.append(time_s + LEAD_S)
        time_s += length_s + gap * PART_S
    return join(name, files), starts_s
