"""A contact sheet: every key frame in one picture, with its time and box."""

import itertools
import math
from collections.abc import Sequence

from PIL import Image, ImageDraw, ImageFont, ImageOps

from longwatch.errors import OptionError
from longwatch.files import AnyPath, staged, writable_file
from longwatch.progress import Progress
from longwatch.sampling import KeyFrame
from longwatch.scanning.stills import stills
from longwatch.times import format_time
from longwatch.video import Video

MAX_FRAMES = 2500
_GAP, _CAPTION = 8, 22  # pixels
_PAPER, _INK, _FAINT, _BOX = "#16181d", "#f2f3f5", "#9aa1ad", "#ffb020"


class Sheet:
    def __init__(self, path: AnyPath) -> None:
        self.path = writable_file(path, "--sheet", (".jpg", ".jpeg", ".png"))

    def write(self, video: Video, frames: Sequence[KeyFrame], progress: Progress) -> None:
        if len(frames) > MAX_FRAMES:
            raise OptionError(
                f"A sheet holds {MAX_FRAMES:,} frames, not {len(frames):,}. Give --max-frames."
            )
        side = 320 if len(frames) <= 400 else 160
        images = stills(video, [frame.time_s for frame in frames], side, progress)
        first = next(images)
        tile = (max(first.width, 140), first.height)
        width, height = tile[0] + _GAP, tile[1] + _CAPTION + _GAP
        columns = min(math.ceil(math.sqrt(1.3 * len(frames) * height / width)), len(frames))
        size = (columns * width + _GAP, math.ceil(len(frames) / columns) * height + _GAP)
        sheet = Image.new("RGB", size, _PAPER)
        draw, font = ImageDraw.Draw(sheet), ImageFont.load_default(14)
        tiles = zip(frames, itertools.chain([first], images), strict=True)
        for number, (frame, image) in enumerate(tiles):
            left, top = _GAP + number % columns * width, _GAP + number // columns * height
            sheet.paste(_boxed(ImageOps.contain(image, tile), frame), (left, top))
            below = top + tile[1] + 3
            draw.text((left, below), format_time(frame.time_s, 2), _INK, font)
            draw.text((left + tile[0], below), frame.reason, _FAINT, font, anchor="ra")
        with staged(self.path) as partial:
            sheet.save(partial, quality=90)


def _boxed(image: Image.Image, frame: KeyFrame) -> Image.Image:
    if frame.box:
        edges = [edge * (side - 1) for edge, side in zip(frame.box, image.size * 2, strict=True)]
        ImageDraw.Draw(image).rectangle(edges, outline=_BOX, width=2)
    return image
