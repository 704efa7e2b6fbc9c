"""Test videos built around real clips: a fall in a quiet room, and a hand-held pan."""

import csv
import re
from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np
from PIL import Image

from benchmarks.footage import BACKGROUNDS, DATA, MADE, clip_frames, encode, still


def quiet(
    frame: av.VideoFrame, count: int, rng: np.random.Generator, variants: int = 16
) -> Iterator[av.VideoFrame]:
    """A still frame as a camera would record it: with fresh sensor noise."""
    yuv = frame.to_ndarray(format="yuv420p")
    noisy = [
        (yuv + rng.normal(0, 2, yuv.shape)).clip(0, 255).astype(np.uint8) for _ in range(variants)
    ]
    for index in rng.integers(variants, size=count):
        yield av.VideoFrame.from_ndarray(noisy[index], "yuv420p")


def falls() -> dict[str, float]:
    """Each fall clip, and when its authors say the fall begins."""
    with (DATA / "falls" / "labels.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["label"] == "Fall"]
    return {row["path"]: float(re.findall(r"\[([\d.]+)", row["intervals_s"])[0]) for row in rows}


def fall_in_quiet(clip: str, quiet_s: int = 300) -> tuple[Path, float]:
    """The clip between its own first and last frames, held. Returns where the clip starts."""
    frames = list(clip_frames(f"falls/{clip}"))
    fps = round((len(frames) - 1) / (frames[-1].time - frames[0].time))
    path, before_s = MADE / f"fall-{Path(clip).stem}.mp4", quiet_s * 2 // 3
    if not path.exists():
        rng = np.random.default_rng(0)
        before = quiet(frames[0], before_s * fps, rng)
        after = quiet(frames[-1], (quiet_s - before_s) * fps, rng)
        encode(path, (frame for part in (before, frames, after) for frame in part), fps)
    return path, before_s


def pan(background: str, seed: int, duration_s: int = 40, fps: int = 25) -> Path:
    """A shaky sweep back and forth across an enlarged still."""
    path = MADE / f"pan-{background}-{seed}.mp4"
    if path.exists():
        return path
    rng = np.random.default_rng(seed)
    scene = still(*BACKGROUNDS[background]).resize((1600, 900))
    times = np.arange(duration_s * fps) / fps
    shake = np.stack(
        [np.convolve(rng.normal(0, 14, len(times)), np.ones(9) / 9, "same") for _ in "xy"], axis=1
    )
    sweep = np.stack([480 - 440 * np.cos(times / 4), 270 + 200 * np.sin(times / 7)], axis=1)
    views = (
        scene.transform(
            (640, 360), Image.Transform.AFFINE, (1, 0, x, 0, 1, y), Image.Resampling.BILINEAR
        )
        for x, y in sweep + shake
    )
    return encode(path, map(av.VideoFrame.from_image, views), fps)
