"""VideoMamba: patches, frame by frame, through a stack of bidirectional Mamba blocks."""

from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from longwatch.errors import ModelError, OptionError
from longwatch.nn.blocks import MlpBlock, OfficialBlock

SIZES: dict[str, dict[str, Any]] = {
    "videomamba-tiny": {"width": 192, "depth": 24},
    "videomamba-small": {"width": 384, "depth": 24},
    "videomamba-middle": {"width": 576, "depth": 32},
}
_INIT_STD = 0.02


@dataclass(frozen=True, kw_only=True)
class Architecture:
    """`num_frames` and `image_size` size the position tables; other clips interpolate them."""

    width: int
    depth: int
    num_classes: int = 400
    num_frames: int = 8
    image_size: int = 224
    patch_size: int = 16
    state_size: int = 16
    block: str = "official"
    mlp_ratio: float = 4.0
    drop_path: float = 0.1

    def __post_init__(self) -> None:
        if self.block not in ("official", "mlp"):
            raise OptionError(f"Unknown block {self.block!r}. Use official or mlp.")
        sizes = (self.width, self.depth, self.num_frames, self.patch_size, self.state_size)
        if min(sizes) < 1 or self.image_size < self.patch_size or self.num_classes < 0:
            raise OptionError(f"Sizes must be positive, and an image at least a patch: {self}.")
        if not 0 <= self.drop_path < 1:
            raise OptionError(f"drop_path must be from 0 to under 1, not {self.drop_path}.")


@dataclass(frozen=True, kw_only=True)
class Preprocessing:
    """RGB in 0…1 is resized to a short side of `image_size`, cropped square, then normalised."""

    mean: tuple[float, float, float] = (0.485, 0.456, 0.406)
    std: tuple[float, float, float] = (0.229, 0.224, 0.225)


