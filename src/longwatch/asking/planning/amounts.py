"""The numbers and times in the words that the tagger has marked. What is not understood is None."""

import re

from text_to_num import alpha2digit

from longwatch.common.times import parse_time
from longwatch.errors import OptionError

_UNITS_S = {"s": 1, "m": 60, "h": 3600}
_UNIT = re.compile(r"(?<![a-z])(?:(s)(?:ec(?:ond)?s?)?|(m)(?:in(?:ute)?s?)?|(h)(?:(?:ou)?rs?)?)\b")
_AMOUNT = re.compile(r"(\d+(?::\d\d)+(?:\.\d+)?|\d+(?:\.\d+)?)[ -]?([a-z]*)")
_WORDS = {
    "single": 1,
    "once": 1,
    "twice": 2,
    "both": 2,
    "pair": 2,
    "couple": 2,
    "few": 3,
    "dozen": 12,
}


def number_in(text: str) -> int | None:
    """Of "twenty five", "at least 3" or "third"."""
    numbers = re.findall(r"\d{1,9}", _in_digits(text))
    return int(numbers[0]) if len(numbers) == 1 else None


def count_in(text: str) -> int | None:
    """Of "the three main points", but not of "lecture 5" or "ten minutes"."""
    counted = re.findall(r"\b(\d{1,3}) (?:[a-z]+ ){0,2}?([a-z]+s)\b", _in_digits(text))
    return next((int(number) for number, noun in counted if not unit_in(noun)), None)


def unit_in(text: str) -> str | None:
    return next(("".join(each) for each in _UNIT.findall(text)), None)


def seconds_in(text: str, unit: str = "s") -> float | None:
    """Of "1:20", "two minutes thirty" or "the first minute". A bare number is in `unit`."""
    text = _in_digits(_UNIT.sub(lambda m: f" {''.join(m.groups(''))} ", text)).replace("1st", "")
    text = re.sub(r"\b([smh]) and a half", r"\1 0.5\1", " ".join(text.split()))
    text = re.sub(r"\bhalf (an? )?(?=[smh]\b)", "0.5", re.sub(r" and a half\b", ".5", text))
    text = re.sub(r"^(\D*)\b([smh]) (\d+)$", r"\1\3\2", text)  # "minute 3"
    text = re.sub(r"^(\D*?)\b(?<!of an )([smh])\b", r"\g<1>1\2", text)  # "a minute" is one
    total_s = None
    for amount, word in _AMOUNT.findall(text):
        if word and word not in _UNITS_S and ":" not in amount:
            return None  # such as "four years" or "10 pm"
        try:
            each_s = parse_time(amount) * (1 if ":" in amount else _UNITS_S[word or unit])
        except OptionError:
            return None
        if total_s is not None and ":" in amount:
            return None
        total_s, unit = (total_s or 0) + each_s, "m" if word == "h" else "s"
    return total_s


def _in_digits(text: str) -> str:
    text = re.sub(r"[a-z]+", lambda word: str(_WORDS.get(word[0], word[0])), text)
    return str(alpha2digit(text, "en", 0))
