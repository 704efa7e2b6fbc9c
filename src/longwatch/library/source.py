"""The one way in: whatever a command is given, it reads from a library.

Files and folders go into a library in the cache, which gets just the parts that are asked for.
"""

import bisect
import functools
import os
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from longwatch.common.cache import Cache
from longwatch.common.cue import Cue
from longwatch.common.files import Paths, absolute, as_list
from longwatch.common.progress import Progress
from longwatch.common.results import of_videos
from longwatch.errors import LibraryError, VideoError
from longwatch.library import meanings
from longwatch.library.beginnings import Beginnings
from longwatch.library.embedding import model_name
from longwatch.library.ingest.cached import cached_path, make_room
from longwatch.library.ingest.changes import Watcher, find_changes
from longwatch.library.ingest.options import IndexOptions, refuse_with_library
from longwatch.library.ingest.pipeline import ingest
from longwatch.library.ingest.reader import VideoReader
from longwatch.library.library import Library
from longwatch.library.results import Entry, Failure
from longwatch.library.storage.parts import put
from longwatch.library.storage.records import (
    PARTS,
    IndexedVideo,
    Part,
    PictureSettings,
    ScannedFile,
    SpeechSettings,
    stamp_of,
)
from longwatch.library.storage.store import Store
from longwatch.models import EMBEDDING_MODEL, SPEECH_MODEL
from longwatch.options import EmbeddingKeywords, FilterKeywords, IndexKeywords, only
from longwatch.scanning import Scan
from longwatch.video import Video
from longwatch.video.container import check_file
from longwatch.video.folders import Walk
from longwatch.video.recordings import RecordingFilter, named_apart, recording_of
from longwatch.video.recordings.clock import by_camera, zone_named
from longwatch.video.recordings.filter import untimed_warning
from longwatch.video.streams import has_sound

_REACH_S = 60.0  # beyond a period, in case a visit goes on in another file


class Source:
    """A user's library, which is read as it was indexed."""

    is_one_file = False

    def __init__(self, library: Library) -> None:
        self.library = library

    def need(self, *parts: Part, transcribe: bool = False) -> None:
        """Have these parts of the videos in `library`, if they can be added."""

    def expire(self) -> None:
        """Look at the files again when a part is next needed."""

    def tracked(self) -> Library:
        """With all that a search looks at, but for the embeddings of tracks and key frames."""
        return self.library

    def beginnings(self, least_s: float, progress: Progress) -> Iterator[Library]:
        """The labelled tracks of ever longer beginnings, if those cost less than `tracked`."""
        yield from ()

    def searchable(self) -> Library:
        """With all that a search looks at."""
        return self.library

    def with_words(self, transcribe: bool = False) -> Library:
        """With what is said and written, and the meanings of those."""
        return self.library

    def taught(self) -> set[str]:
        """The names of the events that `searchable` has."""
        return self.library.taught()

    def holds(self, path: Path) -> bool:
        return path.exists() and any(entry.video == path for entry in self.library.videos())

    def unreadable(self) -> int:
        """How many videos were left out because they could not be read."""
        return 0

    def warnings(self, entries: Iterable[Entry] = (), tracks: bool = False) -> list[str]:
        """What was left out, and what is wrong with these videos or with their `tracks`."""
        return self._by_video(entries, tracks, reading=False)

    def _by_video(self, entries: Iterable[Entry], tracks: bool, reading: bool) -> list[str]:
        warned = defaultdict(list)
        for entry in entries:
            changed = ["It has changed since it was indexed. Index it again."] * entry.changed
            for warning in changed + entry.warnings * reading + entry.track_warnings * tracks:
                warned[warning].append(entry.video)
        return list(warned) if self.is_one_file else of_videos(warned)


class _PausedSource(Source):
    """One file that is still being scanned. It is good for nothing but its `beginnings`."""

    is_one_file = True

    def __init__(self, scanned: IndexedVideo, begun: Beginnings) -> None:
        put(store := Store(None), scanned, None)
        super().__init__(Library(store))
        self._scanned, self._begun = scanned, begun

    def beginnings(self, least_s: float, progress: Progress) -> Iterator[Library]:
        return self._begun.of(self._scanned, least_s, progress)

    def warnings(self, entries: Iterable[Entry] = (), tracks: bool = False) -> list[str]:
        return self._by_video(self.library.videos(), tracks, reading=True)


