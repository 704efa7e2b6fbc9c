"""Tuning, in the form that the training loop takes."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator

from longwatch.errors import OptionError
from longwatch.learning.evaluation.question import Question
from longwatch.learning.training.batches import Draw
from longwatch.learning.training.objectives import Batch
from longwatch.learning.training.settings import Schedule
from longwatch.learning.tuning.clips import Clip
from longwatch.learning.tuning.examples import LEAST_CLIPS, Example, Examples
from longwatch.learning.tuning.objective import Objective
from longwatch.llm.smolvlm.adapter import Adapter
from longwatch.llm.smolvlm.model import SmolVLM

_HELD_OUT_EVERY, _MOST_HELD_OUT = 12, 64  # of the videos
_EASIER_DRAWS = 300  # examples get harder over this many; those that are held out are all hard
_MOST_QUESTIONS = 8  # of one video in one draw


@dataclass(frozen=True)
class ClipDraws:
    """`first` is the number of its first clip among all of them."""

    examples: Sequence[Clip]
    first: int
    seed: int
    needs_loaders = False

    def __getitem__(self, draw: Draw) -> Batch:
        seed = np.random.default_rng([self.seed, self.first, draw[1]]).integers(2**62)
        values = {"example": draw[0], "clip": self.first + draw[0], "seed": seed}
        values["level"] = 1.0 if self.first else min(draw[1] / _EASIER_DRAWS, 1.0)
        return {name: torch.tensor(value) for name, value in values.items()}


class TuningTask:
    def __init__(
        self,
        model: SmolVLM,
        adapter: Adapter,
        clips: Sequence[Clip],
        questions: Mapping[Path, Sequence[Question]],
        schedule: Schedule,
        accelerator: Accelerator,
    ) -> None:
        self.schedule, self.accelerator, self._questions = schedule, accelerator, questions
        training, held = _split(clips, least=1 if questions else LEAST_CLIPS)
        self._clips = [*training, *held]
        self.training = ClipDraws(training, 0, schedule.seed)
        self.validation = ClipDraws(held, len(training), schedule.seed)
        self.objective = Objective(model, adapter, self._example)

    def create_optimiser(self) -> torch.optim.Optimizer:
        groups = [{"params": list(self.objective.parameters()), "scale": 1.0}]
        schedule = self.schedule
        return torch.optim.AdamW(groups, schedule.lr, schedule.betas, weight_decay=0, foreach=True)

    def identity(self) -> dict[str, Any]:
        clips = [(each.video.name, each.video.stat().st_size, each.times_s) for each in self._clips]
        asked = [(q.key, q.answer) for each in self._questions.values() for q in each]
        digest = hashlib.sha256(json.dumps([clips, asked]).encode()).hexdigest()
        return {**asdict(self.objective.adapter.settings), **asdict(self.schedule), "data": digest}

    def save(self, folder: Path) -> None:
        self.objective.adapter.save(folder)

    def _example(self, number: int, seed: int, level: float) -> Example:
        part = self.training if number < self.validation.first else self.validation
        clip = self._clips[number]
        questions = self._questions.get(clip.video, [])
        chosen = np.random.default_rng(seed).permutation(len(questions))[:_MOST_QUESTIONS]
        return Examples(part.examples, seed, level).about(clip, [questions[n] for n in chosen])


def _split(clips: Sequence[Clip], least: int) -> tuple[list[Clip], list[Clip]]:
    """Whole videos are held out, if that leaves `least` different captions on each side."""

    def is_enough(part: Sequence[Clip]) -> bool:
        return len({each.caption for each in part}) >= least

    if not is_enough(clips):
        raise OptionError(
            f"Tuning needs {least} or more readable clips that look different, as it cuts them "
            f"together. There are {len({each.caption for each in clips})}. Add other videos."
        )
    videos = list(dict.fromkeys(each.video for each in clips))
    aside = set(videos[_HELD_OUT_EVERY - 1 :: _HELD_OUT_EVERY][:_MOST_HELD_OUT])
    training, held = ([c for c in clips if (c.video in aside) == side] for side in (False, True))
    return (training, held) if is_enough(training) and is_enough(held) else (list(clips), [])
