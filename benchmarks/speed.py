"""Whole commands from a cold start, each beside its baseline. Run nothing beside them.

[ROUNDS=3] python -m benchmarks.speed [walk_past] [answers] [many_videos] [busy] [scans]
    [short_files]
"""

import json
import os
import sys
import tempfile
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.assembly import join
from benchmarks.footage import DATA, MADE
from benchmarks.measure import LONGWATCH, Run, best_seconds, main, run, table
from benchmarks.questions import question_set
from benchmarks.search import ABSENT

ROUNDS = int(os.environ.get("ROUNDS", 3))
ROOM = DATA / "fixed_camera" / "one-by-one-person-detection.mp4"
PETS = DATA / "things" / "pets.avi"
FFMPEG = ["ffmpeg", "-v", "error", "-y"]
CAMERA = ["-an", "-r", 25, "-pix_fmt", "yuv420p", "-preset", "veryfast"]
CAMERA += ["-x264-params", "keyint=50:scenecut=0"]
# The same model at the same precision, with no saving. The generated still has identical frames,
# which real footage has not, so it also gets no cache.
EVEN_FRAMES = ["--method", "uniform", "--max-frames", 64, "--no-relevance", "--no-reuse"]
EVEN_FRAMES += ["--no-drop", "--no-int8", "--max-answer-tokens", 8]

_MANY = """
import os, sys, longwatch
for number, video in enumerate(sys.argv[1:], 1):
    longwatch.ask(video, "Is there a dog?" if number % 10 == 1 else "How many people are there?")
    print(int(open("/proc/self/statm").read().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6)
"""
_BYTETRACK = "import sys, benchmarks.scoreboard.tracks as t; t.by_bytetrack(sys.argv[1], {})"


def quiet_minutes() -> Path:
    """Ten minutes of the room at 360p. Its empty scene, with noise, lies round two real visits."""
    parts = {name: MADE / f"room-360p-{name}.mp4" for name in ("empty", "first", "second")}
    noisy = "scale=640:360,fps=25,noise=c0s=5:c0f=t"
    filters = {
        "empty": f"trim=0:2,loop=-1:20,{noisy},trim=0:10",
        "first": f"trim=0:20,{noisy}",
        "second": f"trim=70:90,setpts=PTS-STARTPTS,{noisy}",
    }
    for name, path in parts.items():
        if not path.exists():
            run([*FFMPEG, "-i", ROOM, "-vf", filters[name], *CAMERA, path])
    empty, first, second = parts.values()
    return join("room-360p", [*[empty] * 12, first, *[empty] * 22, second, *[empty] * 22])


def _asked(video: Path, conversations: Sequence[tuple[Sequence[object], Sequence[str]]]) -> None:
    """Each conversation has flags, and questions that share a cache but not a process."""

    def in_turn(flags: Sequence[object], questions: Sequence[str]) -> list[Run]:
        with tempfile.TemporaryDirectory() as cache:
            variables = {"LONGWATCH_CACHE": cache}
            variables |= {"LONGWATCH_CACHE_MB": "0"} if flags is EVEN_FRAMES else {}
            commands = ([*LONGWATCH, "ask", video, each, *flags, "--json"] for each in questions)
            return [run(each, variables) for each in commands]

    rounds = [[in_turn(*each) for each in conversations] for _ in range(ROUNDS)]

    def rows() -> Iterator[list[object]]:
        medians_s: list[float] = []
        for place, (flags, questions) in enumerate(conversations):
            for number, question in enumerate(questions):
                runs = [each[place][number] for each in rounds]
                medians_s.append(own_s := float(np.median([each.seconds for each in runs])))
                sooner, share = medians_s[0] / own_s, own_s / medians_s[-1 - number]
                ratio = f"{share:.2f} of the first" if number else f"{sooner:.1f}× sooner"
                peak, answer = max(r.peak_mb for r in runs), json.loads(runs[0].stdout)["answer"]
                yield [*(flags[:1] or [""]), question, f"{own_s:.1f}", ratio, f"{peak:.0f}", answer]

    table(["flag", "question", "seconds", "ratio", "peak MB", "answer"], rows())


