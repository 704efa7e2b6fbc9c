"""Answers that are computed from verified tracks and hits."""
# ruff: noqa: E501, for a question and its answer on one line

import json
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

import longwatch
from longwatch import Conversation, Library, OptionError, Plan, Subject, as_json
from longwatch.asking.calibration import Calibration
from longwatch.asking.conversation_cache import ConversationCache
from longwatch.asking.finding import Sighting, covered_s, most_at_once
from longwatch.library import Hit
from longwatch.llm import load_model
from longwatch.models import LANGUAGE_MODEL
from tests.asking.scripted import ColourModel, ColourSession
from tests.support import srt
from tests.tracking.stage import Figure, filmed

RED = Figure("red", (3, -10, 90), (9, 330, 90))
BLUE = Figure("blue", (12, 330, 60), (15, 160, 60), (20, 160, 60), (23, -10, 60))
GREEN = Figure("green", (18, -10, 140), (22, 330, 140))


@pytest.fixture(scope="module")
def hall(tmp_path_factory):
    return filmed(tmp_path_factory.mktemp("videos") / "hall.mp4", 26, RED, BLUE, GREEN)


@pytest.fixture(scope="module")
def shared_cache(tmp_path_factory):
    return str(tmp_path_factory.mktemp("cache"))


@pytest.fixture
def chat(hall, colours, shared_cache, monkeypatch):
    monkeypatch.setenv("LONGWATCH_CACHE", shared_cache)
    return Conversation(hall, model=ColourModel(), eager=False)


@pytest.mark.parametrize(
    ("question", "beginning"),
    [
        ("count | how many [anyone people] [in came in]?", "3 people, at 0:03"),
        ("count | how many [anyone people] [left went left]?", "1 person going left, at 0:12"),
        ("count | how many [anyone people] [until in the first 10 seconds]?", "1 person,"),
        ("count | how many [anyone people] [early in the 1st half]?", "2 people,"),
        ("count | most [anyone people] [together at once]?", "2 people at once, at most, as at 0:18"),
        ("count | how many [distinct different] [anyone people]?", "3 people"),
        ("count | [anyone people] [start in the first frame]?", "None."),
        ("exists | were there [over more than three] [anyone people]?", "No. 3 people"),
        ("exists | were there [least twenty five] [anyone people]?", "No. 3 people"),
        ("exists | [several a group of] [anyone people] [until by 0:10]?", "No. 1 person"),
        ("exists | any [thing person in green]?", "Yes. A person in green is seen from 0:18"),
        ("exists | did [anyone anyone] [stops stop]?", "Yes. A person stopping is seen from 0:1"),
        ("exists | is the hall [nobody empty] [start at the start]?", "Yes."),
        ("exists | is the hall [nobody empty] [at at 0:05]?", "No. 1 person"),
        ("exists | is the [first first] [anyone person] there [at at 0:16]?", "No. No person was seen then."),
        ("exists | is there [no no] [thing person in green]?", "A person in green is seen from 0:18"),
        ("exists | is there [no no] [thing dog]?", "No dog was seen."),
        ("exists | so [no_one nobody] [stops stopped]?", "A person stopping is seen from 0:1"),
        ("exists | there were [no never] [least four] [anyone people]?", "3 people"),
        ("exists | a [thing dog] [or or] a [thing person in red]?", "Yes. A person in red"),
        ("exists | a [thing dog] and a [thing person in red]?", "No. No dog"),
        ("exists | is [thing person in red] [after after] [thing person in blue]?", "No. No person in red after"),
        ("exists | is [thing person in green] there [during with] [thing person in blue]?", "Yes."),
        ("when | when did the [last last] [anyone person] [out leave]?", "The last person leaves at 0:2"),
        ("when | which [anyone person] [out leaves] [nth second]?", "The second person leaves at 0:21"),
        ("duration | how long did the [nth second] [anyone visitor] stay?", "The second person is seen for 11 s"),
        ("duration | between the [first first] and [nth second] [anyone person]?", "3.2 seconds (from 0:08.9"),
        ("duration | the [longest longest] [anyone visitor]?", "The longest-staying person is seen for 11 s"),
        ("duration | how long is the [footage video]?", "The video lasts 26 seconds."),
        ("direction | which way did the [thing person in red] go?", "The person in red goes right."),
        ("colour | what colour is the [last last] [anyone person]?", "Green."),
        ("who | who stayed [longest longest]?", "A person in blue, from 0:12"),
        ("who | who came [after after] the [thing person in blue]?", "A person in green, from 0:18"),
        ("order | [thing person in green] or [thing person in red] [first first]?", "The person in red, at 0:03"),
        ("exists | did [anyone anyone] [in come] [from after 0:19]?", "No. No person coming was seen then."),
        ("count | how many [anyone people] [out left] [until by 0:13]?", "1 person, at 0:08"),
        ("count | how many [anyone people] and [thing buses]?", "3 people, at 0:03.1, 0:12.1 and 0:18.1. No bus was seen."),
        ("exists | [anyone anyone] [from after 15:00]?", "Not sure. The footage has no such time."),
        ("exists | a [thing person in green] and a [thing person in blue] [together at once]?", "Yes."),
        ("exists | a [thing person in red] and a [thing person in blue] [together at once]?", "No."),
        ("exists | did a [thing person in red] and [known mum] [in come]?", "Not sure. A picture cannot"),
        ("request | save that as a clip", "Not done."),
    ],
)  # fmt: skip
def test_computed_answers(chat, question, beginning):
    assert chat.ask(question).answer.startswith(beginning)


