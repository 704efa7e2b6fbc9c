"""The videos that questions are about, and which of their frames and words a model is shown."""

import bisect
import io
import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, TypeVar

from PIL import Image

from longwatch.asking.budget import fit, fit_hits
from longwatch.asking.notes import Line, screen_lines, speech_lines
from longwatch.asking.pictures import Pictures
from longwatch.common.cue import Cue
from longwatch.common.progress import Progress
from longwatch.common.text import valid_text
from longwatch.common.times import Interval, format_time
from longwatch.errors import LibraryError
from longwatch.library import GOOD, Entry, Hit, Library
from longwatch.library.source import CachedSource, Source
from longwatch.library.zones import named
from longwatch.llm import Footage, Model, TimedImage
from longwatch.options import AskKeywords
from longwatch.sampling import KeyFrame, SamplingOptions
from longwatch.sampling.budget import time_alike
from longwatch.scanning import Scan, open_video
from longwatch.text.screen import ScreenText
from longwatch.tracking.zones import given_zones
from longwatch.video.recordings import Recording, RecordingFilter

Timed = TypeVar("Timed", Cue, ScreenText)

_CITED = 3
_LONGEST_NAME = 60


@dataclass(frozen=True)
class Selection:
    """What a model is shown. `wanted` are the frames that are there because of the question."""

    frames: list[KeyFrame]
    footage: Footage
    wanted: list[KeyFrame]
    warnings: list[str]

    @property
    def covers_one_video(self) -> bool:
        is_of_hits = any(frame.reason == "evidence" for frame in self.frames)
        return len(_by_video(self.frames)) == 1 and not is_of_hits

    def serves(self, other: "Selection", exactly: bool) -> bool:
        """Whether a model that has seen this need not be shown `other`."""
        if exactly:
            return list(self.footage.pictures) == list(other.footage.pictures)
        own = {(frame.video, frame.time_s) for frame in self.frames}
        return all((frame.video, frame.time_s) in own for frame in other.wanted or other.frames)


