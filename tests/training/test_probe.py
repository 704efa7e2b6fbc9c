import numpy as np
import pytest

from longwatch import Video, sample
from longwatch.events import flow
from longwatch.events.motion import CHANNELS, motion_features
from longwatch.learning.training.probe import fit_probe
from tests.support import scenery, with_square, write


def sliding(path, speed, fps=10, seconds=1.6):
    """A square that crosses at `speed` pixels a second."""
    places = (round(speed * n / fps) for n in range(round(seconds * fps)))
    return write(path, [with_square(scenery(), x, 60, 60) for x in places], fps=fps)


def motion(path):
    return motion_features(Video(path), sample(path, max_frames=4).frames)


def amount(path):
    return motion(path).mean(0)[: -flow.CHANNELS]


def test_motion_grows_with_speed_and_not_with_the_frame_rate(tmp_path):
    still, slow, fast = (amount(sliding(tmp_path / f"{n}.mp4", n)) for n in (0, 20, 150))
    assert (still < slow).all() and (slow < fast).all()
    assert amount(sliding(tmp_path / "30.mp4", 150, fps=30)) == pytest.approx(fast, abs=0.2)


@pytest.mark.parametrize("seed", range(3))
def test_manner_tells_shaking_from_gliding_at_any_size(seed):
    texture = np.random.default_rng(seed).uniform(0, 255, (48, 48))

    def manner(places, side):
        greys = np.full((len(places), 90, 160), 100.0)
        for grey, x in zip(greys, places, strict=True):
            grey[12 : 12 + side, x : x + side] = texture[:side, :side]
        speed, jerk, *_ = np.exp(flow.statistics(greys)) - 0.1
        return speed, jerk

    for side in (24, 48):
        assert manner(range(30, 48, 2), side) == pytest.approx((2, 0), abs=0.5)
        assert manner([30, 32] * 4, side) == pytest.approx((2, 4), abs=0.7)


def test_a_single_frame_has_no_motion(tmp_path):
    found = motion(sliding(tmp_path / "one.mp4", 150, seconds=0.1))
    assert found.shape == (1, CHANNELS) and np.isfinite(found).all() and (found < -2).all()


def probed(features, labels, groups):
    """The first feature is a cue, and the rest are appearance."""
    axes = np.eye(features.shape[1])
    centred = features - features.mean(0)
    return fit_probe(centred, [axes[:, :1]], axes[:, 1:], np.eye(2)[labels], groups.tolist())


@pytest.mark.parametrize("seed", range(3))
def test_appearance_is_not_trusted_where_it_only_tells_the_room(seed):
    rng, rooms = np.random.default_rng(seed), np.arange(100) // 10
    labels = rooms % 2
    looks = rng.normal(size=(10, 60))[rooms] + rng.normal(0, 0.05, (100, 60))
    probe = probed(np.c_[labels + rng.normal(0, 0.5, 100), looks], labels, rooms)
    assert probe.trust <= 0.01 and probe.weights[0, 1] > 0 > probe.weights[0, 0]


@pytest.mark.parametrize("groups", [np.arange(40) // 4, np.zeros(40, int)])
def test_appearance_is_trusted_where_it_tells_the_class(groups):
    rng, labels = np.random.default_rng(0), np.arange(40) % 2
    features = np.c_[rng.normal(size=40), labels[:, None] + rng.normal(0, 0.3, (40, 6))]
    probe = probed(features, labels, groups)
    assert probe.trust >= 0.1
    assert (((features - features.mean(0)) @ probe.weights).argmax(1) == labels).all()
