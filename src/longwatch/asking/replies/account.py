"""What happens: a line for each track, or for each scene where nothing could be followed."""

from collections import Counter

from longwatch.asking import english
from longwatch.asking.execute import find
from longwatch.asking.finding import Sighting
from longwatch.asking.plan import Subject
from longwatch.asking.planning.subjects import FALL
from longwatch.asking.replies import wording
from longwatch.asking.replies.looks import describe, way_of
from longwatch.asking.replies.reply import Context, Reply
from longwatch.common.text import sentence
from longwatch.library import Hit

_MOST_TRACKS, _MOST_DESCRIBED, _MOST_SCENES = 30, 12, 12
_OPENING_S = 2.0  # what is there this early, and stays, is part of the scene


def account(context: Context) -> Reply:
    retriever = context.retriever
    tracks = [track for track in retriever.tracks() if retriever.is_steady(track)]
    followed = {track.video for track in tracks if track.exited or track.start_s > _OPENING_S}
    tracked = [retriever.sighting(track) for track in tracks if track.video in followed]
    # A quiet file of a camera that is followed holds no scene of its own.
    cameras = {track.camera for track in tracks if track.camera and track.video in followed}
    others = [
        v for v, e in retriever.entries.items() if v not in followed and e.camera not in cameras
    ]
    scenes = (
        [*map(retriever.sighting, retriever.scenes(slides=True, videos=others))] if others else []
    )
    falling = find(Subject(thing="person", becomes=FALL), retriever, context.verifier)
    falls = falling.likely
    sure = context.verifier.calibration.sure

    lines = [
        (each, "Someone falls." if each.probability >= sure else "Someone may have fallen.")
        for each in falls
    ]
    for each in tracked[:_MOST_TRACKS]:
        assert each.track is not None
        what = english.with_article(each.track.label) if each.track.label else "something"
        if each.track.label and len(tracked) <= _MOST_DESCRIBED:
            what = describe(context, each)
        does = way_of(each) if each.track.direction else "is in view"
        lines.append((each, sentence(f"{what} {does}")))
    # A small model's caption of someone who falls is anything but that.
    scenes = [
        s
        for s in scenes
        if not any(f.probability >= sure and f.hit.video == s.hit.video for f in falls)
    ]
    for each in scenes[:: -(-len(scenes) // _MOST_SCENES) or 1]:
        lines.append((each, sentence(context.verifier.looking.caption(each.view))))
    if not lines:
        return Reply("Nothing was seen then.", found=False, basis="tracks")

    lines.sort(key=lambda line: line[0].order)
    told = [f"{_stamp(context, each.hit)}  {text}" for each, text in lines]
    if left_out := len(falls) + len(tracked) + len(scenes) - len(lines):
        told.append(f"{left_out:,} more are left out. Ask about a shorter time to see them.")
    if falling.unchecked:
        told.append(
            f"{english.counted(falling.unchecked, 'person')} could not be checked for a fall."
        )
    opening = [_summary(tracked)] if tracked else []
    opening += ["The scenes are as the model describes them."] if scenes else []
    sightings = [each for each, _ in lines]
    if scenes and not tracked:  # nothing bears out the model's words
        return Reply(
            "Not sure. " + "\n".join([*opening, *told]), sightings, sure=False, basis="model"
        )
    return Reply("\n".join([*opening, *told]), sightings)


def _summary(tracked: list[Sighting]) -> str:
    labels = Counter((each.track and each.track.label) or "other thing" for each in tracked)
    things = english.listed([english.counted(n, label) for label, n in labels.most_common()])
    return f"{things} {'was' if len(tracked) == 1 else 'were'} seen."


def _stamp(context: Context, hit: Hit) -> str:
    return f"{wording.since(context, hit)}–{wording.at(context, hit, hit.end_s)}"