class Evidence:
    """Files are only scanned at first. The rest is read when a question needs it.

    Attributes:
        videos: the names of those in the library that questions are about, or none for all.
        allowed: the period and the cameras. A model is shown and told nothing of the rest.
    """

    def __init__(self, source: Source, options: AskKeywords, progress: Progress) -> None:
        self._source, self._options, self._progress = source, options, progress
        self.videos, self.is_one_file = options.get("videos", ()), source.is_one_file
        self.can_transcribe = isinstance(source, CachedSource)
        self._pictures: dict[tuple[Path, int], Pictures] = {}  # by file and modification time
        self._entries: dict[Path, Entry] = {}
        self._scans: dict[Path, Scan] = {}
        self.allowed = RecordingFilter()
        self.refresh()
        self.zones, names = given_zones(options.get("zone"))
        for name in names:
            named([*source.library.zones, *self.zones], name)

    def refresh(self) -> bool:
        """Take in what has changed since the last question, and say whether anything has."""
        self._source.expire()
        self._source.need("scan")
        library, before = self._source.library, [*map(_identity, self._entries.values())]
        if not (entries := library.videos(self.videos)):
            raise LibraryError(f"{library.path} has no videos. Add some: `longwatch index`.")
        self._entries = {entry.video: entry for entry in entries}
        self.duration_s = round(sum(entry.duration_s for entry in entries), 6)
        self._scans.clear()
        return [*map(_identity, entries)] != before

    def state(self) -> object:
        """It is equal for as long as the same frames would be selected."""
        return self.allowed, [*map(_identity, self._entries.values())]

    def scanned(self) -> Library:
        return self._source.library

    def taught(self) -> set[str]:
        return self._source.taught()

    def tracked(self) -> Library:
        return self._source.tracked()

    def beginnings(self, least_s: float) -> Iterator[Library]:
        return self._source.beginnings(least_s, self._progress)

    def need(self, part: Literal["views", "frames"]) -> None:
        if part == "frames":
            self._source.searchable()
        self._source.need("tracks", "views")

    def searchable(self) -> Library:
        return self._source.searchable()

    def with_words(self, transcribe: bool) -> Library:
        """With what is said and written. It is transcribed now if it has to be, and may be."""
        return self._source.with_words(transcribe)

    @property
    def recordings(self) -> list[Recording]:
        return [entry.recording for entry in self._entries.values()]

    @property
    def has_text(self) -> bool:
        if self.can_transcribe:
            return bool(self._options.get("read_text"))
        return any(entry.screens is not None for entry in self._entries.values())

    def fits(self, model: Model, budget: int) -> bool:
        """Whether a model can be given all of it, so that there is no need to search."""
        if len(videos := self._allowed_videos()) != 1:
            return False
        (video,) = videos
        is_crowded = len(self.select([], model, budget).frames) < len(self._scan(video).picks)
        said = sum(len(cue.text) for cue in self._speech_of(video))
        return not is_crowded and said <= speech_allowance(model)

    def select(self, hits: Sequence[Hit], model: Model, budget: int) -> Selection:
        """The frames of `hits`, most wanted first, and then others that cover the rest.

        Other videos would only mislead, so those others come from the best hit's video.
        """
        videos = self._allowed_videos()
        wanted = [*dict.fromkeys(self._frame_of(hit) for hit in hits if hit.video in videos)]
        covered = [wanted[0][0]] if wanted else _spread(videos)[: model.max_pictures]
        elsewhere = [each for each in wanted if each[0] not in covered]
        enlarged_s = {hit.time_s for hit in hits if hit.box and hit.score >= GOOD}
        frames, footage = fit(
            lambda count: self._choose(count, wanted, covered),
            lambda frames: self._footage(frames, enlarged_s),
            lambda picture: picture.time_s in enlarged_s,
            model,
            budget,
            len(elsewhere) + sum(len(self._scan(video).picks) for video in covered),
            self._options.get("max_frames"),
        )
        shown, warnings = _by_video(frames), self._stale(frames)
        if len(shown) == 1:
            scan = self._scan(*shown)
            lengths_s = time_alike(scan.picks, scan.end_s, frames)
            pictures = [replace(each, lasts_s=lengths_s[each.time_s]) for each in footage.pictures]
            footage = replace(footage, pictures=pictures)
        if len(videos) == 1:
            warnings += self._scan(covered[0]).left_out(frames)
        elif not wanted and len(shown) < len(videos):
            warnings.append(
                f"The question names nothing to search for, so the model saw {len(shown)} of the "
                f"{len(videos)} videos. Say what to look for, or choose with --video."
            )
        asked_for = [each for each in frames if (each.video, each.time_s) in wanted]
        return Selection(frames, footage, asked_for, warnings)

    def focus(self, hits: Sequence[Hit], model: Model, budget: int) -> Selection:
        """Only the best frame of each hit, with a close-up of its box if that is small."""
        most = self._options.get("max_frames")
        frames, footage = fit_hits(hits, self._footage, model, budget, most)
        return Selection(frames, footage, frames, self._stale(frames))

    def speech(self, shown: Selection, hits: Sequence[Hit]) -> list[Line]:
        lines = []
        for video, frames in _by_video(shown.frames).items():
            if video in self._entries:  # or it has been moved or removed since
                own, name = [hit for hit in hits if hit.video == video], self.label(video)
                lines += speech_lines(self._speech_of(video), frames, own, name)
                if self.has_text:
                    self._source.need("text")
                    lines += screen_lines(
                        self._inside(video, self._source.library.screens(video)), frames, own, name
                    )
        return lines

    def citation(self, hits: Sequence[Hit]) -> str:
        """A small model cannot be trusted to cite, so the moments that it was shown are named."""
        cited = (hit for hit in hits if hit.score >= GOOD and self.label(hit.video))
        places = dict.fromkeys(f"{self.label(h.video)} at {format_time(h.start_s)}" for h in cited)
        return f" [{'; '.join(list(places)[:_CITED])}]" if places else ""

    def warnings(self) -> list[str]:
        return self._source.warnings()

    def unreadable(self) -> int:
        return self._source.unreadable()

    def label(self, video: Path) -> str:
        """The shortest end of its path that no other video has; or none, if it was asked about."""
        if self.is_one_file or (len(self._entries) == 1 and self.videos):
            return ""
        others = [each.parts for each in self._entries if each.name == video.name and each != video]
        ends = (video.parts[-count:] for count in range(1, len(video.parts) + 1))
        end = next(each for each in ends if all(o[-len(each) :] != each for o in others))
        return " ".join(valid_text("/".join(end)).split())[-_LONGEST_NAME:]

    def _scan(self, video: Path) -> Scan:
        """Of a file that is gone, only the frames that have thumbnails can be shown."""
        if video not in self._scans:
            library, entry = self._source.library, self._entries[video]
            if entry.problem:
                self._scans[video] = Scan.of(library.key_frames(video), entry.recording.extent)
            else:
                self._scans[video] = library.scan(video)
        scan, window = self._scans[video], self.allowed.window(self._entries[video].recording)
        if window is None or window == Interval():
            return scan
        return scan.part(*window.within(Interval(scan.start_s, scan.end_s)))

    def _allowed_videos(self) -> list[Path]:
        return [each.video for each in self.recordings if self.allowed.window(each)]

    def _inside(self, video: Path, timed: Sequence[Timed]) -> list[Timed]:
        window = self.allowed.window(self._entries[video].recording)
        return [t for t in timed if window and window.gap_s(Interval(t.start_s, t.end_s)) <= 0]

    def _speech_of(self, video: Path) -> list[Cue]:
        if not self._options.get("speech", True):
            return []
        self._source.need("speech")
        return self._inside(video, self._source.library.speech(video))

    def _frame_of(self, hit: Hit) -> tuple[Path, float]:
        picks = self._scan(hit.video).picks
        standing = bisect.bisect(picks, hit.time_s, key=lambda pick: pick.time_s) - 1
        return hit.video, picks[max(standing, 0)].time_s

    def _choose(
        self, count: int, wanted: list[tuple[Path, float]], covered: list[Path]
    ) -> list[KeyFrame]:
        """Each video's own budget chooses its frames. What one cannot use goes to the next."""
        wanted_s = defaultdict(list)
        for video, time_s in wanted[:count]:
            wanted_s[video].append(time_s)
        frames = []
        for video in wanted_s.keys() - set(covered):
            every = self._scan(video).key_frames(None)
            frames += [replace(f, video=video) for f in every if f.time_s in wanted_s[video]]
        shortest_first = sorted(covered[:count], key=lambda video: len(self._scan(video).picks))
        for done, video in enumerate(shortest_first):
            share = (count - len(frames)) // (len(shortest_first) - done)
            own = self._scan(video).key_frames(share, wanted_s[video])
            frames += [replace(each, video=video) for each in own]
        return sorted(frames, key=lambda frame: (frame.video, frame.time_s))

    def _stale(self, frames: Sequence[KeyFrame]) -> list[str]:
        problems = filter(None, (self._entries[video].problem for video in _by_video(frames)))
        return [f"{each} The model saw its thumbnails." for each in problems]

    def _footage(self, frames: Sequence[KeyFrame], enlarged_s: set[float]) -> Footage:
        pictures, end_s = [], 0.0
        for video, own in _by_video(frames).items():
            end_s = max(end_s, self._entries[video].recording.extent.end_s)
            views = self._views(self._entries[video], own, enlarged_s)
            label = self.label(video) or None
            pictures += [replace(each, video=label) for each in views]
        return Footage(pictures, end_s)

    def _views(
        self, entry: Entry, frames: Sequence[KeyFrame], enlarged_s: set[float]
    ) -> Sequence[TimedImage]:
        if entry.problem:
            jpegs = (self._source.library.thumbnail(entry.video, f.time_s) for f in frames)
            images = (Image.open(io.BytesIO(jpeg)) for jpeg in jpegs)
            return [TimedImage(f.time_s, i, box=f.box) for f, i in zip(frames, images, strict=True)]
        if (key := (entry.video, entry.video.stat().st_mtime_ns)) not in self._pictures:
            video = open_video(entry.video, SamplingOptions(**entry.sampling))
            close_ups = self._options.get("close_ups", True)
            self._pictures[key] = Pictures(video, 0, close_ups, self._progress)
        return self._pictures[key].footage(frames, enlarged_s).pictures


def _identity(entry: Entry) -> tuple[object, ...]:
    """What stays the same while more of a video is read."""
    return entry.recording, entry.problem, entry.digest


def _by_video(frames: Sequence[KeyFrame]) -> dict[Path, list[KeyFrame]]:
    groups = itertools.groupby(frames, lambda frame: frame.video)
    return {video: list(own) for video, own in groups if video}


def _spread(videos: list[Path]) -> list[Path]:
    """In bit-reversed order, so that the first few are always about evenly spaced."""
    turns = sorted(range(len(videos)), key=lambda index: f"{index:032b}"[::-1])
    return [videos[index] for index in turns]


def speech_allowance(model: Model) -> int:
    """In characters: about a third as many tokens as the device's usual pictures take."""
    return model.default_pictures * model.tokens_per_picture * 3 // 2
