"""What only before and after can show: a new state, or a thing that was left or taken."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from longwatch.asking import english
from longwatch.asking.finding import EVEN, Finding, Sighting
from longwatch.asking.operators.actions import actors_of
from longwatch.asking.plan import Becomes, Subject
from longwatch.asking.retrieve import Retriever
from longwatch.asking.verify import Claim, Verifier, noun_of
from longwatch.asking.views import View

_VIEWS, _LOOKS = 8, 3  # that are ranked for each actor; and verified in all
_PRECISION_S = 1.0
_CHANGED = 0.9  # that a change which the tracker found is one
_UNCHANGED = 0.2  # that a thing was left or taken, though a fixed camera saw no change
_SETTLED_S = 2.0  # from a change, until the hand is off the thing


def becoming(
    finding: Finding, change: Becomes, retriever: Retriever, verifier: Verifier
) -> Finding:
    """Asked "Did he fall?", a small model guesses. Made to choose a state, it is seldom wrong."""
    actors, unchecked = actors_of(finding, retriever, verifier)
    # What was not followed may change at any time, and may have been lost by changing.
    videos = dict.fromkeys(each.hit.video for each in actors if len(actors) <= 2 or not each.track)
    is_narrowed = finding.subject.nth or (finding.subject.among and len(actors) > 1)
    wholes = (
        [] if is_narrowed else [retriever.whole(v).at_most(finding.probability) for v in videos]
    )
    noun = noun_of(finding.subject.thing or "thing")
    followed, looks = [each for each in actors if each.track], max(_LOOKS // len(actors or [0]), 1)
    seen = [_change_in(each, noun, change, looks, retriever, verifier) for each in followed]
    if not any(each.probability >= verifier.calibration.sure for each in seen):
        in_wholes = (_change_in(each, noun, change, _LOOKS, retriever, verifier) for each in wholes)
        seen += [
            s for s in in_wholes if not any(t.probability > EVEN for t in seen if t.overlaps(s))
        ]
    return finding.of(seen, "change", unchecked)


def moving_a_thing(
    finding: Finding, subject: Subject, retriever: Retriever, verifier: Verifier
) -> Finding:
    """The tracker has compared the scene before and after each visit. A picture names the thing."""
    seen = []
    for actor in finding.above(1 - verifier.calibration.sure):
        track = actor.track
        own = [each for each in track.changes if each.type == subject.event] if track else []
        for change in own:
            # It may lie in another of the camera's files.
            time_s = change.time.timestamp() - actor.origin_s if change.time else change.time_s
            shown_s = time_s + (_SETTLED_S if change.type == "left" else -_SETTLED_S)
            start_s, end_s = retriever.asked(actor.hit.video)
            if not change.time:
                start_s, end_s = retriever.extent(actor.hit.video)
            view = View(actor.hit.video, min(max(shown_s, start_s), end_s - 1e-3), change.box)
            is_it = verifier.probability(Claim(subject.object), view) if subject.object else 1.0
            start_s, end_s = sorted((view.time_s, time_s))
            hit = replace(actor.hit, time_s=view.time_s, box=view.box, start_s=start_s, end_s=end_s)
            seen.append(replace(actor, hit=hit, moment_s=time_s).at_most(min(is_it, _CHANGED)))
        if not own:
            seen.append(actor.at_most(_UNCHANGED if track and retriever.is_steady(track) else EVEN))
    return finding.of(seen, "change")


def _change_in(
    actor: Sighting,
    noun: str,
    change: Becomes,
    looks: int,
    retriever: Retriever,
    verifier: Verifier,
) -> Sighting:
    states = [*change.before, change.after]
    question = f"Is the {noun} {english.listed(states, 'or')}?"
    captions = {state: Claim(noun, state).text for state in states}

    def is_after(view: View) -> float:
        return verifier.choose(view, question, captions)[change.after]

    views = retriever.views(actor, _VIEWS)
    margins = verifier.looking.margins(views, [*captions.values()])
    leads = margins[:, -1] - margins[:, :-1].max(axis=1)
    # A state that was there from the start is no change, so a view counts by its rise as well.
    rises = leads if change.or_is else 2 * leads - np.minimum.accumulate(leads)
    chosen = np.argsort(-rises, kind="stable")[:looks].tolist()
    chosen[-1:] = [len(views) - 1] if looks > 1 else chosen  # most changes last
    after, peak = max((is_after(views[n]), n) for n in chosen)
    earlier = int(leads[:peak].argmin()) if peak else None
    before = 0.0 if earlier is None else 1 - is_after(views[earlier])
    start_s, end_s, view = *actor.hit.interval, views[peak]
    if after > EVEN:

        def holds(time_s: float) -> bool:
            return is_after(retriever.view_at(actor, time_s)) > EVEN

        if earlier is not None and before > EVEN:
            start_s = _edge_s(holds, view.time_s, views[earlier].time_s)
        later = peak + int(leads[peak:].argmin())
        if later > peak and not holds(views[later].time_s):
            end_s = _edge_s(holds, view.time_s, views[later].time_s)
    hit = replace(actor.hit, time_s=view.time_s, box=view.box, start_s=start_s, end_s=end_s)
    probability = after if change.or_is else min(after, before)
    return replace(actor, hit=hit, moment_s=start_s).at_most(probability)


def _edge_s(holds: Callable[[float], bool], inside_s: float, outside_s: float) -> float:
    """Where a state begins or ends between the two, by halving."""
    while abs(inside_s - outside_s) > _PRECISION_S:
        middle_s = round((inside_s + outside_s) / 2, 3)
        inside_s, outside_s = (middle_s, outside_s) if holds(middle_s) else (inside_s, middle_s)
    return round((inside_s + outside_s) / 2, 3)
