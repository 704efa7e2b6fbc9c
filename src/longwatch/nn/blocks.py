"""Residual blocks over [batch, L, width]."""

from torch import Tensor, nn

from longwatch.nn.layout import Layout
from longwatch.nn.mamba import Mamba

_MLP_DROPOUT = 0.1


class DropPath(nn.Module):
    """While training, skips a branch for a whole sample at a time."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate

    def forward(self, x: Tensor) -> Tensor:
        if not self.training or not self.rate:
            return x
        kept = x.new_empty(len(x), *[1] * (x.dim() - 1)).bernoulli_(1 - self.rate)
        return x * kept.div_(1 - self.rate)


class OfficialBlock(nn.Module):
    """The published weights' block: RMSNorm, two directions that share projections, no MLP."""

    def __init__(self, width: int, state_size: int, drop_path: float) -> None:
        super().__init__()
        self.norm = nn.RMSNorm(width, eps=1e-5)
        self.mixer = Mamba(width, state_size, reverses=(False, True))
        self.drop_path = DropPath(drop_path)

    def branch_ends(self) -> list[nn.Linear]:
        return [self.mixer.out_proj]

    def forward(self, x: Tensor, layout: Layout | None = None) -> Tensor:
        normed = self.norm(x.to(self.norm.weight.dtype))
        given = (layout.stretches, layout.scratch) if layout else ()
        return x + self.drop_path(self.mixer(normed, *given))


class MlpBlock(nn.Module):
    """LayerNorm, two wholly independent Mamba layers, then an MLP."""

    def __init__(self, width: int, state_size: int, drop_path: float, mlp_ratio: float) -> None:
        super().__init__()
        hidden = round(mlp_ratio * width)
        self.norm, self.mlp_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.onward = Mamba(width, state_size, reverses=(False,))
        self.backward = Mamba(width, state_size, reverses=(True,))
        self.expand, self.contract = nn.Linear(width, hidden), nn.Linear(hidden, width)
        self.activation, self.dropout = nn.GELU(), nn.Dropout(_MLP_DROPOUT)
        self.drop_path = DropPath(drop_path)

    def branch_ends(self) -> list[nn.Linear]:
        return [self.onward.out_proj, self.backward.out_proj, self.contract]

    def forward(self, x: Tensor, layout: Layout | None = None) -> Tensor:
        dtype = self.norm.weight.dtype
        normed = self.norm(x.to(dtype))
        x = x + self.drop_path(self.onward(normed) + self.backward(normed))
        hidden = self.dropout(self.activation(self.expand(self.mlp_norm(x.to(dtype)))))
        return x + self.drop_path(self.dropout(self.contract(hidden)))
