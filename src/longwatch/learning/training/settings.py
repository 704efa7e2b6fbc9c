"""Everything that a recipe can set, by section. The `model` section is `nn.Architecture`."""

import math
from dataclasses import dataclass, field
from typing import Any

from longwatch.errors import OptionError
from longwatch.nn.architecture import ModelKeywords


def _ranged(default: Any, least: float, most: float = math.inf) -> Any:
    return field(default=default, metadata={"range": (least, most)})


@dataclass(frozen=True, kw_only=True)
class Data:
    """How clips are read, and which are held out."""

    validation_share: float = _ranged(0.2, 0, 0.9)  # of the groups, or else of each class
    key_frames: bool = False  # as in `nn.Preprocessing`, like `encoder`
    encoder: str = ""
    stored_frames: int = _ranged(48, 1, 4096)  # evenly spaced, to sample a view from
    window_s: float = _ranged(0.0, 0)  # cut videos into clips this long; 0 takes each whole
    spotter: bool = False  # also learn to find the classes in footage that mostly has none


@dataclass(frozen=True, kw_only=True)
class Augment:
    """The random changes that are made to each training clip."""

    crop_area: float = _ranged(0.5, 0.01, 1)  # the least share of the picture that is kept
    flip: bool = True
    colour_jitter: float = _ranged(0.3, 0, 1)  # of brightness, contrast and saturation
    rand_ops: int = _ranged(2, 0, 10)  # RandAugment's N
    rand_magnitude: float = _ranged(5.0, 0, 10)  # its M, out of 10
    random_frames: bool = True  # take any frame of each segment, not its middle
    temporal_jitter: int = _ranged(1, 0)  # then move each by up to this many stored frames
    temporal_crop: float = _ranged(0.7, 0.01, 1)  # the least share of the clip that is kept
    feature_dropout: float = _ranged(0.0, 0, 0.95)  # the share of an encoder's features blanked


@dataclass(frozen=True, kw_only=True)
class Schedule:
    """How long and how fast a model is trained."""

    epochs: int = _ranged(30, 1, 1e6)
    min_steps: int = _ranged(0, 0, 1e9)  # a small data set gets more epochs to reach this
    batch_size: int = _ranged(8, 1, 65_536)  # over all processes and `accumulate` parts
    accumulate: int = _ranged(1, 1, 65_536)
    lr: float = _ranged(1e-3, 1e-12, 1e12)
    betas: tuple[float, float] = _ranged((0.9, 0.999), 0, 0.999999)
    weight_decay: float = _ranged(0.05, 0, 100)
    warmup: float = _ranged(0.05, 0, 1)  # the share of steps over which the rate rises
    layer_decay: float = _ranged(1.0, 0, 1)  # each block's rate, as a share of the next one's
    clip_norm: float = _ranged(1.0, 0)  # the gradient's largest norm; 0 turns clipping off
    label_smoothing: float = _ranged(0.1, 0, 0.99)
    precision: str = "auto"  # `fp32`, `bf16` or `fp16`; `auto` is 16 bits on CUDA only
    gradient_checkpointing: bool = False
    mask_ratio: float = _ranged(0.0, 0, 0.99)  # reconstruct this share, and ignore labels
    seed: int = _ranged(0, 0, 2**32 - 1)
    checkpoint_s: float = _ranged(60.0, 0)  # seconds between checkpoints
    loaders: int = _ranged(-1, -1, 256)  # processes; −1 is none on a CPU, else up to 8

    def __post_init__(self) -> None:
        if self.precision not in ("auto", "fp32", "bf16", "fp16"):
            raise OptionError(
                f"precision must be auto, fp32, bf16 or fp16, not {self.precision!r}."
            )


class RecipeKeywords(ModelKeywords, total=False):
    """Every key of a recipe: the model's, then those of `Data`, `Augment` and `Schedule`."""

    validation_share: float
    key_frames: bool
    encoder: str
    stored_frames: int
    window_s: float
    spotter: bool
    crop_area: float
    flip: bool
    colour_jitter: float
    rand_ops: int
    rand_magnitude: float
    random_frames: bool
    temporal_jitter: int
    temporal_crop: float
    feature_dropout: float
    epochs: int
    min_steps: int
    batch_size: int
    accumulate: int
    lr: float
    betas: tuple[float, float]
    weight_decay: float
    warmup: float
    layer_decay: float
    clip_norm: float
    label_smoothing: float
    precision: str
    gradient_checkpointing: bool
    mask_ratio: float
    seed: int
    checkpoint_s: float
    loaders: int


@dataclass(frozen=True)
class Recipe:
    """`model` holds only the keys that were set, since the rest may come from a checkpoint."""

    model: dict[str, Any]
    data: Data
    augment: Augment
    training: Schedule

    def __post_init__(self) -> None:
        if self.data.encoder and not self.data.key_frames:
            raise OptionError("An encoder reads key frames. Set key_frames = true with it.")
        if self.data.encoder and self.training.mask_ratio:
            raise OptionError("mask_ratio reconstructs pixels, so it cannot go with an encoder.")
