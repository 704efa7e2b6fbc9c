"""The ablation table, with real SmolVLM2-500M weights, on videos assembled for it alone.

python -m benchmarks.ablation [quiet] [busy]

It resumes. To measure afresh, delete build/ablation and build/cache.
"""

import json
from collections.abc import Iterable
from pathlib import Path

import longwatch
from benchmarks.measure import ROOT, main
from benchmarks.questions import Question, busy_set, question_set

# Seven minutes: 0.2 fps just fits the model's context, and 1 fps is 4.7 times too much.
QUIET_PARTS = 32


def listed(videos: Iterable[tuple[Path, list[Question]]], path: Path) -> Path:
    """As a user's own questions. A video and the next are twins."""
    rows = [
        {
            "video": str(video),
            "question": each.text,
            "options": each.options,
            "answer": each.letter,
            "task": each.kind,
            "twin": f"{number // 2}-{index}" if each.kind == "order" else "",
        }
        for number, (video, questions) in enumerate(videos)
        for index, each in enumerate(questions)
    ]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(map(json.dumps, rows)))
    return path


def _ablate(name: str, videos: Iterable[tuple[Path, list[Question]]]) -> None:
    folder = ROOT / "build" / "ablation" / name
    result = longwatch.ablate(listed(videos, folder / "questions.jsonl"), out=folder)
    print(f"\n{name}\n\n{result.table.read_text()}")


def quiet() -> None:
    _ablate("quiet", question_set(("table", "avenue", "bedroom"), 31, QUIET_PARTS, pairs=6))


def busy() -> None:
    _ablate("busy", busy_set([0]))


if __name__ == "__main__":
    main([quiet, busy])
