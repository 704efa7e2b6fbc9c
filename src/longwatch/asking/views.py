"""Single pictures from indexed videos, for a model to look at one at a time."""

import io
from dataclasses import dataclass, field
from pathlib import Path

from PIL import Image

from longwatch.asking.pictures import bounded
from longwatch.common.remembering import remembering
from longwatch.library import Entry, Library
from longwatch.sampling import Box, SamplingOptions
from longwatch.sampling.regions import crop_to
from longwatch.scanning import open_video
from longwatch.tracking import Track
from longwatch.video.recordings.clock import JOIN_S

_KEPT = 64


@dataclass(frozen=True)
class View:
    """A frame, or the part of it round `box`."""

    video: Path
    time_s: float
    box: Box | None = None
    track: Track | None = field(default=None, compare=False)


class Views:
    """Where a video's file is gone or has changed, the library's thumbnails stand in for it."""

    def __init__(self, library: Library, warnings: list[str]) -> None:
        self._library, self._warnings = library, warnings
        self.picture = remembering(self._picture, _KEPT)

    def _picture(self, view: View) -> Image.Image:
        entry, time_s = self._located(view)
        if entry.problem:
            self._warnings.append(f"{entry.problem} The model saw its thumbnails.")
            if view.track and view.box:
                return Image.open(io.BytesIO(self._library.track_thumbnail(view.track)))
        image = self._frame(entry, time_s)
        return bounded(crop_to(image, view.box) if view.box else image)

    def _located(self, view: View) -> tuple[Entry, float]:
        """A track that crosses a join has views in its camera's previous or next file."""
        (entry,) = self._library.videos([view.video])
        home, time_s = entry.recording, view.time_s
        if not home.start or home.extent.start_s <= time_s < home.extent.end_s:
            return entry, time_s
        since, until = home.time_at(time_s), home.time_at(time_s + JOIN_S)
        others = self._library.videos(since=since, until=until)
        entry = next((each for each in others if each.camera == entry.camera), entry)
        start_s, end_s = entry.recording.extent
        time_s += home.origin_s - entry.recording.origin_s
        return entry, min(max(time_s, start_s), end_s - 1e-3)

    def _frame(self, entry: Entry, time_s: float) -> Image.Image:
        if entry.problem:
            return Image.open(io.BytesIO(self._library.thumbnail(entry.video, time_s)))
        (frame,) = open_video(entry.video, SamplingOptions(**entry.sampling)).frames_at([time_s])
        return frame.image()
