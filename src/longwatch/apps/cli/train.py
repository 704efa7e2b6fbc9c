"""`longwatch train` and `longwatch evaluate`."""

import functools
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypedDict, Unpack

import typer

import longwatch
from longwatch.apps.cli.options import JsonFlag, LabelsOption, argument, value, with_options
from longwatch.apps.cli.output import counted, print_json, progress, show, warn
from longwatch.apps.cli.processes import first_error_only, in_processes
from longwatch.common.progress import silent
from longwatch.options import DeviceKeywords, Flag

if TYPE_CHECKING:
    from longwatch import Training
    from longwatch.learning.training.experiment import TrainingKeywords

DataArgument = Annotated[Path, argument("DATA", "Class folders, a CSV, or a list.")]


_recipe, _data, _run = (functools.partial(Flag, panel) for panel in ("Recipe", "Data", "Run"))


class _Training(TypedDict, total=False):
    recipe: Annotated[str, _recipe("quick, scratch, finetune, pretrain, or a TOML file.", "NAME")]
    init: Annotated[str, _recipe("Start from this checkpoint, with a new head.", "MODEL")]
    epochs: Annotated[int, _recipe("Passes over the data.", "N")]
    batch_size: Annotated[int, _recipe("Clips for one step, over all processes.", "N")]
    lr: Annotated[float, _recipe("The highest learning rate.", "X")]
    seed: Annotated[int, _recipe("For the split, the weights and the batches.", "N")]
    flip: Annotated[bool, _recipe("Mirror clips, unless left and right differ.", negatable=True)]
    settings: Annotated[list[str], _recipe("Set any key of the recipe.", "KEY=VALUE…", "--set")]
    validation: Annotated[str, _data("Hold this out, instead of a fifth of DATA.", "DATA")]
    background: Annotated[str, _data("Ordinary footage, with none of the classes.", "DATA")]
    skip_unreadable: Annotated[bool, _data("List clips that cannot be read, and go on.")]
    resume: Annotated[bool, _run("Go on from --out, even with another rate or more epochs.")]
    overwrite: Annotated[bool, _run("Start afresh, whatever --out holds.")]
    find_lr: Annotated[bool, _run("Only try rising rates, and plot the loss.")]
    processes: Annotated[int, _run("Share each batch among this many: one a GPU.", "N")]


@with_options(_Training, DeviceKeywords)
def train(
    data: DataArgument,
    out: Annotated[Path, value("DIR", "For the model, checkpoint and logs.")],
    json: JsonFlag = False,
    *,
    device: str | None = None,
    settings: Sequence[str] = (),
    resume: bool = False,
    overwrite: bool = False,
    find_lr: bool = False,
    processes: int | None = None,
    **options: "Unpack[TrainingKeywords]",
) -> None:
    """Train a classifier on your own clips. Run it again to go on after an interruption."""
    from longwatch.learning.training.recipe import checked_settings

    options.update(checked_settings(settings))
    if (status := in_processes(processes, device)) is not None:
        raise typer.Exit(status)
    is_main = os.environ.get("RANK", "0") == "0"  # only one process prints
    if is_main:
        options["on_warning"] = lambda warning: warn([warning])
    report = progress if is_main else silent
    with first_error_only():
        if find_lr:
            found = longwatch.find_lr(data, out=out, device=device, progress=report, **options)
            text = f"Try --lr {found.lr:g}. The curve is in {found.plot}."
        else:
            training = functools.partial(longwatch.train, resume=resume, overwrite=overwrite)
            run = training(data, out=out, device=device, progress=report, **options)
            text = _summary(run)
    if is_main and json:
        print_json(found if find_lr else run)
    elif is_main:
        show(text)


def _summary(run: "Training") -> str:
    classes = f" of {len(run.classes)} classes" if run.classes else ""
    resumed = f", going on from step {run.resumed_from:,}" if run.resumed_from else ""
    lines = [
        f"Trained on {counted(run.training_clips, 'clip')}{classes}: {run.steps:,} steps{resumed}."
    ]
    if run.resumed_from == run.steps:
        lines = ["This run had finished already. Give --overwrite to train it afresh."]
    if run.validation_top1 is not None and len(run.classes) > 1:
        lines.append(f"Right on {run.validation_top1:.1%} of the {run.validation_clips} held out.")
    if shares := [f"{share:.0%} of {name}" for name, share in run.recalls.items()]:
        lines.append(f"In long footage, expect it to find about {', '.join(shares)}.")
    use = "classify VIDEO --model" if run.classes else "train DATA --out DIR --init"
    return "\n".join([*lines, f"Next: longwatch {use} {run.model}"])


@with_options(DeviceKeywords)
def evaluate(
    model: Annotated[str, argument("MODEL", "A model folder or checkpoint.")],
    data: DataArgument,
    views: Annotated[str | None, value("TxS", "Temporal × spatial views: 4x3.")] = None,
    labels: LabelsOption = None,
    plot: Annotated[Path | None, value("OUT.png", "Draw the confusions.")] = None,
    json: JsonFlag = False,
    *,
    device: str | None = None,
) -> None:
    """Score a model on labelled clips."""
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
