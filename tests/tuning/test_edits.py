import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from longwatch.learning.tuning import edits
from longwatch.learning.tuning.clips import shortened

seeds = st.integers(0, 2**32).map(np.random.default_rng)


def events(least, most):
    sizes = st.lists(st.integers(1, 4), min_size=least, max_size=most)
    return sizes.map(lambda sizes: [[(e, f) for f in range(n)] for e, n in enumerate(sizes)])


def pauses_s(edit):
    steps = zip(edit.frames, edit.frames[1:], np.diff(edit.times_s), strict=False)
    return [gap_s for before, after, gap_s in steps if before[0] != after[0]]


@given(events(2, 5), seeds)
def test_a_reordered_twin_has_the_same_frames_and_length_with_every_pair_swapped(parts, rng):
    video, twin = edits.reordered(parts, rng)
    assert list(video.frames) == sorted(twin.frames)
    assert list(twin.frames) == sorted(video.frames, key=lambda frame: -frame[0])
    assert video.end_s == pytest.approx(twin.end_s, abs=0.002)
    assert all(np.diff([*twin.times_s, twin.end_s]) > 0)


@given(events(3, 3), seeds)
def test_only_the_times_tell_a_stretched_video_from_its_twin(parts, rng):
    video, twin = edits.stretched(parts, rng)
    assert video.frames == twin.frames and video.end_s == pytest.approx(twin.end_s, abs=0.002)
    assert pauses_s(video)[0] > pauses_s(video)[1] and pauses_s(twin)[0] < pauses_s(twin)[1]


@given(events(1, 3), seeds)
def test_an_insertion_is_all_that_differs(parts, rng):
    video, twin = edits.inserted(parts, "brief", "other", rng)
    assert [(a, b) for a, b in zip(video.frames, twin.frames, strict=True) if a != b] == [
        ("brief", "other")
    ]
    assert video.times_s == twin.times_s


def test_a_reversal_keeps_the_times_and_uniform_frames_repeat_a_pause():
    video, twin = edits.reversal("abc", [5, 6, 14])
    assert (twin.frames, twin.times_s, video.times_s) == ("cba", [0, 1, 9], [0, 1, 9])
    assert "".join(video.uniform(10).frames) == "abbbbbbbbc"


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
