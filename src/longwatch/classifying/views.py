"""The clips that a model sees of a video: VideoMamba's own evaluation protocol."""

import re
from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from longwatch.errors import OptionError
from longwatch.nn.architecture import Preprocessing
from longwatch.video import Frame

_MAX_VIEWS = 10


def parse_views(views: str) -> tuple[int, int]:
    """Temporal and spatial counts from text such as `4x3`."""
    match = re.fullmatch(r"(\d+) ?[x×*,] ?(\d+)", views.strip().lower())
    if not match or not all(1 <= int(count) <= _MAX_VIEWS for count in match.groups()):
        raise OptionError(f"--views must be like 4x3, each from 1 to {_MAX_VIEWS}, not {views!r}.")
    return int(match[1]), int(match[2])


def frame_numbers(total: int, length: int, views: int) -> list[list[int]]:
    """For each view, `length` of `total` frames: one from each equal segment, at one offset."""
    segment = (total - 1) / length
    starts = [round(segment * index) for index in range(length)]
    offsets = [int(segment * (view + 1) / (views + 1)) for view in range(views)]
    return [[min(start + offset, total - 1) for start in starts] for offset in offsets]


def resized(frame: Frame, side: int, antialias: bool = False) -> Tensor:
    """[3, H, W] in 0…1 with a short side of `side`, resized bilinearly."""
    pixels = torch.from_numpy(np.array(frame.image())).permute(2, 0, 1)[None].float()
    short = min(pixels.shape[2:])
    size = [side * length // short for length in pixels.shape[2:]]
    return F.interpolate(pixels, size, mode="bilinear", antialias=antialias)[0] / 255


def stacked(frames: Sequence[Tensor]) -> Tensor:
    """[3, T, H, W], in the shape of the first: a recording may change shape part-way."""
    shape = frames[0].shape[1:]
    if any(frame.shape[1:] != shape for frame in frames):
        frames = [F.interpolate(frame[None], shape, mode="bilinear")[0] for frame in frames]
    return torch.stack(list(frames), 1)


def crops(frames: Sequence[Tensor], count: int) -> list[Tensor]:
    """`count` squares [3, T, S, S] spread along the long side; one is the centre."""
    clip = stacked(frames)
    shape = clip.shape[2:]
    side, axis = min(shape), 2 if shape[0] > shape[1] else 3
    room = max(shape) - side
    starts = [room // 2] if count == 1 else [room * i // (count - 1) for i in range(count)]
    return [clip.narrow(axis, start, side) for start in starts]


def normalised(clip: Tensor, settings: Preprocessing) -> Tensor:
    """Normalise a clip [3, T, S, S] whose values are in 0…1."""
    mean, std = (torch.tensor(each).view(3, 1, 1, 1) for each in (settings.mean, settings.std))
    return (clip - mean) / std
