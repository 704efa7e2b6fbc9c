"""Events that are taught from a few clips, and then looked for in other scenes.

    python -m benchmarks.events [falls] [fights] [actions] [reversal]

An event is found if a segment of `classify --timeline` has its name, and the other time is that of
scenes which have none. The spotter's settings were chosen on all the clips of falls/ and on the
development part of fight/, and then made stricter after a look at the other scenes' false alarms.
"""

import csv
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import av
import numpy as np

import longwatch
from benchmarks.footage import DATA, MADE, clip_frames, encode
from benchmarks.labelled import ucf
from benchmarks.measure import main, table
from benchmarks.scoreboard.scenes import SPLIT, rows_of
from longwatch.classifying.keyframes import embedder_of
from longwatch.events import motion
from longwatch.events.names import as_words
from longwatch.learning.training.clips import Clips
from longwatch.learning.training.examples import Example
from longwatch.models import EMBEDDING_MODEL
from longwatch.nn.architecture import Preprocessing
from longwatch.sampling import SamplingOptions
from longwatch.scanning import cached_scan

Part = tuple[Path, float | None]
"""A video, and the time at which the part of it that is used ends."""

OTHER_SCENES: list[Part] = [
    (DATA / "everyday/lab.mp4", None),
    (DATA / "everyday/lobby.mp4", None),
    (DATA / "everyday/standing_man.mp4", None),
    (DATA / "everyday/left_bag.mp4", None),
    (DATA / "things/pets.avi", 12),
]
TAUGHT_FIGHTS, TESTED_FIGHTS, TAUGHT_CALM, TESTED_CALM = 12, 24, 8, 12
SHOTS = 5


def fall_clips(label: str, people: str) -> list[Path]:
    rows = rows_of(DATA / "falls" / "labels.csv")
    return [
        DATA / "falls" / r["path"] for r in rows if r["label"] == label and r["subject"] in people
    ]


def fight_clips(label: str, split: str, count: int) -> list[dict[str, str]]:
    """From as many source videos as there are."""
    rows = rows_of(DATA / "fight" / "labels.csv")
    rows = [r for r in rows if r["label"] == label and SPLIT[f"fight/{r['path']}"] == split]
    turns = [sum(r["group"] == row["group"] for r in rows[:n]) for n, row in enumerate(rows)]
    return [row for _, row in sorted(zip(turns, rows, strict=True), key=lambda x: x[0])][:count]


Rows = Sequence[tuple[Path, str, str]]
"""A clip, its class and its group."""


