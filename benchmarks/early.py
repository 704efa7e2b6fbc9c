"""Whether an answer that stops the scan is the one that the whole video gives.

python -m benchmarks.early [development] [held_out]
"""

import os
import sys
import tempfile
from collections import Counter
from pathlib import Path

import longwatch
from benchmarks.footage import DATA, MADE
from benchmarks.measure import main, run, table
from benchmarks.scoreboard.scenes import SPLIT
from longwatch.asking.opening import Opening
from longwatch.llm import load_model

QUESTIONS = (
    "Is there anybody?",
    "Does anyone walk past?",
    "Does someone come in?",
    "Does a person leave?",
    "Does anybody go to the left?",
    "Does a car drive by?",
    "How many people come in the first 30 seconds?",
    "How many cars pass before 0:30?",
)
# A clip's first 20 s, its last picture for 30 s, and then all that backwards.
_WITH_A_LULL = "trim=0:20,fps=10,scale=-2:360,tpad=stop_mode=clone:stop_duration=30,split[a][b];"
_WITH_A_LULL += "[b]reverse[c];[a][c]concat"


def with_a_lull(clip: str) -> Path:
    if not (path := MADE / f"lull-{Path(clip).stem}.mp4").exists():
        run(["ffmpeg", "-i", DATA / clip, "-filter_complex", _WITH_A_LULL, "-an", path])
    return path


def _compared(video: Path) -> Counter[str]:
    early, options = {}, {"model": load_model()}
    for question in QUESTIONS:
        with tempfile.TemporaryDirectory() as os.environ["LONGWATCH_CACHE"]:
            if answer := Opening(video, options).answer_while_scanning(question):
                early[question] = answer
    counts = Counter(asked=len(QUESTIONS), early=len(early))
    with tempfile.TemporaryDirectory() as os.environ["LONGWATCH_CACHE"]:
        for question, answer in early.items():
            longwatch.track(video)
            whole = longwatch.ask(video, question, **options)
            is_count = answer.plan.kind == "count"
            is_same = whole.found and (not is_count or len(whole.tracks) == len(answer.tracks))
            counts["same" if is_same else "other" if whole.sure else "unsure"] += 1
            if not is_same:
                print(video.name, question, answer.answer, whole.answer, sep="\n", file=sys.stderr)
    return counts


def _of_split(split: str) -> None:
    folders = ("everyday/", "fixed_camera/", "things/")
    clips = [clip for clip, own in SPLIT.items() if own == split and clip.startswith(folders)]
    counts = sum(map(_compared, map(with_a_lull, clips)), Counter[str]())
    table(
        [f"{split} clips", "questions", "stopped early", "whole: the same", "not sure", "another"],
        [[len(clips), *(counts[name] for name in ("asked", "early", "same", "unsure", "other"))]],
    )


def development() -> None:
    _of_split("development")


def held_out() -> None:
    _of_split("held_out")


if __name__ == "__main__":
    main([development, held_out])
