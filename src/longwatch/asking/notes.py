"""What a model is told beside the pictures: what is said, and when things were found to happen."""

import bisect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from longwatch.asking.plan import QuestionPlan
from longwatch.library import Event, Hit
from longwatch.llm import Turn
from longwatch.sampling import KeyFrame
from longwatch.speech import Cue
from longwatch.times import Interval, format_time

_AROUND_HIT_S = 8.0  # an answer often comes a sentence after the words that matched
_LONGEST_LINE = 400


@dataclass(frozen=True)
class Line:
    """A line of speech. The lower its `rank`, the more it deserves room."""

    rank: tuple[int, float]
    place: tuple[str, float]
    text: str


@dataclass
class Notes:
    lines: list[Line] = field(default_factory=list)  # by rank
    findings: str = ""

    def text(self, history: Sequence[Turn]) -> str:
        """Without the speech that `history` holds already."""
        told = {line for turn in history for line in turn.notes.split("\n")}
        in_order = sorted(self.lines, key=lambda line: line.place)
        spoken = [line.text for line in in_order if line.text not in told]
        parts = ["\n".join(["What is said:", *spoken]) if spoken else "", self.findings]
        return "".join(f"{part}\n\n" for part in parts if part)


def speech_lines(
    cues: Sequence[Cue], frames: Sequence[KeyFrame], hits: Sequence[Hit], name: str = ""
) -> list[Line]:
    """Lines around what matched the question rank first, and the rest by nearness to a frame."""
    times_s, lines = [frame.time_s for frame in frames], []
    said = [(round((1 - hit.score) * 1000), hit) for hit in hits if hit.text]
    for cue in cues:
        after = bisect.bisect(times_s, cue.start_s)
        near = times_s[max(after - 1, 0) : after + 1]
        ranks = [(1001, _gap_s(cue, Interval(time_s, time_s))) for time_s in near]
        for rank, hit in said:
            if (gap_s := _gap_s(cue, hit.interval)) <= _AROUND_HIT_S:
                ranks.append((rank, gap_s))
        if ranks:
            stamp = f"{name} {format_time(cue.start_s, 0)}".strip()
            text = f"[{stamp}] {cue.text[:_LONGEST_LINE]}"
            lines.append(Line(min(ranks), (name, cue.start_s), text))
    return lines


def best_lines(lines: Sequence[Line], characters: int) -> list[Line]:
    kept = []
    for line in sorted(lines, key=lambda line: line.rank):
        if (characters := characters - len(line.text)) < 0:
            break
        kept.append(line)
    return kept


def findings(events: Sequence[Event], plan: QuestionPlan, label: Callable[[Path], str]) -> str:
    """The conclusion is spelt out, since a small model cannot compare or subtract times."""
    found = [(event.text, event.evidence) for event in events if event.evidence]
    sentences = []
    for text, hit in found:
        verb = _verb(hit, label)
        if plan.timing == "length":
            sentences.append(f"{text} {verb} for about {_length(hit.end_s - hit.start_s)}.")
        else:
            sentences.append(f"{text} {verb} at {format_time(hit.start_s)}.")
    starts_s, videos = {hit.start_s for _, hit in found}, {hit.video for _, hit in found}
    if plan.timing == "order" and len(starts_s) == len(found) > len(videos) == 1:
        first, *middle, last = (text for text, _ in found)
        then = "".join(f", then {text}" for text in middle)
        # Told both ends when it was asked for one, a small model often repeats the other.
        conclusions = {
            "first": f'So the first to appear is "{first}".',
            "last": f'So the last to appear is "{last}".',
            None: f"So {first} appears first{then}, and {last} appears last.",
        }
        sentences.append(conclusions[plan.pick])
    return " ".join(sentence[0].upper() + sentence[1:] for sentence in sentences)


def verdict(choice: Event, label: Callable[[Path], str]) -> str:
    """Only the one option is named, since a small model repeats whichever it is told of."""
    if (hit := choice.evidence) is None:
        return f'Of the choices, the one that was not found in the video is "{choice.text}".'
    where = f"{_verb(hit, label)} at {format_time(hit.start_s)}"
    return f'Of the choices, the video best matches "{choice.text}", which {where}.'


def _verb(hit: Hit, label: Callable[[Path], str]) -> str:
    verb = "is seen" if hit.source == "picture" else "is mentioned"
    return f"{verb} in {name}" if (name := label(hit.video)) else verb


def _gap_s(cue: Cue, interval: Interval) -> float:
    return max(interval.gap_s(Interval(cue.start_s, cue.end_s)), 0)


def _length(seconds: float) -> str:
    amount, unit = (seconds / 60, "minute") if seconds >= 59.5 else (seconds, "second")
    number = f"{round(amount, 1 if amount < 3 else 0):g}"
    return f"1 {unit}" if number == "1" else f"{number} {unit}s"
