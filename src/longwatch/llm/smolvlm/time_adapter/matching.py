"""How like an event's words each frame is. The decoder's values of the two are already alike."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

DIRECTIONS = 128

_SHARPNESS = 40.0  # a word goes by little more than its best place in a frame
_USUAL_QUANTILE = 0.75


class Whitening(nn.Module):
    """Shrinks the directions in which all values vary most, since those tell little apart."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.mean, self.scale = nn.Buffer(torch.zeros(width)), nn.Buffer(torch.ones(width))
        self.directions = nn.Buffer(torch.zeros(width, DIRECTIONS))

    def forward(self, values: Tensor) -> Tensor:
        x = (values - self.mean) / self.scale
        return x - x @ self.directions @ self.directions.T


class Matcher(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.words, self.frames = Whitening(width), Whitening(width)

    def forward(
        self, events: Sequence[Tensor], tokens: Tensor, rows: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Cosines [events, frames, 2], by each word's best place and each place's best word; and
        the distances between frames, in units of the usual one in this footage.
        """
        places = F.normalize(self.frames(tokens), dim=-1)
        likeness = []
        for words in map(self.words, events):
            cosines = (F.normalize(words, dim=-1) @ places.T)[:, rows]
            best = (_SHARPNESS * cosines).logsumexp(-1) / _SHARPNESS
            weights = F.normalize(words.square().sum(-1), p=1, dim=0)  # "a" and "the" are short
            likeness.append(torch.stack([weights @ best, cosines.amax(0).mean(-1)], -1))
        gists = F.normalize(places[rows].mean(1), dim=-1)
        distances = (1 - gists @ gists.T).clamp(min=0)
        return torch.stack(likeness), distances / distances.quantile(_USUAL_QUANTILE).clamp(1e-4)
