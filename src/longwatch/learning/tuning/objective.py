"""The losses: give each video its own answers, tell it from its twin, and change nothing else."""

import math
from collections.abc import Callable

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor, nn

from longwatch.learning.training.objectives import Batch
from longwatch.learning.tuning.edits import Edit
from longwatch.learning.tuning.examples import Example
from longwatch.learning.tuning.packing import Packed
from longwatch.llm import Footage, TimedImage
from longwatch.llm.smolvlm.adapter import Adapter
from longwatch.llm.smolvlm.model import SmolVLM

_UNSEEN = Image.new("RGB", (1, 1))  # a prompt needs only the times, since the tokens are at hand
_TEACHER_WEIGHT = 6.0
_FEWEST_PLACES = 12  # of a frame
_MOST_VISUAL_TOKENS = 80  # of an edit. More take longer, and teach no more about time.


class Objective(nn.Module):
    """`example_of` takes a clip's number, a seed and a level. Only the adapter is trained."""

    def __init__(
        self, model: SmolVLM, adapter: Adapter, example_of: Callable[[int, int, float], Example]
    ) -> None:
        super().__init__()
        self.adapter, self._model, self._example_of = adapter, model, example_of

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """Each draw's loss, and the share of its questions that are right for every video."""
        results = []
        for draw in zip(*(batch[key].tolist() for key in ("clip", "seed", "level")), strict=True):
            example = self._example_of(*draw)
            results.append(self._steady(example) if example.is_ordinary else self._told(example))
        losses, rights = zip(*results, strict=True)
        return torch.stack(losses), torch.stack(rights)

    def _told(self, example: Example) -> tuple[Tensor, Tensor]:
        sums, likeliest = [], []
        for video in example.videos:
            packed, log_probabilities = self._predict(video, example, self.adapter)
            targets = packed.targets.to(log_probabilities.device)
            answers = log_probabilities.gather(1, targets[:, None]).split(packed.lengths)
            sums.append(torch.stack([each.sum() for each in answers]))
            likeliest.append((log_probabilities.argmax(1) == targets).split(packed.lengths))
        count = len(example.videos)
        # [video, exchange, answer], of which each video's own answers are a diagonal.
        scores = torch.stack(sums).view(count, -1, count)
        words = (scores.new_tensor(packed.lengths) - 1).clamp(min=1).view(-1, count)
        loss = -(scores / words).diagonal(dim1=0, dim2=2).mean()
        if count == 1:
            return loss, torch.stack([each.all() for each in likeliest[0]]).float().mean()
        leads = scores[..., 0] - scores[..., 1]
        # Whatever is due to the wording is the same for both, so only the frames can raise this.
        loss = loss + F.softplus(leads[1] - leads[0]).mean()
        return loss, ((leads[0] > 0) & (leads[1] < 0)).float().mean()

    def _steady(self, example: Example) -> tuple[Tensor, Tensor]:
        """The teacher is the untuned model, with all its tokens and its own positions."""
        with torch.no_grad():
            _, teacher = self._predict(example.videos[0], example, None)
        packed, student = self._predict(example.videos[0], example, self.adapter)
        by_token = F.kl_div(student, teacher, reduction="none", log_target=True).sum(1)
        # A single letter counts for as much as a whole sentence.
        divergence = torch.stack([each.mean() for each in by_token.split(packed.lengths)]).mean()
        return _TEACHER_WEIGHT * divergence, (student.argmax(1) == teacher.argmax(1)).float().mean()

    def _predict(
        self, video: Edit[Tensor], example: Example, adapter: Adapter | None
    ) -> tuple[Packed, Tensor]:
        """The log-probabilities at each token of each answer."""
        model, features = self._model, torch.stack(list(video.frames)).to(self._model.device)
        features = adapter.connect(features, video.times_s) if adapter else features
        footage = Footage([TimedImage(time_s, _UNSEEN) for time_s in video.times_s], video.end_s)
        shown = _shown_places(len(features), features.shape[1], example)
        positions = adapter.settings.positions if adapter else "1d"
        prompt = model.prompt_for(footage, list(shown), positions, example.stamps)
        packed = Packed.of(prompt, example.exchanges, model.vocabulary)
        x = model.embed(packed.tokens, [features[torch.from_numpy(shown)]])
        # A token that stands for several draws as much attention as they would.
        is_visual = torch.tensor(packed.tokens) == model.vocabulary.token("<image>")
        mask = torch.where(packed.visible, is_visual * -math.log(shown.mean()), -torch.inf)
        logits = model.decoder.logits_at(packed.rows, x, packed.positions, mask, adapter)
        return packed, logits.log_softmax(1)


def _shown_places(frames: int, places: int, example: Example) -> np.ndarray:
    """[frames, places]. An edit shows only a sample of each frame's tokens."""
    count = places
    if len(example.videos) > 1:
        count = max(_MOST_VISUAL_TOKENS // frames, _FEWEST_PLACES)
    ranks = np.random.default_rng(example.seed).permutation(places)
    return np.tile(ranks < count, (frames, 1))
