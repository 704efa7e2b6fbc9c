"""`longwatch classify` and `longwatch embed`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Unpack

import typer

import longwatch
from longwatch.cli.options import (
    READING,
    SAMPLING,
    DeviceOption,
    JsonFlag,
    VideoArgument,
    option,
    with_options,
)
from longwatch.cli.output import ProgressBar, print_json, stdout, warn
from longwatch.files import staged, writable_file
from longwatch.times import format_time

if TYPE_CHECKING:
    from longwatch.classifying.reader import ClassifyKeywords, EmbedKeywords

LabelsOption = Annotated[Path | None, typer.Option(metavar="FILE", help="The class names.")]
ModelOption = Annotated[
    str, typer.Option(metavar="NAME", help="A model folder, an official .pth, or a Hub name.")
]
_VIEWS = (
    option("views", str, "Views", "Temporal × spatial views: 4x3, or 1x1 in a timeline.", "TxS"),
    option("frames", int, "Views", "Frames in a view, if not the checkpoint's own.", "N"),
)
_TIMELINE = (
    option("timeline", bool, "Timeline", "Label window by window, skipping plateaus."),
    option("window_s", float, "Timeline", "A window's length: 4 seconds.", "S", "--window"),
    *(each for each in SAMPLING if each.name in ("sensitivity", "regions", "ignore")),
)


@with_options(*_VIEWS, *_TIMELINE, *READING)
def classify(
    video: VideoArgument,
    model: ModelOption,
    labels: LabelsOption = None,
    top: Annotated[int, typer.Option(metavar="N", help="How many labels to give.")] = 5,
    explain: Annotated[
        Path | None, typer.Option(metavar="OUT.png", help="Draw where the model takes input in.")
    ] = None,
    device: DeviceOption = None,
    json: JsonFlag = False,
    *,
    timeline: bool = False,
    window_s: float = 4.0,
    **options: "Unpack[ClassifyKeywords]",
) -> None:
    """Label the action in a video with VideoMamba."""
    with ProgressBar() as progress:
        result = longwatch.classify(
            video,
            model=model,
            labels=labels,
            top=top,
            timeline=timeline,
            window_s=window_s,
            explain=explain,
            device=device,
            progress=progress,
            **options,
        )
    warn(result.warnings)
    if json:
        return print_json(result)
    for each in result.segments:
        times = f"{format_time(each.start_s):>9} to {format_time(each.end_s):>9}"
        stdout.print(f"{times}  {each.probability:6.1%}  {each.label}")
    for label in [] if result.segments else result.labels:
        stdout.print(f"{label.probability:6.1%}  {label.label}")


@with_options(*_VIEWS, *READING)
def embed(
    video: VideoArgument,
    model: ModelOption,
    out: Annotated[Path, typer.Option(metavar="F.npy", help="Where to save the vector.")],
    device: DeviceOption = None,
    json: JsonFlag = False,
    **options: "Unpack[EmbedKeywords]",
) -> None:
    """Save a video's VideoMamba features as a NumPy vector."""
    import numpy as np

    out = writable_file(out, "--out", (".npy",))
    with ProgressBar() as progress:
        result = longwatch.embed(video, model=model, device=device, progress=progress, **options)
    with staged(out) as partial, partial.open("wb") as file:
        np.save(file, result.vector)
    warn(result.warnings)
    if json:
        return print_json({"path": out, "shape": result.vector.shape, "warnings": result.warnings})
    stdout.print(f"Saved {len(result.vector)} features in {out}.")
