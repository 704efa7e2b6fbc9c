"""For a server: one model, loaded when first needed, that answers about any video."""

from collections.abc import Sequence
from pathlib import Path

from longwatch.asking.answer import Answer
from longwatch.asking.opening import Opening, with_model_loaded
from longwatch.asking.pipeline import ANSWER_TOKENS, Pipeline, checked_question
from longwatch.asking.plan import Plan
from longwatch.asking.showing import OnText
from longwatch.common.progress import Progress, silent
from longwatch.common.text import valid_text
from longwatch.library import Library
from longwatch.llm import Model, Turn
from longwatch.llm.options import check_model_options
from longwatch.options import AnswerKeywords, AskKeywords, only


class ConversationCache:
    """Takes one question at a time, and keeps the work done on the last video.

    A client brings its own history, so a conversation outlives the page and the server.
    """

    def __init__(self, options: AnswerKeywords) -> None:
        check_model_options(options)
        self._options = only(AskKeywords, options)
        self._progress: Progress = silent
        self._latest: dict[object, Pipeline] = {}

    def ask(
        self,
        subject: Path | Library,
        question: str | Plan,
        videos: Sequence[Path] = (),
        progress: Progress = silent,
        on_text: OnText | None = None,
        history: Sequence[Turn] = (),
    ) -> Answer:
        checked_question(question)
        self._progress = progress
        history = [Turn(valid_text(each.question), valid_text(each.answer)) for each in history]
        if not isinstance(self._options.get("model"), Model):
            progress("Loading the model", 0, None)
            self._options = with_model_loaded(self._options)
        files = videos if isinstance(subject, Library) else [subject]
        key = (subject, *((file, file.exists() and file.stat().st_mtime_ns) for file in files))
        # It is put back only after an answer, so one that is interrupted is not used again.
        pipeline, self._latest = self._latest.get(key), {}
        if pipeline is None:
            options = self._options | {"videos": videos, "progress": lambda *r: self._progress(*r)}
            pipeline = Opening(subject, options).pipeline()
        pipeline.recall(history)
        answer = pipeline.ask(question, list(history), ANSWER_TOKENS, on_text)
        self._latest = {key: pipeline}
        return answer
