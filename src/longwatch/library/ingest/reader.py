"""The work for one video. It touches no library, so it can run on any machine."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from longwatch.common.files import digest_of
from longwatch.common.progress import Progress, labelled, silent
from longwatch.common.times import Interval
from longwatch.errors import OptionError, VideoError
from longwatch.library.embedding import EmbeddingModel, EmbeddingSpace
from longwatch.library.ingest.events import read_events
from longwatch.library.ingest.growing import GrowingClip
from longwatch.library.ingest.idle import carried_tracks, is_idle
from longwatch.library.ingest.key_frames import choose_picks, embed_frames
from longwatch.library.ingest.scans import ScanRequest, scans_ahead
from longwatch.library.ingest.tracks import load_detector, read_tracks
from longwatch.library.results import Failure
from longwatch.library.storage.records import (
    PARTS,
    IndexedVideo,
    Part,
    PictureSettings,
    ScannedFile,
    SpeechSettings,
    stamp_of,
)
from longwatch.models import load
from longwatch.sampling import SamplingOptions
from longwatch.scanning.lead_in import Previous
from longwatch.scanning.passes import Pass
from longwatch.scanning.scan import OnPause, Scan, open_video
from longwatch.text.screen import TextReader, read_screens, screen_texts
from longwatch.text.speech import Cue, subtitles_of
from longwatch.tracking.history import History
from longwatch.tracking.labels import Labeller
from longwatch.video import Video
from longwatch.video.recordings import ClockSettings, Recording
from longwatch.video.recordings.clock import JOIN_S
from longwatch.video.streams import subtitle_labels

if TYPE_CHECKING:
    from longwatch.models.whisper import Whisper


T = TypeVar("T")

CAMERAS_AT_ONCE = 32  # it remembers where each of so many has got to


@dataclass(frozen=True)
class Job:
    """`done` holds the parts of the pictures that need not be read again."""

    video: Path
    pictures: PictureSettings
    speech: SpeechSettings
    parts: frozenset[Part] = PARTS
    done: IndexedVideo | None = None
    cache_scan: bool = False  # for a video that another command may have scanned, or may scan next
    picked: Scan | None = None  # the key frames of a clip that was sampled live
    growing: GrowingClip | None = None
    clock: ClockSettings = field(default_factory=ClockSettings)
    recording: Recording | None = None
    previous: Previous | None = None

    @property
    def reads_text(self) -> bool:
        return self.pictures.text and "text" in self.parts

    @property
    def scan_request(self) -> ScanRequest | None:
        if self.done is not None or self.growing:
            return None
        is_timed = bool(self.recording and self.recording.start)
        return ScanRequest(self.video, self.pictures, self.previous, is_timed, self.cache_scan)


class VideoReader:
    def __init__(self, model: str, device: str | None) -> None:
        self.model = own = EmbeddingModel(model, device)
        self.labeller = Labeller(lambda: own.embedder)
        self.on_pause: OnPause | None = None
        self._ends: dict[Path, Pass] = {}  # for each camera, where its latest scan stopped
        self._histories: dict[Path, History] = {}  # and the tracks of its latest files
        self._idle: dict[Path, IndexedVideo] = {}  # and its latest file, if that was idle

    def prepare(self, jobs: Sequence[Job]) -> EmbeddingSpace | None:
        """Load what `jobs` need, so that a bad model fails once and before any work."""
        for job in jobs:
            if "speech" in job.parts:
                self._whisper(job.speech)
            if job.reads_text:
                TextReader()
        embeds = any(job.parts & {"tracks", "views", "frames"} for job in jobs)
        return self.model.space if embeds else None

    def read_all(self, jobs: Sequence[Job], progress: Progress) -> Iterator[IndexedVideo | Failure]:
        with closing(scans_ahead([job.scan_request for job in jobs], dict(self._ends))) as scans:
            for number, job in enumerate(jobs, 1):
                label = f" {job.video.name} ({number} of {len(jobs)})" if len(jobs) > 1 else ""
                if label and job.done is None:
                    progress(f"Scanning{label}", 0, None)
                yield self.read(job, labelled(progress, label), next(scans))

    def read(
        self, job: Job, progress: Progress = silent, ahead: ScannedFile | None = None
    ) -> IndexedVideo | Failure:
        """`ahead` is the scan, if another process has made it."""
        try:
            return self._read(job, progress, ahead)
        except (VideoError, OptionError) as error:
            return Failure(job.video, str(error), type(error))
        except OSError as error:
            return Failure(job.video, f"{job.video} cannot be read ({error.strerror or error}).")

    def _read(self, job: Job, progress: Progress, ahead: ScannedFile | None) -> IndexedVideo:
        options, settings = SamplingOptions(**job.pictures.sampling), job.pictures
        video = open_video(job.video, options)
        done = job.done or IndexedVideo(job.video, settings, job.speech)
        if request := job.scan_request:
            is_current = ahead and ahead.stamp == stamp_of(job.video)
            before = self._ends.pop(job.previous.video, None) if job.previous else None
            on_pause = self.on_pause if self.on_pause and _goes_by_tracks(job, video) else None
            file = ahead if ahead and is_current else request.run(before, progress, on_pause)
            if file.scan.end is not None:
                _keep(self._ends, job.video, file.scan.end)
            done = replace(done, file=replace(file, scan=replace(file.scan, end=None)))
        elif job.growing and done.file is None:
            grown = job.growing.scan(video, options)
            done = replace(done, file=ScannedFile(stamp_of(job.video), digest_of(job.video), grown))
        assert done.file is not None
        scan, tracks, frames, screens = done.file.scan, done.tracks, done.frames, None
        if job.picked is not None:
            scan = replace(scan, picks=job.picked.picks, end_s=job.picked.end_s)

        notes, same = done.track_warnings, self._idle_before(job, scan)
        if tracks is None and "tracks" in job.parts and not settings.tracks:
            tracks = []
        elif tracks is None and "tracks" in job.parts:
            detector = load_detector(settings.detector, self.model.device, video)
            settings = settings if detector else replace(settings, detector="")
            given = (options, detector, self.labeller, progress, self._history_before(job))
            known = None if same.tracks is None else carried_tracks(same.tracks, scan)
            tracks, notes, history = read_tracks(video, scan, *given, job.growing, known)
            _keep(self._histories, job.video, history)
        if (has_views := "views" in job.parts) and tracks:
            tracks = self.labeller.with_views(video, tracks, progress)
        if job.reads_text or (frames is None and "frames" in job.parts):
            kept = choose_picks(scan, options, [e.track for e in tracks or () if not e.track.still])
        if frames is None and "frames" in job.parts:
            embedder, crops = self.model.embedder, settings.crops
            frames = embed_frames(video, scan, kept, embedder, crops, progress, same.frames)
            if options.quick and any(pick.story is not None for pick in {*scan.picks} - {*kept}):
                video.warn("--quick embeds fewer frames, so a search may miss a brief action.")
        if job.reads_text:
            part, times_s = Interval(options.start_s, options.end_s), [p.time_s for p in kept]
            settings = replace(settings, script=(reader := TextReader(settings.script)).script)
            screens = screen_texts(read_screens(video, part, reader, progress, times_s))

        if is_idle(scan):
            _keep(
                self._idle, job.video, replace(same, video=job.video, tracks=tracks, frames=frames)
            )

        events = None
        if "events" in job.parts and settings.classifiers:
            followed, device = [each.track for each in tracks or ()], self.model.device
            events = read_events(video, scan, followed, settings.classifiers, device, progress)

        warnings, scanned, cues = [*video.warnings], None, None
        if "speech" in job.parts:
            cues = self._speech(video, options, job.speech, progress)
        if "scan" in job.parts:
            scanned = replace(done.file, scan=scan, clock=job.clock, recording=job.recording)
        parts = (scanned, tracks, frames, cues, screens, events)
        of_speech = video.warnings[len(warnings) :]
        told = warnings, of_speech, notes
        return IndexedVideo(job.video, settings, job.speech, *parts, *told, has_views)

    def _idle_before(self, job: Job, scan: Scan) -> IndexedVideo:
        """The parts of the previous file that hold for this one too."""
        earlier = self._idle.pop(job.previous.video, None) if job.previous else None
        if earlier and earlier.pictures == job.pictures and is_idle(scan):
            return earlier
        return IndexedVideo(job.video, job.pictures, job.speech)

    def _history_before(self, job: Job) -> History:
        history = self._histories.pop(job.previous.video, None) if job.previous else None
        goes_on = history and job.previous and abs(history.end_s - job.previous.before_s) <= JOIN_S
        return (
            history if history and goes_on and "start" not in job.pictures.sampling else History()
        )

    def _speech(
        self, video: Video, options: SamplingOptions, settings: SpeechSettings, progress: Progress
    ) -> list[Cue]:
        sidecars = [video.path.parent / name for name in settings.sidecars]
        cues = subtitles_of(video, sidecars, settings.encoding)
        if not cues and (whisper := self._whisper(settings)):
            span, how = (options.start_s, options.end_s), (settings.audio_stream, settings.language)
            cues = whisper.transcribe(video, *span, progress, *how)
        return [cue for cue in cues if cue.end_s >= options.start_s and cue.start_s < options.end_s]

    def _whisper(self, settings: SpeechSettings) -> "Whisper | None":
        if settings.model is None:
            return None
        from longwatch.models.whisper import Whisper

        whisper = load(Whisper, settings.model, device=self.model.device)
        whisper.language_token(settings.language)
        return whisper


def _goes_by_tracks(job: Job, video: Video) -> bool:
    """Whether its tracks get labels, and it has no words that might answer before they do."""
    has_words = job.pictures.text or job.speech.model or job.speech.sidecars
    return bool(job.pictures.detector) and not (has_words or subtitle_labels(video))


def _keep(by_video: dict[Path, T], video: Path, value: T) -> None:
    by_video[video] = value
    if len(by_video) > 2 * CAMERAS_AT_ONCE:
        del by_video[next(iter(by_video))]
