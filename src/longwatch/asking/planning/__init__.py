"""From a question to its plan: by a large model if there is one, and otherwise by the tagger."""

from dataclasses import replace

from longwatch.asking.plan import MOST_SUBJECTS, SPEECH_KINDS, Plan
from longwatch.asking.planning.lettered import stem_and_options
from longwatch.errors import ModelError
from longwatch.llm import Model
from longwatch.text.language import is_english

_LONGEST = 400  # characters; a longer question is a brief for a model, and no simple query
_LEAST_CERTAINTY = 0.2  # above this, doubt about the reading only lowers the confidence
_UNREAD = "The question was not understood well enough to be checked, so the model answered it."


def parse(
    question: str, earlier: Plan | None, model: Model, duration_s: float | None, warnings: list[str]
) -> Plan:
    """A plan that is unsure has no subjects. `earlier` is what a follow-up refers to."""
    stem, options = stem_and_options(question)
    plan = None
    if not stem or len(stem) > _LONGEST:
        plan = Plan(question=question)
    elif model.is_large and not options:
        from longwatch.asking.planning.by_model import plan_by_model

        plan = plan_by_model(model, stem, earlier)
    plan = plan or by_tagger(stem, bool(options), earlier, duration_s, [] if options else warnings)
    return replace(plan, options=options[:MOST_SUBJECTS], lettered=True) if options else plan


def by_tagger(
    stem: str,
    has_options: bool,
    earlier: Plan | None,
    duration_s: float | None,
    warnings: list[str],
) -> Plan:
    from longwatch.asking import english
    from longwatch.asking.finding import EVEN
    from longwatch.asking.planning import tagger
    from longwatch.asking.planning.from_tags import plan_of
    from longwatch.asking.planning.subjects import UnreadError

    typed = stem.lower()
    try:
        tagged = tagger.load_tagger().tag(english.corrected(typed))
        if (
            tagged.kind_probability < EVEN and typed[-1:].isalnum()
        ):  # its "?" may have been left off
            asked = tagger.load_tagger().tag(f"{english.corrected(typed)}?")
            tagged = replace(asked, question=tagged.question) if not asked.spans else tagged
        if tagged.kind in SPEECH_KINDS:  # a topic may be a name, which no dictionary knows
            tagged = replace(tagged, spans=tagger.load_tagger().tag(typed).spans)
    except ModelError as error:  # someone offline with only a language model still gets an answer
        warnings.append(
            f"The question went straight to the model, and nothing was checked. {error}"
        )
        return Plan(question=stem)
    tagged = replace(tagged, question=tagged.question if tagged.question != typed else stem)
    tags = {tag for tag, _ in tagged.spans}
    if has_options and tags & {"first", "last"} and tags <= {"first", "last", "in"}:
        tagged = replace(tagged, kind="order")  # it names no subjects, so the options are those
    warnings += [
        f"The footage has no clock time for {words!r}, so all of it was looked at."
        for tag, words in tagged.spans
        if tag == "clock"
    ]
    is_readable = tagged.kind in SPEECH_KINDS or is_english(typed) or not tagged.spans
    try:
        if tagged.kind_probability >= EVEN and tagged.certainty >= _LEAST_CERTAINTY and is_readable:
            plan = plan_of(tagged, earlier, duration_s)
            if sum(len([*each.descendants()]) for each in plan.subjects) <= MOST_SUBJECTS:
                return replace(plan, certainty=round(tagged.certainty, 3))
    except UnreadError:
        pass
    if tagged.kind_probability >= EVEN and tagged.kind in ("identity", "request"):
        return Plan(kind=tagged.kind, question=stem)  # type: ignore[arg-type]
    warnings.append(_UNREAD)
    is_yes_or_no = tagged.kind == "exists" and tagged.kind_probability >= EVEN
    return Plan(
        kind="exists" if is_yes_or_no else "open", question=stem, certainty=_LEAST_CERTAINTY
    )
