"""From where each event may be to each answer's probability, over all the places that it may be."""

import math

import torch
from torch import Tensor, nn

from longwatch.llm.smolvlm.time_adapter.frames import PictureLayout
from longwatch.llm.smolvlm.time_adapter.reading import Comparison

_SURELY, _TINY = 0.9, 1e-30


class Timing(nn.Module):
    """
    Attributes:
        match: from a frame's likeness to an event, and that of its scene, to the log-odds that it
            shows the event.
        scene: from two frames' distance, and how far apart they are, to the log-odds that they are
            of one scene.
        steepness: how surely the scene that seems longer is so.
    """

    def __init__(self) -> None:
        super().__init__()
        self.match, self.scene = nn.Linear(4, 1), nn.Linear(2, 1)
        self.steepness = nn.Parameter(torch.ones(()))

    def forward(
        self, asked: Comparison, likeness: Tensor, distances: Tensor, layout: PictureLayout
    ) -> Tensor:
        is_of_one_frame = layout.times_s == layout.times_s[:, None]  # as a close-up is
        same = self.same_scene(distances).maximum(is_of_one_frame)
        odds = self.odds(likeness, same)
        if asked.pick is None:
            earlier = _lesser(layout.times_s)
            weights = torch.stack([_in_turn(odds[own], earlier) for own in asked.answers.values()])
        else:
            own = odds[[number for (number,) in asked.answers.values()]]
            weights = _winning(own, self.wins(asked.pick, same, layout))
        return (weights + _TINY) / (weights + _TINY).sum()

    def same_scene(self, distances: Tensor) -> Tensor:
        numbers = torch.arange(len(distances))
        apart = (numbers - numbers[:, None]).abs().log1p()
        logits = self.scene(torch.stack([distances, apart], -1))[..., 0]
        return torch.where(apart == 0, 1, logits.sigmoid())

    def odds(self, likeness: Tensor, same: Tensor) -> Tensor:
        """[events, frames]: that it is there, against its being nowhere. Scenes weigh alike."""
        sizes = same.sum(1)
        logits = self.match(torch.cat([likeness, same / sizes[:, None] @ likeness], -1))[..., 0]
        return logits.double().exp() / sizes / sizes.reciprocal().sum()

    def wins(self, pick: str, same: Tensor, layout: PictureLayout) -> Tensor:
        """[frames, frames]: whether the one's scene beats the other's. A scene may come back.

        Only frames that are surely of it count, since a small share of a long rest is long too.
        """
        sign, is_same = 1 if pick in ("first", "shortest") else -1, same > _SURELY
        if pick in ("first", "last"):
            return _lesser(torch.where(is_same, sign * layout.times_s, torch.inf).amin(1))
        lengths = sign * (is_same.double() @ layout.spans_s).log()
        return torch.sigmoid(self.steepness * (lengths - lengths[:, None]))


def _lesser(values: Tensor) -> Tensor:
    """Whether each is less than each other one. A tie counts a half."""
    return (torch.sign(values - values[:, None]) + 1) / 2


def _winning(odds: Tensor, wins: Tensor) -> Tensor:
    """Each event's chance to beat all the others.

    The question vouches for every event. Doubting the weakest match costs more than it gains.
    """
    places = odds / odds.sum(1, keepdim=True)
    rivals = torch.where(torch.eye(len(places), dtype=torch.bool)[..., None], 1, places @ wins.T)
    return (places * rivals.prod(1)).sum(1)


def _in_turn(odds: Tensor, earlier: Tensor) -> Tensor:
    """The odds that all these events are shown, and in this order."""
    so_far = odds[0]
    for own in odds[1:]:
        so_far = so_far @ earlier * own
    return so_far.sum() * math.factorial(len(odds))
