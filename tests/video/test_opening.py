"""Names, bad files, limits, and files that point elsewhere."""

import contextlib
import os
import socket
import struct
import sys
import threading

import av
import pytest

from longwatch import Video, VideoError
from tests.support import number_of, run_cli, write, write_audio


@pytest.mark.parametrize(
    "name",
    [
        "two words.mp4",
        "监控录像.mp4",
        "12:30:00.mp4",
        "http:x.mp4",
        "f%d.mp4",
        "-x.mp4",
        "CLIP.MP4",
        "none",
    ],
)
def test_a_name_is_only_a_name(tmp_path, monkeypatch, name):
    write(tmp_path / "made.mp4", 5).rename(tmp_path / name)
    monkeypatch.chdir(tmp_path)
    assert [number_of(frame.image()) for frame in Video(name).frames()] == [0, 1, 2, 3, 4]


def test_each_bad_file_has_its_own_message(tmp_path):
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "notes.txt").write_text("Some notes.\n" * 400)
    (tmp_path / "noise.mp4").write_bytes(bytes(range(7, 200)) * 40)
    os.mkfifo(tmp_path / "pipe.mp4")
    with av.open(str(tmp_path / "song.m4a"), "w") as out:
        out.mux(write_audio(out, 1))
    causes = {
        "gone.mp4": "does not exist",
        ".": "is a folder",
        "empty.mp4": "is empty",
        "notes.txt": "is not a video",
        "noise.mp4": "is not a video",
        "pipe.mp4": "is a pipe",
        "song.m4a": "has only audio",
    }
    for name, cause in causes.items():
        with pytest.raises(VideoError, match=cause):
            Video(tmp_path / name)


@pytest.mark.parametrize("suffix", [".m3u8", ".mp4"])
@pytest.mark.parametrize("target", ["other.ts", "http://127.0.0.1:{port}/other.ts"])
@pytest.mark.parametrize(
    "text",
    [
        "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{}\n#EXT-X-ENDLIST\n",
        "ffconcat version 1.0\nfile {}\n",
    ],
)
def test_a_playlist_opens_nothing(tmp_path, text, target, suffix):
    write(tmp_path / "other.ts", 10)
    with socket.create_server(("127.0.0.1", 0)) as server:
        path = tmp_path / f"list{suffix}"
        path.write_text(text.format(target.format(port=server.getsockname()[1])))
        with pytest.raises(VideoError, match="is a playlist"):
            Video(path)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.skipif(sys.platform != "linux", reason="needs an address-space limit")
def test_limits_are_refused_at_once_under_a_memory_cap(tmp_path):
    import resource

    def capped(*arguments):
        def cap():
            resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))

        done = run_cli(
            "sample", *arguments, preexec_fn=cap, env=os.environ | {"OPENBLAS_NUM_THREADS": "1"}
        )
        assert done.returncode == 2 and "Traceback" not in done.stderr
        return done.stderr

    (tmp_path / "huge.y4m").write_bytes(
        b"YUV4MPEG2 W16000 H16000 F25:1 Ip C420\nFRAME\n" + bytes(9999)
    )
    assert "limit of 8192×8192" in capped(tmp_path / "huge.y4m")

    data = bytearray(write(tmp_path / "a.mov", 3, codec="mjpeg", pix_fmt="yuvj420p").read_bytes())
    (tmp_path / "a.mov").write_bytes(
        data.replace(struct.pack(">BHH", 8, 64, 96), struct.pack(">BHH", 8, 15000, 15000))
    )
    assert "8192×8192" in capped(tmp_path / "a.mov")

    assert "250000" in capped(write(tmp_path / "a.mp4", 5), "--max-frames", 10**9)
    week = write(tmp_path / "week.mkv", 3, [0, 0.04, 7 * 86400], options={"bf": "0"})
    assert run_cli("sample", week, "--fps", 1).returncode == 0  # too small to hold that many
    os.truncate(week, 50_000_000)
    assert "limit of 250,000 frames" in capped(week, "--fps", 1)


def test_leaving_early_stops_the_decoder(tmp_path):
    with contextlib.closing(Video(write(tmp_path / "a.mp4", 200)).frames()) as frames:
        next(frames)
    assert not [thread for thread in threading.enumerate() if thread.name == "longwatch-decode"]
