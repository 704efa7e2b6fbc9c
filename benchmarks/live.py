"""How soon `watch` tells of an event, and what it holds after a day.

python -m benchmarks.live [latency] [day]
"""

import json
import subprocess
import time
from datetime import datetime
from pathlib import Path

import av
import numpy as np

from benchmarks.assembly import LEAD_S, THINGS, join, part, with_thing
from benchmarks.footage import DATA, MADE
from benchmarks.measure import LONGWATCH, main, run, table

LENGTHS_S = (0.2, 0.4, 0.8, 1.5, 3.0)
PART_S = 6
PORT = 18_765


def latency() -> None:
    """Things show on 2% of a 720p picture, which FFmpeg serves over HTTP in real time."""

    def showing(thing: str, length_s: float) -> Path:
        def pictures() -> list:
            return [with_thing("room", thing, 0.02, corner)]

        corner = np.random.default_rng(list(THINGS).index(thing)).uniform(0.1, 0.9, 2)
        return part(f"{thing}-{length_s}", "room", 40, PART_S, pictures, length_s)

    lengths_s = LENGTHS_S * 2
    video = join("live", [showing(*each) for each in zip(THINGS, lengths_s, strict=False)])
    url = f"http://127.0.0.1:{PORT}/"
    serve = ["ffmpeg", "-v", "quiet", "-re", "-i", video, "-c", "copy", "-f", "mpegts"]
    serve += ["-flush_packets", "1", "-listen", "1", url]
    watch = [*LONGWATCH, "watch", url, "--duration", str(PART_S * len(lengths_s) - 0.5)]
    with subprocess.Popen(serve), subprocess.Popen(watch, stdout=subprocess.PIPE) as child:
        told = [(time.time(), json.loads(line)) for line in child.stdout]
    # The wall clock of the stream's time 0, as set by the frames' own arrival.
    zero = np.median([_stamp(each["start"]) - each["start_s"] for _, each in told])

    def rows() -> list[list[object]]:
        waits: dict[float, list[float]] = {}
        for number, length_s in enumerate(lengths_s):
            start_s = number * PART_S + LEAD_S
            for at, each in told:
                if each["type"] == "event" and 0 <= each["start_s"] - start_s + 0.1 < PART_S - 1:
                    # It tells of the arrival, or of the leaving if that had happened by then.
                    moved_s = start_s + length_s * (each["end_s"] >= start_s + length_s)
                    waits.setdefault(length_s, []).append(at - zero - moved_s)
        return [[length_s, len(each), f"{max(each):.2f}"] for length_s, each in waits.items()]

    table(["two showings of, s", "events", "longest from a change to its line, s"], rows())


def _stamp(text: str) -> float:
    return datetime.fromisoformat(text).timestamp()


def day() -> None:
    """Real visitors, looped through a pipe as fast as they decode, at 160 × 90 and 5 fps."""
    room, looped = DATA / "fixed_camera" / "one-by-one-person-detection.mp4", MADE / "live.ts"
    run(
        [
            "ffmpeg",
            "-y",
            "-i",
            room,
            "-c:v",
            "libx264",
            "-an",
            "-vf",
            "fps=5,scale=160:90",
            "-g",
            10,
            looped,
        ]
    )
    with av.open(looped) as container:
        length_s = container.duration / av.time_base

    def rows() -> list[list[object]]:
        found = []
        for hours in (1, 24):
            pipe = f"for n in $(seq {int(3600 * hours / length_s)}); do cat {looped}; done"
            done = run(["bash", "-c", f"{pipe} | {' '.join(LONGWATCH)} watch -"])
            found.append([hours, done.stdout.count('"event", "start"'), f"{done.peak_mb:.1f}"])
        return found

    table(["hours", "events", "peak MB"], rows())


if __name__ == "__main__":
    main([latency, day])
