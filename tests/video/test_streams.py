import numpy as np
import pytest

from longwatch import Video
from longwatch.video.clips import cut_clip
from longwatch.video.streams import sound
from tests.support import number_of, numbered, with_sound, write


def beep_s(video):
    return next(
        time_s + np.argmax(abs(samples[0]) > 0.1) / 8000
        for time_s, samples in sound(video, 8000, "mono")
        if abs(samples).max() > 0.1
    )


@pytest.mark.parametrize(("sound_s", "first_frame_s"), [(0, 0), (2, 0), (0, 1)])
def test_sound_keeps_step_with_the_frames_and_so_does_a_clip(tmp_path, sound_s, first_frame_s):
    times_s = np.arange(96_000) / 16_000
    samples = 0.5 * np.sin(3000 * times_s) * (times_s > 3)
    path = with_sound(tmp_path / "a.mkv", samples, start_s=sound_s, first_frame_s=first_frame_s)
    expected_s = 3 + sound_s - first_frame_s
    assert beep_s(Video(path)) == pytest.approx(expected_s, abs=0.02)

    cut_clip(Video(path), 1, expected_s + 1, tmp_path / "clip.mp4")
    clip = Video(tmp_path / "clip.mp4")
    assert beep_s(clip) == pytest.approx(expected_s - 1, abs=0.03)
    assert [number_of(f.image()) for f in clip.frames()] == list(range(5, 5 * expected_s + 5))


def test_a_clip_keeps_uneven_times_and_takes_odd_sizes(tmp_path):
    pictures = [numbered(index, (97, 65)) for index in range(4)]
    path = write(tmp_path / "a.mkv", pictures, [0, 1, 1.1, 9], codec="ffv1")
    cut_clip(Video(path), 0.5, 6, tmp_path / "clip.mp4")
    frames = list(Video(tmp_path / "clip.mp4").frames())
    assert [frame.time_s for frame in frames] == [0, 0.5, 0.6] and frames[-1].end_s == 5.5
