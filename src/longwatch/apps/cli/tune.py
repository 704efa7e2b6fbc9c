"""`longwatch tune`."""

import functools
from pathlib import Path
from typing import Annotated, Unpack

import longwatch
from longwatch.apps.cli.options import (
    JsonFlag,
    argument,
    value,
    with_options,
)
from longwatch.apps.cli.output import counted, print_json, progress, show, warn
from longwatch.options import DeviceKeywords, Flag

_tuning = functools.partial(Flag, "Tuning")


class _Tuning(DeviceKeywords, total=False):
    model: Annotated[str, _tuning("The SmolVLM2 to start from.", "NAME")]
    positions: Annotated[str, _tuning("With 3d, the default, a position is a time.", "1d|3d")]
    tokens: Annotated[str, _tuning("all; or a quarter: pooled, or connector (the default).", "HOW")]
    rank: Annotated[int, _tuning("The adapter's rank: 8.", "N")]
    epochs: Annotated[int, _tuning("Passes over the clips, if not 400 steps.", "N")]
    lr: Annotated[float, _tuning("The highest learning rate: 0.001.", "X")]
    seed: Annotated[int, _tuning("For the weights and the edits.", "N")]
    resume: Annotated[bool, _tuning("Go on, even with another rate or more epochs.")]
    overwrite: Annotated[bool, _tuning("Start afresh.")]


@with_options(_Tuning)
def tune(
    data: Annotated[Path, argument("DATA", "A folder of videos, or a file of questions.")],
    out: Annotated[Path, value("DIR", "For the adapter, its checkpoint and logs.")],
    json: JsonFlag = False,
    **options: Unpack[_Tuning],
) -> None:
    """Teach the model order and duration. Run it again to go on after an interruption."""
    run = longwatch.tune(data, out=out, progress=progress, **options)
    warn(run.warnings)
    if json:
        return print_json(run)
    if run.resumed_from == run.steps:
        show("This run had finished already. Give --overwrite to tune afresh.")
    else:
        resumed = f", going on from step {run.resumed_from:,}" if run.resumed_from else ""
        show(f"Tuned on {counted(run.training_clips, 'clip')}: {run.steps:,} steps{resumed}.")
    if (right := run.history[-1].validation_top1) is not None:
        show(f"Right on {right:.0%} of the questions about {run.validation_clips} other clips.")
    show(f"Next: longwatch ask VIDEO QUESTION --model {run.model}")
