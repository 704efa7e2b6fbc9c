import json

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import longwatch
from longwatch import KeyFrame, ModelError, OptionError
from longwatch.classifying.views import frame_numbers, normalised
from longwatch.common.times import Interval
from longwatch.events.windows import active_windows, merge, view_times
from longwatch.nn import save_model
from tests.nn.test_videomamba import small
from tests.support import run_cli, scenery, write

COLOURS = {"red": (200, 40, 40), "green": (40, 200, 40), "blue": (40, 40, 200)}


@pytest.fixture(scope="module")
def model():
    """Trained for a moment to name a clip's colour."""
    model = small(drop_path=0)
    model.labels = list(COLOURS)
    flat = torch.tensor(list(COLOURS.values())).view(3, 3, 1, 1, 1).expand(3, 3, 2, 32, 32) / 255
    clips, optimiser = (
        torch.cat([normalised(each, model.preprocessing)[None] for each in flat]),
        torch.optim.Adam(model.parameters(), 1e-2),
    )
    for _ in range(60):
        optimiser.zero_grad()
        F.cross_entropy(model(clips + torch.randn_like(clips) / 3), torch.arange(3)).backward()
        optimiser.step()
    return model.eval()


def coloured(name, seconds):
    return [np.full((48, 64, 3), COLOURS[name], np.uint8)] * (5 * seconds)


def test_frame_numbers_follow_the_official_formula():
    assert frame_numbers(300, 8, 4)[0] == [7, 44, 82, 119, 157, 194, 231, 269]
    assert frame_numbers(1, 2, 2) == [[0, 0], [0, 0]]


def test_twelve_views_are_averaged(model, tmp_path):
    path = write(
        tmp_path / "a.mkv", [scenery(i, (96, 48)) for i in range(21)], codec="ffv1", pix_fmt="bgr0"
    )
    pixels = (
        torch.tensor(np.array([scenery(i, (96, 48)) for i in range(21)])).permute(0, 3, 1, 2) / 255
    )
    frames = F.interpolate(pixels, (32, 64), mode="bilinear").transpose(0, 1)
    views = [frames[:, [t, t + 10], :, x : x + 32] for t in (2, 4, 6, 8) for x in (0, 16, 32)]
    clips = torch.cat([normalised(view, model.preprocessing)[None] for view in views])

    labels = sorted(longwatch.classify(path, model=model).labels, key=lambda label: label.index)
    assert [label.probability for label in labels] == pytest.approx(
        model(clips).softmax(-1).mean(0).tolist(), abs=1e-4
    )
    assert longwatch.embed(path, model=model).vector == pytest.approx(
        model.forward_features(clips).mean(0).tolist(), abs=1e-4
    )


def test_a_timeline_skips_plateaus(model, tmp_path):
    path = write(
        tmp_path / "a.mp4", coloured("red", 20) + coloured("blue", 4) + coloured("green", 30), fps=5
    )
    segments = longwatch.classify(path, model=model, timeline=True).segments
    assert [(each.start_s, each.end_s, each.label) for each in segments] == [
        (0, 4, "red"),
        (20, 24, "blue"),
        (24, 28, "green"),
    ]


@given(st.lists(st.floats(0, 99.9), min_size=1, max_size=30).map(sorted), st.floats(0.1, 200))
def test_windows_hold_every_event_and_never_overlap(times_s, window_s):
    windows = active_windows([KeyFrame(time_s, 0, "event") for time_s in times_s], 0, 100, window_s)
    edges = [edge for window in windows for edge in window]
    assert edges == sorted(edges) and edges[0] >= 0 and edges[-1] <= 100
    assert all(any(first <= time_s < last for first, last in windows) for time_s in times_s)


def test_a_brief_event_is_among_its_windows_frames():
    shares = np.array([[0.125, 0.375, 0.625, 0.875]])
    assert view_times(Interval(8, 12), shares, np.array([2, 9.1])) == [[8.5, 9.1, 10.5, 11.5]]


def test_only_touching_windows_of_one_class_merge():
    probabilities = np.array([[0.9, 0.1], [0.7, 0.3], [0.6, 0.4], [0.2, 0.8]])
    merged = list(merge([Interval(at, at + 4) for at in (0, 4, 20, 24)], probabilities))
    assert merged == [((0, 8), 0, 0.8), ((20, 24), 0, 0.6), ((24, 28), 1, 0.8)]


def test_the_commands(model, tmp_path):
    save_model(model, tmp_path / "model")
    (tmp_path / "labels.txt").write_text("rot\n[b]grün\nblau\n")
    common = [write(tmp_path / "a.mp4", coloured("green", 2)), "--model", tmp_path / "model"]

    done = run_cli(
        "classify", *common, "--labels", tmp_path / "labels.txt", "--explain", tmp_path / "why.png"
    )
    assert done.stdout.splitlines()[0].endswith("%  [b]grün")
    assert Image.open(tmp_path / "why.png").height > 448
    done = run_cli("embed", *common, "--out", tmp_path / "f.npy", "--json")
    assert json.loads(done.stdout)["shape"] == [16] == list(np.load(tmp_path / "f.npy").shape)


def test_random_and_headless_models_are_refused(visits, tmp_path):
    save_model(small(), tmp_path)
    for use in (longwatch.classify, longwatch.embed):
        with pytest.raises(ModelError, match="still random"):
            use(visits, model=tmp_path)
    headless = small(num_classes=0)
    headless.untrained = False
    with pytest.raises(ModelError, match="no classifier head"):
        longwatch.classify(visits, model=headless)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"views": "lots"}, "like 4x3"),
        ({"frames": 5000}, "--frames"),
        ({"sensitivity": 2}, "needs --timeline"),
        ({"labels": ["a"]}, "3 classes"),
        ({"device": "tpu"}, "no device"),
    ],
)
def test_bad_options(model, visits, options, message):
    with pytest.raises(OptionError, match=message):
        longwatch.classify(visits, model=model, **options)
