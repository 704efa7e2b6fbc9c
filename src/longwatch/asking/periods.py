"""The period and the cameras that a question names, and what a gap in them means for its answer."""

import itertools
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from longwatch.asking.english import counted, listed
from longwatch.asking.plan import Plan
from longwatch.asking.replies.reply import Reply
from longwatch.errors import OptionError
from longwatch.options import FilterKeywords
from longwatch.video.recordings import Recording, RecordingFilter, named_apart
from longwatch.video.recordings.cameras import plain_name
from longwatch.video.recordings.clock import JOIN_S, by_camera, zone_named
from longwatch.video.recordings.spoken import Calendar, period_in


class Periods:
    def __init__(self, recordings: Sequence[Recording], options: FilterKeywords) -> None:
        self._recordings = recordings
        self._timed = named_apart(each for each in recordings if each.start)
        last = max(self._timed, key=lambda each: each.covered.end_s, default=None)
        self._zone = (last and last.start and last.start.tzinfo) or zone_named(None)
        self.given = RecordingFilter.of(options, self._zone)
        self.given.check_cameras(recordings)

    def split(self, question: str) -> tuple[str, RecordingFilter]:
        """The question without the words that name a period, and the period and cameras."""
        question, cameras = self._cameras_in(question)
        named = RecordingFilter(cameras=cameras)
        is_many = len(self._timed) > 1
        # A lone phone video has a date in its metadata, but its "last night" is part of the story.
        if is_many or any(not each.is_timed_by_metadata for each in self._timed):
            ends_s = [edge_s for each in self._timed for edge_s in each.covered]
            ends = (datetime.fromtimestamp(edge(ends_s), self._zone) for edge in (min, max))
            if found := period_in(question, Calendar(datetime.now(self._zone), *ends), is_many):
                named, question = RecordingFilter(*found[0], cameras), found[1] or question
        return question, named

    def limited(self, plan: Plan, named: RecordingFilter) -> Plan:
        """What the question names replaces what a follow-up has kept, within what was given."""
        own = named if named.has_period else plan.filter
        seen = [r.covered.end_s for r in self._timed if self.given.and_also(named).has_camera(r)]
        if len(seen) > 1 and (plan.start_s or 0) < 0 and plan.end_s is None and not own.has_period:
            # "Now" and "the last minute" are those of the recordings, and not of each file.
            end_s = min(max(seen), self.given.period.end_s)
            ends = (datetime.fromtimestamp(end_s + s, self._zone) for s in (plan.start_s or 0, 0))
            own, plan = RecordingFilter(next(ends), next(ends)), replace(plan, start_s=None)
        since, until = (
            t and (t if t.tzinfo else t.replace(tzinfo=self._zone)) for t in (own.since, own.until)
        )
        wanted = self.given.and_also(RecordingFilter(since, until, named.cameras or plan.cameras))
        asked = RecordingFilter(cameras=named.cameras or plan.cameras)
        both = (wanted.has_camera(each) and asked.has_camera(each) for each in self._recordings)
        if asked.cameras and not any(both):
            raise OptionError(
                f"{listed(asked.cameras)} is not among the chosen cameras. See --camera."
            )
        is_narrower = all(wanted.has_camera(r) for r in self._recordings if asked.has_camera(r))
        cameras = asked.cameras if is_narrower else wanted.cameras
        return replace(plan, since=wanted.since, until=wanted.until, cameras=list(cameras))

    def unrecorded(self, plan: Plan) -> Reply | None:
        """The reply if there is no footage at all to look at."""
        wanted = plan.filter
        if extents := [each.extent for each in self._recordings if wanted.window(each)]:
            if not plan.has_part or any(
                plan.window(each.end_s).gap_s(each) < 0 for each in extents
            ):
                return None
            return Reply("Not sure. The footage has no such time.", sure=False, basis="search")
        cause = f"Nothing was recorded {wanted.in_words()}."
        if not self._timed:
            cause = "The footage has no clock time. If its names tell it, give --time-pattern."
        return Reply(f"Not sure. {cause}", sure=False, basis="search")

    def with_gaps(self, reply: Reply, plan: Plan, unreadable: int, warnings: list[str]) -> Reply:
        """ "Nobody came" is never said of an hour that was not recorded."""
        wanted, is_no = plan.filter, reply.found is False and reply.rests_on_absence
        gaps = wanted.gaps(self._recordings)
        if wanted.has_period and (untimed := len(self._recordings) - len(self._timed)):
            gaps.append(f"{counted(untimed, 'video')} with no clock time could not be looked at.")
        if unreadable and reply.rests_on_absence:
            gaps.append(f"{counted(unreadable, 'video')} could not be read.")
        seen = re.sub(r"^(No|None)\. ", "", reply.text or "") if is_no else reply.text or ""
        if gaps and reply.rests_on_absence:
            opening = "Not sure." if is_no else "Not sure. In what was recorded:"
        elif is_no and self._keeps_only_events(wanted):
            opening = "Not in what was recorded."
        else:
            warnings += gaps
            return reply
        text = " ".join([opening, seen, *gaps])
        return replace(reply, text=text, found=None, sure=False, confidence=None)

    def _keeps_only_events(self, wanted: RecordingFilter) -> bool:
        """Such a camera has several files, and none of them goes on from the one before."""
        named = (r for r in self._timed if wanted.has_camera(r) and not r.is_timed_by_metadata)
        return any(
            len(own) > 1
            and all(a.covered.gap_s(b.covered) > JOIN_S for a, b in itertools.pairwise(own))
            for own in by_camera(named)
        )

    def _cameras_in(self, question: str) -> tuple[str, list[str]]:
        """ "On the yard camera" is taken out of the question, and "to the door" stays in it."""
        cameras = {each.camera for each in self._timed}
        # "The door" is every camera of that name, and "the shop door" is one of them.
        endings = Counter(camera.rpartition("/")[2] for camera in cameras)
        shared = {name for name, count in endings.items() if count > 1 and not name.isdecimal()}
        found, rest = [], plain_name(question.replace("/", " "))
        names = sorted(cameras | shared, key=lambda name: (-len(name), name))
        for camera in names if len(cameras) > 1 else ():
            name = re.escape(plain_name(camera.replace("/", " ")))
            if re.search(mention := rf"\b(?:on|at|in|to|by|from) (?:the |my |our )?{name}\b", rest):
                found.append(camera)
                rest = re.sub(mention, "", rest)
                spelt = name.replace(r"\ ", "[-_ /]")
                aside = rf" ?\b(?:on|at|in|by|from) (?:the |my |our )?{spelt} cam(?:era)?\b"
                question = re.sub(aside, "", question, flags=re.I)
        return question, found