def test_a_count_carries_its_evidence_and_needs_no_look(chat):
    answer = chat.ask("count | how many [anyone people]?")
    assert (answer.found, answer.sure, answer.basis) == (True, True, "tracks")
    assert [(f.time_s, f.box) for f in answer.evidence] == [
        (t.best_s, t.box) for t in sorted(answer.tracks, key=lambda t: t.best_s)
    ]
    assert len(answer.tracks) == 3 and answer.visual_tokens == 0 and not chat.model.sessions
    assert as_json(answer)["plan"]["subjects"][0]["thing"] == "person"


@pytest.mark.parametrize(
    ("question", "text"),
    [
        ("when | when does the [thing dog] [in arrive]?", "No dog was seen."),
        ("exists | is there a [thing person in yellow]?", "No. No person in yellow was seen."),
        ("count | how many [thing trucks]?", "None. No truck was seen."),
        ("open | what is the [thing cat] eating?", "No cat was seen."),
        ("duration | the [nth fifth] [anyone person]?", "No fifth person was seen."),
        ("exists | did [anyone anyone] [falls fall]?", "No. No person falling was seen."),
        ("exists | [anyone anyone] [at at 0:10]?", "No. No person was seen then."),
    ],
)
def test_what_is_absent_is_not_invented(chat, question, text):
    answer = chat.ask(question)
    assert (answer.answer, answer.found, answer.tracks) == (text, False, [])


def test_weak_evidence_is_not_sure_and_says_where_to_look(chat, monkeypatch):
    monkeypatch.setattr("longwatch.asking.looking.Looking.log_odds", lambda *_: 0.4)
    answer = chat.ask("when | when is the [thing parcel] there?")
    assert answer.answer.startswith("Not sure. Best guess: A parcel is seen")
    assert answer.evidence and (answer.found, answer.sure, answer.confidence) == (
        None,
        False,
        0.599,
    )


def test_a_name_and_a_guess_are_not_sure(chat):
    assert not chat.ask("identity | who is the speaker?").sure
    answer = chat.ask("exists | did [known my mother] [in come]?")
    assert not answer.sure and "cannot tell whether that is 'my mother'" in answer.answer
    chat.model.certainty = 0.1
    answer = chat.ask("open | what is the [first first] [anyone person] holding?")
    assert (answer.answer, answer.basis) == ("Not sure. Best guess: Red.", "model")
    assert [frame.time_s for frame in answer.evidence] == [answer.tracks[0].best_s]


@pytest.mark.parametrize("claim", ["[does get into a taxi]", "[in come] [where to the door]"])
def test_a_path_never_confirms_an_object(chat, claim):
    answer = chat.ask(f"exists | did [anyone anyone] {claim}?")
    assert answer.found is False and claim.split()[-1][:-1] in answer.understood


@pytest.mark.parametrize(
    ("limit", "question", "guess"),
    [
        ("actions._MOST_ACTORS", "exists | did [anyone anyone] [falls fall]?", "No."),
        ("things._MOST_TRACKS", "exists | is there a [thing person in a hat]?", "No."),
        ("actions._MOST_ACTORS", "count | how many [anyone people] are [does blue]?", "1 to 3"),
    ],
)
def test_a_limit_gives_no_sure_no_and_no_false_total(chat, monkeypatch, limit, question, guess):
    monkeypatch.setattr(f"longwatch.asking.operators.{limit}", 1)
    answer = chat.ask(question)
    assert answer.answer.rpartition("guess: ")[2].startswith(guess)
    assert guess != "No." or (not answer.sure and "could not be checked" in answer.answer)


