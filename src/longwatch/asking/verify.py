"""Checking a subject's candidates, one picture at a time: first the thing, then its action."""

import bisect
import math
from collections.abc import Sequence
from dataclasses import replace

from longwatch.asking import english, motion
from longwatch.asking.claims import SCENES, SLIDES, description_of, with_rivals
from longwatch.asking.finding import Finding, Sighting
from longwatch.asking.judge import Judge
from longwatch.asking.plan import Subject
from longwatch.asking.postures import Postures, posture_action
from longwatch.asking.retrieve import Retriever
from longwatch.asking.views import View, views_of
from longwatch.library import GOOD, Hit
from longwatch.tracking import Track
from longwatch.tracking.descriptions import KIND_OF, Description

_SURE, _POSSIBLE = 0.1, -0.15  # of a `Judge.belief`
_SEARCH_WEIGHT = 0.7  # what a search's score adds to a belief, from `GOOD` on
# The detector seldom errs about these. Its trucks may be cars, and its dogs people who crouch.
_TRUSTED = ("person", "car", "vehicle")
_CLEAR_FIT, _NO_FIT = 0.6, 0.3  # a track's score; between them, the model is asked as well
_LEAST_TRACKS, _MOST_TRACKS = 2, 24  # that the model looks at for one subject
_MOST_ACTORS = 12  # tracks whose several views are searched for an action
_MOST_STEPS = 16  # key frames among which an action's start and end are sought
_MOMENTS = 6  # whole frames that are tried for a posture


