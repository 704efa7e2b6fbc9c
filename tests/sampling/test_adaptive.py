import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import longwatch
from longwatch import OptionError
from longwatch.sampling import AdaptiveSampler
from tests.support import DATA, needs_data, scenery, with_square

STAGE = scenery()
NOISE = np.random.default_rng(0).normal(0, 3, (7, *STAGE.shape)).astype(np.float32)


def sample(draw, seconds, fps=10, **options):
    """Key frames of the pictures `draw(t)`, under sensor noise."""
    frames = (
        (i / fps, (draw(i / fps) + NOISE[i % 7]).clip(0, 255).astype(np.uint8))
        for i in range(int(seconds * fps))
    )
    return longwatch.sample_frames(frames, **options).frames


def within(frames, start_s, end_s):
    return [frame for frame in frames if start_s - 1e-6 <= frame.time_s < end_s - 1e-6]


def distractions(t):
    """Drifting exposure, a patch that sways, and a clock whose minutes turn every 20 s."""
    picture = STAGE * np.float32(1 + 0.12 * np.sin(t / 5))
    picture[100:160, 20:100] = np.roll(scenery(5, (80, 60)), round(9 * np.sin(4 * t)), axis=1)
    for x, digit in ((290, int(t)), (270, int(t / 20))):
        picture[4:10, x : x + 4] = 255 * (digit % 2)
    return picture


def test_a_plateau_is_one_frame():
    (frame,) = sample(lambda t: STAGE, 30)
    assert (frame.time_s, frame.span_s, frame.reason, frame.box) == (0, 30, "start", None)


def test_distractions_are_learnt():
    assert within(sample(distractions, 70), 10, 70) == []


@settings(max_examples=8)
@given(
    st.integers(110, 300), st.integers(20, 165), st.sampled_from([5, 10, 30]), st.floats(0.2, 0.8)
)
def test_a_small_brief_event_is_caught_among_them_at_any_rate(x, y, fps, length_s):
    def draw(t):
        return (
            with_square(distractions(t), x, y, 11) if 12 <= t < 12 + length_s else distractions(t)
        )

    event, after = within(sample(draw, 16, fps), 10, 16)
    assert 12 <= event.time_s < 12 + length_s <= after.time_s
    x0, y0, x1, y1 = event.box
    assert x0 < (x + 5) / 320 < x1 and y0 < (y + 5) / 180 < y1 and (x1 - x0) * (y1 - y0) < 0.02


def test_one_frame_is_enough():
    frames = sample(
        lambda t: with_square(STAGE, 50, 50, 14) if round(t * 30) == 151 else STAGE, 8, fps=30
    )
    assert frames[1].time_s == 151 / 30


def test_an_event_is_seen_beside_a_larger_one():
    def draw(t):
        picture = with_square(STAGE, int(10 + 15 * (t - 3)), 110, 50) if t >= 3 else STAGE
        return with_square(picture, 280, 20, 12, (0, 0, 0)) if 6.1 <= t < 6.4 else picture

    assert within(sample(draw, 9, max_frames=4), 6.1, 6.4)


def test_two_brief_events_in_quick_succession_get_a_frame_each():
    def draw(t):
        return with_square(
            with_square(STAGE, 20, 50, 13 * (5 <= t < 5.2)), 250, 50, 18 * (5.3 <= t < 5.5)
        )

    frames = sample(draw, 8, fps=20)
    assert within(frames, 5, 5.2) and within(frames, 5.3, 5.5)


def test_what_comes_a_second_time_is_an_event_again():
    frames = sample(lambda t: with_square(STAGE, 50, 50, 30 * (t % 20 >= 12)), 45, fps=5)
    assert [frame.reason for frame in frames] == ["start", "event", "plateau", "event", "plateau"]


def test_an_event_is_shown_whole_not_as_its_first_sliver():
    def draw(t):
        return with_square(STAGE, 100, 60, max(round(50 - 50 * abs(t - 6)), 0))

    assert within(sample(draw, 12, max_frames=2), 5.7, 6.3)


def test_what_arrives_and_stays_becomes_scenery():
    frames = sample(lambda t: with_square(STAGE, 50, 50, 30) if t >= 5 else STAGE, 40)
    assert len(frames) == 2 and 5 <= frames[1].time_s < 7


def test_a_thing_that_creeps_in_is_noticed():
    frames = sample(
        lambda t: STAGE + (with_square(STAGE, 50, 50, 40) - STAGE.astype(float)) * t / 100,
        100,
        fps=3,
    )
    assert 2 <= len(frames) <= 14 and frames[-1].time_s > 70


