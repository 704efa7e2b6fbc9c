"""Tracks as a table and as a sheet of pictures."""

import csv
import itertools
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from pathlib import Path

from PIL import Image, ImageOps

from longwatch.common.files import staged
from longwatch.common.results import as_json
from longwatch.common.times import format_time
from longwatch.outputs.frames.sheet import Sheet
from longwatch.tracking import Track

_TILE = (200, 200)
_COLUMNS = "id video start_s end_s start end label direction exited best_s x0 y0 x1 y1 crossings"


def write_csv(tracks: Sequence[Track], path: Path) -> None:
    with (
        staged(path) as partial,
        partial.open("w", newline="", encoding="utf-8-sig", errors="replace") as file,
    ):
        writer = csv.writer(file)
        writer.writerow([*(names := _COLUMNS.split()), "camera", "zones"])
        for track in tracks:
            crossings = " ".join(direction for _, direction in track.crossings or ())
            cells = [
                *(getattr(track, name) for name in names[:-5]),
                *track.box,
                crossings,
                track.camera,
                "; ".join(dict.fromkeys(stay.name for stay in track.zones or ())),
            ]
            writer.writerow(map(_as_text, cells))


def write_sheet(
    tracks: Sequence[Track], sheet: Sheet, pictures: Callable[[list[Track]], Iterator[Image.Image]]
) -> None:
    """`pictures` gives the best views of one video's tracks, which are in the order of those."""

    def tiles() -> Iterator[tuple[Image.Image, str, str]]:
        for _, group in itertools.groupby(tracks, lambda track: track.video):
            by_view = sorted(own := list(group), key=lambda track: track.best_s)
            images = (ImageOps.pad(image, _TILE) for image in pictures(by_view))
            by_id = dict(zip((track.id for track in by_view), images, strict=True))
            for track in own:
                yield (
                    by_id[track.id],
                    f"{track.id}  {track.label or ''}",
                    f"{track.start:%H:%M:%S}" if track.start else format_time(track.start_s),
                )

    sheet.write_tiles(tiles(), len(tracks), "Choose fewer with --what, --start or --end.")


def _as_text(cell: object) -> object:
    """A spreadsheet would run a cell that starts like a formula."""
    if isinstance(cell, datetime):
        return as_json(cell)
    is_formula = isinstance(cell, str | Path) and str(cell).lstrip().startswith(tuple("=+-@"))
    return f"'{cell}" if is_formula else cell
