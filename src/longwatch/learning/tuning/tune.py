"""`tune`."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import torch

from longwatch.common.files import AnyPath, absolute, writable_folder
from longwatch.common.progress import Progress, silent
from longwatch.errors import OptionError
from longwatch.learning.evaluation.question import Question
from longwatch.learning.evaluation.question_sets import read_questions
from longwatch.learning.training import checkpoint
from longwatch.learning.training.hardware import accelerated
from longwatch.learning.training.run import Epoch, Run
from longwatch.learning.training.settings import Schedule
from longwatch.learning.tuning.clips import read_clips
from longwatch.learning.tuning.task import TuningTask
from longwatch.llm import load_model
from longwatch.llm.smolvlm.adapter import SETTINGS_FILE, Adapter, AdapterSettings
from longwatch.llm.smolvlm.model import SmolVLM
from longwatch.models import LANGUAGE_MODEL
from longwatch.video.folders import Walk
from longwatch.video.formats import SUFFIXES

_STEPS = 400  # at least, unless the number of epochs is given
_DRAWS_A_STEP = 2


@dataclass(frozen=True)
class Tuning:
    """In `history`, `top1` is the share of questions that were right for a video and its twin."""

    model: Path
    base: str
    training_clips: int
    validation_clips: int
    steps: int
    resumed_from: int
    history: list[Epoch]
    warnings: list[str]


def tune(
    data: AnyPath,
    *,
    out: AnyPath,
    model: AnyPath | None = None,
    positions: str = "3d",
    tokens: str = "connector",
    rank: int = 8,
    epochs: int | None = None,
    lr: float = 1e-3,
    seed: int = 0,
    resume: bool = False,
    overwrite: bool = False,
    device: str | None = None,
    progress: Progress = silent,
) -> Tuning:
    """Train an adapter for SmolVLM2, which `ask(model=out)` uses. It goes on if it was stopped.

    Args:
        data: a folder of videos, which need no labels; or a file of questions and answers.
        tokens: a frame keeps `all` its tokens; or a quarter, `pooled` at once or after the
            `connector`.
        resume: go on from the checkpoint in `out`, even with another rate or more epochs.
        overwrite: start afresh, whatever `out` holds.
    """
    settings = AdapterSettings(
        base=_base(model), positions=positions.lower(), tokens=tokens.lower(), rank=rank
    )
    if not (0 < lr < 1 and seed >= 0 and (epochs is None or epochs > 0)):
        raise OptionError("--lr must be between 0 and 1, --epochs positive and --seed 0 or more.")
    schedule = Schedule(
        epochs=epochs or 1,
        min_steps=0 if epochs else _STEPS,
        batch_size=_DRAWS_A_STEP,
        accumulate=_DRAWS_A_STEP,  # one draw's activations are held at a time
        lr=lr,
        betas=(0.9, 0.98),
        seed=seed,
    )
    videos, questions, warnings = _read(absolute(data))
    folder = writable_folder(out, "--out")
    saved = checkpoint.to_resume(folder, (SETTINGS_FILE, "config.json"), resume, overwrite)

    base = load_model(settings.base, device=device, reuse=False, drop=False, int8=False)
    if not isinstance(base, SmolVLM) or base.adapter:
        raise OptionError(f"Only an untuned SmolVLM2 can be tuned, and {base.name} is not one.")
    clips, notes = read_clips(videos, base, bool(questions), progress)
    # The adapter is trained in float32, and the model keeps the precision that it answers in.
    with accelerated(device, "fp32") as accelerator, torch.random.fork_rng([]):
        torch.manual_seed(seed)
        adapter = Adapter(settings, base.decoder.attention_shapes())
        task = TuningTask(base, adapter, clips, questions, schedule, accelerator)
        run = Run(task, folder, progress)
        if saved is not None:
            run.resume(saved, adjust=resume)
        run.finish()
    counts = len(task.training.examples), len(task.validation.examples)
    return Tuning(
        folder, settings.base, *counts, run.steps, run.first_step, run.history, warnings + notes
    )


def _base(model: AnyPath | None) -> str:
    """A folder is remembered in full, so that the adapter works from anywhere."""
    if model is None:
        return LANGUAGE_MODEL
    return str(absolute(model)) if Path(model).expanduser().is_dir() else str(model)


def _read(data: Path) -> tuple[list[Path], dict[Path, list[Question]], list[str]]:
    """The videos, the questions about each if there are any, and warnings."""
    if data.is_dir():
        if not (videos := list((walk := Walk()).videos(data))):
            raise OptionError(f"There are no videos in {data}.")
        return videos, {}, walk.warnings()
    if data.suffix.lower() in SUFFIXES:
        raise OptionError(f"Give the folder that holds {data.name}, or a file of questions.")
    questions = defaultdict(list)
    for question in read_questions(data):
        if question.answer is None:
            raise OptionError(f"{data} has no answers to learn from. Add an `answer` column.")
        questions[question.video].append(question)
    return list(questions), dict(questions), []
