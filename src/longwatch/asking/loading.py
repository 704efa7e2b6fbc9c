"""Loading a model while something else is done."""

import os
import threading
from concurrent.futures import Future
from typing import Any

from longwatch.asking.fitting import token_budget
from longwatch.errors import OptionError
from longwatch.llm import Model, load_model


def load_in_background(
    model: str | os.PathLike[str] | Model | None,
    options: dict[str, Any],
    max_tokens: int | None,
    max_frames: int | None,
) -> Future[tuple[Model, int]]:
    """The model and its token budget, made ready while the video is scanned."""
    if isinstance(model, Model) and options:
        raise OptionError(f"The model is loaded already: give {', '.join(options)} to load_model.")
    future: Future[tuple[Model, int]] = Future()

    def load() -> None:
        try:
            loaded = model if isinstance(model, Model) else load_model(model, **options)
            future.set_result((loaded, token_budget(loaded, max_tokens, max_frames)))
        except BaseException as error:
            future.set_exception(error)

    # A daemon, unlike an executor's worker, does not make Ctrl-C wait for a download.
    threading.Thread(target=load, name="longwatch-load", daemon=True).start()
    return future
