"""The work for one video. It touches no library, so it can run on any machine."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from longwatch.cache import Cache
from longwatch.errors import OptionError, VideoError
from longwatch.library.moments import Moment, embed_moments, ends_of, thin
from longwatch.library.results import Failure
from longwatch.library.space import Space
from longwatch.progress import Progress, silent
from longwatch.sampling import SamplingOptions
from longwatch.scanning import Scan, cached_scan, open_video
from longwatch.scanning.scan import scan
from longwatch.speech import Cue, subtitles_of
from longwatch.video import Video

if TYPE_CHECKING:
    from longwatch.embedder import Embedder
    from longwatch.speech.whisper import Whisper

DEFAULT_EMBEDDING_MODEL = "google/siglip-base-patch16-224"


@dataclass(frozen=True)
class Seeing:
    """How a video's pictures are indexed. `sampling` holds the options that were given."""

    sampling: dict[str, Any] = field(default_factory=dict)
    crops: bool = True


@dataclass(frozen=True)
class Hearing:
    """Where a video's speech comes from. Whisper's `model` is for one that has no subtitles."""

    sidecars: dict[str, str] = field(default_factory=dict)  # each file's name, and its stamp
    model: str | None = None
    language: str | None = None


@dataclass(frozen=True)
class Job:
    """With `speech_only`, the library's pictures of this video are still right."""

    video: Path
    seeing: Seeing
    hearing: Hearing
    speech_only: bool = False
    cache_scan: bool = False  # for one video that `ask` may have scanned, or may scan next
    scan: Scan | None = None  # for a clip that was sampled live


@dataclass(frozen=True)
class Seen:
    stamp: str
    digest: str
    duration_s: float
    moments: list[Moment]
    warnings: list[str]


@dataclass(frozen=True)
class Reading:
    job: Job
    seen: Seen | None
    cues: list[Cue]
    speech_warnings: list[str]


class Reader:
    """Loads each model once, when it is first needed."""

    def __init__(self, model: str, device: str | None) -> None:
        self.model, self.device = model, device
        self._whispers: dict[tuple[str, str | None], Whisper] = {}

    @cached_property
    def embedder(self) -> "Embedder":
        from longwatch.embedder import Embedder

        return Embedder(self.model, self.device)

    def prepare(self, jobs: Sequence[Job]) -> Space | None:
        """Load what `jobs` need, so that a bad model fails once and before any work."""
        for job in jobs:
            self._whisper(job.hearing)
        return None if all(job.speech_only for job in jobs) else Space.of(self.embedder)

    def read(self, job: Job, progress: Progress = silent) -> Reading | Failure:
        try:
            options = SamplingOptions(**job.seeing.sampling)
            video = open_video(job.video, options)
            seen = None if job.speech_only else self._see(video, options, job, progress)
            earlier = len(video.warnings)
            cues = self._hear(video, options, job.hearing, progress)
            return Reading(job, seen, cues, video.warnings[earlier:])
        except (VideoError, OptionError) as error:
            return Failure(job.video, str(error))
        except OSError as error:
            return Failure(job.video, f"{job.video} cannot be read ({error.strerror or error}).")

    def _see(self, video: Video, options: SamplingOptions, job: Job, progress: Progress) -> Seen:
        stamp = stamp_of(video.path)  # first, so that a file that grows meanwhile is read again
        digest = digest_of(video.path)
        if job.scan is not None:
            found = job.scan
        elif job.cache_scan:
            found = cached_scan(video, options, Cache(), progress)
        else:
            found = scan(video, options, progress)
        kept = thin(found.picks, found.end_s) if options.method_name == "adaptive" else found.picks
        times_s = {
            each.time_s for each in replace(found, picks=kept).key_frames(options.max_frames)
        }
        kept = [pick for pick in kept if pick.time_s in times_s]
        ends_s = ends_of(kept, found.picks, found.end_s)
        moments = embed_moments(video, kept, ends_s, self.embedder, job.seeing.crops, progress)
        return Seen(stamp, digest, round(found.end_s - found.start_s, 6), moments, found.warnings)

    def _hear(
        self, video: Video, options: SamplingOptions, hearing: Hearing, progress: Progress
    ) -> list[Cue]:
        cues = subtitles_of(video, [video.path.with_name(name) for name in hearing.sidecars])
        if not cues and (whisper := self._whisper(hearing)):
            cues = whisper.transcribe(video, options.start_s, options.end_s, progress)
        return [cue for cue in cues if cue.end_s >= options.start_s and cue.start_s < options.end_s]

    def _whisper(self, hearing: Hearing) -> "Whisper | None":
        if hearing.model is None:
            return None
        from longwatch.speech.whisper import Whisper

        if (key := (hearing.model, hearing.language)) not in self._whispers:
            self._whispers[key] = Whisper(*key, self.device)
        return self._whispers[key]


def stamp_of(path: Path) -> str:
    """Changes when the file may have. Its size, and when its content and its entry last changed."""
    stat = path.stat()
    return f"{stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}"


def digest_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
