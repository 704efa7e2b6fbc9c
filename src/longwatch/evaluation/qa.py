"""`evaluate_qa`."""

import json
from typing import Any

from longwatch.errors import VideoError
from longwatch.evaluation.exam import Exam, Shard
from longwatch.evaluation.question_sets import Source, read_questions
from longwatch.evaluation.scores import Scores, score
from longwatch.files import writable_folder
from longwatch.llm import Model
from longwatch.progress import Progress, silent
from longwatch.results import as_json


def evaluate_qa(
    questions: Source,
    *,
    out: Source,
    videos: Source | None = None,
    model: Source | Model | None = None,
    subtitles: bool = False,
    likelihood: bool = False,
    shard: str | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Scores:
    """Score a model on questions about videos. Replies that `out` holds are not asked for again.

    Args:
        questions: the folder of Video-MME or LongVideoBench; or a Parquet, JSON, JSONL or CSV file.
        videos: their folder, if it is not the usual one.
        likelihood: take the likeliest letter from one forward pass, rather than a written reply.
        shard: `2/4` takes the second of every four videos.
        options: those of `ask`.
    """
    exam, part = Exam(model, subtitles, likelihood, options), Shard.of(shard)
    asked, folder = part.take(read_questions(questions, videos)), writable_folder(out, "--out")
    scores = checked(score(asked, exam.sit(asked, folder, part, progress)))
    (folder / f"scores{part.suffix}.json").write_text(json.dumps(as_json(scores), indent=1))
    return scores


def checked(scores: Scores) -> Scores:
    if scores.costs is None:
        raise VideoError(
            f"No question could be asked. If the videos are elsewhere, give --videos. The first "
            f"cause: {scores.errors[0]}"
        )
    return scores
