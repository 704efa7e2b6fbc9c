"""A few numbers for each frame that say when it is, and for how long its like is shown.

A rotary position changes only where a head looks, so what the head brings back says nothing of
when it was. Marks are added to a frame's tokens, and so come back with them.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

MARKS = 5

# Frames are alike within these shares of the usual distance between two frames of the footage.
_ALIKE = (0.15, 0.4)
_USUAL_QUANTILE, _LEAST_SHARE = 0.75, 1e-4


def time_marks(tokens: Tensor, times_s: Tensor, end_s: float) -> Tensor:
    """[frames, MARKS] for `tokens` [frames, places, width]. Scaling all the times changes none.

    Two say how late a frame is, by its number and by its time. The rest are logarithms of how long
    it stands: alone, with the frames that are nearly the same, and with those that are alike.
    """
    lateness = [from_first_to_last(each) for each in (torch.arange(len(times_s)), times_s)]
    spans_s = times_s.diff(append=times_s[-1:].clamp(min=end_s))
    shares = (spans_s / spans_s.sum().clamp(min=1e-9)).clamp(min=_LEAST_SHARE).to(tokens)
    gists = F.normalize(F.normalize(tokens, dim=-1).mean(1), dim=-1)
    distances = 1 - gists @ gists.T
    distances = distances / distances.quantile(_USUAL_QUANTILE).clamp(min=1e-3)
    alike = [(-(distances / reach).square()).exp() @ shares for reach in _ALIKE]
    lengths = torch.stack([shares, *alike], 1).log()
    return torch.cat([torch.stack(lateness, 1).to(tokens), (lengths - lengths.mean(0)) / 2], 1)


def from_first_to_last(values: Tensor) -> Tensor:
    """From −1 to 1; or 0, if they are all the same."""
    return (2 * values - values[0] - values[-1]) / (values[-1] - values[0] + 1e-6)
