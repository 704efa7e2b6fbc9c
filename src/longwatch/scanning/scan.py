"""One pass over a video, for its key frames and its tracks.

A budget comes afterwards, so one scan serves every budget.
"""

import bisect
import copy
import itertools
import json
import math
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace

import numpy as np

from longwatch.common.cache import Cache
from longwatch.common.files import AnyPath
from longwatch.common.progress import Progress, silent
from longwatch.common.times import Interval
from longwatch.errors import OptionError
from longwatch.sampling import KeyFrame, Pick, Picture, SamplingOptions
from longwatch.sampling.budget import key_frames
from longwatch.sampling.options import MAX_KEY_FRAMES
from longwatch.scanning.curve import Curve
from longwatch.scanning.lead_in import Joins
from longwatch.scanning.passes import Pass
from longwatch.scanning.quick import QuickFrames
from longwatch.tracking import Track, packing
from longwatch.tracking.types import Motion
from longwatch.video import Video
from longwatch.video.decoding import OvershotError

# Raise this when a change to the reader, a sampler or the tracker outdates cached scans.
SCAN_VERSION = 9
_LEAST_FRAME_BYTES = 12  # a header that promises more frames than could fit is wrong
_REPORT_EVERY = 64  # frames
_FIRST_PAUSE_S, _PAUSE_GROWTH = 30.0, 1.15  # of the video; a pause costs a copy of the pass
_ALONE = Joins()
_MORE = "Raise --max-tokens or --max-frames to see more."


@dataclass(frozen=True)
class Scan:
    picks: list[Pick]
    start_s: float
    end_s: float
    frames_read: int
    warnings: list[str]
    curve: Curve = field(default_factory=Curve)
    tracks: list[Track] | None = None  # earliest first, if they were asked for
    track_warnings: list[str] = field(default_factory=list)
    motion: Motion | None = None  # likewise
    end: Pass | None = field(default=None, compare=False)  # for the next file; it is never stored

    @classmethod
    def of(cls, frames: Sequence[KeyFrame], extent: Interval) -> "Scan":
        """One that kept just these frames."""
        return cls([Pick(each.time_s, each.reason, each.box) for each in frames], *extent, 0, [])

    def pack(self) -> bytes:
        """Libraries hold the result, so keys are only ever added."""
        rows = [[p.time_s, p.reason, p.box, p.story, p.area, p.lead_s] for p in self.picks]
        tracks = None if self.tracks is None else [*map(packing.pack, self.tracks)]
        rest = asdict(replace(self, picks=[], tracks=None, end=None))
        text = json.dumps(rest | {"picks": rows, "tracks": tracks})
        looks = np.array([pick.look for pick in self.picks if pick.look is not None], "<f2")
        return zlib.compress(text.encode() + b"\0" + looks.tobytes(), 1)

    @classmethod
    def unpack(cls, packed: bytes) -> "Scan":
        text, _, numbers = zlib.decompress(packed).partition(b"\0")
        fields = json.loads(text)
        rows = fields.pop("picks")
        looks = iter(np.frombuffer(numbers, "<f2").reshape(len(rows), -1) if numbers else ())
        picks = [
            Pick(time_s, reason, box and tuple(box), story, area, next(looks, None), lead_s)
            for time_s, reason, box, story, area, lead_s in rows
        ]
        fields["tracks"] = fields["tracks"] and [packing.unpack(each) for each in fields["tracks"]]
        if motion := fields["motion"]:
            changes, pans = ([Interval(*each) for each in motion[n]] for n in ("changes", "pans"))
            fields["motion"] = Motion(Interval(*motion["extent"]), changes, motion["cuts_s"], pans)
        return cls(picks, **fields | {"curve": Curve(**fields["curve"])})

    @property
    def duration_s(self) -> float:
        return round(self.end_s - self.start_s, 6)

    def key_frames(self, max_frames: int | None, wanted_s: Sequence[float] = ()) -> list[KeyFrame]:
        return key_frames(self.picks, self.end_s, max_frames, wanted_s)

    def part(self, start_s: float, end_s: float, reason: str = "start") -> "Scan":
        """As if only this stretch had been scanned: it opens on the picture that stood then."""
        first = bisect.bisect(self.picks, start_s, key=lambda pick: pick.time_s)
        last = bisect.bisect_left(self.picks, end_s, key=lambda pick: pick.time_s)
        standing = self.picks[max(first - 1, 0)]
        opening = replace(standing, time_s=start_s, reason=reason, box=None, lead_s=0.0)
        return replace(self, picks=[opening, *self.picks[first:last]], start_s=start_s, end_s=end_s)

    def left_out(self, kept: list[KeyFrame]) -> list[str]:
        """A warning if a budget left some event or stretch with no frame at all."""
        times_s = {frame.time_s for frame in kept}
        stories = {pick.story for pick in self.picks} - {None}
        unshown = stories - {pick.story for pick in self.picks if pick.time_s in times_s}
        if not stories and len(kept) < len(self.picks):
            return [f"The budget allows {len(kept)} of {len(self.picks)} frames. {_MORE}"]
        if not unshown:
            return []
        return [
            f"The budget covers {len(stories) - len(unshown)} of the {len(stories)} events and "
            f"stretches found. {_MORE}"
        ]


OnPause = Callable[[Scan], bool]
"""Gets a scan that is unfinished, and returns whether it wants another, later.

That scan's `end_s` is the header's, and its `motion` ends where it has got to.
"""
_Timed = tuple[float, float, Picture]  # with the times at which it starts and stops showing