class Verifier:
    def __init__(self, retriever: Retriever, judge: Judge, warnings: list[str]) -> None:
        self._retriever, self._judge, self._warnings = retriever, judge, warnings

    def find(self, subject: Subject) -> Finding:
        """With an action, `nth` counts the times that it is done, unless someone is meant."""
        finding = self._things(subject)
        if subject.direction and finding.sightings:
            finding = _going(finding, subject)
        nth_is_of_thing = subject.nth and len([s for s in finding.sure if s.track]) > 1
        nth_is_of_thing = nth_is_of_thing and description_of(subject.thing).noun in _TRUSTED
        if nth_is_of_thing:
            finding = nth_of(finding, subject.nth)
        if subject.action and (finding.sightings or subject.thing is None):
            finding = self._acting(finding, subject.action)
        return finding if nth_is_of_thing else nth_of(finding, subject.nth)

    def _things(self, subject: Subject) -> Finding:
        thing, asked = subject.thing, Subject(thing=subject.thing, event=subject.event)
        if thing in SCENES:
            return Finding(
                asked, [Sighting(scene) for scene in self._retriever.scenes(thing in SLIDES)]
            )
        if thing is None:
            if (tracks := self._retriever.tracks()) or subject.action:
                return Finding(asked, [*map(Sighting.of, tracks)])
            thing = "person"  # who may have been there all along
        tracked = self._among_tracks(thing)
        if any(each.sure for each in tracked):
            return Finding(asked, tracked)
        seen, nearest = self._among_frames(english.with_article(thing), with_rivals(thing))
        return _finding(asked, [*tracked, *_not_in(seen, tracked)], nearest)

    def _among_tracks(self, thing: str) -> list[Sighting]:
        """Labels decide what they can, then embeddings, and the model looks at the rest."""
        wanted, phrase = description_of(thing), english.with_article(thing)
        tracks = self._retriever.tracks()
        is_trusted = wanted.is_plain and wanted.noun in _TRUSTED
        if is_trusted and all(KIND_OF.get(t.label or "") in _TRUSTED for t in tracks):
            return [
                Sighting.of(t) for t in tracks if wanted.noun in (t.label, KIND_OF[t.label or ""])
            ]

        sightings, doubtful = [], []
        for track in self._retriever.tracks(phrase):
            kind, score = KIND_OF.get(track.label or ""), track.score or 0.0
            if kind in _TRUSTED and is_trusted:
                sightings += [Sighting.of(track)] if score == 1 else []
            elif kind in _TRUSTED and wanted.noun and not wanted.allows(track.label or ""):
                continue
            elif kind in _TRUSTED and wanted.is_decided_by_rivals and score >= _CLEAR_FIT:
                sightings.append(Sighting.of(track))
            else:
                doubtful.append(track)
        doubtful.sort(key=lambda track: (track.label != wanted.noun, -(track.score or 0)))
        least = 0 if sightings or wanted.is_decided_by_rivals else _LEAST_TRACKS
        if wanted.noun and wanted.noun not in _TRUSTED:  # those with so rare a label are all tried
            least += sum(track.label == wanted.noun for track in doubtful)
        doubtful = [t for n, t in enumerate(doubtful) if n < least or (t.score or 0) >= _NO_FIT]
        for track in doubtful[:_MOST_TRACKS]:
            sightings += self._checked(
                Sighting.of(track), _is_there(phrase), with_rivals(thing), _fit_bonus(track, wanted)
            )
        rest = [Sighting.of(t, False) for t in doubtful[_MOST_TRACKS:] if (t.score or 0) >= GOOD]
        return _in_order([*sightings, *rest])

    def _among_frames(
        self,
        phrase: str,
        captions: Sequence[str] = (),
        within: Sequence[Sighting] = (),
        question: str | None = None,
    ) -> tuple[list[Sighting], list[Hit]]:
        """For what never moves, and for edited video. It also returns what it looked at."""
        hits = self._retriever.hits(phrase, list(dict.fromkeys(s.hit.video for s in within)))
        hits = [hit for hit in hits if not within or any(_overlap(hit, s.hit) for s in within)]
        if len(hits) == 1:  # a short video has one hit, whose best frame may not be the best view
            others = self._retriever.moments(hits[0].video, 2, hits[0].interval)
            spare = [replace(hits[0], time_s=o.time_s, box=None) for o in others]
        else:
            spare = [replace(hit, box=None) for hit in hits[:1] if hit.box]
        seen: list[Sighting] = []
        for number, hit in enumerate([*hits, *spare]):
            if number < len(hits) or not any(each.sure for each in seen):
                bonus = _SEARCH_WEIGHT * (hit.score - GOOD)
                new = self._checked(Sighting(hit), question or _is_there(phrase), captions, bonus)
                seen = (
                    [*_not_in(seen, new), *new]
                    if new and new[0].sure
                    else seen + _not_in(new, seen)
                )
        return seen, hits

    def _acting(self, finding: Finding, action: str) -> Finding:
        subject, actors = replace(finding.subject, action=action), finding.sightings
        if subject.thing in SCENES and action.startswith(("chang", "switch", "cut", "mov")):
            return Finding(
                replace(subject, thing=f"new {subject.thing}", action=None, event="arrival"),
                actors[1:],
            )
        noun = description_of(subject.thing).noun
        followed = [s.track for s in actors if s.track]
        if followed and (test := motion.test_of(action, followed)):
            return replace(
                finding, subject=subject, sightings=[s for s in actors if s.track and test(s.track)]
            )
        if (posture := posture_action(action)) and noun in ("person", None):
            return _finding(subject, self._in_posture(posture, action, finding), [])
        if subject.thing is None:
            seen, nearest = self._among_frames(action, question=f"Is it {action} in this image?")
            return _finding(subject, seen, nearest)

        phrase, seen = f"{english.with_article(subject.thing)} {action}", []
        for actor in self._likeliest(actors, phrase):
            views = views_of(actor.track) if actor.track else []
            view = views[int(self._judge.fits(views, [phrase]).argmax())]
            hit = replace(actor.hit, time_s=view.time_s, box=view.box)
            seen += self._checked(replace(actor, hit=hit), _is_there(phrase))
        is_anyone = finding.among is None and description_of(subject.thing).is_plain
        framed, nearest = self._among_frames(phrase, within=() if is_anyone else actors)
        seen = [s for s in seen if s.sure or not framed]
        seen = [self._narrowed(each, _is_there(phrase)) for each in seen + _not_in(framed, seen)]
        return _finding(subject, seen, nearest)

    def _narrowed(self, sighting: Sighting, question: str) -> Sighting:
        """An action lasts as far to each side of its best view as the key frames show it."""
        hit, track = sighting.hit, sighting.track
        if not sighting.sure:
            return sighting
        frames = self._retriever.moments(hit.video, _MOST_STEPS, hit.interval)

        def lacks_it(frame: Hit) -> bool:
            view = View(
                hit.video, frame.time_s, track.box_at(frame.time_s) if track else None, track
            )
            return self._judge.belief(view, question) < _POSSIBLE

        earlier = [each for each in reversed(frames) if each.time_s < hit.time_s]
        later = [each for each in frames if each.time_s > hit.time_s]
        back, on = (bisect.bisect_left(each, True, key=lacks_it) for each in (earlier, later))
        start_s = [hit, *earlier][back].time_s if back < len(earlier) else hit.start_s
        end_s = later[on].time_s if on < len(later) else hit.end_s
        return replace(sighting, hit=replace(hit, start_s=start_s, end_s=end_s))

    def _in_posture(self, posture: str, action: str, finding: Finding) -> list[Sighting]:
        """Each track is checked on its own views. Where tracks are fragments, whole frames are."""
        retriever, postures = self._retriever, Postures(self._judge)
        phrase = f"a person {'lying on the floor' if posture == 'falling' else action}"
        whole = [s for s in finding.sightings if s.track and retriever.saw_arrive(s.track)]
        parts = [(s, views_of(s.track)) for s in self._likeliest(whole, phrase) if s.track]
        if finding.among is None or not whole:
            hits = retriever.hits(phrase)
            for video in dict.fromkeys(hit.video for hit in hits):
                own = [hit for hit in hits if hit.video == video]
                own = [hit for hit in own if not any(_overlap(hit, s.hit) for s in whole)]
                if own:
                    parts.append(self._whole_frames(own))
        seen = [found for part in parts if (found := postures.find(posture, *part))]
        if posture in ("sitting", "lying") and " the " in action:  # such as "on the bed"
            seen = [each for found in seen for each in self._checked(found, _is_there(phrase))]
        return seen

    def _whole_frames(self, hits: list[Hit]) -> tuple[Sighting, list[View]]:
        video = hits[0].video
        part = self._retriever.window(video)
        times_s = {each.time_s for each in [*hits, *self._retriever.moments(video, _MOMENTS)]}
        views = [View(video, t) for t in sorted({*times_s, max(part.end_s - 0.2, part.start_s)})]
        return Sighting(replace(hits[0], start_s=part.start_s, end_s=part.end_s, box=None)), views

    def _likeliest(self, sightings: list[Sighting], phrase: str) -> list[Sighting]:
        """The tracks among them, or those that fit best if there are too many to look at."""
        tracked = [each for each in sightings if each.track]
        if len(tracked) > _MOST_ACTORS:
            hits = (Sighting.of(track).hit for track in self._retriever.tracks(phrase))
            scores = {(hit.video, hit.box): hit.score for hit in hits}
            tracked.sort(key=lambda each: -scores.get((each.hit.video, each.hit.box), 0))
            self._warnings.append(
                f"Only the likeliest {_MOST_ACTORS} of {len(tracked):,} tracks were checked one by "
                "one. Ask about fewer videos or a shorter time to have them all checked."
            )
        return tracked[:_MOST_ACTORS]

    def _checked(
        self, sighting: Sighting, question: str, captions: Sequence[str] = (), bonus: float = 0.0
    ) -> list[Sighting]:
        """The sighting, as sure as its picture makes it; or nothing."""
        belief = self._judge.belief(sighting.view, question, captions, bonus)
        if belief < _POSSIBLE:
            return []
        return [replace(sighting, sure=sighting.sure and belief >= _SURE)]


