"""SmolVLM2's video prompt, with true times, and a position for every token."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timedelta

import numpy as np

from longwatch.llm.interface import Footage, Turn
from longwatch.llm.local import Vocabulary
from longwatch.llm.stamps import decimals_for, headings, timeline

# A longer video is scaled down to this, so that what is learnt on clips also holds for hours.
_POSITIONS_PER_S, _MOST_TIME_POSITIONS = 32.0, 512.0
_MARKERS = ("<fake_token_around_image>", "<global-img>", "<image>", "<|im_start|>")
_UNITS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"


@dataclass
class Prompt:
    """The footage's part of the prompt. `tokens` has the image token where features go."""

    tokens: list[int] = field(default_factory=list)
    positions: list[tuple[float, float, float]] = field(default_factory=list)
    next_position: float = 0.0
    lead: str = "\n\n"  # between the last picture and the question

    def add_text(self, tokens: list[int]) -> None:
        self.tokens += tokens
        self.positions += [(self.next_position + i,) * 3 for i in range(len(tokens))]
        self.next_position += len(tokens)

    def add_picture(self, token: int, shown: np.ndarray, side: int, grid: bool) -> None:
        """Tokens that are left out leave their positions empty, so the rest keep theirs.

        On a `grid`, each coordinate is the mean 1D position of the tokens that share it: those of
        the frame, the row or the column. That is as near as 3D gets to what the model was taught.
        """
        start, middle = self.next_position, (side - 1) / 2

        def in_1d(row: float, column: float) -> float:
            return start + side * row + column

        for block in np.flatnonzero(shown).tolist():
            row, column = divmod(block, side)
            self.tokens.append(token)
            in_3d = in_1d(middle, middle), in_1d(row, middle), in_1d(middle, column)
            self.positions.append(in_3d if grid else (in_1d(row, column),) * 3)
        self.next_position += side * side


def footage_prompt(
    vocabulary: Vocabulary,
    footage: Footage,
    shown: Sequence[np.ndarray],
    side: int,
    time_positions: float | None,
    stamps: bool = True,
) -> Prompt:
    """With `time_positions`, pictures are (t, h, w) grids, with gaps totalling at most that."""
    fake, whole, image, begin = map(vocabulary.token, _MARKERS)
    times_s = timeline(footage)
    gaps = np.zeros(len(times_s))
    if time_positions is not None:
        gaps[1:] = np.diff(times_s) * _POSITIONS_PER_S
        if gaps.sum() > (most := min(time_positions, _MOST_TIME_POSITIONS)):
            gaps *= most / gaps.sum()

    prompt, decimals = Prompt(), decimals_for(footage)
    prompt.add_text([begin])
    # The checkpoint was trained on exactly these words.
    text = (
        f"User: You are provided the following series of {_in_words(len(times_s))} frames from a "
        f"{timedelta(seconds=int(footage.end_s))} [H:MM:SS] video.\n"
    )
    rows = zip(footage.pictures, headings(footage), shown, gaps.tolist(), strict=True)
    for picture, heading, blocks, gap in rows:
        prompt.next_position += gap
        text += f"\n{heading}"
        text += f"Frame from {_stamp(picture.time_s, decimals)}:" if stamps else ""
        prompt.add_text([*vocabulary.text(text), fake, whole])
        prompt.add_picture(image, blocks, side, grid=time_positions is not None)
        prompt.add_text([fake])
        text = ""
    return prompt


def picture_prompt(vocabulary: Vocabulary, side: int) -> Prompt:
    """For one picture, in the words that the checkpoint was trained on for those."""
    fake, whole, image, begin = map(vocabulary.token, _MARKERS)
    prompt = Prompt(lead="")
    prompt.add_text([begin, *vocabulary.text("User:"), fake, whole])
    prompt.add_picture(image, np.ones(side * side, bool), side, grid=False)
    prompt.add_text([fake])
    return prompt


def conversation_tokens(
    vocabulary: Vocabulary, history: Sequence[Turn], question: str, lead: str = "\n\n"
) -> list[int]:
    end, tokens = vocabulary.token("<end_of_utterance>"), []
    for turn in history:
        tokens += [*vocabulary.text(lead + turn.prompt), end]
        tokens += [*vocabulary.text(f"\nAssistant: {turn.answer}"), end]
        lead = "\nUser: "
    return [*tokens, *vocabulary.text(lead + question), end, *vocabulary.text("\nAssistant:")]


def _stamp(time_s: float, decimals: int) -> str:
    minutes, seconds = divmod(round(time_s, decimals), 60)
    return f"{minutes:02.0f}:{seconds:0{decimals + 3 if decimals else 2}.{decimals}f}"


def _in_words(number: int) -> str:
    if number < 20:
        return _UNITS.split()[number]
    if number >= 100:
        return str(number)
    tens, units = divmod(number, 10)
    return _TENS.split()[tens - 2] + (f"-{_in_words(units)}" if units else "")