class CachedSource(Source):
    """Files and folders. One bad file among several is a warning.

    Attributes:
        cues: for one file, the speech to use in place of its own.
    """

    cues: Sequence[Cue] | None = None

    def __init__(
        self, paths: Paths, options: Mapping[str, object], sources: list[str], progress: Progress
    ) -> None:
        self._places, self._progress = [absolute(path) for path in as_list(paths)], progress
        self.is_one_file = len(self._places) == 1 and not self._places[0].is_dir()
        self._options = replace(IndexOptions.of(only(IndexKeywords, options)), is_for_cache=True)
        self._failures: dict[Path, Failure] = {}
        self._fresh: set[Part] = set()
        self._warnings: list[str] = []
        self._videos = self._find_videos(only(FilterKeywords, options))

        embedding = only(EmbeddingKeywords, options)
        model = model_name(embedding.get("embedding_model")) or EMBEDDING_MODEL
        self._reader, self._cache = VideoReader(model, embedding.get("device")), Cache()
        self._begun = Beginnings(self._reader)  # what `scan` has tried, `beginnings` skips
        pictures = self._options.picture_settings(PictureSettings())
        path = cached_path(model, pictures, self._options.clock)
        if not self._cache.claim(path):
            self._spare = tempfile.TemporaryDirectory(prefix="longwatch-")
            path = Path(self._spare.name, path.name)
        # The first sees the videos of other commands too, one of which may have been moved here.
        self._path, self._whole, self._own = path, Store(path), Store(path)
        self._sources = [name for name in sources if name != "text" or options.get("read_text")]
        self._taught = {*pictures.finds}
        self._sources += ["event"] if self._taught else []
        self._of_words = [part for part in PARTS & {"speech", "text"} if part in self._sources]
        super().__init__(Library(self._own, **embedding, sources=self._sources))

    def need(self, *parts: Part, transcribe: bool = False) -> None:
        if self._fresh.issuperset(parts) and not transcribe:
            return
        try:
            self._fill(frozenset(parts), transcribe)
        except LibraryError:  # it is damaged or was evicted, and nothing in it is the user's
            self._path.unlink(missing_ok=True)
            self._fill(frozenset(parts), transcribe)
        self._fresh.update(parts)

    def expire(self) -> None:
        self._fresh.clear()
        self._failures.clear()

    def tracked(self) -> Library:
        self.need("tracks", *self._of_words)
        if self._taught:
            self.need("events")
        return self.with_words()

    def scan(self, on_pause: Callable[[Source], bool]) -> None:
        """One file's scan pauses now and then, for as long as `on_pause` returns True."""
        (video,), begun = self._videos, Beginnings(self._reader)
        pictures = self._options.picture_settings(PictureSettings())

        def paused(scan: Scan) -> bool:
            file = ScannedFile(stamp_of(video), "", scan, self._options.clock)
            scanned = IndexedVideo(video, pictures, SpeechSettings(), file)
            return on_pause(_PausedSource(scanned, begun)) and not begun.has_ended

        self._begun, self._reader.on_pause = begun, paused if self.cues is None else None
        try:
            self.need("scan")
        finally:
            self._reader.on_pause = None

    def beginnings(self, least_s: float, progress: Progress) -> Iterator[Library]:
        begun, self._begun = self._begun, Beginnings(self._reader)
        record, *others = self._own.records()
        if not others and "tracks" in record.lacks:
            file = ScannedFile(record.stamp, record.digest, self._own.scan(record), record.clock)
            scanned = IndexedVideo(record.video, record.pictures, record.speech, file)
            yield from begun.of(scanned, least_s, progress)

    def searchable(self) -> Library:
        if "frames" not in self._fresh:
            self.need("tracks", "views", "frames", *self._of_words)
            self.tracked()
        return self.library

    def taught(self) -> set[str]:
        return self._taught

    def with_words(self, transcribe: bool = False) -> Library:
        self.need(*self._of_words, transcribe=transcribe)
        ids = [record.id for record in self._own.records()]
        self._warnings += meanings.add_missing(self._whole, self._progress, ids)
        return self.library

    def holds(self, path: Path) -> bool:
        return path.exists() and any(p == path or p in path.parents for p in self._places)

    def unreadable(self) -> int:
        return len(self._failures)

    def warnings(self, entries: Iterable[Entry] = (), tracks: bool = False) -> list[str]:
        left_out = (f"Left out: {each.error}" for each in self._failures.values())
        own = self._by_video(self.library.videos(), tracks, reading=True)
        return [*dict.fromkeys([*self._warnings, *left_out, *own])]

    def _find_videos(self, filtering: FilterKeywords) -> list[Path]:
        walk, found = Walk(exclude=self._options.exclude), list[Path]()
        if self.is_one_file:
            check_file(self._places[0])
        for place in self._places:
            found += walk.videos(place) if place.is_dir() else [place]
        self._warnings += walk.warnings()
        if not found:
            cause = f"There are no videos in {self._places[0]}."
            raise VideoError(" ".join([cause, *self._warnings]))
        wanted = RecordingFilter.of(filtering, zone_named(self._options.clock.zone))
        found = list(dict.fromkeys(found))
        return self._choose(found, wanted) if wanted.has_period or wanted.cameras else found

    def _choose(self, videos: list[Path], wanted: RecordingFilter) -> list[Path]:
        """Lengths are not known yet, so a file is taken to last until its camera's next begins."""
        recordings = named_apart(recording_of(video, self._options.clock) for video in videos)
        wanted.check_cameras(recordings)
        recordings = [each for each in recordings if wanted.has_camera(each)]
        if not wanted.has_period:
            return [each.video for each in recordings]
        if untimed := sum(not each.start for each in recordings):
            self._warnings.append(untimed_warning(untimed))
        chosen = []
        for own in by_camera(recordings):
            first = bisect.bisect(own, wanted.period.start_s - _REACH_S, key=lambda r: r.origin_s)
            last = bisect.bisect(own, wanted.period.end_s + _REACH_S, key=lambda r: r.origin_s)
            chosen += [each.video for each in own[max(first - 1, 0) : max(last, 1)]]
        return chosen

    def _fill(self, parts: frozenset[Part], transcribe: bool) -> None:
        if not self._path.exists():
            parts |= self._fresh
            self._whole.close()
            self._own.close()
        self._cache.claim(self._path)
        if "frames" in parts and self._options.sampling.quick:  # its tracks choose its frames
            parts |= {"tracks", "views"}
        if self.cues is not None:
            parts, transcribe = parts - {"speech"}, False
        self._update(self._videos, replace(self._options, parts=parts))
        if not self._fresh:
            self._drop_deleted()
        if transcribe and not self._options.speech.model:
            unheard = (entry.video for entry in self.library.videos() if not entry.lines)
            heard = [video for video in unheard if _has_sound(video)]
            speech = replace(self._options.speech, model=SPEECH_MODEL)
            self._update(heard, replace(self._options, parts=parts, speech=speech))
        if self.cues is not None:
            self._whole.lend_speech(self._own.records()[0], self.cues)

    def _drop_deleted(self) -> None:
        """What was read of a video does not outlast it in a folder that is looked at again."""
        folders = tuple(os.fsencode(place / "-")[:-1] for place in self._places)
        inside = (path for path in self._whole.stamps() if path.startswith(folders))
        if gone := [Path(os.fsdecode(path)) for path in inside if not os.path.lexists(path)]:
            self._whole.remove(self._whole.records(gone))

    def _update(self, videos: list[Path], options: IndexOptions) -> None:
        videos = [video for video in videos if video not in self._failures]
        store, progress, model = self._whole, self._progress, self._reader.model.name
        changes = find_changes(videos, store, options, False, progress, Watcher(), model)
        report = ingest(changes, store, self._reader, progress)
        # A file that has changed and can no longer be read must not be found as it once was.
        self._failures |= {failure.video: failure for failure in report.failed}
        self._own.shown = frozenset(self._videos) - self._failures.keys()
        if self._failures and not self._own.shown:
            failure = next(iter(self._failures.values()))
            raise failure.kind(failure.error)
        if report.indexed:
            make_room(store, self._own.shown)


@functools.lru_cache(maxsize=4096)
def _sound_at(video: Path, stamp: str) -> bool:
    with suppress(VideoError):
        return has_sound(Video(video))
    return False


def _has_sound(video: Path) -> bool:
    return video.exists() and _sound_at(video, stamp_of(video))


def open_source(
    subject: Paths | Library,
    options: Mapping[str, object],
    progress: Progress,
    *,
    with_library: Iterable[str] = (),
) -> Source:
    """`with_library` names the options for reading a video that a library can answer too."""
    if isinstance(subject, Library):
        refuse_with_library(only(IndexKeywords, options), but=with_library)
        return Source(subject)
    sources = ["picture", "text"] + ["speech"] * (options.get("speech") is not False)
    return CachedSource(subject, options, sources, progress)
