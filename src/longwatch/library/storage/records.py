"""What a library holds about one video."""

import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Self, TypedDict, get_args

import numpy as np

from longwatch.events.spotter import Spotted
from longwatch.library.storage import recordings
from longwatch.sampling import KeyFrame
from longwatch.scanning import Scan
from longwatch.text.screen import ScreenText
from longwatch.text.speech import Cue
from longwatch.tracking.labels import EmbeddedTrack
from longwatch.video.recordings import ClockSettings, Recording

Part = Literal["scan", "tracks", "views", "frames", "speech", "text", "events"]
"""What can be read of a video. The others rest on the scan, and are dropped when it is redone.

`tracks` are followed and labelled, `views` are their embeddings, and `frames` are the key frames,
embedded. Only a library in the cache may have tracks without their views.
"""
PARTS: frozenset[Part] = frozenset(get_args(Part))
TRACKER = 2  # the first needed an empty scene, and missed whoever it could not tell from that


class Classifier(TypedDict):
    """A model's folder, its spotter's digest, and the recall of each event that it `finds`."""

    folder: str
    digest: str
    finds: dict[str, float]


@dataclass(frozen=True)
class PictureSettings:
    """How a video's pictures are indexed. `sampling` holds the options that were given."""

    sampling: dict[str, Any] = field(default_factory=dict)
    crops: bool = True
    tracks: bool | None = None  # None if it was indexed before there were tracks
    detector: str | None = None  # the one that labels the tracks; empty for no labels
    text: bool = False  # whether the screen is read
    script: str | None = None  # the model that reads it, if not the usual one
    tracker: int = 1  # the version of the tracker that made the tracks
    classifiers: list[Classifier] = field(default_factory=list)

    @property
    def finds(self) -> dict[str, float]:
        return {name: r for each in self.classifiers for name, r in each["finds"].items()}


@dataclass(frozen=True)
class SpeechSettings:
    """Where a video's speech comes from. Whisper's `model` is used if there are no subtitles."""

    sidecars: dict[str, str] = field(default_factory=dict)  # each file's relative path and stamp
    model: str | None = None
    language: str | None = None
    audio_stream: int | None = None
    encoding: str | None = None  # that of the sidecars


@dataclass(frozen=True, eq=False)
class EmbeddedFrame:
    """What `frame` shows began at `start_s`. `crop` is the embedding of its box, if it is small."""

    frame: KeyFrame
    start_s: float
    thumbnail: bytes
    vector: np.ndarray
    crop: np.ndarray | None


@dataclass(frozen=True)
class ScannedFile:
    stamp: str
    digest: str
    scan: Scan
    clock: ClockSettings = field(default_factory=ClockSettings)
    recording: Recording | None = None  # without one, it is worked out from `clock`


@dataclass(frozen=True)
class IndexedVideo:
    """The parts of a video that have been read. Each that is None stays as it is stored."""

    video: Path
    pictures: PictureSettings
    speech: SpeechSettings
    file: ScannedFile | None = None
    tracks: list[EmbeddedTrack] | None = None
    frames: list[EmbeddedFrame] | None = None
    cues: list[Cue] | None = None
    screens: list[ScreenText] | None = None
    events: list[Spotted] | None = None
    warnings: list[str] = field(default_factory=list)
    speech_warnings: list[str] = field(default_factory=list)
    track_warnings: list[str] | None = None  # with `tracks`, if things were followed
    has_views: bool = True  # those of `tracks`


@dataclass(frozen=True)
class VideoRecord:
    """A stored video: which file it was, and how it was read."""

    id: int
    video: Path
    stamp: str
    digest: str
    duration_s: float
    pictures: PictureSettings
    speech: SpeechSettings
    warnings: list[str]
    track_warnings: list[str] | None  # None if it was indexed without tracks
    clock: ClockSettings
    recording: Recording
    lacks: frozenset[Part]

    @classmethod
    def of(cls, row: tuple[Any, ...]) -> Self:
        id, path, stamp, digest, duration_s, *texts, recording = row
        pictures, speech, warnings, speech_warnings, of_tracks, clock, lacks = json.loads(
            f"[{','.join(text or 'null' for text in texts)}]"
        )
        file = (video := Path(os.fsdecode(path)), stamp, digest, duration_s)
        settings = (PictureSettings(**pictures), SpeechSettings(**speech))
        timing = (ClockSettings(**clock), recordings.unpack(recording, video))
        warnings = list(dict.fromkeys(warnings + speech_warnings))
        return cls(id, *file, *settings, warnings, of_tracks, *timing, frozenset(lacks))


def stamp_of(path: Path | bytes) -> str:
    """A file's size, and when its content and its directory entry last changed."""
    stat = os.stat(path)  # noqa: PTH116 (making a Path takes longer than this)
    return f"{stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}"
