"""As many key frames as a budget of visual tokens buys."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import replace

from longwatch.errors import OptionError
from longwatch.library import Hit
from longwatch.llm import Footage, Model, TimedImage
from longwatch.sampling import KeyFrame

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
    choose: Callable[[int], list[KeyFrame]],
    show: Callable[[list[KeyFrame]], Footage],
    is_wanted: Callable[[TimedImage], bool],
    model: Model,
    budget: int,
    available: int,
    max_frames: int | None,
) -> tuple[list[KeyFrame], Footage]:
    """What a frame costs depends on the frames chosen with it, so the count is searched for."""
    limit = max_frames or model.max_pictures  # close-ups count

    def load(footage: Footage) -> float:
        return max(model.count_tokens(footage) / budget, len(footage.pictures) / limit)

    # This many always fit without their close-ups. Covering the video comes before those, unless
    # the question is about what they show.
    most = min(available, limit)
    frames = choose(min(budget // model.tokens_per_picture, most))
    footage = show(frames)
    while load(footage) > 1:
        close_ups = [picture for picture in footage.pictures if picture.close_up]
        spare = [picture for picture in close_ups if not is_wanted(picture)]
        if spare or len(frames) == 1:
            footage = _without_one(footage, spare or close_ups)
        else:
            footage = show(frames := choose(len(frames) - 1))

    count = min(int(len(frames) / load(footage)), most)
    for _ in range(_TRIES):
        if count <= len(frames):
            break
        trial = show(more := choose(count))
        if (used := load(trial)) <= 1:
            frames, footage = more, trial
        else:
            most = count - 1
        count = min(int(count / used), most)
    return frames, footage


def fit_hits(
    hits: Sequence[Hit],
    show: Callable[[list[KeyFrame], set[float]], Footage],
    model: Model,
    budget: int,
    max_frames: int | None,
) -> tuple[list[KeyFrame], Footage]:
    """The best frames of as many of `hits` as fit. Every close-up among them is wanted."""
    return fit(
        lambda count: frames_of(hits[:count]),
        lambda frames: show(frames, {frame.time_s for frame in frames}),
        lambda picture: True,
        model,
        budget,
        len(hits),
        max_frames,
    )


def frames_of(hits: Sequence[Hit]) -> list[KeyFrame]:
    """Each hit's best frame, in time order."""
    ordered = sorted(hits, key=lambda hit: (hit.video, hit.time_s))
    frames = (
        KeyFrame(
            h.time_s,
            round(max(h.end_s - h.time_s, 0), 6),
            "evidence",
            h.box,
            None,
            h.video,
        )
        for h in ordered
    )
    return list(dict.fromkeys(frames))


def _without_one(footage: Footage, close_ups: list[TimedImage]) -> Footage:
    """Drops the close-up nearest in time to another, so that the rest stay spread out."""
    pairs = list(itertools.pairwise(close_ups)) or [(close_ups[0], close_ups[0])]
    _, crowded = min(pairs, key=lambda pair: abs(pair[1].time_s - pair[0].time_s))
    return replace(footage, pictures=[each for each in footage.pictures if each is not crowded])
