"""`longwatch classify` and `longwatch embed`."""

import functools
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Unpack

import longwatch
from longwatch.cli import shared
from longwatch.cli.options import JsonFlag, option, value, with_options
from longwatch.cli.output import print_json, progress, show, warn
from longwatch.files import staged, writable_file
from longwatch.times import format_time

if TYPE_CHECKING:
    from longwatch.classifying.reader import ClassifyKeywords, EmbedKeywords

ModelOption = Annotated[str, value("NAME", "A model folder, an official .pth, or a Hub name.")]
_VIEWS = (
    option("views", str, "Views", "Temporal × spatial views: 4x3, or 1x1 in a timeline.", "TxS"),
    option("frames", int, "Views", "Frames in a view, if not the checkpoint's own.", "N"),
)
_TIMELINE = (
    option("timeline", bool, "Timeline", "Label window by window, skipping plateaus."),
    option("window_s", float, "Timeline", "A window's length: 4 seconds.", "S", "--window"),
    *shared.ADAPTIVE,
)


@with_options(*_VIEWS, *_TIMELINE, *shared.READING)
def classify(
    video: shared.Video,
    model: ModelOption,
    labels: shared.Labels = None,
    top: Annotated[int, value("N", "How many labels to give.")] = 5,
    explain: Annotated[
        Path | None, value("OUT.png", "Draw where the model takes input in.")
    ] = None,
    device: shared.Device = None,
    json: JsonFlag = False,
    **options: "Unpack[ClassifyKeywords]",
) -> None:
    """Label the action in a video with VideoMamba."""
    classifier = functools.partial(longwatch.classify, model=model, labels=labels, device=device)
    result = classifier(video, top=top, explain=explain, progress=progress, **options)
    warn(result.warnings)
    if json:
        return print_json(result)
    for each in result.segments:
        times = f"{format_time(each.start_s):>9} to {format_time(each.end_s):>9}"
        show(f"{times}  {each.probability:6.1%}  {each.label}")
    for label in [] if result.segments else result.labels:
        show(f"{label.probability:6.1%}  {label.label}")


@with_options(*_VIEWS, *shared.READING)
def embed(
    video: shared.Video,
    model: ModelOption,
    out: Annotated[Path, value("F.npy", "Where to save the vector.")],
    device: shared.Device = None,
    json: JsonFlag = False,
    **options: "Unpack[EmbedKeywords]",
) -> None:
    """Save a video's VideoMamba features as a NumPy vector."""
    import numpy as np

    out = writable_file(out, "--out", (".npy",))
    result = longwatch.embed(video, model=model, device=device, progress=progress, **options)
    with staged(out) as partial, partial.open("wb") as file:
        np.save(file, result.vector)
    warn(result.warnings)
    if json:
        return print_json({"path": out, "shape": result.vector.shape, "warnings": result.warnings})
    show(f"Saved {len(result.vector)} features in {out}.")
