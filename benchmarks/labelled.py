"""Public clips with their own labels, split into those that may be learnt from and the rest."""

from collections import defaultdict
from pathlib import Path

from benchmarks.footage import DATA
from benchmarks.scoreboard.scenes import SPLIT, rows_of


def web_clips() -> list[Path]:
    """The two thirds of msrvtt_more/ that nothing is tested on."""
    every = (row["path"] for row in rows_of(DATA / "msrvtt_more" / "captions.csv"))
    return [DATA / "msrvtt_more" / name for name in every if int(name[5:-4]) % 3]


def ucf(split: str) -> dict[str, list[Path]]:
    """For each action, one clip of each group."""
    groups: dict[str, dict[str, Path]] = defaultdict(dict)
    for row in rows_of(DATA / "ucf" / "labels.csv"):
        if SPLIT[f"ucf/{row['path']}"] == split:
            groups[row["label"]].setdefault(row["group"], DATA / "ucf" / row["path"])
    return {action: list(clips.values()) for action, clips in groups.items()}
