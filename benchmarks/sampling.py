"""What the samplers catch, and what a scan costs.

python -m benchmarks.sampling [events] [weather] [foliage] [footage] [falls] [memory]
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

import longwatch
from benchmarks import clips
from benchmarks import weather as outdoors
from benchmarks.footage import DATA, EVENTLESS, HELD_OUT, MADE, Scene, make
from benchmarks.measure import LONGWATCH, main, run, table
from longwatch.sampling import KeyFrame, SamplingOptions
from longwatch.scanning.scan import scan

Interval = tuple[float, float]

WEATHER_SEED, FOLIAGE_SEEDS = 21, (11, 12, 13)  # tuning used the weather of seeds 1 to 4

# When each visitor stands in full view (model-labelled, trimmed by the labels' 2 s of doubt).
VISITORS = [(8, 16), (24, 42), (52, 66), (76, 83), (94, 116), (126, 132)]
# Shots and slides, less their fades (model-labelled where the sources give no cuts).
SHOTS = {
    "testvideo.mp4": [(1, 6), (7.6, 11.3), (13.6, 17.6), (18.6, 22.2)],
    "bikes.mp4": [(0, 1.2), (1.2, 3.04), (3.04, 5.48), (5.48, 7.48), (7.48, 9.68), (9.68, 10)],
    "big_buck_bunny_0_30.webm": [(1, 11.8), (11.8, 15.7), (15.7, 23), (23, 30)],
    "lecture_4.mp4": [(0, 3.75), (4.3, 7.7)],
    "lecture_5.mp4": [(0, 114.35), (114.35, 145.5)],
    "lecture_6.mp4": [(0, 91.15), (91.15, 94.85), (94.85, 101.6)],
}


def hits(frames: Sequence[KeyFrame], interval: Interval) -> int:
    return sum(interval[0] - 1e-3 <= frame.time_s < interval[1] - 1e-3 for frame in frames)


def covered(frames: Sequence[KeyFrame], intervals: Sequence[Interval]) -> str:
    return f"{sum(hits(frames, interval) > 0 for interval in intervals)}/{len(intervals)}"


def events() -> None:
    def rows() -> Iterator[list[object]]:
        for scene in HELD_OUT + EVENTLESS:
            path, planned = make(scene)
            truth = [(event.start_s, event.end_s) for event in planned]
            found = scan(longwatch.Video(path), SamplingOptions())
            kept = [found.key_frames(None), found.key_frames(48)]
            kept += [longwatch.sample(path, method=name).frames for name in ("uniform", "cosine")]
            yield [scene.name, *(f"{covered(frames, truth)} in {len(frames)}" for frames in kept)]

    table(["scene", "adaptive", "adaptive, 48 frames", "1 fps", "cosine"], rows())


def weather() -> None:
    def rows() -> Iterator[list[object]]:
        for name, path, crossings in outdoors.scenes(WEATHER_SEED):
            frames = longwatch.sample(path).frames
            during = [hits(frames, crossing) for crossing in crossings]
            yield [name, len(frames) - sum(during), ", ".join(map(str, during))]

    table(["scene", "idle frames", "frames of each crossing"], rows())


def foliage() -> None:
    def rows() -> Iterator[list[object]]:
        for seed in FOLIAGE_SEEDS:
            path, truth = outdoors.foliage(seed)
            found = scan(longwatch.Video(path), SamplingOptions())
            kept = [found.key_frames(None), found.key_frames(48)]
            yield [path.stem, *(f"{covered(frames, truth)} in {len(frames)}" for frames in kept)]

    table(["scene", "adaptive", "adaptive, 48 frames"], rows())


def footage() -> None:
    def rows() -> Iterator[list[object]]:
        room = DATA / "fixed_camera" / "one-by-one-person-detection.mp4"
        frames = longwatch.sample(room, max_frames=12).frames
        yield [room.name, len(frames), f"{covered(frames, VISITORS)} visitors"]
        for name, shots in SHOTS.items():
            frames = longwatch.sample(path := DATA / "edited" / name).frames
            pictures = longwatch.Video(path).frames_at(frame.time_s for frame in frames)
            black = sum(np.percentile(each.thumbnail()[0], 99.5) < 50 for each in pictures)
            yield [name, len(frames), f"{covered(frames, shots)} shots, {black} black frames"]
        pans = [clips.pan("street", 11), clips.pan("bedroom", 12)]
        for path in [DATA / "fixed_camera" / "traffic_camera.mp4", *pans]:
            result = longwatch.sample(path)
            fps = len(result.frames) / result.duration_s
            gap_s = max(frame.span_s for frame in result.frames)
            yield [path.name, len(result.frames), f"{fps:.2f} fps, longest gap {gap_s:.1f} s"]

    table(["video", "frames", "result"], rows())


def falls() -> None:
    def rows() -> Iterator[list[object]]:
        for clip, fall_s in clips.falls().items():
            path, start_s = clips.fall_in_quiet(clip)
            frames = longwatch.sample(path).frames
            yield [clip, len(frames), hits(frames, (start_s + fall_s, start_s + fall_s + 1.5))]

    table(["fall", "frames in all", "in its first 1.5 s"], rows())


def memory() -> None:
    short, _ = make(replace(Scene("street", 21), height=1080, duration_s=30, events=2))
    long = MADE / f"{short.stem}-ten-times.mp4"
    if not long.exists():
        run(["ffmpeg", "-stream_loop", 9, "-i", short, "-c", "copy", long])

    def row(path: Path) -> list[object]:
        return [path.name, f"{run([*LONGWATCH, 'sample', path, '--json']).peak_mb:.0f}"]

    table(["1080p video", "peak MB"], map(row, (short, long)))


if __name__ == "__main__":
    main([events, weather, foliage, footage, falls, memory])
