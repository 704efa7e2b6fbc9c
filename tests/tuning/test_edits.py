import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from longwatch.learning.tuning import edits
from longwatch.learning.tuning.captions import shortened

seeds = st.integers(0, 2**32).map(np.random.default_rng)


def events(least, most):
    sizes = st.lists(st.integers(1, 4), min_size=least, max_size=most)
    return sizes.map(lambda sizes: [[(e, f) for f in range(n)] for e, n in enumerate(sizes)])


def pauses_s(edit):
    steps = zip(edit.frames, edit.frames[1:], np.diff(edit.times_s), strict=False)
    return [gap_s for before, after, gap_s in steps if before[0] != after[0]]


@given(events(2, 6), st.sampled_from([None, ("rest", 0)]), st.integers(1, 20), seeds)
def test_in_a_twin_every_pair_has_swapped_its_order(parts, rest, frames, rng):
    story = edits.story(parts, rest, frames, rng)
    for video, starts_s, step in zip(story.videos, story.starts_s, (1, -1), strict=True):
        shown = [(f, t) for f, t in zip(video.frames, video.times_s, strict=True) if f != rest]
        firsts_s = {event: time_s for (event, _), time_s in shown[::-1]}
        assert len(shown) == max(frames, len(parts)) and {p[0] for p in parts} <= {*video.frames}
        assert [*firsts_s][::-step] == [*range(len(parts))]
        assert [firsts_s[n] for n in range(len(parts))] == pytest.approx(starts_s, abs=0.001)
    assert rest or story.videos[0].end_s == pytest.approx(sum(story.lengths_s))


@given(events(3, 3), seeds)
def test_only_the_times_tell_a_stretched_video_from_its_twin(parts, rng):
    video, twin = edits.stretched(parts, rng)
    assert video.frames == twin.frames and video.end_s == pytest.approx(twin.end_s, abs=0.002)
    assert pauses_s(video)[0] > pauses_s(video)[1] and pauses_s(twin)[0] < pauses_s(twin)[1]


@given(events(2, 3), st.integers(0, 1), seeds)
def test_only_the_missing_step_tells_a_cut_video_from_its_twin(parts, gone, rng):
    video, twin = edits.cut_out(parts, gone, rng)
    assert {*video.frames} - {*twin.frames} == {*parts[gone]}
    assert (video.times_s, twin.frames) == (twin.times_s, sorted(twin.frames))


def test_a_reversal_keeps_the_times():
    video, twin = edits.reversal("abc", [5, 6, 14])
    assert (twin.frames, twin.times_s, video.times_s) == ("cba", [0, 1, 9], [0, 1, 9])


@pytest.mark.parametrize(
    ("text", "caption"),
    [
        (" The video shows a man in a red hat. He waves.", "a man in a red hat"),
        ("In this image, two dogs play with a", "two dogs play"),
        ("", "something"),
    ],
)
def test_captions_are_cut_to_a_phrase(text, caption):
    assert shortened(text) == caption
