"""`classify` and `embed`."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

import numpy as np
import torch

from longwatch.classifying import explain as explaining
from longwatch.classifying.labels import read_labels
from longwatch.classifying.reader import ViewReader, inference_model
from longwatch.classifying.views import crops
from longwatch.common.files import AnyPath
from longwatch.common.progress import Progress, silent
from longwatch.errors import ModelError, OptionError
from longwatch.events.moments import Moments, moments_in
from longwatch.events.spotter import FILE, Spotter
from longwatch.events.windows import merge
from longwatch.nn import VideoModel
from longwatch.options import ClassifyKeywords, EmbedKeywords
from longwatch.video.container import check_file

NONE = "none of these"

_NO_SPOTTER = (
    "This model has no spotter, so it gives every window one of its classes, whatever that shows. "
    "`train` makes one with its default recipe, or with --set spotter=true."
)


@dataclass(frozen=True)
class Label:
    label: str
    probability: float
    index: int


@dataclass(frozen=True)
class Segment:
    start_s: float
    end_s: float
    label: str
    probability: float


@dataclass(frozen=True)
class Classification:
    """`labels` is best first. A timeline fills `segments`.

    If the model has a spotter, one label is "none of these", and such times have no segment.
    """

    labels: list[Label]
    segments: list[Segment]
    warnings: list[str]


@torch.no_grad()
def classify(
    video: AnyPath,
    *,
    model: AnyPath | VideoModel,
    labels: AnyPath | Sequence[str] | None = None,
    top: int = 5,
    timeline: bool = False,
    window_s: float = 4.0,
    explain: AnyPath | None = None,
    device: str | None = None,
    progress: Progress = silent,
    **options: Unpack[ClassifyKeywords],
) -> Classification:
    """Label a video, averaging the softmax over several views of it.

    Args:
        labels: the class names, or a file of them, if the checkpoint has none.
        timeline: label each window of `window_s` in which something happens.
        explain: a PNG to draw Δ per patch in, for the view that the best label scores highest on.
        options: as for `embed`; with `timeline`, those of `sample` too.
    """
    if top < 1 or not 0.1 <= window_s <= 3600:
        raise OptionError("--top must be at least 1, and --window from 0.1 to 3600 seconds.")
    if explain is not None and not Path(explain).parent.is_dir():
        raise OptionError(f"Cannot write {explain}: its folder does not exist.")
    check_file(Path(video))  # before a model is downloaded
    reader = ViewReader(video, inference_model(model, device), options, progress, timeline)
    names, warnings = class_names(reader.model, labels)
    shape = reader.model.architecture
    if explain is not None and (shape.attends or shape.features):
        raise OptionError(
            "--explain draws the scan of a VideoMamba over pixels, and this is not one."
        )

    spotter, subjects = None if labels else _spotter_of(model), list[Moments]()
    if spotter:
        seen = spotter.labels, spotter.encoder, device, progress
        subjects = moments_in(reader.video, reader.sampling, *seen)
    if spotter and timeline and explain is None:
        return _spotted(spotter, subjects, top, reader.video.warnings)
    if timeline and not spotter:
        warnings.append(_NO_SPOTTER)

    windows, times = reader.windows(window_s) if timeline else ([], reader.whole_video())
    logits = reader.model.head(reader.features(times))  # [temporal views, crops, classes]
    by_view = logits.float().softmax(-1).mean(1).cpu().numpy()
    overall = by_view.mean(0)
    if explain is not None:
        shown_s = times[int(by_view[:, overall.argmax()].argmax())]
        centre = crops(next(reader.clips([shown_s])), 1)[0]
        explaining.draw(reader.model, centre, shown_s, Path(explain))

    if spotter and timeline:
        return _spotted(spotter, subjects, top, reader.video.warnings)
    segments = []
    if windows:
        by_window = by_view.reshape(len(windows), -1, len(names)).mean(1)
        for (start_s, end_s), index, probability in merge(windows, by_window):
            segments.append(Segment(round(start_s, 3), round(end_s, 3), names[index], probability))
    if spotter:
        overall = overall * spotter.plausible(subjects)
        names, overall = [*names, NONE], np.append(overall, max(1 - overall.sum(), 0))
    return Classification(_best(names, overall, top), segments, reader.video.warnings + warnings)


def _spotter_of(model: AnyPath | VideoModel) -> Spotter | None:
    folder = None if isinstance(model, VideoModel) else Path(model).expanduser()
    return Spotter.load(folder) if folder and (folder / FILE).exists() else None


def _spotted(
    spotter: Spotter, subjects: Sequence[Moments], top: int, warnings: list[str]
) -> Classification:
    events, names = spotter.events(subjects), [*spotter.recalls]
    best = [max((e.probability for e in events if e.name == n), default=0.0) for n in names]
    segments = [Segment(e.start_s, e.end_s, e.name, e.probability) for e in events]
    return Classification(_best([*names, NONE], [*best, 1 - max(best)], top), segments, warnings)


def _best(names: Sequence[str], probabilities: Iterable[float], top: int) -> list[Label]:
    labels = (
        Label(name, float(p), n)
        for n, (name, p) in enumerate(zip(names, probabilities, strict=True))
    )
    return sorted(labels, key=lambda each: -each.probability)[:top]


@dataclass(frozen=True)
class Embedding:
    vector: np.ndarray
    warnings: list[str]


@torch.no_grad()
def embed(
    video: AnyPath,
    *,
    model: AnyPath | VideoModel,
    device: str | None = None,
    progress: Progress = silent,
    **options: Unpack[EmbedKeywords],
) -> Embedding:
    """The class token's float32 features [width], averaged over several views of a video.

    Args:
        options: `views` (temporal × spatial; `4x3`), `frames` (in a view; the checkpoint's own),
            and `start`, `end`, `stream`, `source_fps` and `hardware`.
    """
    check_file(Path(video))
    reader = ViewReader(video, inference_model(model, device), {**options}, progress)
    vector = reader.features(reader.whole_video()).float().mean((0, 1)).cpu().numpy()
    return Embedding(vector, reader.video.warnings)


def class_names(
    model: VideoModel, labels: AnyPath | Sequence[str] | None
) -> tuple[list[str], list[str]]:
    """The names, and a warning if they are only numbers."""
    count = model.architecture.num_classes
    if not count:
        raise ModelError("This checkpoint has no classifier head. Use embed, or a fine-tuned one.")
    if isinstance(labels, str | os.PathLike):
        return read_labels(Path(labels), count), []
    names = model.labels if labels is None else list(labels)
    if names is None:
        warning = "The checkpoint has no class names, so classes are numbered. Give --labels FILE."
        return [str(index) for index in range(count)], [warning]
    if len(names) != count:
        raise OptionError(f"There are {len(names)} labels, but the model has {count} classes.")
    return names, []