def nth_of(finding: Finding, nth: int | None) -> Finding:
    if nth is None or not finding.sure:
        return finding
    # "The second person" is second to come, but "Who left first?" and "the last to leave" are not.
    by_event = nth < 0 or finding.subject.thing is None
    ordered = sorted(finding.sure, key=finding.place) if by_event else finding.sure
    chosen = [ordered[nth - 1 if nth > 0 else nth]] if abs(nth) <= len(ordered) else []
    return Finding(replace(finding.subject, nth=nth), chosen, among=len(ordered))


def _going(finding: Finding, subject: Subject) -> Finding:
    """Only a track has a direction, so anything else is unsure."""
    sightings = [
        each if each.track else replace(each, sure=False)
        for each in finding.sightings
        if not each.track or subject.direction in motion.heading(each.track, subject.event)
    ]
    return Finding(replace(finding.subject, direction=subject.direction), sightings)


def _is_there(phrase: str) -> str:
    return f"Is there {phrase} in this image?"


def _fit_bonus(track: Track, wanted: Description) -> float:
    """The embedding's own log-odds, where it is a fair judge."""
    fit = math.atanh(min(max(2 * (track.score or 0) - 1, -0.9), 0.9))
    if track.label and track.label == wanted.noun and not wanted.is_decided_by_rivals:
        return max(fit / 2, 0)
    return fit if wanted.is_plain or wanted.is_decided_by_rivals else fit / 2


def _finding(subject: Subject, sightings: list[Sighting], nearest: list[Hit]) -> Finding:
    return Finding(subject, _in_order(sightings), [] if sightings else nearest)


def _in_order(sightings: list[Sighting]) -> list[Sighting]:
    return sorted(sightings, key=lambda each: (each.hit.video, each.hit.start_s))


def _not_in(sightings: list[Sighting], others: list[Sighting]) -> list[Sighting]:
    return [s for s in sightings if not any(_overlap(s.hit, other.hit) for other in others)]


def _overlap(hit: Hit, other: Hit) -> bool:
    return hit.video == other.video and hit.interval.gap_s(other.interval) < 0
