"""Public clips with their own labels, split into those that may be learnt from and the rest."""

import json
import re
from collections import defaultdict
from pathlib import Path

from benchmarks.footage import DATA
from benchmarks.scoreboard.scenes import SPLIT, rows_of
from longwatch.common.times import Interval

# Model-written, without sight of the code or of the wordings that the adapter learns from.
WORDINGS = json.loads(Path(__file__).with_name("unseen_wordings.json").read_text())
_SHORTEST_STEP_S = 1.0


def is_tested(video: Path) -> bool:
    """A third of msrvtt_more/ is never learnt from."""
    return int(video.stem.removeprefix("video")) % 3 == 0


def msrvtt_more(tested: bool) -> list[tuple[Path, str]]:
    folder = DATA / "msrvtt_more"
    every = [(folder / row["path"], row["caption"]) for row in rows_of(folder / "captions.csv")]
    return [each for each in every if is_tested(each[0]) == tested]


def ucf(split: str) -> dict[str, list[Path]]:
    """For each action, one clip of each group."""
    groups: dict[str, dict[str, Path]] = defaultdict(dict)
    for row in rows_of(DATA / "ucf" / "labels.csv"):
        if SPLIT[f"ucf/{row['path']}"] == split:
            groups[row["label"]].setdefault(row["group"], DATA / "ucf" / row["path"])
    return {action: list(clips.values()) for action, clips in groups.items()}


def steps_of(row: dict[str, str]) -> list[tuple[Interval, str]]:
    """What a person in falls/ does, in order. A step ends where the next one starts."""
    found = re.findall(r"([A-Z][a-z]+)[^\[;]*\[([\d.]+) to ([\d.]+)", row["intervals_s"])
    named = sorted(
        (float(a), float(b), re.sub("^fall$", "falling", x.lower())) for x, a, b in found
    )
    nexts_s = [start_s for start_s, *_ in named[1:]] + [named[-1][1]]
    steps = [(Interval(a, min(b, n)), what) for (a, b, what), n in zip(named, nexts_s, strict=True)]
    return [each for each in steps if each[0].end_s - each[0].start_s >= _SHORTEST_STEP_S]
