"""The tracks that a command's options choose, and what sheets and digests need of them."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from longwatch.common.files import Paths
from longwatch.common.progress import Progress
from longwatch.errors import OptionError
from longwatch.library import GOOD, Library
from longwatch.library.search.options import checked_text
from longwatch.library.source import open_source
from longwatch.library.zones import named
from longwatch.options import DigestKeywords, FilterKeywords, ScanKeywords, only
from longwatch.sampling import Box, SamplingOptions
from longwatch.sampling.regions import crop_to, parse_box
from longwatch.scanning import open_video
from longwatch.tracking import Track
from longwatch.tracking.labels import best_views
from longwatch.tracking.likeness import Likeness
from longwatch.tracking.linking import kind_of
from longwatch.tracking.zones import given_zones
from longwatch.video.recordings import Recording

_CHOOSING = ("start", "end", "regions")  # in a user's library, these choose among the stored tracks
_PATH_POINTS = 200


class Listing:
    def __init__(self, video: Paths | Library, options: DigestKeywords, progress: Progress) -> None:
        self._what = None if (what := options.get("what")) is None else checked_text(what)
        self._videos, self._filter = options.get("videos", ()), only(FilterKeywords, options)
        if self._videos and not isinstance(video, Library):
            raise OptionError("--video chooses among a library's videos. Give --library too.")
        self._drawn, names = given_zones(options.get("zone"))
        self.source = open_source(video, options, progress, with_library=_CHOOSING)
        self._library, self._progress = self.source.library, progress
        known = [*self._library.zones, *self._drawn]
        self._zones = {z.name for z in self._drawn} | {
            z.name for n in names for z in named(known, n)
        }
        self._part = SamplingOptions(
            **only(ScanKeywords, options if video is self._library else {})
        )
        self._is_embedded = bool(self._what) or options.get("labels") is not False
        self.warnings: list[str] = []

    def tracks(self, still: bool = False) -> list[Track]:
        """Numbered, and earliest first."""
        self.source.need("tracks" if self._is_embedded else "scan")
        if self._what:
            self.source.need("tracks", "views")
        entries = self._library.videos(self._videos, **self._filter)
        self.warnings += self.source.warnings(entries, tracks=True)
        self.warnings += self._library.left_out(self._videos, **self._filter)
        if untracked := [entry.video for entry in entries if entry.tracks is None]:
            self.warnings.append(
                f"{len(untracked):,} of the videos were indexed without tracks, such as "
                f"{untracked[0]}. Run `longwatch index --tracks` on them."
            )
        if outdated := [entry.video for entry in entries if entry.tracks_outdated]:
            self.warnings.append(
                f"{len(outdated):,} of the videos have tracks of an older kind, which miss much, "
                f"such as {outdated[0]}. Run `longwatch index` on them."
            )
        every = self._library.tracks(
            self._videos, self._what, still=still, zones=self._drawn, **self._filter
        )
        found = [each for each in every if self._is_chosen(each)]
        tracks = [each for each in found if each.score is None or each.score >= GOOD]
        if found and not tracks:
            self.warnings.append(f"None of the {len(found):,} tracks looks like {self._what!r}.")
        return [replace(each, id=number) for number, each in enumerate(tracks, 1)]

    def like(self, tracks: Sequence[Track], id: int) -> list[Track]:
        """The others of its kind, most alike first. They keep their ids."""
        if not self._is_embedded:
            raise OptionError("--like compares pictures. Leave out --no-labels.")
        if not 1 <= id <= len(tracks):
            raise OptionError(
                f"--like takes a track's id, and this list has {len(tracks):,} tracks."
            )
        self.source.need("tracks", "views")
        views, kind = self._library.views(tracks), kind_of(tracks[id - 1].label)
        scores = Likeness(views).scores(views[id - 1], views).round(4).tolist()
        scored = (replace(each, score=score) for each, score in zip(tracks, scores, strict=True))
        others = [
            t for t in scored if t.id != id and (not kind or kind_of(t.label) in (kind, None))
        ]
        if not others:
            self.warnings.append(f"Track {id} is the only one of its kind.")
        return sorted(others, key=lambda each: -(each.score or 0))

    def pictures(self, tracks: Sequence[Track]) -> Iterator[Image.Image]:
        """The best views of one video's tracks."""
        if self._is_embedded:
            return (Image.open(io.BytesIO(self._library.track_thumbnail(t))) for t in tracks)
        video = open_video(path := str(tracks[0].video), sampling_of(self._library, Path(path)))
        return (crop_to(*view) for view in best_views(video, tracks, self._progress))

    def _is_chosen(self, track: Track) -> bool:
        if self._zones and not any(stay.name in self._zones for stay in track.zones or ()):
            return False
        part, regions = self._part, self._part.given.get("regions")
        if part.given and not (track.end_s > part.start_s and track.start_s < part.end_s):
            return False
        return not regions or any(_passes_through(track, parse_box(box)) for box in regions)


def sampling_of(library: Library, video: Path) -> SamplingOptions:
    return SamplingOptions(**library.videos([video])[0].sampling)


def recordings_around(library: Library, track: Track) -> list[Recording]:
    entries = library.videos([str(track.video)])
    if entries[0].recording.extent.within(track.interval) != track.interval:
        entries += library.videos(since=track.start, until=track.end)
    return list(dict.fromkeys(entry.recording for entry in entries))


def _passes_through(track: Track, box: Box) -> bool:
    path, (x0, y0, x1, y1) = np.array(track.path), box
    times_s = np.linspace(path[0, 0], path[-1, 0], _PATH_POINTS)
    x, y = (np.interp(times_s, path[:, 0], path[:, axis]) for axis in (1, 2))
    return bool(((x0 <= x) & (x <= x1) & (y0 <= y) & (y <= y1)).any())
