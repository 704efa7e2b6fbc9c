"""A large model writes the plan itself, as JSON."""

import json
from dataclasses import replace

from pydantic import ValidationError

from longwatch.asking.plan import Plan, invalid_plan, plan_adapter
from longwatch.common.results import as_json
from longwatch.errors import OptionError
from longwatch.llm import Footage, Model
from longwatch.llm.interface import ContextFullError, NoAnswerError

_PLAN_TOKENS = 500

PLAN_FORMAT = """A plan is one JSON object, in English. Every word that matters goes into it.
"kind" is one of:
  exists (yes or no), count, when, duration, direction, colour, choice (between "options"),
  order (which of the subjects is the "pick": first, last, longest or shortest),
  who (describe the one that fits), said (quote speech on a topic), mentions (is it spoken of),
  account (what happens), describe (at length), identity (what pictures cannot tell: names,
  motives, prices), request (to save, send or delete something), open (anything else).
"subjects" lists what it asks about. Each may have:
  "thing": singular, no article: "woman in a red coat"; "person" for anyone; a topic of speech
  "name": who the user takes it for: "my mother"
  "action": what one picture shows it doing: "getting into a taxi"
  "becomes": a change of state: {"before": ["standing", "sitting"], "after": "lying on the floor"}
  "event": arrival, departure, passing, stop or rest; or left or taken, of an "object"
  "place": "to the door"; "direction": left, right, up, down, towards or away
  "longer_than_s", "shorter_than_s": how long it lasts; "again": true if it asks for the same one
  "nth": 1 is the first and -1 the last; "stay": longest or shortest
  "relation" (before, after or during) with "other", which is a subject too
  "among": an earlier plan, if it is one of those that answered that plan
Only if the question gives them: "start_s" and "end_s" (seconds; negative from the end), "least"
  and "most" (a number to confirm), "together" (true for at the same time), "either" (true if one
  subject will do), "negative" (true if it denies its subjects: "So nobody fell?").
A question about what is not there, or those who do not do something, is open and has no subjects.
"When did the second car leave?" is
{"kind": "when", "subjects": [{"thing": "car", "nth": 2, "event": "departure"}]}
"""
_INSTRUCTIONS = f"""Turn a question about a video into a plan. {PLAN_FORMAT}\
The question follows. A pronoun in it refers to the earlier plan.
"""


def plan_by_model(model: Model, question: str, earlier: Plan | None) -> Plan | None:
    """None if the reply is no valid plan."""
    given = json.dumps({"earlier plan": as_json(earlier), "question": question}, ensure_ascii=False)
    session, prompt = model.watch(Footage([], 0.0)), _INSTRUCTIONS + given
    if not session.fits([], prompt, _PLAN_TOKENS):
        return None
    try:
        reply = "".join(session.reply([], prompt, _PLAN_TOKENS))
        return read_plan(reply[reply.find("{") : reply.rfind("}") + 1], question)
    except (OptionError, NoAnswerError, ContextFullError):
        return None


def read_plan(text: str, question: str) -> Plan:
    """A key that it does not know is refused, since a plan without it would be another question."""
    try:
        plan = plan_adapter().validate_json(text, extra="forbid")
    except ValidationError as error:
        raise invalid_plan(error) from error
    (plan := replace(plan, question=question or plan.question, lettered=False)).check()
    return plan
