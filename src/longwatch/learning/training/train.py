"""`train` and `find_lr`."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

import numpy as np

from longwatch.common.files import AnyPath, writable_folder
from longwatch.common.progress import Progress, silent
from longwatch.errors import TrainingError
from longwatch.events import spotter
from longwatch.learning.training import checkpoint
from longwatch.learning.training.experiment import TrainingKeywords, prepared
from longwatch.learning.training.loop import Loop
from longwatch.learning.training.plots import plot_rates
from longwatch.learning.training.run import Epoch, Run
from longwatch.learning.training.teaching import teach

_RATES = np.geomspace(1e-6, 1, 100).tolist()
_SMOOTHING = 0.85
_DIVERGED = 4  # times the lowest loss


@dataclass(frozen=True)
class Training:
    """`validation_top1` is of the saved model, from one view of each clip that was held out.

    `recalls` is the share of each class's events that the spotter may be expected to find.
    """

    model: Path
    classes: list[str]
    training_clips: int
    validation_clips: int
    validation_top1: float | None
    steps: int
    resumed_from: int
    history: list[Epoch]
    unreadable: list[str]
    warnings: list[str]
    recalls: dict[str, float]


@dataclass(frozen=True)
class RateSearch:
    lr: float
    plot: Path
    rates: list[float]
    losses: list[float]
    warnings: list[str]


def train(
    data: AnyPath,
    *,
    out: AnyPath,
    resume: bool = False,
    overwrite: bool = False,
    device: str | None = None,
    progress: Progress = silent,
    **options: Unpack[TrainingKeywords],
) -> Training:
    """Train a model, and save it in `out`. If `out` holds this very run, it goes on from there.

    Args:
        data: a folder for each class, a CSV, or a list of paths and class numbers.
        resume: go on from the checkpoint in `out`, even with another rate or more epochs.
        overwrite: start afresh, whatever `out` holds.
        options: `recipe` (a name or a TOML file), `init` (a checkpoint to start from),
            `validation` (data to hold out), `background` (footage with none of the classes),
            `skip_unreadable`, `on_warning` (told of each as it comes), and any key of a recipe.
    """
    folder = writable_folder(out, "--out")
    saved = checkpoint.to_resume(folder, ("config.json", "model.safetensors"), resume, overwrite)

    with prepared(data, options, device, progress) as experiment:
        run = Run(experiment, folder, progress)
        if saved is not None:
            run.resume(saved, adjust=resume)
        run.finish()
        is_main = experiment.accelerator.is_main_process
    classes, late, recalls = (
        experiment.objective.model.labels or [],
        list[str](),
        dict[str, float](),
    )
    if is_main:
        (folder / spotter.FILE).unlink(missing_ok=True)  # that of an earlier run
    if is_main and classes and experiment.recipe.data.spotter:
        (taught := teach(experiment, device, progress, late)).save(folder)
        recalls = taught.recalls
    if run.history and run.history[-1].loss > _DIVERGED / 2 * run.history[0].loss:
        late.append("The loss rose. Try a lower --lr, or --find-lr.")
    if on_warning := options.get("on_warning"):
        for warning in late:
            on_warning(warning)
    return Training(
        model=folder,
        classes=classes,
        training_clips=len(experiment.training.examples),
        validation_clips=len(experiment.validation.examples),
        validation_top1=run.history[-1].validation_top1 if run.history else None,
        steps=run.steps,
        resumed_from=run.first_step,
        history=run.history,
        unreadable=experiment.unreadable,
        warnings=experiment.warnings + late,
        recalls=recalls,
    )


def find_lr(
    data: AnyPath,
    *,
    out: AnyPath,
    device: str | None = None,
    progress: Progress = silent,
    **options: Unpack[TrainingKeywords],
) -> RateSearch:
    """Raise the rate step by step, and plot the loss. It takes the `options` of `train`."""
    plot, mean, losses = writable_folder(out, "--out") / "find-lr.png", 0.0, list[float]()
    with prepared(data, options, device, progress) as experiment:
        loop = Loop(experiment)
        for step, rate in zip(loop.steps(range(len(_RATES))), _RATES, strict=True):
            progress("Trying rates", step.number, len(_RATES))
            mean = _SMOOTHING * mean + (1 - _SMOOTHING) * step.loss
            smoothed = mean / (1 - _SMOOTHING ** (step.number + 1))
            if not step.finite or smoothed > _DIVERGED * min(losses, default=math.inf):
                break
            losses.append(smoothed)
            loop.update(rate)
        if len(losses) < len(_RATES) // 5:
            raise TrainingError("The loss diverged at once. Check --init, or try precision=fp32.")
        # The lowest loss comes just before divergence, so a tenth of that rate is safe. The first
        # few values are of too few batches to count.
        settled = len(_RATES) // 10
        best = float(f"{_RATES[settled + int(np.argmin(losses[settled:]))] / 10:.1e}")
        if experiment.accelerator.is_main_process:
            plot_rates(_RATES[: len(losses)], losses, best, plot)
    return RateSearch(best, plot, _RATES[: len(losses)], losses, experiment.warnings)