def walk_past() -> None:
    first, second = "Does anybody walk past?", "How many people come?"
    _asked(quiet_minutes(), [(EVEN_FRAMES, [first]), ([], [first, second])])


def answers() -> None:
    """Ten minutes of a generated room at 720p, in which four pictures of real things appear."""
    video, questions = next(question_set())
    thing = next(each.right for each in questions if each.kind == "what")
    named = [f"Is there {thing}?", f"Is there {ABSENT[0]}?"]
    opens = ["What appears in the room?", "What kind of room is this?"]
    _asked(video, [(EVEN_FRAMES, opens[:1]), ([], named), ([], opens)])


def many_videos() -> None:
    """One process is asked about 100 pieces of PETS 2009. Every tenth question needs all models."""
    (folder := MADE / "pets-in-pieces").mkdir(exist_ok=True)
    for number in range(100):
        run([*FFMPEG, "-ss", 0.7 * number, "-i", PETS, "-t", 0.7, folder / f"{number:03}.mp4"])
    done = run([sys.executable, "-c", _MANY, *sorted(folder.iterdir())])
    sizes = [*map(float, done.stdout.split())]
    row = [f"{each:.0f}" for each in (sizes[9], sizes[49], sizes[99], done.peak_mb)]
    table(["MB after 10 videos", "after 50", "after 100", "peak"], [row])


def busy() -> None:
    """80 s of PETS 2009, where someone always walks. The scoreboard has the IDF1 of both."""
    commands = {
        "track": [*LONGWATCH, "track", PETS, "--json"],
        "DETR in floats, and ByteTrack": [sys.executable, "-c", _BYTETRACK.format(True), PETS],
        "DETR in 8 bits, and ByteTrack": [sys.executable, "-c", _BYTETRACK.format(False), PETS],
    }
    best = best_seconds({name: partial(run, each) for name, each in commands.items()}, ROUNDS)
    rows = ([name, f"{s:.0f}", f"{s / best['track']:.1f}"] for name, s in best.items())
    table(["", "seconds", "× track"], rows)


def scans() -> None:
    def row(video: Path) -> list[str]:
        commands = {
            "decode": [*FFMPEG, "-i", video, "-an", "-f", "null", "-"],
            "sample": [*LONGWATCH, "sample", video, "--json"],
            "quick": [*LONGWATCH, "sample", video, "--quick", "--json"],
            "track": [*LONGWATCH, "track", video, "--no-labels", "--json"],
        }
        best = best_seconds({name: partial(run, each) for name, each in commands.items()}, ROUNDS)
        return [video.name, *(f"{s:.1f} s, {s / best['decode']:.2f}×" for s in best.values())]

    videos = next(question_set())[0], quiet_minutes(), ROOM, PETS
    table(["video", "ffmpeg", "sample", "--quick", "track --no-labels"], map(row, videos))


def short_files() -> None:
    """The ten quiet minutes as a recorder's 60 files, and as one."""
    if not (folder := MADE / "room-360p-in-parts").exists():
        folder.mkdir()
        cuts = ["-f", "segment", "-segment_time", 10, "-segment_time_delta", 0.5]
        run(
            [
                *FFMPEG,
                "-i",
                quiet_minutes(),
                "-c",
                "copy",
                *cuts,
                "-reset_timestamps",
                1,
                folder / "%03d.mp4",
            ]
        )
        for number, path in enumerate(sorted(folder.iterdir())):
            began = datetime(2026, 3, 5) + timedelta(seconds=10 * number)
            path.rename(path.with_stem(f"room_{began:%Y%m%d_%H%M%S}"))

    def index(footage: Path) -> None:
        with tempfile.TemporaryDirectory() as place:
            run([*LONGWATCH, "index", footage, "--library", Path(place, "a.db")])

    jobs = {"one": partial(index, quiet_minutes()), "many": partial(index, folder)}
    one_s, many_s = best_seconds(jobs, ROUNDS).values()
    table(
        ["one file, s", "60 files, s", "ratio"],
        [[f"{one_s:.0f}", f"{many_s:.0f}", f"{many_s / one_s:.2f}"]],
    )


if __name__ == "__main__":
    main([walk_past, answers, many_videos, busy, scans, short_files])