def open_video(path: AnyPath, options: SamplingOptions) -> Video:
    given = options.given
    stream, source_fps = given.get("stream"), given.get("source_fps")
    return Video(path, stream=stream, source_fps=source_fps, hardware="hardware" in given)


def scan(
    video: Video,
    options: SamplingOptions,
    progress: Progress = silent,
    *,
    tracks: bool = False,
    joins: Joins = _ALONE,
    on_pause: OnPause | None = None,
) -> Scan:
    start_s, end_s = options.start_s, options.end_s
    stated_s = min(end_s, video.stated_duration_s or math.inf) - start_s
    if (fps := options.given.get("fps")) and math.isfinite(stated_s):
        stated = stated_s * min(fps, video.stated_fps or math.inf)
        check_count(min(stated, video.path.stat().st_size / _LEAST_FRAME_BYTES))
    is_stream = not start_s and options.method == "adaptive"
    resumed = joins.resumed(options, tracks) if is_stream else None
    scanning = resumed or Pass(options, tracks)
    quick = QuickFrames(video, options, scanning.sampler) if options.quick else None
    own = quick or video.frames(start_s, end_s, draft=True)
    frames: Iterable[_Timed] = ((f.time_s, f.end_s, f) for f in own)
    if on_pause and tracks and not quick and _has_stated_end(video, end_s):
        extent = Interval(start_s, start_s + stated_s)
        frames = _with_pauses(frames, video, scanning, extent, on_pause)
    if is_stream and joins.previous and not resumed:
        frames = itertools.chain(joins.previous.frames(options), frames)
    try:
        found = scan_frames(
            frames, start_s, scanning, progress, stated_s, is_stream and joins.may_go_on
        )
    except OvershotError:
        video.warn("The file's I-frames cannot be trusted, so --quick had to decode all of it.")
        afresh = replace(joins, before=None)
        return scan(video, options.without("quick"), progress, tracks=tracks, joins=afresh)
    return replace(found, warnings=[*video.warnings, *(quick.warnings() if quick else [])])


def _has_stated_end(video: Video, end_s: float) -> bool:
    """A header tells nothing of frames that are timed by counting, or of an end beyond its own."""
    _, counted_fps = video.reading
    length_s = 0 if counted_fps else video.stated_duration_s or 0
    return length_s > 0 and not length_s < end_s < math.inf


def _with_pauses(
    frames: Iterable[_Timed], video: Video, scanning: Pass, stated: Interval, on_pause: OnPause
) -> Iterator[_Timed]:
    """There are none in a video that has faults, since only a whole scan reports those."""
    pause_s = _FIRST_PAUSE_S
    for frame in frames:
        done_s = frame[0] - stated.start_s
        if done_s >= pause_s and frame[1] < stated.end_s and not video.has_faults:
            so_far = scan_frames([frame], stated.start_s, copy.deepcopy(scanning))
            wants_more = on_pause(replace(so_far, end_s=stated.end_s, warnings=[*video.warnings]))
            pause_s = _PAUSE_GROWTH * done_s if wants_more else math.inf
        yield frame


def scan_frames(
    frames: Iterable[_Timed],
    start_s: float,
    scanning: Pass,
    progress: Progress = silent,
    stated_s: float = math.inf,
    may_go_on: bool = False,
) -> Scan:
    """Pictures before `start_s` only prepare it for those that follow."""
    curve, count, reached_s = Curve(), 0, start_s
    for time_s, end_s, picture in frames:
        scanning.push(time_s, picture)
        if (done_s := time_s - start_s) < 0:
            continue
        if scanning.sampler.changing:
            curve.add(done_s, scanning.sampler.changing)
        if count % _REPORT_EVERY == 0:
            check_count(len(scanning.picks))
            # Past the stated length, the real one is unknown.
            progress("Scanning", done_s, stated_s if done_s < stated_s < math.inf else None)
        count, reached_s = count + 1, end_s
    end = scanning.for_next_file(reached_s) if may_go_on else None
    followed = scanning.finish(Interval(start_s, reached_s))
    check_count(len(picks := scanning.picks))
    progress("Scanning", reached_s - start_s, reached_s - start_s)
    curve.add(max(reached_s - start_s - 1e-3, 0), 0)
    result = Scan(picks, start_s, reached_s, count, [], curve, *followed, end)
    return (
        result.part(start_s, reached_s, "join") if picks and picks[0].time_s < start_s else result
    )


def check_count(frames: float) -> None:
    if frames > MAX_KEY_FRAMES:
        raise OptionError(
            f"That keeps more than the limit of {MAX_KEY_FRAMES:,} frames. Lower --fps or "
            "--sensitivity, or take the video in parts with --start and --end."
        )


def cached_scan(
    video: Video,
    options: SamplingOptions,
    progress: Progress = silent,
    *,
    tracks: bool = False,
    joins: Joins = _ALONE,
    on_pause: OnPause | None = None,
) -> Scan:
    """`scan`, remembered by the file's content and the options that affect it."""
    cache = Cache(video.path)
    key = ("scan", SCAN_VERSION, options.for_scan.given, joins.previous and joins.previous.key)
    if entry := cache.get(*key):
        found = Scan.unpack(entry["scan"].tobytes())
        if found.tracks is not None or not tracks:
            return found
    found = scan(video, options, progress, tracks=tracks, joins=joins, on_pause=on_pause)
    cache.put({"scan": np.frombuffer(found.pack(), np.uint8)}, *key)
    return found
