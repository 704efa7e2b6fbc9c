"""What `ask` gets right with each saving, and what the savings buy. Real SmolVLM2-500M weights.

python -m benchmarks.answers [relevance] [accuracy] [baseline] [busy] [msrvtt] [computed]
    [growth] [compiling] [vision] [rounding] [writing]
"""

import itertools
import os
import re
import tempfile
import time
import timeit
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import Any
from unittest import mock

import numpy as np
import torch
from PIL import Image

import longwatch
from benchmarks.assembly import THINGS, join, scatter
from benchmarks.footage import DATA, HELD_OUT, MADE, make
from benchmarks.measure import LONGWATCH, main, run, table
from benchmarks.questions import WHAT, Question, busy_set, question_set
from benchmarks.search import ABSENT, SHORT_PART_S, STAGES, thing_part
from longwatch.asking.looking import YES_OR_NO, yes_against_no
from longwatch.asking.pictures import Pictures
from longwatch.llm import change, load_model
from longwatch.llm.smolvlm.prompt import conversation_tokens

ROOM = DATA / "fixed_camera" / "one-by-one-person-detection.mp4"
OPEN = "What appears in the room?"
KINDS = ("what", "order", "length")
# Room for every key frame in every row, so that rows differ only in the model's treatment of them.
SAME_FRAMES = {"max_frames": 32, "relevance": False}
# Naming the positions keeps the time adapter out.
UNTUNED = {"reuse": True, "drop": True, "positions": "1d"}
SETTINGS = {
    "exact": ({"exact": True}, SAME_FRAMES),
    "reuse": (UNTUNED | {"drop": False}, SAME_FRAMES),
    "reuse, drop": (UNTUNED, SAME_FRAMES),
    "reuse, drop, 3d": (UNTUNED | {"positions": "3d"}, SAME_FRAMES),
    "reuse, drop, no close-ups": (UNTUNED, SAME_FRAMES | {"close_ups": False}),
    "reuse, drop, time adapter": ({"reuse": True, "drop": True}, SAME_FRAMES),
}
UNIFORM = {
    "uniform 64, exact": ({"exact": True}, SAME_FRAMES | {"method": "uniform", "max_frames": 64})
}
CHOICES = {"by relevance and coverage": True, "blind to the question": False}


def _letter(
    conversation: longwatch.Conversation, question: Question
) -> tuple[str | None, longwatch.Answer]:
    conversation.history.clear()
    answer = conversation.ask(question.prompt, max_answer_tokens=3)
    said = re.search(r"\b[A-D]\b", answer.answer)
    return said and said[0], answer


