"""Multiple-choice questions, whose lettered options are a format and not a wording."""

import re

_OPTION = re.compile(r"(?:^|\s)\(?[A-H][.):]\s+|^\s*\(?[a-h][.)]\s+", re.M)
_INSTRUCTION = re.compile(
    r"\b(?:Answer|Respond|Reply|Select|Choose)\b (?:with|in|using|only|the|briefly|yes)\b"
    r"[^.?\n]*\.?"
    r"|\b(?:Question|Choices|Options|Answer|The best answer is):"
)


def stem_and_options(question: str) -> tuple[str, list[str]]:
    """The question without its instructions on how to answer, and its options if it has any."""
    question = _INSTRUCTION.sub(" ", question)
    stem, *options = _OPTION.split(question)
    if len(options) < 2:
        stem, options = question, []
    return " ".join(stem.split()), [" ".join(each.split()).rstrip(" .") for each in options]
