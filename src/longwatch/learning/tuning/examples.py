"""What the model is shown and asked in one draw: an edit with its twin, or ordinary clips."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from torch import Tensor

from longwatch.learning.evaluation.question import Question
from longwatch.learning.tuning import edits
from longwatch.learning.tuning.clips import Clip
from longwatch.learning.tuning.edits import Edit
from longwatch.learning.tuning.exchanges import Asker, Captions, Exchange

LEAST_CLIPS, LEAST_FRAMES = 6, 6  # the clips must differ in their captions

_ORDINARY_SHARE = 0.25
_LEAST_QUESTIONS, _MOST_OF_A_CLIP = 4, 14  # otherwise there is one for every two frames allowed
_QUIET_SHARE = 0.4  # of the stories


@dataclass(frozen=True)
class Example:
    """If `is_ordinary`, the answers only give the untuned model something to predict."""

    videos: Sequence[Edit[Tensor]]
    exchanges: Sequence[Exchange]
    is_ordinary: bool = False


@dataclass(frozen=True)
class _Event:
    """`captions` hold so long as the first of `frames` is shown."""

    frames: list[Tensor]
    captions: Captions


class Examples:
    """A story grows to `most_frames` as `level` goes from 0 to 1, since short ones teach fast."""

    def __init__(
        self, clips: Sequence[Clip], rng: np.random.Generator, most_frames: int, level: float
    ) -> None:
        self._clips, self._rng, self._level, self._asker = clips, rng, level, Asker(rng)
        self._most_frames = LEAST_FRAMES + round((most_frames - LEAST_FRAMES) * level**2)
        self._questions = range(max(most_frames // 2, _LEAST_QUESTIONS))

    def of_questions(self, clip: Clip, questions: Sequence[Question]) -> Example:
        if self._rng.random() < _ORDINARY_SHARE:
            return self._ordinary(clip)
        video = Edit([*self._asker.any(clip.views).tokens], clip.times_s, clip.times_s[-1] + 1)
        return Example([video], [Exchange(each.prompt, [str(each.answer)]) for each in questions])

    def of_an_edit(self, clip: Clip) -> Example:
        """Stories come first and nearly alone, since all else builds on them."""
        makers = self._ordinary, self._reversal, self._cut_out, self._pauses, self._story
        shares = np.array([_ORDINARY_SHARE, 0.1, 0.07, 0.03]) * max(self._level, 0.2)
        return makers[np.searchsorted(shares.cumsum(), self._rng.random())](clip)

    def _story(self, clip: Clip) -> Example:
        rng, is_quiet = self._rng, self._rng.random() < _QUIET_SHARE
        frames = LEAST_FRAMES + round((self._most_frames - LEAST_FRAMES) * rng.random() ** 1.5)
        count = max(round(frames * rng.uniform(*(0.1, 0.3) if is_quiet else (0.2, 0.6))), 2)
        events = [*map(self._event, self._different(clip, count + 4))]
        rest = events.pop().frames[0] if is_quiet and len(events) > 2 else None
        shown = [events[n] for n in rng.permutation(min(count, len(events)))]
        frames -= (rest is not None) * (len(shown) + 1)
        story = edits.story([each.frames for each in shown], rest, frames, rng)
        captions = [[each.captions for each in part] for part in (shown, events[count:])]
        return Example(
            story.videos, [self._asker.of_story(story, *captions) for _ in self._questions]
        )

    def _reversal(self, clip: Clip) -> Example:
        directed = [each for each in self._clips if each.backwards and len(each.times_s) > 1]
        if not directed:
            return self._story(clip)
        clip = self._asker.any(directed)
        kept = self._rng.random(len(clip.times_s)) < 0.8
        kept[[0, -1]] = True
        frames = [*itertools.compress(self._asker.any(clip.views).tokens, kept)]
        times_s = np.array(clip.times_s)[kept] * self._rng.uniform(0.6, 3)
        asked = [self._asker.of_twins(clip.captions, clip.backwards) for _ in self._few()]
        return Example(edits.reversal(frames, times_s.tolist()), asked)

    def _cut_out(self, clip: Clip) -> Example:
        """Where one video has enough different parts, the steps are often those."""
        count = self._asker.any([2, 3, 3])
        runs = (self._clips[n : n + count] for n in range(len(self._clips) - count + 1))
        whole = [r for r in runs if r[0].video == r[-1].video and len({c.name for c in r}) == count]
        is_of_one = whole and self._rng.random() < 0.4
        steps = [
            *map(self._event, self._asker.any(whole) if is_of_one else self._different(clip, count))
        ]
        gone, captions = int(self._rng.integers(len(steps))), [each.captions for each in steps]
        frames = [each.frames[: self._rng.integers(1, 4)] for each in steps]
        asked = [self._asker.of_steps(captions, gone) for _ in self._few()]
        return Example(edits.cut_out(frames, gone, self._rng), asked)

    def _pauses(self, clip: Clip) -> Example:
        events = [
            self._event(c).frames[: self._rng.integers(1, 4)] for c in self._different(clip, 3)
        ]
        return Example(
            edits.stretched(events, self._rng), [self._asker.of_pauses() for _ in self._few()]
        )

    def _ordinary(self, clip: Clip) -> Example:
        count, clips = self._asker.any([1, 1, 1, 2, 4]), self._different(clip, 8)
        views = [self._asker.any(each.views) for each in clips[:count]]
        frames = [frame for view in views for frame in view.tokens][: self._most_frames]
        spans_s = self._rng.uniform(0.5, 5, len(frames)) * self._asker.any([1, 1, 20])
        *times_s, end_s = itertools.accumulate(spans_s.round(2).tolist(), initial=0.0)
        own, others = (
            [*clip.captions, *views[0].captions],
            [each.name for each in clips[1:] or clips],
        )
        asked = [self._asker.ordinary(own, others) for _ in self._questions]
        return Example([Edit(frames, times_s, end_s)], asked, is_ordinary=True)

    def _event(self, clip: Clip) -> _Event:
        view = self._asker.any(clip.views)
        order = self._rng.permutation(len(view.tokens))
        own = [view.captions[order[0]]]
        captions = clip.captions and [*clip.captions, *own * len(clip.captions)]
        return _Event([view.tokens[n] for n in order], captions or own)

    def _different(self, clip: Clip, most: int) -> list[Clip]:
        """`clip` and others that differ in their captions, and in their videos if they can."""
        shuffled = [self._clips[n] for n in self._rng.permutation(len(self._clips))]
        of_other_videos = {each.video: each for each in shuffled if each.video != clip.video}
        chosen = {clip.name: clip}
        for each in (*of_other_videos.values(), *shuffled):
            chosen.setdefault(each.name, each)
        return [*chosen.values()][:most]

    def _few(self) -> range:
        return self._questions[:_MOST_OF_A_CLIP]
