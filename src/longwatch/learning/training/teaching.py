"""From a run's clips to its spotter: each class against the others and ordinary footage."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from longwatch.classifying.keyframes import embedder_of
from longwatch.common.progress import Progress
from longwatch.errors import OptionError, VideoError
from longwatch.events.moments import (
    MOTION_CHANNELS,
    Moments,
    liveliness,
    moments_in,
    stillness,
    windows_of,
)
from longwatch.events.names import as_action, as_words
from longwatch.events.spotter import Spotter
from longwatch.learning.training.examples import Example
from longwatch.learning.training.experiment import Experiment
from longwatch.learning.training.spotting import Bag, fit_score
from longwatch.models import EMBEDDING_MODEL
from longwatch.sampling import SamplingOptions
from longwatch.video import Video

ORDINARY = Path(__file__).with_name("ordinary.npz")  # `python -m recipes.ordinary` makes it

_MOST_CLIPS, _LEAST_OF_A_CLASS = 80, 4  # following the things in a clip takes seconds
_MOST_WINDOWS, _MOST_OF_A_CLIP = 1000, 24
_DOERS = (
    "a person",
    "people",
    "a photo of someone",
    "a video of a man",
    "cctv footage of a person",
)
_UNLABELLED_SHARE = 0.15  # of the clips, above which tracks with no label are worth a look too
_MOVING = 1.0  # livelier than a still picture


def teach(
    experiment: Experiment, device: str | None, progress: Progress, warnings: list[str]
) -> Spotter:
    classes, encoder = experiment.objective.model.labels or [], experiment.recipe.data.encoder
    encoder, most = encoder or EMBEDDING_MODEL, max(_MOST_CLIPS // len(classes), _LEAST_OF_A_CLASS)
    examples = [*experiment.training.examples, *experiment.validation.examples]
    chosen = [each for name in classes for each in _varied(examples, name)[:most]]
    subjects, total = dict[Example, list[Moments]](), len(chosen) + len(experiment.background)
    for example in [*chosen, *experiment.background]:
        progress("Learning to spot them", len(subjects), total)
        try:
            part = SamplingOptions(start=example.start_s, end=example.end_s)
            subjects[example] = moments_in(Video(example.video), part, None, encoder, device)
        except (VideoError, OptionError) as error:
            if example.label:
                raise
            warnings.append(f"Left out of the background: {error}")

    bags = defaultdict[str, list[Bag]](list)  # the background's label is empty
    for example, own in (each for each in subjects.items() if each[1]):
        windows = np.concatenate([windows_of(each.features) for each in own])
        step = -(-len(windows) // _MOST_OF_A_CLIP) if example.label else 1
        bags[example.label].append(Bag(windows[::step], example.group or example.video))
    scores = []
    for name in classes:
        others = [bag for label, own in bags.items() if label != name for bag in own]
        ordinary = [*_thinned(others), *_stills(bags[name]), *_shipped(encoder)]
        if not (ordinary and bags[name]):
            raise OptionError(f"There is nothing to tell {name!r} from. Give --background.")
        by_looks = bool(bags.get("")) or not _moves(bags[name])
        scores.append(fit_score(bags[name], ordinary, _along(name, encoder, device), by_looks))
    if weak := [name for name, s in zip(classes, scores, strict=True) if s.recall < 0.5]:
        warnings.append(
            f"Clips of {', '.join(weak)} look much like other footage, so a timeline will miss "
            "most of them. More clips from more places may help."
        )
    seen = [{m.label for m in subjects[each] if m.label is not None} for each in chosen]
    labels = {label for own in seen for label in own if label}
    if labels and seen.count({""}) > _UNLABELLED_SHARE * len(seen):
        labels.add("")
    return Spotter(
        {name: score.recall for name, score in zip(classes, scores, strict=True)},
        encoder,
        sorted(labels) or None,
        weights=np.array([each.weights for each in scores]),
        offsets=np.array([each.offset for each in scores]),
        floors=np.array([each.floor for each in scores]),
        least_liveliness=np.array([each.least_liveliness for each in scores]),
    )


def _varied(examples: Sequence[Example], label: str) -> list[Example]:
    """One of each group, then another of each, and so on."""
    own, seen, turns = [e for e in examples if e.label == label], defaultdict[object, int](int), {}
    for example in own:
        seen[group := example.group or example.video] += 1
        turns[example] = seen[group]
    return sorted(own, key=turns.__getitem__)


def _thinned(bags: Sequence[Bag]) -> list[Bag]:
    step = sum(len(each.windows) for each in bags) // _MOST_WINDOWS + 1
    return [replace(each, windows=each.windows[::step]) for each in bags]


def _along(name: str, encoder: str, device: str | None) -> np.ndarray | None:
    """The direction in which the name moves an embedding, if it is made of words."""
    if not (words := as_words(name)):
        return None
    action, texts = as_action(words), embedder_of(encoder, device).texts
    starts, ending = (_DOERS, action) if action else (["a photo"], f"of {words}")
    return (texts(f"{x} {ending}." for x in starts) - texts(f"{x}." for x in starts)).mean(0)


def _moves(clips: Sequence[Bag]) -> bool:
    most = [liveliness(each.windows).max() - stillness().mean() for each in clips]
    return bool(most and np.median(most) > _MOVING)


def _stills(clips: Sequence[Bag]) -> Iterator[Bag]:
    """The same places and people with nothing happening, unless that is what the class shows."""
    for clip in clips if _moves(clips) else ():
        windows = clip.windows[:1] * [[1], [0]]
        windows[:, 0, -MOTION_CHANNELS:] = stillness()
        yield Bag(windows, clip.group)


def _shipped(encoder: str) -> Iterator[Bag]:
    if encoder == EMBEDDING_MODEL:
        with np.load(ORDINARY) as saved:
            runs = np.split(saved["features"].astype(float), saved["lengths"].cumsum()[:-1])
            for run, scene in zip(runs, saved["scenes"].tolist(), strict=True):
                yield Bag(windows_of(run), (ORDINARY, scene))
