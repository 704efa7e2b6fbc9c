"""What an adapter has learnt and what it has cost, on short clips that it never saw.

    python -m benchmarks.tuning [ADAPTER...]

The untuned model comes first, and the adapter that ships is the default. It goes on after an
interruption. `benchmarks.ablation` measures order and length in long videos.
"""

import functools
import itertools
import json
import os
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.stats import binomtest

import longwatch
from benchmarks.footage import DATA, MADE
from benchmarks.labelled import WORDINGS, is_tested, steps_of, ucf
from benchmarks.measure import ROOT, table
from benchmarks.scoreboard.scenes import rows_of
from benchmarks.tracking import grouped, intervals
from longwatch.asking.pictures import bounded
from longwatch.learning.evaluation.question import Question
from longwatch.learning.evaluation.question_sets import read_questions
from longwatch.learning.tuning import edits
from longwatch.learning.tuning.edits import Edit
from longwatch.llm import Footage, Model, TimedImage, load_model
from longwatch.sampling import SamplingOptions
from longwatch.scanning import cached_scan

ROOM = "fixed_camera/one-by-one-person-detection.mp4"
PEOPLE = ("2", "4")  # of the four in falls/
FALL = ("a person collapses", "a person rises to their feet")
DIVE = ("a plunge from the rocks to the sea", "a flight from the sea to the rocks")
ARRIVAL = ("a visitor walks in", "a visitor walks out")
WORDINGS_A_VIDEO = 4

Marks = dict[str, list[list[bool]]]
"""For each task, the marks of each video. The questions about one video are not independent."""


def pictures(path: Path, times_s: Sequence[float]) -> list[Image.Image]:
    return [bounded(frame.image()) for frame in longwatch.Video(path).frames_at(times_s)]


@functools.cache
def key_frames(path: Path, count: int = 4) -> Edit[Image.Image]:
    scan = cached_scan(longwatch.Video(path), SamplingOptions())
    times_s = [frame.time_s for frame in scan.key_frames(count)]
    return Edit(pictures(path, times_s), times_s, scan.end_s)


def twins() -> Iterator[tuple[str, edits.Twins[Image.Image], Sequence[str]]]:
    """A task, a video with its twin, and what each of them shows."""
    rng = np.random.default_rng(0)
    for row in (row for row in rows_of(DATA / "falls" / "labels.csv") if row["subject"] in PEOPLE):
        video, steps = DATA / "falls" / row["path"], steps_of(row)[:3]
        if row["label"] == "Fall":
            clip = key_frames(video)
            yield "fall, reversed", edits.reversal(clip.frames, clip.times_s), FALL
        if len({what for _, what in steps}) == len(steps) > 1:
            frames = [pictures(video, [(part.start_s + part.end_s) / 2]) for part, _ in steps]
            said = [what for _, what in steps]
            both = [f"the person is {' and then '.join(x)}" for x in (said, said[:1] + said[2:])]
            yield "step cut out", edits.cut_out(frames, 1, rng), both
    clips = [
        (DATA / "msrvtt" / r["path"], r["caption"])
        for r in rows_of(DATA / "msrvtt" / "captions.csv")
    ]
    for videos, said in (zip(*clips[n : n + 3], strict=True) for n in range(0, 60, 3)):
        both = [", then ".join(each) for each in (said, said[::2])]
        yield (
            "scene cut out",
            edits.cut_out([key_frames(v, 2).frames for v in videos], 1, rng),
            both,
        )
    for clip in map(key_frames, ucf("held_out")["CliffDiving"]):
        yield "dive, reversed", edits.reversal(clip.frames, clip.times_s), DIVE
    for start_s, _ in intervals(grouped("visits.csv")[ROOM]):
        times_s = [max(start_s - 1.5, 0), start_s + 2, start_s + 4]
        yield "arrival, reversed", edits.reversal(pictures(DATA / ROOM, times_s), times_s), ARRIVAL


def chooser(model: Model, video: Edit[Image.Image]) -> Callable[[str, Sequence[str]], str]:
    session = model.watch(Footage([*map(TimedImage, video.times_s, video.frames)], video.end_s))

    def choose(text: str, options: Sequence[str]) -> str:
        question = Question(id="", video=Path(), listed="", text=text, options=tuple(options))
        return options[question.letters.index(session.likeliest(question.prompt, question.letters))]

    return choose


def of_time(model: Model) -> Marks:
    """A question is right only if it is right for both twins."""
    marks, wordings = defaultdict(list), WORDINGS["happens"][:WORDINGS_A_VIDEO]
    for task, videos, both in twins():
        asked, right = [(text, both[:: (-1) ** n]) for n, text in enumerate(wordings)], []
        for video, answer in zip(videos, both, strict=True):
            choose = chooser(model, video)
            right.append([choose(*each) == answer for each in asked])
        marks[task].append(np.all(right, axis=0).tolist())
    return marks


def ordinary(model: Model) -> Marks:
    """Video-Bench's questions, Park et al.'s on verbs, and VITATECS's pairs of captions."""
    folder, asked = DATA / "msrvtt_more", defaultdict(list)
    for task, path in (
        ("Video-Bench", folder / "questions.csv"),
        ("verbs", DATA / "msrvtt" / "verbs.csv"),
    ):
        for each in read_questions(path):
            answer = each.options[each.letters.index(str(each.answer))]
            for turn in range(len(each.options)):  # so that a favoured letter gains nothing
                options = each.options[turn:] + each.options[:turn]
                asked[each.video].append((task, each.text, options, answer))
    for row, step in itertools.product(rows_of(folder / "pairs.csv"), (1, -1)):
        options = [row["caption"], row["counterfactual"]][::step]
        text = "Which sentence describes the video?"
        asked[folder / row["path"]].append(("VITATECS", text, options, row["caption"]))
    marks = defaultdict(list)
    for video in sorted(each for each in asked if each.parent != folder or is_tested(each)):
        choose, own = chooser(model, key_frames(video)), defaultdict(list)
        for task, text, options, answer in asked[video]:
            own[task].append(choose(text, options) == answer)
        for task, right in own.items():
            marks[task].append(right)
    return marks


def with_interval(marks: list[list[bool]]) -> str:
    """Per cent, with Wilson's 95% interval for as many independent trials as the videos equal."""
    right, counts = np.array([(sum(each), len(each)) for each in marks]).T
    share = right.sum() / counts.sum()
    variance = np.square(right - share * counts).sum() / counts.sum() ** 2
    trials = round(min(share * (1 - share) / variance, counts.sum())) if variance else len(marks)
    low, high = binomtest(round(share * trials), trials).proportion_ci(method="wilson")
    return f"{100 * share:.1f} ({100 * low:.0f}–{100 * high:.0f}) of {counts.sum()}"


def measured(name: str | None) -> Marks:
    if not (path := MADE / "tuning" / f"marks-{Path(name or 'untuned').name}.json").exists():
        model = load_model(name, positions=None if name else "1d", reuse=False, drop=False)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(of_time(model) | ordinary(model)))
    return json.loads(path.read_text())


def main() -> None:
    os.environ.setdefault("LONGWATCH_CACHE", str(ROOT / "build" / "cache"))
    runs = {
        name or "untuned": measured(name) for name in [None, *(sys.argv[1:] or ["time-adapter"])]
    }
    tasks = sorted(runs["untuned"])
    table(["model", *tasks], ([n, *(with_interval(m[t]) for t in tasks)] for n, m in runs.items()))


if __name__ == "__main__":
    main()
