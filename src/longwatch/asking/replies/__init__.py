"""From findings to a reply. Code counts, orders and subtracts, and puts the result into words."""

from collections.abc import Callable

from longwatch.asking.replies import counts, looks, times, wording
from longwatch.asking.replies.account import account
from longwatch.asking.replies.letters import by_letter
from longwatch.asking.replies.quotes import introductions
from longwatch.asking.replies.reply import Inquiry, Reply

_OF_ONE: dict[str, Callable[[Inquiry], Reply]] = {
    "when": times.when,
    "duration": times.duration,
    "direction": looks.direction,
    "colour": looks.colour,
    "who": looks.who,
}


def reply_to(inquiry: Inquiry) -> Reply:
    plan, findings = inquiry.plan, inquiry.findings
    if plan.lettered:
        return by_letter(inquiry)
    if plan.kind == "account":
        return account(inquiry)
    if plan.kind == "count" and findings:
        return counts.count(inquiry)
    if plan.kind == "exists" and findings and plan.every:
        return counts.every(inquiry)
    if plan.kind == "exists" and findings:
        asks_number = plan.together or plan.least is not None or plan.most is not None
        return (
            counts.confirm(inquiry) if asks_number and len(findings) == 1 else times.exists(inquiry)
        )

    # Every other kind takes its subjects for granted, so it is answered only if they were seen.
    for finding in findings:
        if plan.kind == "open" and finding.unsure:
            continue
        if plan.kind == "identity" and finding.subject.thing == "person":
            continue  # a lecturer may only be heard
        if reply := wording.unless_seen(inquiry, finding):
            return reply
    if plan.kind == "identity":
        untold = Reply("Not sure. The video does not tell that.", sure=False, basis="search")
        return introductions(inquiry.retriever, inquiry.name_of) or untold
    if plan.kind == "choice" and len(plan.options) > 1:
        return looks.choice(inquiry)
    if plan.kind in ("order", "before") and len(findings) > 1:
        return times.order(inquiry) if plan.kind == "order" else times.before(inquiry)
    if findings and (answer := _OF_ONE.get("who" if plan.kind == "order" else plan.kind)):
        return answer(inquiry)
    sightings = findings[0].sure or findings[0].unsure if findings else []
    return Reply(None, sightings, found=bool(findings) or None)
