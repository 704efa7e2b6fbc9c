"""Scanning several videos at once, in processes of their own, while this one runs the models."""

import itertools
import os
import threading
import time
from collections.abc import Generator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from longwatch.common.cache import Cache
from longwatch.common.files import digest_of
from longwatch.common.progress import Progress, silent
from longwatch.errors import LongwatchError
from longwatch.library.storage.records import PictureSettings, ScannedFile, stamp_of
from longwatch.sampling import SamplingOptions
from longwatch.scanning import cached_scan
from longwatch.scanning.lead_in import Joins, Previous
from longwatch.scanning.passes import Pass
from longwatch.scanning.scan import OnPause, open_video, scan
from longwatch.tracking.history import History
from longwatch.video.container import decode_on_one_thread

# Starting a process takes about as long as scanning this much.
_BYTES_A_PROCESS = 20_000_000
_AHEAD = 2  # scans for each process, so that finished ones do not pile up


@dataclass(frozen=True)
class ScanRequest:
    video: Path
    settings: PictureSettings
    previous: Previous | None
    may_go_on: bool  # in its camera's next file
    through_cache: bool

    def run(
        self, before: Pass | None, progress: Progress = silent, on_pause: OnPause | None = None
    ) -> ScannedFile:
        """`before` is where the scan of the previous file stopped."""
        options, follows = SamplingOptions(**self.settings.sampling), bool(self.settings.tracks)
        # The stamp is taken first, so that a file that grows meanwhile is read again next time.
        stamp, video = stamp_of(self.video), open_video(self.video, options)
        digest = Cache().digest(self.video) if self.through_cache else digest_of(self.video)
        joins = Joins(self.previous, before, self.may_go_on)
        read = cached_scan if self.through_cache else scan
        found = read(video, options, progress, tracks=follows, joins=joins, on_pause=on_pause)
        if not follows:
            found = replace(found, tracks=None)
        elif (
            not self.settings.detector
            and found.tracks
            and found.motion
            and not found.track_warnings
        ):
            from longwatch.tracking.changes import with_changes

            shots, end_s = found.motion.fixed_shots(), found.motion.extent.end_s
            tracks = with_changes(History([(0.0, video)], shots, found.tracks, end_s))
            found = replace(found, tracks=tracks)
        return ScannedFile(stamp, digest, found)


def scans_ahead(
    wanted: Sequence[ScanRequest | None], ends: dict[Path, Pass]
) -> Generator[ScannedFile | None, None, None]:
    """For each, its scan; or None, and the caller must scan it itself."""
    if len(sizes := [_size(each.video) for each in wanted if each]) < 2:
        yield from itertools.repeat(None, len(wanted))
        return
    from joblib import cpu_count
    from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

    processes = min(cpu_count(), len(sizes), sum(sizes) // _BYTES_A_PROCESS)
    if processes < 2:
        yield from itertools.repeat(None, len(wanted))
        return
    # Unlike multiprocessing, loky does not run the caller's script again in each process.
    settings = os.getpid(), cpu_count() // processes
    pool, done = ProcessPoolExecutor(processes, initializer=_start_worker, initargs=settings), 0
    waiters, latest = ThreadPoolExecutor(_AHEAD * processes), dict[Path, Future[Any]]()

    def in_turn(request: ScanRequest | None, earlier: Future[Any] | None) -> ScannedFile | None:
        """A camera's files are scanned one after the other, each from where the last stopped."""
        before = ends.get(request.previous.video) if request and request.previous else None
        if earlier and (file := earlier.result()):
            before = file.scan.end
        return pool.submit(_scan, request, before).result()

    def submit(request: ScanRequest | None) -> Future[Any]:
        previous = request and request.previous
        future = waiters.submit(
            in_turn, request, latest.pop(previous.video, None) if previous else None
        )
        if request and request.video in followed:
            latest[request.video] = future
        return future

    followed = {each.previous.video for each in wanted if each and each.previous}
    try:
        submitted = map(submit, wanted)
        pending = list(itertools.islice(submitted, _AHEAD * processes))
        with suppress(BrokenProcessPool):  # as when memory runs out; one at a time may still work
            while pending:
                result = pending.pop(0).result()
                pending += itertools.islice(submitted, 1)
                done += 1
                yield result
    finally:
        pool.shutdown(wait=False, kill_workers=True)
        waiters.shutdown(wait=False, cancel_futures=True)
    yield from itertools.repeat(None, len(wanted) - done)


def _scan(request: ScanRequest | None, before: Pass | None) -> ScannedFile | None:
    with suppress(LongwatchError, OSError):  # the caller meets the same error, and reports it
        return request.run(before) if request else None
    return None


def _start_worker(parent: int, cores: int) -> None:
    if cores == 1:
        decode_on_one_thread()
    if hasattr(os, "nice"):
        os.nice(19)  # a model's threads wait for each other, so none should have to wait for a scan

    def watch() -> None:
        """A parent that is killed outright cannot stop its workers."""
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except OSError:
        return 0
