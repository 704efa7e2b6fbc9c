"""Every kind of file gives each frame the time at which a player shows it."""

from fractions import Fraction

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import longwatch
from longwatch import OptionError, Video
from tests.support import FPS, number_of, numbered, write, write_audio

KINDS = {
    "a.mp4": {},
    "open-gop.mp4": {"options": {"x264-params": "open-gop=1:bframes=3:b-adapt=0"}},
    "refresh.mp4": {"options": {"x264-params": "intra-refresh=1"}},
    "hevc.mp4": {"codec": "libx265"},
    "fragments.mp4": {"muxer": {"movflags": "frag_keyframe+empty_moov"}},
    "a.mkv": {},
    "live.webm": {"codec": "libvpx-vp9", "muxer": {"live": "1"}},
    "a.ts": {},
    "open-gop.ts": {"options": {"x264-params": "open-gop=1:bframes=3:b-adapt=0"}},
    "a.mpg": {"codec": "mpeg2video", "options": {"bf": "2"}},
    "h264.avi": {},
    "xvid.avi": {"codec": "mpeg4", "options": {"bf": "2"}},
    "a.asf": {"codec": "wmv2"},
    "a.flv": {},
}


def timeline(video):
    return [(frame.time_s, number_of(frame.image())) for frame in video.frames()]


def assert_regular(video, count, fps=FPS):
    times_s, numbers = zip(*timeline(video), strict=True)
    assert list(numbers) == list(range(count))
    assert times_s == pytest.approx(np.arange(count) / fps, abs=1.1e-3)


@pytest.fixture(scope="module", params=KINDS)
def kind(request, tmp_path_factory):
    return write(tmp_path_factory.mktemp("kind") / request.param, 100, **KINDS[request.param])


def test_every_frame_has_its_time_and_nothing_is_warned_of(kind):
    assert_regular(video := Video(kind), 100)
    assert video.warnings == []
    assert longwatch.sample(kind, fps=1).duration_s == pytest.approx(4, abs=2e-3)


@given(st.lists(st.integers(0, 99), min_size=1, max_size=4).map(sorted))
def test_a_fetched_picture_is_the_one_at_its_time(kind, numbers):
    frames = Video(kind).frames_at((number + 0.5) / FPS for number in numbers)
    assert [number_of(frame.image()) for frame in frames] == numbers


def test_a_range_is_clipped_to_its_ends(kind):
    video = Video(kind)
    frames = list(video.frames(2.02, 3.0))
    assert [number_of(frame.image()) for frame in frames] == list(range(50, 75))
    assert (frames[0].time_s, frames[-1].end_s, video.warnings) == (2.02, 3.0, [])


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_far_frames_are_reached_by_seeking_or_skipping(tmp_path, name):
    video = Video(write(tmp_path / name, 400, fps=2))
    assert [number_of(frame.image()) for frame in video.frames_at([1, 90.5, 91, 199.9])] == [
        2,
        181,
        182,
        399,
    ]
    assert number_of(next(video.frames(150)).image()) == 300


def test_false_key_frames_do_not_mislead(tmp_path):
    def flag_all(packets):
        for packet in packets:
            packet.is_keyframe = True
        return packets

    video = Video(
        write(tmp_path / "a.mp4", 100, codec="mpeg4", options={"g": "50"}, alter=flag_all)
    )
    assert [number_of(frame.image()) for frame in video.frames_at([1.8, 3.8])] == [45, 95]


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_variable_rate_and_long_gaps(tmp_path, name):
    times_s = [0, 0.02, 0.5, 0.533, 45, 45.1, 300, 300.04]
    video = Video(write(tmp_path / name, len(times_s), times_s, options={"bf": "0"}))
    assert timeline(video) == list(zip(times_s, range(8), strict=True))
    assert number_of(next(video.frames_at([200])).image()) == 5
    assert name == "a.ts" or video.warnings == []


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_a_late_start_counts_from_zero(tmp_path, name):
    assert_regular(video := Video(write(tmp_path / name, 30, 7.5 + np.arange(30) / FPS)), 30)
    assert video.warnings == []


def test_an_edit_list_hides_the_leading_key_frame(tmp_path):
    video = Video(write(tmp_path / "a.mp4", 30, (np.arange(30) - 4) / FPS))
    assert timeline(video) == [(pytest.approx(i / FPS), i + 4) for i in range(26)]
    assert video.warnings == []


@pytest.mark.parametrize("stated_ms", [0.0, 500.0, 90_000.0])
def test_a_wrong_duration_is_ignored(tmp_path, stated_ms):
    data = bytearray(write(tmp_path / "a.mkv", 50).read_bytes())
    at = data.index(b"\x44\x89\x88") + 3  # Matroska's Duration element
    data[at : at + 8] = np.array(stated_ms, ">f8").tobytes()
    (tmp_path / "a.mkv").write_bytes(data)
    result = longwatch.sample(tmp_path / "a.mkv", method="uniform", max_frames=4)
    assert result.duration_s == 2
    assert [frame.time_s for frame in result.frames] == [0, 0.48, 1, 1.48]


@pytest.mark.parametrize("second_starts_s", [0, 0.6, 3600])
def test_joined_recordings_follow_each_other(tmp_path, second_starts_s):
    first = write(tmp_path / "1.ts", 40)
    pictures = [numbered(i, (192, 96)) for i in range(40, 80)]  # and the resolution changes
    second = write(tmp_path / "2.ts", pictures, second_starts_s + np.arange(40) / FPS)
    (tmp_path / "both.ts").write_bytes(first.read_bytes() + second.read_bytes())
    assert_regular(video := Video(tmp_path / "both.ts"), 80)
    assert (
        len(video.warnings) == 1 and "jumps" in video.warnings[0] and "0:01.60" in video.warnings[0]
    )
    (late,) = video.frames_at([2.8])
    assert (number_of(late.image()), late.image().size) == (70, (192, 96))
    assert longwatch.sample(tmp_path / "both.ts").duration_s == pytest.approx(3.2)


