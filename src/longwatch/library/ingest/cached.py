"""The libraries in the cache. Videos that are read with the same options share one."""

from collections.abc import Collection, Sequence
from contextlib import closing, suppress
from dataclasses import asdict, replace
from pathlib import Path

from longwatch.common.cache import Cache
from longwatch.errors import LibraryError
from longwatch.library.ingest.reader import Job
from longwatch.library.storage.migrations import VERSION
from longwatch.library.storage.parts import pictures_of
from longwatch.library.storage.records import PictureSettings, VideoRecord, stamp_of
from longwatch.library.storage.store import Store
from longwatch.scanning.scan import SCAN_VERSION
from longwatch.video.recordings import ClockSettings
from longwatch.video.recordings.clock import zone_named

_MOST_OF_THE_CACHE = 0.5  # that one library takes, unless one command's videos need more


def cached_path(model: str, pictures: PictureSettings, clock: ClockSettings) -> Path:
    settings = asdict(replace(pictures, text=False, script=None, classifiers=[])), asdict(clock)
    return Cache().library(VERSION, SCAN_VERSION, model, *settings, zone_named(clock.zone).key)


def with_cached_work(job: Job, model: str) -> Job:
    """A job for the user's library, with what earlier commands have read of its video."""
    if (path := cached_path(model, job.pictures, job.clock)).exists():
        with suppress(LibraryError, OSError), closing(Store(path)) as store:
            for record in store.records([job.video]):
                is_same = record.pictures.detector == job.pictures.detector
                if is_same and record.stamp == stamp_of(job.video):
                    return replace(job, done=pictures_of(store, record))
    return job


def make_room(store: Store, in_use: Collection[Path]) -> None:
    """Drop the other videos, those that were read first going first, until it fits its share."""
    cache = Cache()
    assert store.path is not None
    while store.path.stat().st_size > _MOST_OF_THE_CACHE * cache.limit_bytes:
        others = sorted((r for r in store.records() if r.video not in in_use), key=lambda r: r.id)
        if not others:
            break
        store.remove(others[: len(others) // 4 + 1])
    cache.evict(store.path.stat().st_size)


def forget(records: Sequence[VideoRecord]) -> None:
    """Take all that is known of these videos out of the cache."""
    cache, digests = Cache(), {record.digest for record in records}
    for path in cache.libraries():
        try:
            with closing(Store(path)) as store:
                if found := store.with_content(digests) + store.records(r.video for r in records):
                    digests.update(record.digest for record in found)
                    store.remove(found)
                    store.rewrite()
        except LibraryError:  # it cannot be searched for them
            path.unlink(missing_ok=True)
    cache.forget(digests)
