"""Any OpenAI-compatible server. This is the only code that sends frames anywhere."""

import os
import re
from collections.abc import Generator, Iterator, Sequence
from typing import Any
from urllib.parse import urlsplit

import openai

from longwatch.errors import ModelError, OptionError
from longwatch.llm.interface import Footage, Model, Session, Tool, Turn
from longwatch.llm.messages import chat_messages, picture_parts
from longwatch.progress import Progress, silent

_TIMEOUT_S = 120.0
_RETRIES = 2
_URL = re.compile(r"https?://(\S+@)?([\w.-]+|\[[\da-f:]+\])(:\d{1,5})?(/\S*)?", re.I)
_OVERFLOW = re.compile(
    r"context|too (long|large|many)|maximum.*(length|tokens)|at most \d+ image", re.I
)
# No model reads a picture in fewer tokens, so a smaller prompt means that some were dropped.
_LEAST_TOKENS_PER_PICTURE = 60
_TOOL_ROUNDS, _CALLS_A_ROUND = 8, 8
_TOOL_TOKENS = 256  # room for the calls, beside that for the answer


class _Rejected(ModelError):
    """The server will not take the request as it is."""


class ServerModel(Model):
    """A server does not say what a picture costs, so budgets use a typical figure."""

    tokens_per_picture = 256
    max_pictures = 500
    default_pictures = 32
    is_large = True

    def __init__(self, name: str | None, base_url: str, timeout_s: float | None) -> None:
        if not _URL.fullmatch(base_url):
            raise OptionError("--base-url must be like http://localhost:8000/v1.")
        if not name:
            raise OptionError("With --base-url, give --model the name that the server knows it by.")
        self.name = name
        self.takes_tools = True  # until it refuses them
        self._host = urlsplit(base_url).netloc.rpartition("@")[2]
        self._key = os.environ.get("OPENAI_API_KEY", "").strip()
        self._client = openai.OpenAI(
            base_url=base_url,
            api_key=self._key or "none",
            timeout=timeout_s or _TIMEOUT_S,
            max_retries=_RETRIES,
        )

    def watch(self, footage: Footage, progress: Progress = silent) -> Session:
        return _ServerSession(self, footage)

    def stream(self, messages: list[Any], max_tokens: int, extra: dict[str, Any]) -> Iterator[Any]:
        try:
            with self._client.chat.completions.create(
                model=self.name,
                messages=messages,
                max_tokens=max_tokens,
                stream=True,
                stream_options={"include_usage": True},
                **extra,
            ) as chunks:
                yield from chunks
        except Exception as error:  # mid-stream, the SDK lets its HTTP library's errors through
            refused = getattr(error, "status_code", None) in (400, 422) or "tool" in str(error)
            # Not chained: the original may quote the key.
            raise (_Rejected if refused else ModelError)(self._explain(error)) from None

    def _explain(self, error: Exception) -> str:
        text = str(error).replace(self._key, "[key]") if self._key else str(error)
        status, server = getattr(error, "status_code", None), f"The server at {self._host}"
        if status in (401, 403):
            return f"{server} refused the key. Set OPENAI_API_KEY to one that it accepts."
        if "Timeout" in type(error).__name__:
            return f"{server} did not answer in time. Raise --timeout, or lower --max-frames."
        if isinstance(error, openai.APIConnectionError):
            return f"{server} could not be reached. Check --base-url, and that it is running."
        if status == 413 or (status != 429 and _OVERFLOW.search(text)):
            return (
                f"The frames overflow the context of {self.name} ({text[:300]}). Lower "
                "--max-frames, or give the server a longer context."
            )
        return f"{server} failed ({text[:300]}). Check --model, --base-url and the server's log."


class _ServerSession(Session):
    def __init__(self, model: ServerModel, footage: Footage) -> None:
        self._model, self._footage = model, footage
        self.visual_tokens = model.count_tokens(footage)

    def reply(self, history: Sequence[Turn], question: str, max_tokens: int) -> Iterator[str]:
        yield from self._turn(self._messages(history, question), max_tokens, {})

    def reply_with_tools(
        self, history: Sequence[Turn], question: str, max_tokens: int, tools: Sequence[Tool]
    ) -> Iterator[str]:
        messages = self._messages(history, question)
        offered = [_function_of(tool) for tool in tools]
        try:
            for round in range(1, _TOOL_ROUNDS + 1) if tools and self._model.takes_tools else ():
                last = {"tool_choice": "none"} if round == _TOOL_ROUNDS else {}
                tokens = max(max_tokens, _TOOL_TOKENS)
                calls = yield from self._turn(messages, tokens, {"tools": offered, **last})
                if not calls:
                    return
                messages += _results_of(calls[:_CALLS_A_ROUND], tools)
        except _Rejected:
            self._model.takes_tools = False
        yield from self.reply(history, question, max_tokens)

    def _messages(self, history: Sequence[Turn], question: str) -> list[dict[str, Any]]:
        questions = [*(turn.prompt for turn in history), question]
        messages = chat_messages(self._footage, questions[0])
        for turn, following in zip(history, questions[1:], strict=True):
            messages.append({"role": "assistant", "content": turn.answer})
            messages.append({"role": "user", "content": following})
        return messages

    def _turn(
        self, messages: list[dict[str, Any]], max_tokens: int, extra: dict[str, Any]
    ) -> Generator[str, None, list[dict[str, Any]]]:
        """Yields the text of one reply, and returns the tool calls in it."""
        finished = False
        calls: dict[int, dict[str, Any]] = {}
        for chunk in self._model.stream(messages, max_tokens, extra):
            for choice in chunk.choices or ():
                finished |= bool(choice.finish_reason)
                self.cut_off = choice.finish_reason == "length"
                if choice.delta and choice.delta.content:
                    yield choice.delta.content
                for part in (choice.delta and choice.delta.tool_calls) or ():
                    function = {"name": "", "arguments": ""}
                    call = {"id": part.id, "type": "function", "function": function}
                    function = calls.setdefault(part.index, call)["function"]
                    for key in function:
                        function[key] += getattr(part.function, key, None) or ""
            if chunk.usage and chunk.usage.prompt_tokens:
                self._check_all_seen(chunk.usage.prompt_tokens)
        if not finished:
            raise ModelError("The server's answer broke off. Check its log, and ask again.")
        return list(calls.values())

    def _check_all_seen(self, prompt_tokens: int) -> None:
        pictures = len(self._footage.pictures)
        if prompt_tokens < _LEAST_TOKENS_PER_PICTURE * pictures:
            self.warnings = [
                f"The server read only {prompt_tokens} tokens for {pictures} pictures, so it "
                "probably dropped some, as Ollama does when its context is full. Give it a longer "
                "context, or lower --max-frames."
            ]


def _function_of(tool: Tool) -> dict[str, Any]:
    function = {"name": tool.name, "description": tool.description, "parameters": tool.schema}
    return {"type": "function", "function": function}


def _results_of(calls: list[dict[str, Any]], tools: Sequence[Tool]) -> list[dict[str, Any]]:
    """The messages that answer the calls. Only a user's message may hold pictures."""
    messages: list[dict[str, Any]] = [{"role": "assistant", "content": None, "tool_calls": calls}]
    runs, pictures = {tool.name: tool.run for tool in tools}, []
    for call in calls:
        name, arguments = call["function"]["name"], call["function"]["arguments"]
        result = runs[name](arguments or "{}") if name in runs else f"There is no tool {name!r}."
        if isinstance(result, Footage):
            pictures += picture_parts(result)
            result = "The frames follow."
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
    return [*messages, {"role": "user", "content": pictures}] if pictures else messages
