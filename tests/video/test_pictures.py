"""Every kind of file gives an upright, normal-looking picture."""

from fractions import Fraction

import av
import numpy as np
import pytest
from av.codec.context import Flags
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import longwatch
from longwatch import Video
from longwatch.video import thumbnail_of_rgb
from tests.support import scenery, with_square, write

SCENE = scenery(3)


def first_frame(path):
    return next(Video(path).frames())


def error(frame, expected):
    return np.abs(np.asarray(frame.image(), float) - expected).mean()


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_rotation_and_flip_apply_to_the_picture_and_the_box(tmp_path, degrees, mirrored):
    marked = with_square(SCENE, 20, 20, 30)
    path = write(
        tmp_path / "a.mp4",
        [SCENE] * 30 + [marked] * 10 + [SCENE] * 30,
        setup=lambda stream: stream.set_display_rotation(degrees, hflip=mirrored),
    )

    def shown(pixels):
        return np.rot90(pixels, degrees // 90)[:, :: -1 if mirrored else 1]

    assert error(first_frame(path), shown(SCENE)) < 3
    changed = shown((marked != SCENE).any(axis=2))
    y, x = np.argwhere(changed).mean(axis=0) / changed.shape
    region = (max(x - 0.2, 0), max(y - 0.3, 0), min(x + 0.3, 1), min(y + 0.2, 1))
    for regions in (None, [region]):
        x0, y0, x1, y1 = longwatch.sample(path, regions=regions).frames[1].box
        assert ((x0 + x1) / 2, (y0 + y1) / 2) == pytest.approx((x, y), abs=0.04)
    part = first_frame(path).thumbnail(region)
    assert np.abs(part - thumbnail_of_rgb(shown(SCENE), region)).mean() < 2


def test_non_square_pixels_are_stretched_before_turning(tmp_path):
    def setup(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)
        stream.set_display_rotation(90)

    assert first_frame(write(tmp_path / "a.mp4", [SCENE], setup=setup)).image().size == (180, 640)


@pytest.mark.parametrize(
    "pix_fmt",
    ["yuv420p10le", "yuv444p12le", "yuv422p", "yuv440p", "gbrp10le", "bgr0", "gray", "gray16le"],
)
def test_depths_layouts_and_odd_sizes(tmp_path, pix_fmt):
    scene = scenery(3, (321, 181))
    if "gray" in pix_fmt:
        scene = scene[..., :1].repeat(3, 2)
    frame = first_frame(write(tmp_path / "a.mkv", [scene], codec="ffv1", pix_fmt=pix_fmt))
    assert error(frame, scene) < 3
    assert np.abs(frame.thumbnail() - thumbnail_of_rgb(scene)).mean() < 2


def test_rows_stored_bottom_up(tmp_path):
    path = write(tmp_path / "a.avi", [SCENE], codec="rawvideo", pix_fmt="bgr24")
    data = path.read_bytes()
    path.write_bytes(data.replace(np.int32(-180).tobytes(), np.int32(180).tobytes(), 1))
    frame = first_frame(path)
    assert error(frame, SCENE[::-1]) < 1
    assert np.abs(frame.thumbnail() - thumbnail_of_rgb(SCENE[::-1])).mean() < 2


@pytest.mark.parametrize(("matrix", "tag"), [("ITU601", 6), ("ITU709", 1)])
@pytest.mark.parametrize("color_range", [1, 2])
def test_range_and_matrix_follow_the_tags(tmp_path, matrix, tag, color_range):
    def setup(stream):
        stream.codec_context.color_range, stream.codec_context.colorspace = color_range, tag

    yuv = av.VideoFrame.from_ndarray(SCENE).reformat(
        format="yuv420p", dst_colorspace=matrix, dst_color_range=color_range
    )
    frame = first_frame(write(tmp_path / "a.mp4", [yuv], setup=setup, options={"qp": "0"}))
    assert error(frame, SCENE) < 1.5


def pq(light):
    y = (light * 203 / 10_000) ** 0.1593017578125
    return ((0.8359375 + 18.8515625 * y) / (1 + 18.6875 * y)) ** 78.84375


def hlg(light):
    e = (light * 203 / 1000) ** (1 / 1.2)
    return np.where(
        e <= 1 / 12,
        np.sqrt(3 * e),
        0.17883277 * np.log(np.maximum(12 * e - 0.28466892, 1e-9)) + 0.55991073,
    )


@pytest.mark.parametrize(("curve", "tag"), [(pq, 16), (hlg, 18)])
def test_hdr_is_tone_mapped(tmp_path, curve, tag):
    to_bt2020 = np.array([[0.627, 0.329, 0.043], [0.069, 0.920, 0.011], [0.016, 0.088, 0.896]])
    signal = (255 * curve((SCENE / 255) ** 2.4 @ to_bt2020.T)).round().astype(np.uint8)

    def setup(stream):
        context = stream.codec_context
        context.color_trc, context.color_primaries, context.colorspace, context.color_range = (
            tag,
            9,
            9,
            1,
        )

    yuv = av.VideoFrame.from_ndarray(signal).reformat(
        format="yuv420p10le", dst_colorspace="BT2020", dst_color_range=1
    )
    frame = first_frame(
        write(tmp_path / "a.mkv", [yuv], codec="ffv1", pix_fmt="yuv420p10le", setup=setup)
    )
    shown = np.asarray(frame.image(), float)
    assert abs(shown.mean() - SCENE.mean()) < 25
    assert (
        np.ptp(shown, axis=2).mean()
        > 0.7 * np.ptp(SCENE, axis=2).mean()
        > np.ptp(signal, axis=2).mean()
    )


@pytest.mark.parametrize(
    ("name", "codec", "pix_fmt"), [("a.mov", "png", "rgba"), ("a.webm", "libvpx-vp9", "yuva420p")]
)
def test_black_on_transparent_stays_visible(tmp_path, name, codec, pix_fmt):
    drawing = np.zeros((64, 96, 4), np.uint8)
    drawing[:, :48, 3] = 255
    frame = first_frame(write(tmp_path / name, [drawing] * 3, codec=codec, pix_fmt=pix_fmt))
    assert np.asarray(frame.image())[32, [10, 80], 0] == pytest.approx([0, 128], abs=6)
    assert frame.thumbnail()[0, 45, [10, 150]] == pytest.approx([0, 128], abs=6)


def test_interlacing_leaves_no_comb(tmp_path):
    def setup(stream):
        stream.codec_context.flags |= Flags.interlaced_dct | Flags.interlaced_me

    combed = np.full((128, 128, 3), 30, np.uint8)
    combed[0::2, 20:50] = combed[1::2, 70:100] = 220
    frame = first_frame(write(tmp_path / "a.ts", [combed] * 3, setup=setup))
    assert np.abs(np.diff(np.asarray(frame.image(), float)[8:-8], axis=0)).mean() < 4


@given(st.integers(1, 2000), st.integers(1, 300))
def test_a_thumbnail_of_any_size_keeps_the_level(width, height):
    assert thumbnail_of_rgb(np.full((height, width, 3), 77, np.uint8))[0] == pytest.approx(
        77, abs=0.01
    )


@pytest.mark.parametrize("width", [320, 640, 960, 1280, 1920, 854])
def test_a_thumbnail_is_the_area_mean(width):
    scene = scenery(1, (width, 360))
    expected = np.asarray(
        Image.fromarray(scene).convert("L").resize((160, 90), Image.Resampling.BOX)
    )
    assert np.abs(thumbnail_of_rgb(scene)[0] - expected).mean() < 1
