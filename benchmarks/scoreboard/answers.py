"""`ask`, beside its own language model given eight frames and nothing else.

All three use one loaded model, so the weights, the precision and the savings are the same.
"""

import functools
import itertools
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from matplotlib.figure import Figure

import longwatch
from benchmarks.measure import table
from benchmarks.scoreboard.marking import MARKS, RIGHT, WRONG, is_right, mark
from benchmarks.scoreboard.memory import FOLDER, RememberedModel, remembering_encoders
from benchmarks.scoreboard.questions import SETS, Question
from longwatch.asking.pictures import Pictures
from longwatch.llm import Model, Turn, load_model

_FRAMES, _TOKENS = 8, 32
_SHARES = (0.25, 0.5, 0.75, 1.0)

Replies = Iterator[tuple[str, float | None]]
"""For each of one video's questions, the text and how confident it is."""


@dataclass(frozen=True)
class Marked:
    question: Question
    mark: str
    confidence: float | None
    is_right_if_forced: bool


def _by_longwatch(model: Model, questions: Sequence[Question]) -> Replies:
    conversation = longwatch.Conversation(questions[0].path, model=model, eager=False)
    for each in questions:
        if not each.follows:
            conversation.history.clear()
        answer = conversation.ask(each.question, max_answer_tokens=_TOKENS)
        yield answer.answer, answer.confidence


def _by_model(method: str, model: Model, questions: Sequence[Question]) -> Replies:
    path, history = questions[0].path, list[Turn]()
    sampling = longwatch.sample(path, method=method, max_frames=_FRAMES)
    pictures = Pictures(longwatch.Video(path), sampling.end_s, close_ups=False)
    session = model.watch(pictures.footage(sampling.frames))
    for each in questions:
        history = history if each.follows else []
        prompt = each.question + ("" if each.type == "letter" else "\nAnswer briefly.")
        text = "".join(session.reply(history, prompt, _TOKENS)).strip().partition("\n")[0]
        history.append(Turn(prompt, text))
        yield text, session.certainty or 0.0


SYSTEMS: dict[str, Callable[[Model, Sequence[Question]], Replies]] = {
    "longwatch": _by_longwatch,
    "key-frames": functools.partial(_by_model, "adaptive"),
    "even-frames": functools.partial(_by_model, "uniform"),
}


def score(
    split: str, only: str, sets: Sequence[str], systems: Sequence[str], verbose: bool
) -> None:
    model, results = RememberedModel(load_model()), dict[str, dict[str, list[Marked]]]()
    with remembering_encoders():
        for name in sets:
            if questions := [each for each in SETS[name](split) if re.search(only, each.video)]:
                results[name] = _marked(model, questions, systems, verbose)
        own = [
            each for each in results.get("worded", {}).get("longwatch", []) if each.question.in_full
        ]
        alone = [replace(m.question, question=m.question.in_full, follows=False) for m in own]
        in_full = _marked(model, alone, ["longwatch"], verbose)["longwatch"]
    table(
        ["set", "questions", "scenes", "system", *MARKS, "right, 95% interval"],
        (
            [name, len(own), len({each.question.scene for each in own}), system, *_cells(own)]
            for name, by_system in results.items()
            for system, own in by_system.items()
        ),
    )
    for name in [*results][:1]:
        _by_topic(name, results[name])
        _curves(name, results[name], split)
        _calibration(name, results[name].get("longwatch", []))
    if pairs := [*zip(own, in_full, strict=True)]:
        same = np.mean(
            [[a.mark == b.mark, a.is_right_if_forced == b.is_right_if_forced] for a, b in pairs],
            axis=0,
        )
        row = [len(pairs), *(f"{each:.0%}" for each in same)]
        table(
            ["follow-ups, and the same in full", "marked alike", "best guess marked alike"], [row]
        )


