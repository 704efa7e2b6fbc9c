"""Which way a thing goes, and what it looks like."""

from collections import Counter
from dataclasses import replace

from longwatch.asking import english
from longwatch.asking.finding import Finding, Sighting
from longwatch.asking.operators import paths
from longwatch.asking.replies import wording
from longwatch.asking.replies.reply import Context, Reply
from longwatch.asking.replies.times import inputs_of
from longwatch.common.text import sentence

_COLOURS = ("black", "white", "grey", "red", "blue", "green", "yellow", "orange", "brown", "pink")
_SIDES = {"up": "top", "down": "bottom"}


def direction(context: Context, findings: list[Finding]) -> Reply:
    finding = findings[0]
    subject = finding.subject
    sightings = [each for each in finding.best if each.track and paths.ways_of(each.track)]
    if not sightings or subject.becomes:  # which way someone falls is not where they go
        return Reply(None, finding.best, True)
    ways, who = Counter(way_of(s, subject.event) for s in sightings), replace(subject, event=None)
    things, way = english.counted(len(sightings), who.thing or "thing"), next(iter(ways))
    text = f"{wording.the(who)} {way}" if len(sightings) == 1 else f"of {things}, each {way}"
    if len(ways) > 1:
        text = f"{things}: " + "; ".join(f"{each} ({n})" for each, n in ways.most_common())
    return Reply(sentence(text), sightings, True, inputs=inputs_of(context, [finding]))


def who(context: Context, findings: list[Finding]) -> Reply:
    """Where there is no track to describe, the model tells."""
    finding = findings[0]
    if not (sightings := [each for each in finding.best if each.track]):
        return Reply(None, finding.best, True)
    parts = [
        f"{describe(context, each)}, {wording.span(context, each.hit)}"
        for each in sightings[: wording.MOST_LISTED]
    ]
    more = [f"and {len(sightings) - len(parts):,} more"] if len(sightings) > len(parts) else []
    stay = f", for {wording.length(sightings[0].length_s)}" if finding.subject.stay else ""
    text = sentence("; ".join([*parts, *more]) + stay)
    return Reply(text, sightings, True, inputs=inputs_of(context, [finding]))


def describe(context: Context, sighting: Sighting) -> str:
    """ "a woman in grey" or "a red car", less whatever is not sure."""
    track = sighting.track
    assert track is not None
    verifier, view = context.verifier, context.retriever.sighting(track).view

    def sure_choice(question: str, captions: dict[str, str]) -> str | None:
        guesses = verifier.choose(view, f"{question} Answer with one word.", captions)
        return next((each for each, p in guesses.items() if p >= verifier.calibration.sure), None)

    if (noun := track.label or "thing") != "person":
        colour = sure_choice(f"What color is the {noun}?", {c: f"a {c} {noun}" for c in _COLOURS})
        return english.with_article(f"{colour} {noun}" if colour else noun)
    tops = {colour: f"a person with a {colour} top" for colour in _COLOURS}
    colour = sure_choice("What color is the person's top?", tops)
    sex = sure_choice("Is the person a man or a woman?", {"man": "a man", "woman": "a woman"})
    return f"a {sex or noun} in {colour}" if colour else f"a {sex or noun}"


def way_of(sighting: Sighting, event: str | None = None) -> str:
    track = sighting.track
    assert track is not None
    if event == "arrival" and (side := paths.side_at(track, track.start_s)):
        return f"comes in from the {_SIDES.get(side, side)}"
    if ways := paths.ways_of(track, "departure" if event == "departure" else None):
        return f"goes {', '.join(wording.WAYS.get(way, way) for way in ways)}"
    return "ends about where it began"
