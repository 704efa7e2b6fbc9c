"""Asking about one video. It is indexed only for a question that its frames alone cannot serve."""

import bisect
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import cached_property
from typing import Any

from longwatch.asking.fitting import fit
from longwatch.asking.gist import Gist
from longwatch.asking.material import (
    Leads,
    Material,
    View,
    choice_among,
    hits_for,
    speech_allowance,
)
from longwatch.asking.notes import Line, speech_lines
from longwatch.asking.pictures import Pictures
from longwatch.errors import ModelError
from longwatch.library import GOOD, Hit, Library
from longwatch.library.indexing import IndexOptions
from longwatch.library.single import library_of
from longwatch.llm import Model
from longwatch.progress import Progress
from longwatch.scanning import Scan
from longwatch.speech import Cue, Sidecars, subtitles_of
from longwatch.video import Video

_MOST_EMBEDDED = 600  # key frames: a few minutes on a CPU. A library has no such limit.


class OneVideo(Material):
    """`cues`, unless None, stand in for whatever speech the video has."""

    def __init__(
        self,
        video: Video,
        scan: Scan,
        options: IndexOptions,
        embedding: dict[str, Any],
        cues: Sequence[Cue] | None,
        close_ups: bool,
        progress: Progress,
    ) -> None:
        self._video, self._scan, self._options = video, scan, options
        self._embedding, self._given_cues, self._progress = embedding, cues, progress
        self._pictures = Pictures(video, scan.end_s, close_ups, progress)
        self._blind: View | None = None
        self._failure: str | None = None
        self.duration_s = round(scan.end_s - scan.start_s, 6)

    def leads(self, gist: Gist, model: Model, budget: int) -> Leads:
        if not gist.subjects:
            return Leads()
        crowded = len(self.view(Leads(), model, budget).frames) < len(self._scan.picks)
        talkative = sum(len(cue.text) for cue in self._cues) > speech_allowance(model)
        if not (crowded or talkative or gist.timing or gist.pick):
            return Leads()
        try:
            if self._failure is None:
                library = self._library
                events = (
                    library.order(self._video.path, gist.subjects).events if gist.timing else []
                )
                located = [event.evidence for event in events if event.evidence]
                hits = [*located, *hits_for(library, gist.subjects)]
                return Leads(hits, events, choice=choice_among(library, gist))
        except ModelError as error:
            if self._embedding["embedding_model"] is not None:
                raise
            # Someone offline with only a language model still gets an answer.
            self._failure = f"The video was not searched for the question. {error}"
        return Leads(warnings=[self._failure])

    def view(self, leads: Leads, model: Model, budget: int) -> View:
        if not leads.hits and self._blind is not None:
            return self._blind
        scan, times_s = self._scan, [pick.time_s for pick in self._scan.picks]
        wanted_s = [times_s[max(bisect.bisect(times_s, hit.time_s) - 1, 0)] for hit in leads.hits]
        enlarged_s = {hit.time_s for hit in leads.hits if hit.box and hit.score >= GOOD}
        if len(leads.events) == 1 and (event := leads.events[0].evidence):
            wanted_s[1:1] = self._neighbours(event)  # for "What happens after…", or before
        wanted_s = list(dict.fromkeys(wanted_s))
        frames, footage = fit(
            lambda count: scan.key_frames(count, wanted_s),
            lambda frames: self._pictures.footage(frames, enlarged_s),
            lambda picture: picture.time_s in enlarged_s,
            model,
            budget,
            len(times_s),
            self._options.sampling.max_frames,
        )
        wanted = [frame for frame in frames if frame.time_s in wanted_s]
        view = View(frames, footage, wanted, scan.warnings + scan.left_out(frames))
        self._blind = self._blind if leads.hits else view
        return view

    def speech(self, view: View, leads: Leads) -> list[Line]:
        return speech_lines(self._cues, view.frames, leads.hits)

    def warnings(self) -> list[str]:
        return self._video.warnings

    def _neighbours(self, event: Hit) -> list[float]:
        """The next thing to happen, and the one before."""
        times_s = [pick.time_s for pick in self._scan.picks if pick.story is not None]
        after, before = (bisect.bisect_left(times_s, t) for t in (event.end_s, event.start_s))
        return [*times_s[after : after + 1], *times_s[:before][-1:]]

    @cached_property
    def _library(self) -> Library:
        sampling, options = self._options.sampling, asdict(self._options)
        if sampling.method_name != "uniform" or sampling.fps:  # there, the budget is the scan
            sampling = replace(sampling, max_frames=_MOST_EMBEDDED)
        del options["sampling"]
        options |= asdict(sampling) | self._embedding
        library = library_of(self._video.path, progress=self._progress, **options)
        if self._given_cues is not None:
            library._store.put_speech(library._store.records()[0].id, self._cues)
        return library

    @cached_property
    def _cues(self) -> list[Cue]:
        cues = self._given_cues
        if cues is None and self._options.transcribe:
            self._video.warn(*self._library.videos()[0].warnings)
            return self._library.speech(self._video.path)
        if cues is None:
            cues = subtitles_of(self._video, Sidecars().of(self._video.path))
        return [c for c in cues if c.end_s >= self._scan.start_s and c.start_s < self._scan.end_s]
