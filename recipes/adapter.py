"""Trains an adapter for the default model, and puts it in place of the one that ships.

    python -m recipes.adapter [--tokens all|pooled|connector] [--epochs N] [--out DIR]

It learns from development scenes only, and from two thirds of msrvtt_more/. The captions of those
are from MSR-VTT's annotators, and the falls' intervals are GMDCSA24's. The wordings below are
model-written.
"""

import argparse
import csv
import itertools
import shutil
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import av
from PIL import Image

import longwatch
from benchmarks.footage import DATA, MADE, encode
from benchmarks.labelled import UCF_ACTIONS, msrvtt_more, steps_of, ucf
from benchmarks.scoreboard.scenes import rows_of
from longwatch.llm.smolvlm.adapter import TIME_ADAPTER

OPTIONS = {"tokens": "all", "frames": 64, "views": 3, "epochs": 8, "batch_size": 3}
PEOPLE = ("1", "3")  # of the four in falls/

# What a clip shows, and what it would show backwards. Wordings at one place go together.
FALL = (
    "someone falls down|a man falls over|a person drops to the floor|falling",
    "someone gets up|a man stands back up|a person gets off the floor|getting up",
)
DIRECTED = {
    "CliffDiving": (
        "a diver jumps from a cliff into the water|someone dives down|a person goes into the sea",
        "a diver rises from the water to a cliff|someone flies up|a person comes out of the sea",
    ),
    "HighJump": (
        "an athlete runs up and jumps over a bar|someone jumps onto a mat|running, then jumping",
        "an athlete jumps off a mat and runs away|someone jumps off a mat|jumping, then running",
    ),
}
COMES = (
    "{0} comes into view|{0} appears|{0} enters|{0} arrives",
    "{0} goes out of view|{0} disappears|{0} leaves|{0} goes away",
)
# Development scenes that the model captions by itself.
SCENES = (
    "everyday/car_park.mp4", "everyday/cat.mp4", "everyday/dashcam.mp4", "everyday/doorbell.mp4",
    "everyday/left_bag.mp4", "fixed_camera/bgs_video02.avi", "crowds/tud-stadtmitte.mp4",
    "edited/bikes.mp4", "edited/big_buck_bunny_0_30.webm", "edited/lecture_4.mp4",
)  # fmt: skip
# A video, a time at which its stage is empty, a later or earlier one at which it is not, and what.
ARRIVALS = (
    ("everyday/sofa.mp4", 0, 5, "a person"),
    ("fixed_camera/car-detection.mp4", 3, 6.2, "a car"),
    ("fixed_camera/car-detection.mp4", 9, 6.2, "a car"),
    ("fixed_camera/car-detection.mp4", 13, 16.6, "traffic"),
    ("fixed_camera/car-detection.mp4", 19.5, 16.6, "traffic"),
    ("fixed_camera/car-detection.mp4", 24, 26.8, "a white car"),
    ("things/EnterExitCrossingPaths1front.mpg", 3, 9, "someone"),
    ("things/EnterExitCrossingPaths2front.mpg", 4, 11, "a man"),
    ("things/OneLeaveShop1front.mpg", 2, 6, "a shopper"),
    ("things/OneLeaveShop1front.mpg", 10, 6, "somebody"),
)


def _other_captions() -> dict[str, list[str]]:
    """MSR-VTT has twenty for each clip, and the sets of questions quote some."""
    found, folder = defaultdict(list), DATA / "msrvtt_more"
    for row in rows_of(folder / "pairs.csv"):
        found[row["path"]].append(row["caption"])
    for row in rows_of(folder / "verbs.csv"):
        found[row["video"]].append(row["options"].split("|")["ABCDE".index(row["answer"])])
    return found


def _stills() -> Iterator[Path]:
    """COCO's pictures, each as a video of one second."""
    with zipfile.ZipFile(DATA / "stills" / "coco.zip") as pictures:
        for name in (each for each in pictures.namelist() if each.endswith(".jpg")):
            if not (path := MADE / "tuning" / "stills" / f"{Path(name).stem}.mp4").exists():
                image = Image.open(pictures.open(name)).convert("RGB").resize((512, 384))
                encode(path, (av.VideoFrame.from_image(image) for _ in range(2)), 2, crf=18)
            yield path


def rows() -> Iterator[tuple[object, ...]]:
    """Each is a path, a start, an end, captions, and captions for playing it backwards."""
    others = _other_captions()
    for video, caption in msrvtt_more(tested=False):
        yield video, "", "", "|".join(dict.fromkeys([caption, *others[video.name]])), ""
    for video in (*_stills(), *(DATA / name for name in SCENES)):
        yield video, "", "", "", ""
    for action, clips in ucf("development").items():
        for video in itertools.islice(clips, 12 if action in DIRECTED else 5):
            yield video, "", "", *DIRECTED.get(action, (UCF_ACTIONS[action], ""))
    falls = [row for row in rows_of(DATA / "falls" / "labels.csv") if row["subject"] in PEOPLE]
    yield from ((DATA / "falls" / r["path"], "", "", *FALL) for r in falls if r["label"] == "Fall")
    for row in (row for row in falls if len(steps_of(row)) > 1):
        for interval, what in steps_of(row):
            yield DATA / "falls" / row["path"], *interval, f"someone is {what}|{what}", ""
    for name, empty_s, seen_s, what in ARRIVALS:
        captions = [each.format(what) for each in COMES][:: 1 if empty_s < seen_s else -1]
        yield DATA / name, min(empty_s, seen_s), max(empty_s, seen_s), *captions


def listing() -> Path:
    (path := MADE / "tuning" / "clips.csv").parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([("path", "start", "end", "caption", "backwards"), *rows()])
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, value in OPTIONS.items():
        parser.add_argument(f"--{name}", type=type(value), default=value)
    parser.add_argument("--out", type=Path, help="Keep it here, and leave what ships as it is.")
    options = vars(parser.parse_args())
    out = options.pop("out")
    run = longwatch.tune(listing(), out=(folder := out or MADE / "tuning" / "adapter"), **options)
    print(*run.warnings, *run.history, sep="\n")
    if not out:
        shutil.rmtree(TIME_ADAPTER)
        shutil.copytree(folder, TIME_ADAPTER, ignore=shutil.ignore_patterns("check*", "logs"))


if __name__ == "__main__":
    main()
