"""Times as the text that a model reads."""

import itertools

from longwatch.llm.interface import Footage

_BETWEEN_VIDEOS_S = 60.0


def decimals_for(footage: Footage, least: int = 1) -> int:
    """The fewest decimals of a second that tell every frame from the next."""
    frames = [picture for picture in footage.pictures if not picture.close_up]
    for decimals in range(least, 3):
        stamps = ((frame.video, round(frame.time_s, decimals)) for frame in frames)
        if all(a != b for a, b in itertools.pairwise(stamps)):
            return decimals
    return 3


def headings(footage: Footage) -> list[str]:
    """The text before each picture's stamp: its video's name, where that changes."""
    videos = itertools.pairwise([None, *(picture.video for picture in footage.pictures)])
    return [f"From the video {video}:\n" if video != before else "" for before, video in videos]


def timeline(footage: Footage) -> list[float]:
    """Times that never fall, for a model's positions: each video starts after the one before."""
    times_s, offset_s = [picture.time_s for picture in footage.pictures[:1]], 0.0
    for before, picture in itertools.pairwise(footage.pictures):
        if picture.video != before.video or picture.time_s < before.time_s:
            offset_s = times_s[-1] + _BETWEEN_VIDEOS_S - picture.time_s
        times_s.append(picture.time_s + offset_s)
    return times_s
