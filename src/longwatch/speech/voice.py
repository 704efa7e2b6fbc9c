"""Where a sound track might hold a voice.

Whisper makes up words for silence, hum and hiss, so it is never given those. Speech rises and
falls with its syllables; steady sound of any loudness does not.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

RATE = 16_000
_STEP = 320  # samples: 20 ms
_STEPS_PER_S = RATE // _STEP
_WINDOW_S, _LEAST_WINDOW_S = 30, 15  # Whisper hears 30 s at once
_BAND_HZ = (200, 4000)
_SILENCE_DB = -70.0  # of full scale
_RISE_DB = 7.0  # over the quietest moment nearby
_NEAR_S = 0.6
_PAUSE_S = 0.8  # a longer one ends an utterance
_LEAST_VOICE_S = 0.14  # a click or a knock is shorter
_MARGIN_S = 0.3


@dataclass(frozen=True)
class Window:
    """At most 30 s of sound from `start_s`, and its utterances in seconds from that start."""

    start_s: float
    samples: np.ndarray
    utterances: list[tuple[float, float]]


def voiced_windows(sound: Iterable[tuple[float, np.ndarray]]) -> Iterator[Window]:
    """From mono pieces with their times, the stretches worth transcribing, cut at pauses."""
    held: list[np.ndarray] = []
    start_s, count = 0.0, 0
    for time_s, samples in sound:
        if abs(time_s - start_s - count / RATE) > 0.05:  # a gap in the track
            yield from _rest(start_s, held)
            held, start_s, count = [], time_s, 0
        held.append(samples)
        count += len(samples)
        while count >= _WINDOW_S * RATE:
            joined = np.concatenate(held)
            window, used = _first_window(start_s, joined[: _WINDOW_S * RATE], last=False)
            yield from window
            held, start_s, count = [joined[used:]], start_s + used / RATE, count - used
    yield from _rest(start_s, held)


def _rest(start_s: float, held: list[np.ndarray]) -> list[Window]:
    return _first_window(start_s, np.concatenate(held), last=True)[0] if held else []


def _first_window(start_s: float, samples: np.ndarray, *, last: bool) -> tuple[list[Window], int]:
    """The window at the head of `samples`, if it has a voice; and how many samples are done."""
    if len(samples) < _LEAST_VOICE_S * RATE:
        return [], len(samples)
    levels = _levels(samples)
    if not last:
        first = _LEAST_WINDOW_S * _STEPS_PER_S
        quietest = np.convolve(levels, np.ones(10), "valid")[first:].argmin()
        levels = levels[: first + int(quietest) + 5]
        samples = samples[: len(levels) * _STEP]
    utterances = _utterances(levels)
    if not utterances:
        return [], len(samples)
    # Whisper stretches its first words back over any silence that it is given.
    lead_s = max(utterances[0][0] - _MARGIN_S, 0)
    heard = samples[round(lead_s * RATE) : round((utterances[-1][1] + _MARGIN_S) * RATE)]
    shifted = [(begin_s - lead_s, end_s - lead_s) for begin_s, end_s in utterances]
    return [Window(start_s + lead_s, heard, shifted)], len(samples)


def _levels(samples: np.ndarray) -> np.ndarray:
    """The power in the band of speech at each step, in dB."""
    steps = np.nan_to_num(samples[: len(samples) // _STEP * _STEP]).reshape(-1, _STEP)
    spectrum = np.abs(np.fft.rfft(steps * np.hanning(_STEP))) * 2 / _STEP
    low, high = (hertz // _STEPS_PER_S for hertz in _BAND_HZ)
    power = np.square(spectrum[:, low:high]).sum(axis=1)
    smooth = np.convolve(np.pad(power, 1, "edge"), np.ones(3) / 3, "valid")
    return 10 * np.log10(smooth + 1e-12)


def _utterances(levels: np.ndarray) -> list[tuple[float, float]]:
    near = round(_NEAR_S * _STEPS_PER_S)
    around = np.lib.stride_tricks.sliding_window_view(np.pad(levels, near, "edge"), near + 1)
    lowest = around.min(axis=1)
    floor = np.maximum(lowest[:-near], lowest[near:])  # a mere step in loudness has one low side
    steps = np.flatnonzero((levels > floor + _RISE_DB) & (levels > _SILENCE_DB))
    runs = np.split(steps, np.flatnonzero(np.diff(steps) > _PAUSE_S * _STEPS_PER_S) + 1)
    return [
        (int(run[0]) / _STEPS_PER_S, int(run[-1] + 1) / _STEPS_PER_S)
        for run in runs
        if len(run) >= _LEAST_VOICE_S * _STEPS_PER_S
    ]
