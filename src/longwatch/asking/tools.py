"""What a model that can call tools may do before it answers: track, search, look and transcript."""

import json
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, Field, ValidationError

from longwatch.asking.evidence import Evidence
from longwatch.asking.plan import Plan
from longwatch.asking.retrieve import Retriever
from longwatch.errors import LongwatchError, OptionError
from longwatch.library import GOOD, Hit, Library
from longwatch.llm import Footage, Model
from longwatch.llm.interface import Tool

_MOST_ROWS, _MOST_FRAMES = 100, 8

Seconds = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class _Part(BaseModel):
    start_s: Seconds | None = None
    end_s: Seconds | None = None
    video: str | None = Field(None, description="A video's name, where there are several.")


class _Track(_Part):
    what: str | None = Field(None, description='Only those that fit this, such as "a red car".')


class _Search(_Part):
    query: str


class _Look(BaseModel):
    times_s: list[Seconds] = Field(min_length=1, max_length=_MOST_FRAMES)
    video: str | None = Field(None, description="A video's name, where there are several.")


class Tools:
    """The model reaches only the footage that is allowed. `hits` collects what it found."""

    def __init__(self, source: Evidence, model: Model, budget: int, speech: bool) -> None:
        wanted = source.allowed
        self._plan = Plan(since=wanted.since, until=wanted.until, cameras=list(wanted.cameras))
        self._source, self._model, self._budget, self._speech = source, model, budget, speech
        self.hits: list[Hit] = []

    def all(self) -> list[Tool]:
        tools = [_tool(self.track, _Track), _tool(self.search, _Search), _tool(self.look, _Look)]
        return [*tools, _tool(self.transcript, _Part)] if self._speech else tools

    def track(self, call: _Track) -> str:
        """List the people, vehicles and other things that passed. Count with it."""
        retriever = self._retriever(call)
        tracks = [t for t in retriever.tracks(call.what) if t.score is None or t.score >= GOOD]
        keys = ("label", "start_s", "end_s", "direction", "best_s")
        notes = [note for entry in retriever.entries.values() for note in entry.track_warnings]
        return self._rows(tracks, keys, notes[:3])

    def search(self, call: _Search) -> str:
        """Find the moments where something is seen or said. Look at them before you trust them."""
        source = None if self._speech else "picture"
        hits = [h for h in self._retriever(call).search(call.query, source) if h.score >= GOOD]
        self.hits += hits
        return self._rows(hits, ("start_s", "end_s", "time_s", "source", "text"), [])

    def look(self, call: _Look) -> Footage:
        """See the frames at these seconds."""
        retriever = self._retriever(_Part(video=call.video))
        if len(retriever.entries) > 1:
            raise OptionError("There are several videos. Name one.")
        whole = retriever.window(video := next(iter(retriever.entries)))
        if not whole.start_s <= min(call.times_s) <= max(call.times_s) < whole.end_s:
            raise OptionError(
                f"The footage runs from {whole.start_s:g} to {whole.end_s:g} seconds."
            )
        self.hits += (hits := [Hit(video, t, t, t, 1.0, "picture") for t in call.times_s])
        return self._source.focus(hits, self._model, self._budget).footage

    def transcript(self, call: _Part) -> str:
        """Read what is said."""
        lines = self._retriever(call, self._source.with_words(transcribe=True)).lines()
        return self._rows(lines, ("start_s", "text"), [])

    def _retriever(self, call: _Part, library: Library | None = None) -> Retriever:
        part = replace(self._plan, start_s=call.start_s, end_s=call.end_s)
        return Retriever(library or self._source.searchable(), self._videos(call.video), part)

    def _videos(self, name: str | None) -> list[Path]:
        known = [each.video for each in self._source.recordings if self._plan.filter.window(each)]
        named = [
            video for video in known if len(known) == 1 or name in (None, self._source.label(video))
        ]
        if not named:
            raise OptionError(f"There is no video named {name!r}.")
        return named

    def _rows(self, items: list[Any], keys: tuple[str, ...], notes: list[str]) -> str:
        rows = [
            {"video": self._source.label(each.video)} | {key: getattr(each, key) for key in keys}
            for each in items[:_MOST_ROWS]
        ]
        return json.dumps({"total": len(items), "rows": rows, "notes": notes}, ensure_ascii=False)


def _tool(method: Callable[[Any], str | Footage], arguments: type[BaseModel]) -> Tool:
    def run(given: str) -> str | Footage:
        try:
            return method(arguments.model_validate_json(given))
        except (ValidationError, LongwatchError) as error:  # the model may mend its call
            return f"Error: {error}"

    return Tool(method.__name__, method.__doc__ or "", arguments.model_json_schema(), run)
