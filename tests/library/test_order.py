import numpy as np
import pytest

import longwatch
from longwatch.library.search.ordering import _first_showing
from tests.support import DATA, needs_data, showing


@pytest.mark.parametrize("colours_shown", [("red", "blue", "green"), ("green", "blue", "red")])
def test_events_come_in_the_order_of_their_first_showing(colours, folder, colours_shown):
    a, b, c = colours_shown
    video = showing(folder / "a.mp4", (a, 3, 5), (b, 10, 11, (20, 20)), (c, 16, 18), (a, 24, 28))
    events = longwatch.order(video, ["yellow", "blue", "green", "red"]).events
    assert [(e.text, e.time_s) for e in events] == [(a, 3), (b, 10), (c, 16), ("yellow", None)]
    assert events[0].evidence.end_s == 5 and events[-1].evidence is None


@pytest.mark.parametrize("step", [1, -1])
def test_two_states_that_both_fit_every_frame(step):
    """The first wording scores higher throughout, and both score highest in the same frame."""
    on_table = np.array([-5, 9, 9.5, 10, 8, -5])[::step]
    in_hand = np.array([-5, 4, 4.2, 7, 6.5, -5])[::step]
    starts = [
        _first_showing(own, 2, rival[None], np.array([2]), sure=5)[1].start
        for own, rival in ((on_table, in_hand), (in_hand, on_table))
    ]
    assert (starts[0] < starts[1]) == (step == 1)


@pytest.mark.parametrize(
    ("earlier", "best", "counts"), [(7, 9, True), (3, 4, True), (3, 5.5, False), (7, 14, False)]
)
def test_a_weaker_earlier_showing_counts_if_it_is_close_or_sure(earlier, best, counts):
    own = np.array([-5, earlier, -5, -5, best, -5], float)
    peak, _ = _first_showing(own, 2, np.empty((0, 6)), np.empty(0), sure=6)
    assert peak == (1 if counts else 4)


@needs_data
@pytest.mark.weights
def test_real_siglip_finds_and_orders_real_things():
    video = DATA / "edited" / "testvideo.mp4"
    events = longwatch.order(video, ["a submarine", "a deer", "a dry leaf"]).events
    assert [event.text for event in events] == ["a dry leaf", "a deer", "a submarine"]
    assert 6 < events[1].time_s < 10 and events[2].time_s is None
