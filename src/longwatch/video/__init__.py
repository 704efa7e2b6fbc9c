"""Frames with their true times, from the files that cameras, phones and recorders write.

A timestamp goes from a packet to a `Frame` in four steps:
1. `packets.PacketReader` reads the packet, whose stamps are in the stream's ticks.
2. `timestamps.StreamClock` shifts them so that they keep rising, across joins and wrong stamps.
3. `decoding.DecodePass` decodes, turns ticks into seconds, and gives each frame a start and an end.
4. `reader.Video` subtracts `origin_s`, so that the first frame shown is at 0.
From there, `scanning/scan.py` hands each frame to a sampler.
"""

from longwatch.video.frame import Frame
from longwatch.video.reader import Video
from longwatch.video.thumbnail import THUMBNAIL_SHAPE, thumbnail_of_rgb

__all__ = ["THUMBNAIL_SHAPE", "Frame", "Video", "thumbnail_of_rgb"]
