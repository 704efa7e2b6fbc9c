"""`ask` for one question, and `Conversation` for several."""

from typing import Unpack

from longwatch.asking.answer import Answer
from longwatch.asking.opening import Opening
from longwatch.asking.pipeline import ANSWER_TOKENS, checked_question
from longwatch.asking.plan import Plan
from longwatch.asking.showing import OnText
from longwatch.common.files import AnyPath
from longwatch.library import Library
from longwatch.llm import Turn
from longwatch.options import AskKeywords
from longwatch.sampling import KeyFrame


class Conversation:
    """A model that has watched a video. It looks again only if a question needs other frames.

    Args:
        video: a file, a folder or a `Library`.
        eager: watch a file now, rather than when the first question is known.
    """

    def __init__(
        self, video: AnyPath | Library, *, eager: bool = True, **options: Unpack[AskKeywords]
    ) -> None:
        self._pipeline = Opening(video, options).pipeline()
        self.model = self._pipeline.model
        self.history: list[Turn] = []
        source = self._pipeline.source
        if eager and source.is_one_file and source.allowed.window(source.recordings[0]):
            self._pipeline.showing.show()

    @property
    def frames(self) -> list[KeyFrame]:
        """The frames that the model has last been shown."""
        shown = self._pipeline.showing.shown
        return shown.frames if shown else []

    @property
    def warnings(self) -> list[str]:
        shown = self._pipeline.showing.shown
        return shown.warnings if shown else []

    def ask(
        self,
        question: str | Plan,
        *,
        max_answer_tokens: int = ANSWER_TOKENS,
        on_text: OnText | None = None,
    ) -> Answer:
        """Answer in the light of `history`, and add to it. `on_text` gets the text as it comes."""
        return self._pipeline.ask(question, self.history, max_answer_tokens, on_text)


def ask(
    video: AnyPath | Library,
    question: str | Plan,
    *,
    max_answer_tokens: int = ANSWER_TOKENS,
    on_text: OnText | None = None,
    **options: Unpack[AskKeywords],
) -> Answer:
    """Answer one question about a video, a folder or a library. It may be given as a `Plan`."""
    asked = checked_question(question, max_answer_tokens)
    question = asked if isinstance(question, str) else question
    opening = Opening(video, options)
    if not (answer := opening.answer_while_scanning(question)):
        return opening.pipeline().ask(question, [], max_answer_tokens, on_text)
    if on_text:
        on_text(answer.answer)
    return answer
