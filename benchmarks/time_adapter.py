"""What the time adapter gains and what it costs, on short clips that it never saw.

    python -m benchmarks.time_adapter

Each question is answered twice from one reading of the frames: by the untuned model, and as `ask`
does it, where the adapter's answer comes first. `benchmarks.ablation` has the long videos.
"""

import itertools
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from PIL import Image

import longwatch
from benchmarks.footage import DATA
from benchmarks.labelled import WORDINGS, is_tested, steps_of
from benchmarks.measure import ROOT, table
from benchmarks.scoreboard.scenes import rows_of
from benchmarks.tuning import key_frames, with_interval
from longwatch.asking.pictures import bounded
from longwatch.learning.evaluation.question import Question
from longwatch.learning.evaluation.question_sets import read_questions
from longwatch.learning.tuning.edits import Edit, reversal
from longwatch.llm import Footage, Model, TimedImage, load_model

PEOPLE = ("2", "4")  # of the four in falls/
FALL = ("a person collapses", "a person rises to their feet")
FRAMES, WORDINGS_A_VIDEO = 2, 2

Asked = tuple[str, Sequence[str], str]  # a question, its options and its answer
Item = tuple[str, list[tuple[Edit[Image.Image], list[Asked]]]]
"""A task, and a video with its questions. If it has a twin, both must be answered rightly."""


def _twins(task: str, videos: Sequence[Edit[Image.Image]], both: Sequence[str]) -> Item:
    asked = [(t, both[:: (-1) ** n]) for n, t in enumerate(WORDINGS["happens"][:WORDINGS_A_VIDEO])]
    return task, [(v, [(*q, a) for q in asked]) for v, a in zip(videos, both, strict=True)]


def _in_a_row(steps: Sequence[Sequence[Image.Image]]) -> Edit[Image.Image]:
    frames = [frame for step in steps for frame in step]
    return Edit(frames, [2.0 * n for n in range(len(frames))], 2.0 * len(frames))


def twins() -> Iterator[Item]:
    for row in (row for row in rows_of(DATA / "falls" / "labels.csv") if row["subject"] in PEOPLE):
        video, steps = DATA / "falls" / row["path"], steps_of(row)[:3]
        if row["label"] == "Fall":
            clip = key_frames(video, 3)
            yield _twins("a fall, reversed", reversal(clip.frames, clip.times_s), FALL)
        if len({what for _, what in steps}) == len(steps) > 1:
            times_s = [(part.start_s + part.end_s) / 2 for part, _ in steps]
            shown = [[bounded(each.image())] for each in longwatch.Video(video).frames_at(times_s)]
            said = [f"the person is {what}" for _, what in steps]
            both = [", then ".join(each) for each in (said, said[::2])]
            kept = shown[::2] + shown[::2][-1:]
            yield _twins("a step in one room, cut out", [*map(_in_a_row, (shown, kept))], both)
    rows = rows_of(DATA / "msrvtt" / "captions.csv")[:75]
    for some in (rows[n : n + 3] for n in range(0, len(rows), 3)):
        shown = [key_frames(DATA / "msrvtt" / row["path"], FRAMES).frames for row in some]
        said = [row["caption"] for row in some]
        for task, step in (("three scenes, one cut out", 2), ("three scenes, reversed", -1)):
            both = [", then ".join(each) for each in (said, said[::step])]
            yield _twins(task, [*map(_in_a_row, (shown, shown[::step]))], both)


def ordinary() -> Iterator[Item]:
    """Video-Bench's questions, Park et al.'s on verbs, and VITATECS's pairs of captions."""
    folder, asked = DATA / "msrvtt_more", defaultdict[tuple[Path, str], list[Asked]](list)
    sets = {"Video-Bench": folder / "questions.csv", "verbs": DATA / "msrvtt" / "verbs.csv"}
    for task, path in sets.items():
        for each in read_questions(path):
            answer = each.options[each.letters.index(str(each.answer))]
            asked[each.video, task].append((each.text, each.options, answer))
    for row, step in itertools.product(rows_of(folder / "pairs.csv"), (1, -1)):
        options = [row["caption"], row["counterfactual"]][::step]
        question = "Which sentence describes the video?", options, row["caption"]
        asked[folder / row["path"], "VITATECS"].append(question)
    for (video, task), own in asked.items():
        if video.parent != folder or is_tested(video):
            yield task, [(key_frames(video, FRAMES), own)]


def _marks(model: Model, video: Edit[Image.Image], asked: list[Asked]) -> Iterator[list[bool]]:
    """Whether the untuned model is right, whether `ask` is, and whether the adapter answered."""
    session = model.watch(Footage([*map(TimedImage, video.times_s, video.frames)], video.end_s))
    for text, options, answer in asked:
        each = Question(id="", video=Path(), listed="", text=text, options=tuple(options))
        untuned, timed = (
            session.likeliest(each.prompt, each.letters),
            session.answers_in_time(each.prompt),
        )
        is_timed, right = {*timed} == {*each.letters}, each.letters[options.index(answer)]
        yield [
            untuned == right,
            (max(timed, key=timed.get) if is_timed else untuned) == right,
            is_timed,
        ]


def main() -> None:
    os.environ.setdefault("LONGWATCH_CACHE", str(ROOT / "build" / "cache"))
    model, marks = load_model(reuse=False, drop=False), defaultdict(list)
    for task, videos in itertools.chain(twins(), ordinary()):
        marks[task].append(np.all([[*_marks(model, *each)] for each in videos], axis=0).T.tolist())
    table(
        ["task", "questions", "untuned", "with the adapter", "answered by the adapter"],
        (
            [task, sum(len(x[0]) for x in own), *map(with_interval, zip(*own, strict=True))]
            for task, own in marks.items()
        ),
    )


if __name__ == "__main__":
    main()
