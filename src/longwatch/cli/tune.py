"""`longwatch tune`."""

from pathlib import Path
from typing import Annotated

import typer

import longwatch
from longwatch.cli import shared
from longwatch.cli.options import JsonFlag, argument, value
from longwatch.cli.output import counted, print_json, progress, show, warn


def tune(
    data: Annotated[Path, argument("DATA", "A folder of videos, or a file of questions.")],
    out: Annotated[Path, value("DIR", "For the adapter, its checkpoint and logs.")],
    model: Annotated[str | None, value("NAME", "The SmolVLM2 to start from.")] = None,
    positions: Annotated[str, value("1d|3d", "With 3d, a frame's position is its time.")] = "3d",
    tokens: Annotated[
        str, value("HOW", "all; or a quarter of them: pooled, or after the Mamba connector.")
    ] = "connector",
    rank: Annotated[int, value("N", "The adapter's rank.")] = 8,
    epochs: Annotated[int | None, value("N", "Passes over the clips, if not 400 steps.")] = None,
    lr: Annotated[float, value("X", "The highest learning rate.")] = 1e-3,
    seed: Annotated[int, value("N", "For the weights and the edits.")] = 0,
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on, even with another rate or more epochs.")
    ] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Start afresh.")] = False,
    device: shared.Device = None,
    json: JsonFlag = False,
) -> None:
    """Teach the model order and duration. Run it again to go on after an interruption."""
    run = longwatch.tune(
        data,
        out=out,
        model=model,
        positions=positions,
        tokens=tokens,
        rank=rank,
        epochs=epochs,
        lr=lr,
        seed=seed,
        resume=resume,
        overwrite=overwrite,
        device=device,
        progress=progress,
    )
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
