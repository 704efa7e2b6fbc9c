"""The ablation table, on 30-minute videos of real clips, with real SmolVLM2-500M weights.

    python -m benchmarks.ablation

A quiet video is an empty room that gives way to a few clips of msrvtt/, and a busy one is clips
with no rest. A clip's first five seconds repeat for as long as it lasts. In a video's twin, every
two clips have swapped both their order and their lengths. No clip or wording here had a part in
choosing the adapter's recipe. It resumes; to measure afresh, delete build/ablation.
"""

import itertools
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import av
import numpy as np

import longwatch
from benchmarks.assembly import join
from benchmarks.footage import BACKGROUNDS, MADE, clip_frames, encode, still
from benchmarks.measure import ROOT, table
from benchmarks.search import msrvtt
from longwatch.learning.evaluation.question_sets import read_questions

PART_S, FPS, SIZE, PARTS = 5, 3, (640, 360), 360
MAX_TOKENS = 1024
# The clips in each pair of videos, their usual length in parts, and the room between them.
PAIRS = {"quiet-1": (8, 6, "room"), "busy-1": (30, 10, None)}
ORDER_QUESTIONS, LENGTH_QUESTIONS, OTHER_QUESTIONS = 16, 8, 4
# Model-written, without sight of the code or of the wordings that the adapter learnt from.
WORDINGS = json.loads(Path(__file__).with_name("unseen_wordings.json").read_text())
FOLDER = ROOT / "build" / "ablation"


def _part(name: str, pictures: Iterator[np.ndarray]) -> Path:
    path = MADE / "parts" / f"five-seconds-{name}"
    frames = (av.VideoFrame.from_ndarray(each) for each in itertools.islice(pictures, PART_S * FPS))
    return path if path.exists() else encode(path, frames, FPS, crf=20)


def _clip(name: str) -> Path:
    return _part(name, (np.array(f.to_image().resize(SIZE)) for f in clip_frames(f"msrvtt/{name}")))


def _rest(stage: str) -> Path:
    rng, empty = np.random.default_rng(0), np.array(still(*BACKGROUNDS[stage]).resize(SIZE))
    noisy = (empty + rng.normal(0, 2, (*SIZE[::-1], 1)) for _ in itertools.count())
    return _part(f"{stage}.mp4", (each.clip(0, 255).astype(np.uint8) for each in noisy))


def _pair(name: str, clips: Sequence[dict[str, str]], absent: list[str]) -> Iterator[dict]:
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
            is_opposite, captions = number % 4 == 3, [clips[n]["caption"] for n in pair]
            text = rng.choice(WORDINGS[kinds[is_opposite]])
            asked.append((task, text, captions[:: -1 if is_opposite else 1]))
    for twin, step in enumerate((1, -1)):
        lengths = np.round(usual * ratios**step).astype(int)
        shares = np.full(count + 1, 1 / (count + 1))
        rests = rng.multinomial(max(PARTS - lengths.sum(), 0), shares) * bool(stage)
        files = [_rest(stage)] * rests[0] if stage else []
        for clip, length, rest in zip(clips[::step], lengths[::step], rests[1:], strict=True):
            files += [_clip(clip["path"])] * length + (files[:1] * rest)
        video, kind = str(join(f"half-hour-{name}-{twin}", files)), name.split("-")[0]
        for number, (task, text, both) in enumerate(asked):
            options = both[:: 1 if number // 4 % 2 == number % 2 else -1]
            row = {"video": video, "question": text, "options": options, "task": f"{task}, {kind}"}
            row["twin"] = f"{name}-{number}" if task == "order" else ""
            yield row | {"answer": "AB"[options.index(both[twin])]}
        for number, clip in enumerate(clips[:: count // OTHER_QUESTIONS][:OTHER_QUESTIONS]):
            options = np.roll([clip["caption"], *absent[3 * number :][:3]], number).tolist()
            row = {"video": video, "question": "Which of these appears in the video?"}
            yield row | {"options": options, "answer": "ABCD"[number], "task": f"what, {kind}"}


def listed() -> Path:
    clips, rows = np.random.default_rng(8).permutation(msrvtt()).tolist(), []
    for name, (count, *_) in PAIRS.items():
        rows += _pair(name, clips[:count], [each["caption"] for each in clips[-12:]])
        clips = clips[count:]
    FOLDER.mkdir(parents=True, exist_ok=True)
    (path := FOLDER / "questions.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return path


def both_twins(row: str) -> list[str]:
    """For quiet and for busy footage."""
    lines = (json.loads(x) for path in (FOLDER / row).glob("*.jsonl") for x in path.open())
    replies = {line["key"]: line.get("text") for line in lines if "key" in line}
    marks: dict[str, dict[str, bool]] = defaultdict(lambda: defaultdict(lambda: True))
    for each in read_questions(FOLDER / "questions.jsonl"):
        marks[each.task][each.twin] &= replies[each.key] == each.answer
    return [f"{np.mean([*marks[f'order, {x}'].values()]):.0%}" for x in ("quiet", "busy")]


def main() -> None:
    result = longwatch.ablate(listed(), out=FOLDER, max_tokens=MAX_TOKENS)
    print(result.table.read_text())
    rows = [row for row in result.rows if row.by_task]
    table(
        ["frames", *rows[0].by_task, "both twins, quiet", "both twins, busy"],
        (
            [row.title, *(f"{x.accuracy:.0%}" for x in row.by_task.values()), *both_twins(row.name)]
            for row in rows
        ),
    )


if __name__ == "__main__":
    main()
