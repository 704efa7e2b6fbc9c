"""Everyday questions about real footage, asked as a user would ask them of each file.

    python -m benchmarks.everyday development     # tune on this half
    python -m benchmarks.everyday held_out        # and look at this one only for the final figure
    python -m benchmarks.everyday falls

The questions in everyday_questions/ are model-labelled. A row's `type` says how it is marked:

    yesno      it begins with yes or no
    count      its first number is `truth`, or lies in that range
    time       its first time lies in the range, in seconds
    duration   its first length of time does
    words      it holds one of `truth`, and none of `wrong` before that
    none       it says that what the question assumes was not seen
    unknown    it says "not sure", since the video cannot tell
"""

import argparse
import csv
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import longwatch
from benchmarks.footage import DATA
from longwatch.asking.planning.spans import number_in
from longwatch.llm import load_model
from longwatch.times import parse_time

Row = dict[str, str]
MARKS = ("right", "wrong", "not sure")
UNITS_S = {"second": 1, "minute": 60, "hour": 3600}


def mark(row: Row, answer: longwatch.Answer) -> str:
    text, kind, truth = answer.answer.lower(), row["type"], row["truth"].lower()
    if not answer.sure:
        return "right" if kind == "unknown" else "not sure"
    if kind in ("none", "unknown"):
        is_right = kind == "none" and answer.found is False
    elif kind == "yesno":
        is_right = bool(re.match(rf"{truth}\b", text))
    elif kind == "words":
        wanted, unwanted = _place(truth, text), _place(row["wrong"].lower(), text)
        is_right = wanted < unwanted and answer.found is not False
    else:
        low, _, high = truth.partition("-")
        is_right = float(low) <= _value(kind, text, answer.found) <= float(high or low)
    return "right" if is_right else "wrong"


def _place(words: str, text: str) -> float:
    pattern = "|".join(map(re.escape, words.split("|")))
    match = re.search(rf"(?<!\w)({pattern})(?![a-z])", text) if words else None
    return match.start() if match else math.inf


def _value(kind: str, text: str, found: bool | None) -> float:
    if kind == "count":
        number = 0 if found is False else number_in(re.sub(r"\d+:[\d:.]+", "", text))
        return math.nan if number is None else number
    if kind == "time":
        return parse_time(m[0]) if (m := re.search(r"\d+:\d\d(\.\d)?", text)) else math.nan
    lengths = re.findall(r"([\d.]+) (second|minute|hour)", text.partition("(")[0])
    return sum(float(n) * UNITS_S[unit] for n, unit in lengths) if lengths else math.nan


def rows_of(name: str) -> Iterator[Row]:
    if name != "falls":
        with Path(__file__).with_name("everyday_questions").joinpath(f"{name}.csv").open() as file:
            yield from csv.DictReader(file)
        return
    with (DATA / "falls" / "labels.csv").open() as file:
        for clip in csv.DictReader(file):
            truth = "yes" if clip["label"] == "Fall" else "no"
            row = {"video": f"falls/{clip['path']}", "question": "Did anyone fall?", "truth": truth}
            group = "subjects 1 and 3" if clip["subject"] in "13" else "subjects 2 and 4"
            yield row | {"type": "yesno", "follows": "0", "group": group}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("questions", choices=("development", "held_out", "falls"))
    parser.add_argument("--only", default="", help="a pattern for the video or the question")
    parser.add_argument("--no-relevance", action="store_true", help="ask the model alone")
    parser.add_argument("--verbose", action="store_true", help="print every answer")
    options, model = parser.parse_args(), load_model()
    tallies: dict[str, Counter[str]] = defaultdict(Counter)
    video, conversation = None, None
    for row in rows_of(options.questions):
        if not re.search(options.only, f"{row['video']} {row['question']}"):
            continue
        if conversation is None or row["video"] != video:
            video, relevance = row["video"], not options.no_relevance
            conversation = longwatch.Conversation(
                DATA / video, model=model, eager=False, relevance=relevance
            )
        if row["follows"] == "0":
            conversation.history.clear()
        answer = conversation.ask(row["question"], max_answer_tokens=64)
        result = mark(row, answer)
        group = row.get("group") or ("absent things" if row["absent"] == "1" else "the rest")
        for name in ("all", group):
            tallies[name][result] += 1
        if options.verbose:
            print(f"{result:8} {Path(video).name[:14]:14} {row['question']} [{row['truth'][:20]}]")
            print(f"{'':8} {answer.answer}", flush=True)
    print(f"| {options.questions} | questions | {' | '.join(MARKS)} |")
    for name, tally in tallies.items():
        cells = (f"{tally[each]} ({tally[each] / tally.total():.0%})" for each in MARKS)
        print(f"| {name} | {tally.total()} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
