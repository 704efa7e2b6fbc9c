"""The options that shape a vision-language model."""

from dataclasses import dataclass
from typing import TypedDict

from longwatch.errors import OptionError


class ModelKeywords(TypedDict, total=False):
    device: str | None
    base_url: str | None
    timeout_s: float | None
    exact: bool
    positions: str | None
    reuse: bool | None
    drop: bool | None
    int8: bool | None


@dataclass(frozen=True, kw_only=True)
class ModelOptions:
    """The keywords of `ask` that shape the model. None leaves the family's default.

    Attributes:
        base_url: an OpenAI-compatible server, which is then sent the frames.
        timeout_s: how long that server may stay silent.
        exact: turn every saving off, and the default model's adapter.
        positions: `1d`, as SmolVLM2 was trained, or `3d`, with true time, as Qwen was. Either
            one turns the default model's adapter off.
        reuse: SmolVLM2: recompute only the blocks of a frame that changed.
        drop: SmolVLM2: leave unchanged tokens out of the prompt.
        int8: SmolVLM2 on a CPU: write the answer with 8-bit weights.
    """

    device: str | None = None
    base_url: str | None = None
    timeout_s: float | None = None
    exact: bool = False
    positions: str | None = None
    reuse: bool | None = None
    drop: bool | None = None
    int8: bool | None = None

    def __post_init__(self) -> None:
        if self.positions is not None and self.positions.lower() not in ("1d", "3d"):
            raise OptionError(f"--positions must be 1d or 3d, not {self.positions!r}.")
        if self.exact and (self.reuse or self.drop or self.int8):
            raise OptionError(
                "--exact turns off --reuse, --drop and --int8. Give one or the other."
            )
        if self.timeout_s is not None and not (self.base_url and self.timeout_s > 0):
            raise OptionError("--timeout takes a positive number of seconds, with --base-url.")
