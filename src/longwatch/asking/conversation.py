"""`ask`, and the `Conversation` that it is one turn of."""

from collections.abc import Sequence
from typing import Unpack

from longwatch.asking.answer import Answer
from longwatch.asking.opening import open_pipeline
from longwatch.asking.options import AskKeywords, ConversationKeywords
from longwatch.asking.pipeline import ANSWER_TOKENS, check_question
from longwatch.asking.showing import OnText
from longwatch.asking.video_source import VideoSource
from longwatch.files import AnyPath, Paths
from longwatch.library import Library
from longwatch.llm import Model, Turn
from longwatch.progress import Progress, silent
from longwatch.sampling import KeyFrame
from longwatch.speech import Cue


class Conversation:
    """A model that has watched a video. It looks again only if a question needs other frames.

    Args:
        video: a file, a folder or a `Library`.
        model: a Hub name or folder, a server's name for a model, or one from `llm.load_model`.
        max_tokens: the budget of visual tokens. The default suits the device.
        close_ups: add an enlarged crop of each event that is too small for the model to see.
        relevance: plan each question, and check what it names. Otherwise the model just answers.
        speech: give the model the subtitles or transcript near its frames.
        subtitles: a file of them, or cues, in place of the video's own.
        videos: in a folder or a library, ask about only these.
        eager: watch a file now, rather than when the first question is known.
    """

    def __init__(
        self,
        video: AnyPath | Library,
        *,
        model: AnyPath | Model | None = None,
        max_tokens: int | None = None,
        close_ups: bool = True,
        relevance: bool = True,
        speech: bool = True,
        subtitles: AnyPath | Sequence[Cue] | None = None,
        videos: Paths = (),
        embedding_model: AnyPath | None = None,
        eager: bool = True,
        progress: Progress = silent,
        **options: Unpack[ConversationKeywords],
    ) -> None:
        given = AskKeywords(**options, model=model, max_tokens=max_tokens, close_ups=close_ups)
        given |= {"relevance": relevance, "speech": speech, "subtitles": subtitles}
        given |= {"videos": videos, "embedding_model": embedding_model, "progress": progress}
        self._pipeline = open_pipeline(video, given)
        self.model = self._pipeline.model
        self.history: list[Turn] = []
        if eager and isinstance(self._pipeline.source, VideoSource):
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
        question: str,
        *,
        max_answer_tokens: int = ANSWER_TOKENS,
        on_text: OnText | None = None,
    ) -> Answer:
        """Answer in the light of `history`, and add to it. `on_text` gets the text as it comes."""
        return self._pipeline.ask(question, self.history, max_answer_tokens, on_text)


def ask(
    video: AnyPath | Library,
    question: str,
    *,
    max_answer_tokens: int = ANSWER_TOKENS,
    on_text: OnText | None = None,
    **options: Unpack[AskKeywords],
) -> Answer:
    """Answer one question about a video, a folder or a library."""
    check_question(question, max_answer_tokens)
    conversation = Conversation(video, eager=False, **options)
    return conversation.ask(question, max_answer_tokens=max_answer_tokens, on_text=on_text)