def test_joined_recordings_may_differ_in_stream_number_and_pixel_shape(tmp_path):
    def widen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)

    first = write(tmp_path / "1.ts", 40)
    pictures = [numbered(i) for i in range(40, 80)]
    second = write(tmp_path / "2.ts", pictures, muxer={"mpegts_start_pid": "512"}, setup=widen)
    (tmp_path / "both.ts").write_bytes(first.read_bytes() + second.read_bytes())
    video = Video(tmp_path / "both.ts")
    numbers = [number for _, number in timeline(video)]
    assert (numbers[:39], numbers[-40:]) == (list(range(39)), list(range(40, 80)))
    assert "jumps" in video.warnings[0]
    assert [frame.image().width for frame in video.frames_at([0.5, 2.5])] == [96, 192]


def test_the_33_bit_clock_wraps(tmp_path):
    assert_regular(
        Video(write(tmp_path / "a.ts", 100, 2**33 // 90_000 - 2 + np.arange(100) / FPS)), 100
    )


def test_stamps_in_decoding_order_are_sorted_out(tmp_path):
    def mislabel(packets):
        for packet in packets:
            packet.pts = packet.dts
        return packets

    options = {"x264-params": "bframes=3:b-adapt=0"}
    assert_regular(
        video := Video(
            write(
                tmp_path / "a.mp4", 40, options=options, alter=mislabel, muxer={"use_editlist": "0"}
            )
        ),
        40,
    )
    assert video.warnings == []


def test_one_wild_stamp_moves_nothing_else(tmp_path):
    def spike(packets):
        packets[15].pts += 3600 * FPS
        return packets

    assert_regular(Video(write(tmp_path / "a.ts", 40, options={"bf": "0"}, alter=spike)), 40)


@pytest.mark.parametrize(("name", "codec"), [("a.h264", "libx264"), ("a.h265", "libx265")])
def test_raw_streams_are_timed_by_counting(tmp_path, name, codec):
    path = write(tmp_path / name, 30, codec=codec, fps=10)
    assert_regular(video := Video(path), 30, fps=10)
    assert "assume 10 frames a second" in video.warnings[0]
    assert_regular(video := Video(path, source_fps=4), 30, fps=4)
    assert number_of(next(video.frames_at([5.0])).image()) == 20
    assert video.warnings == []


def test_a_start_without_a_key_frame(tmp_path):
    video = Video(
        write(tmp_path / "a.ts", 40, options={"bf": "0"}, alter=lambda packets: packets[4:])
    )
    assert timeline(video) == [(pytest.approx(i / FPS), i + 10) for i in range(30)]
    assert "without an I-frame: 0.24 s" in video.warnings[0]


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_the_main_stream_is_chosen_over_a_cover_and_a_preview(tmp_path, name):
    with av.open(str(tmp_path / name), "w") as out:
        packets = write_audio(out, 5)  # longer than the video, which is no loss
        for codec, size, first, count in [
            ("mjpeg", (384, 256), 900, 1),
            ("libx264", (96, 64), 500, 9),
            ("libx264", (192, 128), 0, 20),
        ]:
            stream = out.add_stream(codec, FPS, width=size[0], height=size[1])
            if codec == "mjpeg":
                stream.pix_fmt, stream.disposition = "yuvj420p", av.stream.Disposition.attached_pic
            for index in range(count):
                packets += stream.encode(av.VideoFrame.from_ndarray(numbered(first + index, size)))
            packets += stream.encode()
        out.mux(packets)
    assert_regular(video := Video(tmp_path / name), 20)
    assert video.warnings == []
    with av.open(str(tmp_path / name)) as container:
        preview = next(stream.index for stream in container.streams.video if stream.width == 96)
    assert timeline(Video(tmp_path / name, stream=preview))[0] == (0, 500)
    with pytest.raises(OptionError, match="no video stream 9"):
        Video(tmp_path / name, stream=9)


def test_times_past_the_end(tmp_path):
    video = Video(write(tmp_path / "a.mp4", 50))
    with pytest.raises(OptionError, match=r"--start 1:40\.00 is past the end .* ends at 0:02\.00"):
        list(video.frames(100))
    with pytest.raises(OptionError, match="past the end"):
        list(video.frames_at([1, 2.5]))
    assert len(list(video.frames(0, 9))) == 50
    assert "--end 0:09.00 is past the end" in video.warnings[0]


def test_hardware_decoding_works_or_says_that_it_does_not(tmp_path):
    assert_regular(video := Video(write(tmp_path / "a.mp4", 20), hardware=True), 20)
    assert video._hardware is not None or "decoded in software" in video.warnings[0]


def test_seeking_back_to_an_i_frame_that_was_passed_shifts_no_frame(tmp_path, fps=5):
    with av.open(path := tmp_path / "screen.mp4", "w") as out:
        options = {"x264-params": "keyint=1000:scenecut=0"}
        stream = out.add_stream("libx264", fps, options, width=64, height=64)
        for number in range(100 * fps):
            picture = np.full((64, 64, 3), 2 * (number // fps), np.uint8)
            out.mux(stream.encode(av.VideoFrame.from_ndarray(picture)))
        out.mux(stream.encode())
    times_s = [10, 50, 55, 95]
    shown = [np.asarray(each.image()).mean() / 2 for each in Video(path).frames_at(times_s)]
    assert shown == pytest.approx(times_s, abs=1.5)
