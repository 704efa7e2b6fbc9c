"""What goes into a sampler and what comes out."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Union

import numpy as np
from PIL import Image

from longwatch.common.results import ONLY_IF_SET
from longwatch.errors import OptionError
from longwatch.video import Frame, thumbnail_of_rgb
from longwatch.video.thumbnail import WHOLE

if TYPE_CHECKING:
    from torch import Tensor

Box = tuple[float, float, float, float]
"""x0, y0, x1, y1, as fractions of the upright frame."""

Picture = Union[Frame, Image.Image, np.ndarray, "Tensor"]
"""[H, W, 3], [3, H, W] or [H, W], in uint8 or from 0 to 1; or a vector of the caller's features."""

_OVERSHOOT = 0.25  # bicubic resizing leaves values this far beyond 0 and 1


@dataclass(frozen=True, slots=True)
class KeyFrame:
    """A kept frame. It stands for `span_s` seconds: until the next one, or the end."""

    time_s: float
    span_s: float
    reason: str
    box: Box | None = None  # what changed
    path: Path | None = None  # its JPEG, if it was saved
    video: Path | None = field(default=None, metadata=ONLY_IF_SET)  # if it is one of several
    time: datetime | None = field(default=None, metadata=ONLY_IF_SET)  # its clock time, if known


@dataclass(frozen=True, slots=True)
class Pick:
    """A frame that a sampler wants kept, before its span is known or a budget applied.

    Attributes:
        story: a number shared by the picks that show one event or one stretch. It is None for a
            picture that only goes back to how things were.
        area: the share of the picture that changed.
        look: a few hundred numbers, for telling which picks are alike.
        lead_s: how long before `time_s` what it shows began. An event's best frame is seldom its
            first, and a rest is known only once it has lasted.
    """

    time_s: float
    reason: str
    box: Box | None = None
    story: int | None = None
    area: float = 0.0
    look: np.ndarray | None = field(default=None, repr=False, compare=False)
    lead_s: float = 0.0

    def until(self, end_s: float) -> KeyFrame:
        return KeyFrame(self.time_s, round(end_s - self.time_s, 6), self.reason, self.box)


class Sampler(ABC):
    """Takes frames in time order and returns picks in time order, as soon as it is sure of them.

    Attributes:
        changing: the share of the latest picture that is changing, if it measures that.
    """

    changing: float = 0.0
    _last_s = -math.inf

    def push(self, time_s: float, picture: Picture) -> list[Pick]:
        if not self._last_s < time_s < math.inf:
            raise OptionError(f"Frame times must rise, but {time_s} follows {self._last_s}.")
        picks = self._push(time_s, picture)
        self._last_s = time_s
        return picks

    @abstractmethod
    def _push(self, time_s: float, picture: Picture) -> list[Pick]: ...

    @abstractmethod
    def finish(self, end_s: float) -> list[Pick]:
        """The picks still held back when the last frame stops showing at `end_s`."""


def signal_of(picture: Picture, view: Box = WHOLE) -> np.ndarray:
    """A [3, 90, 160] thumbnail of `view` in a picture, or a copy of a feature vector."""
    if isinstance(picture, Frame):
        return picture.thumbnail(view)
    pixels = _as_array(picture)
    if pixels.ndim == 1 and pixels.size and np.isfinite(pixels).all():
        return pixels.astype(np.float32)
    given = f"{pixels.dtype} {list(pixels.shape)}"
    if pixels.ndim == 3 and pixels.shape[0] in (1, 3) and pixels.shape[2] not in (1, 3):
        pixels = pixels.transpose(1, 2, 0)
    if pixels.ndim == 2 or pixels.shape[2:] == (1,):
        pixels = np.broadcast_to(np.atleast_3d(pixels), (*pixels.shape[:2], 3))
    if pixels.dtype.kind == "f" and (np.abs(pixels - 0.5) <= 0.5 + _OVERSHOOT).all():
        pixels = (255 * pixels.clip(0, 1)).round().astype(np.uint8)
    if pixels.dtype != np.uint8 or pixels.shape[2:] != (3,) or not pixels.size:
        raise OptionError(
            "A frame must be [H, W, 3], [3, H, W] or [H, W], in uint8 or in floats from 0 to 1 "
            f"that are not normalised; or a 1-D vector of finite features. This is {given}."
        )
    return thumbnail_of_rgb(pixels, view)


def _as_array(picture: Any) -> np.ndarray:
    """A torch tensor is known by its methods, since sampling must not import torch."""
    if hasattr(picture, "detach"):
        return (picture.float() if picture.is_floating_point() else picture).numpy(force=True)
    return np.asarray(picture.convert("RGB") if isinstance(picture, Image.Image) else picture)
