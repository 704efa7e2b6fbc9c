"""As many key frames as a budget of visual tokens buys."""

import itertools
from dataclasses import replace

from longwatch.asking.pictures import Pictures
from longwatch.errors import OptionError
from longwatch.llm import Footage, Model
from longwatch.sampling import KeyFrame
from longwatch.scanning import Scan

_TRIES = 4


def token_budget(model: Model, max_tokens: int | None, max_frames: int | None) -> int:
    """The budget as given, or what the context or the device allows."""
    each, most = model.tokens_per_picture, model.max_pictures
    if max_frames is not None and max_frames > most:
        raise OptionError(
            f"--max-frames {max_frames} is over the context of {model.name}, which holds {most}. "
            "Lower it, or use a model with a longer context."
        )
    if max_tokens is None:
        return each * (model.default_pictures if max_frames is None else most)
    if max_tokens > each * most:
        raise OptionError(
            f"--max-tokens {max_tokens} is over the context of {model.name}, which has room for "
            f"{each * most} visual tokens. Lower it, or use a model with a longer context."
        )
    if max_tokens < each:
        raise OptionError(f"--max-tokens must be at least {each}, the cost of one frame.")
    return max_tokens


def fit(
    scan: Scan, pictures: Pictures, model: Model, budget: int, max_frames: int | None
) -> tuple[list[KeyFrame], Footage]:
    """What a frame costs depends on the frames chosen with it, so the count is searched for."""

    limit = max_frames or model.max_pictures  # close-ups count

    def load(footage: Footage) -> float:
        return max(model.count_tokens(footage) / budget, len(footage.pictures) / limit)

    def choose(count: int) -> tuple[list[KeyFrame], Footage]:
        frames = scan.key_frames(count)
        return frames, pictures.footage(frames)

    # This many always fit, if need be without some close-ups: covering the video comes first.
    most = min(len(scan.picks), limit)
    frames, footage = choose(min(budget // model.tokens_per_picture, most))
    while load(footage) > 1:
        footage = _one_close_up_fewer(footage)

    count = min(int(len(frames) / load(footage)), most)
    for _ in range(_TRIES):
        if count <= len(frames):
            break
        trial = choose(count)
        if (used := load(trial[1])) <= 1:
            frames, footage = trial
        else:
            most = count - 1
        count = min(int(count / used), most)
    return frames, footage


def _one_close_up_fewer(footage: Footage) -> Footage:
    """Drops the close-up nearest in time to another, so that the rest stay spread out."""
    close_ups = [picture for picture in footage.pictures if picture.close_up]
    pairs = list(itertools.pairwise(close_ups)) or [(close_ups[0], close_ups[0])]
    _, crowded = min(pairs, key=lambda pair: pair[1].time_s - pair[0].time_s)
    return replace(footage, pictures=[each for each in footage.pictures if each is not crowded])
