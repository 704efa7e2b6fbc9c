"""`ask` on what is found by search: choosing frames, speech, options, and several videos."""

from pathlib import Path
from types import SimpleNamespace

import pytest

import longwatch
from longwatch import Conversation, Library, ModelError
from longwatch.asking.plan import Plan
from longwatch.asking.replies.letters import matching_moments
from longwatch.library import Hit
from longwatch.library.embedding import EmbeddingModel
from tests.asking.scripted import ColourModel
from tests.llm.tiny import FAMILIES
from tests.support import showing, srt
from tests.tracking.stage import Figure, filmed


@pytest.fixture
def model(colours):
    return ColourModel()


@pytest.fixture
def told(model):
    return lambda: "\n".join(model.sessions[-1].prompts)


@pytest.fixture(scope="module")
def crowded(tmp_path_factory):
    events = [("white", 4 + 6 * n, 5 + 6 * n, (10 + 25 * n, 100)) for n in range(11)]
    events[3], events[6] = ("red", 22, 23, (40, 20)), ("blue", 40, 43, (200, 20))
    return showing(tmp_path_factory.mktemp("videos") / "crowded.mp4", *events, seconds=72)


def sees(answer, start_s, end_s):
    return any(start_s <= frame.time_s < end_s for frame in answer.evidence)


def test_over_budget_the_question_chooses_the_frames(crowded, model):
    red, blue = (
        longwatch.ask(crowded, f"What is it?\nA. {colour}\nB. a cat", model=model, max_frames=3)
        for colour in ("red", "blue")
    )
    assert sees(red, 22, 23) and sees(blue, 40, 43) and red.evidence != blue.evidence
    times_s = [frame.time_s for frame in red.evidence]
    assert times_s == sorted(times_s) and len(times_s) == 2  # and the red thing's close-up


def test_a_question_that_needs_no_index_loads_none(crowded, model, monkeypatch):
    monkeypatch.setattr(EmbeddingModel, "embedder", None)
    blind = longwatch.sample(crowded, max_frames=3).frames
    options = {"model": model, "max_frames": 3}
    assert longwatch.ask(crowded, "What happens?", **options).evidence == blind
    assert longwatch.ask(crowded, "Anything red?", relevance=False, **options).evidence == blind
    assert longwatch.ask(crowded, "What?\nA. red\nB. big", model=model, max_frames=60).hits == []


def test_a_follow_up_is_about_the_same_frames(crowded, model):
    conversation = Conversation(crowded, model=model, max_frames=3, eager=False)
    red = conversation.ask("open | what is the [thing red box] for?")
    looks = len(model.sessions)
    assert conversation.ask("Why?").evidence == red.evidence and len(model.sessions) == looks
    assert all(22 <= frame.time_s < 23 for frame in red.evidence)


def test_questions_of_time_get_located_events(crowded, model):
    question = "order | which comes [first first], a [thing blue box] or a [thing red box]?"
    answer = longwatch.ask(crowded, question, model=model)
    assert [(e.text, round(e.time_s)) for e in answer.events] == [
        ("a red box", 22),
        ("a blue box", 40),
    ]
    assert answer.answer.startswith("The red box, at 0:22.0, comes first, then the blue box")


@pytest.mark.parametrize(
    ("stem", "options", "text"),
    [
        ("order | which appears [first first]?", "blue red", "B. red"),
        ("order | which appears [last last]?", "blue red", "A. blue"),
        ("duration | how long is the [thing blue box] there?", "1min 3s 20s", "B. 3s"),
        ("order | which appears [first first]?", "red red", None),
        ("Which appears?", "green red", None),
    ],
)
def test_code_picks_a_letter_only_when_it_is_sure(crowded, model, stem, options, text):
    lines = [f"{letter}. {option}" for letter, option in zip("ABC", options.split(), strict=False)]
    answer = longwatch.ask(crowded, "\n".join([stem, *lines]), model=model)
    assert answer.answer == text if text else answer.basis == "model"


def test_what_happens_next_is_shown(crowded, model):
    question = "open | what happens [after after] the [thing red box]?"
    assert sees(longwatch.ask(crowded, question, model=model), 28, 29)


def test_without_an_embedding_model_there_is_still_an_answer(crowded, model, monkeypatch):
    def missing(self):
        raise ModelError("No network.")

    monkeypatch.setattr(EmbeddingModel, "embedder", property(missing))
    answer = longwatch.ask(crowded, "when | [does red]?", model=model)
    assert answer.answer and "not searched for the question. No network." in answer.warnings[0]
    with pytest.raises(ModelError):
        longwatch.ask(crowded, "when | [does red]?", model=model, embedding_model="mine")


