"""The one way into a library, for this process, a Ray cluster, a single video and a live clip."""

from collections.abc import Iterator, Sequence
from contextlib import closing

from longwatch.library.ingest.changes import Changes
from longwatch.library.ingest.cluster import Cluster
from longwatch.library.ingest.reader import Job, VideoReader
from longwatch.library.results import Failure, Indexing
from longwatch.library.storage.records import IndexedVideo
from longwatch.library.storage.store import Store
from longwatch.progress import Progress, labelled


class ThisProcess:
    """Does the jobs one by one, behind the same three methods as `Cluster`."""

    def __init__(self, reader: VideoReader) -> None:
        self._reader, self.prepare = reader, reader.prepare

    def read(self, jobs: Sequence[Job], progress: Progress) -> Iterator[IndexedVideo | Failure]:
        for number, job in enumerate(jobs, 1):
            label = f" {job.video.name} ({number} of {len(jobs)})" if len(jobs) > 1 else ""
            yield self._reader.read(job, labelled(progress, label))

    def close(self) -> None:
        pass


def ingest(
    changes: Changes, store: Store, workers: ThisProcess | Cluster, progress: Progress
) -> Indexing:
    """The workers read the videos. Only this process writes, one whole video at a time."""
    report, space = changes.report, None
    with closing(workers):
        if changes.jobs:  # before anything is written, in case the model is the wrong one
            progress("Loading the model", 0, None)
            space, own = workers.prepare(changes.jobs), store.space()
            if space is not None and own is not None:
                own.check(space.model, space.probe)
        with store.writing():
            store.relocate(changes.relocated)
            store.remove(changes.pruned)
        for result in workers.read(changes.jobs, progress):
            if isinstance(result, Failure):
                report.failed.append(result)
                continue
            store.put(result, space)
            report.indexed.append(result.video)
            warnings = (
                result.pictures.warnings if result.pictures else []
            ) + result.speech_warnings
            report.warnings.extend(f"{result.video.name}: {warning}" for warning in warnings)
    report.indexed.sort()
    report.failed.sort(key=lambda failure: failure.video)
    return report
