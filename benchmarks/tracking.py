"""How well things are followed, and what that costs.

python -m benchmarks.tracking [visits] [presence] [scenes] [crowd] [looks] [listing] ...
"""

import csv
import functools
import itertools
import json
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

import longwatch
from benchmarks import weather
from benchmarks.footage import DATA, MADE
from benchmarks.measure import LONGWATCH, best_seconds, main, run, table
from benchmarks.scoreboard.memory import remembering_encoders
from longwatch import Track
from longwatch.common.times import Interval

THINGS, ROOM = DATA / "things", DATA / "fixed_camera" / "one-by-one-person-detection.mp4"
SEEDS = [21]


def grouped(name: str) -> dict[str, list[dict[str, str]]]:
    with (THINGS / name).open() as file:
        rows = list(csv.DictReader(file))
    return {path: list(own) for path, own in itertools.groupby(rows, lambda row: row["path"])}


def intervals(rows: Sequence[dict[str, str]]) -> list[Interval]:
    return [Interval(float(row["start_s"]), float(row["end_s"])) for row in rows]


def matched(tracks: Sequence[Track], truth: Sequence[Interval]) -> list[tuple[int, int, float]]:
    """Tracks and visits that overlap, one to one, with the larger error of their two ends."""
    found = np.array([track.interval for track in tracks]).reshape(-1, 1, 2)
    errors_s = np.abs(found - truth).max(axis=2)
    apart = np.minimum(found, truth)[..., 1] <= np.maximum(found, truth)[..., 0]
    pairs = zip(*linear_sum_assignment(errors_s + 1e6 * apart), strict=True)
    return [(n, m, errors_s[n, m]) for n, m in pairs if not apart[n, m]]


def visits() -> None:
    def rows() -> Iterator[list[object]]:
        for name, true in grouped("visits.csv").items():
            with remembering_encoders():
                tracks = longwatch.track(path := DATA / name).tracks
            pairs = matched(tracks, intervals(true))
            # Two who pass at once cannot be told apart by time, so directions are only counted.
            ways = Counter(true[m]["direction"] for _, m, _ in pairs if true[m]["direction"])
            right = ways & Counter(track.direction for track in tracks)
            yield [
                path.name,
                f"{len(pairs)}/{len(true)}",
                len(tracks) - len(pairs),
                f"{max((error_s for *_, error_s in pairs), default=0):.1f}",
                f"{right.total()}/{ways.total()}",
                " ".join(sorted({track.label or "?" for track in tracks})),
            ]

    table(["video", "found", "false", "worst time, s", "directions", "labels"], rows())


def presence() -> None:
    """CDnet labelled only a region of each picture, so a track outside it counts as false."""

    def during(times_s: np.ndarray, intervals: Sequence[Interval]) -> np.ndarray:
        return np.array([any(a <= time_s <= b for a, b in intervals) for time_s in times_s])

    def rows() -> Iterator[list[object]]:
        for name, true in grouped("presence.csv").items():
            ends_s = (float(true[0][key]) for key in ("labelled_from_s", "labelled_to_s"))
            times_s = np.arange(*ends_s, 1 / 30)
            truth = during(times_s, intervals(true))
            for labels in (False, True):
                with remembering_encoders():
                    tracks = longwatch.track(THINGS / name, labels=labels).tracks
                found = during(times_s, [track.interval for track in tracks])
                both = (found & truth).sum()
                shares = both / max(found.sum(), 1), both / truth.sum(), truth.mean()
                yield [name, labels, len(tracks), *(f"{share:.2f}" for share in shares)]

    table(["video", "labels", "tracks", "precision", "recall", "always yes"], rows())


