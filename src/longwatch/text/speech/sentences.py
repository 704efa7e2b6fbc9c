"""From subtitles, which are cut to fit the screen, to the sentences that were spoken."""

import re
from collections.abc import Iterator, Sequence

from longwatch.common.cue import Cue

PAUSE_S = 3.0  # a sentence may run on into a line that starts within this long

_ENDING = r"""[.?!…。？！।؟]["'”’)\]]*"""
_IS_WHOLE = re.compile(f"{_ENDING}$")
# A short word with a capital may be an abbreviation, as in "Dr. Watson".
_SHORT = r"(?<!\b[A-Z])(?<!\b[A-Z]\w)(?<!\b[A-Z]\w\w)(?<!\bProf)"
_SENTENCE = re.compile(rf"\S.*?(?:{_SHORT}{_ENDING}(?= +[^\sa-z])|[。？！]|$)")
_LONG_CHARS = 150  # captions with no punctuation are cut at the first line's end after this


def sentences_of(cues: Sequence[Cue]) -> list[Cue]:
    """No word is lost or changed. One that begins within a line gets its time by proportion."""
    found: list[Cue] = []
    for piece in (piece for cue in cues for piece in _pieces(cue)):
        last = found[-1] if found else None
        goes_on = last and not _IS_WHOLE.search(last.text) and len(last.text) < _LONG_CHARS
        if last and goes_on and last.start_s <= piece.start_s <= last.end_s + PAUSE_S:
            found[-1] = Cue(last.start_s, max(piece.end_s, last.end_s), f"{last.text} {piece.text}")
        else:
            found.append(piece)
    return found


def streams_of(cues: Sequence[Cue]) -> list[list[Cue]]:
    """Several streams of subtitles are stored one after the other, each in time order."""
    streams: list[list[Cue]] = []
    for cue in cues:
        if not streams or cue.start_s < streams[-1][-1].start_s:
            streams.append([])
        streams[-1].append(cue)
    return streams


def _pieces(cue: Cue) -> Iterator[Cue]:
    text = " ".join(cue.text.split())
    for match in _SENTENCE.finditer(text):
        times_s = (cue.start_s + (cue.end_s - cue.start_s) * at / len(text) for at in match.span())
        start_s, end_s = (round(each, 3) for each in times_s)
        yield Cue(start_s, end_s, match[0])
