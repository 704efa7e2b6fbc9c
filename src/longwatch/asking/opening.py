"""Getting ready to answer. The model loads while the video is scanned or the folder indexed."""

import os
import threading
import time
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import cast

from longwatch.asking.answer import Answer
from longwatch.asking.budget import token_budget
from longwatch.asking.evidence import Evidence
from longwatch.asking.looking import UnfitModelError
from longwatch.asking.pipeline import Pipeline
from longwatch.asking.plan import Plan
from longwatch.common.files import AnyPath, absolute
from longwatch.common.progress import Progress, silent
from longwatch.errors import LongwatchError, OptionError
from longwatch.library import Library
from longwatch.library.ingest.options import IndexOptions, refuse_with_library
from longwatch.library.source import CachedSource, Source, open_source
from longwatch.llm import Model, load_model
from longwatch.options import (
    AnswerKeywords,
    AskKeywords,
    IndexKeywords,
    LibraryKeywords,
    ModelKeywords,
    ReadingKeywords,
    SamplingKeywords,
    only,
    refuse_unknown,
)
from longwatch.sampling import SamplingOptions
from longwatch.scanning import open_video
from longwatch.text.screen import TextReader
from longwatch.text.speech import check_fit
from longwatch.text.speech.subtitles import read_subtitles
from longwatch.video.container import check_file
from longwatch.video.recordings import RecordingFilter
from longwatch.video.recordings.clock import zone_named


class _Settled(Exception):
    """Ends a scan."""

    def __init__(self, answer: Answer) -> None:
        self.answer = answer


class Opening:
    def __init__(self, subject: AnyPath | Library, options: AskKeywords) -> None:
        refuse_unknown(AskKeywords, options)
        _check(subject, options)
        loading, progress = _load_in_background(options), options.get("progress", silent)

        def reading_progress(stage: str, done: float, total: float | None) -> None:
            if loading.done():
                loading.result()  # a model that failed should not wait for an hour's scan
            progress(stage, done, total)

        self._options, self._loading, self._progress = options, loading, reading_progress
        self._started = time.perf_counter()
        self._source = _open_source(subject, options, reading_progress)

    def pipeline(self) -> Pipeline:
        return self._pipeline_of(self._source)

    def answer_while_scanning(self, question: str | Plan) -> Answer | None:
        """If a beginning of one file settles the question, the rest is not scanned."""
        plan: Plan | None = None

        def on_pause(source: Source) -> bool:
            nonlocal plan
            if not self._loading.done():
                return True
            with suppress(LongwatchError, UnfitModelError):  # the whole video's answer reports it
                pipeline = self._pipeline_of(source)
                plan = plan or pipeline.plan_to_settle(question)
                if plan and (answer := pipeline.settle(plan)):
                    raise _Settled(answer)
                return plan is not None
            return False

        try:
            if isinstance(self._source, CachedSource) and self._source.is_one_file:
                self._source.scan(on_pause)
        except _Settled as settled:
            return settled.answer
        return None

    def _pipeline_of(self, source: Source) -> Pipeline:
        evidence = Evidence(source, self._options, self._progress)
        scan_s = time.perf_counter() - self._started
        if not self._loading.done():
            self._progress("Loading the model", 0, None)
        return Pipeline(evidence, *self._loading.result(), self._options, scan_s)


def _model_of(options: AnswerKeywords) -> tuple[Model, int]:
    """The model, and its budget of visual tokens."""
    if not isinstance(model := options.get("model"), Model):
        model = load_model(model, **only(ModelKeywords, options))
    return model, token_budget(model, options.get("max_tokens"), options.get("max_frames"))


def with_model_loaded(options: AskKeywords) -> AskKeywords:
    """For many conversations with one model: it takes the place of the options that shape it."""
    shaping = ModelKeywords.__annotations__.keys() - {"device"}
    rest = only(AskKeywords, {name: v for name, v in options.items() if name not in shaping})
    return rest | {"model": _model_of(options)[0]}


def check_options(options: AnswerKeywords) -> None:
    IndexOptions.of(only(IndexKeywords, options))
    RecordingFilter.of(options, zone_named(None))
    given = only(ModelKeywords, options).keys() - {"device"}  # the embedding model needs that one
    if given and isinstance(options.get("model"), Model):
        raise OptionError(f"The model is loaded already: give {min(given)} to load_model.")


def _check(subject: AnyPath | Library, options: AskKeywords) -> None:
    check_options(options)
    if isinstance(subject, Library):
        refuse_with_library(only(IndexKeywords, options), but=["max_frames"])
    if isinstance(subject, Library) or absolute(subject).is_dir():
        if options.get("subtitles") is not None:
            raise OptionError("--subtitles is for one video, not for a folder or a library.")
    elif options.get("videos"):
        raise OptionError("--video chooses among the videos of a folder or a library.")
    else:
        check_file(Path(subject))


def _open_source(subject: AnyPath | Library, options: AskKeywords, progress: Progress) -> Source:
    """A question may name any period, and `max_frames` limits only what the model sees."""
    reading: dict[str, object] = {**only(LibraryKeywords, options), "speech": options.get("speech")}
    if "max_frames" not in SamplingOptions(**only(SamplingKeywords, options)).for_scan.given:
        reading.pop("max_frames", None)
    if options.get("read_text"):
        TextReader()  # if it is not installed, say so before the scan
    source = open_source(subject, reading, progress, with_library=["max_frames"])
    if isinstance(source, CachedSource) and (cues := options.get("subtitles")) is not None:
        part = SamplingOptions(**only(ReadingKeywords, options))
        if isinstance(cues, str | os.PathLike):
            cues = read_subtitles(file := Path(cues), options.get("subtitle_encoding"))
            check_fit(cues, open_video(cast(AnyPath, subject), part), file.name)
        source.cues = [c for c in cues if c.end_s >= part.start_s and c.start_s < part.end_s]
    return source


def _load_in_background(options: AnswerKeywords) -> Future[tuple[Model, int]]:
    future: Future[tuple[Model, int]] = Future()

    def load() -> None:
        try:
            future.set_result(_model_of(options))
        except BaseException as error:
            future.set_exception(error)

    # A daemon, unlike an executor's worker, does not make Ctrl-C wait for a download.
    threading.Thread(target=load, name="longwatch-load", daemon=True).start()
    return future
