"""Scanning several videos at once, in processes of their own, while this one runs the models."""

import itertools
import os
import threading
import time
from collections.abc import Generator, Sequence
from contextlib import suppress
from pathlib import Path

from longwatch.errors import LongwatchError
from longwatch.library.storage.records import stamp_of
from longwatch.sampling import SamplingOptions
from longwatch.scanning.lead_in import Previous
from longwatch.scanning.scan import Scan, open_video, scan
from longwatch.video.container import decode_on_one_thread

# Starting a process takes about as long as scanning this much.
_BYTES_A_PROCESS = 20_000_000
_AHEAD = 2  # scans for each process, so that finished ones do not pile up

Wanted = tuple[Path, SamplingOptions, bool, Previous | None]
"""A video, its options, whether to follow things, and the file before it."""


def scans_ahead(wanted: Sequence[Wanted | None]) -> Generator[tuple[str, Scan] | None, None, None]:
    """For each, the file's stamp and its scan; or None, and the caller must scan it itself."""
    from joblib import cpu_count
    from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

    sizes = [_size(each[0]) for each in wanted if each]
    processes = min(cpu_count(), len(sizes), sum(sizes) // _BYTES_A_PROCESS)
    if processes < 2:
        yield from itertools.repeat(None, len(wanted))
        return
    # Unlike multiprocessing, loky does not run the caller's script again in each process.
    settings = os.getpid(), cpu_count() // processes
    pool, done = ProcessPoolExecutor(processes, initializer=_start_worker, initargs=settings), 0
    try:
        submitted = (pool.submit(_scan, each) for each in wanted)
        pending = list(itertools.islice(submitted, _AHEAD * processes))
        with suppress(BrokenProcessPool):  # as when memory runs out; one at a time may still work
            while pending:
                result = pending.pop(0).result()
                pending += itertools.islice(submitted, 1)
                done += 1
                yield result
    finally:
        pool.shutdown(wait=False, kill_workers=True)
    yield from itertools.repeat(None, len(wanted) - done)


def _scan(wanted: Wanted | None) -> tuple[str, Scan] | None:
    with suppress(LongwatchError, OSError):  # the caller meets the same error, and reports it
        if wanted is not None:
            path, options, tracks, previous = wanted
            stamp = stamp_of(path)
            return stamp, scan(open_video(path, options), options, tracks=tracks, previous=previous)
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
