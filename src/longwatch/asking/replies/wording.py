"""The phrases that replies share."""

from collections.abc import Sequence
from dataclasses import replace

from longwatch.asking import english
from longwatch.asking.finding import Finding, Sighting
from longwatch.asking.plan import VERBS, Plan, Subject
from longwatch.asking.replies.reply import Context
from longwatch.common.text import sentence
from longwatch.common.times import format_clock, format_time
from longwatch.library import Hit

MOST_LISTED = 8
WAYS = {"towards": "towards the camera", "away": "away from the camera"}

_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth")


def phrase(subject: Subject) -> str:
    """ "red car going left" """
    verb = subject.action or (subject.becomes and subject.becomes.after) or VERBS.get(subject.event)
    way = subject.direction and WAYS.get(subject.direction, subject.direction)
    words = [subject.thing or "thing", verb or (way and "going"), way]
    words += [subject.object and english.with_article(subject.object), subject.place]
    words += [subject.zone and f"in the zone {subject.zone!r}", "again" * subject.again]
    words += [f"for over {length(subject.longer_than_s)}"] if subject.longer_than_s else []
    words += [f"for under {length(subject.shorter_than_s)}"] if subject.shorter_than_s else []
    words += [f"{subject.relation} {the(subject.other)}"] if subject.other else []
    return " ".join(filter(None, words))


def a(subject: Subject) -> str:
    """ "a red car", "the second person" or "something red" """
    if subject.nth or subject.stay or (subject.among and subject.thing):
        return the(subject)
    if not subject.thing:
        return f"some{phrase(subject)}"
    return english.with_article(subject.thing) + phrase(subject).removeprefix(subject.thing)


def the(subject: Subject) -> str:
    which = ordinal(subject.nth) if subject.nth else subject.stay and f"{subject.stay}-staying"
    return " ".join(filter(None, ["the", which, phrase(subject)]))


def is_there(subject: Subject) -> str:
    plain = replace(subject, nth=None, stay=None, among=None, relation=None, other=None)
    return f"Is there {a(plain)} in the video?"


def yes_or_no(plan: Plan, is_so: bool) -> str:
    """After "Is there no dog?", either word could be taken both ways, so the fact stands alone."""
    return "" if plan.negative else "Yes. " if is_so else "No. "


def unidentified(findings: Sequence[Finding]) -> str | None:
    """In "Did Dad fall?" the name only points at someone. In "Did Dad come?" it is the question."""
    for subject in (each.subject for each in findings):
        if subject.name and not (subject.becomes or subject.among):
            return f"A picture cannot tell whether that is {subject.name!r}."
    return None


def understood(plan: Plan) -> str:
    """The plan in one plain line, so that a user can see a misreading."""

    def told(subject: Subject) -> str:
        if plan.is_of_speech:
            return repr(subject.thing)
        name = subject.name and f" (taken for {subject.name!r})"
        among = subject.among and f" (from before: {understood(subject.among)})"
        return a(subject) + (name or "") + (among or "")

    def time(time_s: float) -> str:
        return f"{length(-time_s)} before the end" if time_s < 0 else format_time(time_s)

    subjects = [*map(told, plan.subjects)]
    parts = [
        english.listed(subjects, "or" if plan.either else "and") or "the footage as a whole",
        plan.pick,
        plan.least is not None and f"at least {plan.least}",
        plan.most is not None and f"at most {plan.most}",
        plan.together and "at once",
        plan.distinct and "each counted once",
        plan.options and english.listed([*map(repr, plan.options)], "or"),
        plan.start_s is not None and f"from {time(plan.start_s)}",
        plan.end_s is not None and f"until {time(plan.end_s)}",
        plan.filter.in_words(),
        plan.cameras and f"on {english.listed(plan.cameras)}",
    ]
    return " ".join(f"{plan.kind}: {', '.join(map(str, filter(None, parts)))}".split())


def ordinal(nth: int) -> str:
    if nth < 0:
        return "last" if nth == -1 else f"{ordinal(-nth)} from last"
    ending = {1: "st", 2: "nd", 3: "rd"}.get(0 if nth % 100 in (11, 12, 13) else nth % 10, "th")
    return _ORDINALS[nth - 1] if nth <= len(_ORDINALS) else f"{nth}{ending}"


def length(seconds: float) -> str:
    if seconds < 119.5:
        number = f"{round(seconds, 1 if seconds < 10 else 0):g}"
        return "1 second" if number == "1" else f"{number} seconds"
    minutes, rest = divmod(round(seconds), 60)
    parts = zip((*divmod(minutes, 60), rest), ("hour", "minute", "second"), strict=True)
    return " ".join(english.counted(number, unit) for number, unit in parts if number)


def at(context: Context, hit: Hit, time_s: float) -> str:
    """Among several recordings a moment goes by the clock, and in one video by both."""
    recording, name = context.retriever.entries[hit.video].recording, context.name_of(hit.video)
    if not (clock := recording.time_at(time_s)):
        return format_time(time_s) + (f" in {name}" if name else "")
    if name:
        return f"{format_clock(clock)} ({recording.camera})"
    return f"{format_time(max(time_s, 0))} ({clock:%H:%M:%S})"


def since(context: Context, hit: Hit) -> str:
    """When it starts, for a phrase that goes on to say where it ends."""
    clock = context.retriever.entries[hit.video].recording.time_at(hit.start_s)
    return (
        format_clock(clock)
        if clock and context.name_of(hit.video)
        else format_time(max(hit.start_s, 0))
    )


def span(context: Context, hit: Hit) -> str:
    return f"from {since(context, hit)} to {at(context, hit, hit.end_s)}"


def some_of(items: Sequence[str]) -> str:
    more = len(items) - MOST_LISTED
    return english.listed([*items[:MOST_LISTED], f"{more:,} more"] if more > 1 else items)


def moments(context: Context, sightings: Sequence[Sighting]) -> str:
    return some_of([*dict.fromkeys(at(context, each.hit, each.moment_s) for each in sightings)])


def seen(context: Context, finding: Finding) -> str:
    subject, sightings = finding.subject, finding.best
    who = a(subject) if subject.thing or not subject.action or subject.event else "that"
    if len(sightings) == 1 and finding.ground not in ("action", "change"):
        return sentence(f"{who} is seen {span(context, sightings[0].hit)}")
    name = f", if that is {subject.name!r}" if subject.name else ""
    return sentence(f"{who} is seen at {moments(context, sightings)}{name}")
