"""`--quick`: decode the I-frames, and then only the stretches between those that differ."""

import math
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import replace

from longwatch.sampling import AdaptiveSampler, Sampler, SamplingOptions
from longwatch.video import Frame, Video

# The sampler that judges I-frames takes them as a fast film, and so soon learns leaves and clocks.
_STEP_S = 0.5
_LEAST_GAP_S = 0.9  # between the I-frames that are judged
# If so many of a round of stretches differ, I-frames only add work. Everything is then decoded, in
# long stretches, until one of those ends in a lull.
_ROUND, _BUSY_STRETCHES = 16, 14
_LONG_STRETCH_S, _LULL_S = 20.0, 6.0


class QuickFrames:
    """The frames for `sampler`. Afterwards, `warnings` says what may have been missed."""

    def __init__(self, video: Video, options: SamplingOptions, sampler: Sampler) -> None:
        self._video, self._options, self._sampler = video, options, sampler
        self._longest_skip_s = self._skipped_s = self._decoded_s = 0.0
        self._changed_s = -math.inf  # when `sampler` last saw a change
        self._decoded_in_round = 0
        self._is_busy = self._was_ever_busy = False

    def __iter__(self) -> Iterator[Frame]:
        scout, reached_s = self._options.sampler(), self._options.start_s
        assert isinstance(scout, AdaptiveSampler)
        before, was_changing = None, True  # the opening teaches the scan what is usual
        with self._video.stretches() as read, closing(self._i_frames()) as i_frames:
            for number, frame in enumerate(i_frames):
                scout.push(number * _STEP_S, frame)
                is_changing = scout.changing > 0 or scout.change.fading
                # Steady traffic becomes usual sooner in I-frames than in the whole video.
                differs = was_changing or is_changing or self._sampler.changing > 0
                if before is None or differs or self._is_busy:
                    yield from self._noted(read(reached_s, frame.time_s))
                else:
                    self._longest_skip_s = max(self._longest_skip_s, frame.time_s - reached_s)
                    self._skipped_s += frame.time_s - reached_s
                    yield replace(before, end_s=frame.time_s)
                was_changing = is_changing or before is None
                before, reached_s = frame, frame.time_s
            yield from self._noted(read(reached_s, self._options.end_s))

    def warnings(self) -> list[str]:
        found = []
        if self._longest_skip_s:
            found.append(
                f"--quick skipped quiet stretches, and may have missed what lasted less than "
                f"{self._longest_skip_s:.2g} s."
            )
        if self._was_ever_busy and self._decoded_s > self._skipped_s:
            found.append("The video is too busy for --quick, so most of it was decoded.")
        return found

    def _i_frames(self) -> Generator[Frame, None, None]:
        """Those that divide the video into stretches, a round at a time."""
        last_s = self._options.start_s - _LEAST_GAP_S
        with self._video.i_frames() as read:
            while True:
                gap_s, count = (_LONG_STRETCH_S, 1) if self._is_busy else (_LEAST_GAP_S, _ROUND)
                self._decoded_in_round = 0
                with closing(read(last_s + gap_s, gap_s, count)) as frames:
                    for _ in range(count):
                        frame = next(frames, None)
                        if frame is None or frame.time_s >= self._options.end_s:
                            return
                        last_s = frame.time_s
                        yield frame
                if self._is_busy:
                    self._is_busy = last_s - self._changed_s < _LULL_S
                else:
                    self._is_busy = self._decoded_in_round >= _BUSY_STRETCHES
                self._was_ever_busy |= self._is_busy

    def _noted(self, frames: Iterator[Frame]) -> Iterator[Frame]:
        self._decoded_in_round += 1
        for frame in frames:
            yield frame
            self._decoded_s += frame.end_s - frame.time_s
            if self._sampler.changing:
                self._changed_s = frame.time_s
