"""Bidirectional Mamba blocks between a vision tower and a language model.

Each token takes in its neighbours in time, so that tokens can then be pooled without losing what
moved. The blocks work in a narrow space of their own, and their way back out starts at zero.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from longwatch.nn.layout import GAP_POWER, log_gaps
from longwatch.nn.mamba import Mamba

_INNER_WIDTH, _STATE_SIZE = 96, 16
# Adam moves every weight alike, so these set how fast each way out can change a token.
_MIXED_GAIN, _PROGRESS_GAIN = 0.05, 3.0
# The tower's larger tokens say more, and one of them is better than its mean with three others.
_SIZE_POWER = 8


class TemporalConnector(nn.Module):
    """It leaves the tokens as they are until it is trained."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.narrow = nn.Linear(width, _INNER_WIDTH)
        self.gaps = nn.Linear(2, _INNER_WIDTH)
        self.along_time, self.over_all = (
            Mamba(_INNER_WIDTH, _STATE_SIZE, reverses=(False, True)) for _ in range(2)
        )
        self.widen = nn.Linear(_INNER_WIDTH, width + 1, bias=False)
        self.progress = nn.Parameter(torch.zeros(2, width))  # marks a frame as early or late
        nn.init.zeros_(self.widen.weight)

    def forward(self, tokens: Tensor, times_s: Tensor) -> tuple[Tensor, Tensor]:
        """The new tokens, and how much each should count when they are pooled.

        `tokens` is [frames, places, width], `times_s` [frames], and a weight has a width of 1.
        """
        frames, places, _ = tokens.shape
        before, after = (gap[0].to(tokens) for gap in log_gaps(times_s[None]))
        x = self.narrow(_normed(tokens)) + self.gaps(torch.stack([before, after], -1))[:, None]

        # A scan's step Δ grows with the gap that it crosses, so a long pause makes it forget more.
        stretches = [GAP_POWER * gap[:, None] for gap in (before, after)]
        by_place = [each.expand(places, frames, 1) for each in stretches]
        x = x + self.along_time(_normed(x).transpose(0, 1), by_place).transpose(0, 1)
        entries = F.pad(stretches[0], (0, places - 1)), F.pad(stretches[1], (places - 1, 0))
        by_token = [each.view(1, -1, 1) for each in entries]
        x = x + self.over_all(_normed(x).view(1, frames * places, -1), by_token).view_as(x)

        size = tokens.square().mean(-1, keepdim=True).sqrt()
        mixed, importance = self.widen(_normed(x)).split([tokens.shape[-1], 1], -1)
        lateness = torch.stack([*map(_from_first_to_last, (torch.arange(frames), times_s))], 1)
        added = _MIXED_GAIN * mixed + _PROGRESS_GAIN * (lateness.to(x) @ self.progress)[:, None]
        logits = _SIZE_POWER * size.clamp(min=1e-6).log() + importance
        return tokens + size.mean() * added, logits.softmax(1) + 1e-12


def _from_first_to_last(values: Tensor) -> Tensor:
    """From −1 to 1; or 0, if they are all the same."""
    return (2 * values - values[0] - values[-1]) / (values[-1] - values[0] + 1e-6)


def _normed(x: Tensor) -> Tensor:
    return F.rms_norm(x, x.shape[-1:], eps=1e-5).contiguous()
