"""Reading the tracks of ever longer beginnings of one file, into a library in memory."""

from collections.abc import Iterator
from dataclasses import replace

from longwatch.common.progress import Progress
from longwatch.library.ingest.changes import Changes
from longwatch.library.ingest.growing import GrowingClip
from longwatch.library.ingest.pipeline import ingest
from longwatch.library.ingest.reader import Job, VideoReader
from longwatch.library.library import Library
from longwatch.library.storage.records import PARTS, IndexedVideo
from longwatch.library.storage.store import Store
from longwatch.scanning.beginnings import beginnings


class Beginnings:
    """It can be called again as the scan goes on. Only what is new in a beginning costs.

    Attributes:
        has_ended: the caller wanted no more, or one could not be read.
    """

    def __init__(self, reader: VideoReader) -> None:
        self._reader, self._last_end_s, self.has_ended = reader, 0.0, False
        self._growing: GrowingClip | None = None

    def of(self, scanned: IndexedVideo, least_s: float, progress: Progress) -> Iterator[Library]:
        file, store = scanned.file, Store(None)
        if not (file and file.scan.motion and scanned.pictures.detector) or self.has_ended:
            return
        self._growing = self._growing or GrowingClip(
            file.scan.start_s, is_hurried=False, finds_changes=False
        )
        job = Job(scanned.video, scanned.pictures, scanned.speech, PARTS & {"scan", "tracks"})
        job = replace(job, growing=self._growing, clock=file.clock)
        for part in beginnings(file.scan, least_s, self._last_end_s):
            self.has_ended, done = True, replace(scanned, file=replace(file, scan=part))
            if ingest(Changes([replace(job, done=done)]), store, self._reader, progress).failed:
                return  # reading the whole will tell why
            yield Library(store, embedding_model=self._reader.model.name)
            self.has_ended, self._last_end_s = False, part.end_s
