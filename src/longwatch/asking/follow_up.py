"""What a conversation is about, for the next question's pronouns to refer to."""

from dataclasses import replace

from longwatch.asking.plan import Plan, Subject
from longwatch.asking.replies.reply import Inquiry, Reply


def settled_plan(plan: Plan, inquiry: Inquiry | None, reply: Reply) -> Plan | None:
    """The plan for a follow-up to refer to. After "Who stayed longest?", "she" is that one."""
    if plan.is_of_speech or not plan.subjects:
        return None
    if inquiry and plan.kind in ("who", "order") and len(reply.sightings) == 1:
        hit, track = reply.sightings[0].hit, reply.sightings[0].track
        anyone = Subject(thing=plan.subjects[0].thing or (track.label if track else None))
        places = [
            (each.hit.video, each.track and each.track.interval)
            for each in inquiry.find(anyone).sure
        ]
        if track and (hit.video, track.interval) in places:
            nth = places.index((hit.video, track.interval)) + 1
            return replace(plan, subjects=[replace(anyone, nth=nth)])
    return plan
