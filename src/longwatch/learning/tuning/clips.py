"""From videos to clips: a few key frames as the tower's tokens, and the model's own captions."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from longwatch.asking.pictures import bounded
from longwatch.common.cache import Cache
from longwatch.common.progress import Progress
from longwatch.errors import OptionError, VideoError
from longwatch.llm import Footage, Session, TimedImage
from longwatch.llm.smolvlm.model import SmolVLM
from longwatch.sampling import SamplingOptions
from longwatch.scanning import cached_scan, open_video

MAX_CLIPS = 4000  # their tokens are held in memory, at up to half a megabyte each

_CLIP_FRAMES, _CLIP_S = 4, 30.0  # a longer video gives a clip for each such stretch…
_MOST_CLIPS_A_VIDEO = 16  # …up to this many
_WHOLE_FRAMES = 8  # of a video that a question is about
_CAPTION_TOKENS, _CAPTION_WORDS = 18, 10
_OPENING = re.compile(
    r"^((in )?(the|this) (video|image|picture|clip|scene)"
    r"( (shows|showcases|features|depicts|captures|displays|is about|is of|is|begins with))?,? )?"
    r"((we|i) can see |there (is|are) )?"
)
_LOOSE_END = re.compile(
    r"( (a|an|the|and|with|in front|in|on|of|to|at|is|are|for|by|his|her|that|who))+$"
)


@dataclass(frozen=True, eq=False)
class Clip:
    """`tokens` is [frames, places, width]. `opening` and `ending` describe its outer frames."""

    video: Path
    times_s: list[float]
    tokens: Tensor
    caption: str
    opening: str
    ending: str


def read_clips(
    videos: Sequence[Path], model: SmolVLM, whole: bool, progress: Progress
) -> tuple[list[Clip], list[str]]:
    """The clips, and the warnings. With `whole`, each video is one clip, however long."""
    clips, warnings = list[Clip](), list[str]()
    for done, video in enumerate(videos):
        if len(clips) + len(videos) - done > MAX_CLIPS:
            raise OptionError(f"Tuning takes at most {MAX_CLIPS:,} clips. Give it fewer videos.")
        progress("Looking at the videos", done, len(videos))
        try:
            clips += _clips_of(video, model, whole, warnings)
        except VideoError as error:
            warnings.append(f"Left out: {error}")
    return clips, warnings


def _clips_of(path: Path, model: SmolVLM, whole: bool, warnings: list[str]) -> Iterator[Clip]:
    cache, options = Cache(path), SamplingOptions()
    video = open_video(path, options)
    scan = cached_scan(video, options)
    warnings += [f"{path.name}: {warning}" for warning in scan.warnings]
    size = _WHOLE_FRAMES if whole else _CLIP_FRAMES
    count = 1 if whole else min(math.ceil(scan.duration_s / _CLIP_S), _MOST_CLIPS_A_VIDEO)
    times_s = [frame.time_s for frame in scan.key_frames(size * max(count, 1))]
    for start in range(0, len(times_s), size):
        own = times_s[start : start + size]
        images = [bounded(frame.image()) for frame in video.frames_at(own)]
        tokens = torch.stack([model.encode(image)[0] for image in images]).cpu().bfloat16()
        key = ("captions", model.name, own)
        if (entry := cache.get(*key)) is None:
            footage = Footage([*map(TimedImage, own, images)], own[-1] + 1)
            captions = [_caption(model.watch(footage), "video")]
            captions += [_caption(model.look(images[n]), "image") for n in (0, -1)]
            cache.put(entry := {"captions": np.array(captions)}, *key)
        yield Clip(path, own, tokens, *entry["captions"].tolist())


def _caption(session: Session, of: str) -> str:
    question = f"Describe this {of} in one short sentence."
    return shortened("".join(session.reply([], question, _CAPTION_TOKENS)))


def shortened(text: str) -> str:
    """A caption as someone would use it in a question: "a man in a red hat"."""
    text = _OPENING.sub("", " ".join(text.lower().split()))
    words = re.split(r"[.,:;] ", text + " ")[0].split()[:_CAPTION_WORDS]
    return _LOOSE_END.sub("", " ".join(words)) or "something"
