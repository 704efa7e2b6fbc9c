"""The parts of the picture to watch and to ignore."""

import math
import re
from collections.abc import Sequence
from functools import reduce

import numpy as np
from PIL import Image

from longwatch.errors import OptionError
from longwatch.sampling.types import Box
from longwatch.video import THUMBNAIL_SHAPE
from longwatch.video.thumbnail import WHOLE

_CROP_MARGIN, _LEAST_CROP = 1.2, 0.08  # the latter of the frame's shorter side


def parse_box(value: str | Sequence[float]) -> Box:
    """A box from four fractions, or from text such as `0,0,0.5,1`."""
    parts = re.split(r"[\s,;]+", value.strip("[]() ")) if isinstance(value, str) else value
    try:
        x0, y0, x1, y1 = (float(part) for part in parts)
        if 0 <= x0 < x1 <= 1 and 0 <= y0 < y1 <= 1:
            return x0, y0, x1, y1
    except (TypeError, ValueError):
        pass
    raise OptionError(
        f"{value!r} is not a region. Write x0,y0,x1,y1 as fractions of the picture, from its top "
        "left: 0,0,0.5,1 is the left half."
    )


def union(a: Box | None, b: Box | None) -> Box | None:
    if a is None or b is None:
        return a or b
    return min(a[0], b[0]), min(a[1], b[1]), max(a[2], b[2]), max(a[3], b[3])


def area_of(box: Box) -> float:
    return (box[2] - box[0]) * (box[3] - box[1])


def overlap(a: Box, b: Box) -> bool:
    return a[0] <= b[2] and b[0] <= a[2] and a[1] <= b[3] and b[1] <= a[3]


def slices_of(box: Box) -> tuple[slice, slice]:
    """The thumbnail's rows and columns that a box touches."""
    _, rows, columns = THUMBNAIL_SHAPE
    x0, y0, x1, y1 = box
    return (
        slice(int(y0 * rows), math.ceil(y1 * rows)),
        slice(int(x0 * columns), math.ceil(x1 * columns)),
    )


def view_of(regions: Sequence[Box]) -> Box:
    """The part of the frame that the thumbnail is spent on: the box around all the regions."""
    return reduce(union, regions, None) or WHOLE


def in_frame(box: Box | None, view: Box) -> Box | None:
    """A box in fractions of `view`, in fractions of the whole frame."""
    if box is None or view == WHOLE:
        return box
    corners = np.reshape(box, (2, 2)) * np.subtract(view[2:], view[:2]) + view[:2]
    x0, y0, x1, y1 = corners.round(4).ravel().tolist()
    return x0, y0, x1, y1


def in_view(box: Box, view: Box) -> Box:
    """The reverse, cut off at the edges of the view."""
    corners = (np.reshape(box, (2, 2)) - view[:2]) / np.subtract(view[2:], view[:2])
    x0, y0, x1, y1 = corners.clip(0, 1).ravel().tolist()
    return x0, y0, x1, y1


def watched_mask(regions: Sequence[Box], ignore: Sequence[Box]) -> np.ndarray:
    """[90, 160] float32: 1 where change counts, in a thumbnail of `view_of(regions)`."""
    view = view_of(regions)
    mask = np.full(THUMBNAIL_SHAPE[1:], not regions, np.float32)
    for boxes, value in ((regions, 1), (ignore, 0)):
        for box in boxes:
            mask[slices_of(in_view(box, view))] = value
    if not mask.any():
        raise OptionError("--ignore covers all that is watched. Leave some of the picture.")
    return mask


def crop_to(image: Image.Image, box: Box) -> Image.Image:
    """A square crop if the frame allows, since an embedding model stretches its input to one."""
    size = np.array(image.size)
    low, high = np.reshape(box, (2, 2)) * size
    sides = np.minimum(max(_CROP_MARGIN * (high - low).max(), _LEAST_CROP * size.min(), 1), size)
    corner = np.clip((low + high - sides) / 2, 0, size - sides)
    return image.crop((*corner.tolist(), *(corner + sides).tolist()))
