import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import longwatch
from longwatch import OptionError
from longwatch.scanning.curve import Curve
from tests.support import run_cli


@pytest.mark.parametrize("options", [{}, {"fps": 0.2}, {"start": 5}])
def test_bursts_are_where_things_happen(visits, options):
    story = longwatch.timeline(visits, **options)
    assert story.frames == longwatch.sample(visits, **options).frames
    assert story == longwatch.timeline(visits, **options)  # from the cache
    assert (story.bursts[0][0], story.bursts[1][0]) == (8, 20) and story.bursts[-1][1] < 23
    assert len(story.change) * story.step_s == pytest.approx(story.end_s - story.start_s)


@given(st.lists(st.tuples(st.floats(0, 400_000), st.floats(1e-4, 1)), max_size=8))
def test_a_curve_of_any_length_is_small_and_keeps_every_peak(changes):
    curve = Curve()
    for time_s, share in sorted(changes):
        curve.add(time_s, share)
    assert len(curve.peaks) <= 16_384
    for time_s, _ in changes:
        assert any(start - 0.01 <= time_s <= end + 0.01 for start, end in curve.bursts())


def test_a_contact_sheet_and_a_report_from_the_command(visits, tmp_path):
    done = run_cli("sample", visits, "--sheet", tmp_path / "sheet.png", "--json")
    colours = {colour for _, colour in Image.open(tmp_path / "sheet.png").getcolors(1 << 20)}
    assert (255, 176, 32) in colours and any(b > 230 and r < 30 for r, _, b in colours)
    page = run_cli("report", visits, "--out", tmp_path / "new" / "a.html", "--json")
    assert json.loads(page.stdout)["frames"] == len(json.loads(done.stdout)["frames"])


def test_neither_can_overwrite_a_video(visits):
    with pytest.raises(OptionError, match=r"--sheet must name a \.jpg"):
        longwatch.sample(visits, sheet=visits)
    with pytest.raises(OptionError, match=r"--out must name a \.html"):
        longwatch.report(visits, out=visits)
