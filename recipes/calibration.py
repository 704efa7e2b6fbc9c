"""Fit the probabilities of `ask` on the scoreboard's development questions: `make calibration`.

It asks every question, and notes what each fit was given. The fit for pictures comes first, since
the others take its result as an input. Nobody has labelled single pictures: a claim is true of a
video if it is true of its best picture, so that is the one which the label is put on.

Last, `sure` is set to the least confidence that keeps sure errors within `ACCEPTED`, on scenes
that were left out of the fit.
"""

import itertools
import json
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from unittest import mock

import numpy as np
import torch
import torch.nn.functional as F

import longwatch
from benchmarks.scoreboard.marking import WRONG, is_right, mark
from benchmarks.scoreboard.memory import RememberedModel, remembering_encoders
from benchmarks.scoreboard.questions import SETS, Question
from longwatch.asking import calibration
from longwatch.asking.calibration import Calibration, Fit, Inputs
from longwatch.llm import load_model

ACCEPTED = 0.045  # of all questions, which leaves a margin to the 5% that we aim for
FOLDS = 5
OF_ANSWERS: tuple[Fit, ...] = ("computed", "written")
# How much each set counts. `worded` is most like what users ask, and `earlier` is of clips that
# the tracker was tuned on.
WEIGHTS = {"worded": 2.0, "earlier": 0.7, "actions": 1, "objects": 1, "falls": 1, "counts": 1}
# The prior's deviation, for an input that all share and for one kind's departure from that.
SHARED, OWN = 1.0, 0.3


@dataclass(frozen=True)
class Observation:
    set: str
    question: Question
    answer: longwatch.Answer
    calls: list[tuple[Fit, Inputs]]

    def inputs(self, fit: Fit) -> list[Inputs]:
        return [inputs for name, inputs in self.calls if name == fit]

    @property
    def is_there(self) -> bool | None:
        """Whether its subject is in the video, if the label tells."""
        kind, truth = self.question.type, self.question.truth
        if (kind == "yesno") != (self.answer.plan.kind == "exists") or kind == "unknown":
            return None
        return kind != "none" and truth not in ("no", "0")

    @property
    def is_doubted(self) -> bool:
        """A doubt is given between "Not sure." and the guess."""
        return not self.answer.sure and "Not sure. Best guess" not in self.answer.answer

    @property
    def mark(self) -> str:
        each = self.question
        return mark(each.type, each.truth, each.wrong, self.answer.answer)

    @property
    def is_right(self) -> bool:
        each = self.question
        return is_right(each.type, each.truth, each.wrong, self.answer.answer)


@dataclass(frozen=True)
class Example:
    """`label` is that of the likeliest of `rows`."""

    rows: list[Inputs]
    label: bool
    source: Observation


def development() -> list[tuple[str, Question]]:
    return [(name, each) for name in WEIGHTS for each in SETS[name]("development")]


def observe(questions: Sequence[tuple[str, Question]]) -> Iterator[Observation]:
    model, probability, calls = RememberedModel(load_model()), Calibration.probability, []

    def noted(self: Calibration, fit: Fit, inputs: Inputs) -> float:
        calls.append((fit, inputs))
        return probability(self, fit, inputs)

    by_video = sorted(questions, key=lambda each: each[1].video)
    with remembering_encoders(), mock.patch.object(Calibration, "probability", noted):
        for path, own in itertools.groupby(by_video, lambda each: each[1].path):
            print(path.name, file=sys.stderr)
            conversation = longwatch.Conversation(path, model=model, eager=False)
            for name, each in own:
                if not each.follows:
                    conversation.history.clear()
                calls.clear()
                answer = conversation.ask(each.question, max_answer_tokens=32)
                yield Observation(name, each, answer, [*calls])