def _listed(rows: Rows, name: str) -> Path:
    (folder := MADE / "events").mkdir(parents=True, exist_ok=True)
    with (path := folder / f"{name}.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("path", "label", "group"), *rows])
    return path


def _trained(name: str, rows: Rows, background: Rows = (), **options: Any) -> Path:
    ordinary = _listed(background, f"{name}-background") if background else None
    out = MADE / "events" / name
    return longwatch.train(_listed(rows, name), out=out, background=ordinary, **options).model


def _found(model: Path, videos: Sequence[Path]) -> str:
    found = [longwatch.classify(each, model=model, timeline=True).segments for each in videos]
    return f"{sum(map(bool, found))} of {len(found)}"


def _marked(model: Path, parts: Sequence[Part]) -> str:
    marked_s = whole_s = 0.0
    for video, end_s in parts:
        part = {"end": end_s} if end_s else {}
        segments = longwatch.classify(video, model=model, timeline=True, **part).segments
        marked_s += sum(each.end_s - each.start_s for each in segments)
        whole_s += cached_scan(longwatch.Video(video), SamplingOptions(**part)).duration_s
    return f"{marked_s / whole_s:.1%} of {whole_s:.0f} s"


def falls() -> None:
    """Two people teach, and the other two are tested, each way round."""

    def rows() -> Iterator[list[str]]:
        for taught, tested in (("13", "24"), ("24", "13")):
            clips = [(video, "fall", video.name[1]) for video in fall_clips("Fall", taught)]
            calm = [(video, "", video.name[1]) for video in fall_clips("ADL", taught)]
            for name, background in (("alone", []), ("with background", calm)):
                model = _trained(f"falls {taught} {name}", clips, background)
                yield [
                    f"{len(clips)} falls, {name}",
                    _found(model, fall_clips("Fall", tested)),
                    _marked(model, OTHER_SCENES),
                    _marked(model, [(video, None) for video in fall_clips("ADL", tested)]),
                ]

    table(["taught", "found", "other scenes marked", "their daily life marked"], rows())


def fights() -> None:
    def clips(label: str, split: str, count: int) -> Rows:
        chosen = fight_clips(label, split, count)
        return [(DATA / "fight" / row["path"], label, row["group"]) for row in chosen]

    def row(name: str, background: Rows) -> list[str]:
        model = _trained(f"fights {name}", clips("fight", "development", TAUGHT_FIGHTS), background)
        return [
            name,
            _found(model, [video for video, *_ in clips("fight", "held_out", TESTED_FIGHTS)]),
            _marked(model, OTHER_SCENES),
            _found(model, [video for video, *_ in clips("noFight", "held_out", TESTED_CALM)]),
        ]

    calm = clips("noFight", "development", TAUGHT_CALM)
    rows = row("alone", []), row("with background", calm)
    table(["taught", "found", "other scenes marked", "calm clips marked"], rows)


def _mean_embeddings(rows: Rows) -> np.ndarray:
    """Of the key frames that `quick` is shown."""
    settings = Preprocessing(antialias=True, key_frames=True, encoder=EMBEDDING_MODEL)
    clips = Clips(settings, 0, 32, "cpu")
    return np.array(
        [clips[Example(v)].frames[:, : -motion.CHANNELS, 0, 0].mean(0) for v, *_ in rows]
    )


def _probe(taught: Rows, tested: Rows) -> float:
    """A ridge classifier of the mean SigLIP embedding."""
    known, names = _mean_embeddings(taught), sorted({label for _, label, _ in taught})
    targets = np.array([[label == name for name in names] for _, label, _ in taught], float)
    centred = known - known.mean(0)
    weights = centred.T @ np.linalg.solve(centred @ centred.T + 0.01 * np.eye(len(known)), targets)
    return _share(((_mean_embeddings(tested) - known.mean(0)) @ weights).argmax(1), names, tested)


def _share(guesses: np.ndarray, names: Sequence[str], tested: Rows) -> float:
    return float(np.mean([names[n] == row[1] for n, row in zip(guesses, tested, strict=True)]))


def _top1(name: str, taught: Rows, tested: Rows, **options: Any) -> float:
    model = _trained(name, taught, spotter=False, validation_share=0.0, **options)
    return longwatch.evaluate(model, _listed(tested, f"{name}-tested"), views="1x1").top1


def actions() -> None:
    taught, tested = (
        [(video, name, video.name[:3]) for name, own in ucf(split).items() for video in own[:most]]
        for split, most in (("development", SHOTS), ("held_out", None))
    )
    top1, names = _top1("actions", taught, tested), [*ucf("held_out")]
    texts = embedder_of(EMBEDDING_MODEL, "cpu").texts(f"a photo of {as_words(n)}." for n in names)
    untrained = _share((_mean_embeddings(tested) @ texts.T).argmax(1), names, tested)
    row = [len(tested), *(f"{each:.1%}" for each in (top1, _probe(taught, tested), untrained))]
    table(["clips", "quick", "linear probe", "SigLIP with no training"], [row])


def reversal() -> None:
    """Bending down against straightening up: the first half of Weizmann's `bend`, both ways."""
    rows = []
    for subject in range(9):
        frames = list(clip_frames(f"weizmann/bend/subject{subject}.mp4"))
        for name, step in (("first", 1), ("second", -1)):
            if not (path := MADE / "events" / f"bend-{name}-{subject}.mp4").exists():
                half = [each.to_image() for each in frames[: len(frames) // 2]][::step]
                encode(path, map(av.VideoFrame.from_image, half), 25)
            rows.append((path, name, str(subject)))
    taught, tested = rows[:8], rows[8:]
    shares = [_top1(f"reversal {r}", taught, tested, recipe=r) for r in ("scratch", "quick")]
    row = [len(tested), *(f"{each:.0%}" for each in (*shares, _probe(taught, tested)))]
    table(["clips", "scratch (VideoMamba)", "quick", "linear probe"], [row])


if __name__ == "__main__":
    main([falls, fights, actions, reversal])
