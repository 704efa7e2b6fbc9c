"""From where each event may be to each answer's probability, over all the places that it may be."""

import math

import torch
from torch import Tensor, nn

from longwatch.llm.smolvlm.time_adapter.frames import Layout
from longwatch.llm.smolvlm.time_adapter.reading import Comparison

_TINY = 1e-30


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
        self, asked: Comparison, likeness: Tensor, distances: Tensor, layout: Layout
    ) -> Tensor:
        same = self.same_scene(distances)
        odds = self.odds(likeness, same)
        earlier = (torch.sign(layout.times_s - layout.times_s[:, None]) + 1) / 2
        if asked.pick is None:
            weights = torch.stack([_in_turn(odds[own], earlier) for own in asked.answers.values()])
        else:
            lengths = (same.double() @ layout.spans_s).log()
            longer = torch.sigmoid(self.steepness * (lengths[:, None] - lengths))
            wins = {"first": earlier, "last": earlier.T, "longest": longer, "shortest": longer.T}
            weights = _winning(odds[[n for (n,) in asked.answers.values()]], wins[asked.pick])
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


def _winning(odds: Tensor, wins: Tensor) -> Tensor:
    """Each event's chance to beat all the others. `wins` is whether one frame beats another.

    The question vouches for every event. Doubting the weakest match costs more than it gains.
    """
    places = odds / odds.sum(1, keepdim=True)
    rivals = torch.where(torch.eye(len(odds), dtype=torch.bool)[..., None], 1, places @ wins.T)
    return (places * rivals.prod(1)).sum(1)


def _in_turn(odds: Tensor, earlier: Tensor) -> Tensor:
    """The odds that all these events are shown, and in this order."""
    so_far = odds[0]
    for own in odds[1:]:
        so_far = so_far @ earlier * own
    return so_far.sum() * math.factorial(len(odds))