def _marked(
    model: Model, questions: Sequence[Question], systems: Sequence[str], verbose: bool
) -> dict[str, list[Marked]]:
    found = defaultdict(list)
    for video, group in itertools.groupby(questions, lambda each: each.video):
        print(video, file=sys.stderr)
        own = list(group)
        replies = {system: list(SYSTEMS[system](model, own)) for system in systems}
        for number, each in enumerate(own):
            if verbose:
                print(f"{'…' if each.follows else ''}{each.question} [{each.truth or each.type}]")
            for system in systems:
                text, confidence = replies[system][number]
                marking = (each.type, each.truth, each.wrong, text)
                found[system].append(Marked(each, mark(*marking), confidence, is_right(*marking)))
                if verbose:
                    print(f"    {found[system][-1].mark:8} {system:11} {text}", flush=True)
    return found


def _shares(marked: Sequence[Marked]) -> list[str]:
    counts = Counter(each.mark for each in marked)
    return [f"{100 * counts[name] / len(marked):.0f}" for name in MARKS]


def _cells(marked: Sequence[Marked]) -> list[str]:
    """The interval comes from drawing whole scenes, since their questions tend to go one way."""
    by_scene = defaultdict(lambda: np.zeros(2))
    for each in marked:
        by_scene[each.question.scene] += each.mark == RIGHT, 1
    counts = np.array([*by_scene.values()])
    right, asked = np.random.default_rng(0).choice(counts, (2000, len(counts))).sum(axis=1).T
    low, high = np.percentile(100 * right / asked, [2.5, 97.5])
    return [*(f"{share}%" for share in _shares(marked)), f"{low:.0f} to {high:.0f}"]


def _by_topic(name: str, by_system: dict[str, list[Marked]]) -> None:
    groups = defaultdict(lambda: defaultdict(list))
    for system, marked in by_system.items():
        for each in marked:
            for group in (each.question.topic, *["follow-ups"] * each.question.follows):
                groups[group][system].append(each)
    table(
        [f"{name}: % {' / '.join(MARKS)}", "questions", *by_system],
        (
            [group, len([*own.values()][0]), *(" / ".join(_shares(m)) for m in own.values())]  # noqa: RUF015
            for group, own in sorted(groups.items())
        ),
    )


def error_curve(confidences: Sequence[float], errors: Sequence[bool]) -> np.ndarray:
    """The share of errors among the 1, 2, 3… most confident answers. Ties share their errors."""
    _, level = np.unique(np.negative(confidences), return_inverse=True)
    expected = (np.bincount(level, errors) / np.bincount(level))[np.sort(level)]
    return expected.cumsum() / np.arange(1, len(level) + 1)


def _curves(name: str, by_system: dict[str, list[Marked]], split: str) -> None:
    axes, rows = Figure(layout="constrained").subplots(), []
    for system, marked in by_system.items():
        errors = [not each.is_right_if_forced for each in marked]
        unweighed = [
            float(each.mark == WRONG or not error)
            for each, error in zip(marked, errors, strict=True)
        ]
        given = zip(marked, unweighed, strict=True)
        curve = error_curve(
            [sure if m.confidence is None else m.confidence for m, sure in given], errors
        )
        axes.plot(np.arange(1, len(curve) + 1) / len(curve), curve, label=system)
        rows.append([system, *(f"{curve[int(s * (len(curve) - 1))]:.0%}" for s in _SHARES)])
    axes.set(xlabel="share answered, most confident first", ylabel="error", ylim=(0, 1))
    axes.legend()
    axes.figure.savefig(FOLDER / f"errors-{split}.png")
    table([f"{name}: error, answering", *(f"{share:.0%}" for share in _SHARES)], rows)


def _calibration(name: str, marked: Sequence[Marked]) -> None:
    """Five equal groups, by confidence. An answer that is not sure is marked by its best guess."""
    pairs = sorted((m.confidence, m.is_right_if_forced) for m in marked if m.confidence is not None)
    fifths = np.array_split(np.array(pairs, float), 5) if len(pairs) >= 5 else []
    rows = ([len(each), *(f"{x:.2f}" for x in each.mean(axis=0))] for each in fifths)
    table([f"{name}: answers", "mean confidence", "right"], rows)
