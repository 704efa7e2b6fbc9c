"""A recorder's day: four cameras in five-minute files, with real clips as the visits.

    [HOURS=24] [HEIGHT=720] [FPS=15] [EVERY_S=600] python -m benchmarks.recordings [growth]
        [indexing] [quick] [unchanged] [year] [app]

Each camera shows one real clip `EVERY_S`, half of the times across a join. Between them is
the clip's empty scene with noise. The video has an I-frame every 2 s. At 720p and 15 fps, an
hour of the four cameras takes 1.7 GB.
"""

import functools
import itertools
import json
import math
import os
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
from fastapi.testclient import TestClient
from PIL import Image

import longwatch
from benchmarks.footage import DATA, MADE
from benchmarks.measure import LONGWATCH, ROOT, best_seconds, main, run, table
from benchmarks.tracking import grouped, intervals, matched
from longwatch.apps.web.app import create_app
from longwatch.common.times import Interval
from longwatch.library.embedding import EmbeddingSpace
from longwatch.library.ingest.options import IndexOptions
from longwatch.library.storage import records
from longwatch.library.storage.parts import put
from longwatch.library.storage.store import Store
from longwatch.scanning import Scan
from longwatch.tracking import Track
from longwatch.tracking.labels import EmbeddedTrack

CAMERAS = {
    "room": "fixed_camera/one-by-one-person-detection.mp4",
    "road": "fixed_camera/car-detection.mp4",
    "shop": "things/OneLeaveShopReenter1front.mpg",
    "mall": "things/OneLeaveShop1front.mpg",
}
RELEASE = "447d061"  # its `index` has no tracks and no `--quick`
HOURS = float(os.environ.get("HOURS", 24))
START = datetime(2026, 3, 4, 23, 45, tzinfo=UTC)
HEIGHT, FPS, EVERY_S = (
    int(os.environ.get(*each)) for each in (("HEIGHT", 720), ("FPS", 15), ("EVERY_S", 600))
)
FOLDER = MADE / f"recordings-{HEIGHT}p{FPS}"
FILE_S, GOP_S, QUIET_S, WITHIN_S = 300, 2, 10, 2.0
FFMPEG = ["ffmpeg", "-v", "error", "-y"]
ENCODING = [
    "-an",
    "-r",
    FPS,
    "-s",
    f"{HEIGHT * 16 // 9}x{HEIGHT}",
    "-pix_fmt",
    "yuv420p",
    "-preset",
    "veryfast",
]
ENCODING += ["-x264-params", f"keyint={GOP_S * FPS}:scenecut=0"]


def _parts(camera: str) -> tuple[Path, int, Path]:
    """The clip, its length in whole I-frame intervals, and a stretch of its empty scene."""
    (folder := FOLDER).mkdir(parents=True, exist_ok=True)
    clip, quiet = folder / f"{camera}.mp4", folder / f"{camera}-quiet.mp4"
    source = longwatch.Video(DATA / CAMERAS[camera])
    length_s = GOP_S * math.ceil(max(frame.end_s for frame in source.frames()) / GOP_S)
    if not quiet.exists():
        held = ["-vf", f"tpad=stop_mode=clone:stop_duration={GOP_S}", "-frames:v", FPS * length_s]
        run([*FFMPEG, "-i", source.path, *held, *ENCODING, clip])
        times_s = np.linspace(0, length_s - 1, 15) if "things" in CAMERAS[camera] else [0]
        pictures = [np.asarray(f.image()) for f in longwatch.Video(clip).frames_at(times_s)]
        Image.fromarray(np.median(pictures, 0).astype(np.uint8)).save(still := folder / "still.png")
        noisy = ["-vf", "noise=c0s=9:c0f=t", "-t", QUIET_S]
        run([*FFMPEG, "-loop", 1, "-r", FPS, "-i", still, *noisy, *ENCODING, quiet])
    return clip, length_s, quiet


