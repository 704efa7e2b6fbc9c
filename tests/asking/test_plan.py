import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from longwatch import ModelError, OptionError, as_json
from longwatch.asking import english
from longwatch.asking.plan import Plan, Subject
from longwatch.asking.planning import parse
from longwatch.asking.planning.by_model import read_plan
from longwatch.asking.replies.wording import understood
from longwatch.llm import load_model
from tests.asking.scripted import ColourModel
from tests.support import ROOT


def plan(question, earlier=None, model=None, warnings=None):
    return parse(question, earlier, model or ColourModel(), 100.0, warnings or [])


@pytest.mark.weights
@pytest.mark.parametrize(
    ("question", "line"),
    [
        ("How many people came in?", "count: a person coming"),
        ("how meny lorrys drove by", "count: a lorry passing"),
        ("When does the dog arrive?", "when: a dog coming"),
        ("How long did the secnod visitor stay?", "duration: the second person"),
        ("Did anyone get into a taxi?", "exists: a person getting into a taxi"),
        ("Who comes to the door?", "who: a person coming to the door"),
        ("Did my mother come?", "exists: a person coming (taken for 'my mother')"),
        ("Were there more than twenty five cars?", "exists: a car, at least 26"),
        ("Is there a bus in the 1st half?", "exists: a bus, until 0:50.0"),
        ("which way did the yelow car go", "direction: a yellow car"),
        ("What is his name?", "identity: the footage as a whole"),
        ("What does she say about Schrodinger?", "said: 'schrodinger'"),
        ("Save that as a clip", "request: the footage as a whole"),
        ("What happens?", "account: the footage as a whole"),
    ],
)
def test_the_real_tagger(question, line):
    assert understood(plan(question)) == line


@pytest.mark.weights
def test_the_same_word_may_be_a_fall_or_not():
    assert plan("Did the old man pass out?").subjects[0].becomes
    assert not plan("Was anyone passing out leaflets?").subjects[0].becomes


@pytest.mark.weights
@pytest.mark.parametrize(
    "question", ["How many people did not leave?", "When is there no car?", "Who didn't leave?"]
)
def test_a_question_about_the_rest_is_not_planned_as_its_opposite(question):
    assert plan(question).subjects == []


@pytest.mark.weights
@pytest.mark.parametrize(
    ("question", "line", "negative"),
    [
        ("Is there no person?", "exists: a person", True),
        ("Did nobody fall?", "exists: a person falling", True),
        ("Did the car never stop?", "exists: a car stopping", True),
        ("Isn't there a car?", "exists: a car", False),
        ("A man fell, didn't he?", "exists: a man falling", False),
    ],
)
def test_a_denial_is_planned_as_what_it_denies(question, line, negative):
    made = plan(question)
    assert (understood(made), made.negative) == (line, negative)


@pytest.mark.weights
def test_lettered_options_are_kept_apart_from_the_stem():
    made = plan(
        "Question: Which appears first?\nChoices:\nA. a cat\nB. a dog.\nAnswer with the letter."
    )
    assert (made.pick, made.options, made.lettered) == ("first", ["a cat", "a dog"], True)


@pytest.mark.weights
@given(st.text(max_size=500).filter(str.strip))
def test_any_text_has_a_plan_in_json(question):
    json.dumps(as_json(plan(question)))


def test_every_example_gives_a_plan_that_can_be_run_and_read_back():
    earlier = plan("exists | did the [nth second] [thing lady] [sits sit down]?")
    files = sorted((ROOT / "recipes/planner/questions").glob("*.txt"))
    for line in [line for file in files for line in file.read_text("utf-8").splitlines()][::7]:
        (made := plan(line, earlier)).check()
        assert understood(made) and "\n" not in understood(made)
        assert read_plan(json.dumps(as_json(made)), "") == replace(made, lettered=False)


@pytest.mark.parametrize(
    ("text", "window"),
    [
        ("[until in the first minute]", (None, 60)),
        ("[final in the last twenty five seconds]", (-25, None)),
        ("[from between 2] and [until 3 minutes]", (120, 180)),
        ("[from after the 3 minute mark]", (180, None)),
        ("[at at 1 minute 30 seconds]", (89.5, 90.5)),
        ("[at at 1:02:03]", (3722.5, 3723.5)),
        ("[at two and a half minutes in]", (149.5, 150.5)),
        ("[at a minute and a half in]", (89.5, 90.5)),
        ("[at at the ten second mark]", (9.5, 10.5)),
        ("[at around 1m20]", (79.5, 80.5)),
        ("[late the second half]", (50, None)),
        ("[end at the very end]", (-1, None)),
    ],
)
def test_windows(text, window):
    made = plan(f"count | [thing cars] {text}")
    assert (made.start_s, made.end_s) == window


@pytest.mark.parametrize("text", ["[at in four years]", "[from after 10 pm]", "[nth umpteenth]"])
def test_words_that_cannot_be_read_send_the_question_to_the_model(text):
    warnings = ["earlier"]
    made = plan(f"count | [thing cars] {text}", warnings=warnings)
    assert (made.kind, made.subjects) == ("open", []) and "not understood" in warnings[1]


def test_a_time_of_day_is_not_taken_for_one_in_the_video():
    warnings = ["earlier"]
    made = plan("count | how many [anyone people] came [clock after 10 pm]", warnings=warnings)
    assert not made.has_window and "no clock time for 'after 10 pm'" in warnings[1]


def test_a_long_conversation_keeps_a_small_plan():
    made = first = plan("when | the [nth second] [thing lady]")
    for _ in range(30):
        made = plan("exists | did [he she] [does wave]?", made)
    assert first.subjects[0] in (every := [*made.subjects[0].descendants()]) and len(every) < 9


def test_spelling_is_mended_only_where_it_is_safe():
    assert english.corrected("the yelow hoodie and pram") == "the yellow hoodie and pram"
    assert english.corrected("when the belt wasnt running") == "when the belt wasn't running"
    assert english.corrected("hay algun perro fuera") == "hay algun perro fuera"


def test_a_large_model_writes_the_plan_and_a_bad_one_goes_to_the_tagger(server):
    model = load_model("large", base_url=server.url)
    written = {"kind": "count", "subjects": [{"thing": "red lorry", "direction": "left"}]}
    server.script = [{"text": f"```json\n{json.dumps(written)}\n```"}, {"text": '{"kind": "x"}'}]
    subjects = [Subject(thing="red lorry", direction="left")]
    assert plan("Tally.", model=model) == Plan(kind="count", subjects=subjects, question="Tally.")
    assert plan("account | what happens?", model=model).kind == "account"


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ({"kind": "count", "subjects": [{"thing": "car", "colour": "red"}]}, "subjects.0.colour"),
        ({"kind": "count", "subjects": [{"thing": "car", "nth": 0}]}, "counts from 1"),
        ({"kind": "count", "subjects": [{"thing": "car"}] * 25}, "at most 24"),
        ({"kind": "open"}, "needs its `question`"),
    ],
)
def test_a_written_plan_that_cannot_be_run_is_refused(written, message):
    with pytest.raises(OptionError, match=message):
        read_plan(json.dumps(written), "")


def test_without_the_tagger_a_question_is_open_and_says_so(monkeypatch):
    def missing():
        raise ModelError("No network.")

    monkeypatch.setattr("longwatch.asking.planning.tagger.load_tagger", missing)
    warnings = ["earlier"]
    assert plan("How many?", warnings=warnings) == Plan(question="How many?")
    assert "nothing was checked. No network." in warnings[1]
