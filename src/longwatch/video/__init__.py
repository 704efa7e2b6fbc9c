"""Frames with their true times, from the files that cameras, phones and recorders write."""

from longwatch.video.frame import Frame
from longwatch.video.reader import Video
from longwatch.video.thumbnail import THUMBNAIL_SHAPE, thumbnail_of_rgb

__all__ = ["THUMBNAIL_SHAPE", "Frame", "Video", "thumbnail_of_rgb"]
