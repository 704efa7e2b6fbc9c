"""What a model family provides. It is handed pictures with times, and never chooses them."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from PIL import Image

from longwatch.errors import OptionError
from longwatch.progress import Progress, silent


@dataclass(frozen=True, eq=False)
class TimedImage:
    """A key frame or, if `close_up`, an enlarged part of the key frame before it.

    `box` is where something is known to have changed, as fractions of the key frame. `video`
    names its file, when footage is from several.
    """

    time_s: float
    image: Image.Image
    close_up: bool = False
    box: tuple[float, float, float, float] | None = None
    video: str | None = None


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


class Session(ABC):
    """A model that has seen some footage. The work done on it is kept between questions."""

    visual_tokens: int
    vision_s: float = 0.0
    encoding_s: float = 0.0  # as `vision_s`, but a cached picture counts for what it first took
    prefill_s: float = 0.0
    warnings: Sequence[str] = ()
    cut_off: bool = False  # the last reply ended at its limit

    @abstractmethod
    def reply(self, history: Sequence[Turn], question: str, max_tokens: int) -> Iterator[str]:
        """The answer, piece by piece. `max_tokens` limits its length."""

    def likeliest(self, question: str, letters: str) -> str:
        """Which of `letters` a reply would most probably begin with."""
        raise OptionError("This model gives no likelihoods. Leave out --likelihood.")

    def fits(self, history: Sequence[Turn], question: str, max_tokens: int) -> bool:
        """Whether the context has room for such a reply."""
        return True


class Model(ABC):
    """A vision-language model, which `watch` shows some footage.

    Attributes:
        tokens_per_picture: the cost of a whole picture, with no savings.
        max_pictures: the most that leave room in the context for a question and its answer.
        default_pictures: how many whole pictures this device answers from in a reasonable time.
    """

    name: str
    tokens_per_picture: int
    max_pictures: int
    default_pictures: int

    def count_tokens(self, footage: Footage) -> int:
        """The visual tokens that `watch` would use. A family that saves on repeats overrides it."""
        return self.tokens_per_picture * len(footage.pictures)

    @abstractmethod
    def watch(self, footage: Footage, progress: Progress = silent) -> Session: ...
