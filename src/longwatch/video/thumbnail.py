"""The small picture that change is measured on.

Every frame of a video is shrunk, so this sets the cost of a scan over bare decoding. It averages
the decoder's own planes in place, several times faster than FFmpeg's area scaler.
"""

import re
from functools import cache

import av
import numba
import numpy as np
from av.video.reformatter import ColorRange

from longwatch.common.compiling import compiler
from longwatch.video.colour import mend_tags

THUMBNAIL_SHAPE = (3, 90, 160)
BACKDROP = 128  # the grey under transparency: both black and white drawings show on it

View = tuple[float, float, float, float]
"""The part of a picture that a thumbnail shows: x0, y0, x1, y1, as fractions."""
WHOLE: View = (0.0, 0.0, 1.0, 1.0)

_PLANAR_YUV = re.compile(r"yuv[ja]?4\d\dp(?:(\d+)le)?")
_RGB_TO_YUV = np.array(
    [[0.299, 0.587, 0.114], [-0.169, -0.331, 0.5], [0.5, -0.419, -0.081]], np.float32
)


def has_alpha(picture: av.VideoFrame) -> bool:
    return picture.format.name.startswith(("yuva", "ya", "gbrap", "rgba", "bgra", "argb", "abgr"))


def thumbnail_of_frame(
    picture: av.VideoFrame, rows: int, columns: int, view: View = WHOLE
) -> np.ndarray:
    """[3, rows, columns] float32 YUV: luma from 0 to 255, chroma about 0."""
    bits = _planar_bits(picture.format.name)
    if bits is None:
        mend_tags(picture)
        picture, bits = picture.reformat(format="yuva420p" if has_alpha(picture) else "yuv420p"), 8
    black, gain = (0, 1.0) if picture.color_range == ColorRange.JPEG else (16, 255 / 219)
    levels = ((gain, black), (gain, 128), (gain, 128), (1 / 255, 0))
    dtype, planes = np.dtype(np.uint8 if bits == 8 else np.uint16), picture.planes
    small = np.empty((len(planes), rows, columns), np.float32)
    for plane, out, (scale, zero) in zip(planes, small, levels, strict=False):
        pixels = np.frombuffer(plane, dtype).reshape(plane.height, -1)  # type: ignore[call-overload]
        pixels = pixels[::-1].copy() if plane.line_size < 0 else pixels
        width = plane.width
        if view != WHOLE:
            pixels = cropped(pixels[:, :width], view).copy()
            width = pixels.shape[1]
        _average(pixels, width, scale / (1 << bits - 8), scale * zero, out)
    if len(planes) == 4:
        small[:3] *= small[3]
        small[0] += BACKDROP * (1 - small[3])
    return small[:3]


def thumbnail_of_rgb(pixels: np.ndarray, view: View = WHOLE) -> np.ndarray:
    """The same from [H, W, 3] uint8 RGB."""
    pixels, small = cropped(pixels, view), np.empty(THUMBNAIL_SHAPE, np.float32)
    for channel, out in enumerate(small):
        _average(np.array(pixels[..., channel], order="C"), pixels.shape[1], 1.0, 0.0, out)
    return np.einsum("yc,chw->yhw", _RGB_TO_YUV, small)


def cropped(pixels: np.ndarray, view: View) -> np.ndarray:
    """The part of [H, W, ...] within `view`, which is at least one pixel."""
    (height, width), (x0, y0, x1, y1) = pixels.shape[:2], view
    top, left = min(round(y0 * height), height - 1), min(round(x0 * width), width - 1)
    return pixels[top : max(round(y1 * height), top + 1), left : max(round(x1 * width), left + 1)]


@cache
def _planar_bits(pixel_format: str) -> int | None:
    match = _PLANAR_YUV.fullmatch(pixel_format)
    return int(match[1] or 8) if match else None


@compiler(fastmath=True)
def _average(pixels: np.ndarray, width: int, gain: float, zero: float, out: np.ndarray) -> None:
    """out = gain × the mean of each block of `pixels[:, :width]` − zero."""
    height, (rows, columns) = len(pixels), out.shape
    lefts, rights = np.empty(columns, np.uint32), np.empty(columns, np.uint32)
    for column in range(columns):
        lefts[column] = column * width // columns
        rights[column] = max((column + 1) * width // columns, lefts[column] + 1)
    block = width // columns if width % columns == 0 else 0
    shares = (1 / (rights - lefts)).astype(np.float32)

    sums, running = np.empty(width, np.int32), np.zeros(width + 1, np.uint32)
    for row in range(rows):
        top = row * height // rows
        lines = max((row + 1) * height // rows - top, 1)
        stride = 2 if lines >= 4 else 1  # reading memory is the cost, and half the lines will do
        line, small = pixels[top], out[row]
        for x in range(width):
            sums[x] = line[x]
        for y in range(top + stride, top + lines, stride):
            line = pixels[y]
            for x in range(width):
                sums[x] += line[x]
        # Blocks of a constant width vectorise; these are those of 360p, 720p and 1080p.
        if block == 1:
            _add_blocks(sums, 1, small)
        elif block == 2:
            _add_blocks(sums, 2, small)
        elif block == 4:
            _add_blocks(sums, 4, small)
        elif block == 6:
            _add_blocks(sums, 6, small)
        elif block == 8:
            _add_blocks(sums, 8, small)
        elif block == 12:
            _add_blocks(sums, 12, small)
        else:
            total = np.uint32(0)
            for x in range(width):
                total = np.uint32(total + np.uint32(sums[x]))
                running[np.uint64(x + 1)] = total
            for column in range(columns):
                within = np.int32(running[rights[column]] - running[lefts[column]])
                small[column] = np.float32(within) * shares[column]
        scale = np.float32(gain / -(-lines // stride))
        for column in range(columns):
            small[column] = small[column] * scale - np.float32(zero)


@numba.njit(inline="always", fastmath=True)
def _add_blocks(sums: np.ndarray, block: int, out: np.ndarray) -> None:
    """An index that might be negative would be checked, which stops the loop from vectorising."""
    for column in range(len(out)):
        total = np.int32(0)
        for offset in range(block):
            total = np.int32(total + sums[np.uint64(column * block + offset)])
        out[column] = np.float32(total) * np.float32(1 / block)
