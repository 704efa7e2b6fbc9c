"""A spotter finds a model's classes in long footage, most of which shows none of them."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file
from scipy.special import expit

from longwatch.common.files import staged
from longwatch.common.times import Interval
from longwatch.errors import OptionError
from longwatch.events.moments import WINDOW, Moments, liveliness, windows_of
from longwatch.sampling import Box

FORMAT, VERSION, FILE = "longwatch-spotter", 1, "spotter.safetensors"

_JOIN_S = 2.0
_CALMER_CLIP = 1.0  # a whole clip is given the benefit of the doubt


@dataclass(frozen=True)
class Spotted:
    """An event, which is clearest at `time_s`. It has no `box` if it was on no track."""

    name: str
    start_s: float
    end_s: float
    time_s: float
    probability: float
    box: Box | None


@dataclass(frozen=True)
class Spotter:
    """A linear score for each class, of a window of moments. It is the log-odds of the event.

    Attributes:
        recalls: for each class, the share of its events that it may be expected to find.
        labels: those of the tracks that it was taught on, if there were any.
        weights: [classes, 2, features].
        floors: a clip of a class hardly ever has a best score under this.
        least_liveliness: with less motion than this, it is at most what follows the event.
    """

    recalls: dict[str, float]
    encoder: str
    labels: list[str] | None
    weights: np.ndarray
    offsets: np.ndarray
    floors: np.ndarray
    least_liveliness: np.ndarray

    @classmethod
    def load(cls, folder: Path) -> Self:
        if not (path := folder / FILE).is_file():
            raise OptionError(
                f"{folder} holds no model that can find events. Give a folder from `longwatch "
                "train`; one from an earlier release needs that command to be run again."
            )
        try:
            with safe_open(path, "numpy") as file:
                about = json.loads(file.metadata()[FORMAT])
                if about.pop("version") > VERSION:
                    raise OptionError(f"{folder} is from a later longwatch. Upgrade to use it.")
                return cls(**about, **{name: file.get_tensor(name) for name in _ARRAYS})
        except (SafetensorError, ValueError, KeyError, TypeError) as error:
            raise OptionError(f"{path} is damaged ({error}). Run `train` again.") from error

    def save(self, folder: Path) -> None:
        about = {name: value for name, value in vars(self).items() if name not in _ARRAYS}
        arrays = {name: np.ascontiguousarray(getattr(self, name), np.float32) for name in _ARRAYS}
        with staged(folder / FILE) as partial:
            save_file(arrays, partial, {FORMAT: json.dumps(about | {"version": VERSION})})
            partial.chmod(folder.stat().st_mode & 0o666)  # safetensors makes its files private

    def scores(self, moments: Moments, calmer: float = 0.0) -> np.ndarray:
        """[windows, classes]"""
        windows = windows_of(moments.features)
        scores = np.einsum("wpf,cpf->wc", windows, self.weights) + self.offsets
        return np.where(
            liveliness(windows)[:, None] < self.least_liveliness - calmer, -np.inf, scores
        )

    def plausible(self, subjects: Sequence[Moments]) -> np.ndarray:
        """For each class, how far all these could be from a clip of it: from 0 to 1."""
        none = np.full((1, len(self.floors)), -np.inf)
        scores = np.vstack([none, *(self.scores(each, _CALMER_CLIP) for each in subjects)])
        return expit(2 * (scores.max(0) - self.floors))

    def events(self, subjects: Sequence[Moments]) -> list[Spotted]:
        """Earliest first. Two people who fight at one time are one fight."""
        latest, ended = dict[str, Spotted](), list[Spotted]()
        windows = (window for each in subjects for window in self._windows(each))
        for new in sorted(windows, key=lambda each: each.start_s):
            if (old := latest.get(new.name)) and new.start_s - old.end_s <= _JOIN_S:
                best = max(old, new, key=lambda each: each.probability)
                new = replace(best, start_s=old.start_s, end_s=max(old.end_s, new.end_s))
            elif old:
                ended.append(old)
            latest[new.name] = new
        return sorted([*ended, *latest.values()], key=lambda each: each.start_s)

    def _windows(self, moments: Moments) -> Iterator[Spotted]:
        """Those that show an event. Each stands for its middle moment, or the outer ones."""
        times_s, scores, names = moments.times_s, self.scores(moments), [*self.recalls]
        half_s = (times_s[1] - times_s[0]) / 2
        for first in np.flatnonzero(scores.max(1) > 0).tolist():
            middle, probability = first + WINDOW // 2, round(float(expit(scores[first].max())), 3)
            start, end = middle if first else 0, middle if first < len(scores) - 1 else -1
            ends_s = times_s[start] - half_s, times_s[end] + half_s
            interval = Interval(*np.round(np.maximum(ends_s, 0), 2).tolist())
            box = None if moments.label is None else tuple(moments.boxes[middle].tolist())
            name = names[scores[first].argmax()]
            yield Spotted(name, *interval, float(times_s[middle]), probability, box)


_ARRAYS = ("weights", "offsets", "floors", "least_liveliness")
