"""Asking across a library: the model sees the moments that match, from whichever videos."""

import bisect
import io
import itertools
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TypeVar

from PIL import Image

from longwatch.asking.fitting import fit
from longwatch.asking.gist import Gist
from longwatch.asking.material import Leads, Material, View, choice_among, hits_for
from longwatch.asking.notes import Line, speech_lines
from longwatch.asking.pictures import Pictures
from longwatch.errors import LibraryError
from longwatch.library import GOOD, Event, Hit, Library
from longwatch.library.changes import staleness
from longwatch.library.queries import Name
from longwatch.llm import Footage, Model, TimedImage
from longwatch.progress import Progress
from longwatch.sampling import KeyFrame, SamplingOptions
from longwatch.scanning import open_video
from longwatch.times import format_time

T = TypeVar("T")

_CITED = 3
_LONGEST_NAME = 60


@dataclass(frozen=True, slots=True, kw_only=True)
class LibraryFrame(KeyFrame):
    video: Path


class Archive(Material):
    def __init__(
        self,
        library: Library,
        videos: Sequence[Name],
        max_frames: int | None,
        close_ups: bool,
        progress: Progress,
    ) -> None:
        self._library, self._store, self._videos = library, library._store, videos
        self._max_frames, self._close_ups, self._progress = max_frames, close_ups, progress
        self._pictures: dict[int, Pictures] = {}
        self._refresh()

    def leads(self, gist: Gist, model: Model, budget: int) -> Leads:
        self._progress("Searching", 0, None)
        hits = hits_for(self._library, gist.subjects, videos=self._videos)
        events = self._locate(gist.subjects) if gist.timing else []
        choice = choice_among(self._library, gist, self._videos)
        self._refresh()
        located = [event.evidence for event in events if event.evidence]
        weak = gist.subjects and not any(hit.score >= GOOD for hit in [*located, *hits])
        warnings = ["Nothing in the library matched the question well."] * bool(weak)
        if gist.timing == "order" and len({hit.video for hit in located}) > 1:
            warnings.append("These were found in different videos, so their order is not known.")
        return Leads([*located, *hits], events, warnings, choice)

    def view(self, leads: Leads, model: Model, budget: int) -> View:
        """Other videos would only mislead, so frames that cover are from the best hit's video."""
        around = [self._frames_of(hit) for hit in leads.hits if hit.video in self._records]
        wanted = [frames[0] for frames in around]
        rest = [frame for frames in around for frame in frames[1:]]
        count = min(model.max_pictures, budget // model.tokens_per_picture)
        covered = [wanted[0].video] if wanted else _spread(list(self._records))[:count]
        spread = (_spread(self._key_frames(video))[:count] for video in covered)
        rest += [frame for turn in itertools.zip_longest(*spread) for frame in turn if frame]
        ranked = list(dict.fromkeys([*wanted, *rest]))
        enlarged_s = {hit.time_s for hit in leads.hits if hit.box and hit.score >= GOOD}
        frames, footage = fit(
            lambda count: sorted(ranked[:count], key=lambda frame: (frame.video, frame.time_s)),
            lambda frames: self._footage(frames, enlarged_s),
            lambda picture: picture.time_s in enlarged_s,
            model,
            budget,
            len(ranked),
            self._max_frames,
        )
        shown = dict.fromkeys(frame.video for frame in frames)
        stale = filter(None, (staleness(self._records[video]) for video in shown))
        warnings = [f"{each} The model saw its thumbnails." for each in stale]
        if not wanted and len(shown) < len(self._records):
            warnings.append(
                f"The question names nothing to search for, so the model saw {len(shown)} of the "
                f"{len(self._records)} videos. Say what to look for, or choose with --video."
            )
        return View(list(frames), footage, [each for each in wanted if each in frames], warnings)

    def speech(self, view: View, leads: Leads) -> list[Line]:
        lines = []
        for video, frames in _by_video(view.frames):
            if video not in self._records:  # it has been moved or removed since
                continue
            hits = [hit for hit in leads.hits if hit.video == video]
            cues = self._store.cues(self._records[video].id)
            lines += speech_lines(cues, frames, hits, self.label(video))
        return lines

    def citation(self, view: View, leads: Leads) -> str:
        """A small model cannot be trusted to cite, so the moments that it was shown are named."""
        shown = {video for video, _ in _by_video(view.frames)}
        located = [event.evidence for event in leads.events if event.evidence]
        hits = located or [hit for hit in leads.hits if hit.score >= GOOD]
        places = dict.fromkeys(
            f"{self.label(hit.video)} at {format_time(hit.start_s)}"
            for hit in hits
            if hit.video in shown
        )
        return f" [{'; '.join(list(places)[:_CITED])}]" if places else ""

    def label(self, video: Path) -> str:
        """The shortest end of its path that no other video has."""
        others = [each.parts for each in self._records if each.name == video.name and each != video]
        ends = (video.parts[-count:] for count in range(1, len(video.parts) + 1))
        end = next(each for each in ends if all(o[-len(each) :] != each for o in others))
        return " ".join("/".join(end).encode(errors="replace").decode().split())[-_LONGEST_NAME:]

    def _locate(self, subjects: Sequence[str]) -> list[Event]:
        """In one video if that has them all; otherwise each where it is best."""
        best = (hits_for(self._library, [subject], self._videos)[:1] for subject in subjects)
        videos = dict.fromkeys(hit.video for hits in best for hit in hits)
        orders = [self._library.order(video, subjects).events for video in videos]
        if whole := [events for events in orders if all(event.evidence for event in events)]:
            return max(whole, key=lambda events: min(event.score for event in events))
        ranked = sorted(itertools.chain(*orders), key=lambda e: (bool(e.evidence), e.score))
        return list({event.text: event for event in ranked}.values())

    def _refresh(self) -> None:
        finder = self._library._finder
        records = finder.named(self._videos) if self._videos else self._store.records()
        if not records:
            raise LibraryError(f"{self._store.path} has no videos. Add some: `longwatch index`.")
        self._records = {record.video: record for record in records}
        self.duration_s = round(sum(record.duration_s for record in records), 6)

    def _key_frames(self, video: Path) -> list[LibraryFrame]:
        frames = self._store.key_frames(self._records[video].id)
        return [LibraryFrame(**asdict(frame), video=video) for frame in frames]

    def _frames_of(self, hit: Hit) -> list[LibraryFrame]:
        """Its best, its first and its last."""
        frames = self._key_frames(hit.video)
        times_s = [frame.time_s for frame in frames]
        best, last = (max(bisect.bisect(times_s, t) - 1, 0) for t in (hit.time_s, hit.end_s - 1e-3))
        first = min(bisect.bisect_left(times_s, hit.start_s), best)
        return [frames[best], frames[first], frames[last]]

    def _footage(self, frames: Sequence[LibraryFrame], enlarged_s: set[float]) -> Footage:
        pictures, end_s = [], 0.0
        for video, own in _by_video(frames):
            record = self._records[video]
            options = SamplingOptions(**record.seeing.sampling)
            end_s = max(end_s, options.start_s + record.duration_s)
            if staleness(record):
                jpegs = (self._store.thumbnail(record.id, frame.time_s) for frame in own)
                views: Sequence[TimedImage] = [
                    TimedImage(frame.time_s, Image.open(io.BytesIO(jpeg)), box=frame.box)
                    for frame, jpeg in zip(own, jpegs, strict=True)
                ]
            else:
                if record.id not in self._pictures:
                    source = open_video(video, options)
                    self._pictures[record.id] = Pictures(source, 0, self._close_ups, self._progress)
                views = self._pictures[record.id].footage(own, enlarged_s).pictures
            pictures += [replace(view, video=self.label(video)) for view in views]
        return Footage(pictures, end_s)


def _by_video(frames: Sequence[KeyFrame]) -> list[tuple[Path, list[LibraryFrame]]]:
    own = [frame for frame in frames if isinstance(frame, LibraryFrame)]
    return [(video, list(each)) for video, each in itertools.groupby(own, lambda f: f.video)]


def _spread(items: list[T]) -> list[T]:
    """In an order of which every beginning is about evenly spaced."""
    turns = sorted(range(len(items)), key=lambda index: f"{index:032b}"[::-1])
    return [items[index] for index in turns]
