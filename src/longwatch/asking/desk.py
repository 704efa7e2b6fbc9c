"""For a server: one model, loaded when first needed, that answers about any video."""

import os
from collections.abc import Callable, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

from longwatch.asking.answer import Answer
from longwatch.asking.conversation import Conversation, check_question
from longwatch.library import Library
from longwatch.llm import Model, ModelOptions, load_model
from longwatch.progress import Progress, silent


class Desk:
    """Takes one question at a time, each by itself. `options` are those of `Conversation`."""

    def __init__(self, model: str | os.PathLike[str] | Model | None = None, **options: Any) -> None:
        self._loading = {f.name: options[f.name] for f in fields(ModelOptions) if f.name in options}
        ModelOptions(**self._loading)
        self._asking = {k: v for k, v in options.items() if k not in self._loading or k == "device"}
        self._model = model
        self._progress: Progress = silent
        self._latest: tuple[object, Conversation] | None = None

    def ask(
        self,
        subject: Path | Library,
        question: str,
        videos: Sequence[Path] = (),
        progress: Progress = silent,
        on_text: Callable[[str], object] | None = None,
    ) -> Answer:
        check_question(question)
        self._progress = progress
        if not isinstance(self._model, Model):
            progress("Loading the model", 0, None)
            self._model = load_model(self._model, **self._loading)
        files = videos if isinstance(subject, Library) else [subject]
        key = (subject, [(file, file.exists() and file.stat().st_mtime_ns) for file in files])
        latest, self._latest = self._latest, None  # one that is interrupted is not used again
        if latest is None or latest[0] != key:
            del latest
            conversation = Conversation(
                subject,
                model=self._model,
                videos=videos,
                eager=False,
                progress=lambda *report: self._progress(*report),
                **self._asking,
            )
        else:
            conversation = latest[1]
            conversation.history.clear()
        answer = conversation.ask(question, on_text=on_text)
        self._latest = key, conversation
        return answer
