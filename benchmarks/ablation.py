"""The ablation table, on 30-minute videos of real clips, with real SmolVLM2-500M weights.

    python -m benchmarks.ablation [--development] [--model ADAPTER] [--pairs N]

A quiet video is an empty room that gives way to a few clips of msrvtt/, and a busy one is clips
with no rest. A clip's first five seconds repeat for as long as it lasts. In a video's twin, every
two clips have swapped both their order and their lengths. No clip or wording here had a part in
choosing the adapter's recipe: `--development` has others for that. It resumes; to measure
afresh, delete build/ablation.
"""

import argparse
import itertools
import json
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import av
import numpy as np

import longwatch
from benchmarks.assembly import join
from benchmarks.footage import BACKGROUNDS, DATA, MADE, clip_frames, encode, still
from benchmarks.labelled import WORDINGS, msrvtt_more
from benchmarks.measure import ROOT, table
from benchmarks.scoreboard.scenes import rows_of
from longwatch.learning.evaluation.question_sets import read_questions
from longwatch.llm import load_model

PART_S, FPS, SIZE, PARTS = 5, 3, (640, 360), 360
KEY_FRAMES = 88  # all that the context holds, as for the fixed rates
# The clips in each pair of videos, their usual length in parts, and the room between them.
PAIRS = {
    "quiet-1": (8, 6, "room"),
    "busy-1": (30, 10, None),
    "quiet-2": (8, 6, "street"),
    "busy-2": (30, 10, None),
    "quiet-3": (6, 6, "table"),
}
ORDER_QUESTIONS, LENGTH_QUESTIONS, OTHER_QUESTIONS = 28, 12, 4
DEVELOPMENT_WORDINGS = {
    "earlier": ["In this recording, which do we get to see sooner?", "Pick the one that is first."],
    "later": ["Of these two, which turns up afterwards?", "Which was filmed at a later moment?"],
    "longer": ["Which of the two spells went on for more time?", "Which do we watch for longest?"],
    "shorter": ["Which is visible for the lesser time?", "Pick the scene that is briefer."],
}
FOLDER = ROOT / "build" / "ablation"


def _part(name: str, pictures: Iterator[np.ndarray]) -> Path:
    path = MADE / "parts" / f"five-seconds-{name}"
    frames = (av.VideoFrame.from_ndarray(each) for each in itertools.islice(pictures, PART_S * FPS))
    return path if path.exists() else encode(path, frames, FPS, crf=20)


def _clip(path: Path) -> Path:
    frames = itertools.cycle(clip_frames(str(path.relative_to(DATA))))
    return _part(path.name, (np.array(each.to_image().resize(SIZE)) for each in frames))


def _rest(stage: str) -> Path:
    rng, empty = np.random.default_rng(0), np.array(still(*BACKGROUNDS[stage]).resize(SIZE))
    noisy = (empty + rng.normal(0, 2, (*SIZE[::-1], 1)) for _ in itertools.count())
    return _part(f"{stage}.mp4", (each.clip(0, 255).astype(np.uint8) for each in noisy))


