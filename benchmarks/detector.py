"""Cheaper looks: `python -m benchmarks.detector [accuracy] [speed]`, on the development scenes."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from tempfile import TemporaryDirectory
from unittest import mock

import numpy as np
import torch

from benchmarks.measure import best_seconds, main, table
from benchmarks.scoreboard.boxes import MODEL_LABELLED, PUBLIC, idf1, read_boxes
from benchmarks.scoreboard.scenes import SPLIT
from benchmarks.scoreboard.tracks import by_longwatch
from longwatch.models import DETECTOR
from longwatch.models.detector import Detector

VARIANTS = {  # whether it is in floats, the decoder's layers, and the picture's size
    "int8, which ships": (False, 6, (480, 640)),
    "int8, 3 decoder layers": (False, 3, (480, 640)),
    "int8, 480 × 360": (False, 6, (360, 480)),
    "floats": (True, 6, (480, 640)),
}


def detector_of(exact: bool, layers: int) -> Detector:
    detector = Detector(DETECTOR, "cpu", exact)
    weights = detector._detr._weights
    dropped = tuple(f"model.decoder.layers.{number}." for number in range(layers, 6))
    weights._tensors = {k: v for k, v in weights._tensors.items() if not k.startswith(dropped)}
    return detector


@contextmanager
def using(exact: bool, layers: int, size: tuple[int, int]) -> Iterator[None]:
    detector = detector_of(exact, layers)
    with (
        TemporaryDirectory() as cache,
        mock.patch.dict("os.environ", LONGWATCH_CACHE=cache),
        mock.patch("longwatch.library.ingest.tracks.load", return_value=detector),
        mock.patch("longwatch.tracking.chains.looks._DETECTOR_PIXELS", np.prod(size)),
    ):
        yield


def accuracy() -> None:
    videos = [each for each in (*PUBLIC, *MODEL_LABELLED) if SPLIT[each] == "development"]

    def row(name: str) -> list[str]:
        with using(*VARIANTS[name]):
            scores = [idf1(read_boxes(video), by_longwatch(video))[0] for video in videos]
        return [name, *(f"{each:.2f}" for each in (np.mean(scores), *scores))]

    table(["detector", "mean IDF1", *(v.rpartition("/")[2] for v in videos)], map(row, VARIANTS))


@torch.inference_mode()
def speed() -> None:
    jobs = {
        name: partial(detector_of(exact, layers)._detr, torch.randn(*size, 3))
        for name, (exact, layers, size) in VARIANTS.items()
    }
    best = best_seconds(jobs, 6)
    rows = ([name, f"{s:.2f}", f"{best['floats'] / s:.1f}"] for name, s in best.items())
    table(["detector", "a look, s", "× faster than floats"], rows)


if __name__ == "__main__":
    main([accuracy, speed])
