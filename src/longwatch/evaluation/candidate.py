"""A model sitting the questions about one video."""

from collections.abc import Callable

from longwatch.asking import Conversation
from longwatch.asking.material import View
from longwatch.evaluation.journal import Reply
from longwatch.evaluation.question import Question
from longwatch.llm.interface import Session

_LETTER_TOKENS, _OPEN_TOKENS = 24, 64


class Candidate(Conversation):
    """It answers each question as `ask` would alone, so their order cannot change a score."""

    _letters = ""
    _billed: Session | None = None

    def sit(self, question: Question, *, likelihood: bool) -> Reply:
        self.history.clear()
        self._letters = question.letters if likelihood else ""
        tokens = _LETTER_TOKENS if question.options else _OPEN_TOKENS
        answer = self.ask(question.prompt, max_answer_tokens=tokens)
        session, shared = self._session, self._session is self._billed
        self._billed = session
        return Reply(
            key=question.key,
            text=answer.answer,
            duration_s=answer.duration_s,
            frames=len(answer.evidence),
            visual_tokens=answer.visual_tokens,
            vision_s=session.encoding_s,
            prefill_s=answer.seconds.prefill + session.prefill_s * shared,
            warnings=[*self._material.warnings(), *self._troubles],
        )

    def _serves(self, seen: View, wanted: View) -> bool:
        return list(seen.footage.pictures) == list(wanted.footage.pictures)

    def _reply(self, prompt: str, max_tokens: int, on_text: Callable[[str], object] | None) -> str:
        if not self._letters:
            return super()._reply(prompt, max_tokens, on_text)
        with self._billing("prefill"):
            return self._session.likeliest(prompt, self._letters)
