import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import longwatch
from longwatch import OptionError
from longwatch.sampling import SamplingOptions
from longwatch.sampling.types import signal_of
from tests.support import scenery

VECTOR = np.ones(2)


def times(frames, **options):
    return [frame.time_s for frame in longwatch.sample_frames(frames, **options).frames]


def test_uniform_by_rate_and_by_count():
    frames = [(i / 10, VECTOR) for i in range(100)]
    assert times(frames, method="uniform") == list(range(10))
    assert times(frames, fps=0.4) == [0, 2.5, 5, 7.5]
    assert times(frames, method="uniform", max_frames=5) == [0, 2, 4, 6, 8]
    assert times(frames, fps=1, max_frames=4) == [0, 3, 6, 9]
    assert len(times(frames, fps=99)) == 100


@given(st.lists(st.floats(0.01, 50), min_size=1, max_size=40), st.integers(1, 50))
def test_uniform_gives_that_many_distinct_frames_at_any_spacing(gaps_s, count):
    kept = times(
        [(time_s, VECTOR) for time_s in np.cumsum(gaps_s)], method="uniform", max_frames=count
    )
    assert len(set(kept)) == len(kept) == min(count, len(gaps_s))


def test_cosine_follows_the_published_rule():
    angles = [0, 1, 1] + [1.39] * 7 + [1.41] * 40  # 1 − cos passes 0.08 at 0.403
    frames = [(i, np.array([np.cos(angle), np.sin(angle)])) for i, angle in enumerate(angles)]
    assert times(frames, method="cosine") == [0, 2, 10, 40]
    assert times(frames, method="cosine", threshold=0.2, min_gap=1, max_gap=45) == [0, 1, 46]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "best"}, "Unknown method"),
        ({"method": "adaptive", "fps": 1}, "--fps is for --method uniform"),
        ({"max_frames": 0}, "--max-frames must be"),
        ({"fps": float("nan")}, "--fps must be"),
        ({"start": "1:00", "end": 30}, "must be after --start"),
        ({"regions": ["10,10,200,200"]}, "as fractions"),
        ({"ignore": ["0,0,1,1"]}, "covers all"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(OptionError, match=message):
        SamplingOptions(**options)


def test_tensors_with_channels_first_and_floats_give_the_same_signal():
    tensor = torch.from_numpy(picture := scenery()).permute(2, 0, 1)
    for form in (tensor, (tensor / 255).requires_grad_(), picture / 255):
        np.testing.assert_array_equal(signal_of(form), signal_of(picture))
    assert signal_of((tensor[:1] / 255).bfloat16()).shape == signal_of(picture).shape
    with pytest.raises(OptionError, match="not normalised"):
        signal_of((tensor / 255 - 0.45) / 0.22)
