"""The sightings that look like a thing: among the tracks, and otherwise among the key frames."""

from longwatch.asking.finding import Finding, Sighting
from longwatch.asking.plan import Subject
from longwatch.asking.retrieve import Retriever
from longwatch.asking.verify import Claim, Verifier, description_of
from longwatch.library import GOOD
from longwatch.tracking import Track
from longwatch.tracking.descriptions import KIND_OF, TRUSTED

SCENES = {"scene": False, "shot": False, "slide": True, "page": True}
"""The things that are rows of their own, and whether one may begin without a cut."""

_LABELLED = 0.98  # the probability that a trusted label is right
_LEAST_LOOKS = 2  # however badly they match, unless one is sure already
_MOST_FRAMES, _MOST_TRACKS, _MOST_FOR_ONE = 6, 24, 6


def things(thing: str | None, retriever: Retriever, verifier: Verifier, every: bool) -> Finding:
    """Unless `every` one is wanted, it stops at a few once one of them is sure."""
    subject, wanted, sighted = Subject(thing=thing), description_of(thing), retriever.sighting
    if thing is None:
        return Finding(
            subject,
            [sighted(t, _LABELLED) for t in retriever.tracks()],
            "label",
            retriever.untracked,
        )
    if thing in SCENES:
        return Finding(subject, [*map(sighted, retriever.scenes(SCENES[thing]))], "label")
    if is_trusted(thing):
        own = [t for t in retriever.tracks(still=True) if is_labelled(t, wanted.noun)]
        if own or retriever.trusts_tracks:
            return Finding(
                subject, [sighted(track, _LABELLED) for track in own], "label", retriever.untracked
            )

    claim, sure = Claim(thing), verifier.calibration.sure
    tracks = [t for t in retriever.tracks(claim.text, still=True) if _may_be(t, thing)]
    tracks.sort(key=lambda track: (not is_labelled(track, wanted.noun), -(track.score or 0)))
    # One that has the label is always a candidate, unless the embedding prefers a rival.
    by_label = not wanted.rivals or wanted.is_plain

    def matches(track: Track) -> bool:
        return (track.score or 0) >= GOOD or (by_label and is_labelled(track, wanted.noun))

    matching, rest = [*filter(matches, tracks)], [t for t in tracks if not matches(t)]
    candidates = [*map(sighted, [*matching, *rest[: max(_LEAST_LOOKS - len(matching), 0)]])]
    seen: list[Sighting] = []
    for n, each in enumerate(candidates[:_MOST_TRACKS]):
        is_wanted = n < len(matching) and (every or n < _MOST_FOR_ONE)
        if is_wanted or all(other.probability < sure for other in seen):
            seen.append(each.at_most(verifier.probability(claim, each.view)))
    finding = Finding(subject, seen, "thing", len(matching[len(seen) :]))
    if finding.probability >= sure and not retriever.untracked:
        return finding
    in_frames, unchecked = among_frames(claim, retriever, verifier, _MOST_FRAMES)
    new = [s for s in in_frames if not any(_explains(t, s) for t in finding.likely)]
    return finding.of([*seen, *new], "thing", unchecked)


def among_frames(
    claim: Claim, retriever: Retriever, verifier: Verifier, most: int
) -> tuple[list[Sighting], int]:
    """The embedding ranks every key frame, and the best are verified. It counts those left."""
    hits = retriever.hits(claim.text)
    hits = [hit for n, hit in enumerate(hits) if n < _LEAST_LOOKS or hit.score >= GOOD]
    candidates = [retriever.sighting(hit) for hit in hits[:most]]
    if len(hits) == 1:  # a short video is one hit, whose best frame may not be the clearest
        others = retriever.moments(hits[0].video, 3, hits[0].interval)[::-1]
        others = [each for each in others if each.time_s != hits[0].time_s][:1]
        candidates += [retriever.sighting(hits[0], at=each.time_s) for each in others]
    seen: list[Sighting] = []
    for each in candidates:
        if each.hit.score >= GOOD or all(s.probability < verifier.calibration.sure for s in seen):
            seen.append(each.at_most(verifier.probability(claim, each.view)))
    if len(hits) == 1:
        seen = [max(seen, key=lambda each: each.probability)]
    return seen, len(hits[most:])


def is_trusted(thing: str) -> bool:
    """Whether the detector's label is enough."""
    wanted = description_of(thing)
    return wanted.is_plain and wanted.noun in TRUSTED


def goes_by_tracks(subject: Subject) -> bool:
    """Whether it is found with no look at a picture."""
    is_of_picture = subject.action and not subject.event
    claims = is_of_picture or subject.place or subject.becomes or subject.object or subject.other
    return not claims and bool(subject.taught or not subject.thing or is_trusted(subject.thing))


def is_labelled(track: Track, noun: str | None) -> bool:
    return noun is not None and noun in (track.label, KIND_OF.get(track.label or ""))


def _may_be(track: Track, thing: str) -> bool:
    """A trusted label rules out another kind of thing."""
    is_known = KIND_OF.get(track.label or "") in TRUSTED
    return not is_known or description_of(thing).allows(track.label or "")


def _explains(track: Sighting, frame: Sighting) -> bool:
    """The frame shows what was followed, whose own times are the better ones."""
    return track.hit.video == frame.hit.video and (
        track.hit.start_s <= frame.hit.time_s < track.hit.end_s
    )
