"""Whether a server has read every picture of a request, judged by its own token counts.

Ollama drops the start of a prompt that overflows its context, and says nothing. What a picture
costs differs a hundredfold between models, so it is measured, with replies of one token.
"""

import json
from typing import Any

from longwatch.common.remembering import remembering
from longwatch.llm.client import Client
from longwatch.llm.failures import OutOfTokensError
from longwatch.llm.interface import ContextFullError, NoAnswerError, blank_picture
from longwatch.llm.messages import Message, image_part, pictures_in, size_of, without_pictures

_REPLY_TOKENS = (1, 2048)  # some reasoning models refuse a limit that they cannot think in
_REMEMBERED = 64
_SAY_OK = {"type": "text", "text": "Say OK."}
_REMEDY = "Give the server a longer context: in Ollama, with OLLAMA_CONTEXT_LENGTH."


class TokenCounts:
    def __init__(self, client: Client, name: str) -> None:
        self._client, self._name = client, name
        self._reply_tokens = list(_REPLY_TOKENS)
        self._costs: dict[tuple[int, int], int] = {}
        self._count_text = remembering(self._count_json, _REMEMBERED)

    def expected(self, messages: list[Message], extra: dict[str, Any]) -> int | None:
        """The least that the server counts if it reads every picture; None if it cannot show it."""
        if not (pictures := pictures_in(messages)):
            return 0
        if self._cost(image_part(blank_picture())) <= 0:
            return None
        text = self._count_text(json.dumps([without_pictures(messages), extra]))
        # A lone picture is read or not, whatever it costs. That spares each check a measurement.
        costs = [1] if len(pictures) == 1 else [self._cost(each) for each in pictures]
        if min(costs) <= 0:
            raise ContextFullError(f"One picture is more than {self._name} can read. {_REMEDY}")
        return text + sum(costs) - min(costs) // 2  # separators shift the count by a few tokens

    def check(
        self, messages: list[Message], extra: dict[str, Any], expected: int, counted: int
    ) -> None:
        """Raise a `ContextFullError` if the server has dropped a picture."""
        if counted >= expected:
            return
        # Some models spend less on each picture when there are several. Then the count falls when
        # the first one is left out, which it does not if that one was never read.
        shorter = without_pictures(messages, most=1)
        if pictures_in(shorter) and 0 < self._count(shorter, extra) < counted:
            return
        raise ContextFullError(
            f"{self._name} read {counted:,} of the request's {expected:,} or more tokens, so it "
            f"dropped pictures. {_REMEDY}",
            share=counted / expected,
        )

    def _cost(self, picture: dict[str, Any]) -> int:
        if (size := size_of(picture)) not in self._costs:
            text = self._count_text(json.dumps([[{"role": "user", "content": [_SAY_OK]}], {}]))
            self._costs[size] = (
                text and self._count([{"role": "user", "content": [picture, _SAY_OK]}], {}) - text
            )
        return self._costs[size]

    def _count_json(self, request: str) -> int:
        return self._count(*json.loads(request))

    def _count(self, messages: list[Message], extra: dict[str, Any]) -> int:
        """It is 0 if the server does not say."""
        while self._reply_tokens:
            try:
                chunks = list(self._client.stream(messages, self._reply_tokens[0], extra))
            except OutOfTokensError:
                del self._reply_tokens[0]
            except NoAnswerError:
                break
            else:
                return max(map(prompt_tokens, chunks), default=0)
        return 0


def prompt_tokens(chunk: Any) -> int:
    return (chunk.usage and chunk.usage.prompt_tokens) or 0
