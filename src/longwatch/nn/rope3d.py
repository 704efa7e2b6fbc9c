"""Rotary positions over time, row and column, with float coordinates."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

_CPU_BLOCK = 1 << 17  # elements rotated at a time, so that the later passes hit the cache


class RoPE3D(nn.Module):
    """Rotates queries or keys so that their scores depend only on (Δt, Δh, Δw).

    Args:
        layout: how channels are shared among the axes.
            `split`: three consecutive slices, each a whole rotary space with its own frequencies.
            `chunked`: one ladder of frequencies, time taking the fastest, as in Qwen2.5-VL.
            `interleaved`: one ladder, the axes taking turns, as in Qwen3-VL.
            With t = h = w the last two equal 1D RoPE, so they suit a pretrained language model.
        sections: the channel pairs given to (t, h, w); they sum to `head_dim` / 2.
    """

    def __init__(
        self,
        head_dim: int,
        base: float = 10000.0,
        layout: str = "split",
        sections: Sequence[int] | None = None,
    ) -> None:
        super().__init__()
        pairs = head_dim // 2
        spatial = {"split": pairs // 4, "chunked": pairs * 3 // 8, "interleaved": pairs * 5 // 16}
        if layout not in spatial:
            raise ValueError(f"Unknown layout {layout!r}. Use {', '.join(spatial)}.")
        side = spatial[layout]
        sections = (pairs - 2 * side, side, side) if sections is None else tuple(sections)
        if len(sections) != 3 or min(sections) < 1 or 2 * sum(sections) != head_dim:
            raise ValueError(
                f"head_dim {head_dim} cannot be shared as {sections}: give three positive "
                "sections of channel pairs that sum to head_dim / 2."
            )
        self.head_dim, self.base, self.layout, self.sections = head_dim, base, layout, sections

        self._axes = [axis for axis, count in enumerate(sections) for _ in range(count)]
        if layout == "interleaved":
            self._axes = [i % 3 if i < 3 * sections[i % 3] else 0 for i in range(pairs)]
            if tuple(self._axes.count(axis) for axis in range(3)) != sections:
                raise ValueError(f"Sections {sections} leave h or w too many pairs to interleave.")
        self._halves = sections if layout == "split" else (pairs,)
        # Python floats, not a buffer: `model.half()` must not round them.
        self._frequencies = [base ** (-i / half) for half in self._halves for i in range(half)]

    def forward(self, x: Tensor, t: Tensor, h: Tensor, w: Tensor) -> Tensor:
        """x [B, heads, N, head_dim]; coordinates [N] or [B, N]."""
        return self.rotation(t, h, w, like=x)(x)

    def rotation(self, t: Tensor, h: Tensor, w: Tensor, *, like: Tensor) -> "Rotation":
        """The tables for one sequence, in the type and on the device of `like`, for every layer."""
        # Ten hours in float32 would put the fastest phase 0.002 rad out. MPS has no float64.
        device = torch.device("cpu") if like.device.type == "mps" else like.device
        axes = (torch.as_tensor(axis).detach().to(device).double() for axis in (t, h, w))
        coordinates = torch.stack(torch.broadcast_tensors(*axes), dim=-1)  # [(B,) N, 3]
        frequencies = torch.tensor(self._frequencies, dtype=torch.float64, device=device)
        phases = (coordinates[..., self._axes] * frequencies).unsqueeze(-3)  # [(B,) 1, N, pairs]
        parts = phases.cos().split(self._halves, -1)
        cos = torch.cat([part for part in parts for _ in range(2)], -1)
        cos, sin = (table.to(like.dtype).to(like.device) for table in (cos, phases.sin()))
        return Rotation(cos, sin, self._halves)

    def extra_repr(self) -> str:
        return (
            f"{self.head_dim}, base={self.base}, layout={self.layout!r}, sections={self.sections}"
        )


@dataclass(frozen=True)
class Rotation:
    """One sequence's tables. Call it on queries or keys [B, heads, N, head_dim]."""

    cos: Tensor
    sin: Tensor
    halves: tuple[int, ...]

    def __call__(self, x: Tensor) -> Tensor:
        if x.shape[-2:] != self.cos.shape[-2:]:
            raise ValueError(
                f"x is {list(x.shape)}, but the coordinates and head_dim call for "
                f"[B, heads, {self.cos.shape[-2]}, {self.cos.shape[-1]}]."
            )
        return _Rotate.apply(x, self.cos.to(x.dtype), self.sin.to(x.dtype), self.halves, 1)


class _Rotate(torch.autograd.Function):
    """Works in place on one output, with no slices copied. The gradient is the reverse turn."""

    @staticmethod
    def forward(
        ctx: Any, x: Tensor, cos: Tensor, sin: Tensor, halves: tuple[int, ...], sign: int
    ) -> Tensor:
        ctx.save_for_backward(cos, sin)
        ctx.halves, ctx.sign = halves, sign
        out = torch.empty_like(x)
        length = x.shape[-2]
        blocked = x.is_cpu and x.numel() > _CPU_BLOCK and not torch.compiler.is_compiling()
        step = max(_CPU_BLOCK * length // x.numel(), 16) if blocked else max(length, 1)
        for first in range(0, length, step):
            rows = slice(first, first + step)
            source, target, cos_part, sin_part = (each[..., rows, :] for each in (x, out, cos, sin))
            target.copy_(source).mul_(cos_part)
            start = 0
            for half, sine in zip(halves, sin_part.split(halves, -1), strict=True):
                low, high = slice(start, start + half), slice(start + half, start + 2 * half)
                target[..., low].addcmul_(source[..., high], sine, value=-sign)
                target[..., high].addcmul_(source[..., low], sine, value=sign)
                start += 2 * half
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        turned = _Rotate.apply(grad, *ctx.saved_tensors, ctx.halves, -ctx.sign)
        return turned, None, None, None, None
