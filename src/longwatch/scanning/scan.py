"""One pass of a sampler over a video. A budget comes afterwards, so one scan serves them all."""

import bisect
import json
import math
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace

import numpy as np

from longwatch.cache import Cache
from longwatch.errors import OptionError
from longwatch.files import AnyPath
from longwatch.progress import Progress, silent
from longwatch.sampling import KeyFrame, Pick, Picture, SamplingOptions
from longwatch.sampling.budget import key_frames
from longwatch.sampling.options import MAX_KEY_FRAMES
from longwatch.scanning.curve import Curve
from longwatch.video import Video

# Raise this when a change to the reader or a sampler outdates cached scans.
SCAN_VERSION = 3
_LEAST_FRAME_BYTES = 12  # a header that promises more frames than could fit is wrong
_REPORT_EVERY = 64  # frames
_MORE = "Raise --max-tokens or --max-frames to see more."


@dataclass(frozen=True)
class Scan:
    picks: list[Pick]
    start_s: float
    end_s: float
    frames_read: int
    warnings: list[str]
    curve: Curve = field(default_factory=Curve)

    @property
    def duration_s(self) -> float:
        return round(self.end_s - self.start_s, 6)

    def key_frames(self, max_frames: int | None, wanted_s: Sequence[float] = ()) -> list[KeyFrame]:
        return key_frames(self.picks, self.end_s, max_frames, wanted_s)

    def part(self, start_s: float, end_s: float) -> "Scan":
        """As if only this stretch had been scanned: it opens on the picture that stood then."""
        first = bisect.bisect(self.picks, start_s, key=lambda pick: pick.time_s)
        last = bisect.bisect_left(self.picks, end_s, key=lambda pick: pick.time_s)
        opening = replace(self.picks[max(first - 1, 0)], time_s=start_s, reason="start", box=None)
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


def open_video(path: AnyPath, options: SamplingOptions) -> Video:
    return Video(
        path, stream=options.stream, source_fps=options.source_fps, hardware=options.hardware
    )


def scan(video: Video, options: SamplingOptions, progress: Progress = silent) -> Scan:
    start_s, end_s = options.start_s, options.end_s
    stated_s = min(end_s, video.stated_duration_s or math.inf) - start_s
    if options.fps and math.isfinite(stated_s):
        stated = stated_s * min(options.fps, video.stated_fps or math.inf)
        check_count(min(stated, video.path.stat().st_size / _LEAST_FRAME_BYTES))
    frames = ((f.time_s, f.end_s, f) for f in video.frames(start_s, end_s, draft=True))
    found = scan_frames(frames, start_s, options, progress, stated_s)
    return replace(found, warnings=list(video.warnings))


def scan_frames(
    frames: Iterable[tuple[float, float, Picture]],
    start_s: float,
    options: SamplingOptions,
    progress: Progress = silent,
    stated_s: float = math.inf,
) -> Scan:
    """The pass itself, over pictures with the times at which each starts and stops showing."""
    sampler, curve, picks, count, reached_s = options.sampler(), Curve(), [], 0, start_s
    for time_s, end_s, picture in frames:
        picks += sampler.push(time_s, picture)
        done_s = time_s - start_s
        if sampler.changing:
            curve.add(done_s, sampler.changing)
        if count % _REPORT_EVERY == 0:
            check_count(len(picks))
            # Past the stated length, the real one is unknown.
            progress("Scanning", done_s, stated_s if done_s < stated_s < math.inf else None)
        count, reached_s = count + 1, end_s
    picks += sampler.finish(reached_s)
    check_count(len(picks))
    progress("Scanning", reached_s - start_s, reached_s - start_s)
    curve.add(max(reached_s - start_s - 1e-3, 0), 0)
    return Scan(picks, start_s, reached_s, count, [], curve)


def check_count(frames: float) -> None:
    if frames > MAX_KEY_FRAMES:
        raise OptionError(
            f"That keeps more than the limit of {MAX_KEY_FRAMES:,} frames. Lower --fps or "
            "--sensitivity, or take the video in parts with --start and --end."
        )


def cached_scan(video: Video, options: SamplingOptions, cache: Cache, progress: Progress) -> Scan:
    """`scan`, remembered by the file's content and the options that affect it."""
    evenly = options.method_name == "uniform" and options.fps is None
    settings = asdict(options if evenly else replace(options, max_frames=None))
    key = ("scan", SCAN_VERSION, cache.content_id(video.path), settings)
    if entry := cache.get(*key):
        return _unpack(entry)
    found = scan(video, options, progress)
    cache.put(_pack(found), *key)
    return found


def _pack(found: Scan) -> dict[str, np.ndarray]:
    rows = [[p.time_s, p.reason, p.box, p.story, p.area, p.lead_s] for p in found.picks]
    text = json.dumps(asdict(replace(found, picks=[])) | {"picks": rows})
    looks = [pick.look for pick in found.picks if pick.look is not None]
    return {"json": np.frombuffer(text.encode(), np.uint8), "looks": np.array(looks)}


def _unpack(entry: dict[str, np.ndarray]) -> Scan:
    fields, looks = json.loads(entry["json"].tobytes()), iter(entry["looks"])
    picks = [
        Pick(time_s, reason, box and tuple(box), story, area, next(looks, None), lead_s)
        for time_s, reason, box, story, area, lead_s in fields.pop("picks")
    ]
    return Scan(picks, **fields | {"curve": Curve(**fields["curve"])})
