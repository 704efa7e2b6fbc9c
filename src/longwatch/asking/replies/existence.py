"""Whether something is there: as a question of its own, or as what another takes for granted."""

import math
from dataclasses import replace

from longwatch.asking.calibration import Fit, Inputs, log_odds
from longwatch.asking.finding import EVEN, Finding
from longwatch.asking.replies import wording
from longwatch.asking.replies.reply import Context, Reply
from longwatch.common.text import sentence


def exists(context: Context, findings: list[Finding]) -> Reply:
    """ "Is there a horse and a cart?" needs both, and "a horse or a cart" either."""
    plan, calibration = context.plan, context.verifier.calibration
    if not findings:
        return _by_witness(context) if context.is_calibrated else Reply(None)
    finding = (max if plan.either else min)(findings, key=lambda each: each.probability)
    probability = _weighed(context, "exists", finding, "" if plan.negative else plan.question)
    opening = wording.yes_or_no(plan, probability > EVEN)
    if probability <= EVEN:
        unchecked = sum(each.unchecked for each in findings) if plan.either else finding.unchecked
        return absent(context, replace(finding, unchecked=unchecked), 1 - probability, opening)
    seen = [each.surest(calibration.sure) for each in findings if each.likely]
    if not finding.likely:
        doubt = "No one picture shows it."
        return Reply(opening.strip() or "It is there.", finding.best, doubt=doubt).weighed(
            probability, calibration.sure_answer
        )
    text = opening + " ".join(wording.seen(context, each) for each in seen)
    sightings = [sighting for each in seen for sighting in each.likely]
    reply = Reply(text, sightings, True, doubt=wording.unidentified(seen))
    return reply.weighed(probability, calibration.sure_answer)


def premise(context: Context, finding: Finding) -> float:
    """Most things that people ask about are there, so this takes less evidence than a yes."""
    probability = _weighed(context, "premise", finding)
    return probability if finding.probability > 0 else min(probability, EVEN - 1e-6)


def absent(context: Context, finding: Finding, probability: float, opening: str = "") -> Reply:
    plan, subject = context.plan, finding.subject
    when = f" {plan.filter.in_words()}" if plan.filter.has_period else " then" * plan.has_part
    if subject.thing:
        nth = wording.ordinal(subject.nth) if subject.nth else None
        text = " ".join(filter(None, ["no", nth, wording.phrase(subject), "was seen"]))
    else:
        text = "no sign of that was seen"
    opening = "None. " if plan.kind == "count" else opening
    doubt = f"{finding.unchecked:,} more could not be checked." if finding.unchecked else None
    doubt = doubt and ("Not every video was searched for it." if subject.taught else doubt)
    if finding.ground in ("path", "change") and finding.probability == EVEN:
        doubt = "Something was seen that could not be followed."
    nearest = [replace(each, track=None) for each in finding.best]
    reply = Reply(
        opening + sentence(text + when), nearest, False, doubt=doubt, rests_on_absence=True
    )
    reply = replace(reply, basis="event") if subject.taught else reply
    return reply.weighed(probability, context.verifier.calibration.sure_answer)


def _weighed(context: Context, fit: Fit, finding: Finding, question: str = "") -> float:
    """The witness knows no zone, stopwatch or taught event, so those go by the sightings alone."""
    subject = finding.subject
    if subject.taught:  # if none was found, one may have been missed
        missed = 1 - min(context.retriever.recalls(subject.taught))
        return finding.probability if finding.likely else min(missed / (1 + missed), EVEN - 1e-6)
    if subject.zone or subject.longer_than_s or subject.shorter_than_s:
        return EVEN + (finding.probability - EVEN) * context.plan.certainty
    inputs = _inputs(context, finding, question or wording.is_there(subject))
    return context.verifier.calibration.probability(fit, inputs)


def _inputs(context: Context, finding: Finding, question: str) -> Inputs:
    """The grounds share one fit, and each may depart from it as far as its own examples show."""
    inputs = {"evidence": log_odds(finding.probability)}
    inputs["evidence misread"] = inputs["evidence"] * (1 - context.plan.certainty)
    tracks = (each.track for each in finding.best if each.track)
    if finding.ground == "path" and not all(map(context.retriever.is_steady, tracks)):
        inputs["unsteady path"] = inputs["evidence"]
    is_settled = finding.ground == "label" and finding.likely and context.is_well_read
    if context.is_calibrated and not is_settled:
        inputs |= context.witness.opinion(question, finding.best)
    own = {
        f"{name} of {finding.ground}": value for name, value in inputs.items() if " " not in name
    }
    # The best of many looks better than it is.
    tried = (
        math.log(len(finding.sightings))
        if finding.ground in ("thing", "action") and finding.sightings
        else 0
    )
    return (
        inputs | own | {finding.ground: 1.0, "is there": log_odds(finding.of_thing), "tried": tried}
    )


def _by_witness(context: Context) -> Reply:
    """Of the footage as a whole, or of a question that was not understood."""
    opinion, calibration = (
        context.witness.opinion(context.plan.question, []),
        context.verifier.calibration,
    )
    own = {f"{name} alone": value for name, value in opinion.items()}
    probability = calibration.probability("exists", {**opinion, **own, "alone": 1.0})
    reply = Reply(
        "Yes." if probability > EVEN else "No.", basis="model", rests_on_absence=probability <= EVEN
    )
    return reply.weighed(max(probability, 1 - probability), calibration.sure_answer)
