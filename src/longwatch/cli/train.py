"""`longwatch train` and `longwatch evaluate`."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Unpack

import typer

import longwatch
from longwatch.cli.classify import LabelsOption
from longwatch.cli.options import DeviceOption, JsonFlag, option, with_options
from longwatch.cli.output import ProgressBar, counted, print_json, show, warn
from longwatch.cli.processes import in_processes
from longwatch.progress import silent

if TYPE_CHECKING:
    from longwatch import Training
    from longwatch.training.experiment import TrainingKeywords

DataArgument = Annotated[
    Path, typer.Argument(metavar="DATA", help="Class folders, a CSV, or a list.", readable=False)
]
_ViewsOption = Annotated[
    str | None, typer.Option(metavar="TxS", help="Temporal × spatial views: 4x3.")
]
_PlotOption = Annotated[Path | None, typer.Option(metavar="OUT.png", help="Draw the confusions.")]
_TRAINING = (
    option("recipe", str, "Recipe", "quick, scratch, finetune, pretrain, or a TOML file.", "NAME"),
    option("init", str, "Recipe", "Start from this checkpoint, with a new head.", "MODEL"),
    option("epochs", int, "Recipe", "Passes over the data.", "N"),
    option("batch_size", int, "Recipe", "Clips for one step, over all processes.", "N"),
    option("lr", float, "Recipe", "The highest learning rate.", "X"),
    option("seed", int, "Recipe", "For the split, the weights and the batches.", "N"),
    option("flip", bool, "Recipe", "Mirror clips: wrong for left/right.", flag="--flip/--no-flip"),
    option("settings", list[str], "Recipe", "Set any key of the recipe.", "KEY=VALUE", "--set"),
    option("validation", Path, "Data", "Hold this out, instead of a fifth of DATA.", "DATA"),
    option("skip_unreadable", bool, "Data", "List clips that cannot be read, and go on."),
    option("resume", bool, "Run", "Go on from --out, even with another rate or more epochs."),
    option("overwrite", bool, "Run", "Start afresh, whatever --out holds."),
    option("find_lr", bool, "Run", "Only try rising rates, and plot the loss."),
    option("processes", int, "Run", "Share each batch among this many: one a GPU.", "N"),
)


@with_options(*_TRAINING)
def train(
    data: DataArgument,
    out: Annotated[Path, typer.Option(metavar="DIR", help="For the model, checkpoint and logs.")],
    device: DeviceOption = None,
    json: JsonFlag = False,
    *,
    settings: Sequence[str] = (),
    resume: bool = False,
    overwrite: bool = False,
    find_lr: bool = False,
    processes: int | None = None,
    **options: "Unpack[TrainingKeywords]",
) -> None:
    """Train a classifier on your own clips. Run it again to go on after an interruption."""
    from longwatch.training.recipe import checked_settings

    if (status := in_processes(processes, device)) is not None:
        raise typer.Exit(status)
    options.update(checked_settings(settings))
    is_main = os.environ.get("RANK", "0") == "0"  # only one process prints
    if is_main:
        options["on_warning"] = lambda warning: warn([warning])
    with ProgressBar() as bar:
        progress = bar if is_main else silent
        if find_lr:
            found = longwatch.find_lr(data, out=out, device=device, progress=progress, **options)
            text = f"Try --lr {found.lr:g}. The curve is in {found.plot}."
        else:
            run = longwatch.train(
                data,
                out=out,
                resume=resume,
                overwrite=overwrite,
                device=device,
                progress=progress,
                **options,
            )
            text = _summary(run)
    if is_main:
        print_json(found if find_lr else run) if json else show(text)


def _summary(run: "Training") -> str:
    classes = f" of {len(run.classes)} classes" if run.classes else ""
    resumed = f", going on from step {run.resumed_from:,}" if run.resumed_from else ""
    lines = [
        f"Trained on {counted(run.training_clips, 'clip')}{classes}: {run.steps:,} steps{resumed}."
    ]
    if run.resumed_from == run.steps:
        lines = ["This run had finished already. Give --overwrite to train it afresh."]
    if run.validation_top1 is not None:
        lines.append(f"Right on {run.validation_top1:.1%} of the {run.validation_clips} held out.")
    use = "classify VIDEO --model" if run.classes else "train DATA --out DIR --init"
    return "\n".join([*lines, f"Next: longwatch {use} {run.model}"])


def evaluate(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="A model folder or checkpoint.")],
    data: DataArgument,
    views: _ViewsOption = None,
    labels: LabelsOption = None,
    plot: _PlotOption = None,
    device: DeviceOption = None,
    json: JsonFlag = False,
) -> None:
    """Score a model on labelled clips."""
    with ProgressBar() as progress:
        result = longwatch.evaluate(
            model, data, views=views, labels=labels, plot=plot, device=device, progress=progress
        )
    warn(result.warnings)
    if json:
        return print_json(result)
    show(f"{'clips':>7} {'top-1':>7} {'precision':>10}  class", style="bold")
    for each in result.classes:
        if each.top1 is not None:
            precision = "" if each.precision is None else f"{each.precision:.1%}"
            show(f"{each.clips:7,} {each.top1:7.1%} {precision:>10}  {each.label}")
    show(f"\nTop-1 {result.top1:.1%}, top-5 {result.top5:.1%}, on {counted(result.clips, 'clip')}.")
