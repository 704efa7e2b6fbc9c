"""Alerts: `python -m benchmarks.alerts [events] [false_alerts] [quiet]`.

`events` and `quiet` replay in real time, so run nothing beside them.
"""

import io
import json
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

import longwatch
from benchmarks import weather
from benchmarks.footage import DATA, MADE
from benchmarks.measure import LONGWATCH, main, run, table
from benchmarks.scoreboard.boxes import MODEL_LABELLED, read_boxes
from benchmarks.scoreboard.scenes import SPLIT, rows_of
from longwatch import Interval

WHOLE = "yard=0,0 1,0 1,1 0,1"
ROOM, ROAD = "fixed_camera/one-by-one-person-detection.mp4", "fixed_camera/car-detection.mp4"
_NEAR_S = 3.0  # between an alert's own start and the label's
_QUIET_S = 3600


def as_camera(video: Path, *filters: str) -> Path:
    """As a camera sends it: MPEG-TS with an I-frame every two seconds."""
    if not (path := MADE / "alerts" / f"{video.stem}.ts").exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        coding = ["-c:v", "libx264", "-preset", "veryfast", "-tune", "zerolatency", "-an"]
        keys = ["-force_key_frames", "expr:gte(t,n_forced*2)"]
        run(["ffmpeg", "-i", video, *filters, *coding, *keys, path])
    return path


def replayed(video: Path, rule: str) -> Iterator[tuple[longwatch.Notice, float]]:
    """Each alert, and the second of the video that had been sent when it came."""
    sender = None
    command = ["ffmpeg", "-v", "quiet", "-re", "-i", as_camera(video), "-c", "copy", "-f", "mpegts"]

    class Stream(io.BufferedIOBase):
        """It starts when it is first read, by which time the models are loaded."""

        started = 0.0

        def read1(self, size: int = -1) -> bytes:
            nonlocal sender
            sender = sender or subprocess.Popen([*command, "-flush_packets", "1", "-"], stdout=-1)
            data = sender.stdout.read1(size)
            self.started = self.started or time.time()
            return data

    notices = longwatch.watch(stream := Stream(), alert=rule, zone=WHOLE)
    yield from ((each, time.time() - stream.started) for each in notices if each.type == "alert")


def arrivals() -> Iterator[tuple[str, str, list[float], Interval]]:
    """Each video, its rule, when each thing comes into view, and the part that has labels."""
    for video in (each for each in MODEL_LABELLED if each.startswith("everyday")):
        truth = read_boxes(video)
        firsts = [min(t for t, own in truth.things.items() if id in own) for id in truth.identities]
        yield (
            video,
            "a vehicle in the yard" if "motorway" in video else "someone in the yard",
            firsts,
            Interval(min(truth.things), max(truth.things)),
        )
    for video, rule in ((ROOM, "someone in the yard"), (ROAD, "a car in the yard")):
        visits = (row for row in rows_of(DATA / "things" / "visits.csv") if row["path"] == video)
        yield video, rule, [float(row["start_s"]) for row in visits], Interval()


def events() -> None:
    """The delay counts from the track's own start, since the labels are up to 2 s off."""

    def rows() -> Iterator[list[object]]:
        for video, rule, firsts_s, known in sorted(arrivals(), key=lambda each: SPLIT[each[0]])[
            ::-1
        ]:
            told = [*replayed(DATA / video, rule)]
            apart = np.abs(np.subtract.outer(firsts_s, [each.start_s for each, _ in told]))
            pairs = zip(*linear_sum_assignment(apart.clip(max=_NEAR_S)), strict=True)
            found = {n for event, n in pairs if apart[event, n] < _NEAR_S}
            starts_s = (each.start_s for n, (each, _) in enumerate(told) if n not in found)
            others = sum(known.start_s <= each <= known.end_s for each in starts_s)
            delays_s = [at_s - each.start_s for each, at_s in told] or [np.nan]
            delays = f"{np.median(delays_s):.1f}", f"{max(delays_s):.1f}"
            yield [video, SPLIT[video], len(firsts_s), len(found), others, *delays]

    table(
        ["scene", "split", "events", "alerted", "other alerts", "median delay, s", "most"], rows()
    )


def false_alerts() -> None:
    """Piped as fast as they decode. An alert is false if no figure is crossing then."""
    scenes = [*weather.scenes(21), ("leaves", DATA / "everyday/leaves.mp4", [])]
    scenes.append(("tree", weather.TREE, [Interval(weather._HAND_S)]))

    def rows() -> Iterator[list[object]]:
        for name, path, crossings in scenes:
            with as_camera(path).open("rb") as file:
                notices = longwatch.watch(file, alert="someone in the yard", zone=WHOLE)
                told = [Interval(n.start_s, n.end_s) for n in notices if n.type == "alert"]
            hits = np.reshape(
                [a.gap_s(c) < 1 for a in told for c in crossings], (len(told), len(crossings))
            )
            yield [
                name,
                len(crossings),
                hits.any(axis=0).sum(),
                len(told),
                (~hits.any(axis=1)).sum(),
            ]

    table(["scene", "crossings", "alerted", "alerts", "false"], rows())


def quiet() -> None:
    """Four cameras show an empty room with sensor noise, at 720p and 10 frames a second."""
    empty = "trim=0:4,scale=1280:720,fps=10,loop=-1:40,noise=alls=4:allf=t,trim=0:20"
    (link := MADE / "empty.mp4").unlink(missing_ok=True)
    link.symlink_to((DATA / ROOM).resolve())
    send = [
        "ffmpeg",
        "-v",
        "quiet",
        "-re",
        "-stream_loop",
        "-1",
        "-i",
        as_camera(link, "-vf", empty),
    ]
    urls = [f"http://127.0.0.1:{18_770 + n}/" for n in range(4)]
    senders = [
        subprocess.Popen([*send, "-c", "copy", "-f", "mpegts", "-listen", "1", u]) for u in urls
    ]
    with tempfile.TemporaryDirectory() as folder:
        cameras = "".join(f'[cameras.c{n}]\nurl = "{url}"\n' for n, url in enumerate(urls))
        (file := Path(folder, "cameras.toml")).write_text(f'alert = "someone"\n{cameras}')
        command = [*LONGWATCH, "watch", file, "--duration", str(_QUIET_S)]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as child:
            samples = list[tuple[float, float, float]]()

            def sample() -> None:
                for _ in range(_QUIET_S // 60 - 1):
                    time.sleep(60)
                    fields = Path(f"/proc/{child.pid}/stat").read_text().split()
                    cpu_s = (int(fields[13]) + int(fields[14])) / 100
                    samples.append((time.time(), cpu_s, int(fields[23]) * 4096e-6))

            threading.Thread(target=sample, daemon=True).start()
            kinds = [json.loads(line)["type"] for line in child.stdout]
    for each in senders:
        each.kill()
    (first, first_cpu_s, first_mb), (last, last_cpu_s, last_mb) = samples[0], samples[-1]
    cores = f"{(last_cpu_s - first_cpu_s) / (last - first):.2f}"
    row = [cores, f"{first_mb:.0f}", f"{last_mb:.0f}", kinds.count("warning"), kinds.count("alert")]
    table(["cores", "MB after a minute", "at the end", "warnings", "alerts"], [row])


if __name__ == "__main__":
    main([events, false_alerts, quiet])
