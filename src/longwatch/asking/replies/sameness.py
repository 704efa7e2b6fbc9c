"""Whether two tracks are of one thing, and how many different things some tracks show."""

import itertools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from longwatch.asking.execute import find
from longwatch.asking.finding import EVEN, Finding, Sighting
from longwatch.asking.plan import Subject
from longwatch.asking.replies import wording
from longwatch.asking.replies.reply import Context, Reply
from longwatch.asking.verify import noun_of
from longwatch.tracking.likeness import PROBABLY, probability_of_same

_MOST_COMPARED = 60  # with more, some would look alike by chance alone
_HOW = "This goes by clothes and shape, and not by faces."


def same_one(context: Context, findings: list[Finding]) -> Reply:
    """Of two that are named; or of one, against the others of its kind. Both are the evidence."""
    first, *rest = ([s for s in each.likely if s.track] for each in findings)
    if not rest:
        kind = Subject(thing=noun_of(findings[0].subject.thing or "person"))
        whole = context.retriever.of(replace(context.plan, start_s=None, end_s=None))
        rest = [[each for each in find(kind, whole, context.verifier).likely if each.track]]
    every = [*{(s.hit.video, s.track and s.track.interval): s for s in [*rest[0], *first]}.values()]
    own = [n for n, each in enumerate(every) if each in first]
    if not own or len(every) < 2:
        return Reply("Not sure. No two were followed that could be compared.", first, sure=False)
    if len(every) > _MOST_COMPARED:
        return Reply("Not sure. There are too many. Ask about a shorter time.", first, sure=False)
    chances = _chances(context, every)
    np.fill_diagonal(chances, -1)
    row, other = np.unravel_index(chances[own].argmax(), (len(own), len(every)))
    pair = sorted((every[own[row]], every[other]), key=lambda each: each.order)
    # The likeliest of many pairs looks more alike than it is.
    tried, p = (chances[own] > 0).sum() / (1 + (len(own) == len(every))), chances[own[row], other]
    p = float(p / (p + (1 - p) * max(tried, 1))) if p > EVEN else float(p)
    verdict = (
        "Probably." if p >= PROBABLY else "Probably not." if p <= 1 - PROBABLY else "Not sure."
    )
    spans = " and ".join(wording.span(context, each.hit) for each in pair)
    text = f"{verdict} {'The most alike' if len(every) > 2 else 'They'} are seen {spans}. {_HOW}"
    confidence = round(min(max(p, 1 - p), 0.99), 3)
    return Reply(text, pair, p > EVEN, confidence >= PROBABLY, confidence=confidence)


def different_ones(context: Context, sightings: Sequence[Sighting]) -> tuple[int, int]:
    """As many as surely differ from each other, and as many as are left once the alike are one."""
    if not 1 < len(sightings) <= _MOST_COMPARED or not all(each.track for each in sightings):
        return min(len(sightings), 1), len(sightings)
    chances = _chances(context, sightings)
    apart, groups = list[int](), list[list[int]]()
    for n in np.argsort(chances.sum(axis=1), kind="stable").tolist():
        apart += [n] * all(chances[n, apart] <= 1 - PROBABLY)
        if alike := [each for each in groups if all(chances[n, each] >= PROBABLY)]:
            alike[0].append(n)
        else:
            groups.append([n])
    return len(apart), len(groups)


def camera_of(context: Context, sighting: Sighting) -> object:
    """Without clock times, nothing says that two files are from one camera."""
    recording = context.retriever.entries[sighting.hit.video].recording
    return recording.camera if recording.start else recording.video


def _chances(context: Context, sightings: Sequence[Sighting]) -> np.ndarray:
    """Two that are in view together are two. Between cameras, nothing was fitted."""
    tracks = [each.track for each in sightings if each.track]
    views, chances = context.retriever.looks_of(tracks), np.zeros((len(tracks),) * 2)
    whole = [context.retriever.sighting(each) for each in tracks]
    cameras = [camera_of(context, each) for each in whole]
    for a, b in itertools.combinations(range(len(tracks)), 2):
        if cameras[a] != cameras[b]:
            chances[a, b] = chances[b, a] = EVEN
        elif not whole[a].overlaps(whole[b]):
            chances[a, b] = chances[b, a] = probability_of_same(views[a], views[b])
    return chances
