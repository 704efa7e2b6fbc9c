"""Small generated videos whose frames say which they are, and a way to run the command."""

import os
import subprocess
import sys
from datetime import timedelta
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest

ROOT = Path(__file__).resolve().parent.parent
DATA = Path(os.environ.get("LONGWATCH_DATA", ROOT.parent / "shared" / "data"))
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="the real test footage is not here")

FPS = 25
BITS = 12


def numbered(index, size=(96, 64)):
    """The top half spells `index` in bars; the bottom half is noise, so that packets have bulk."""
    width, height = size
    pixels = (
        np.random.default_rng(index).integers(90, 160, (height, width, 1), np.uint8).repeat(3, 2)
    )
    pixels[: height // 2] = (30 + 190 * (index >> np.arange(width) * BITS // width & 1))[:, None]
    return pixels


def number_of(image):
    bars = np.asarray(image.convert("L").resize((BITS, 4), 4))[0]
    return sum(int(level > 125) << bit for bit, level in enumerate(bars))


def write(path, pictures, times_s=None, *, codec="libx264", fps=FPS, pix_fmt="yuv420p", **extra):
    """Encode RGB arrays, or that many numbered frames.

    `extra`: `options` for the encoder, `format` and `muxer` options, `setup(stream)` before the
    first frame, and `alter(packets)` before they are written.
    """
    pictures = [numbered(i) for i in range(pictures)] if isinstance(pictures, int) else pictures
    options = {"g": "10", **extra.get("options", {})}
    if codec == "libx264":
        options = {"sc_threshold": "0", "preset": "veryfast", **options}
    if codec == "libx265":
        options["x265-params"] = "log-level=none:" + options.get("x265-params", "bframes=2")
    if codec.startswith("libvpx"):
        options = {"deadline": "realtime", "cpu-used": "8", **options}
    tick = Fraction(1, fps) if times_s is None else Fraction(1, 1000)
    with (
        Path(path).open("wb") as file,
        av.open(file, "w", extra.get("format"), extra.get("muxer")) as out,
    ):
        stream = out.add_stream(codec, fps, options)
        stream.pix_fmt, stream.codec_context.time_base = pix_fmt, tick
        packets = []
        for index, picture in enumerate(pictures):
            if not isinstance(picture, av.VideoFrame):
                picture = av.VideoFrame.from_ndarray(
                    picture, "rgba" if picture.shape[2] == 4 else "rgb24"
                )
            if index == 0:
                stream.width, stream.height = picture.width, picture.height
                extra.get("setup", lambda _: None)(stream)
            picture.pts = index if times_s is None else round(times_s[index] * 1000)
            picture.time_base = tick
            packets += stream.encode(picture)
        packets += stream.encode()
        out.mux(extra.get("alter", list)(packets))
    return path


def write_audio(container, seconds):
    """Add a silent track. Returns its packets, to be muxed once every stream exists."""
    stream = container.add_stream("aac", 8000, layout="mono")
    silence = av.AudioFrame.from_ndarray(np.zeros((1, 8000 * seconds), np.float32), "fltp", "mono")
    silence.sample_rate, silence.pts = 8000, 0
    return stream.encode(silence) + stream.encode()


def scenery(seed=0, size=(320, 180)):
    """A smooth, coloured, textured background."""
    from PIL import Image

    coarse = np.random.default_rng(seed).integers(50, 200, (6, 10, 3), np.uint8)
    return np.array(Image.fromarray(coarse).resize(size, Image.Resampling.BICUBIC))


def with_square(picture, x, y, side, colour=(250, 20, 20)):
    picture = picture.copy()
    picture[y : y + side, x : x + side] = colour
    return picture


def run_cli(*arguments, **keywords):
    command = [sys.executable, "-m", "longwatch", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=600, **keywords)


def showing(path, *events, seconds=30, seed=0):
    """A still scene at 5 fps. An event is (colour, start, end) and, for a small square, (x, y)."""
    from tests.library.models import COLOURS

    pictures = [scenery(seed)] * (5 * seconds)
    for colour, start_s, end_s, *corner in events:
        for index in range(round(5 * start_s), round(5 * end_s)):
            square = (*corner[0], 24) if corner else (100, 30, 120)
            pictures[index] = with_square(pictures[index], *square, COLOURS[colour])
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    return write(path, pictures, fps=5)


def srt(path, *cues):
    blocks = (
        f"{number}\n{timedelta(seconds=start)},000 --> {timedelta(seconds=end)},000\n{text}\n"
        for number, (start, end, text) in enumerate(cues, 1)
    )
    Path(path).write_text("\n".join(blocks), encoding="utf-8")


def with_sound(path, samples, *, start_s=0.0, first_frame_s=0.0, subtitles=()):
    """A Matroska file of numbered frames, with 16 kHz sound from `start_s` on the file's clock."""
    with av.open(path, "w") as out:
        video = out.add_stream("libx264", 5, {"preset": "ultrafast"}, width=96, height=64)
        audio = out.add_stream("pcm_s16le", 16_000, layout="mono")
        text = out.add_mux_stream("subrip") if subtitles else None
        packets = []
        for index in range(round((start_s + len(samples) / 16_000 - first_frame_s) * 5)):
            frame = av.VideoFrame.from_ndarray(numbered(index))
            frame.pts = round(first_frame_s * 5) + index
            packets += video.encode(frame)
        for at in range(0, len(samples), 1600):
            piece = np.float32(samples[None, at : at + 1600])
            frame = av.AudioFrame.from_ndarray(piece, "flt", "mono")
            frame.sample_rate, frame.pts = 16_000, round(start_s * 16_000) + at
            packets += audio.encode(frame)
        for begin_s, end_s, words in subtitles:
            packet = av.Packet(words.encode())
            packet.stream, packet.time_base = text, Fraction(1, 1000)
            packet.pts = packet.dts = round(begin_s * 1000)
            packet.duration = round((end_s - begin_s) * 1000)
            packets.append(packet)
        packets += video.encode() + audio.encode()
        out.mux(sorted(packets, key=lambda packet: packet.dts * packet.time_base))
    return path
