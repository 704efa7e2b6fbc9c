"""How many, between bounds. What was followed is counted by its tracks, and the rest in a frame."""

import math
from collections import Counter
from dataclasses import dataclass, replace

from longwatch.asking import english
from longwatch.asking.calibration import log_odds
from longwatch.asking.finding import (
    Finding,
    Sighting,
    covered_s,
    likeliest_first,
    most_at_once,
)
from longwatch.asking.operators.things import SCENES
from longwatch.asking.plan import Subject
from longwatch.asking.replies import wording
from longwatch.asking.replies.reply import Context, Reply
from longwatch.asking.replies.sameness import camera_of, different_ones
from longwatch.asking.verify import description_of, noun_of
from longwatch.common.text import sentence
from longwatch.common.times import Interval
from longwatch.library import Hit
from longwatch.tracking.parameters import CROWD

_NUMBERS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_SURE_DETECTION, _POSSIBLE_DETECTION = 0.95, 0.8
_EMPTY_S = 2.0


@dataclass(frozen=True)
class Count:
    """There are surely `least`, and there may be `most`."""

    least: int
    most: int
    sightings: list[Sighting]
    where: str
    inputs: dict[str, float]
    doubt: str | None = None


def count(context: Context, findings: list[Finding]) -> Reply:
    counts = [count_of(context, finding) for finding in findings]
    text = " ".join(_told(*pair) for pair in zip(findings, counts, strict=True))
    sightings = [sighting for each in counts for sighting in each.sightings]
    weakest = min(counts, key=lambda each: (not each.doubt, each.inputs["evidence"]))
    return Reply(
        text, sightings, True, inputs=weakest.inputs, doubt=weakest.doubt, rests_on_absence=True
    )


def confirm(context: Context, finding: Finding) -> Reply:
    """ "Were there more than five?" is sure if both bounds give the same answer."""
    plan, found = context.plan, count_of(context, finding)
    if plan.most == 0 and not plan.has_window and any(each.track for each in finding.likely):
        whole_s = sum(entry.duration_s for entry in context.retriever.entries.values())
        if (empty_s := whole_s - covered_s(finding.likely)) > _EMPTY_S:  # "Is it ever empty?"
            text = f"Yes, for {wording.length(empty_s)} in all."
            return Reply(text, finding.likely, inputs=found.inputs, doubt=found.doubt)
    least = 2 if plan.least is None and plan.most is None else plan.least or 0
    most = math.inf if plan.most is None else plan.most
    is_so = least <= (found.least + found.most) / 2 <= most
    is_settled = (
        least <= found.least <= found.most <= most or found.most < least or found.least > most
    )
    is_passed = found.least > most or (found.least >= least and plan.most is None)  # whatever else
    doubt = None if is_passed else found.doubt or (None if is_settled else "The bounds disagree.")
    text = wording.yes_or_no(plan, is_so) + _told(finding, found)
    doubt = "Only the first thing was counted." if len(plan.subjects) > 1 else doubt
    reply = Reply(text, found.sightings, is_so, inputs=found.inputs, doubt=doubt)
    return replace(reply, rests_on_absence=not is_passed)


def count_of(context: Context, finding: Finding) -> Count:
    plan, subject, sure = context.plan, finding.subject, context.verifier.calibration.sure
    if not finding.sightings or (
        not finding.likely and (plan.kind, len(plan.subjects)) != ("count", 1)
    ):
        most = len(finding.above(1 - sure)) + finding.unchecked
        return Count(0, most, [], "", {"evidence": log_odds(finding.certainty)})
    noun = (wanted := description_of(subject.thing)).noun

    def is_of_kind(label: str | None) -> bool:
        return noun is not None and (label is None or wanted.allows(label))

    def own(sightings: list[Sighting]) -> list[Sighting]:
        """A frame may show any number of them, and so may the track of something else."""
        if subject.thing in SCENES or subject.taught:
            return sightings
        tracked = [each for each in sightings if each.track]
        is_any = noun is None and finding.ground != "thing"
        return [s for s in tracked if s.track and (is_any or is_of_kind(s.track.label))]

    likely, possible = own(finding.likely), own(finding.above(1 - sure))
    if not likely:
        return _in_a_frame(context, finding)
    surely, where = own(finding.above(sure)), f", at {wording.moments(context, likely)}"
    if plan.is_of_instant:
        surely, likely, possible = (_at_the_instant(context, x) for x in (surely, likely, possible))
    at_once = most_at_once(likely)
    least, most = len(surely), len(possible) + finding.unchecked
    if not at_once:
        return _in_a_frame(context, finding)
    latest = max(at_once, key=lambda each: each.hit.start_s).hit
    if plan.together or plan.is_of_instant:
        least, most = len(most_at_once(surely)), len(most_at_once(possible)) + finding.unchecked
        where = f" at once, at most, as at {wording.at(context, latest, latest.start_s)}"
        likely, where = at_once, " then" if plan.is_of_instant else where
    elif plan.distinct and subject.thing not in SCENES:
        apart, groups = different_ones(context, likely)
        together = max(Counter(camera_of(context, each) for each in at_once).values())
        least, most = min(least, max(apart, together)), most - len(likely) + groups
    elif subject == Subject(thing=subject.thing) and subject.thing not in SCENES:
        least = min(least, different_ones(context, likely)[1])  # someone may have come back
    tracks = [each.track for each in likely if each.track]
    is_unsteady = not all(map(context.retriever.is_steady, tracks))
    doubt = "They are too many to tell apart." if len(at_once) > CROWD else None
    if is_unsteady and len(likely) > len(at_once):
        doubt = "One thing may have several tracks after a cut, in a crowd or in a pan."
    doubt = "Some footage was indexed without tracks." if context.retriever.untracked else doubt
    inputs = {
        "evidence": log_odds(min(each.probability for each in likely)),
        "number": math.log(len(likely)),
        "spread": (most - least) / most,
        "in turn": 1 - len(at_once) / len(likely),
        "gone": sum(track.exited for track in tracks) / len(likely),
        "unsteady": is_unsteady,
        "deed": finding.ground in ("action", "change"),
    }
    count = Count(least, most, likely, where, inputs, doubt)
    is_one_group = (
        tracks
        and len(at_once) == len(likely)
        and not (subject.event or subject.action or subject.zone)
    )
    is_one_group = (
        is_one_group and len(finding.likely) == len(finding.sightings) and not subject.nth
    )
    if not (is_one_group and context.is_calibrated) or doubt:
        return count
    # A group that is in view together can be counted in one frame too, and the majority decides.
    shared = Interval(latest.start_s, min(each.hit.end_s for each in at_once))
    middle = replace(latest, time_s=sum(shared) / 2, start_s=shared.start_s, end_s=shared.end_s)
    group = Finding(Subject(thing=subject.thing), [replace(at_once[0], hit=middle)])
    other = _in_a_frame(context, group)
    if (
        other.inputs["models agree"]
        and not (subject.among or subject.place or subject.zone)
        and not least <= other.least <= most
    ):
        return other
    agreed = {"frame agrees": other.least <= len(likely) <= other.most}
    return replace(
        count, inputs=inputs | agreed | {"witness": _witnessed(context, finding, least, most)}
    )


