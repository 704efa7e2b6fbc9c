"""Asking across a library: the model sees the moments that match, from whichever videos."""

import bisect
import io
import itertools
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from PIL import Image

from longwatch.asking.budget import fit
from longwatch.asking.evidence import Candidates, EvidenceSource, Selection, choice_among, hits_for
from longwatch.asking.notes import Line, speech_lines
from longwatch.asking.options import AskKeywords
from longwatch.asking.pictures import Pictures
from longwatch.asking.plan import QuestionPlan
from longwatch.errors import LibraryError
from longwatch.library import GOOD, Event, Hit, Library
from longwatch.llm import Footage, Model, TimedImage
from longwatch.progress import Progress
from longwatch.sampling import KeyFrame, SamplingOptions
from longwatch.scanning import open_video
from longwatch.times import format_time

T = TypeVar("T")

_CITED = 3
_LONGEST_NAME = 60


class LibrarySource(EvidenceSource):
    def __init__(
        self, library: Library, warnings: list[str], options: AskKeywords, progress: Progress
    ) -> None:
        self._library, self._warnings, self._progress = library, warnings, progress
        self._videos, self._options = options.get("videos", ()), options
        self._pictures: dict[tuple[Path, int], Pictures] = {}  # by file and modification time
        self._refresh()

    def retrieve(self, plan: QuestionPlan, model: Model, budget: int) -> Candidates:
        self._progress("Searching", 0, None)
        hits = hits_for(self._library, plan.subjects, videos=self._videos)
        events = self._locate(plan.subjects) if plan.timing else []
        choice = choice_among(self._library, plan, self._videos)
        self._refresh()
        located = [event.evidence for event in events if event.evidence]
        weak = plan.subjects and not any(hit.score >= GOOD for hit in [*located, *hits])
        warnings = ["Nothing in the library matched the question well."] if weak else []
        if plan.timing == "order" and len({hit.video for hit in located}) > 1:
            warnings.append("These were found in different videos, so their order is not known.")
        return Candidates([*located, *hits], events, warnings, choice)

    def select(self, found: Candidates, model: Model, budget: int) -> Selection:
        """Other videos would only mislead, so the other frames come from the best hit's video."""
        around = [self._frames_of(hit) for hit in found.hits if hit.video in self._entries]
        wanted = [frames[0] for frames in around]
        rest = [frame for frames in around for frame in frames[1:]]
        count = min(model.max_pictures, budget // model.tokens_per_picture)
        best = wanted[0].video if wanted else None
        covered = [best] if best else _spread(list(self._entries))[:count]
        spread = (_spread(self._library.key_frames(video))[:count] for video in covered)
        rest += [frame for turn in itertools.zip_longest(*spread) for frame in turn if frame]
        ranked = list(dict.fromkeys([*wanted, *rest]))
        enlarged_s = {hit.time_s for hit in found.hits if hit.box and hit.score >= GOOD}
        frames, footage = fit(
            lambda count: sorted(ranked[:count], key=lambda frame: (frame.video, frame.time_s)),
            lambda frames: self._footage(frames, enlarged_s),
            lambda picture: picture.time_s in enlarged_s,
            model,
            budget,
            len(ranked),
            self._options.get("max_frames"),
        )
        shown = [video for video, _ in _by_video(frames)]
        stale = filter(None, (self._entries[video].problem for video in shown))
        warnings = [f"{each} The model saw its thumbnails." for each in stale]
        if not wanted and len(shown) < len(self._entries):
            warnings.append(
                f"The question names nothing to search for, so the model saw {len(shown)} of the "
                f"{len(self._entries)} videos. Say what to look for, or choose with --video."
            )
        return Selection(
            list(frames), footage, [each for each in wanted if each in frames], warnings
        )

    def speech(self, shown: Selection, found: Candidates) -> list[Line]:
        lines = []
        for video, frames in _by_video(shown.frames):
            if video not in self._entries:  # it has been moved or removed since
                continue
            hits = [hit for hit in found.hits if hit.video == video]
            cues = self._library.speech(video)
            lines += speech_lines(cues, frames, hits, self.label(video))
        return lines

    def citation(self, shown: Selection, found: Candidates) -> str:
        """A small model cannot be trusted to cite, so the moments that it was shown are named."""
        videos = {frame.video for frame in shown.frames}
        located = [event.evidence for event in found.events if event.evidence]
        hits = located or [hit for hit in found.hits if hit.score >= GOOD]
        cited = (hit for hit in hits if hit.video in videos)
        places = dict.fromkeys(f"{self.label(h.video)} at {format_time(h.start_s)}" for h in cited)
        return f" [{'; '.join(list(places)[:_CITED])}]" if places else ""

    def warnings(self) -> list[str]:
        return self._warnings

    def label(self, video: Path) -> str:
        """The shortest end of its path that no other video has."""
        others = [each.parts for each in self._entries if each.name == video.name and each != video]
        ends = (video.parts[-count:] for count in range(1, len(video.parts) + 1))
        end = next(each for each in ends if all(o[-len(each) :] != each for o in others))
        return " ".join("/".join(end).encode(errors="replace").decode().split())[-_LONGEST_NAME:]

    def _locate(self, subjects: Sequence[str]) -> list[Event]:
        """The events in one video if one has them all, and otherwise each where it scores best."""
        best = (hits_for(self._library, [subject], self._videos)[:1] for subject in subjects)
        videos = dict.fromkeys(hit.video for hits in best for hit in hits)
        orders = [self._library.order(video, subjects).events for video in videos]
        if whole := [events for events in orders if all(event.evidence for event in events)]:
            return max(whole, key=lambda events: min(event.score for event in events))
        ranked = sorted(itertools.chain(*orders), key=lambda e: (bool(e.evidence), e.score))
        return list({event.text: event for event in ranked}.values())

    def _refresh(self) -> None:
        if not (entries := self._library.videos(self._videos)):
            raise LibraryError(f"{self._library.path} has no videos. Add some: `longwatch index`.")
        self._entries = {entry.video: entry for entry in entries}
        self.duration_s = round(sum(entry.duration_s for entry in entries), 6)

    def _frames_of(self, hit: Hit) -> list[KeyFrame]:
        """The hit's best key frame, its first and its last."""
        frames = self._library.key_frames(hit.video)
        times_s = [frame.time_s for frame in frames]
        best, last = (max(bisect.bisect(times_s, t) - 1, 0) for t in (hit.time_s, hit.end_s - 1e-3))
        first = min(bisect.bisect_left(times_s, hit.start_s), best)
        return [frames[best], frames[first], frames[last]]

    def _footage(self, frames: Sequence[KeyFrame], enlarged_s: set[float]) -> Footage:
        pictures, end_s = [], 0.0
        for video, own in _by_video(frames):
            entry = self._entries[video]
            options = SamplingOptions(**entry.sampling)
            end_s = max(end_s, options.start_s + entry.duration_s)
            if entry.problem:
                jpegs = (self._library.thumbnail(video, frame.time_s) for frame in own)
                views: Sequence[TimedImage] = [
                    TimedImage(frame.time_s, Image.open(io.BytesIO(jpeg)), box=frame.box)
                    for frame, jpeg in zip(own, jpegs, strict=True)
                ]
            else:
                if (key := (video, video.stat().st_mtime_ns)) not in self._pictures:
                    source, close_ups = (
                        open_video(video, options),
                        self._options.get("close_ups", True),
                    )
                    self._pictures[key] = Pictures(source, 0, close_ups, self._progress)
                views = self._pictures[key].footage(own, enlarged_s).pictures
            pictures += [replace(shown, video=self.label(video)) for shown in views]
        return Footage(pictures, end_s)


def _by_video(frames: Sequence[KeyFrame]) -> list[tuple[Path, list[KeyFrame]]]:
    groups = itertools.groupby(frames, lambda frame: frame.video)
    return [(video, list(own)) for video, own in groups if video]


def _spread(items: list[T]) -> list[T]:
    """The items in bit-reversed order, so that the first few are always about evenly spaced."""
    turns = sorted(range(len(items)), key=lambda index: f"{index:032b}"[::-1])
    return [items[index] for index in turns]
