"""Where and when each token of a clip is, in the forms that blocks need, worked out once."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from longwatch.nn.architecture import Architecture
from longwatch.nn.rope3d import RoPE3D, Rotation

TIME_FEATURES = 24
# Δ grows as about this power of (1 + seconds): an hour makes it 60 times as large.
GAP_POWER = 0.5


class Layout:
    """For a class token and then `patches` [B, T, rows, columns, width], at `times` [B, T].

    Attributes:
        over_all, over_time, over_space: the rotations for attention over every token, over
            [B·places, T] tokens, and over a class token and one frame. None without RoPE.
        stretches: what is added to Δ's input [B, L, 1] where a scan enters a frame, onward and
            backward. None unless the model takes times.
        scratch: memory that the first layer takes for a long clip, and the others use again.
    """

    def __init__(self, architecture: Architecture, patches: Tensor, times: Tensor) -> None:
        self.frames, rows, columns = patches.shape[1:4]
        self.over_all = self.over_time = self.over_space = None
        self.stretches: list[Tensor] | None = None
        self.scratch: list[Tensor] = []
        if architecture.positions == "learned":
            return

        def rotation(t: Tensor, h: Tensor, w: Tensor) -> Rotation:
            if architecture.takes_times:
                return RoPE3D(architecture.head_width).rotation(t, h, w, like=patches)
            order = torch.arange(t.shape[-1], device=t.device)
            plain = RoPE3D(architecture.head_width, layout="chunked")  # 1D RoPE, given t = h = w
            return plain.rotation(order, order, order, like=patches)

        places, since = rows * columns, times - times[:, :1]
        place = torch.arange(places, device=times.device)
        row, column = place // columns, place % columns
        if architecture.block == "divided":
            time = since.repeat_interleave(places, dim=0)
            self.over_time = rotation(time, 0 * time, 0 * time)
            self.over_space = rotation(*map(_pad_front, (0 * row, row, column)))
        else:
            in_space = (axis.repeat(self.frames) for axis in (row, column))
            self.over_all = rotation(
                *map(_pad_front, (since.repeat_interleave(places, 1), *in_space))
            )
        if architecture.takes_times:
            before, after = (GAP_POWER * gap.to(patches)[..., None] for gap in log_gaps(times))
            by_frame = (F.pad(before, (0, places - 1)), F.pad(after, (places - 1, 0)))
            self.stretches = [_pad_front(each.flatten(1))[..., None] for each in by_frame]


def time_features(times: Tensor) -> Tensor:
    """[B, T, TIME_FEATURES]: waves in the logarithms of the time so far and of both gaps."""
    logs = torch.stack([(times - times[:, :1]).log1p(), *log_gaps(times)], dim=-1)
    phases = logs[..., None] * logs.new_tensor([math.pi / 8 * 2**n for n in range(4)])
    return torch.cat([phases.sin(), phases.cos()], dim=-1).flatten(2)


def log_gaps(times: Tensor) -> tuple[Tensor, Tensor]:
    """Before each frame, and after it."""
    gaps = times.diff(dim=1).log1p()
    return F.pad(gaps, (1, 0)), F.pad(gaps, (0, 1))


def _pad_front(values: Tensor) -> Tensor:
    """With a 0 in front, for the class token."""
    return F.pad(values, (1, 0))
