"""Fit what questions about talks, and their chapters, rest on: `make talks`.

It uses the development talks of benchmarks/talks, and the model-written `sections/`. In those, a
paragraph's first line opens a section of some talk, and the other three come from within it.
"""

import itertools
import json
import re
from dataclasses import asdict, replace
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest import mock

import numpy as np

from benchmarks.talks.marking import boundary_counts, holds
from benchmarks.talks.recordings import Talk, library, talks
from longwatch import Plan
from longwatch.asking.calibration import Calibration, Inputs
from longwatch.asking.planning.tagger import load_tagger
from longwatch.asking.retrieve import Retriever
from longwatch.asking.talks import fits, reading
from longwatch.asking.talks.excerpts import Excerpt
from longwatch.asking.talks.outline import spoken
from longwatch.asking.talks.topics import topics
from longwatch.library import meanings
from recipes.calibration import Example, fitted, left_out

REFUSED = 0.9  # of the questions that a talk does not answer, and of absent topics
RIDGE = 3.0


def retriever_of(talk: Talk) -> Retriever:
    return Retriever(library("development"), [talk.path], Plan())


def example(inputs: Inputs, label: bool, talk: Talk) -> Example:
    source: Any = SimpleNamespace(set="actions", question=SimpleNamespace(scene=talk.path.stem))
    return Example([inputs], label, source)


def answers(talk: Talk, question: dict[str, Any], excerpt: Excerpt) -> bool:
    """A slide may show what the labelled line says."""
    shown = "".join(excerpt.parts).lower() * (excerpt.lines[0].source == "text")
    is_shown = any(re.search(rf"\b{re.escape(a.lower())}\b", shown) for a in question["answers"])
    return is_shown or holds(talk, question["line"], excerpt.lines)


def observe() -> list[SimpleNamespace]:
    """Each question, with every excerpt that could be read for it and the inputs of each."""
    found, calls = [], list[Inputs]()

    def noted(self: Calibration, fit: Any, inputs: Inputs) -> float:
        calls.append(inputs)
        return 1 / len(calls) / 2  # so that none settles it, and they keep their order

    for talk in talks("development"):
        groups = {"answered": talk.script["questions"]}
        for group in ("unanswered", "of_the_picture"):
            groups[group] = [{"question": each} for each in talk.script[group]]
        for group, each in ((group, each) for group, own in groups.items() for each in own):
            tagged = load_tagger().tag(each["question"].lower())
            calls.clear()
            with mock.patch.object(Calibration, "probability", noted):
                where = tagged.kind in reading.ASKING_WHERE
                read = reading.read(each["question"], retriever_of(talk), ["speech", "text"], where)
            labels = ["line" in each and answers(talk, each, r.excerpt) for r in read]
            read = [replace(r, answer=str) for r in read]
            seen = {"readings": read, "inputs": [*calls], "labels": labels, "tagged": tagged}
            found.append(SimpleNamespace(talk=talk, group=group, asked=each, **seen))
    return found


def fit_answers(seen: list[SimpleNamespace]) -> Calibration:
    """The fits for whole questions take the first fit's probabilities on talks it left out."""
    of_words = [each for each in seen if each.group != "of_the_picture"]
    given = [
        example(inputs, label, each.talk)
        for each in of_words
        for inputs, label in zip(each.inputs, each.labels, strict=True)
    ]
    whole = Calibration(weights={"excerpt": fitted(given)})
    aside = {id(each.rows[0]): p for each, p in left_out("excerpt", given)}
    for each in seen:
        own = [aside.get(id(x)) or whole.probability("excerpt", x) for x in each.inputs]
        each.best = int(np.argmax(own))
        each.probability = own[each.best]
        best = replace(each.readings[each.best], probability=each.probability)
        each.whole = reading.question_inputs(best, each.tagged.of_words)
    weights = {
        "spoken": fitted([example(e.whole, e.group != "of_the_picture", e.talk) for e in seen]),
        "said": fitted([example(e.whole, e.group == "answered", e.talk) for e in of_words]),
    }
    rights = [example(e.whole, e.labels[e.best], e.talk) for e in of_words]
    weights["right"], aside = (
        fitted(rights),
        {id(x.rows[0]): p for x, p in left_out("right", rights)},
    )
    for each in of_words:
        each.probability = aside[id(each.whole)]
    unanswered = [each.probability for each in seen if each.group == "unanswered"]
    sure = max(round(float(np.quantile(unanswered, REFUSED)), 2), 0.5)
    answered = [each for each in seen if each.group == "answered"]
    shares = np.mean([[e.probability >= sure, e.labels[e.best]] for e in answered], axis=0)
    right = np.mean([e.probability >= sure and e.labels[e.best] for e in answered])
    print(f"Left out: {shares[0]:.0%} sure, {right:.0%} sure and right, {shares[1]:.0%} right")
    return Calibration(sure, whole.weights | weights)


def fit_opening() -> np.ndarray:
    """Ridge regression, on the English part of the embeddings."""
    files = sorted(Path(__file__).with_name("sections").glob("*.txt"))
    sections = [each.split("\n") for f in files for each in f.read_text().strip().split("\n\n")]
    x = meanings.embed([line for each in sections for line in each])[:, : meanings.ENGLISH]
    y = np.array([n == 0 for each in sections for n in range(len(each))], float)
    x = x - x.mean(axis=0)
    return np.linalg.solve(x.T @ x + RIDGE * np.eye(x.shape[1]), x.T @ y).astype(np.float32)


def fit_boundary() -> dict[str, float]:
    """By a grid, for F1 within 20 s and within 5 s together."""
    given = []
    for talk in talks("development"):
        slides = [screen.start_s for _, screen in retriever_of(talk).screens() if screen.slide]
        given.append((talk, *spoken(retriever_of(talk), talk.path), slides[1:]))

    def scores(weights: dict[str, float]) -> list[float]:
        counts = np.zeros((2, 3))
        for talk, lines, vectors, slides_s in given:
            starts_s = [
                lines[part.start].start_s for part in topics(lines, vectors, slides_s, weights)
            ]
            counts += [boundary_counts(starts_s, talk.starts_s, near_s) for near_s in (20, 5)]
        return (2 * counts[:, 0] / counts[:, 1:].sum(axis=1)).tolist()

    grid = itertools.product(np.arange(1.1, 1.75, 0.05).round(2), (0, 0.5, 1, 1.5, 2), (0.2, 0.4))
    tried = [
        dict(zip(("cost", "opening", "slide"), map(float, each), strict=True)) for each in grid
    ]
    best = max(tried, key=lambda each: sum(scores(each)))
    print(f"Boundaries: {best}, with F1 of {np.round(scores(best), 2)}")
    return best


def print_search_thresholds() -> None:
    """The cosines that an absent topic seldom reaches, for `library/search/meaning.py`."""
    for source in ("speech", "text"):
        best = []
        for talk in talks("development"):
            _, vectors = library("development").passages(talk.path, source)
            for wanted in meanings.embed(talk.script["absent"]) if len(vectors) else ():
                parts = np.hsplit(vectors * wanted, [meanings.ENGLISH])
                best.append([part.sum(axis=1).max() for part in parts])
        print(source, "English and multilingual:", np.quantile(best, REFUSED, axis=0).round(2))


def main() -> None:
    print_search_thresholds()
    np.save(fits.OPENING, fit_opening())
    boundary, answers = fit_boundary(), fit_answers(observe())
    whole = replace(answers, weights=answers.weights | {"boundary": boundary})
    fits.FILE.write_text(json.dumps(asdict(whole), indent=1) + "\n")


if __name__ == "__main__":
    main()