def test_sudden_action_is_seen_in_phases():
    frames = sample(
        lambda t: with_square(STAGE, 100, int(20 + 90 * np.clip(t - 20, 0, 1)), 60), 25, fps=30
    )
    assert len(within(frames, 20, 21.1)) >= 4


def test_a_pan_is_covered_evenly():
    wide = np.hstack([scenery(seed) for seed in range(8)])
    frames = sample(lambda t: wide[:, int(60 * t) :][:, :320], 30)
    assert 15 <= len(frames) <= 30 and max(frame.span_s for frame in frames) < 3


def test_every_shot_has_a_frame_and_a_fade_has_none():
    def draw(t):
        if t < 4.4:
            return scenery(0 if t < 2 else 1 if t < 2.4 else 2)
        return scenery(2 if t < 6 else 3) * np.clip(abs(t - 6) - 0.5, 0, 1)

    times_s = [frame.time_s for frame in sample(draw, 10, fps=25)]
    assert times_s == pytest.approx([0, 2, 2.4, 7.5], abs=0.15)


def test_flat_colours_are_shots_and_lasting_black_is_reported():
    colours = [(200, 30, 30), (30, 200, 30), (0, 0, 0), (30, 30, 200)]
    frames = sample(lambda t: np.zeros_like(STAGE) + np.array(colours[int(t / 8)]), 32)
    assert [frame.time_s for frame in frames] == pytest.approx([0, 8, 16, 24], abs=0.21)
    assert frames[2].reason == "black"


def test_a_night_scene_is_still_watched():
    night = STAGE // 14
    assert within(
        sample(lambda t: with_square(night, 90, 90, 14, (70,) * 3) if 3 <= t < 3.4 else night, 12),
        3,
        3.4,
    )


def test_each_state_of_a_sparse_screen_recording_is_kept():
    screens = [
        (0, STAGE),
        (40, with_square(STAGE, 30, 30, 20)),
        (41.5, with_square(STAGE, 90, 30, 20)),
        (500, STAGE),
        (501, STAGE),
    ]
    assert [frame.time_s for frame in longwatch.sample_frames(screens).frames] == [0, 40, 41.5, 500]


@pytest.mark.parametrize(
    ("options", "seen"),
    [
        ({}, [True, True]),
        ({"ignore": ["0,0,0.5,1"]}, [False, True]),
        ({"regions": [(0, 0, 0.5, 1)]}, [True, False]),
        ({"sensitivity": 0.15}, [False, False]),
    ],
)
def test_regions_and_sensitivity(options, seen):
    def draw(t):
        return (
            with_square(STAGE, 40 if t < 5 else 250, 80, 10) if t % 5 > 3 and t % 5 < 3.5 else STAGE
        )

    frames = sample(draw, 10, **options)
    assert [bool(within(frames, start_s, start_s + 0.5)) for start_s in (3, 8)] == seen


def test_features_and_pil_images_work_too():
    rng = np.random.default_rng(0)
    usual, odd = rng.normal(size=(2, 64))
    vectors = [
        (i / 10, (odd if 50 <= i < 54 else usual) + rng.normal(0, 0.05, 64)) for i in range(100)
    ]
    images = [
        (i / 10, Image.fromarray(with_square(STAGE, 9, 9, 30 * (50 <= i < 54)))) for i in range(100)
    ]
    for frames in (vectors, images):
        kept = longwatch.sample_frames(frames).frames
        assert within(kept, 5, 5.4) and not within(kept, 0.1, 5) and not within(kept, 7, 10)


def test_misuse_is_refused():
    sampler = AdaptiveSampler()
    sampler.push(1.0, STAGE)
    for time_s, picture, message in [
        (1.0, STAGE, "must rise"),
        (2, STAGE / 1.0, "uint8"),
        (2, np.ones(4), "mixture"),
    ]:
        with pytest.raises(OptionError, match=message):
            sampler.push(time_s, picture)


def test_a_stream_is_answered_promptly_in_constant_memory():
    sampler, sizes = AdaptiveSampler(), []
    for i in range(3000):
        picture = with_square(STAGE, 30 + i // 10 % 250, 40, 20) if i % 100 >= 96 else STAGE
        assert all(i / 10 - pick.time_s <= 1.3 for pick in sampler.push(i / 10, picture))
        if i in (950, 2950):
            sizes.append(len(pickle.dumps(sampler)))
    assert sizes[1] < 1.05 * sizes[0]


@needs_data
def test_twelve_frames_show_six_visitors():
    frames = longwatch.sample(
        DATA / "fixed_camera/one-by-one-person-detection.mp4", max_frames=12
    ).frames
    assert all(
        within(frames, *stay)
        for stay in [(8, 16), (24, 42), (52, 66), (76, 83), (94, 116), (126, 132)]
    )
