"""What `tune` trains: a low-rank change to the decoder's attention, and perhaps a connector.

The low-rank part is saved as PEFT saves a LoRA. PEFT itself is not used, because it wraps
`nn.Linear` modules, and this decoder multiplies by plain tensors.
"""

import json
import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import torch
import torch.nn.functional as F
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from longwatch.common.files import staged, write_text
from longwatch.errors import ModelError, OptionError
from longwatch.nn.connector import TemporalConnector

FORMAT, VERSION = "longwatch-adapter", 1
SETTINGS_FILE = "longwatch.json"
PROJECTIONS = ("q_proj", "k_proj", "v_proj", "o_proj")
TOKENS = ("connector", "pooled", "all")

_LOW_RANK_FILE, _CONNECTOR_FILE = "adapter_model.safetensors", "connector.safetensors"
_SCALE = 2  # LoRA's alpha, over its rank
_MAX_RANK = 256

Shapes = Sequence[dict[str, tuple[int, ...]]]


@dataclass(frozen=True, kw_only=True)
class AdapterSettings:
    """
    Attributes:
        base: the Hub name or folder of the model that was tuned.
        tokens: a picture keeps `all` its tokens; or a quarter, `pooled` at once or after the
            `connector`.
    """

    base: str
    positions: str = "3d"
    tokens: str = "connector"
    rank: int = 8

    def __post_init__(self) -> None:
        if self.positions not in ("1d", "3d"):
            raise OptionError(f"--positions must be 1d or 3d, not {self.positions!r}.")
        if self.tokens not in TOKENS:
            raise OptionError(f"--tokens must be one of {', '.join(TOKENS)}, not {self.tokens!r}.")
        if not 1 <= self.rank <= _MAX_RANK:
            raise OptionError(f"--rank must be from 1 to {_MAX_RANK}, not {self.rank}.")

    @classmethod
    def read(cls, folder: Path) -> Self | None:
        """None if `folder` is no adapter."""
        if not (path := folder / SETTINGS_FILE).is_file():
            return None
        try:
            saved = json.loads(path.read_bytes())
            if saved["version"] > VERSION:
                raise ModelError(f"{folder} is from a later longwatch. Upgrade to use it.")
            return cls(**saved["settings"])
        except (ValueError, KeyError, TypeError, OptionError) as error:
            raise ModelError(f"{path} is damaged ({error}). Run `tune` again.") from error


class Adapter(nn.Module):
    """It changes nothing until it is trained, but for pooling the tokens."""

    def __init__(self, settings: AdapterSettings, shapes: Shapes) -> None:
        super().__init__()
        self.settings, self.low_rank = settings, nn.ParameterDict()
        for layer, projections in enumerate(shapes):
            for name, (outputs, inputs) in projections.items():
                down = torch.empty(settings.rank, inputs).uniform_(-1, 1) / math.sqrt(inputs)
                self.low_rank[f"{layer}/{name}/A"] = nn.Parameter(down)
                self.low_rank[f"{layer}/{name}/B"] = nn.Parameter(torch.zeros(outputs, len(down)))
        width = shapes[0]["q_proj"][1]
        self.connector = TemporalConnector(width) if settings.tokens == "connector" else None

    @classmethod
    def load(cls, folder: Path, shapes: Shapes) -> Self:
        settings = AdapterSettings.read(folder)
        assert settings is not None
        with torch.random.fork_rng([]):
            adapter = cls(settings, shapes)
        saved = load_file(folder / _LOW_RANK_FILE)
        adapter.low_rank.load_state_dict({key: saved[_peft_name(key)] for key in adapter.low_rank})
        if adapter.connector:
            adapter.connector.load_state_dict(load_file(folder / _CONNECTOR_FILE))
        return adapter

    def save(self, folder: Path) -> None:
        """The settings go last, since they are what makes the folder an adapter."""
        (folder / SETTINGS_FILE).unlink(missing_ok=True)
        files = {_LOW_RANK_FILE: {_peft_name(key): each for key, each in self.low_rank.items()}}
        if self.connector:
            files[_CONNECTOR_FILE] = self.connector.state_dict()
        for name, tensors in files.items():
            with staged(folder / name) as partial:
                save_file({key: t.detach().half().cpu() for key, t in tensors.items()}, partial)
        for_peft = {
            "peft_type": "LORA",
            "base_model_name_or_path": self.settings.base,
            "r": self.settings.rank,
            "lora_alpha": _SCALE * self.settings.rank,
            "target_modules": rf".*text_model.*\.({'|'.join(PROJECTIONS)})",
        }
        write_text(folder / "adapter_config.json", json.dumps(for_peft, indent=1) + "\n")
        about = {"format": FORMAT, "version": VERSION, "settings": asdict(self.settings)}
        write_text(folder / SETTINGS_FILE, json.dumps(about, indent=1) + "\n")

    def change(self, layer: int, projection: str, x: Tensor, dtype: torch.dtype) -> Tensor:
        """What is added to a projection of `x`."""
        down, up = (self.low_rank[f"{layer}/{projection}/{part}"].to(dtype) for part in "AB")
        return F.linear(_SCALE * F.linear(x.to(dtype), down), up)

    def side_of(self, side: int) -> int:
        """How many tokens across a picture is in the prompt, if the tower gives `side`."""
        return side if self.settings.tokens == "all" else math.ceil(side / 2)

    def connect(self, tokens: Tensor, times_s: Sequence[float]) -> Tensor:
        """From the tower's [frames, places, width] to the decoder's, with fewer places."""
        tokens, side = tokens.float(), math.isqrt(tokens.shape[1])
        weights = torch.ones_like(tokens[..., :1])
        if self.connector:
            tokens, weights = self.connector(tokens, torch.tensor(times_s, dtype=torch.float64))

        def pooled(values: Tensor) -> Tensor:
            grid = values.mT.unflatten(2, (side, side))
            return F.adaptive_avg_pool2d(grid, self.side_of(side)).flatten(2).mT

        return pooled(weights * tokens) / pooled(weights)


def _peft_name(key: str) -> str:
    layer, projection, part = key.split("/")
    module = f"model.text_model.layers.{layer}.self_attn.{projection}"
    return f"base_model.model.{module}.lora_{part}.weight"
