"""What tuning teaches, from frames alone, on clips and wordings that it never saw.

    python -m benchmarks.tuning [--size 256M|500M] [--epochs N] [RUN...]

Each run is tuned if it has not been, and then measured. Both steps go on after an interruption.
"""

import argparse
import functools
import itertools
import json
import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.stats import binomtest

import longwatch
from benchmarks.footage import DATA, MADE
from benchmarks.labelled import is_tested
from benchmarks.measure import ROOT, table
from benchmarks.scoreboard.scenes import rows_of
from benchmarks.tracking import grouped, intervals
from longwatch.asking.pictures import bounded
from longwatch.learning.evaluation.question import Question
from longwatch.learning.evaluation.question_sets import read_questions
from longwatch.learning.tuning import edits
from longwatch.learning.tuning.edits import Edit
from longwatch.llm import Footage, TimedImage, load_model
from longwatch.llm.smolvlm.model import SmolVLM
from longwatch.sampling import SamplingOptions
from longwatch.scanning import cached_scan

# Positions, and then what is tuned. The first four are measured on uniform frames as well.
RUNS = {
    "1d": ("1d", None),
    "3d": ("3d", None),
    "1d-all": ("1d", "all"),
    "3d-all": ("3d", "all"),
    "3d-pooled": ("3d", "pooled"),
    "3d-connector": ("3d", "connector"),
}
MSRVTT = DATA / "msrvtt_more"
ROOM = "fixed_camera/one-by-one-person-detection.mp4"
VIDEOS, REVERSED = 25, 12  # pairs of twins, for order and for pauses; and for reversal
UNIFORM_VIDEOS = 13  # the first of those for order and for pauses

# None of these is in longwatch/learning/tuning/wordings.py.
ORDER = {
    "In this recording, which do we get to see sooner?": 1,
    "Pick the scene that precedes the other.": 1,
    "What occurs first in the footage?": 1,
    "Of these two, which turns up afterwards?": -1,
}
PAUSE = (
    "Nothing happens for a while, twice. Which pause was longer?",
    "Which of the two quiet spells went on for more time?",
)
REVERSAL = "Does this footage run forwards, or has it been reversed?"
FALL = (
    ("What does the person do?", ["collapses", "rises to their feet"]),
    ("Which of these do we witness?", ["a fall to the ground", "a person picking themselves up"]),
)
ARRIVAL = (
    ("What takes place in this room?", ["a visitor walks in", "a visitor walks out"]),
    ("What does the person do?", ["comes in", "departs"]),
)

Marks = dict[str, list[list[bool]]]
"""For each task, the marks of each video. The questions about one video are not independent."""


@dataclass(frozen=True)
class Twins:
    """Each question comes with the answer for the video and then the answer for its twin."""

    task: str
    videos: edits.Twins[Image.Image]
    questions: Sequence[tuple[str, Sequence[str]]]


def training_folder() -> Path:
    """Two thirds of msrvtt_more/, and the clips of two of the four people in falls/."""
    videos = [video for video in MSRVTT.glob("*.mp4") if not is_tested(video)]
    (folder := MADE / "tuning" / "clips").mkdir(parents=True, exist_ok=True)
    for video in [*videos, *(DATA / "falls").glob("*/s[13]_*.mp4")]:
        if not (link := folder / f"{video.parent.name}-{video.name}").exists():
            link.symlink_to(video)
    return folder


@functools.cache
def key_frames(path: Path, count: int = 4) -> Edit[Image.Image]:
    scan = cached_scan(video := longwatch.Video(path), SamplingOptions())
    times_s = [frame.time_s for frame in scan.key_frames(count)]
    return Edit([bounded(frame.image()) for frame in video.frames_at(times_s)], times_s, scan.end_s)


def twins() -> Iterator[Twins]:
    rng, rows = np.random.default_rng(17), rows_of(MSRVTT / "captions.csv")
    clips = [row for row in rows if is_tested(Path(row["path"]))]

    def frames(number: int) -> Edit[Image.Image]:
        return key_frames(MSRVTT / clips[number]["path"])

    for _ in range(VIDEOS):
        chosen: list[int] = []
        while not 8 <= sum(len(frames(number).frames) for number in chosen) <= 16:
            chosen = rng.choice(len(clips), rng.integers(3, 6), replace=False).tolist()
        questions = []
        for text, step in ORDER.items():
            pair = sorted(rng.choice(len(chosen), 2, replace=False))
            questions.append((text, [clips[chosen[n]]["caption"] for n in pair][::step]))
        yield Twins("order", edits.reordered([frames(n).frames for n in chosen], rng), questions)

        events = [frames(number).frames[:3] for number in chosen[:3]]
        questions = [(text, ["the first one", "the second one"]) for text in PAUSE]
        yield Twins("pause", edits.stretched(events, rng), questions)

    questions = [(REVERSAL, ["it runs forwards", "it has been reversed"])]
    for clip in map(frames, range(REVERSED)):
        if len(clip.frames) > 1:
            yield Twins("reverse", edits.reversal(clip.frames, clip.times_s), questions)
    for clip in map(key_frames, sorted((DATA / "falls" / "Fall").glob("s[24]_*.mp4"))):
        yield Twins("fall", edits.reversal(clip.frames, clip.times_s), FALL)
    for start_s, _ in intervals(grouped("visits.csv")[ROOM]):
        times_s = [max(start_s - 1.5, 0), start_s + 2, start_s + 4]
        images = [bounded(f.image()) for f in longwatch.Video(DATA / ROOM).frames_at(times_s)]
        yield Twins("arrival", edits.reversal(images, times_s), ARRIVAL)