def _pair(
    name: str, clips: Sequence[tuple[Path, str]], absent: list[str], is_development: bool
) -> Iterator[dict]:
    wordings = DEVELOPMENT_WORDINGS if is_development else WORDINGS
    (count, usual, stage), rng = PAIRS[name], np.random.default_rng(list(name.encode()))
    ratios = 3 ** rng.permutation(np.linspace(-1, 1, count))
    pairs = rng.permutation([*itertools.permutations(range(count), 2)]).tolist()
    unequal = [(a, b) for a, b in pairs[::-1] if ratios[a] > 2 * ratios[b]]
    asked = []  # a task, a question, and its answer and the twin's
    for task, kinds, chosen in (
        ("order", ("earlier", "later"), [(a, b) for a, b in pairs if a < b][:ORDER_QUESTIONS]),
        ("length", ("longer", "shorter"), unequal[:LENGTH_QUESTIONS]),
    ):
        for number, pair in enumerate(chosen):
            is_opposite, captions = number % 4 == 3, [clips[n][1] for n in pair]
            text = rng.choice(wordings[kinds[is_opposite]])
            asked.append((task, text, captions[:: -1 if is_opposite else 1]))
    for twin, step in enumerate((1, -1)):
        lengths = np.round(usual * ratios**step).astype(int)
        shares = np.full(count + 1, 1 / (count + 1))
        rests = rng.multinomial(max(PARTS - lengths.sum(), 0), shares) * bool(stage)
        files = [_rest(stage)] * rests[0] if stage else []
        for clip, length, rest in zip(clips[::step], lengths[::step], rests[1:], strict=True):
            files += [_clip(clip[0])] * length + (files[:1] * rest)
        joined = join(f"half-hour-{'development-' * is_development}{name}-{twin}", files)
        video = os.path.relpath(joined, FOLDER)
        kind = name.split("-")[0]
        for number, (task, text, both) in enumerate(asked):
            options = both[:: 1 if number // 4 % 2 == number % 2 else -1]
            row = {"video": video, "question": text, "options": options, "task": f"{task}, {kind}"}
            row["twin"] = f"{name}-{number}" if task == "order" else ""
            yield row | {"answer": "AB"[options.index(both[twin])]}
        for number, clip in enumerate(clips[:: count // OTHER_QUESTIONS][:OTHER_QUESTIONS]):
            options = np.roll([clip[1], *absent[3 * number :][:3]], number).tolist()
            row = {"video": video, "question": "Which of these appears in the video?"}
            yield row | {"options": options, "answer": "ABCD"[number], "task": f"what, {kind}"}


def listed(is_development: bool, pairs: int) -> Path:
    rows = rows_of(DATA / "msrvtt" / "captions.csv")
    clips = [(DATA / "msrvtt" / row["path"], row["caption"]) for row in rows]
    clips = msrvtt_more(tested=True) if is_development else clips
    clips = [clips[n] for n in np.random.default_rng(8).permutation(len(clips))]
    asked, absent = [], [caption for _, caption in clips[-12:]]
    for name, (count, *_) in list(PAIRS.items())[: min(pairs, 3) if is_development else pairs]:
        asked += _pair(name, clips[:count], absent, is_development)
        clips = clips[count:]
    FOLDER.mkdir(parents=True, exist_ok=True)
    path = FOLDER / f"{'development' if is_development else 'questions'}.jsonl"
    path.write_text("\n".join(map(json.dumps, asked)))
    return path


def both_twins(questions: Path, folder: Path) -> list[str]:
    """For quiet and for busy footage."""
    lines = (json.loads(x) for path in folder.glob("*.jsonl") for x in path.open())
    replies = {line["key"]: line.get("text") for line in lines if "key" in line}
    marks: dict[str, dict[str, bool]] = defaultdict(lambda: defaultdict(lambda: True))
    for each in read_questions(questions):
        marks[each.task][each.twin] &= replies[each.key] == each.answer
    return [f"{np.mean([*marks[f'order, {x}'].values()]):.0%}" for x in ("quiet", "busy")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--development", action="store_true")
    parser.add_argument("--model", default="time-adapter")
    parser.add_argument("--pairs", type=int, default=2, help="up to 5, or 3 for development")
    given = parser.parse_args()
    questions = listed(given.development, given.pairs)
    out = FOLDER / f"{questions.stem}-{Path(given.model).name}"
    tokens = KEY_FRAMES * load_model(given.model).tokens_per_picture
    result = longwatch.ablate(questions, out=out, model=given.model, max_tokens=tokens)
    print(result.table.read_text())
    rows = [row for row in result.rows if row.by_task]
    table(
        ["frames", *rows[0].by_task, "both twins, quiet", "both twins, busy"],
        (
            [
                row.title,
                *(f"{x.accuracy:.0%}" for x in row.by_task.values()),
                *both_twins(questions, out / row.name),
            ]
            for row in rows
        ),
    )


if __name__ == "__main__":
    main()