def test_a_witness_who_disagrees_makes_an_answer_unsure(chat, monkeypatch):
    weights = {"picture": {"evidence": 1}, "exists": {"evidence": 1, "witness": 1}}
    monkeypatch.setattr("longwatch.asking.calibration.fitted", lambda: Calibration(0.8, weights))
    plan = Plan(kind="exists", subjects=[Subject(thing="green box")], question="Is there a fox?")
    answer = chat.ask(plan)
    assert not answer.sure and answer.confidence == pytest.approx(0.5, abs=0.01)
    assert max(len(each.footage.pictures) for each in chat.model.sessions) > 1


def test_the_models_words_never_pose_as_a_quotation(chat, monkeypatch):
    monkeypatch.setattr(ColourSession, "reply", lambda *_: iter(['0:19.0  "It only works here."']))
    assert chat.ask("What are the downsides?").answer == "It only works here."


FOLLOW_UPS = [
    ("who | who stayed [longest longest]?", "when | when did [he she] [out leave]?", "The person leaves at 0:22"),
    ("exists | a [thing dog]?", "who | who stayed [longest longest]?", "A person in blue"),
    ("when | when did the [nth second] [anyone person] [in come]?", "colour | what colour was [it that]?", "Blue."),
    ("exists | did the [first first] [anyone person] [falls fall]?", "direction | which way did [he he] go?", "The person goes right."),
    ("exists | did [anyone anyone] [stops stop]?", "duration | for how long?", "The person stopping is seen for 5"),
    ("count | how many [anyone people] [left go left]?", "same | and [right to the right]?", "2 people going right"),
    ("order | [thing person in green] or [thing person in blue] [first first]?", "duration | how long did [he he] stay?", "The person is seen for 11"),
]  # fmt: skip


@pytest.mark.parametrize(("first", "second", "beginning"), FOLLOW_UPS)
def test_a_follow_up_keeps_its_sightings_even_after_a_restart(chat, hall, first, second, beginning):
    chat.ask(first)
    restarted = ConversationCache({"model": ColourModel()}).ask(hall, second, history=chat.history)
    assert chat.ask(second).answer == restarted.answer and restarted.answer.startswith(beginning)


def test_a_follow_up_forgets_a_history_that_is_cleared(chat):
    chat.ask(FOLLOW_UPS[0][0])
    chat.history.clear()
    assert len(chat.ask(FOLLOW_UPS[0][1]).tracks) == 3


def test_a_plan_is_answered_as_it_is_written(chat):
    blue = Subject(thing="person in blue")
    plan = Plan(kind="count", subjects=[Subject(thing="person", relation="before", other=blue)])
    answer = chat.ask(plan)
    assert answer.answer.startswith("1 person before the person in blue, at 0:03")
    assert answer.understood == "count: a person before the person in blue"
    with pytest.raises(OptionError, match="both `relation` and `other`"):
        chat.ask(Plan(kind="count", subjects=[Subject(thing="person", relation="before")]))
    with pytest.raises(OptionError, match=r"subjects\.0\.event"):
        chat.ask(Plan(kind="exists", subjects=[Subject(thing="person", event="leave")]))


def test_an_account_has_a_line_for_each_track(chat):
    opening, *lines = chat.ask("account | what happens?").answer.splitlines()
    assert opening == "3 people were seen."
    assert [(line[:4], line.split("  ")[1]) for line in lines] == [
        ("0:03", "A person in red goes right."),
        ("0:12", "A person in blue goes left."),
        ("0:18", "A person in green goes right."),
    ]


def test_a_fall_is_found_in_a_tracks_last_views(colours, tmp_path):
    walking = Figure("red", (3, -10, 100), (7, 160, 100))
    lying = Figure("red", (7.05, 160, 114), (14, 160, 114), size=(46, 18))
    video = filmed(tmp_path / "fall.mp4", 14, walking, lying)
    chat = Conversation(video, model=ColourModel(), eager=False)
    answer = chat.ask("exists | did [known mum] [falls have a fall]?")
    assert answer.answer.startswith("Yes.") and 6 <= answer.hits[0].start_s <= 7.6
    assert chat.ask("exists | did [he she] [rises get up again]?").found is False
    assert "Someone falls." in chat.ask("account | what happened?").answer


def test_someone_who_lies_there_from_the_start_has_not_fallen(colours, tmp_path):
    video = filmed(
        tmp_path / "a.mp4", 6, Figure("red", (0, 160, 114), (6, 160, 114), size=(46, 18))
    )
    chat = Conversation(video, model=ColourModel(), eager=False)
    assert chat.ask("exists | did [anyone anyone] [falls fall]?").found is False
    assert chat.ask("exists | is [anyone anyone] [lies lying down]?").found