def _at_the_instant(context: Context, sightings: list[Sighting]) -> list[Sighting]:
    def is_there(hit: Hit) -> bool:
        return hit.start_s <= _instant_s(context, hit) < hit.end_s

    return [each for each in sightings if is_there(each.hit)]


def _instant_s(context: Context, hit: Hit) -> float:
    """The start and the end are taken a little within the video, where tracks have begun."""
    window, plan = context.retriever.window(hit.video), context.plan
    share = 0.2 if plan.start_s is None else 0.8 if plan.end_s is None else 0.5
    return round(window.start_s + share * (window.end_s - window.start_s), 3)


def _in_a_frame(context: Context, finding: Finding) -> Count:
    """By the detector where it knows the thing, and otherwise by the model, which counts badly."""
    subject, looking = finding.subject, context.verifier.looking
    thing, best = subject.thing or "thing", likeliest_first(finding.sightings)[0]
    view = context.retriever.frame_of(best)
    if context.plan.is_of_instant:
        view = replace(view, time_s=_instant_s(context, best.hit))
    question = f"How many {english.plural(thing)} are there in this image? Answer with one word."
    likelihoods = looking.likelihoods(view, question, _NUMBERS)
    least = most = guess = 1 + likelihoods.index(max(likelihoods))
    scores = [each.score for each in looking.detections(view, noun_of(thing)) or ()]
    is_plain = thing == noun_of(thing) or description_of(thing).is_plain
    if is_detected := is_plain and max(scores, default=0) >= _SURE_DETECTION:
        least, most = (
            sum(s >= bar for s in scores) for bar in (_SURE_DETECTION, _POSSIBLE_DETECTION)
        )
        least, most = (guess, guess) if least <= guess <= most else (least, least)
    inputs = {
        "evidence": log_odds(sum(likelihoods[least - 1 : most])),
        "number": math.log(most),
        "in a frame": 1.0,
        "models agree": is_detected and least == guess,
    }
    if context.is_calibrated:
        inputs["witness"] = _witnessed(context, finding, least, most)
    is_of_one_frame = context.plan.is_of_instant or len(finding.likely) + finding.unchecked < 2
    is_whole = is_of_one_frame and subject == Subject(thing=subject.thing)
    doubt = None if is_whole else "They could not be followed, so this is from one frame."
    if context.retriever.entries[view.video].tracks is None and not context.plan.is_of_instant:
        doubt = "The video was indexed without tracks."
    seen = replace(best, hit=replace(best.hit, time_s=view.time_s, box=None), track=None)
    where = f" in view at {wording.at(context, best.hit, view.time_s)}"
    return Count(least, most, [seen], where, inputs, doubt)


def _witnessed(context: Context, finding: Finding, least: int, most: int) -> float:
    """The log-odds that the model on the key frames gives to a number within the bounds."""
    context.witness.show(finding.best)
    things = english.plural(finding.subject.thing or "thing")
    question = f"How many {things} are there in the video? Answer with one word."
    return log_odds(sum(context.witness.likelihoods(question, _NUMBERS)[max(least - 1, 0) : most]))


def _told(finding: Finding, found: Count) -> str:
    subject = replace(finding.subject, event=None) if not finding.subject.place else finding.subject
    if not found.most:
        return sentence(f"no {wording.phrase(subject)} was seen")
    things = english.counted(found.most, subject.thing or "thing")
    rest = wording.phrase(replace(subject, thing="-")).removeprefix("-")
    bound = f"{found.least:,} to " if found.least < found.most else ""
    return sentence(f"{bound}{things}{rest}{found.where}")
