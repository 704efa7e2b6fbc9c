"""Mamba layers over [batch, L, width]. Channels stay innermost, and nothing is ever flipped."""

import itertools
import math
from collections.abc import Sequence
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn

from longwatch.nn.convolution import CONV_WIDTH, convolve_and_activate
from longwatch.nn.products import FastLinear, linear
from longwatch.nn.scan import selective_scan

_EXPAND = 2
_DELTA_RANGE = (0.001, 0.1)
# On a CPU, a long clip's temporaries would each be fresh pages from the kernel, which doubles its
# time. Segments of this many tokens reuse theirs, and stay in cache.
_SEGMENT = 1600

# glibc keeps freed memory up to twice the largest block, of under 32 MB, that it has had back.
# Without this one, each layer's temporaries may be paged in anew, which takes 60% longer. It
# holds for the whole process, as any freed array of this size would.
np.empty(31 * 2**20, np.uint8)


class Direction(nn.Module):
    """The convolution and the scan, one way along the sequence."""

    def __init__(self, width: int, state_size: int, reverse: bool) -> None:
        super().__init__()
        inner, rank = _EXPAND * width, math.ceil(width / 16)
        self.reverse, self._splits = reverse, [rank, state_size, state_size]
        self.conv1d = nn.Conv1d(inner, inner, CONV_WIDTH, groups=inner)
        self.x_proj = FastLinear(inner, sum(self._splits), bias=False)
        self.dt_proj = FastLinear(rank, inner)
        self.A_log = nn.Parameter(torch.arange(1.0, state_size + 1).log().repeat(inner, 1))
        self.D = nn.Parameter(torch.ones(inner))
        with torch.no_grad():
            delta = torch.empty(inner).uniform_(*map(math.log, _DELTA_RANGE)).exp()
            self.dt_proj.bias.copy_(delta.expm1().log())  # softplus undoes this

    def forward(self, x: Tensor, z: Tensor, stretch: Tensor | None = None) -> Tensor:
        """x, z and the result are [batch, L, inner]. `stretch` [batch, L, 1] lengthens steps."""
        return self._scan(self._convolve(x), z, None, stretch)[0]

    def add_to(self, y: Tensor, x: Tensor, z: Tensor) -> None:
        """y += self(x, z), a segment at a time, passing the state on."""
        state, reach = None, CONV_WIDTH - 1
        for start in range(0, x.shape[1], _SEGMENT)[:: -1 if self.reverse else 1]:
            steps, before = slice(start, start + _SEGMENT), min(start, reach)
            mixed = self._convolve(x[:, start - before : steps.stop + reach])
            part, state = self._scan(mixed[:, before : before + _SEGMENT], z[:, steps], state)
            y[:, steps] += part

    def _scan(
        self, x: Tensor, z: Tensor, state: Tensor | None, stretch: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        low_rank, B, C = self.x_proj(x).split(self._splits, dim=-1)
        delta, A = self.dt_proj(low_rank), -self.A_log.float().exp()
        delta = delta if stretch is None else delta + stretch.to(delta.dtype)
        y, state = selective_scan(
            x.mT, delta.mT, A, B.mT, C.mT, self.D, z.mT,
            delta_softplus=True, return_last_state=True, initial_state=state, reverse=self.reverse,
        )  # fmt: skip
        return y.mT, state

    def _convolve(self, x: Tensor) -> Tensor:
        assert self.conv1d.bias is not None
        return convolve_and_activate(x, self.conv1d.weight[:, 0], self.conv1d.bias, self.reverse)


class Mamba(nn.Module):
    """Projections in and out, shared by one direction or by both.

    Args:
        reverses: for each direction, whether it runs from the end.
    """

    def __init__(self, width: int, state_size: int, reverses: tuple[bool, ...]) -> None:
        super().__init__()
        self.in_proj = nn.Linear(width, 2 * _EXPAND * width, bias=False)
        self.directions = nn.ModuleList(Direction(width, state_size, each) for each in reverses)
        self.out_proj = FastLinear(_EXPAND * width, width, bias=False)

    def forward(
        self,
        tokens: Tensor,
        stretches: Sequence[Tensor] | None = None,
        scratch: list[Tensor] | None = None,
    ) -> Tensor:
        """`Layout` has `stretches`, one tensor for each direction, and `scratch`."""
        is_long = tokens.is_cpu and tokens.dtype == torch.float32 and tokens.shape[1] > _SEGMENT
        if is_long and not (torch.is_grad_enabled() or stretches):
            return self._in_segments(tokens, [] if scratch is None else scratch)
        x, z = (linear(tokens, half) for half in self.in_proj.weight.chunk(2))
        pairs = itertools.zip_longest(self.directions, stretches or ())
        first, *others = (direction(x, z, stretch) for direction, stretch in pairs)
        return self.out_proj(sum(others, first))

    def _in_segments(self, tokens: Tensor, scratch: list[Tensor]) -> Tensor:
        if not scratch:
            # NumPy, unlike torch, asks the kernel for huge pages, which are far sooner handed over.
            shape = (3, *tokens.shape[:2], self.out_proj.in_features)
            scratch.extend(torch.from_numpy(np.empty(shape, np.float32)))
        x, z, y = scratch
        for start in range(0, tokens.shape[1], _SEGMENT):
            steps = slice(start, start + _SEGMENT)
            for target, half in zip((x, z), self.in_proj.weight.chunk(2), strict=True):
                target[:, steps] = linear(tokens[:, steps], half)
        y.zero_()
        for direction in self.directions:
            cast(Direction, direction).add_to(y, x, z)
        return self.out_proj(y)