def test_speech_is_quoted_with_its_time(colours, tmp_path):
    video = filmed(tmp_path / "talk.mp4", 2)
    chat = Conversation(video, model=ColourModel(), eager=False, transcribe=False)
    assert chat.ask("said | what is said?").answer == "Not sure. No speech was found."
    srt(tmp_path / "talk.srt", (0, 1, "Now, the medic."), (1, 2, "It is on Friday."))
    chat = Conversation(video, model=ColourModel(), eager=False)
    answer = chat.ask("said | what about [topic the physician]?")
    assert answer.answer == 'Friday.\n0:00.0  "Now, the medic."\n0:01.0  "It is on Friday."'
    assert answer.basis == "speech" and not chat.model.sessions
    assert chat.ask("mentions | is [topic monday] mentioned?").found is False


def test_a_library_without_tracks_gives_no_sure_count(hall, colours):
    library = Library(None)
    library.index(hall, tracks=False)
    answer = longwatch.ask(library, "count | how many [anyone people]?", model=ColourModel())
    assert not answer.sure and "indexed without tracks" in answer.answer
    for event in ("departure", "taken"):
        plan = Plan(kind="exists", subjects=[Subject(thing="person", event=event)])
        assert not longwatch.ask(library, plan, model=ColourModel()).sure


def test_a_model_with_tools_looks_for_itself(hall, colours, server, tmp_path):
    calls = [("track", {"what": "a person in blue"}), ("search", {"query": "green"})]
    calls += [("look", {"times_s": [5, 16]}), ("transcript", {}), ("look", {"times_s": [99]})]
    calls += [("look", {"frames": 1}), ("delete", {})]
    server.script = [{"text": '{"kind": "open"}'}, {"calls": calls}, {"text": "He waits."}]
    model, cues = load_model("large", base_url=server.url), [longwatch.Cue(1, 2, "Hello.")]
    answer = longwatch.ask(hall, "Why so slow?", model=model, subtitles=cues)
    assert (answer.answer, answer.basis) == ("He waits.", "model")
    request = server.requests[-1][2]
    assert [t["function"]["name"] for t in request["tools"]] == [name for name, _ in calls[:4]]
    *results, frames = (message["content"] for message in request["messages"][2:])
    assert [row["direction"] for row in json.loads(results[0])["rows"]] == ["left"]
    assert 18 <= json.loads(results[1])["rows"][0]["time_s"] <= 22 and "Hello." in results[3]
    assert (
        "from 0 to 26 seconds" in results[4] and "times_s" in results[5] and "no tool" in results[6]
    )
    assert [part["text"] for part in frames[::2]] == ["Frame at 0:05.0:", "Frame at 0:16.0:"]
    assert {5, 16} <= {hit.time_s for hit in answer.hits}


def test_tools_end_and_a_server_may_refuse_them(hall, colours, server):
    model, plan = load_model("large", base_url=server.url), {"text": '{"kind": "open"}'}
    server.script = [plan, *[{"calls": [("delete", {})]}] * 7, {"text": "Done."}]
    assert longwatch.ask(hall, "Why?", model=model).answer == "Done."
    assert server.requests[-1][2]["tool_choice"] == "none"
    server.script = [plan, {"status": 400, "message": "Unsupported."}, {"text": "Plainly."}]
    assert longwatch.ask(hall, "Why?", model=model).answer == "Plainly."
    assert "tools" not in server.requests[-1][2]


@given(st.lists(st.tuples(st.sampled_from("ab"), st.integers(0, 30), st.integers(1, 9))))
def test_time_in_view_counts_each_second_once(stays):
    sightings = [Sighting(Hit(v, at, at, at + n, 1, "picture")) for v, at, n in stays]
    seconds = Counter((v, at + s) for v, at, n in stays for s in range(n))
    assert covered_s(sightings) == len(seconds)
    assert len(most_at_once(sightings)) == max(seconds.values(), default=0)


def test_another_process_does_not_check_a_picture_again(hall, colours):
    def asked(cache_key):
        model = ColourModel()
        model.name, model.cache_key = LANGUAGE_MODEL, cache_key
        answer = Conversation(hall, model=model, eager=False).ask("exists | a [thing red box]?")
        return len(model.sessions), answer.answer, answer.visual_tokens

    looks, *answer = asked(("one",))
    assert looks
    assert asked(("one",)) == (0, *answer)
    assert asked(("other",)) == asked(()) == asked(()) == (looks, *answer)
