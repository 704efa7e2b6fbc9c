"""From findings to a reply. Code counts, orders and subtracts, and puts the result into words."""

from collections.abc import Callable
from dataclasses import replace

from longwatch.asking.calibration import Fit, log_odds
from longwatch.asking.execute import execute, find
from longwatch.asking.finding import EVEN, Finding
from longwatch.asking.replies import (
    counts,
    existence,
    letters,
    looks,
    model_words,
    sameness,
    times,
    wording,
)
from longwatch.asking.replies.account import account
from longwatch.asking.replies.reply import Context, Reply

_BY_KIND: dict[str, Callable[[Context, list[Finding]], Reply]] = {
    "count": counts.count,
    "when": times.when,
    "duration": times.duration,
    "order": times.order,
    "direction": looks.direction,
    "who": looks.who,
}


def from_pictures(context: Context) -> tuple[list[Finding], Reply]:
    """A reply with no text leaves the words to the model, which has been shown its frames."""
    plan = context.plan
    if plan.lettered:
        reply = letters.by_letter(context)
        return [], reply if reply.text else Reply(None, moments=letters.matching_moments(context))
    subject = plan.subjects[0] if plan.subjects else None
    if subject and subject.other and plan.kind in ("account", "describe", "open"):
        findings = [find(subject.other, context.retriever, context.verifier)]
        if (reply := _reply_to(context, findings)).text is None:
            moments = model_words.around(context, subject.relation or "", findings[0].best[0])
            shown = context.witness.show(moments, only=True)
            reply = replace(reply, sightings=moments, moments=shown)
        return findings, reply
    if plan.kind == "account":
        return [], account(context)
    findings = execute(plan, context.retriever, context.verifier)
    reply = _reply_to(context, findings)
    if reply.text is None and (findings or plan.has_part):
        reply = replace(reply, moments=model_words.show(context, reply, findings))
    return findings, reply


def _reply_to(context: Context, findings: list[Finding]) -> Reply:
    plan = context.plan
    if plan.kind == "exists" and any(each.again for each in plan.subjects):
        return sameness.same_one(context, findings)
    if (
        plan.kind == "exists"
        and findings
        and (plan.together or (plan.least, plan.most) != (None,) * 2)
    ):
        return weighed(context, counts.confirm(context, findings[0]))
    if plan.kind == "exists":
        return existence.exists(context, findings)
    if not findings:
        return Reply(None)
    # Every other kind takes its subjects for granted, so it is answered only if they are there.
    premises = [existence.premise(context, finding) for finding in findings]
    premise = max(premises) if plan.kind == "count" else min(premises)
    if premise < EVEN:
        return existence.absent(context, findings[premises.index(premise)], 1 - premise)
    doubt = None
    if plan.kind in ("order", "duration") and any(each.unchecked for each in findings):
        doubt = "There were too many to check them all."
    if plan.kind in ("when", "direction", "who") and len(findings) > 1:
        doubt = "This is only of the first that was asked about."
    if plan.kind in ("when", "duration") and any(each.ground == "action" for each in findings):
        doubt = "A picture shows it, but not when it begins or ends."
    if plan.kind != "count":
        findings = [each.surest(context.verifier.calibration.sure) for each in findings]
    answer = _BY_KIND.get(plan.kind)
    reply = answer(context, findings) if answer else Reply(None, findings[0].best, True)
    doubt = reply.doubt or ((doubt or wording.unidentified(findings)) if reply.text else None)
    reply = replace(reply, inputs={**reply.inputs, "premise": log_odds(premise)}, doubt=doubt)
    return weighed(context, reply) if reply.text else reply


def weighed(context: Context, reply: Reply) -> Reply:
    """Kinds share a fit, and each may depart from it as far as its own examples show."""
    plan, calibration = context.plan, context.verifier.calibration
    if reply.sightings and reply.rests_on() == "event":  # a spotter has a fit of its own
        return reply.weighed(min(s.probability for s in reply.sightings), calibration.sure_answer)
    inputs = {**reply.inputs, f"bias of {plan.kind}": 1.0, "misread": 1 - plan.certainty}
    if not context.is_calibrated:
        inputs["evidence"] = min(inputs.get(name, log_odds(1)) for name in ("evidence", "premise"))
    fit: Fit = "written" if reply.basis == "model" else "computed"
    return reply.weighed(calibration.probability(fit, inputs), calibration.sure_answer)