def test_speech_is_told_once_and_a_long_talk_by_relevance(model, told, tmp_path):
    video, model.tokens_per_picture = showing(tmp_path / "talk.mp4", seconds=120), 256
    srt(tmp_path / "talk.srt", (1, 2, "Good morning."))
    conversation = Conversation(video, model=model)
    conversation.ask("Who?"), conversation.ask("Why?")
    assert told().count("[0:01] Good morning.") == 1
    longwatch.ask(video, "Who?", model=model, speech=False)
    assert "morning" not in told()

    cues = [(n, n + 1, f"Filler {n}. " * 30) for n in range(119)]
    cues[90:92] = [(90, 91, "Now, the deadline."), (91, 92, "It is on Friday.")]
    srt(tmp_path / "talk.srt", *cues)
    longwatch.ask(video, "What is due?\nA. the deadline\nB. rent", model=model)
    assert "Friday" in told() and "Filler 60." not in told()


@pytest.fixture
def library(colours, tmp_path):
    showing(tmp_path / "v" / "a.mp4", ("green", 20, 22), ("red", 25, 26))
    showing(tmp_path / "v" / "b.mp4", ("red", 4, 7), ("blue", 12, 13), seed=1)
    srt(tmp_path / "v" / "b.srt", (12, 13, "Here it comes."))
    library = Library(tmp_path / "videos.db")
    library.index(tmp_path / "v")
    return library


def test_a_library_answer_cites_file_and_time(library, model, told, tmp_path):
    pieces, question = [], "open | what is the [thing blue box]?"
    answer = longwatch.ask(library, question, model=model, on_text=pieces.append)
    assert answer.answer.endswith(" [b.mp4 at 0:12.0]") and "".join(pieces) == answer.answer
    assert {frame.video.name for frame in answer.evidence} == {"b.mp4"}
    assert "[b.mp4 0:12] Here it comes." in told()

    red = "when | the [thing red box]?"
    assert "0:25.0 in a.mp4 and 0:04.0 in b.mp4" in longwatch.ask(library, red, model=model).answer
    assert len(longwatch.ask(library, red, model=model, videos="a.mp4").hits) == 1
    assert longwatch.ask(library, "when | a [thing yellow box]?", model=model).found is False
    (tmp_path / "v" / "b.mp4").unlink()
    assert "thumbnails" in longwatch.ask(library, question, model=model).warnings[0]


@pytest.mark.parametrize(("best", "videos"), [(0.9, "aa"), (0.45, "aba")])
def test_a_near_miss_in_another_video_is_shown_only_if_nothing_is_sure(best, videos):
    scores = zip("aba", (best, 0.42, 0.4), strict=True)
    found = [Hit(Path(name), 0, 0, 1, x, "picture") for name, x in scores]
    hits = matching_moments(
        SimpleNamespace(
            retriever=SimpleNamespace(search=lambda _: found), plan=Plan(options=["a deer"])
        )
    )
    assert "".join(hit.video.name for hit in hits) == videos


def test_order_is_claimed_only_within_one_video(library, model):
    answer = longwatch.ask(library, "order | [thing blue box] or [thing red box]?", model=model)
    assert answer.answer.startswith("The red box, at 0:04.0 in b.mp4, comes first")
    answer = longwatch.ask(library, "order | [thing blue box] or [thing green box]?", model=model)
    assert not answer.sure and "different videos" in answer.answer


def test_videos_of_one_name_are_told_apart(library, model, tmp_path):
    library.index(showing(tmp_path / "w" / "b.mp4", ("blue", 2, 3)))
    answer = longwatch.ask(library, "open | [thing blue box]?", model=model).answer
    assert "v/b.mp4 at 0:12.0" in answer and "w/b.mp4 at 0:02.0" in answer


@pytest.mark.parametrize("family", FAMILIES[:3])
def test_every_family_takes_frames_from_several_videos(library, tiny_models, family):
    options = {"positions": "3d"} if family == "smolvlm" else {}
    answer = longwatch.ask(
        library, "What?\nA. red\nB. big", model=tiny_models[family], max_answer_tokens=2, **options
    )
    assert {frame.video.name for frame in answer.evidence} == {"a.mp4", "b.mp4"}


def test_search_returns_nothing_if_the_model_sees_no_such_thing(library, tmp_path, monkeypatch):
    monkeypatch.setattr("longwatch.asking.searching.load_model", lambda **_: ColourModel())
    assert longwatch.search(library, "a red box").hits == library.search("a red box").hits != []
    found = longwatch.search(library, "a red fox", clips=tmp_path / "clips")
    assert (found.hits, found.matched, found.warnings) == ([], False, ["Nothing matched well."])
    assert found.nearest == longwatch.search(library, "a red fox", check=False).hits
    assert not list(tmp_path.glob("clips/*"))


def test_a_question_with_an_undecodable_byte_is_answered(visits, tiny_models):
    asked = {"model": tiny_models["smolvlm"], "relevance": False, "max_answer_tokens": 2}
    assert longwatch.ask(visits, "Caf\udce9?", **asked).evidence


def test_a_question_that_tracks_answer_embeds_no_key_frames(colours, tmp_path, monkeypatch):
    video = filmed(tmp_path / "a.mp4", 8, Figure("red", (2, -10, 90), (6, 330, 90)))
    with monkeypatch.context() as patch:
        patch.delattr("longwatch.library.ingest.reader.embed_frames")
        assert longwatch.ask(video, "exists | is [anyone anyone] there?", model=ColourModel()).found
    assert longwatch.search(video, "red", check=False).matched
