"""`Library`: the one object that users hold."""

import itertools
import threading
import time
import weakref
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Self, Unpack

import numpy as np
from PIL import Image

from longwatch.common.files import AnyPath, Paths, absolute, as_list, writable_folder
from longwatch.common.progress import Progress, silent
from longwatch.errors import OptionError
from longwatch.events.spotter import Spotted
from longwatch.library import meanings
from longwatch.library.chosen import Chosen
from longwatch.library.embedding import model_name
from longwatch.library.ingest.cached import forget
from longwatch.library.ingest.changes import Changes, Watcher, find_changes
from longwatch.library.ingest.cluster import Cluster
from longwatch.library.ingest.follow import POLL_S, Follower
from longwatch.library.ingest.growing import GrowingClip
from longwatch.library.ingest.options import IndexOptions, refuse_with_library
from longwatch.library.ingest.pipeline import ingest
from longwatch.library.ingest.reader import Job, VideoReader
from longwatch.library.results import (
    GOOD,
    Entry,
    Hits,
    Indexing,
    Order,
    PastAlert,
    with_clock_times,
)
from longwatch.library.search.options import SOURCES, checked_events, checked_search, checked_text
from longwatch.library.search.searcher import Searcher
from longwatch.library.storage.events import events_of, taught_in
from longwatch.library.storage.meanings import Passage
from longwatch.library.storage.parts import pictures_of
from longwatch.library.storage.places import alerts_in, put_alert
from longwatch.library.storage.records import (
    PARTS,
    PictureSettings,
    SpeechSettings,
    VideoRecord,
)
from longwatch.library.storage.screens import screens_of
from longwatch.library.storage.store import Store
from longwatch.library.storage.tracks import stored_as, thumbnail_of
from longwatch.library.zones import Zones, for_camera
from longwatch.models import EMBEDDING_MODEL
from longwatch.options import (
    FilterKeywords,
    IndexKeywords,
    SearchKeywords,
    UpdateKeywords,
    only,
    refuse_unknown,
)
from longwatch.sampling import KeyFrame, SamplingOptions
from longwatch.scanning import Scan
from longwatch.scanning.clips import cut_clips
from longwatch.text.screen import ScreenText
from longwatch.text.speech import Cue, streams_of
from longwatch.tracking import Track
from longwatch.tracking.labels import EmbeddedTrack
from longwatch.tracking.visits import in_clock_order
from longwatch.tracking.zones import Zone, with_stays
from longwatch.video.recordings import RecordingFilter


