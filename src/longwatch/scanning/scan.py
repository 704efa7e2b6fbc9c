"""One pass of a sampler over a video. A budget comes afterwards, so one scan serves them all."""

import bisect
import json
import math
import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace

import numpy as np

from longwatch.cache import Cache
from longwatch.errors import OptionError
from longwatch.progress import Progress, silent
from longwatch.sampling import KeyFrame, Pick, SamplingOptions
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
        untold = stories - {pick.story for pick in self.picks if pick.time_s in times_s}
        if not stories and len(kept) < len(self.picks):
            return [f"The budget allows {len(kept)} of {len(self.picks)} frames. {_MORE}"]
        if not untold:
            return []
        return [
            f"The budget covers {len(stories) - len(untold)} of the {len(stories)} events and "
            f"stretches found. {_MORE}"
        ]


def open_video(path: str | os.PathLike[str], options: SamplingOptions) -> Video:
    return Video(
        path, stream=options.stream, source_fps=options.source_fps, hardware=options.hardware
    )


def scan(video: Video, options: SamplingOptions, progress: Progress = silent) -> Scan:
    start_s, end_s = options.start_s, options.end_s
    stated_s = min(end_s, video.stated_duration_s or math.inf) - start_s
    if options.fps and math.isfinite(stated_s):
        stated = stated_s * min(options.fps, video.stated_fps or math.inf)
        check_count(min(stated, video.path.stat().st_size / _LEAST_FRAME_BYTES))
    total_s = stated_s if 0 < stated_s < math.inf else None

    sampler, picks, count, reached_s = options.sampler(), [], 0, start_s
    curve = Curve()
    for frame in video.frames(start_s, end_s, draft=True):
        picks += sampler.push(frame.time_s, frame)
        if sampler.changing:
            curve.add(frame.time_s - start_s, sampler.changing)
        if count % _REPORT_EVERY == 0:
            check_count(len(picks))
            done_s = frame.time_s - start_s  # past the stated length, the real one is unknown
            progress("Scanning", done_s, total_s if total_s and done_s <= total_s else None)
        count, reached_s = count + 1, frame.end_s
    picks += sampler.finish(reached_s)
    check_count(len(picks))
    progress("Scanning", reached_s - start_s, reached_s - start_s)
    curve.add(max(reached_s - start_s - 1e-3, 0), 0)
    return Scan(picks, start_s, reached_s, count, list(video.warnings), curve)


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