def scenes() -> None:
    def rows() -> Iterator[list[object]]:
        for made in zip(*map(weather.scenes, SEEDS), strict=True):
            cells = []
            for _, path, crossings in made:
                tracks = longwatch.track(path, labels=False).tracks
                count = len(matched(tracks, crossings))
                cells.append(f"{count}/{len(crossings)}, and {len(tracks) - count} more")
            yield [made[0][0], *cells]

    table(["scene", *(f"seed {seed}" for seed in SEEDS)], rows())


def crowd() -> None:
    """People in view in the mall, against the counts of Chen, Loy and others."""
    with (DATA / "crowds" / "mall_counts.csv").open() as file:
        times_s, truth = np.array([*csv.reader(file)][1:], float).T
    with remembering_encoders():
        tracks = longwatch.track(DATA / "crowds" / "mall.mp4", still=True).tracks
    people = np.array([each.interval for each in tracks if each.label == "person"])
    counts = ((people[:, :1] <= times_s) & (times_s <= people[:, 1:])).sum(axis=0)
    means = truth.mean(), counts.mean(), abs(counts - truth).mean()
    table(["people", "counted", "mean error"], [[f"{each:.1f}" for each in means]])


def looks() -> None:
    """The room's six visits at 5 fps, and its empty scene with noise for the rest of an hour."""
    if not (hour := MADE / "quiet-hour.mp4").exists():
        filters = "fps=5,scale=384:-2,tpad=stop_mode=clone:stop=-1,noise=c0s=6:c0f=t"
        run(["ffmpeg", "-i", ROOM, "-an", "-vf", filters, "-t", 3600, "-preset", "veryfast", hour])
    with remembering_encoders() as made, tempfile.TemporaryDirectory() as folder:
        (library := longwatch.Library(Path(folder, "a.db"))).index(hour, crops=False)
        table(["tracks", "looks"], [[len(library.tracks()), len(made)]])


def listing() -> None:
    """The room in 10 s files, again and again."""
    (parts := MADE / "room-in-parts").mkdir(exist_ok=True)
    cuts = ["-force_key_frames", "expr:gte(t,10*n_forced)", "-f", "segment", "-segment_time", 10]
    small = ["-an", "-vf", "fps=2,scale=192:-2,tpad=stop_mode=clone:stop=2", "-t", 140]
    run(["ffmpeg", "-y", "-i", ROOM, *small, *cuts, "-reset_timestamps", 1, parts / "%d.mp4"])

    with tempfile.TemporaryDirectory() as root:
        jobs = {}
        for count in (98, 980):
            (folder := Path(root, str(count))).mkdir()
            for n in range(count):
                began = datetime(2026, 3, 5) + timedelta(days=count, seconds=10 * n)
                (folder / f"room_{began:%Y%m%d_%H%M%S}.mp4").symlink_to(parts / f"{n % 14}.mp4")
            jobs[folder.name] = functools.partial(longwatch.track, folder, labels=False)
        counts, best = [len(job().tracks) for job in jobs.values()], best_seconds(jobs, rounds=5)
    row = [counts, *(f"{each:.3f}" for each in best.values()), f"{best['980'] / best['98']:.1f}"]
    table(["tracks", "98 files, s", "980 files, s", "ratio"], [row])


def memory() -> None:
    """The room at 2 fps, looped."""
    loop = MADE / "room-2-fps.mp4"
    run(["ffmpeg", "-y", "-i", ROOM, "-an", "-vf", "fps=2,scale=320:180", loop])

    def row(hours: int) -> list[object]:
        path = MADE / f"room-{hours}-hours.mp4"
        run(
            ["ffmpeg", "-y", "-stream_loop", -1, "-i", loop, "-t", 3600 * hours, "-c", "copy", path]
        )
        done = run([*LONGWATCH, "track", path, "--no-labels", "--json"])
        return [hours, len(json.loads(done.stdout)["tracks"]), f"{done.peak_mb:.0f}"]

    table(["hours", "tracks", "peak MB"], map(row, (1, 24)))


if __name__ == "__main__":
    main([visits, presence, scenes, crowd, looks, listing, memory])
