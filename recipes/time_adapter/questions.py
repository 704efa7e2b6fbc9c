"""Questions for the reader to learn from, with their events marked.

A line of wordings.txt is a kind and a model-written question. `{a}`, `{b}` and `{c}` are events,
and a question without any is given options. One of kind `any` is a `sequence` if its options have
steps. The planner's questions and the public ones about msrvtt_more/ are added to those.
"""

import random
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.footage import DATA
from benchmarks.labelled import is_tested, msrvtt_more
from benchmarks.scoreboard.scenes import rows_of
from longwatch.asking.looking import BRIEFLY, YES_OR_NO
from longwatch.learning.evaluation.question import LETTERS
from longwatch.llm.smolvlm.time_adapter.reading import BEGINNING, LETTER, OUTSIDE, PICKS
from recipes.planner.train import read

Parts = list[tuple[int, str]]  # each stretch of a question, after its tag
Line = tuple[str, Parts]

REPEATS = {"before": 12, "after": 12, "sequence": 12, "any": 12, "other": 4}
OF_A_PICK, OF_THE_PLANNER = 7, 800
THEN = (
    ", then ",
    " and then ",
    " then ",
    ", and after that ",
    ", followed by ",
    "; next, ",
    " -> ",
)
# What comes before the question, before the options, round a letter, between options, and last.
FORMATS = (
    *[("Question: ", "\nChoices:\n", "{}. ", "\n", "\nAnswer with the letter.")] * 3,
    ("", "\n", "{}. ", "\n", "\nAnswer with the option's letter from the given choices directly."),
    ("", "\nOptions:\n", "({}) ", "\n", "\nThe best answer is:"),
    ("", "\n\n", "{}) ", "\n", ""),
    ("", " ", "{}) ", " ", ""),
    ("", " ", "({}) ", " ", " Reply with one letter."),
    ("", " ", "{}. ", " ", ""),
    ("", "\n", "{}: ", "\n", ""),
    ("Q: ", "\n\n", "{}. ", "\n\n", "\n\nPick one."),
    ("", " Options: ", "{}) ", "; ", ""),
)
OPENINGS = (
    "I need this for a report. ", "Quick question: ", "Watch the clip. ", "My neighbour asked me. ",
    "This is last night's footage. ", "Based on the video, ", "ok so ", "Sorry, one more. ",
    "Select the best answer to the following multiple-choice question. ",
)  # fmt: skip
# An option that is no event leaves the question to the model.
NO_EVENTS = ("Neither", "They happen at the same time", "Cannot be determined", "None of the above")
PLAIN_OF_A_KIND = 130
SUBJECTS = (
    "Which|Which one|Which of these|Which of these|Which of the following|Which of them|What|Who|"
    "Which animal|Which person|Which object|Which scene|Which event|Which vehicle|Which place"
)
HAPPENS = "appears|appears|is seen|is shown|comes|happens|occurs|shows up|takes place|is visible"
LASTS = "lasts|is seen for|is shown for|is on screen for|is visible for|stays|appears for"
PLACES = "||||in the video|in the film|in this clip|in the footage|on screen"
PLAIN = {
    "first": (HAPPENS, "first|first|earliest|earlier|sooner|before the others"),
    "last": (HAPPENS, "last|last|latest|later|most recently|after the others"),
    "longest": (LASTS, "longer|longest|the longest time|more time|the most time"),
    "shortest": (LASTS, "the shortest time|a shorter time|less time|the least time"),
    "other": (HAPPENS, "|||third|twice|on the left|most often|at night|in the background|at all"),
}


