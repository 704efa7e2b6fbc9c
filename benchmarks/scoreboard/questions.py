"""The sets of questions.

`worded` was written and labelled by models that saw the footage, but neither the code nor its
answers. `earlier` is model-labelled too, and the planner and the checks were tuned on it. The rest
are made from the public labels of their data.
"""

import io
import random
import zipfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import av
from PIL import Image

from benchmarks.footage import DATA, MADE, encode
from benchmarks.scoreboard.boxes import PUBLIC, read_boxes
from benchmarks.scoreboard.scenes import HERE, SCENE, SPLIT, rows_of
from longwatch.common.times import format_time
from longwatch.learning.evaluation.question_sets import read_questions

_CLIPS = 20  # from each collection, for each split. Each costs about half a minute of one core.
_ACTIONS = {
    "Biking": "ride a bicycle",
    "CliffDiving": "dive from a height",
    "Drumming": "play the drums",
    "Haircut": "get a haircut",
    "HandstandWalking": "walk on their hands",
    "HighJump": "jump over a bar",
    "JumpingJack": "do jumping jacks",
    "Mixing": "stir something in a bowl",
    "Skiing": "ski",
    "SumoWrestling": "wrestle",
}


@dataclass(frozen=True)
class Question:
    """`marking.py` explains `type`, `truth` and `wrong`. If it `follows`, the last turn counts."""

    video: str
    question: str
    type: str
    truth: str
    topic: str
    wrong: str = ""
    follows: bool = False
    in_full: str = ""  # a follow-up, worded to stand alone

    @property
    def path(self) -> Path:
        return (DATA if self.video in SCENE else MADE) / self.video

    @property
    def scene(self) -> str:
        return SCENE.get(self.video, self.video)


def _written(*paths: Path) -> Callable[[str], Iterator[Question]]:
    def questions(split: str) -> Iterator[Question]:
        for row in (row for path in paths for row in rows_of(path)):
            if SPLIT[row["video"]] == split:
                yield Question(**row | {"follows": row["follows"] == "1"})

    return questions


def _actions(split: str) -> Iterator[Question]:
    """UCF101: each clip is asked about its own action, and about another."""
    rng, by_action = random.Random(0), defaultdict(dict)
    for row in rows_of(DATA / "ucf" / "labels.csv"):
        if SPLIT[video := f"ucf/{row['path']}"] == split:
            by_action[row["label"]][row["group"]] = video
    for action, by_group in sorted(by_action.items()):
        for video in rng.sample(sorted(by_group.values()), _CLIPS // len(_ACTIONS)):
            other = rng.choice(sorted(_ACTIONS.keys() - {action}))
            yield Question(video, f"Does anyone {_ACTIONS[action]}?", "yesno", "yes", "action")
            yield Question(video, f"Does anyone {_ACTIONS[other]}?", "yesno", "no", "absent")


def _verbs(split: str) -> Iterator[Question]:
    """Park et al.: which of five captions fits, where two differ only in a verb."""
    folder = "msrvtt" if split == "held_out" else "msrvtt_more"
    every = read_questions(DATA / folder / "verbs.csv")
    own = [each for each in every if SPLIT[f"{folder}/{each.listed}"] == split]
    for each in random.Random(0).sample(own, _CLIPS):
        yield Question(f"{folder}/{each.listed}", each.prompt, "letter", each.answer, "action")


def _objects(split: str) -> Iterator[Question]:
    """COCO: a thing that is in the picture, and the absent one that most often goes with them."""
    if SPLIT["stills/coco.zip"] != split:
        return
    rng, labels = random.Random(0), defaultdict(set)
    for row in rows_of(DATA / "stills" / "coco.csv"):
        labels[row["image"]].add(row["label"])
    for name in rng.sample(sorted(labels), _CLIPS):
        there, video = labels[name], f"coco/{Path(name).stem}.mp4"
        likely = Counter(n for own in labels.values() if own & there for n in sorted(own - there))
        if not (MADE / video).exists():
            with zipfile.ZipFile(DATA / "stills" / "coco.zip") as pictures:
                picture = Image.open(io.BytesIO(pictures.read(name))).convert("RGB")
            picture = picture.crop((0, 0, picture.width // 2 * 2, picture.height // 2 * 2))
            encode(MADE / video, (av.VideoFrame.from_image(picture) for _ in range(5)), 5, crf=18)
        present = rng.choice(sorted(there))
        yield Question(video, f"Can you see any {present}?", "yesno", "yes", "thing")
        for absent, _ in likely.most_common(1):
            yield Question(video, f"Can you see any {absent}?", "yesno", "no", "absent")


def _counts(split: str) -> Iterator[Question]:
    """People in view. A count from within half a second is right, and so is one a tenth off."""
    mall = rows_of(DATA / "crowds" / "mall_counts.csv")
    counts = {"crowds/mall.mp4": {float(row["time_s"]): int(row["people"]) for row in mall}}
    for video in PUBLIC:
        counts[video] = {time_s: len(own) for time_s, own in read_boxes(video).things.items()}
    for video, by_time in counts.items():
        for quarter in (1, 2, 3) if SPLIT[video] == split else ():
            at_s = round(max(by_time) * quarter / 4)
            near = [count for time_s, count in by_time.items() if abs(time_s - at_s) <= 0.5]
            truth = f"{min(near) - min(near) // 10}-{max(near) + max(near) // 10}"
            question = f"How many people are in view at {format_time(at_s, 0)}?"
            yield Question(video, question, "count", truth, "count")


def _falls(split: str) -> Iterator[Question]:
    for row in rows_of(DATA / "falls" / "labels.csv"):
        if SPLIT[video := f"falls/{row['path']}"] == split:
            truth, topic = ("yes", "action") if row["label"] == "Fall" else ("no", "absent")
            yield Question(video, "Did anyone fall?", "yesno", truth, topic)


SETS = {
    "worded": _written(*sorted(HERE.glob("questions/*.csv"))),
    "actions": _actions,
    "verbs": _verbs,
    "objects": _objects,
    "counts": _counts,
    "falls": _falls,
    "earlier": _written(HERE / "earlier_questions.csv"),
}
DEFAULT_SETS = [name for name in SETS if name != "earlier"]
