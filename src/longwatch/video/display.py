"""How a decoded frame becomes the picture that a player would show."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Self

import av
import numpy as np
from av.filter import Graph
from av.video.reformatter import ColorTrc
from PIL import Image

from longwatch.video.container import MAX_PIXELS
from longwatch.video.thumbnail import BACKDROP, THUMBNAIL_SHAPE, has_alpha, thumbnail_of_frame

_HDR = (ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67)
_UNSPECIFIED_MATRIX = 2


@dataclass(frozen=True, slots=True)
class Geometry:
    """From stored pixels to upright ones: transpose, then flip."""

    transposed: bool
    row_step: int
    column_step: int
    coded_aspect: float
    pixel_aspect: float

    @classmethod
    def of(cls, picture: av.VideoFrame, coded_aspect: float, pixel_aspect: Fraction | None) -> Self:
        # The display matrix sends a stored (x, y) to (a·x + c·y, b·x + d·y).
        a, b, c, d = 1, 0, 0, 1
        if matrix := picture.side_data.get("DISPLAYMATRIX"):
            a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
        transposed = abs(b) > abs(a)
        down, across = (b, c) if transposed else (d, a)
        return cls(
            transposed,
            -1 if down < 0 else 1,
            -1 if across < 0 else 1,
            coded_aspect,
            float(pixel_aspect or 1),
        )

    def upright(self, pixels: np.ndarray) -> np.ndarray:
        """[..., H, W] as stored to [..., H', W'] as shown."""
        pixels = pixels.swapaxes(-1, -2) if self.transposed else pixels
        return pixels[..., :: self.row_step, :: self.column_step]

    def square_size(self, width: int, height: int, coded_aspect: float) -> tuple[int, int]:
        """The size at which a stored picture has square pixels."""
        # The container overrules the codec, until the codec changes its mind mid-stream.
        aspect = self.pixel_aspect if coded_aspect == self.coded_aspect else coded_aspect
        shrink = min(1.0, (MAX_PIXELS / (width * aspect * height)) ** 0.5)
        return max(1, round(width * aspect * shrink)), max(1, round(height * shrink))


class Display:
    """Converts one stream's frames. Not for sharing between threads."""

    def __init__(self, geometry: Geometry) -> None:
        self._geometry = geometry
        # Kept from frame to frame because building an HDR tone map takes seconds.
        self._graph: Graph | None = None
        self._graph_for: tuple[object, ...] = ()

    def image(self, picture: av.VideoFrame, aspect: float) -> Image.Image:
        pixels = self._to_rgb(_deinterlaced(picture), aspect).transpose(2, 0, 1)
        image = Image.fromarray(self._geometry.upright(pixels).transpose(1, 2, 0))
        if image.mode == "RGB":
            return image
        backdrop = Image.new("RGB", image.size, (BACKDROP,) * 3)
        backdrop.paste(image, mask=image)
        return backdrop

    def thumbnail(self, picture: av.VideoFrame) -> np.ndarray:
        _, rows, columns = THUMBNAIL_SHAPE
        if self._geometry.transposed:
            rows, columns = columns, rows
        small = thumbnail_of_frame(picture, rows, columns)
        return np.ascontiguousarray(self._geometry.upright(small))

    def _to_rgb(self, picture: av.VideoFrame, aspect: float) -> np.ndarray:
        width, height = self._geometry.square_size(picture.width, picture.height, aspect)
        scale = f"{width}:{height}:flags=bicubic+accurate_rnd+full_chroma_int"
        if picture.colorspace == _UNSPECIFIED_MATRIX and picture.height > 576:
            scale += ":in_color_matrix=bt709"  # what players assume of untagged HD
        if picture.color_trc in _HDR:
            # "perceptual" makes room for 10,000 nits, which leaves ordinary scenes dim.
            scale += ":out_transfer=bt709:out_primaries=bt709:intent=relative_colorimetric"
        kind = (picture.width, picture.height, picture.format.name, scale)
        if self._graph is None or kind != self._graph_for:
            pixel_format = "rgba" if has_alpha(picture) else "rgb24"
            self._graph = _filter_graph(picture, ("scale", scale), ("format", pixel_format))
            self._graph_for = kind
        self._graph.vpush(picture)
        return self._graph.vpull().to_ndarray()


def _deinterlaced(picture: av.VideoFrame) -> av.VideoFrame:
    if not picture.interlaced_frame or min(picture.width, picture.height) < 8:
        return picture
    # Unlike bwdif, this needs no neighbouring frames, which a fetched picture lacks.
    graph = _filter_graph(picture, ("estdif", "mode=frame"))
    graph.vpush(picture)
    graph.vpush(None)
    return graph.vpull()


def _filter_graph(picture: av.VideoFrame, *filters: tuple[str, str]) -> Graph:
    graph = Graph()
    source = graph.add(
        "buffer",
        video_size=f"{picture.width}x{picture.height}",
        pix_fmt=picture.format.name,
        colorspace=str(picture.colorspace),
        range=str(picture.color_range),
        time_base="1/1000",
    )
    steps = [graph.add(name, options) for name, options in filters]
    graph.link_nodes(source, *steps, graph.add("buffersink")).configure()
    return graph