def chooser(model: SmolVLM, video: Edit[Image.Image]) -> Callable[[str, Sequence[str]], str]:
    session = model.watch(Footage([*map(TimedImage, video.times_s, video.frames)], video.end_s))

    def choose(text: str, options: Sequence[str]) -> str:
        question = Question(id="", video=Path(), listed="", text=text, options=tuple(options))
        return options[question.letters.index(session.likeliest(question.prompt, question.letters))]

    return choose


def of_time(model: SmolVLM, uniform: bool) -> Marks:
    """A question is right only if it is right for both twins. No pause is written in the text."""
    marks, rng = defaultdict(list), np.random.default_rng(0)
    for each in itertools.islice(twins(), 2 * UNIFORM_VIDEOS if uniform else None):
        model.stamps, right = each.task != "pause", []
        steps = rng.choice([1, -1], len(each.questions))
        for number, video in enumerate(each.videos):
            choose = chooser(model, video.uniform(len(video.frames)) if uniform else video)
            asked = zip(each.questions, steps, strict=True)
            right.append([choose(text, both[::s]) == both[number] for (text, both), s in asked])
        marks[each.task].append(np.all(right, axis=0).tolist())
    model.stamps = True
    return marks


def ordinary(model: SmolVLM) -> Marks:
    """Video-Bench's questions and VITATECS's pairs, on the clips that were kept out of training."""
    folder, asked = MSRVTT, defaultdict(list)
    for each in read_questions(folder / "questions.csv"):
        answer = each.options[each.letters.index(str(each.answer))]
        asked[each.video].append(("questions", each.text, each.options, answer))
    for row in rows_of(folder / "pairs.csv"):
        for step in (1, -1):
            options = [row["caption"], row["counterfactual"]][::step]
            text = "Which sentence describes the video?"
            asked[folder / row["path"]].append(("pairs", text, options, row["caption"]))
    marks = defaultdict(list)
    for video in sorted(filter(is_tested, asked)):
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
    return f"{100 * share:.0f} ({100 * low:.0f}–{100 * high:.0f})"


def measured(name: str, size: str, epochs: int) -> Iterator[list[object]]:
    base, folder = f"HuggingFaceTB/SmolVLM2-{size}-Video-Instruct", MADE / "tuning" / size / name
    (positions, tokens), source = RUNS[name], base
    folder.mkdir(parents=True, exist_ok=True)
    if tokens and not (folder / "longwatch.json").exists():
        options = {"positions": positions, "tokens": tokens, "epochs": epochs}
        longwatch.tune(training_folder(), out=folder, model=base, **options)
    source = str(folder) if tokens else base
    for frames in ("adaptive", "uniform")[: 2 if list(RUNS).index(name) < 4 else 1]:
        if not (path := folder / f"marks-{frames}.json").exists():
            model = load_model(source, positions=positions, reuse=False, drop=False, int8=False)
            marks = of_time(model, frames == "uniform")
            path.write_text(json.dumps(marks | (ordinary(model) if frames == "adaptive" else {})))
        marks = json.loads(path.read_text())
        yield [name, frames, *(with_interval(marks[t]) if t in marks else "" for t in TASKS)]


TASKS = ("order", "pause", "fall", "arrival", "reverse", "questions", "pairs")


def main() -> None:
    os.environ.setdefault("LONGWATCH_CACHE", str(ROOT / "build" / "cache"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="*", metavar="RUN", help=", ".join(RUNS))
    parser.add_argument("--size", choices=("256M", "500M"), default="500M")
    parser.add_argument("--epochs", type=int, default=4)
    given = parser.parse_args()
    rows = (row for name in given.runs or RUNS for row in measured(name, given.size, given.epochs))
    table(["run", "frames", *TASKS], rows)


if __name__ == "__main__":
    main()