class Library:
    """Key frames, tracks, their embeddings and speech, in one SQLite file. Threads may share it.

    Methods name videos by a path, a folder, a file name or a pattern such as `cam2_*`.

    Args:
        path: the file, which `index` creates. With None, the library lives in memory.
        embedding_model: a CLIP-like model's Hub name or folder, for a new library. A library that
            has videos knows its own.
        sources: the only ones that are searched.
    """

    def __init__(
        self,
        path: AnyPath | Store | None,
        *,
        embedding_model: AnyPath | None = None,
        device: str | None = None,
        sources: Collection[str] = SOURCES,
    ) -> None:
        self._store = path if isinstance(path, Store) else Store(path)
        self.path = self._store.path
        self._model = model_name(embedding_model)
        self._device, self._lock = device, threading.Lock()
        self.zones, self._sources = Zones(self._store), sources
        self._loaded: VideoReader | None = None
        own = weakref.proxy(self)  # so that its memory is freed as soon as it is dropped
        self._searcher = Searcher(self._store, lambda: own._reader().model)

    def index(
        self,
        paths: Paths,
        *,
        progress: Progress = silent,
        **options: Unpack[UpdateKeywords],
    ) -> Indexing:
        """Bring the library up to date with these files and folders."""
        with self._indexer(paths, progress, options) as index:
            report = index(Watcher())
        if report.removed:
            self._store.rewrite()
        return report

    def follow(
        self,
        paths: Paths,
        *,
        progress: Progress = silent,
        **options: Unpack[UpdateKeywords],
    ) -> Iterator[Indexing]:
        """`index` again and again, without end, and yield a report every few seconds.

        A file is left alone while it is being written. One that fails is tried again if it changes.
        """
        follower = Follower()
        with self._indexer(paths, progress, options) as index:
            while True:
                report = index(follower)
                follower.end_round([failure.video for failure in report.failed])
                yield report
                time.sleep(0 if report.indexed else POLL_S)

    def index_scanned(self, video: Path, scan: Scan | None) -> Indexing:
        """Add a clip with the key frames that were picked while it was recorded, if any were."""
        settings = IndexOptions.of({}).picture_settings(PictureSettings())
        job = Job(absolute(video), settings, SpeechSettings(), picked=scan)
        return ingest(Changes([job]), self._store, self._reader(), silent)

    def index_grown(
        self, video: Path, growing: GrowingClip, **options: Unpack[IndexKeywords]
    ) -> Indexing:
        """Add a live clip, in place of its shorter self."""
        settings = IndexOptions.of(options).picture_settings(PictureSettings())
        parts = PARTS - {"speech", "text"} - ({"views", "frames"} if growing.is_hurried else set())
        job = Job(absolute(video), settings, SpeechSettings(), parts, growing=growing)
        return ingest(Changes([job]), self._store, self._reader(), silent)

    def prepare(self) -> None:
        """Load the model and try the file now, so that a mistake does not wait for a video."""
        with self._store.writing():
            own = self._store.space()
        space = self._reader().model.space
        (own or space).check(space.model, space.probe)

    @property
    def embedding_model(self) -> str:
        """The name of the model that its pictures are searched with."""
        return self._reader().model.name

    def revision(self) -> object:
        """A value that changes whenever the library does, for a program that keeps a view of it."""
        return self._store.exists() and self._store.revision()

    def is_empty(self) -> bool:
        return not self._store.exists() or self._store.space() is None

    def videos(self, names: Paths = (), **options: Unpack[FilterKeywords]) -> list[Entry]:
        """The videos with these names, or all of them, that have a part in the period."""
        return [self._store.entry(record) for record in Chosen(self._store, names, options).records]

    def left_out(self, videos: Paths = (), **options: Unpack[FilterKeywords]) -> list[str]:
        """Warnings of what is not known about a period: gaps, and videos with no clock time."""
        return Chosen(self._store, videos, options).warnings()

    def remove(self, videos: Paths) -> list[Path]:
        """Erase what the library and the cache hold of these videos. Their files stay."""
        self._store.remove(records := self._store.named(as_list(videos)))
        forget(records)
        self._store.rewrite()
        return [record.video for record in records]

    def search(
        self,
        query: str | None = None,
        *,
        progress: Progress = silent,
        **options: Unpack[SearchKeywords],
    ) -> Hits:
        """Find moments by what is seen, said or written."""
        refuse_with_library(options, but=SearchKeywords.__annotations__)
        wanted, interval, top, sources = checked_search(query, options)
        sources = [name for name in sources if name in self._sources]
        clips = options.get("clips")
        chosen = Chosen(self._store, options.get("videos", ()), options)
        if clips is not None:
            writable_folder(clips, "--clips")
        progress("Searching", 0, None)
        warnings: list[str] = []
        scopes = chosen.scopes(interval)
        parts = (self._searcher.search(wanted, each, top, sources, warnings) for each in scopes)
        hits = sorted(itertools.chain(*parts), key=lambda hit: -hit.score)[:top]

        entries = [self._store.entry(r) for r in self._store.records(hit.video for hit in hits)]
        hits = with_clock_times(hits, entries)
        good = [hit for hit in hits if hit.score >= GOOD]
        problems = [entry.problem for entry in entries if entry.problem]
        warnings = [*dict.fromkeys(warnings), *problems, *chosen.warnings()]
        is_of_text = (options.get("source") or "").lower() == "text"
        if is_of_text and not (sources and any(record.pictures.text for record in chosen.records)):
            warnings.append(
                "No screen has been read. Give --read-text when the videos are indexed."
            )
        if not good:
            return Hits([], False, ["Nothing matched well.", *warnings], hits)
        found = Hits(hits, True, warnings)
        return found if clips is None else self.with_clips(found, clips, progress)

    def with_clips(self, found: Hits, folder: AnyPath, progress: Progress = silent) -> Hits:
        """Cut out the good hits of a search."""
        good = [hit for hit in found.hits if hit.score >= GOOD]
        entries = map(self._store.entry, self._store.records(hit.video for hit in good))
        sampling = {entry.video: SamplingOptions(**entry.sampling) for entry in entries}
        places = [(hit.video, hit.interval, hit.time_s) for hit in good]
        paths, troubles = cut_clips(
            places,
            lambda v: sampling.get(v, SamplingOptions()),
            writable_folder(folder, "--clips"),
            progress,
        )
        cut = [replace(hit, clip=path) for hit, path in zip(good, paths, strict=True)]
        return replace(
            found, hits=[*cut, *found.hits[len(good) :]], warnings=found.warnings + troubles
        )

    def order(self, video: AnyPath, events: Sequence[str]) -> Order:
        """Find where each described event begins in one of the library's videos."""
        texts, record = checked_events(events), self._one(video)
        located = self._searcher.locate(texts, record.id, self._sources)
        found = sorted((e for e in located if e.time_s is not None), key=lambda e: e.time_s or 0)
        warnings = [problem] if (problem := self._store.entry(record).problem) else []
        for first, second in itertools.pairwise(found):
            if first.time_s == second.time_s:
                warnings.append(f"{first.text!r} and {second.text!r} were found at the same time.")
        return Order([*found, *(event for event in located if event.time_s is None)], warnings)

    def tracks(
        self,
        videos: Paths = (),
        what: str | None = None,
        *,
        still: bool = False,
        zones: Sequence[Zone] = (),
        **options: Unpack[FilterKeywords],
    ) -> list[Track]:
        """The stored tracks, by clock time and otherwise video by video.

        With `what`, each has a `score` for that text. With `still`, what never moved is listed too.
        Its stays are those in the library's zones, and in `zones`.
        """
        with self._store.reading():
            records = (chosen := Chosen(self._store, videos, options)).with_neighbours
            found = [each for record in records for each in self._store.tracks(record)]
        tracks = [each.track for each in found]
        if what and found and (space := self._store.space()):
            (reader := self._reader()).model.check(space)
            tracks = reader.labeller.scored(found, checked_text(what))
        visits = in_clock_order([record.recording for record in records], tracks, chosen.filter)
        every = [*self.zones, *zones]
        own: dict[Path | None, list[Zone]] = {
            r.video: for_camera(every, r.recording) for r in records
        }
        return [with_stays(each, own[each.video]) for each in visits if still or not each.still]

    def views(self, tracks: Sequence[Track]) -> list[np.ndarray]:
        """What `likeness` compares, for each of these stored tracks."""
        with self._store.reading():
            records = self._store.records(each.video for each in tracks if each.video)
            stored: dict[Path | None, list[EmbeddedTrack]] = {
                r.video: self._store.tracks(r) for r in records
            }
        return [stored_as(each, stored.get(each.video, ())).described for each in tracks]

    def taught(self) -> set[str]:
        """The names of the events that any of its videos was searched for."""
        with self._store.reading() as db:
            return taught_in(db)

    def events(self, video: AnyPath) -> list[Spotted]:
        """What classifiers have found in a video, earliest first."""
        with self._store.reading() as db:
            return events_of(db, self._one(video).id)

    def alerts(self, **options: Unpack[FilterKeywords]) -> list[PastAlert]:
        """Those that `watch` and `follow` have raised, earliest first."""
        wanted = RecordingFilter.of(options, self._store.zone())
        with self._store.reading() as db:
            found = alerts_in(db, wanted.period)
        return [each for each in found if not wanted.cameras or each.camera in wanted.cameras]

    def note_alert(self, alert: PastAlert) -> None:
        with self._store.writing() as db:
            put_alert(db, alert)

    def embed(self, picture: Image.Image) -> np.ndarray:
        model = self._reader().model
        return model.embed(picture, self._store.space() or model.space)

    def compare(self, pictures: np.ndarray, texts: Sequence[str]) -> np.ndarray:
        """By how many logits each text beats chance, [pictures from `embed`, texts]."""
        model = self._reader().model
        space = self._store.space() or model.space
        cosines = pictures @ np.array([model.embed(text, space) for text in texts]).T
        return space.scale * (cosines - space.baseline(pictures)[:, None])

    def track_thumbnail(self, track: Track) -> bytes:
        """A small JPEG of a stored track's best view. It needs no video file."""
        with self._store.reading() as db:
            record = self._one(str(track.video))
            jpeg = thumbnail_of(db, record.id, track)
            own = None if jpeg else stored_as(track, self._store.tracks(record))
            return jpeg or (own and thumbnail_of(db, record.id, own.track)) or b""

    def key_frames(self, video: AnyPath) -> list[KeyFrame]:
        with self._store.reading():
            return self._store.key_frames(self._one(video))

    def embeddings(self, video: AnyPath) -> np.ndarray:
        """One for each of `key_frames`."""
        frames = pictures_of(self._store, self._one(video)).frames or []
        return np.array([each.vector for each in frames], np.float32)

    def scan(self, video: AnyPath) -> Scan:
        """All the frames that the sampler picked, of which the key frames are a part."""
        with self._store.reading():
            return self._store.scan(self._one(video))

    def speech(self, video: AnyPath) -> list[Cue]:
        """A video's subtitles or transcript, in time order."""
        with self._store.reading():
            return self._store.cues(self._one(video).id)

    def subtitles(self, video: AnyPath) -> list[list[Cue]]:
        """The same, with each stream of subtitles apart."""
        with self._store.reading():
            return streams_of(self._store.cues(self._one(video).id, in_time_order=False))

    def passages(self, video: AnyPath, source: str) -> tuple[list[Passage], np.ndarray]:
        """Its sentences of `speech`, or its lines of `text`, and the embedding of each."""
        return meanings.with_vectors(self._store, self._one(video).id, source)

    def screens(self, video: AnyPath) -> list[ScreenText]:
        """The text on a video's screen, in time order, if it was indexed with `read_text`."""
        with self._store.reading() as db:
            return screens_of(db, self._one(video).id)

    def replace_speech(self, video: AnyPath, cues: Sequence[Cue]) -> None:
        self._store.put_speech(self._one(video).id, cues)

    def thumbnail(self, video: AnyPath, time_s: float) -> bytes:
        """A small JPEG of the key frame that stands at `time_s`. It needs no video file."""
        with self._store.reading():
            return self._store.thumbnail(self._one(video).id, time_s)

    def close(self) -> None:
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @contextmanager
    def _indexer(
        self,
        paths: Paths,
        progress: Progress,
        options: UpdateKeywords,
    ) -> Iterator[Callable[[Watcher], Indexing]]:
        """A function that brings the library up to date once."""
        refuse_unknown(UpdateKeywords, options)
        settings, reader = IndexOptions.of(only(IndexKeywords, options)), self._reader()
        ray, workers, prune = options.get("ray"), options.get("workers"), bool(options.get("prune"))
        if workers is not None and ray is None:
            raise OptionError("--workers is for --ray. Give both, or neither.")
        cluster = None if ray is None else closing(Cluster(ray, workers, reader.model))
        places = [absolute(path) for path in as_list(paths)]
        with cluster or nullcontext(reader) as readers:

            def index(watcher: Watcher) -> Indexing:
                store, model = self._store, reader.model.name
                changes = find_changes(places, store, settings, prune, progress, watcher, model)
                if changes.pruned:
                    forget(changes.pruned)
                report = ingest(changes, store, readers, progress)
                report.warnings.extend(meanings.add_missing(store, progress))
                return report

            yield index

    def _one(self, video: AnyPath) -> VideoRecord:
        records = self._store.named([video])
        if len(records) > 1:
            raise OptionError(f"{video} means {len(records)} videos. Give the path of one.")
        return records[0]

    def _reader(self) -> VideoReader:
        """The reader for the model that was asked for, or else for the library's own."""
        own = self._store.space() if self._store.exists() else None
        name = self._model or (own.model if own else EMBEDDING_MODEL)
        if own and name != own.model and not any(Path(n).is_absolute() for n in (name, own.model)):
            own.check(name, None)  # two names on the Hub differ, so neither need be downloaded
        with self._lock:
            if self._loaded is None or self._loaded.model.name != name:
                self._loaded = VideoReader(name, self._device)
            return self._loaded
