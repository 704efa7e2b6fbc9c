"""For a server: one model, loaded when first needed, that answers about any video."""

from collections.abc import Sequence
from pathlib import Path

from longwatch.asking.answer import Answer
from longwatch.asking.conversation import Conversation
from longwatch.asking.opening import with_model_loaded
from longwatch.asking.options import AnswerKeywords, AskKeywords
from longwatch.asking.pipeline import check_question
from longwatch.asking.showing import OnText
from longwatch.keywords import only
from longwatch.library import Library
from longwatch.llm import Model, ModelOptions
from longwatch.llm.options import ModelKeywords
from longwatch.progress import Progress, silent


class ConversationCache:
    """Takes one question at a time, each by itself, and keeps the work done on the last video."""

    def __init__(self, options: AnswerKeywords) -> None:
        ModelOptions(**only(ModelKeywords, options))
        self._options = only(AskKeywords, options)
        self._progress: Progress = silent
        self._latest: dict[object, Conversation] = {}

    def ask(
        self,
        subject: Path | Library,
        question: str,
        videos: Sequence[Path] = (),
        progress: Progress = silent,
        on_text: OnText | None = None,
    ) -> Answer:
        check_question(question)
        self._progress = progress
        if not isinstance(self._options.get("model"), Model):
            progress("Loading the model", 0, None)
            self._options = with_model_loaded(self._options)
        files = videos if isinstance(subject, Library) else [subject]
        key = (subject, *((file, file.exists() and file.stat().st_mtime_ns) for file in files))
        # It is put back only after an answer, so one that is interrupted is not used again.
        conversation, self._latest = self._latest.get(key), {}
        if conversation is None:
            options = self._options | {"videos": videos, "progress": lambda *r: self._progress(*r)}
            conversation = Conversation(subject, eager=False, **options)
        conversation.history.clear()
        answer = conversation.ask(question, on_text=on_text)
        self._latest = {key: conversation}
        return answer
