"""The table of sightings: a library's tracks, key frames, lines and screens, all unverified."""

import io
import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np
from PIL import Image, ImageChops

from longwatch.asking.finding import Sighting
from longwatch.asking.plan import Plan
from longwatch.asking.views import View
from longwatch.common.files import Paths
from longwatch.common.times import Interval
from longwatch.errors import LibraryError
from longwatch.library import GOOD, Entry, Hit, Hits, Library
from longwatch.library.results import hit_of
from longwatch.library.search.options import MAX_QUERY_CHARS
from longwatch.library.zones import for_camera
from longwatch.options import FilterKeywords, SearchKeywords
from longwatch.sampling import KeyFrame
from longwatch.text.screen import ScreenText
from longwatch.tracking import Track
from longwatch.tracking.zones import Zone
from longwatch.video.recordings import RecordingFilter

_MOST_HITS = 64
_VIEW_S = 1.0  # views that are nearer in time show much the same
_CHANGED, _NEW_SLIDE = 24, 0.12  # grey levels, and the share of pixels that change by so many


class Retriever:
    """Looks in the part of each video that a plan asks about, and never beyond `allowed`."""

    trusts_tracks = False  # a person or a car that has no track is not looked for in the frames

    def __init__(
        self,
        library: Library,
        videos: Paths,
        plan: Plan,
        allowed: RecordingFilter | None = None,
        zones: Sequence[Zone] = (),
        need: Callable[[Literal["views", "frames"]], None] | None = None,
    ) -> None:
        """`need` adds embeddings to `library`, which a plan about labels and paths never does."""
        self._need = need or (lambda part: None)
        self._zones = zones  # besides the library's own
        self._library, self._videos, self._allowed = library, videos, allowed or plan.filter
        wanted = self._allowed.and_also(plan.filter)
        self.plan = plan = replace(
            plan, since=wanted.since, until=wanted.until, cameras=list(wanted.cameras)
        )
        self._chosen = FilterKeywords(since=plan.since, until=plan.until, camera=plan.cameras)
        self.entries = {entry.video: entry for entry in library.videos(videos, **self._chosen)}
        if not self.entries:
            raise LibraryError(f"{library.path} has no videos. Add some: `longwatch index`.")

    def of(self, plan: Plan) -> "Retriever":
        return Retriever(self._library, self._videos, plan, self._allowed, self._zones, self._need)

    def sighting(
        self, row: Track | Hit, probability: float = 1.0, at: float | None = None
    ) -> Sighting:
        """With `at`, a hit is seen in another of its frames."""
        if isinstance(row, Track):
            assert row.video is not None
            score = 1.0 if row.score is None else row.score
            hit = Hit(row.video, row.best_s, *row.interval, score, "picture", box=row.box)
            part = self._period(row.video).within(row.interval)
            if part.start_s < part.end_s and not part.start_s <= row.best_s <= part.end_s:
                hit = replace(hit, time_s=sum(part) / 2, box=row.box_at(sum(part) / 2))
        else:
            hit = row if at is None else replace(row, time_s=at, box=None)
        track = row if isinstance(row, Track) else None
        return Sighting(
            hit, track, probability, hit.start_s, self._entry(hit.video).recording.origin_s
        )

    def whole(self, video: Path) -> Sighting:
        window = self.window(video)
        return self.sighting(Hit(video, window.start_s, *window, 1.0, "picture"))

    def views(self, sighting: Sighting, most: int) -> list[View]:
        """Evenly spread over as much of it as the plan asks about."""
        part = sighting.hit.interval.within(self.asked(sighting.hit.video))
        count = min(max(round((part.end_s - part.start_s) / _VIEW_S), 1), most)
        middles_s = np.linspace(*part, 2 * count + 1)[1::2].round(2).tolist()
        return [self.view_at(sighting, time_s) for time_s in middles_s]

    def view_at(self, sighting: Sighting, time_s: float) -> View:
        track = sighting.track
        return View(sighting.hit.video, time_s, track.box_at(time_s) if track else None, track)

    def frame_of(self, sighting: Sighting) -> View:
        """The whole key frame nearest to its best moment, since other sightings may share it."""
        hit = sighting.hit
        part = hit.interval.within(self.asked(hit.video))
        times_s = (frame.time_s for frame in self._searchable().key_frames(hit.video))
        inside_s = [time_s for time_s in times_s if part.start_s <= time_s < part.end_s]
        middle_s = sum(part) / 2 if part.start_s < part.end_s else hit.time_s
        return View(hit.video, min(inside_s, key=lambda t: abs(t - hit.time_s), default=middle_s))

    def _searchable(self) -> Library:
        self._need("frames")
        return self._library

    def _entry(self, video: Path) -> Entry:
        """A track that crosses a join may belong to a file from just outside the period."""
        if video not in self.entries:
            (self.entries[video],) = self._library.videos([video])
        return self.entries[video]

    def extent(self, video: Path) -> Interval:
        """The part of the video that is indexed."""
        return self._entry(video).recording.extent

    def window(self, video: Path) -> Interval:
        whole = self.extent(video)
        period = self.plan.filter.window(self.entries[video].recording) or Interval(0, 0)
        return whole.within(period).within(self.plan.window(whole.end_s))

    def asked(self, video: Path) -> Interval:
        """As `window`, but it reaches into the camera's other files, as a track may."""
        period = self._period(video)
        return (
            period.within(self.plan.window(self.extent(video).end_s))
            if self.plan.has_part
            else period
        )

    def _period(self, video: Path) -> Interval:
        wanted, origin_s = self.plan.filter, self._entry(video).recording.origin_s
        if not wanted.has_period or math.isinf(origin_s):
            return Interval(-math.inf, math.inf)
        start_s, end_s = wanted.period
        return Interval(start_s - origin_s, end_s - origin_s)

    @property
    def untracked(self) -> int:
        """How many of the videos were indexed without tracks."""
        return sum(entry.tracks is None for entry in self.entries.values())

    def events(self, name: str) -> list[Hit]:
        found = ((video, e) for video in [*self.entries] for e in self._library.events(video))
        return [
            hit_of(video, e)
            for video, e in found
            if e.name == name and self.is_inside(video, Interval(e.start_s, e.end_s))
        ]

    def recalls(self, name: str) -> list[float]:
        """For each video, the share of such events that were found: 0 if none was looked for."""
        return [entry.taught.get(name, 0.0) for entry in self.entries.values()]

    def tracks(self, what: str | None = None, still: bool = False) -> list[Track]:
        """With `what`, each has a `score` for that text."""
        if what := what and what[:MAX_QUERY_CHARS]:
            self._need("views")
        tracks = self._library.tracks(
            self._videos, what, still=still, zones=self._zones, **self._chosen
        )
        for video in {track.video for track in tracks if track.video}:
            self._entry(video)
        if not self.plan.has_part:
            return tracks
        return [t for t in tracks if t.video and self.is_inside(t.video, t.interval)]

    def hits(self, text: str) -> list[Hit]:
        """The stretches of picture, best first. If the best is good, its first showing is next."""
        hits = self.search(text, "picture", _MOST_HITS)
        if hits and hits[0].score >= GOOD and not self.plan.has_window:
            first = (
                self._searchable().order(hits[0].video, [text[:MAX_QUERY_CHARS]]).events[0].evidence
            )
            others = (hit for hit in hits if hit.video == hits[0].video)
            is_new = first and all(first.interval.gap_s(hit.interval) >= 0 for hit in others)
            hits[1:1] = [first] if first and is_new and first.source == "picture" else []
        scenes = self.scenes(videos=list({hit.video for hit in hits})) if hits else []
        return [_within(hit, scenes) for hit in hits]

    def best(self, text: str) -> Hit | None:
        return next(iter(self.search(text)), None)

    def first_showings(self, texts: Sequence[str]) -> list[Hit]:
        """Where each begins, in the video that shows the first best. At a push, its best hit."""
        bests = [hit for text in texts if (hit := self.best(text))]
        if len(bests) < len(texts):
            return []
        texts = [text[:MAX_QUERY_CHARS] for text in texts]
        firsts = {
            e.text: e.evidence for e in self._searchable().order(bests[0].video, texts).events
        }
        return [firsts[text] or best for text, best in zip(texts, bests, strict=True)]

    def lines(self) -> list[Hit]:
        """All that is said."""
        cues = ((video, cue) for video in self.entries for cue in self._library.speech(video))
        lines = (Hit(v, c.start_s, c.start_s, c.end_s, 1.0, "speech", c.text) for v, c in cues)
        return [line for line in lines if self.is_inside(line.video, line.interval)]

    def passages(self, video: Path, source: str) -> tuple[list[Hit], np.ndarray]:
        """A video's sentences of `speech` or lines of `text`, and their embeddings."""
        passages, vectors = self._library.passages(video, source)
        lines = [Hit(video, *each[:3], 1.0, source, each.text) for each in passages]
        part = self.asked(video) if self.plan.has_window else Interval(-math.inf)
        inside = [n for n, line in enumerate(lines) if part.gap_s(line.interval) <= 0]
        return [lines[n] for n in inside], vectors[inside]

    def streams(self, video: Path) -> int:
        """How many sets of subtitles it has."""
        return len(self._library.subtitles(video))

    def screens(self) -> list[tuple[Path, ScreenText]]:
        """All the text that has been read on the screen."""
        videos = (video for video, entry in self.entries.items() if entry.screens)
        found = ((video, screen) for video in videos for screen in self._library.screens(video))
        return [(v, s) for v, s in found if self.is_inside(v, Interval(s.start_s, s.end_s))]

    def moments(self, video: Path, count: int, within: Interval | None = None) -> list[Hit]:
        """Up to `count` whole frames, spread over the key frames, from the first to the last."""
        part = within or self.window(video)
        if part.end_s <= part.start_s:
            return []
        inside = (f.time_s for f in self._searchable().key_frames(video))
        times_s = [t for t in inside if part.start_s <= t < part.end_s] or [sum(part) / 2]
        steps = range(min(count, len(times_s)))
        times_s = [times_s[round(n * (len(times_s) - 1) / max(len(steps) - 1, 1))] for n in steps]
        edges = itertools.pairwise([part.start_s, *times_s[1:], part.end_s])
        return [
            Hit(video, t, *ends, 0.0, "picture") for t, ends in zip(times_s, edges, strict=True)
        ]

    def scenes(self, slides: bool = False, videos: Sequence[Path] = ()) -> list[Hit]:
        """The stretches between cuts, each at its middle key frame. A new slide may be no cut."""
        scenes = []
        for video in videos or self.entries:
            groups: list[list[KeyFrame]] = []
            for frame in self._searchable().key_frames(video):
                is_new = not groups or frame.reason == "cut"
                if is_new or (slides and self._differ(video, groups[-1][-1], frame)):
                    groups.append([])
                groups[-1].append(frame)
            whole = self.extent(video)
            starts_s = [whole.start_s, *(group[0].time_s for group in groups[1:]), whole.end_s]
            for group, ends in zip(groups, itertools.pairwise(starts_s), strict=True):
                scenes.append(Hit(video, group[len(group) // 2].time_s, *ends, 1.0, "picture"))
        return [scene for scene in scenes if self.is_inside(scene.video, scene.interval)]

    def zone(self, video: Path, name: str) -> Zone | None:
        own = for_camera([*self._library.zones, *self._zones], self._entry(video).recording)
        return next((each for each in own if each.name.lower() == name.lower()), None)

    def looks_of(self, tracks: Sequence[Track]) -> list[np.ndarray]:
        """What `tracking.likeness` compares."""
        self._need("views")
        return self._library.views(tracks)

    def is_steady(self, track: Track) -> bool:
        """Its video has no cuts, and its camera stays put."""
        assert track.video is not None
        return not self._entry(track.video).track_warnings

    def search(self, text: str, source: str | None = None, top: int = 10) -> list[Hit]:
        """Best first, however weak."""
        text, wanted = text[:MAX_QUERY_CHARS], SearchKeywords(source=source, top=top)
        if not self.plan.has_part:
            return _found(
                self._searchable().search(text, **wanted | {"videos": self._videos} | self._chosen)
            )
        by_window: dict[Interval, list[Path]] = {}
        for video in self.entries:
            by_window.setdefault(self.window(video), []).append(video)
        hits = []
        for (start, end), own in by_window.items():
            if start < end:
                part = self._searchable().search(
                    text, **wanted | {"videos": own, "start": start, "end": end}
                )
                hits += [
                    replace(hit, box=None) if hit.time_s == start else hit for hit in _found(part)
                ]
        return sorted(hits, key=lambda hit: -hit.score)

    def _differ(self, video: Path, *frames: KeyFrame) -> bool:
        jpegs = (self._searchable().thumbnail(video, frame.time_s) for frame in frames)
        one, other = (Image.open(io.BytesIO(jpeg)).convert("L").resize((64, 36)) for jpeg in jpegs)
        return bool((np.asarray(ImageChops.difference(one, other)) > _CHANGED).mean() > _NEW_SLIDE)

    def is_inside(self, video: Path, interval: Interval) -> bool:
        entry = self.entries.get(video)
        if entry is None or not self.plan.filter.has_camera(entry.recording):
            return False
        return not self.plan.has_window or self.asked(video).gap_s(interval) < 0


def _found(result: Hits) -> list[Hit]:
    return [*result.hits, *result.nearest]


def _within(hit: Hit, scenes: list[Hit]) -> Hit:
    """What is verified in one frame says nothing of the far side of a cut."""
    for scene in scenes:
        if scene.video == hit.video and scene.start_s <= hit.time_s < scene.end_s:
            return replace(
                hit, start_s=max(hit.start_s, scene.start_s), end_s=min(hit.end_s, scene.end_s)
            )
    return hit
