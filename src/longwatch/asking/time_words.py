"""Which questions go to a model's adapter for time. Either model can answer any question."""

import re

_OPTIONS = re.compile(r"^\W?A[.):] .*", re.I | re.M | re.S)
_CHOICE = re.compile(r"\b(which|or|order|sequence)\b", re.I)
_TIME_WORD = re.compile(
    r"\b(first|last(s|ed)?|before|after(wards?)?|preced\w+|followed|order|sequence|pauses?"
    r"|(earli|lat|soon|long|short|brief)e(r|st)|(more|less) time)\b",
    re.I,
)


def compares_times(question: str) -> bool:
    """Whether it asks which of some events is earlier or longer, going by its words."""
    stem, has_options = _OPTIONS.subn("", question)
    return bool((has_options or _CHOICE.search(stem)) and _TIME_WORD.search(stem))