def examples(fit: Fit, seen: Observation) -> Iterator[Example]:
    rows, plan = seen.inputs(fit), seen.answer.plan
    if not rows:
        return
    if fit in OF_ANSWERS:
        yield Example(rows[-1:], seen.is_right, seen)
    elif seen.is_there is None or (fit != "exists" and len(plan.subjects) != 1):
        return
    elif fit != "picture":
        yield Example(rows, seen.is_there, seen)
    elif not ((subject := plan.subjects[0]).among or subject.other or plan.most == 0):
        claims = defaultdict(list)
        for row in rows:
            claims["action" in row or "place" in row].append(row)
        if seen.is_there:
            yield from (Example(own, True, seen) for own in claims.values())
            return
        # A no says only that not all of its claims hold, so it is put on the last one.
        is_of_path = subject.event in ("departure", "stop", "left", "taken") or subject.direction
        if not (is_of_path or subject.becomes or subject.nth or plan.least):
            last = claims.get(bool(subject.action or subject.place))
            yield from [Example(last, False, seen)] if last else []


def fitted(given: Sequence[Example]) -> dict[str, float]:
    """A logistic regression with a Gaussian prior, which only believes `evidence` to begin with."""
    rows = [{"bias": 1.0, **row} for each in given for row in each.rows]
    names = sorted({name for row in rows for name in row})
    x = torch.tensor([[float(row.get(name, 0)) for name in names] for row in rows])
    owners = torch.tensor([n for n, each in enumerate(given) for _ in each.rows])
    labels = torch.tensor([float(each.label) for each in given])
    counts = torch.tensor([float(WEIGHTS[each.source.set]) for each in given])
    means = torch.tensor([0.5 * (name == "evidence") for name in names])
    is_own = [any(name.startswith(f"{other} ") for other in names) for name in names]
    deviations = torch.tensor([OWN if own else SHARED for own in is_own])
    weights = means.clone().requires_grad_()
    optimizer = torch.optim.LBFGS([weights], max_iter=300, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimizer.zero_grad()
        best = labels.scatter_reduce(0, owners, x @ weights, "amax", include_self=False)
        total = F.binary_cross_entropy_with_logits(best, labels, counts, reduction="sum")
        (total := total + ((weights - means) / deviations).square().sum() / 2).backward()
        return total

    optimizer.step(loss)
    return {name: round(each, 3) for name, each in zip(names, weights.tolist(), strict=True)}


def left_out(fit: Fit, given: Sequence[Example]) -> Iterator[tuple[Example, float]]:
    """Each example's probability, by a fit that has not seen its scene."""
    scenes = sorted({each.source.question.scene for each in given})
    for fold in range(FOLDS):
        aside = set(scenes[fold::FOLDS])
        rest = [each for each in given if each.source.question.scene not in aside]
        trial = Calibration(weights={fit: fitted(rest)})
        for each in (each for each in given if each.source.question.scene in aside):
            yield each, max(trial.probability(fit, row) for row in each.rows)


def least_sure(observations: Sequence[Observation]) -> float:
    """Errors that have no confidence count too, and those that a doubt rules out do not."""
    worded = [each for each in observations if each.set == "worded"]
    wrong = [1.0 for each in worded if each.answer.confidence is None and each.mark == WRONG]
    for fit in ("exists", "premise", *OF_ANSWERS):
        given = [each for seen in observations for each in examples(fit, seen)]
        for each, p in left_out(fit, given):
            says, seen = fit in OF_ANSWERS or p > 0.5, each.source
            is_final = not (fit == "premise" and says) and not seen.is_doubted
            if says != each.label and is_final and seen.set == "worded":
                wrong.append(p if says else 1 - p)
    return round(sorted(wrong, reverse=True)[int(ACCEPTED * len(worded))] + 0.005, 2)


def refit(fits: Sequence[Fit], observations: Sequence[Observation]) -> None:
    current = calibration.fitted()
    for fit in fits:
        given = [each for seen in observations for each in examples(fit, seen)]
        current = replace(current, weights=current.weights | {fit: fitted(given)})
        right = np.mean([(p > 0.5) == each.label for each, p in left_out(fit, given)])
        usual = max(share := np.mean([each.label for each in given]), 1 - share)
        print(f"{fit}: {right:.0%} of {len(given)} right, left out; {usual:.0%} by the usual label")
    if "computed" in fits:
        current = replace(current, sure=least_sure(observations))
    calibration.FILE.write_text(json.dumps(asdict(current), indent=1) + "\n")
    calibration.fitted.cache_clear()


def main() -> None:
    for fits in (["picture"], ["exists", "premise"], ["exists", "premise", *OF_ANSWERS]):
        refit(fits, [*observe(development())])


if __name__ == "__main__":
    main()
