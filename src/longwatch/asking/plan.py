"""What a question is about, as descriptions that can be searched for. It knows English wording."""

import re
from dataclasses import dataclass

from longwatch.library.search.options import MAX_EVENTS, MAX_QUERY_CHARS

_OPTION = re.compile(r"(?:^|\s)\(?[A-H][.):]\s+|^\s*\(?[a-h][.)]\s+", re.M)
_INSTRUCTION = re.compile(
    r"\b(?:Answer|Respond|Reply|Select|Choose)\b (?:with|in|using|only|the|briefly|yes)\b[^.?\n]*"
    r"|\b(?:shows?|turns?) up\b|\b(?:Question|Choices|Options|Answer|The best answer is):"
)
_ORDER = re.compile(
    r"\b(?:first|last|before|after|earlier|later|earliest|latest|order|sequence|next)\b"
    r"|先|之前|之后|顺序",
    re.I,
)
_LENGTH = re.compile(
    r"\b(how long|duration|how many (seconds|minutes)|longer|longest)\b|多久", re.I
)
_MOMENT = re.compile(
    r"(^|[.:,]\s*)when\b|\bwhen (does|did|do|is|was|are)\b|\b(what|which) (time|point|moment)\b"
    r"|时候",
    re.I,
)
_ENDS = {"first": {"first", "earlier", "earliest", "先"}, "last": {"last", "later", "latest"}}
_WHICH = re.compile(r"\b(which|what|who)\b", re.I)
_APPEARS = re.compile(r"\b(appear|happen|occur|come|came|seen|shown|visible|mentioned)", re.I)
_NOT = re.compile(r"\b(not|never|cannot|\w+n['’]t)\b", re.I)
_BETWEEN_EVENTS = re.compile(
    r"[,:;?.]\s|[，：；？→]|->|还是|\b(?:or|before|after|then|until)\b", re.I
)
_SPEAKER = re.compile(
    r"^.{0,200}?\b(?:says?|said|talks?|talking|speaks?|tell) (?:us )?about\b", re.I
)
_ARTICLES = ("a", "an", "the")
# Words that frame a question, and describe nothing in a picture.
_FRAMING = frozenset(
    """about an and any anything appear appearance appeared appears are at be begin briefly by came
    can clip color colour come comes correct could describe detail did do does duration during
    earlier earliest event events ever explain first following footage for from give going happen
    happened happening happens has have here how i immediately in is it its just kind last later
    latest long longer longest main many me minutes moment much next no none object objects occur
    occurred occurs of on one order place please point recording say said says scene screen second
    seconds see seen sequence show shown shows start summarise summarize summary take talk tell that
    there these they thing things this those time times to video videos visible was we were what
    what's when where which who why yes you above hour hours minute mention mentioned""".split()  # noqa: SIM905
).union(_ARTICLES)


@dataclass(frozen=True)
class QuestionPlan:
    subjects: list[str]
    timing: str | None  # `order`, `length` or `moment`, if the question is about time
    pick: str | None = None  # `first`, `last`, `present` or `absent`: which subject it asks for


def plan_question(question: str) -> QuestionPlan:
    stem, *options = _OPTION.split(_INSTRUCTION.sub(" ", question))
    if len(options) < 2:
        stem, options = " ".join([stem, *options]), []
    kinds = (("length", _LENGTH), ("order", _ORDER), ("moment", _MOMENT))
    timing = next((kind for kind, pattern in kinds if pattern.search(stem)), None)
    words = {word.casefold() for word in _ORDER.findall(stem)}
    end = next((end for end, own in _ENDS.items() if timing == "order" and words <= own), None)
    if options and (end or not timing) and _asks_only_which(stem):
        whole = (" ".join(each.split()).rstrip(" .")[:MAX_QUERY_CHARS] for each in options)
        choices = dict.fromkeys(filter(_subject, whole))
        pick = end or ("absent" if _NOT.search(stem) else "present")
        return QuestionPlan(list(choices)[:MAX_EVENTS], timing, pick)

    pieces = [_SPEAKER.sub("", stem.strip()), *options]
    if timing:
        if re.search(r"\b(order|sequence)\b", stem, re.I):
            pieces = [each for piece in pieces for each in re.split(r"\band\b", piece)]
        pieces = [each for piece in pieces for each in _BETWEEN_EVENTS.split(piece)]
    subjects = {subject.casefold(): subject for subject in map(_subject, pieces) if subject}
    return QuestionPlan(list(subjects.values())[:MAX_EVENTS], timing, None if options else end)


def _asks_only_which(stem: str) -> bool:
    """True of "Which animal appears?". If the stem says more, an option means little alone."""
    own = _subject(_NOT.sub(" ", stem))
    return bool(_WHICH.search(stem) and (not own or (" " not in own and _APPEARS.search(stem))))


def _subject(text: str) -> str:
    """The text from its first content word to its last, with any article before them."""
    words = [word.strip('?.!,:;"“”()？。') for word in text.split()]
    content = [
        n
        for n, word in enumerate(words)
        if word.casefold() not in _FRAMING and sum(map(str.isalpha, word)) > 1
    ]
    if not content:
        return ""
    first = content[0]
    if first > 0 and words[first - 1].casefold() in _ARTICLES:
        first -= 1
    return " ".join(words[first : content[-1] + 1])[:MAX_QUERY_CHARS]
