"""Where each picture's tokens are in the prompt, and the time for which it stands."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

from longwatch.llm.change import Step
from longwatch.llm.interface import Footage
from longwatch.llm.stamps import timeline

_SHORTEST_S = 0.01


@dataclass(frozen=True)
class PictureLayout:
    """
    Attributes:
        rows: [pictures, places], numbers of image tokens. One that was dropped has not changed, so
            its reference's token stands in.
        spans_s: as long as it is said to last, or else until the next later picture. A
            close-up has none of its own.
    """

    rows: Tensor
    times_s: Tensor
    spans_s: Tensor

    @classmethod
    def of(cls, footage: Footage, shown: Sequence[np.ndarray], steps: Sequence[Step]) -> Self:
        rows = np.cumsum(shown).reshape(len(shown), -1) - 1
        for own, blocks, step in zip(rows, shown, steps, strict=True):
            if step.reference is not None:
                own[~blocks] = rows[step.reference, ~blocks]
        times_s = np.array(timeline(footage))
        ends_s = np.append(times_s, times_s[-1] + footage.end_s - footage.pictures[-1].time_s)
        spans_s = ends_s[np.searchsorted(times_s, times_s, "right")] - times_s
        lasts_s = np.array([picture.lasts_s for picture in footage.pictures], float)
        spans_s = np.where(np.isnan(lasts_s), spans_s, lasts_s)
        spans_s[[picture.close_up for picture in footage.pictures]] = 0
        return cls(*map(torch.from_numpy, (rows, times_s, spans_s.clip(_SHORTEST_S))))