class Writer:
    def __init__(self, is_tested: bool) -> None:
        self.chance = random.Random(is_tested)
        self.planned = read(Path(__file__).parents[1] / "planner" / "questions")
        self._captions = [caption for _, caption in msrvtt_more(is_tested)]
        spans = [part for _, parts in self.planned for part in parts if part[1].isascii()]
        self._things = [text for tag, text in spans if tag == "thing"]
        self._actions = [text for tag, text in spans if tag == "does"]

    def write(self, kind: str, text: str) -> Line:
        kind, parts = self._written(kind, text)
        has_opening = self.chance.random() < 0.12
        return kind, [(OUTSIDE, self.chance.choice(OPENINGS) * has_opening), *parts]

    def _written(self, kind: str, text: str) -> Line:
        chance, events = self.chance, self._events()
        text = text if chance.random() < 0.85 else text.lower().rstrip("?.")
        if "{a}" in text:
            pieces = re.split(r"\{[abc]\}", text)
            parts = [p for x in pieces for p in ((OUTSIDE, x), (BEGINNING, next(events)))][:-1]
            replies = ("Before", "After") if "before or after" in text else ("Yes", "No")
            if (kind in ("before", "after") or replies[0] == "Before") and chance.random() < 0.35:
                return kind, self.lettered(
                    parts, [[(BEGINNING, x)] for x in chance.sample(replies, 2)]
                )
            ending = chance.choice(["", "", YES_OR_NO if kind in ("before", "after") else BRIEFLY])
            return kind, [*parts, (OUTSIDE, ending)]
        if kind == "sequence" or (kind == "any" and chance.random() < 0.5):
            if chance.random() < 0.12:
                return "other", self._numbered(text, events)
            return "sequence", self.lettered([(OUTSIDE, text)], self._accounts(events))
        options = [[(BEGINNING, next(events))] for _ in range(chance.choice([2, 2, 2, 3, 4]))]
        kind = "other" if kind == "any" else kind
        if chance.random() < 0.1:  # nothing is offered, so there is nothing to compare
            return kind, [(OUTSIDE, text)]
        if chance.random() < 0.06:
            options.append([(OUTSIDE, chance.choice(NO_EVENTS))])
            return kind, self.lettered([(OUTSIDE, text)], options)
        if chance.random() < 0.7:
            return kind, self.lettered([(OUTSIDE, text)], options)
        opening = text.rstrip("?.") + chance.choice([", ", ": ", "? ", " - "])
        listed = [*_joined(options[:-1], ", "), (OUTSIDE, " or "), *options[-1]]
        return kind, [
            (OUTSIDE, opening),
            *listed,
            (OUTSIDE, chance.choice(["?", f"?{BRIEFLY}", ""])),
        ]

    def lettered(self, stem: Parts, options: Sequence[Parts]) -> Parts:
        lead, heading, around, between, ending = self.chance.choice(FORMATS)
        letters = LETTERS.lower() if "(" in around and self.chance.random() < 0.4 else LETTERS
        (left, right), is_sentence = around.split("{}"), self.chance.random() < 0.25
        lines = []
        for letter, ((tag, first), *rest) in zip(letters, options, strict=False):
            own = [(tag, first.capitalize() if is_sentence else first), *rest]
            lines.append([(OUTSIDE, left), (LETTER, letter), (OUTSIDE, right), *own])
            lines[-1] += [(OUTSIDE, ".")] * is_sentence
        return [
            (OUTSIDE, lead),
            *stem,
            (OUTSIDE, heading),
            *_joined(lines, between),
            (OUTSIDE, ending),
        ]

    def _numbered(self, text: str, events: Iterator[str]) -> Parts:
        """The options only refer to events that the question lists."""
        labels, between = self.chance.choice(
            [(["(a)", "(b)", "(c)"], ""), ("123", "-"), ("123", ", ")]
        )
        listed = "".join(f"\n{label} {next(events)}" for label in labels)
        orders = ([(OUTSIDE, between.join(self.chance.sample(labels, 3)))] for _ in range(3))
        return self.lettered([(OUTSIDE, text + listed)], [*orders])

    def _accounts(self, events: Iterator[str]) -> list[Parts]:
        """The same steps in other orders, or with one cut out."""
        chance = self.chance
        steps = [[(BEGINNING, next(events))] for _ in range(chance.choice([2, 3]))]
        cut = [step for step in steps if step is not steps[1]]
        accounts = [steps, cut if chance.random() < 0.4 else steps[::-1]]
        accounts += [steps[1:] + steps[:1]] * (len(steps) == 3 and chance.random() < 0.3)
        then = chance.choice(THEN)
        return [_joined(each, then) for each in chance.sample(accounts, len(accounts))]

    def _events(self) -> Iterator[str]:
        chance, way = self.chance, self.chance.random()
        while True:
            thing = f"{chance.choice(['the', 'the', 'a'])} {chance.choice(self._things)}"
            if way < 0.35:
                yield chance.choice(self._captions)
            else:
                yield f"{thing} {chance.choice(self._actions)}" if way < 0.6 else thing


