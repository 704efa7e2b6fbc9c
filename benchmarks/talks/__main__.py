"""Questions, search and chapters on talks: `python -m benchmarks.talks SPLIT [PART...]`.

The splits are `development`, `held_out` and `real`. Misses are printed only for the first.
"""

import argparse
import itertools
import re
import shutil
import time
from collections.abc import Iterator
from unittest import mock

import numpy as np

import longwatch
from benchmarks.lectures.__main__ import Tally
from benchmarks.measure import run
from benchmarks.talks.marking import boundary_counts, holds
from benchmarks.talks.recordings import FOLDER, library, talks
from longwatch import Cue, Library, Plan
from longwatch.asking.retrieve import Retriever
from longwatch.asking.talks.outline import outline
from longwatch.llm import load_model


def answers(split: str, tally: Tally) -> None:
    """The baseline quotes the top hit of a search for the question."""
    for talk in talks(split):
        chat = longwatch.Conversation(library(split), videos=[talk.path], model=load_model())

        def ask(question: str, chat: longwatch.Conversation = chat) -> longwatch.Answer:
            chat.history.clear()
            return chat.ask(question, max_answer_tokens=32)

        def top_hit(question: str, path: object = talk.path) -> list[longwatch.Hit]:
            hits = library(split).search(question, videos=[str(path)]).hits
            return [hit for hit in hits if hit.text][:1]

        for each in talk.script["questions"]:
            answer = ask(each["question"])
            is_there = answer.basis in ("speech", "text") and holds(talk, each["line"], answer.hits)
            has_fact = any(_plain(fact) in _plain(answer.answer) for fact in each["answers"])
            tally.add("sure, with the right line", answer.sure and is_there, (each, answer.answer))
            tally.add("and with the fact spelt right", answer.sure and is_there and has_fact)
            tally.add("the right line, sure or not", is_there)
            tally.add("sure of something else", answer.sure and not (is_there or has_fact))
            tally.add(
                "baseline: the right line", holds(talk, each["line"], top_hit(each["question"]))
            )
        for question in talk.script["unanswered"]:
            answer = ask(question)
            is_unsaid = answer.basis == "speech" and answer.found is False
            tally.add(
                "unanswered: refused", is_unsaid or not answer.sure, (question, answer.answer)
            )
            tally.add('unanswered: "not said"', is_unsaid)
            tally.add("baseline: refused", not top_hit(question))


def routing(split: str, tally: Tally) -> None:
    """Most of these questions about the picture share their nouns with the speech."""
    model = load_model()
    for talk in talks(split):
        for question in talk.script["of_the_picture"]:
            with (
                mock.patch("longwatch.asking.replies.from_pictures", side_effect=StopIteration),
                mock.patch("longwatch.asking.pipeline.Pipeline._write", side_effect=StopIteration),
            ):
                try:
                    answer = longwatch.ask(
                        library(split), question, videos=[talk.path], model=model
                    )
                except StopIteration:
                    answer = None
            tally.add("it goes to the pictures", not answer, (question, answer and answer.answer))
            tally.add("the words give it a sure answer", bool(answer and answer.sure))


def search(split: str, tally: Tally) -> None:
    """Every source of one talk is searched. The baseline goes by words alone."""
    for talk, (name, form) in itertools.product(
        talks(split), {"": "{}", "baseline: ": '"{}"'}.items()
    ):
        for each in talk.script["paraphrases"]:
            found = library(split).search(form.format(each["query"]), videos=[talk.path])
            is_right = holds(talk, each["line"], found.hits[:3])
            tally.add(f"{name}a paraphrase is in the top three", is_right)
            is_near = holds(talk, each["line"], (found.hits or found.nearest)[:3])
            tally.add(f"{name}it is, if `nearest` counts too", is_near)
        for query in talk.script["absent"]:
            found = library(split).search(form.format(query), videos=[talk.path])
            miss = None if name else (query, found.hits[:1])
            tally.add(f"{name}an absent topic finds nothing", not found.matched, miss)


def chapters(split: str, tally: Tally) -> None:
    """The baseline is told the true number of chapters, and cuts evenly."""
    counts = np.zeros((2, 2, 3))
    for talk in (each for each in talks(split) if each.starts_s):
        found = outline(
            Retriever(library(split), [talk.path], Plan()), talk.path, ["speech", "text"]
        )
        assert found is not None
        even_s = np.linspace(0, found.chapters[-1].end_s, len(talk.starts_s) + 1)[:-1].tolist()
        systems = [each.start_s for each in found.chapters], even_s
        counts += [
            [boundary_counts(s, talk.starts_s, near_s) for near_s in (20, 5)] for s in systems
        ]
    for name, (wide, narrow) in zip(
        ("chapters", "even cuts"), 2 * counts[..., 0] / counts[..., 1:].sum(-1), strict=True
    ):
        print(f"| {name} | F1 {wide:.2f} within 20 s | {narrow:.2f} within 5 s |")


def hour(split: str, tally: Tally) -> None:
    """All the transcripts, end to end, as one video's subtitles. Each question is asked once."""
    cues, starts_s = list[Cue](), [0.0]
    for name in ("development", "held_out"):
        for talk in talks(name):
            own = library(name).speech(talk.path)
            cues += [Cue(c.start_s + starts_s[-1], c.end_s + starts_s[-1], c.text) for c in own]
            starts_s.append(cues[-1].end_s + 1)
    video = FOLDER / "hour" / "hour.mp4"
    shutil.rmtree(video.parent, ignore_errors=True)
    video.parent.mkdir()
    run(["ffmpeg", "-f", "lavfi", "-i", f"color=grey:64x36:r=1:d={starts_s[-1]}", video])
    (made := Library(video.with_suffix(".db"))).index(video, tracks=False)
    made.replace_speech(video, cues)
    made.index(video)
    chat = longwatch.Conversation(made, model=load_model())
    questions = [each["question"] for talk in talks(split) for each in talk.script["questions"]][
        ::3
    ]

    def seconds() -> Iterator[tuple[float, float]]:
        for question in questions:
            chat.history.clear()
            started = time.perf_counter()
            made.search(f"{question} ")  # with another spelling, so that nothing is remembered
            searched = time.perf_counter()
            chat.ask(question, max_answer_tokens=32)
            yield searched - started, time.perf_counter() - searched

    search_s, ask_s = np.median([*seconds()][1:], axis=0)
    print(f"{starts_s[-1] / 60:.0f} minutes: {ask_s:.2f} s to ask, and {search_s:.2f} s to search")
    started = time.perf_counter()
    found = outline(Retriever(made, [video], Plan()), video, ["speech"])
    assert found is not None
    matched, count, true = boundary_counts([c.start_s for c in found.chapters], starts_s[:-1], 20)
    print(f"{count + 1} chapters in {time.perf_counter() - started:.1f} s: {matched}/{true} joins")


def _plain(text: str) -> str:
    return re.sub(r"\W", "", text.casefold())


def main() -> None:
    parts = {part.__name__: part for part in (answers, routing, search, chapters, hour)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("split", choices=("development", "held_out", "real"))
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    arguments = parser.parse_args()
    for part in arguments.parts or parts:
        tally = Tally(verbose=arguments.split == "development")
        parts[part](arguments.split, tally)
        tally.print()


if __name__ == "__main__":
    main()
