"""The losses: give each video its own answers, and change nothing else."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor, nn

from longwatch.learning.training.objectives import Batch
from longwatch.learning.tuning.examples import Example
from longwatch.learning.tuning.packing import Packed
from longwatch.llm import Footage, TimedImage
from longwatch.llm.smolvlm.adapter import Adapter
from longwatch.llm.smolvlm.model import SmolVLM

_UNSEEN = Image.new("RGB", (1, 1))  # a prompt needs only the times, since the tokens are at hand
_TEACHER_WEIGHT = 6.0
_ONE_D_SHARE = 0.2  # of the draws, so that `ablate` compares the positions under one tuning
_PARTLY_SHOWN_SHARE, _LEAST_SHOWN_SIDE = 0.2, 0.4


@dataclass(frozen=True)
class Reading:
    """How the frames are given. `shown` is [frames, places]: which tokens are not dropped."""

    positions: str
    shown: np.ndarray | None = None


class Objective(nn.Module):
    """`example_of` takes a clip's number, a seed and a level. Only the adapter is trained."""

    def __init__(
        self, model: SmolVLM, adapter: Adapter, example_of: Callable[[int, int, float], Example]
    ) -> None:
        super().__init__()
        self.adapter, self._model, self._example_of = adapter, model, example_of

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """Each draw's loss, and the share of its questions that are right for every video."""
        results, keys = [], ("clip", "seed", "level")
        for number, seed, level in zip(*(batch[key].tolist() for key in keys), strict=True):
            example = self._example_of(number, seed, level)
            reading = self._reading(example, np.random.default_rng([seed, 1]))
            results.append((self._steady if example.is_ordinary else self._told)(example, reading))
        losses, rights = zip(*results, strict=True)
        return torch.stack(losses), torch.stack(rights)

    def _told(self, example: Example, reading: Reading) -> tuple[Tensor, Tensor]:
        packed, predicted = self._predict(example, reading, self.adapter)
        targets = torch.tensor(packed.targets, device=predicted.device)
        wrong = _by_answer((predicted.argmax(1) != targets).float(), packed)
        right = (wrong.view(len(example.videos), -1).sum(0) == 0).float().mean()
        return _by_answer(F.nll_loss(predicted, targets, reduction="none"), packed).mean(), right

    def _steady(self, example: Example, reading: Reading) -> tuple[Tensor, Tensor]:
        """The teacher is the untuned model, with all its tokens and its own positions."""
        with torch.no_grad():
            _, teacher = self._predict(example, Reading("1d", reading.shown), None)
        packed, student = self._predict(example, reading, self.adapter)
        by_token = F.kl_div(student, teacher, reduction="none", log_target=True).sum(1)
        agreement = (student.argmax(1) == teacher.argmax(1)).float().mean()
        return _TEACHER_WEIGHT * _by_answer(by_token, packed).mean(), agreement

    def _predict(
        self, example: Example, reading: Reading, adapter: Adapter | None
    ) -> tuple[Packed, Tensor]:
        """The log-probabilities at each token of each answer."""
        model, visual = self._model, []
        packed = Packed(model.vocabulary, model.device)
        for number, video in enumerate(example.videos):
            tokens = torch.stack([*video.frames]).to(model.device)
            tokens = adapter.connect(tokens, video.times_s, video.end_s) if adapter else tokens
            shown = np.ones(tokens.shape[:2], bool) if reading.shown is None else reading.shown
            footage = Footage([TimedImage(t, _UNSEEN) for t in video.times_s], video.end_s)
            prompt = model.prompt_for(footage, [*shown[: len(tokens)]], reading.positions)
            packed.add(
                prompt, [(each.question, each.answers[number]) for each in example.exchanges]
            )
            visual.append(tokens[torch.from_numpy(shown[: len(tokens)])])
        x, rows = model.embed(packed.tokens, visual), torch.tensor(packed.rows, device=model.device)
        positions = torch.tensor(packed.positions, dtype=torch.float64).T
        logits = model.decoder.logits_at(rows, x, positions, packed.visible, adapter)
        return packed, logits.log_softmax(1)

    def _reading(self, example: Example, rng: np.random.Generator) -> Reading:
        """`ask` drops the tokens that have not changed, unless it pools. So do some draws."""
        settings, side = self.adapter.settings, self._model.tower.side
        positions = "1d" if rng.random() < _ONE_D_SHARE else settings.positions
        if settings.tokens != "all" or rng.random() >= _PARTLY_SHOWN_SHARE:
            return Reading(positions)
        shown = np.zeros((max(len(each.frames) for each in example.videos), side, side), bool)
        for frame in shown:
            sides = np.ceil(side * rng.uniform(_LEAST_SHOWN_SIDE, 1, 2)).astype(int)
            (top, left), (height, width) = rng.integers(side - sides + 1), sides
            frame[top : top + height, left : left + width] = True
        shown[0] = True
        return Reading(positions, shown.reshape(len(shown), -1))


def _by_answer(values: Tensor, packed: Packed) -> Tensor:
    """Each answer's mean over its words, so that a single letter counts as much as a sentence."""
    lengths = torch.tensor(packed.lengths)
    answers = torch.arange(len(lengths)).repeat_interleave(lengths).to(values.device)
    sums = values.new_zeros(len(lengths)).index_add(0, answers, values)
    return sums / (lengths - 1).clamp(min=1).to(values)