def _joined(parts: Sequence[Parts], between: str) -> Parts:
    return [part for each in parts for part in ((OUTSIDE, between), *each)][1:]


def _of_the_planner(writer: Writer) -> Iterator[Line]:
    """Of its questions of order, those about things that merely appear. The rest are others."""
    for kind, parts in writer.planned:
        tags, text = {tag for tag, _ in parts}, "".join(words for _, words in parts)
        if kind != "order" or "thing" not in tags or tags - {"", "thing", "in", "by", *PICKS}:
            continue
        is_open = re.search("or after|or behind|other way|whom|precedes", text)
        kind = next(iter(tags & {*PICKS}), "sequence") if not is_open else "sequence"
        marked = [(BEGINNING if tag == "thing" else OUTSIDE, words) for tag, words in parts]
        for n, (tag, words) in enumerate(marked[:-1]):  # an event keeps its article
            article = re.search(r"\b(the|an?) $", words, re.I)
            if article and (tag, marked[n + 1][0]) == (OUTSIDE, BEGINNING):
                marked[n] = tag, words[: article.start()]
                marked[n + 1] = BEGINNING, article[0] + marked[n + 1][1]
        yield kind, marked
    others = [
        parts
        for kind, parts in writer.planned
        if kind != "order" and not (kind == "exists" and {"before", "after"} & dict(parts).keys())
    ]
    for parts in writer.chance.sample(others, OF_THE_PLANNER):
        yield "other", [(OUTSIDE, "".join(words for _, words in parts))]


def _plain(writer: Writer) -> Iterator[Line]:
    """The commonest wordings, which differ from one another in a word or two."""
    for kind, parts in PLAIN.items():
        for _ in range(PLAIN_OF_A_KIND):
            words = (writer.chance.choice(each.split("|")) for each in (SUBJECTS, *parts, PLACES))
            yield writer.write(kind, " ".join(filter(None, words)) + "?")


def _public(writer: Writer) -> Iterator[Line]:
    folder = DATA / "msrvtt_more"
    asked = [
        (row["video"], row["question"], row["options"].split("|"))
        for row in rows_of(folder / "questions.csv") + rows_of(folder / "verbs.csv")[::3]
    ]
    for row in rows_of(folder / "pairs.csv")[::2]:
        both = writer.chance.sample([row["caption"], row["counterfactual"]], 2)
        asked += [(row["path"], "Which caption is right?", both)] * (row["aspect"] != "Sequence")
    for video, text, options in asked:
        if not is_tested(Path(video)):
            yield (
                "other",
                writer.lettered([(OUTSIDE, text)], [[(BEGINNING, each)] for each in options]),
            )


def questions() -> tuple[list[Line], list[Line]]:
    """Those to learn from; and a tenth of the wordings, about other clips, to check with."""
    text = Path(__file__).with_name("wordings.txt").read_text(encoding="utf-8")
    writers, parts = (Writer(False), Writer(True)), (list[Line](), list[Line]())
    for number, (kind, wording) in enumerate(each.split(" | ") for each in text.splitlines()):
        is_aside = number % 10 == 9
        for _ in range(REPEATS.get(kind, OF_A_PICK)):
            parts[is_aside].append(writers[is_aside].write(kind, wording))
    for number, line in enumerate(
        (*_of_the_planner(writers[0]), *_public(writers[0]), *_plain(writers[0]))
    ):
        parts[number % 10 == 9].append(line)
    return parts
