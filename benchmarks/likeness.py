"""The same one again: `python -m benchmarks.likeness [market] [visits]`."""

import functools
import io
import itertools
import zipfile
from collections import defaultdict

import numpy as np
from PIL import Image

from benchmarks.footage import DATA
from benchmarks.measure import main, table
from benchmarks.scoreboard.boxes import MODEL_LABELLED, PUBLIC, read_boxes
from benchmarks.scoreboard.memory import remembering_encoders
from benchmarks.scoreboard.scenes import SPLIT
from longwatch import Video
from longwatch.models import EMBEDDING_MODEL, load
from longwatch.models.embedder import Embedder
from longwatch.sampling import Box
from longwatch.tracking import likeness
from longwatch.tracking.colours import WIDTH
from longwatch.tracking.labels import alone

_PEOPLE = 150


def view(image: Image.Image, box: Box = (0, 0, 1, 1)) -> np.ndarray:
    with remembering_encoders():
        (vector,) = load(Embedder, EMBEDDING_MODEL).pictures([alone(image, box)])
    return likeness.described(vector, image, box)


@functools.cache
def market_tracks(first: int) -> dict[tuple[str, str], np.ndarray]:
    """One person's crops from one camera stand for a track. Zheng et al. labelled them."""
    tracks = defaultdict(list)
    with zipfile.ZipFile(DATA / "stills" / "market.zip") as crops:
        people = sorted({name[:4] for name in crops.namelist()})[first : first + _PEOPLE]
        for name in (each for each in sorted(crops.namelist()) if each[:4] in people):
            tracks[name[:4], name[5:7]].append(view(Image.open(io.BytesIO(crops.read(name)))))
    return {key: np.array(views) for key, views in tracks.items()}


def first_is_right(
    tracks: dict[tuple[str, str], np.ndarray], fitted: bool, most: int | None = None
) -> float:
    """Each track is compared with all those of the other cameras, by `most` of its views."""
    measure, right = likeness.Likeness([*tracks.values()]), []
    for (person, camera), views in tracks.items():
        others = {key: own[:most] for key, own in tracks.items() if key[1] != camera}
        if any(key[0] == person for key in others):
            plain = [own[0, :-WIDTH].astype(float) @ views[0, :-WIDTH] for own in others.values()]
            scores = measure.scores(views[:most], [*others.values()]) if fitted else plain
            right.append([*others][int(np.argmax(scores))][0] == person)
    return float(np.mean(right))


def market() -> None:
    tracks = market_tracks(0)
    shares = [f"{first_is_right(tracks, *how):.0%}" for how in [(True,), (True, 1), (False, 1)]]
    table(
        ["tracks", "the same person first", "by one crop each", "by its embedding alone"],
        [[len(tracks), *shares]],
    )


def pairs(split: str) -> list[tuple[str, np.ndarray, np.ndarray, bool]]:
    """The first and the last third of each true track stand for two visits."""
    found = []
    for video in (each for each in (*PUBLIC, *MODEL_LABELLED) if SPLIT[each] == split):
        truth, wanted, views = read_boxes(video), [], defaultdict(list)
        for id in truth.identities:
            times_s = [time_s for time_s, things in truth.things.items() if id in things]
            for visit, shares in enumerate([(0.1, 0.3), (0.7, 0.9)] * (len(times_s) > 3)):
                wanted += [(times_s[int(share * len(times_s))], id, visit) for share in shares]
        frames = Video(DATA / video).frames_at(sorted(time_s for time_s, *_ in wanted))
        for (time_s, id, visit), frame in zip(sorted(wanted), frames, strict=True):
            views[id, visit].append(view(frame.image(), tuple(truth.things[time_s][id])))
        for (one, first), (other, second) in itertools.product(views, views):
            if (first, second) == (0, 1):
                found.append(
                    (video, np.array(views[one, 0]), np.array(views[other, 1]), one == other)
                )
    return found


def visits() -> None:
    """Half of the weight goes to the pairs that are of one thing."""

    def row(split: str) -> list[object]:
        own = pairs(split)
        p = np.array([likeness.probability_of_same(one, other) for _, one, other, _ in own])
        same = np.array([each[3] for each in own])
        weights, is_right = 1 / np.where(same, same.sum(), (~same).sum()), (p > 0.5) == same
        is_sure = np.maximum(p, 1 - p) >= likeness.PROBABLY
        shares = (
            np.average(is_sure, weights=weights),
            np.average(is_right, weights=weights * is_sure),
        )
        return [split, same.sum(), (~same).sum(), *(f"{each:.0%}" for each in shares)]

    table(
        ["scenes", "same", "different", "sure", "right, where sure"],
        map(row, ("held_out", "development")),
    )


if __name__ == "__main__":
    main([market, visits])