class VideoMamba(nn.Module):
    """Attributes:
    labels: the class names, if known.
    gradient_checkpointing: recompute each block in the backward pass, to save memory.
    """

    def __init__(self, architecture: Architecture, gradient_checkpointing: bool = False) -> None:
        super().__init__()
        self.architecture = a = architecture
        self.preprocessing = Preprocessing()
        self.labels: list[str] | None = None
        self.gradient_checkpointing = gradient_checkpointing

        patch, patches = (1, a.patch_size, a.patch_size), (a.image_size // a.patch_size) ** 2
        self.patch_embed = nn.Conv3d(3, a.width, patch, stride=patch)
        self.cls_token = nn.Parameter(torch.zeros(1, 1, a.width))
        rates = [a.drop_path * (index + 1) / a.depth for index in range(a.depth)]
        blocks: list[OfficialBlock | MlpBlock]
        if a.block == "official":  # one table for a frame's patches, and one for the frames
            self.pos_embed = nn.Parameter(torch.empty(1, 1 + patches, a.width))
            self.temporal_pos_embedding = nn.Parameter(torch.zeros(1, a.num_frames, a.width))
            blocks = [OfficialBlock(a.width, a.state_size, rate) for rate in rates]
        else:  # one table over all tokens
            self.pos_embed = nn.Parameter(torch.empty(1, 1 + a.num_frames * patches, a.width))
            blocks = [MlpBlock(a.width, a.state_size, rate, a.mlp_ratio) for rate in rates]
        self.layers = nn.ModuleList(blocks)
        self.norm_f = (nn.RMSNorm if a.block == "official" else nn.LayerNorm)(a.width, eps=1e-5)
        self.head = nn.Linear(a.width, a.num_classes) if a.num_classes else nn.Identity()

        # The Mamba layers keep their own initialisation, with Δ spread over two decades.
        with torch.no_grad():
            nn.init.trunc_normal_(self.pos_embed, std=_INIT_STD)
            if isinstance(self.head, nn.Linear):
                nn.init.trunc_normal_(self.head.weight, std=_INIT_STD)
                self.head.bias.zero_()
            ends = [linear for block in blocks for linear in block.branch_ends()]
            for linear in ends:  # so that the branches' variances sum to that of one
                linear.weight /= len(ends) ** 0.5
        self.untrained = True

    @property
    def untrained(self) -> bool:
        """Whether the weights are still the random ones that the model was created with."""
        return self._initial is not None and torch.equal(self._initial, self._fingerprint())

    @untrained.setter
    def untrained(self, value: bool) -> None:
        self._initial = self._fingerprint() if value else None

    def no_weight_decay(self) -> set[str]:
        """The names of the norms, biases, positions, `A_log` and `D`."""
        tables = ("A_log", "cls_token", "pos_embed", "temporal_pos_embedding")
        return {
            name for name, p in self.named_parameters() if p.dim() <= 1 or name.endswith(tables)
        }

    def forward(self, clip: Tensor) -> Tensor:
        """Logits [B, classes] for a normalised clip [B, 3, T, H, W] of any T, H and W."""
        return self.head(self.forward_features(clip))

    def forward_features(self, clip: Tensor) -> Tensor:
        """The class token [B, width]."""
        x = self._tokens(clip)
        for layer in self.layers:
            if self.gradient_checkpointing and torch.is_grad_enabled():
                x = checkpoint(layer, x, use_reentrant=False)
            else:
                x = layer(x)
        return self.norm_f(x[:, 0].to(self.cls_token.dtype))

    def _tokens(self, clip: Tensor) -> Tensor:
        """[B, 1 + T·rows·columns, width], in at least float32, which the residual then stays in."""
        size = self.architecture.patch_size
        if clip.dim() != 5 or clip.shape[1] != 3 or min(clip.shape[3:]) < size or not clip.shape[2]:
            raise ValueError(
                f"A clip is [B, 3, T, H, W] with sides of {size} or more, not {list(clip.shape)}."
            )
        patches = self.patch_embed(clip).permute(0, 2, 3, 4, 1)
        dtype = torch.promote_types(patches.dtype, torch.float32)
        patches = patches.to(dtype) + self._positions(*patches.shape[1:4], dtype=dtype)
        lead = (self.cls_token + self.pos_embed[:, :1]).to(dtype).expand(len(clip), -1, -1)
        return torch.cat([lead, patches.flatten(1, 3)], dim=1)

    def _positions(self, frames: int, rows: int, columns: int, *, dtype: torch.dtype) -> Tensor:
        """[T, rows, columns, width]: bicubic in space and linear in time, as the official code."""
        a = self.architecture
        side = a.image_size // a.patch_size
        table = self.pos_embed[0, 1:].to(dtype).view(-1, side, side, a.width)
        if (rows, columns) != (side, side):
            table = F.interpolate(table.movedim(-1, 1), (rows, columns), mode="bicubic").movedim(
                1, -1
            )
        if a.block == "mlp":
            return _stretch_time(table, frames)
        return (
            table + _stretch_time(self.temporal_pos_embedding[0].to(dtype), frames)[:, None, None]
        )

    def _fingerprint(self) -> Tensor:
        """A few weights from each end of the model; training moves at least one end."""
        ends = [self.cls_token, *self.head.parameters(), self.patch_embed.weight]
        return torch.cat([each.detach().flatten()[:64].bfloat16().cpu() for each in ends])


def _stretch_time(table: Tensor, frames: int) -> Tensor:
    if len(table) == frames:
        return table
    stretched = F.interpolate(table.flatten(1).T[None], frames, mode="linear")
    return stretched[0].T.reshape(frames, *table.shape[1:])


def create_model(
    name: str, *, gradient_checkpointing: bool = False, **architecture: Any
) -> VideoMamba:
    """A model with random weights. Keywords are the fields of `Architecture`."""
    size = SIZES.get(name.lower().replace("_", "-"))
    if size is None:
        raise ModelError(f"Unknown model {name!r}. There are {', '.join(SIZES)}.")
    return VideoMamba(Architecture(**size | architecture), gradient_checkpointing)
