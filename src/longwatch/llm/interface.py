"""What a model family provides. It is handed pictures with times, and never chooses them."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from PIL import Image

from longwatch.common.progress import Progress, silent
from longwatch.errors import OptionError, ServerError

_SHORT_REPLY_TOKENS = 16
_STATED = 0.98  # how far to believe a reply in words, which comes with no likelihood


class NoAnswerError(ServerError):
    """The model has refused, or its reply is empty or beside the point. That is no evidence."""


class ContextFullError(ServerError):
    """The request is too long. `share` is about how much of it would fit, where that is known."""

    def __init__(self, message: str, share: float = 0.5) -> None:
        super().__init__(message)
        self.share = share


def blank_picture() -> Image.Image:
    return Image.new("RGB", (64, 64), "grey")


@dataclass(frozen=True, eq=False)
class TimedImage:
    """A key frame or, if `close_up`, an enlarged part of the key frame before it.

    `box` is where something is known to have changed, as fractions of the key frame. `video`
    names its file, when footage is from several. `lasts_s` is for how long the footage looks like
    it, if that is known to be other than until the next picture.
    """

    time_s: float
    image: Image.Image
    close_up: bool = False
    box: tuple[float, float, float, float] | None = None
    video: str | None = None
    lasts_s: float | None = None


@dataclass(frozen=True)
class Footage:
    """Pictures in time order, from a video that ends at `end_s`; or one video's after another's."""

    pictures: Sequence[TimedImage]
    end_s: float


@dataclass(frozen=True)
class Turn:
    """`notes` is what the model was told just before the question."""

    question: str
    answer: str
    notes: str = ""

    @property
    def prompt(self) -> str:
        return self.notes + self.question


@dataclass(frozen=True)
class Tool:
    """Something that a model may call. `run` takes its JSON arguments, which fit `schema`."""

    name: str
    description: str
    schema: dict[str, Any]
    run: Callable[[str], str | Footage]


class Session(ABC):
    """A model that has seen some footage. The work done on it is kept between questions."""

    visual_tokens: int
    vision_s: float = 0.0
    encoding_s: float = 0.0  # as `vision_s`, but a cached picture counts for what it first took
    prefill_s: float = 0.0
    spared_prefill_s: float = 0.0  # what a prefill that came from the cache first took
    warnings: Sequence[str] = ()
    certainty: float | None = None  # the least probability among the last reply's first tokens
    cut_off: bool = False  # the last reply ended at its limit

    @abstractmethod
    def reply(self, history: Sequence[Turn], question: str, max_tokens: int) -> Iterator[str]:
        """The answer, piece by piece. `max_tokens` limits its length."""

    def reply_with_tools(
        self, history: Sequence[Turn], question: str, max_tokens: int, tools: Sequence[Tool]
    ) -> Iterator[str]:
        """As `reply`. A model that can call tools may call these first."""
        return self.reply(history, question, max_tokens)

    def likelihoods(self, question: str, replies: Sequence[str]) -> list[float]:
        """How likely each of `replies` is, were it to be one of them. They sum to 1."""
        text = self._short_reply(question, replies)
        matches = [re.search(rf"\b{re.escape(each)}\b", text, re.I) for each in replies]
        starts = [match.start() if match else len(text) for match in matches]
        if not any(matches) or len(replies) == 1:
            return [1 / len(replies)] * len(replies)
        first, rest = starts.index(min(starts)), (1 - _STATED) / (len(replies) - 1)
        return [_STATED if n == first else rest for n in range(len(replies))]

    def _short_reply(self, question: str, replies: Sequence[str]) -> str:
        return "".join(self.reply([], question, _SHORT_REPLY_TOKENS))

    def likeliest(self, question: str, letters: str) -> str:
        """Which of `letters` a reply would most probably begin with."""
        raise OptionError("This model gives no likelihoods. Leave out --likelihood.")

    def answers_in_time(self, question: str) -> dict[str, float]:
        """If it compares the order or the length of events: each answer, with its probability.

        It is empty for any other question, and for a model that has no time adapter.
        """
        return {}

    def fits(self, history: Sequence[Turn], question: str, max_tokens: int) -> bool:
        """Whether the context has room for such a reply."""
        return True


class Model(ABC):
    """A vision-language model, which `watch` shows some footage.

    Attributes:
        tokens_per_picture: the cost of a whole picture, with no savings.
        max_pictures: the most that leave room in the context for a question and its answer.
        default_pictures: how many whole pictures this device answers from in a reasonable time.
        is_large: it can write a plan in JSON, and needs no second opinion on a picture.
        cache_key: what its results are cached under; empty if it may change unseen, as on a server.
    """

    is_large = False
    cache_key: tuple[object, ...] = ()
    name: str
    tokens_per_picture: int
    max_pictures: int
    default_pictures: int

    def count_tokens(self, footage: Footage) -> int:
        """The visual tokens that `watch` would use. A family that saves on repeats overrides it."""
        return self.tokens_per_picture * len(footage.pictures)

    def look(self, image: Image.Image) -> Session:
        """As `watch`, for one picture that has no time."""
        return self.watch(Footage([TimedImage(0.0, image)], 0.0))

    def look_at_blank(self) -> Session:
        """What it says of a plain grey picture is due to the question's wording alone."""
        return self.look(blank_picture())

    @abstractmethod
    def watch(self, footage: Footage, progress: Progress = silent) -> Session: ...
