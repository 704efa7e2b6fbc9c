"""Events as clips in a folder, and from there into a library, without holding the stream up."""

import math
import queue
import re
import threading
import time
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from longwatch.common.files import free_name
from longwatch.errors import LongwatchError
from longwatch.library import Library
from longwatch.scanning import Scan
from longwatch.video.packet_buffer import PacketBuffer
from longwatch.watching.events import LiveEvent
from longwatch.watching.keeping import Saved

_BACKLOG = 500  # clips
_TRIM_EVERY_S, _FORGET_EVERY_S = 60.0, 3600.0  # forgetting rewrites the whole library
_CATCH_UP = "Run `longwatch index` on its folder later."


class Recorder:
    """A clip is an ordinary video of the library. Its key frames are those that were seen live."""

    def __init__(
        self, folder: Path, name: str, library: Library | None, limit: tuple[float, float]
    ) -> None:
        self.folder, self._library = folder.resolve(), library
        self.name = re.sub(r"[^\w.-]+", "-", name).strip("-.")[:60] or "camera"
        self.saved = Saved(self.folder, self.name, limit)
        self._gone, self._forgot = set[Path](), time.monotonic()
        self._jobs: queue.Queue[tuple[Path, Scan | None] | None] = queue.Queue(_BACKLOG)
        self._warnings: queue.SimpleQueue[str] = queue.SimpleQueue()
        if library is not None:  # a wrong model or file fails now, not at the first event
            library.prepare()
        self._thread = threading.Thread(None, self._work, "longwatch-job", daemon=True)
        self._thread.start()

    def save(self, event: LiveEvent, start: datetime, buffer: PacketBuffer) -> Path:
        path = free_name(self.folder, f"{self.name}_{start:%Y-%m-%d_%H-%M-%S}", buffer.suffix)
        first_s, last_s = buffer.save(event.interval.start_s, path)
        self.saved.add(path)
        picks = [replace(pick, time_s=round(pick.time_s - first_s, 3)) for pick in event.picks]
        picks = [replace(pick, lead_s=min(pick.lead_s, pick.time_s)) for pick in picks]
        scan = Scan(picks, 0.0, round(last_s - first_s + 1e-3, 3), 0, []) if picks else None
        if self._library is not None:
            try:
                self._jobs.put_nowait((path, scan))
            except queue.Full:
                self._warnings.put(f"Indexing is too far behind to take {path}. {_CATCH_UP}")
        return path

    def warnings(self) -> Iterator[str]:
        while not self._warnings.empty():
            yield self._warnings.get()

    def finish(self) -> None:
        """Wait until every saved clip is in the library."""
        self._jobs.put(None)
        self._thread.join()

    def _work(self) -> None:
        trimmed = -math.inf
        while True:
            try:
                if (job := self._jobs.get(timeout=_TRIM_EVERY_S)) is None:
                    return self._trim(is_last=True)
                self._index(*job)
            except queue.Empty:
                pass
            if time.monotonic() - trimmed >= _TRIM_EVERY_S:
                trimmed = time.monotonic()
                self._trim()

    def _index(self, path: Path, scan: Scan | None) -> None:
        assert self._library is not None
        if path in self._gone:
            return
        try:
            causes = [failure.error for failure in self._library.index_scanned(path, scan).failed]
        except Exception as error:  # whatever it is, the camera must still be watched
            causes = [str(error)]
        for cause in causes:
            self._warnings.put(f"{path} is not in the library: {cause} {_CATCH_UP}")

    def _trim(self, is_last: bool = False) -> None:
        try:
            self._gone.update(self.saved.trim())
            if is_last or time.monotonic() - self._forgot >= _FORGET_EVERY_S:
                gone, self._gone, self._forgot = self._gone, set(), time.monotonic()
                indexed = self._library.videos() if gone and self._library else []
                if self._library and (own := [e.video for e in indexed if e.video in gone]):
                    self._library.remove(own)
        except (OSError, LongwatchError) as error:
            self._warnings.put(f"Old clips could not be cleared away: {error}")
