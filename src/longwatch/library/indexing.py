"""`index`: bring a library up to date with the disk, one whole video at a time."""

import os
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass, fields
from typing import Any, Protocol, Self

from longwatch.errors import OptionError
from longwatch.library.changes import Changes
from longwatch.library.reading import Hearing, Job, Reader, Reading, Seeing
from longwatch.library.results import Failure, Indexing
from longwatch.library.space import Space
from longwatch.library.store import Store
from longwatch.progress import Progress
from longwatch.sampling import SamplingOptions

DEFAULT_SPEECH_MODEL = "openai/whisper-base"
_OF_THE_FILE = ("start", "end", "stream", "source_fps", "max_frames")


@dataclass(frozen=True, kw_only=True)
class IndexOptions:
    """The keywords of `index`. A video that is indexed already keeps what is not given.

    Attributes:
        crops: also embed the box of each small change. On, unless turned off.
        transcribe: run Whisper on the videos that have no subtitles.
        speech_model: another Whisper model's Hub name or folder.
        language: its code, such as `zh`. Otherwise it is detected for each half minute.
    """

    sampling: SamplingOptions
    crops: bool | None = None
    transcribe: bool = False
    speech_model: str | None = None
    language: str | None = None

    @classmethod
    def of(cls, options: dict[str, Any]) -> Self:
        own = {f.name: options[f.name] for f in fields(cls) if f.name in options}
        sampling = {name: value for name, value in options.items() if name not in own}
        return cls(sampling=SamplingOptions(**sampling), **own)

    def __post_init__(self) -> None:
        if (self.speech_model or self.language) and not self.transcribe:
            raise OptionError("--speech-model and --language are for --transcribe. Give that too.")

    def seeing(self, before: Seeing) -> Seeing:
        """`before`, with what was given. Another method drops the options of the last."""
        usual = asdict(SamplingOptions())
        given = {key: value for key, value in asdict(self.sampling).items() if value != usual[key]}
        own = SamplingOptions(**before.sampling).method_name
        switches = given.keys() & {"method", "fps"} and self.sampling.method_name != own
        kept = {k: v for k, v in before.sampling.items() if not switches or k in _OF_THE_FILE}
        try:
            SamplingOptions(**kept | given)
        except OptionError:  # such as a new start after the old end
            kept = {}
        return Seeing(kept | given, before.crops if self.crops is None else self.crops)

    def hearing(self) -> Hearing:
        model = os.fspath(self.speech_model or DEFAULT_SPEECH_MODEL)
        return Hearing({}, model, self.language) if self.transcribe else Hearing()


class Workers(Protocol):
    """Whoever reads the videos. Only this process ever writes."""

    def prepare(self, jobs: Sequence[Job]) -> Space | None: ...

    def read(self, jobs: Sequence[Job], progress: Progress) -> Iterator[Reading | Failure]: ...

    def close(self) -> None: ...


class ThisProcess:
    def __init__(self, reader: Reader) -> None:
        self._reader = reader

    def prepare(self, jobs: Sequence[Job]) -> Space | None:
        return self._reader.prepare(jobs)

    def read(self, jobs: Sequence[Job], progress: Progress) -> Iterator[Reading | Failure]:
        for number, job in enumerate(jobs, 1):
            label = f" {job.video.name} ({number} of {len(jobs)})" * (len(jobs) > 1)

            def report(stage: str, done: float, total: float | None, label: str = label) -> None:
                progress(stage + label, done, total)

            yield self._reader.read(job, report)

    def close(self) -> None:
        pass


def apply(changes: Changes, store: Store, workers: Workers, progress: Progress) -> Indexing:
    report = changes.report
    with closing(workers):
        space = None
        if changes.jobs:  # before anything is written, in case the model is the wrong one
            progress("Loading the model", 0, None)
            space, own = workers.prepare(changes.jobs), store.space()
            if space is not None and own is not None:
                own.check(space.model, space.probe)
        with store.writing():
            store.relocate(changes.relocated)
            store.remove(changes.gone)
        for reading in workers.read(changes.jobs, progress) if changes.jobs else ():
            if isinstance(reading, Failure):
                report.failed.append(reading)
                continue
            store.put(reading, space)
            report.indexed.append(video := reading.job.video)
            warnings = [*(reading.seen.warnings if reading.seen else ()), *reading.speech_warnings]
            report.warnings.extend(f"{video.name}: {warning}" for warning in warnings)
    report.indexed.sort()
    report.failed.sort(key=lambda failure: failure.video)
    return report