@functools.cache
def day() -> tuple[Path, dict[str, list[Interval]]]:
    """Its folder, and each camera's visits in Unix time."""
    root, rng, truth = FOLDER / f"{HOURS:g}-hours-{EVERY_S}", np.random.default_rng(18), {}
    for camera, name in CAMERAS.items():
        (clip, length_s, quiet), visits = _parts(camera), intervals(grouped("visits.csv")[name])
        lines, reached_s, truth[camera] = [], 0, []
        for number in range(int(HOURS * 3600 // EVERY_S)):
            visit = visits[rng.integers(len(visits))]
            wanted_s = number * EVERY_S + FILE_S - sum(visit) / 2 + rng.uniform(0, 1)
            wanted_s += number % 2 * rng.uniform(20, 100)
            whole, rest_s = divmod(round((wanted_s - reached_s) / GOP_S) * GOP_S, QUIET_S)
            lines += [f"file '{quiet}'"] * whole
            lines += [f"file '{_cut(quiet, rest_s)}'"] if rest_s else []
            reached_s += whole * QUIET_S + rest_s
            origin_s = START.timestamp() + reached_s
            truth[camera] += [
                Interval(origin_s + a, origin_s + min(b, length_s)) for a, b in visits
            ]
            lines, reached_s = [*lines, f"file '{clip}'"], reached_s + length_s
        if not (folder := root / camera).exists():
            _record([*lines, *[f"file '{quiet}'"] * (EVERY_S // QUIET_S)], folder)
    return root, truth


def _cut(video: Path, length_s: int) -> Path:
    if not (path := video.with_stem(f"{video.stem}-{length_s}")).exists():
        run([*FFMPEG, "-i", video, "-frames:v", FPS * length_s, "-c", "copy", path])
    return path


def _record(lines: list[str], folder: Path) -> None:
    folder.mkdir(parents=True)
    (listing := folder.with_suffix(".txt")).write_text("\n".join(lines))
    files = ["-f", "segment", "-segment_time", FILE_S, "-segment_time_delta", 0.5]
    files += ["-reset_timestamps", 1, folder / "%05d.mp4"]
    joined = ["-f", "concat", "-safe", 0, "-i", listing, "-t", 3600 * HOURS, "-c", "copy"]
    run([*FFMPEG, *joined, *files])
    for number, path in enumerate(sorted(folder.iterdir())):
        if number * FILE_S < 3600 * HOURS:
            path.rename(
                path.with_stem(f"{START + timedelta(seconds=number * FILE_S):%Y%m%d_%H%M%S}")
            )
        else:
            path.unlink()


def _score(tracks: list[Track]) -> list[str]:
    """For each camera: the visits that are listed within 2 s, and the tracks that are no visit."""
    cells = []
    for camera, truth in day()[1].items():
        own = [t for t in tracks if t.camera == camera and t.start and t.end]
        own = [replace(t, start_s=t.start.timestamp(), end_s=t.end.timestamp()) for t in own]
        pairs = matched(own, truth)
        timely = sum(error_s <= WITHIN_S for *_, error_s in pairs)
        cells.append(f"{len(pairs)}/{len(truth)}, {timely} in time, {len(own) - len(pairs)} more")
    return cells


def growth() -> None:
    """`index --quick`, on the first tenth of the day and on all of it."""
    root, count = day()[0], round(HOURS * 3600 / FILE_S)

    def row(files: int) -> list[object]:
        with tempfile.TemporaryDirectory() as name:
            for camera in CAMERAS:
                (folder := Path(name, camera)).mkdir()
                for path in sorted((root / camera).iterdir())[:files]:
                    (folder / path.name).symlink_to(path)
            library = Path(name, "day.db")
            done = run(
                [*LONGWATCH, "index", name, "--library", library, "--quick", "--time-zone", "UTC"]
            )
            sizes = done.seconds, done.peak_mb, library.stat().st_size / 1e6
            visits = _score(longwatch.Library(library).tracks())
        return [files * len(CAMERAS), *(f"{each:.0f}" for each in sizes), *visits]

    table(["files", "seconds", "peak MB", "library MB", *CAMERAS], map(row, (count // 10, count)))


def indexing() -> None:
    """Whole commands with the default models, and the visits that the library then lists."""
    *_, empty_scene = _parts("road")

    def seconds(library: Path, *flags: str, **variables: str) -> float:
        command = [*LONGWATCH, "index", "--library", library, *flags]
        with tempfile.TemporaryDirectory() as cache:
            variables["LONGWATCH_CACHE"] = cache
            warm_up = [*LONGWATCH, "index", empty_scene, "--library", f"{cache}/a.db"]
            run(warm_up, variables)  # so that Numba has compiled
            return run([*command, day()[0]], variables).seconds

    def rows() -> Iterator[list[object]]:
        with tempfile.TemporaryDirectory() as name:
            archive = Path(name, "release.tar")
            run(["git", "-C", ROOT, "archive", "--output", archive, RELEASE, "src"])
            run(["tar", "-xf", archive, "-C", name])
            released_s = seconds(Path(name, "release.db"), PYTHONPATH=f"{name}/src")
            yield [RELEASE, f"{released_s:.0f}", "", *[""] * len(CAMERAS)]
            for flags in (["--quick"], []):
                path = Path(name, f"{len(flags)}.db")
                own_s = seconds(path, "--time-zone", "UTC", *flags)
                visits = _score(longwatch.Library(path).tracks())
                yield [*(flags or ["all"]), f"{own_s:.0f}", f"{released_s / own_s:.1f}", *visits]

    table(["index", "seconds", "times faster", *CAMERAS], rows())


def quick() -> None:
    """Half an hour of the road's camera; and ten minutes of a motorway, which never rests."""
    quiet, busy = FOLDER / "half-hour.mp4", FOLDER / "busy.mp4"
    listing = (day()[0] / "road").with_suffix(".txt")
    run([*FFMPEG, "-f", "concat", "-safe", 0, "-i", listing, "-t", 1800, "-c", "copy", quiet])
    if not busy.exists():
        traffic, loop = DATA / "fixed_camera" / "traffic_camera.mp4", busy.with_stem("busy-loop")
        run([*FFMPEG, "-i", traffic, "-t", 30, *ENCODING, loop])
        run([*FFMPEG, "-stream_loop", -1, "-i", loop, "-t", 600, "-c", "copy", busy])

    def row(path: Path) -> list[object]:
        sample = [*LONGWATCH, "sample", path, "--json", "--quick"]
        times_s = [frame["time_s"] for frame in json.loads(run(sample).stdout)["frames"]]
        visits = [np.subtract(each, START.timestamp()) for each in day()[1]["road"]]
        seen = [any(a <= t <= b for t in times_s) for a, b in visits if b < 1800]
        commands = {"ffmpeg": [*FFMPEG, "-i", path, "-f", "null", "-"], "quick": sample}
        best = best_seconds({name: lambda c=c: run(c) for name, c in commands.items()}, rounds=1)
        found = f"{sum(seen)}/{len(seen)}" if path == quiet else ""
        ratio = best["quick"] / best["ffmpeg"]
        return [path.name, *(f"{each:.1f}" for each in best.values()), f"{ratio:.2f}", found]

    table(["video", "ffmpeg, s", "--quick, s", "ratio", "visits"], map(row, (quiet, busy)))


def _library(folder: Path, days: float, on_disk: bool) -> longwatch.Library:
    """Made up, through the library's own writer: a track in every fourth file, and no frames."""
    store, vector = Store(folder / "a.db"), np.full(768, 768**-0.5, np.float32)
    space = EmbeddingSpace("none", 1.0, np.stack([vector] * 2), vector[None])
    rows = np.array([[100, 0.1, 0.1, 0.2, 0.4, 1], [120, 0.7, 0.1, 0.8, 0.4, 1]])
    track = EmbeddedTrack(Track.of(rows, 120, True), vector)
    settings = IndexOptions.of({}).picture_settings(records.PictureSettings())
    with store.writing():
        for number, camera in itertools.product(range(round(days * 86400 / FILE_S)), CAMERAS):
            began = START - timedelta(seconds=(number + 1) * FILE_S)
            path, stamp = folder / camera / f"{began:%Y-%m-%d/%Y%m%dT%H%M%S}Z.mp4", ""
            if on_disk:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(b"video")
                stamp = records.stamp_of(path)
            tracks = [track] if number % 4 == 0 else []
            file = records.ScannedFile(stamp, "", Scan([], 0, FILE_S, 0, [], tracks=[]))
            parts = records.SpeechSettings(), file, tracks, [], []
            put(store, records.IndexedVideo(path, settings, *parts), space)
    return longwatch.Library(store)


def unchanged() -> None:
    with tempfile.TemporaryDirectory() as name:
        library = _library(folder := Path(name), 20_000 * FILE_S / 86400 / len(CAMERAS), True)
        files = list(folder.rglob("*.mp4"))
        assert len(library.index(folder).skipped) == len(files)
        jobs = {"stat": lambda: [f.stat() for f in files], "index": lambda: library.index(folder)}
        best = best_seconds(jobs, rounds=5)
    row = [len(files), *(f"{1000 * each:.0f}" for each in best.values())]
    table(
        ["files", "stat, ms", "index, ms", "ratio"], [[*row, f"{best['index'] / best['stat']:.1f}"]]
    )


def year() -> None:
    period = {"since": START - timedelta(days=1), "until": START}
    with tempfile.TemporaryDirectory() as one, tempfile.TemporaryDirectory() as many:
        libraries = {"day": _library(Path(one), 1, False), "year": _library(Path(many), 365, False)}
        jobs = {
            n: functools.partial(longwatch.track, each, **period) for n, each in libraries.items()
        }
        counts, best = [len(job().tracks) for job in jobs.values()], best_seconds(jobs, rounds=5)
    row = [counts, *(f"{1000 * each:.0f}" for each in best.values())]
    table(["tracks", "day, ms", "year, ms", "ratio"], [[*row, f"{best['year'] / best['day']:.2f}"]])


def app() -> None:
    """What the page asks for when it opens on a day, with 20,000 files and with one day's."""

    def row(count: int) -> list[object]:
        with tempfile.TemporaryDirectory() as name:
            library = _library(folder := Path(name), count * FILE_S / 86400 / len(CAMERAS), True)
            jobs = {"start": lambda: create_app([folder], library.path, None)}
            client = TestClient(jobs["start"](), "http://localhost")
            for route in ("videos?limit=200", "day"):
                jobs[route] = lambda route=route: client.get(f"/api/{route}").raise_for_status()
            return [count, *(f"{1000 * each:.0f}" for each in best_seconds(jobs, 5).values())]

    table(["files", "start, ms", "list, ms", "day, ms"], map(row, (1152, 20_000)))


if __name__ == "__main__":
    main([growth, indexing, quick, unchanged, year, app])
