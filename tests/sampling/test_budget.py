import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from longwatch.sampling import Pick
from longwatch.sampling.budget import key_frames, time_alike


def story(number, start_s, phases, area):
    looks = np.random.default_rng(number).normal(size=(phases, 8)) * area
    return [
        Pick(start_s + i / 8, "burst", (0.2, 0.2, 0.4, 0.4), number, area, looks[i])
        for i in range(phases)
    ]


@given(
    st.lists(st.tuples(st.integers(1, 12), st.floats(1e-3, 0.5)), min_size=1, max_size=15),
    st.integers(1, 60),
)
def test_every_event_comes_before_any_second_phase(events, budget):
    picks = [
        pick for n, (phases, area) in enumerate(events) for pick in story(n, 100 * n, phases, area)
    ]
    end_s = 100.0 * len(events) + 1000
    frames = key_frames(picks, end_s, budget)

    assert len(frames) == min(budget, len(picks))
    told = {frame.time_s // 100 for frame in frames}
    assert len(told) == min(budget, len(events))
    assert budget < 2 or len(events) - 1 in told
    assert all(frame.span_s > 0 for frame in frames)
    assert frames[0].time_s + sum(frame.span_s for frame in frames) == pytest.approx(end_s)


def test_spare_frames_go_to_the_strongest_burst():
    picks = (
        story(0, 0, 1, 1) + story(1, 100, 8, 0.002) + story(2, 200, 8, 0.2) + story(3, 300, 1, 0.01)
    )
    assert sum(200 <= frame.time_s < 300 for frame in key_frames(picks, 400, 8)) >= 4


def test_a_day_of_endless_action_is_covered_evenly():
    looks = np.random.default_rng(0).normal(size=(60_000, 8))
    picks = [Pick(1.44 * i, "burst", None, i // 3, 0.05, look) for i, look in enumerate(looks)]
    assert max(frame.span_s for frame in key_frames(picks, 86_400, 48)) < 3 * 86_400 / 48


def test_a_rest_that_the_budget_leaves_out_counts_for_the_frame_that_looks_like_it():
    empty, visitor = np.zeros(8), np.ones(8)
    picks = [
        Pick(0, "start", None, 0, 1.0, empty),
        Pick(100, "event", None, 1, 0.1, visitor),
        Pick(104, "burst", None, 1, 0.1, 0.9 * visitor),
        Pick(110, "plateau", None, None, 0.0, empty),
    ]
    frames = [picks[0].until(100), picks[1].until(600)]
    assert time_alike(picks, 600, frames) == {0: 590, 100: 10}
