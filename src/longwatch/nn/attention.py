"""Attention blocks over [batch, 1 + T·places, width]: joint, and divided as in TimeSformer."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from longwatch.nn.blocks import DropPath
from longwatch.nn.layout import Layout
from longwatch.nn.rope3d import Rotation


class Attention(nn.Module):
    """Multi-head self-attention, with a layer norm before it."""

    def __init__(self, width: int, head_width: int) -> None:
        super().__init__()
        self._head_width = head_width
        self.norm = nn.LayerNorm(width)
        self.qkv, self.out = nn.Linear(width, 3 * width), nn.Linear(width, width)

    def forward(self, x: Tensor, rotate: Rotation | None) -> Tensor:
        qkv = self.qkv(self.norm(x.to(self.norm.weight.dtype)))
        q, k, v = qkv.unflatten(-1, (3, -1, self._head_width)).permute(2, 0, 3, 1, 4)
        q, k = (q, k) if rotate is None else (rotate(q), rotate(k))
        return self.out(F.scaled_dot_product_attention(q, k, v).transpose(1, 2).flatten(2))


class JointBlock(nn.Module):
    """Every token attends to every other, so the cost is quadratic in the number of frames."""

    def __init__(self, width: int, head_width: int, drop_path: float, mlp_ratio: float) -> None:
        super().__init__()
        hidden = round(mlp_ratio * width)
        self.attention, self.mlp_norm = Attention(width, head_width), nn.LayerNorm(width)
        self.expand, self.contract = nn.Linear(width, hidden), nn.Linear(hidden, width)
        self.drop_path = DropPath(drop_path)

    def branch_ends(self) -> list[nn.Linear]:
        attentions = [each for each in self.children() if isinstance(each, Attention)]
        return [*(each.out for each in attentions), self.contract]

    def forward(self, x: Tensor, layout: Layout) -> Tensor:
        x = self._mixed(x, layout)
        hidden = F.gelu(self.expand(self.mlp_norm(x.to(self.mlp_norm.weight.dtype))))
        return x + self.drop_path(self.contract(hidden))

    def _mixed(self, x: Tensor, layout: Layout) -> Tensor:
        return x + self.drop_path(self.attention(x, layout.over_all))


class DividedBlock(JointBlock):
    """Each place attends along time; then each frame within itself, with the class token."""

    def __init__(self, width: int, head_width: int, drop_path: float, mlp_ratio: float) -> None:
        super().__init__(width, head_width, drop_path, mlp_ratio)
        self.temporal = Attention(width, head_width)

    def _mixed(self, x: Tensor, layout: Layout) -> Tensor:
        batch, frames = len(x), layout.frames
        class_token, grid = x[:, :1], x[:, 1:].unflatten(1, (frames, -1))  # [B, T, places, width]
        along = self.temporal(grid.transpose(1, 2).flatten(0, 1), layout.over_time)
        grid = grid + self.drop_path(along.unflatten(0, (batch, -1)).transpose(1, 2))

        tokens = torch.cat([class_token[:, None].expand(-1, frames, -1, -1), grid], dim=2)
        within = self.attention(tokens.flatten(0, 1), layout.over_space)
        tokens = tokens + self.drop_path(within.unflatten(0, (batch, frames)))
        return torch.cat([tokens[:, :, :1].mean(1), tokens[:, :, 1:].flatten(1, 2)], dim=1)
