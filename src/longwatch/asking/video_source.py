"""Asking about one video. It is indexed only for a question that its frames alone cannot serve."""

import bisect
import os
from functools import cached_property
from pathlib import Path

from longwatch.asking.budget import fit
from longwatch.asking.evidence import (
    Candidates,
    EvidenceSource,
    Selection,
    choice_among,
    hits_for,
    speech_allowance,
)
from longwatch.asking.notes import Line, speech_lines
from longwatch.asking.options import AskKeywords
from longwatch.asking.pictures import Pictures
from longwatch.asking.plan import QuestionPlan
from longwatch.cache import Cache
from longwatch.errors import ModelError
from longwatch.files import AnyPath
from longwatch.keywords import only
from longwatch.library import GOOD, Hit, Library
from longwatch.library.cached import LibraryKeywords, cached_library
from longwatch.llm import Model
from longwatch.progress import Progress
from longwatch.sampling.options import SamplingKeywords, SamplingOptions
from longwatch.scanning import cached_scan, open_video
from longwatch.speech import Cue, Sidecars, subtitles_of
from longwatch.speech.subtitles import read_subtitles

_MOST_EMBEDDED = 600  # key frames: a few minutes on a CPU. A library has no such limit.


class VideoSource(EvidenceSource):
    def __init__(self, path: AnyPath, options: AskKeywords, progress: Progress) -> None:
        self._options, self._progress = options, progress
        self._sampling = SamplingOptions(**only(SamplingKeywords, options))
        self._video = video = open_video(path, self._sampling)
        cues = options.get("subtitles")
        cues = read_subtitles(Path(cues)) if isinstance(cues, str | os.PathLike) else cues
        self._given_cues = cues if options.get("speech", True) else []  # None: the video's own
        tracks = options.get("tracks") is not False  # a search for the question shares this scan
        self._scan = scan = cached_scan(video, self._sampling, Cache(), progress, tracks=tracks)
        self._pictures = Pictures(video, scan.end_s, options.get("close_ups", True), progress)
        self._overview: Selection | None = None  # the frames for a question that found nothing
        self._failure: str | None = None
        self.duration_s = scan.duration_s

    def retrieve(self, plan: QuestionPlan, model: Model, budget: int) -> Candidates:
        if not plan.subjects:
            return Candidates()
        crowded = len(self.select(Candidates(), model, budget).frames) < len(self._scan.picks)
        talkative = sum(len(cue.text) for cue in self._cues) > speech_allowance(model)
        if not (crowded or talkative or plan.timing or plan.pick):
            return Candidates()
        try:
            if self._failure is None:
                library, path = self._library, self._video.path
                events = library.order(path, plan.subjects).events if plan.timing else []
                located = [event.evidence for event in events if event.evidence]
                hits = [*located, *hits_for(library, plan.subjects)]
                return Candidates(hits, events, choice=choice_among(library, plan))
        except ModelError as error:
            if self._options.get("embedding_model") is not None:
                raise
            # Someone offline with only a language model still gets an answer.
            self._failure = f"The video was not searched for the question. {error}"
        return Candidates(warnings=[self._failure])

    def select(self, found: Candidates, model: Model, budget: int) -> Selection:
        if not found.hits and self._overview is not None:
            return self._overview
        scan, times_s = self._scan, [pick.time_s for pick in self._scan.picks]
        wanted_s = [times_s[max(bisect.bisect(times_s, hit.time_s) - 1, 0)] for hit in found.hits]
        enlarged_s = {hit.time_s for hit in found.hits if hit.box and hit.score >= GOOD}
        if len(found.events) == 1 and (event := found.events[0].evidence):
            wanted_s[1:1] = self._neighbours(event)  # for "What happens after…", or before
        wanted_s = list(dict.fromkeys(wanted_s))
        frames, footage = fit(
            lambda count: scan.key_frames(count, wanted_s),
            lambda frames: self._pictures.footage(frames, enlarged_s),
            lambda picture: picture.time_s in enlarged_s,
            model,
            budget,
            len(times_s),
            self._sampling.max_frames,
        )
        wanted = [frame for frame in frames if frame.time_s in wanted_s]
        shown = Selection(frames, footage, wanted, scan.warnings + scan.left_out(frames))
        if not found.hits:
            self._overview = shown
        return shown

    def speech(self, shown: Selection, found: Candidates) -> list[Line]:
        return speech_lines(self._cues, shown.frames, found.hits)

    def warnings(self) -> list[str]:
        return self._video.warnings

    def _neighbours(self, event: Hit) -> list[float]:
        """The next thing to happen, and the one before."""
        times_s = [pick.time_s for pick in self._scan.picks if pick.story is not None]
        after, before = (bisect.bisect_left(times_s, t) for t in (event.end_s, event.start_s))
        return [*times_s[after : after + 1], *times_s[:before][-1:]]

    @cached_property
    def _library(self) -> Library:
        options = only(LibraryKeywords, self._options)
        if self._sampling.method_name != "uniform" or self._sampling.fps:
            options["max_frames"] = _MOST_EMBEDDED  # evenly spaced frames need their own count
        library, _ = cached_library(self._video.path, options, self._progress)
        if self._given_cues is not None:
            library.replace_speech(self._video.path, self._cues)
        return library

    @cached_property
    def _cues(self) -> list[Cue]:
        cues = self._given_cues
        if cues is None and self._options.get("transcribe"):
            self._video.warn(*self._library.videos()[0].warnings)
            return self._library.speech(self._video.path)
        if cues is None:
            cues = subtitles_of(self._video, Sidecars().of(self._video.path))
        return [c for c in cues if c.end_s >= self._scan.start_s and c.start_s < self._scan.end_s]
