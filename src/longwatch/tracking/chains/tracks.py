"""A shot's tracks from its looks: chains are linked, and those with too little behind them go."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from longwatch.common.times import Interval
from longwatch.tracking.chains.association import Chain, chains_of
from longwatch.tracking.chains.looks import Look
from longwatch.tracking.chains.schedule import STEP_S
from longwatch.tracking.linking import LIVING, kind_of, linked
from longwatch.tracking.parameters import Parameters
from longwatch.tracking.timetable import Timetable
from longwatch.tracking.types import Track

_SELF_MOVING = ("person", "animal", "vehicle", "cycle")
_LEAST_TRAVEL = 0.25  # in its own sizes. A detector's boxes tremble by less.
LEAST_STIRRING = 0.08  # someone who stays in one place still stirs this much, and a dummy does not
_FLOW_ROWS = 2


def tracks_of(
    shot: Interval, looks: Iterable[Look], regions: Timetable, parameters: Parameters
) -> list[Track]:
    first = [*itertools.islice(looks := iter(looks), 2)]
    found = chains_of(shot, itertools.chain(first, looks), regions, parameters)
    # A shot in which nothing changes has only one look to give its evidence.
    least_evidence = parameters.least_evidence * len(first) / 2
    chains, tracks = {id(piece := _piece(each)): (piece, each) for each in found}, []
    for pieces in linked((piece for piece, _ in chains.values()), regions, parameters):
        own = [chains[id(piece)][1] for piece in pieces]
        scores = np.concatenate([each.scores for each in own])
        if _evidence(scores).sum() >= least_evidence:
            track = _track(own, shot, regions)
            is_object = track.still and kind_of(track.label) not in LIVING
            if is_object or scores.max() >= parameters.least_best_score:
                tracks.append(track)
    movers = Timetable(each for each in tracks if not each.still and moves_by_itself(each))
    # A tie or a handbag goes where its owner goes.
    return [t for t in tracks if t.still or moves_by_itself(t) or movers.share_of(t, 2.0) < 0.5]


def _piece(chain: Chain) -> Track:
    """For linking. Flow goes astray behind what hides a thing, so only one look needs it."""
    rows = np.vstack(chain.rows)
    if len(rows) == 1:
        rows = np.vstack([chain.before[-_FLOW_ROWS:], rows, chain.after[:_FLOW_ROWS]])
    return _described(Track.of(rows, rows[-1, 0], exited=True), [chain])


def _track(chains: Sequence[Chain], shot: Interval, regions: Timetable) -> Track:
    rows = np.vstack([r for each in chains for r in each.rows])
    before = _beyond(rows[0], -1, chains[0].before, regions)
    rows = np.vstack([before, rows, _beyond(rows[-1], 1, chains[-1].after, regions)])
    end_s = float(rows[-1, 0])
    rows[:, 0] = rows[:, 0].clip(max=shot.end_s - 1e-3)  # a video has no frame at its very end
    track = _described(Track.of(rows, end_s, end_s < shot.end_s), chains)
    travel = np.cumsum([np.zeros(4), *(step for each in chains for step in each.steps)], axis=0)
    stirring = np.median(np.concatenate([each.stirring for each in chains]))
    # Someone who runs in between two looks and then stands is seen to move only by the region.
    has_come = len(before) > 0 and Track.of(rows[: len(before) + 1], end_s, False).travel >= 1
    is_alive = kind_of(track.label) in LIVING and (stirring >= LEAST_STIRRING or has_come)
    return replace(track, still=not (is_alive or np.ptp(travel, axis=0).max() >= _LEAST_TRAVEL))


def _beyond(look: np.ndarray, way: int, by_flow: np.ndarray, regions: Timetable) -> np.ndarray:
    """The rows before a first look or after a last. The model-free tracker saw every frame."""
    if (region := regions.track_at(look[0], look[1:5])) is not None:
        rows = region.rows() * (1, 1, 1, 1, 1, 0)
        if not region.exited and rows[-1, 0] < region.end_s:  # its last frame shows until then
            rows = np.vstack([rows, [region.end_s, *rows[-1, 1:]]])
        if 0 < (beyond_s := way * (rows[:, 0] - look[0])).max() <= 2 * STEP_S:
            return rows[beyond_s > 0]
    return by_flow


def _described(track: Track, chains: Sequence[Chain]) -> Track:
    votes: dict[str, float] = defaultdict(float)
    for each in chains:
        for label, vote in zip(each.labels, _evidence(np.array(each.scores)), strict=True):
            votes[label] += vote
    colours = np.sum([each.colours for each in chains], axis=0)
    colours = (colours / np.linalg.norm(colours)).round(3).tolist()
    return replace(track, label=max(votes, key=votes.__getitem__), colours=colours)


def _evidence(scores: np.ndarray) -> np.ndarray:
    return -np.log1p(-scores.clip(max=0.999))


def moves_by_itself(track: Track) -> bool:
    return kind_of(track.label) in _SELF_MOVING
