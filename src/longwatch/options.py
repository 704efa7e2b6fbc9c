"""The options that the commands and the Python functions share, each declared once.

A field is a keyword in Python, and its `Flag` makes it an option on the command line. None means
the same as leaving a keyword out. This module imports nothing slow, so that `--help` is instant.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, Annotated, TypedDict, TypeVar, Union, cast

from longwatch.common.files import AnyPath, Paths

if TYPE_CHECKING:
    from PIL import Image

    from longwatch.asking.plan import Plan
    from longwatch.common.cue import Cue
    from longwatch.common.progress import Progress
    from longwatch.llm import Model
    from longwatch.tracking.zones import Zone

Keywords = TypeVar("Keywords")
Boxes = Sequence[str | Sequence[float]]
Zones = Union[str, "Zone", Sequence[Union[str, "Zone"]], None]
Rules = Union[str, "Plan", Sequence[Union[str, "Plan"]], None]
Time = float | str | None


def only(kind: type[Keywords], options: Mapping[str, object]) -> Keywords:
    """The options that `kind` declares."""
    return cast(Keywords, {k: v for k, v in options.items() if k in kind.__annotations__})


def refuse_unknown(kind: type, options: Mapping[str, object]) -> None:
    if unknown := options.keys() - kind.__annotations__.keys():
        raise TypeError(f"There is no keyword argument {min(unknown)!r}.")


@dataclass(frozen=True)
class Flag:
    """
    Attributes:
        panel: its heading in `--help`.
        metavar: what it takes. It may be repeated if that ends in an ellipsis. A flag that takes
            nothing turns something on.
        name: the flag, if that is not the keyword with dashes.
        negatable: it also has a `--no-` form.
    """

    panel: str
    help: str
    metavar: str | None = None
    name: str | None = None
    negatable: bool = False


_reading, _sampling, _clock = (partial(Flag, n) for n in ("Reading", "Sampling", "Clock time"))
_speech, _pictures, _tracks = (partial(Flag, n) for n in ("Speech", "Pictures", "Tracks"))
_model, _search, _saving = (partial(Flag, n) for n in ("Model", "Search", "Saving"))
_alerts = partial(Flag, "Alerts")


class PartKeywords(TypedDict, total=False):
    start: Annotated[Time, _reading("Begin here: seconds, or 1:02:03.5.", "TIME")]
    end: Annotated[Time, _reading("Stop here.", "TIME")]


class RateKeywords(TypedDict, total=False):
    source_fps: Annotated[float | None, _reading("Time the frames by counting at this rate.", "F")]


class ReadingKeywords(PartKeywords, RateKeywords, total=False):
    stream: Annotated[int | None, _reading("Read this stream, not the main video.", "INDEX")]
    hardware: Annotated[bool, _reading("Decode on a GPU or media engine, if there is one.")]


class AdaptiveKeywords(TypedDict, total=False):
    sensitivity: Annotated[float | None, _sampling("2 notices half as much change.", "X")]
    regions: Annotated[Boxes | None, _sampling("Watch only this box.", "X0,Y0,X1,Y1…", "--region")]
    ignore: Annotated[Boxes | None, _sampling("Never watch this box.", "X0,Y0,X1,Y1…")]


class ScanKeywords(ReadingKeywords, AdaptiveKeywords, total=False):
    quick: Annotated[bool, _reading("Skip quiet stretches, and risk missing brief events.")]


class SamplingKeywords(ScanKeywords, total=False):
    max_frames: Annotated[int | None, _sampling("Keep no more frames than this.", "N")]
    method: Annotated[str | None, _sampling("adaptive (the default), cosine or uniform.", "NAME")]
    fps: Annotated[float | None, _sampling("uniform: frames a second.", "F")]
    threshold: Annotated[float | None, _sampling("cosine: the energy that keeps a frame.", "E")]
    min_gap: Annotated[int | None, _sampling("cosine: fewest frames between two kept.", "N")]
    max_gap: Annotated[int | None, _sampling("cosine: most frames between two kept.", "N")]


class ClockKeywords(TypedDict, total=False):
    time_pattern: Annotated[str | None, _clock("How names give it: {camera}_%d.%m.%Y.", "TEXT")]
    time_zone: Annotated[str | None, _clock("The recorder's, if not this computer's.", "ZONE")]
    time_offset: Annotated[Time, _clock("Add this to a wrong clock: -90, or +1h.", "TIME")]


class FilterKeywords(TypedDict, total=False):
    since: Annotated[str | datetime | None, _clock("From then on: yesterday 22:00.", "WHEN")]
    until: Annotated[str | datetime | None, _clock("Up to then: 2026-03-05T22:00.", "WHEN")]
    camera: Annotated[str | Sequence[str] | None, _clock("Only this camera.", "NAME…")]


class SpeechKeywords(TypedDict, total=False):
    transcribe: Annotated[bool, _speech("Run Whisper on a video that has no subtitles.")]
    speech_model: Annotated[str | None, _speech("Another Whisper than whisper-base.", "NAME")]
    language: Annotated[str | None, _speech("Of speech and slides, such as zh or ru.", "CODE")]
    audio_stream: Annotated[int | None, _speech("Transcribe this one, counted from 0.", "N")]
    subtitle_encoding: Annotated[str | None, _speech("Such as cp1252, if not UTF-8.", "NAME")]


class DeviceKeywords(TypedDict, total=False):
    device: Annotated[str | None, _model("cpu, cuda, cuda:1 or mps: the best there is.", "NAME")]


class EmbeddingKeywords(DeviceKeywords, total=False):
    embedding_model: Annotated[AnyPath | None, _model("The CLIP-like model to search by.", "NAME")]


class FolderKeywords(TypedDict, total=False):
    exclude: Annotated[Sequence[str] | None, _reading("Leave out what matches.", "PATTERN…")]


class VideosKeywords(TypedDict, total=False):
    videos: Annotated[Paths, _search("Only this video, folder or pattern.", "VIDEO…", "--video")]


class LabelKeywords(TypedDict, total=False):
    labels: Annotated[
        bool | None, _tracks("Follow and label them with a detector.", negatable=True)
    ]
    detector: Annotated[str | None, _tracks("Another one than facebook/detr-resnet-50.", "NAME")]


class FollowingKeywords(TypedDict, total=False):
    tracks: Annotated[bool | None, _tracks("Follow the things that pass.", negatable=True)]


class ClassifierKeywords(TypedDict, total=False):
    classifier: Annotated[Paths | None, _pictures("Find the events that it was taught.", "DIR…")]


class ContentKeywords(SpeechKeywords, ClockKeywords, FolderKeywords, total=False):
    read_text: Annotated[bool, _pictures("Read the text on the screen.")]


class IndexKeywords(
    SamplingKeywords,
    ContentKeywords,
    FollowingKeywords,
    LabelKeywords,
    ClassifierKeywords,
    total=False,
):
    crops: Annotated[bool | None, _pictures("Embed small changes enlarged.", negatable=True)]


class ClusterKeywords(TypedDict, total=False):
    ray: Annotated[str | None, Flag("Cluster", "Read the videos on this Ray cluster.", "ADDRESS")]
    workers: Annotated[int | None, Flag("Cluster", "One a GPU, or one for four cores.", "N")]


class UpdateKeywords(IndexKeywords, ClusterKeywords, total=False):
    prune: Annotated[bool, _reading("Forget the videos that are gone from these folders.")]


class LibraryKeywords(IndexKeywords, EmbeddingKeywords):
    """The keywords that make a library."""


class SearchKeywords(FilterKeywords, PartKeywords, VideosKeywords, total=False):
    image: Annotated["AnyPath | Image.Image | None", _search("Search by this picture.", "FILE")]
    top: Annotated[int, _search("How many hits: 10.", "N")]
    source: Annotated[str | None, _search("Search only one of them.", "picture|speech|text")]
    clips: Annotated[AnyPath | None, _search("Cut the good hits out to this folder.", "DIR")]


class DirectSearchKeywords(LibraryKeywords, SearchKeywords, total=False):
    """Without a library, `start` and `end` also spare the rest of each video from being read."""

    check: Annotated[bool, _search("Have a model look at the best hits.", negatable=True)]


class ZoneKeywords(TypedDict, total=False):
    zone: Annotated["Zones", _tracks('A zone: its name, or "NAME=X,Y X,Y X,Y".', "ZONE…")]


class DigestKeywords(
    ZoneKeywords,
    ScanKeywords,
    LabelKeywords,
    EmbeddingKeywords,
    ClockKeywords,
    FilterKeywords,
    FolderKeywords,
    VideosKeywords,
    total=False,
):
    what: Annotated[str | None, _tracks("Only those that this describes: a red car.", "TEXT")]


class TrackKeywords(DigestKeywords, total=False):
    still: Annotated[bool, _tracks("Also list what never moved, such as parked cars.")]
    like: Annotated[int | None, _tracks("Rank the others by likeness to this one.", "ID")]
    line: Annotated[str | Sequence[float] | None, _tracks("Count its crossings.", "X0,Y0,X1,Y1")]
    csv: Annotated[AnyPath | None, _saving("Save the table.", "OUT.csv")]
    sheet: Annotated[AnyPath | None, _saving("Save a picture of each track.", "OUT.jpg")]
    clips: Annotated[AnyPath | None, _saving("Save a clip of each track in this folder.", "DIR")]


class SlidesKeywords(SpeechKeywords, ReadingKeywords, DeviceKeywords):
    """The keywords of `slides` and `transcript`."""


class AlertKeywords(ZoneKeywords, ClassifierKeywords, total=False):
    alert: Annotated["Rules", _alerts("Tell me when: someone at the door.", "TEXT…")]
    notify: Annotated[str | Sequence[str] | None, _alerts("Send alerts through Apprise.", "URL…")]


class FollowKeywords(UpdateKeywords, AlertKeywords):
    """The keywords of `follow`."""


class WatchKeywords(AdaptiveKeywords, RateKeywords, FollowingKeywords, AlertKeywords, total=False):
    keep: Annotated[str | None, _saving("Delete the clips it saved beyond 7d, or 20GB.", "LIMIT")]
    clips: Annotated[AnyPath | None, _saving("Save each event here, as a clip.", "DIR")]
    name: Annotated[str | None, _saving("Start the clips' names with this, not the host.", "NAME")]
    duration: Annotated[Time, _reading("Stop after this long: seconds, or 8h.", "TIME")]
    trust_certificate: Annotated[
        str | None, _reading("Trust the camera's own certificate, by its fingerprint.", "SHA256")
    ]


class ServerKeywords(DeviceKeywords, total=False):
    base_url: Annotated[str | None, _model("Send frames to this OpenAI-compatible server.", "URL")]
    timeout_s: Annotated[float | None, _model("Seconds to wait for it.", "S", "--timeout")]
    send_key_over_http: Annotated[bool, _model("Let OPENAI_API_KEY cross a network unencrypted.")]


class ModelKeywords(ServerKeywords, total=False):
    """The keywords of `llm.load_model`."""

    exact: Annotated[bool, _model("No savings, and no adapter of ours.")]
    positions: Annotated[str | None, _model("1d, or 3d with true time.", "1d|3d")]
    reuse: Annotated[bool | None, _model("SmolVLM2: recompute only what changed.", negatable=True)]
    drop: Annotated[bool | None, _model("SmolVLM2: leave out unchanged tokens.", negatable=True)]
    int8: Annotated[bool | None, _model("SmolVLM2: write with 8-bit weights.", negatable=True)]


class ModelChoiceKeywords(ServerKeywords, EmbeddingKeywords, total=False):
    """`model` may also be one from `llm.load_model`."""

    model: Annotated[
        "AnyPath | Model | None", _model("A Hub name, folder or server's name.", "NAME")
    ]
    max_tokens: Annotated[int | None, _model("The budget of visual tokens.", "N")]


class ChaptersKeywords(SlidesKeywords, ServerKeywords, total=False):
    read_text: Annotated[bool, _pictures("Read the slides too.")]
    model: Annotated["AnyPath | Model | None", _model("A large model, for better words.", "NAME")]


class EvaluationKeywords(
    LibraryKeywords, ModelChoiceKeywords, ModelKeywords, FilterKeywords, total=False
):
    close_ups: Annotated[bool, _model("Enlarge small events.", negatable=True)]
    relevance: Annotated[bool, _model("Plan the question, and check it.", negatable=True)]


class AnswerKeywords(EvaluationKeywords, total=False):
    speech: Annotated[bool, _speech("Tell the model what is said.", negatable=True)]


class AskKeywords(AnswerKeywords, ZoneKeywords, VideosKeywords, total=False):
    subtitles: Annotated["AnyPath | Sequence[Cue] | None", _speech("Use these instead.", "FILE")]
    progress: "Progress"


class EmbedKeywords(ReadingKeywords, total=False):
    views: Annotated[str | None, _model("Temporal × spatial: 4x3, or 1x1 in a timeline.", "TxS")]
    frames: Annotated[int | None, _model("Frames in a view, if not the checkpoint's own.", "N")]


class ClassifyKeywords(EmbedKeywords, SamplingKeywords):
    """The sampling keywords choose the windows of a timeline."""
