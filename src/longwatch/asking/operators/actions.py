"""What a thing does and where it is, as far as single pictures show that."""

from dataclasses import replace

import numpy as np

from longwatch.asking.finding import Finding, Sighting, likeliest_first
from longwatch.asking.operators.things import among_frames
from longwatch.asking.retrieve import Retriever
from longwatch.asking.verify import Claim, Verifier
from longwatch.asking.views import View

_MOST_ACTORS = 8
_VIEWS, _LOOKS, _FRAMES = 5, 3, 2  # that are ranked for each actor; verified in all; and whole


def actors_of(
    finding: Finding, retriever: Retriever, verifier: Verifier
) -> tuple[list[Sighting], int]:
    """The likeliest and longest of those that may fit, and how many cannot be checked."""
    possible = finding.above(1 - verifier.calibration.sure) or finding.best
    ranked = likeliest_first(sorted(possible, key=lambda each: -each.length_s))
    # Of a file that is gone, a track has only one thumbnail.
    offline = sum(bool(retriever.entries[each.hit.video].problem) for each in ranked[:_MOST_ACTORS])
    return ranked[:_MOST_ACTORS], len(ranked[_MOST_ACTORS:]) + offline


def doing(finding: Finding, claim: Claim, retriever: Retriever, verifier: Verifier) -> Finding:
    """Close-ups show a gesture, and whole frames what is done with others or to the scene."""
    is_of_one = claim.thing or finding.subject.among
    actors, unchecked = actors_of(finding, retriever, verifier) if is_of_one else ([], 0)
    followed, seen = [each for each in actors if each.track], []
    for actor in followed:
        views = retriever.views(actor, _VIEWS)
        margins = verifier.looking.margins(views, [claim.text, *claim.rivals])
        ranked = np.argsort(margins[:, -1] - margins[:, 0], kind="stable")
        chosen = ranked[: max(_LOOKS // len(followed), 1)].tolist()
        probability, best = max((verifier.probability(claim, views[n]), n) for n in chosen)
        seen.append(_around(actor, views, best).at_most(probability))
    in_frames, beyond = among_frames(claim, retriever, verifier, _FRAMES)
    is_one_of_several = finding.subject.nth or finding.subject.among
    for frame in in_frames:
        there = [each for each in actors if each.overlaps(frame)]
        if there or not is_one_of_several:
            track = there[0].track if len(there) == 1 else None
            own = frame.at_most(finding.probability if is_of_one else 1.0)
            seen.append(replace(own, track=track, moment_s=frame.hit.time_s))
    best_by_actor = {id(s.track or s): s for s in reversed(likeliest_first(seen))}
    return finding.of(best_by_actor.values(), "action", unchecked + beyond)


def placed(finding: Finding, claim: Claim, retriever: Retriever, verifier: Verifier) -> Finding:
    """A close-up hides the place, so each is checked in the whole frame."""
    actors, unchecked = actors_of(finding, retriever, verifier)
    seen = [each.at_most(verifier.probability(claim, retriever.frame_of(each))) for each in actors]
    return finding.of(seen, "change" if finding.ground == "change" else "action", unchecked)


def _around(actor: Sighting, views: list[View], best: int) -> Sighting:
    """The part of a sighting that one of its views stands for."""
    view, times_s = views[best], [each.time_s for each in views]
    start_s = (times_s[best - 1] + view.time_s) / 2 if best else actor.hit.start_s
    end_s = (view.time_s + times_s[best + 1]) / 2 if best + 1 < len(views) else actor.hit.end_s
    hit = replace(actor.hit, time_s=view.time_s, box=view.box, start_s=start_s, end_s=end_s)
    return replace(actor, hit=hit, moment_s=view.time_s)
