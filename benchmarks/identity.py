"""IDF1 (Ristani et al., 2016) of tracks against Anton Milan's annotation of PETS 2009 S2.L1."""

import csv
import math
from collections.abc import Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from benchmarks.footage import DATA
from longwatch.tracking import Track, boxes

SIZE = (768, 576)


def idf1(tracks: Sequence[Track], start_s: float = 0, end_s: float = math.inf) -> list[float]:
    """With boxes matched at an IoU of 0.5, and with a track's centre inside the true box."""
    with (DATA / "things" / "pets_tracks.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if start_s <= float(row["time_s"]) < end_s]
    people = {id: n for n, id in enumerate(dict.fromkeys(row["id"] for row in rows))}
    matches = np.zeros((2, len(people), len(tracks)))
    for row in rows:
        true = np.array([float(row[edge]) for edge in ("x0", "y0", "x1", "y1")]) / (SIZE * 2)
        for n, track in enumerate(tracks):
            if track.start_s - 1e-3 <= (time_s := float(row["time_s"])) <= track.end_s + 1e-3:
                box = np.array(track.box_at(time_s))
                inside = (true[:2] <= boxes.centre(box)).all() and (
                    boxes.centre(box) <= true[2:]
                ).all()
                matches[:, people[row["id"]], n] += boxes.iou(box, true) >= 0.5, inside
    times_s = {float(row["time_s"]) for row in rows}
    claimed = sum(
        t.start_s - 1e-3 <= time_s <= t.end_s + 1e-3 for t in tracks for time_s in times_s
    )
    best = (each[linear_sum_assignment(each, maximize=True)].sum() for each in matches)
    return [2 * matched / (len(rows) + claimed) for matched in best]
