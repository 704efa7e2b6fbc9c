"""Find which blocks of each picture have changed, so that only those are encoded and shown.

Any family whose tokens are a grid of square blocks can use this. Each picture is compared
with a reference that was encoded whole, never with an approximation, so error cannot build up.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from longwatch.llm.interface import TimedImage

_CELLS = 8  # a block is compared as 8 × 8 cell means, which averages noise away
_CHANGED_LEVELS = 20.0  # of 255, in any one cell and colour
_FAINT_LEVELS = 8.0  # enough where the sampler saw change, so that a faint event is not erased
_STRONG_LEVELS = 55.0  # a new thing, rather than the same leaves in another place
_REFRESH_SHARE = 0.6  # with more changed than this, a new reference costs little extra
_REFRESH_GAIN = 1.25  # a change of exposure beyond this is worth seeing


@dataclass(frozen=True)
class Step:
    """What to do for one picture. Masks are over the blocks, row by row.

    Attributes:
        reference: the picture whose other blocks it shares; None if it is encoded whole.
        changed: the blocks that differ from the reference.
        differing, strong: where they differ at all, and greatly, as finer square masks.
        shown: the blocks for the prompt: those changed now, or in the picture before.
    """

    reference: int | None
    changed: np.ndarray
    differing: np.ndarray
    strong: np.ndarray
    shown: np.ndarray


def inset_close_ups(pictures: Sequence[TimedImage], side: int) -> list[TimedImage]:
    """Lay each close-up over its own frame, like a magnifying glass of half the frame's side.

    It then costs a quarter of a picture, since the rest is shared with the reference.
    """
    result, blocks = list(pictures), side // 2
    for index, picture in enumerate(pictures):
        if index and picture.close_up and picture.box is not None:
            x0, y0, x1, y1 = picture.box
            centres = np.array([x0 + x1, y0 + y1]) / 2
            corner = np.clip((centres * side - blocks / 2).round(), 0, side - blocks)
            image = pictures[index - 1].image.copy()
            block = np.array(image.size) / side
            at, size = (tuple((each * block).astype(int).tolist()) for each in (corner, blocks))
            image.paste(picture.image.resize(size, Image.Resampling.LANCZOS), at)
            result[index] = TimedImage(picture.time_s, image, box=picture.box)
    return result


def find_changes(pictures: Sequence[TimedImage], side: int) -> list[Step]:
    """A step for each picture of `side` × `side` blocks. A close-up shares none of them."""
    everything = np.ones(side * side, bool)
    steps, reference, before = [], None, ~everything
    cells = [
        np.asarray(picture.image.resize((side * _CELLS,) * 2, Image.Resampling.BOX), np.float32)
        for picture in pictures
    ]
    for index, picture in enumerate(pictures):
        levels = np.full(cells[index].shape[:2], np.inf)
        if reference is not None and not picture.close_up:
            levels = _difference(cells[index], cells[reference])
        if picture.box is not None and not picture.close_up:
            x0, y0, x1, y1 = (round(edge * len(levels)) for edge in picture.box)
            known = levels[y0:y1, x0:x1]
            known[known > _FAINT_LEVELS] += _CHANGED_LEVELS - _FAINT_LEVELS
        differing, strong = levels > _CHANGED_LEVELS, levels > _STRONG_LEVELS
        changed = differing.reshape(side, _CELLS, side, _CELLS).any(axis=(1, 3)).ravel()
        if changed.mean() <= _REFRESH_SHARE:
            shown = changed | before
            if not shown.any():  # a picture needs one token to exist at all
                shown[len(shown) // 2 + side // 2] = True
            steps.append(Step(reference, changed, differing, strong, shown))
            before = changed
        else:
            steps.append(Step(None, everything, differing, strong, everything))
            if not picture.close_up:
                reference, before = index, ~everything
    return steps


def _difference(cells: np.ndarray, reference: np.ndarray) -> np.ndarray:
    gain = np.median((cells + 4) / (reference + 4), axis=(0, 1))
    if np.abs(np.log(gain)).max() > np.log(_REFRESH_GAIN):
        return np.full(cells.shape[:2], np.inf)
    # Clipped highlights and captions do not follow the exposure, so either explanation will do.
    error = np.minimum(np.abs(cells - reference * gain), np.abs(cells - reference))
    return error.max(axis=2)