def score(settings: dict[str, tuple[dict[str, Any], dict[str, Any]]]) -> None:
    """Each question is asked twice, with its options rotated. An unparsed answer is wrong."""

    def rows() -> Iterator[list[object]]:
        for name, (model_options, options) in settings.items():
            model, right, tokens, unparsed = load_model(**model_options), defaultdict(list), [], 0
            for video, questions in question_set():
                conversation = longwatch.Conversation(video, model=model, **options)
                for question in (each.rotated(steps) for each in questions for steps in (0, 1)):
                    said, answer = _letter(conversation, question)
                    unparsed += said is None
                    right[question.kind].append(said == question.letter)
                tokens.append(answer.visual_tokens)
            every = np.concatenate(list(right.values()))
            twins = np.reshape(right["order"], (-1, 2, len(right["order"]) // len(tokens)))
            shares = [every, *(right[kind] for kind in KINDS), twins.all(axis=1)]
            yield [
                name,
                round(np.mean(tokens)),
                *(f"{np.mean(each):.1%}" for each in shares),
                unparsed,
            ]

    table(["setting", "visual tokens", "all", *KINDS, "order with its twin", "unparsed"], rows())


def accuracy() -> None:
    score(SETTINGS)


def baseline() -> None:
    score(UNIFORM)


def relevance() -> None:
    """Twelve things in one video, and room for four pictures. Asked once a thing."""
    model, right = load_model(), defaultdict(list)
    for seed, stage in enumerate(STAGES[:2], 20):
        rng = np.random.default_rng(seed)
        things = rng.permutation(list(THINGS))[:12].tolist()
        areas = itertools.cycle([0.02, 0.1])
        parts = [(thing_part(stage, seed, thing, next(areas)), SHORT_PART_S) for thing in things]
        video, _ = scatter(f"crowded-{stage}", stage, seed, parts, 10)
        questions = [
            Question("what", WHAT, (thing, *rng.choice(ABSENT, 3, False).tolist()), thing).rotated(
                n
            )
            for n, thing in enumerate(things)
        ]
        for aware in (True, False):
            conversation = longwatch.Conversation(video, model=model, max_frames=4, relevance=aware)
            right[aware] += [_letter(conversation, each)[0] == each.letter for each in questions]
    table(
        ["choice of frames", "right"],
        [[name, f"{sum(right[aware])}/{len(right[aware])}"] for name, aware in CHOICES.items()],
    )


def busy() -> None:
    """Which of two clips comes first, among twenty. The first video's pair is for tuning."""
    model = load_model()

    def rows() -> Iterator[list[object]]:
        for name, numbers in (("tuned on", [0]), ("held out", [1, 2])):
            right = []
            for video, questions in busy_set(numbers):
                conversation = longwatch.Conversation(video, model=model, eager=False)
                asked = [each for each in questions if each.kind == "order"]
                right.append([_letter(conversation, each)[0] == each.letter for each in asked])
            twins = np.reshape(right, (len(numbers), 2, -1)).all(axis=1)
            yield [name, *(f"{np.sum(each)}/{np.size(each)}" for each in (right, twins))]

    table(["videos", "right", "right with its twin"], rows())


def msrvtt() -> None:
    """Video-Bench's questions. An interrupted run goes on."""
    even = {"method": "uniform", "max_frames": 8, "relevance": False}
    ways = {"default": {}, "no-reuse": {"reuse": False}, "8-even-frames": even}

    def rows() -> Iterator[list[object]]:
        for name, options in ways.items():
            questions, out = DATA / "msrvtt_more" / "questions.csv", MADE / "msrvtt" / name
            scores = longwatch.evaluate_qa(questions, out=out, likelihood=True, **options)
            yield [name, f"{scores.overall.right}/{scores.overall.questions}"]

    table(["frames", "right"], rows())


def computed() -> None:
    """A count from an indexed library, against a text search of it."""
    path, question = MADE / "room.db", "How many people came in?"
    (library := longwatch.Library(path)).index(ROOM)
    conversation = longwatch.Conversation(library)
    calls = (lambda n: conversation.ask(question), lambda n: library.search(f"{n} people"))
    warm_s = [min(timeit.timeit(partial(call, n), number=1) for n in range(6)) for call in calls]
    commands = (["ask", question], ["search", "a person", "--no-check"])
    cold_s = [min(run([*LONGWATCH, *c, "--library", path]).seconds for _ in "ab") for c in commands]
    rows = [
        [name, f"{answer_s:.3f}", f"{search_s:.3f}", f"{answer_s / search_s:.1f}"]
        for name, (answer_s, search_s) in (("models loaded", warm_s), ("whole command", cold_s))
    ]
    table(["", "answer, s", "search, s", "ratio"], rows)


def growth() -> None:
    """A first question about ten quiet minutes, and about ten copies of them in a row."""
    video, questions = next(question_set())
    named = f"Is there {next(each.right for each in questions if each.kind == 'what')}?"
    videos = video, join("hundred-minutes", [video] * 10)

    def row(arguments: list[str]) -> list[str]:
        runs = []
        for path in videos:
            with tempfile.TemporaryDirectory() as cache:
                runs.append(run([*LONGWATCH, "ask", path, *arguments], {"LONGWATCH_CACHE": cache}))
        return [" ".join(arguments), *(f"{r.seconds:.0f} s, {r.peak_mb:.0f} MB" for r in runs)]

    table(["question", "10 minutes", "100 minutes"], map(row, ([OPEN], [named, "--quick"])))


def compiling() -> None:
    """The first run after installing, against the second."""

    def row(arguments: list[str]) -> list[str]:
        command, times_s = [*LONGWATCH, *arguments, ROOM, "--end", 20], []
        with tempfile.TemporaryDirectory() as kernels:
            for _ in range(2):
                with tempfile.TemporaryDirectory() as cache:
                    variables = {"NUMBA_CACHE_DIR": kernels, "LONGWATCH_CACHE": cache}
                    times_s.append(run(command, variables).seconds)
        return [arguments[0], *(f"{each:.1f}" for each in times_s)]

    table(["command", "first, s", "second, s"], map(row, (["sample"], ["track", "--no-labels"])))


@torch.inference_mode()
def vision() -> None:
    """The tower's time over a video's key frames, and how near recomputed tokens come."""
    tower = load_model().tower
    videos = {
        "quiet room": (next(question_set())[0], 16),
        "leaves and a clock": (make(HELD_OUT[0])[0], 12),
    }
    videos["six visitors"] = (ROOM, 12)

    def rows() -> Iterator[list[object]]:
        for name, (video, budget) in videos.items():
            frames = longwatch.sample(video, max_frames=budget).frames
            pictures = Pictures(longwatch.Video(video), 0, close_ups=False).footage(frames).pictures
            images = [picture.image for picture in pictures]
            steps = change.find_changes(pictures, tower.side)
            exact_s = reuse_s = 0.0
            cosines, reference = [], None
            for image, step in zip(images, steps, strict=True):
                pixels = np.asarray(image.resize((tower.size,) * 2, Image.Resampling.LANCZOS))
                started = time.perf_counter()
                whole = tower.encode(pixels)
                exact_s += (took_s := time.perf_counter() - started)
                if step.reference is None:
                    reference, reuse_s = whole, reuse_s + took_s
                    continue
                started = time.perf_counter()
                reused = tower.encode(pixels, reference, step)
                reuse_s += time.perf_counter() - started
                cosines += torch.cosine_similarity(reused.tokens, whole.tokens)[
                    step.changed
                ].tolist()
            times = [f"{exact_s:.1f}", f"{reuse_s:.1f}", f"{exact_s / reuse_s:.1f}"]
            yield [name, len(images), *times, f"{np.mean(cosines):.3f}"]

    table(
        ["video", "frames", "exact, s", "reuse, s", "× less", "cosine of recomputed tokens"], rows()
    )


def rounding() -> None:
    """One picture and a question about it, with this processor's 16-bit weights and in float32."""
    videos = sorted((DATA / "fixed_camera").iterdir())
    images = [next(longwatch.Video(each).frames_at([1.0])).image() for each in videos]
    questions = [f"Is there a {x} in this image?{YES_OR_NO}" for x in ("person", "car", "table")]
    models = {"float32": load_model(exact=True), "16 bits": load_model()}
    seconds, log_odds = defaultdict(list), defaultdict(list)
    with tempfile.TemporaryDirectory() as cache, mock.patch.dict(os.environ, LONGWATCH_CACHE=cache):
        for image, (name, model) in itertools.product(images, models.items()):
            session, started = model.look(image), time.perf_counter()
            replies = (session.likelihoods(each, ("yes", "no")) for each in questions)
            log_odds[name] += map(yes_against_no, replies)
            asking_s = (time.perf_counter() - started) / len(questions)
            seconds[name].append([session.vision_s, session.prefill_s, asking_s])
    errors = {name: np.abs(np.subtract(log_odds[name], log_odds["float32"])) for name in models}
    table(
        ["weights", "vision, s", "prefill, s", "a question, s", "most change in log-odds of yes"],
        ([n, *np.median(seconds[n], 0).round(2), f"{errors[n].max():.3f}"] for n in models),
    )


def writing() -> None:
    """Speed with 8-bit weights, and how often they choose the same next token as 16-bit ones."""
    question = "Describe the video in detail."
    sessions = {
        int8: longwatch.Conversation(ROOM, max_frames=6, int8=int8)._pipeline.showing.session
        for int8 in (False, True)
    }
    prompt = conversation_tokens(sessions[False]._vocabulary, [], question)
    tokens, agreed, took_s = list(prompt), [], dict.fromkeys(sessions, 0.0)
    first_timed = 35  # by then, the weights have been rounded
    for step in range(first_timed + 150):
        choice = {}
        for int8, session in sessions.items():
            started = time.perf_counter()
            choice[int8] = int(session.logits(tokens).argmax())
            took_s[int8] += (time.perf_counter() - started) * (step >= first_timed)
        tokens.append(choice[False])
        agreed += [choice[True] == choice[False]] * (step >= first_timed)
    rates = [f"{len(agreed) / each:.1f}" for each in took_s.values()]
    table(
        ["16 bits, tokens/s", "8 bits, tokens/s", "same next token"],
        [[*rates, f"{np.mean(agreed):.1%}"]],
    )


if __name__ == "__main__":
    main(
        [
            relevance,
            accuracy,
            baseline,
            busy,
            msrvtt,
            computed,
            growth,
            compiling,
            vision,
            rounding,
            writing,
        ]
    )
