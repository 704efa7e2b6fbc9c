"""The options of `index`, and how they combine with those that a video was indexed with before."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from longwatch.common.files import absolute, as_list, digest_of
from longwatch.errors import OptionError
from longwatch.events.spotter import FILE, Spotter
from longwatch.library.storage.records import (
    PARTS,
    TRACKER,
    Classifier,
    Part,
    PictureSettings,
    SpeechSettings,
)
from longwatch.models import DETECTOR, SPEECH_MODEL
from longwatch.models.ocr import script_of
from longwatch.options import (
    ClassifierKeywords,
    IndexKeywords,
    SamplingKeywords,
    only,
    refuse_unknown,
)
from longwatch.sampling.options import SamplingOptions
from longwatch.text.speech.subtitles import check_encoding
from longwatch.video.recordings import ClockSettings

_PLAIN_TRANSCRIPT = (SPEECH_MODEL, None, None)
_KEPT_WITH_ANY_METHOD = ("start", "end", "stream", "source_fps", "max_frames")


@dataclass(frozen=True)
class IndexOptions:
    """A video that is indexed already keeps the settings that are not given.

    A library in the cache is filled with only the `parts` that a command needs.
    """

    sampling: SamplingOptions
    switches: dict[str, Any]  # the fields of `PictureSettings` that were given
    speech: SpeechSettings
    clock: ClockSettings
    exclude: Sequence[str] | None
    parts: frozenset[Part] = PARTS
    is_for_cache: bool = False

    @classmethod
    def of(cls, options: IndexKeywords) -> Self:
        refuse_unknown(IndexKeywords, options)
        labels, detector = options.get("labels"), options.get("detector")
        if labels is not None:
            detector = (detector or DETECTOR) if labels else ""
        given = {
            "crops": options.get("crops"),
            "tracks": options.get("tracks"),
            "detector": detector,
            "text": options.get("read_text") or None,
            "classifiers": classifiers_of(options) or None,
        }
        switches: dict[str, Any] = {
            name: value for name, value in given.items() if value is not None
        }
        if language := options.get("language"):
            switches["script"] = script_of(language)
        sampling = SamplingOptions(**only(SamplingKeywords, options))
        speech, clock = _speech_settings(options), ClockSettings.of(options)
        return cls(sampling, switches, speech, clock, options.get("exclude"))

    def picture_settings(self, before: PictureSettings) -> PictureSettings:
        """`before`, with what was given. Choosing another method drops the old one's options."""
        given: dict[str, Any] = dict(self.sampling.given)
        # Whoever leaves out --quick is promised a full scan.
        kept = {name: value for name, value in before.sampling.items() if name != "quick"}
        old_method = SamplingOptions(**kept).method
        if given.keys() & {"method", "fps"} and self.sampling.method != old_method:
            kept = {name: value for name, value in kept.items() if name in _KEPT_WITH_ANY_METHOD}
        try:
            SamplingOptions(**kept | given)
        except OptionError:  # such as a new start after the old end
            kept = {}
        if before.tracks is None or self.is_for_cache:  # its detector may not have loaded then
            before = replace(before, tracks=True, detector=DETECTOR)
        return replace(before, sampling=kept | given, tracker=TRACKER, **self.switches)

    def speech_settings(self, before: SpeechSettings, sidecars: dict[str, str]) -> SpeechSettings:
        if self.is_for_cache:  # of an earlier command's options, only a plain transcript stays
            is_plain = (before.model, before.language, before.audio_stream) == _PLAIN_TRANSCRIPT
            before = SpeechSettings(model=before.model if is_plain else None)
        settings = self.speech if self.speech.model else before
        encoding = self.speech.encoding or before.encoding
        return replace(settings, sidecars=sidecars, encoding=encoding if sidecars else None)


def classifiers_of(options: ClassifierKeywords) -> list[Classifier]:
    folders = dict.fromkeys(map(absolute, as_list(options.get("classifier") or ())))
    recalls = {folder: Spotter.load(folder).recalls for folder in folders}
    return [
        Classifier(folder=os.fspath(folder), digest=digest_of(folder / FILE), finds=finds)
        for folder, finds in recalls.items()
    ]


def _speech_settings(options: IndexKeywords) -> SpeechSettings:
    model, language = options.get("speech_model"), options.get("language")
    stream, encoding = options.get("audio_stream"), options.get("subtitle_encoding")
    if encoding is not None:
        check_encoding(encoding)
    if stream is not None and stream < 0:
        raise OptionError(f"--audio-stream counts from 0, so it cannot be {stream}.")
    if options.get("transcribe"):
        model = os.fspath(model or SPEECH_MODEL)
    elif model or stream is not None:
        raise OptionError("--speech-model and --audio-stream are for --transcribe. Give that too.")
    elif language and not options.get("read_text"):
        raise OptionError("--language is for --transcribe or --read-text. Give one of those too.")
    else:
        language = None
    if (code := options.get("language")) and not re.fullmatch(r"(?i)\s*[a-z]{2,3}\s*", code):
        raise OptionError(f"There is no language {code!r}. Give --language a code, such as zh.")
    return SpeechSettings({}, model or None, language, stream, encoding)


def refuse_with_library(options: Mapping[str, object], but: Iterable[str] = ()) -> None:
    """Options for reading a video have nothing to act on once it is indexed."""
    if given := options.keys() - set(but):
        raise OptionError(
            f"--{min(given).replace('_', '-')} is for reading a video. With --library, give it to "
            "`longwatch index` instead."
        )
