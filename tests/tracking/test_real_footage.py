import pytest

from longwatch import track
from tests.support import DATA, needs_data

pytestmark = needs_data


def test_six_people_visit_the_room():
    result = track(DATA / "fixed_camera/one-by-one-person-detection.mp4", labels=False)
    times_s = [time_s for each in result.tracks for time_s in each.interval]
    true_s = [6, 18, 22, 44, 50, 68, 74, 85, 92, 118, 124, 134]
    assert times_s == pytest.approx(true_s, abs=2.2) and result.warnings == []


def test_a_tree_in_a_gust_is_no_track():
    tracks = track(DATA / "things/windy_tree.mp4", labels=False, end=48).tracks
    assert [each for each in tracks if each.box[3] < 0.6] == []


@pytest.mark.weights
def test_real_models_find_the_one_red_car():
    road = DATA / "fixed_camera/car-detection.mp4"
    (red,) = track(road, what="a red car", start=10, end=22).tracks
    assert (red.label, red.direction) == ("car", "up")
    assert red.interval == pytest.approx((15, 18.5), abs=2)
