"""`ask` choosing by relevance, with speech, with located events, and across a library."""

from pathlib import Path
from types import SimpleNamespace

import pytest

import longwatch
from longwatch import Conversation, Library, ModelError
from longwatch.asking.evidence import hits_for
from longwatch.library import Hit
from longwatch.library.embedding import EmbeddingModel
from longwatch.llm import load_model
from tests.llm.tiny import FAMILIES
from tests.support import showing, srt


@pytest.fixture
def model(server, colours):
    return load_model("some-model", base_url=server.url)


@pytest.fixture
def told(server):
    """All the text of the latest request."""

    def text():
        contents = [message["content"] for message in server.requests[-1][2]["messages"]]
        parts = [p for c in contents for p in ([{"text": c}] if isinstance(c, str) else c)]
        return "\n".join(part["text"] for part in parts if "text" in part)

    return text


@pytest.fixture(scope="module")
def crowded(tmp_path_factory):
    events = [("white", 4 + 6 * n, 5 + 6 * n, (10 + 25 * n, 100)) for n in range(11)]
    events[3], events[6] = ("red", 22, 23, (40, 20)), ("blue", 40, 43, (200, 20))
    return showing(tmp_path_factory.mktemp("videos") / "crowded.mp4", *events, seconds=72)


def sees(answer, start_s, end_s):
    return any(start_s <= frame.time_s < end_s for frame in answer.evidence)


def test_over_budget_the_question_chooses_the_frames(crowded, model):
    red, blue = (
        longwatch.ask(crowded, f"What is the {colour} thing?", model=model, max_frames=3)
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
    assert longwatch.ask(crowded, "Anything red?", model=model, max_frames=60).hits == []


def test_a_conversation_looks_again_only_for_what_it_has_not_seen(crowded, model, monkeypatch):
    looks, watch = [], model.watch
    monkeypatch.setattr(model, "watch", lambda *given: looks.append(1) or watch(*given))
    conversation = Conversation(crowded, model=model, max_frames=3, eager=False)
    questions = ["Anything red?", "Why?", "Is the red one big?", "Anything blue?"]
    assert [conversation.ask(each) and len(looks) for each in questions] == [1, 1, 1, 2]


def test_questions_of_time_get_located_evidence(crowded, model, told):
    answer = longwatch.ask(crowded, "Which comes first, a blue box or a red box?", model=model)
    assert [(event.text, event.time_s) for event in answer.events] == [
        ("a red box", 22),
        ("a blue box", 40),
    ]
    assert "0:22.0" in told() and 'the first to appear is "a red box"' in told()
    longwatch.ask(crowded, "Which comes last, a blue box or a red box?", model=model)
    assert 'the last to appear is "a blue box"' in told()
    longwatch.ask(crowded, "Is a blue box before a red box?", model=model)
    assert "a red box appears first, and a blue box appears last" in told()
    longwatch.ask(crowded, "How long is the blue box visible?", model=model)
    assert "about 3 seconds" in told()


def test_a_choice_is_told_only_when_the_search_is_sure(crowded, model, told):
    def notes(stem, a, b):
        longwatch.ask(crowded, f"{stem}\nA. a {a} box\nB. a {b} box", model=model, max_frames=60)
        return told()

    assert 'matches "a red box", which is seen at 0:22.0' in notes("Which appears?", "green", "red")
    assert 'in the video is "a green box"' in notes("Which does not appear?", "green", "red")
    assert "Of the choices" not in notes("Which does not appear?", "blue", "red")
    assert "Of the choices" not in notes("Which appears?", "green", "green")


def test_what_happens_next_is_shown(crowded, model):
    options = {"model": model, "max_frames": 4, "close_ups": False}
    assert sees(longwatch.ask(crowded, "What happens after the red box?", **options), 28, 29)


def test_without_an_embedding_model_there_is_still_an_answer(crowded, model, monkeypatch):
    def missing(self):
        raise ModelError("No network.")

    monkeypatch.setattr(EmbeddingModel, "embedder", property(missing))
    answer = longwatch.ask(crowded, "When is it red?", model=model)
    assert answer.answer and "not searched for the question. No network." in answer.warnings[-1]
    with pytest.raises(ModelError):
        longwatch.ask(crowded, "When is it red?", model=model, embedding_model="mine")


def test_speech_is_told_once_and_a_long_talk_by_relevance(model, told, tmp_path):
    video = showing(tmp_path / "talk.mp4", seconds=120)
    srt(tmp_path / "talk.srt", (1, 2, "Good morning."))
    conversation = Conversation(video, model=model)
    conversation.ask("Who?"), conversation.ask("Why?")
    assert told().count("[0:01] Good morning.") == 1
    longwatch.ask(video, "Who?", model=model, speech=False)
    assert "morning" not in told()

    cues = [(n, n + 1, f"Filler {n}. " * 30) for n in range(119)]
    cues[90:92] = [(90, 91, "Now, the deadline."), (91, 92, "It is on Friday.")]
    srt(tmp_path / "talk.srt", *cues)
    longwatch.ask(video, "What does she say about the deadline?", model=model)
    assert "Friday" in told() and "Filler 0." in told() and "Filler 60." not in told()


@pytest.fixture
def library(colours, tmp_path):
    showing(tmp_path / "v" / "a.mp4", ("green", 20, 22), ("red", 25, 26))
    showing(tmp_path / "v" / "b.mp4", ("red", 4, 7), ("blue", 12, 13), seed=1)
    srt(tmp_path / "v" / "b.srt", (12, 13, "Here it comes."))
    library = Library(tmp_path / "videos.db")
    library.index(tmp_path / "v")
    return library


def test_a_library_answer_cites_file_and_time(library, model, told, tmp_path):
    pieces = []
    answer = longwatch.ask(library, "When is it blue?", model=model, on_text=pieces.append)
    assert answer.answer.endswith(" [b.mp4 at 0:12.0]") and "".join(pieces) == answer.answer
    assert {frame.video.name for frame in answer.evidence} == {"b.mp4"}
    assert "From the video b.mp4" in told() and "[b.mp4 0:12] Here it comes." in told()

    only_a = longwatch.ask(library, "Anything red?", model=model, videos="a.mp4")
    assert only_a.answer.endswith(" [a.mp4 at 0:25.0]")
    absent = longwatch.ask(library, "Anything yellow?", model=model)
    assert "[" not in absent.answer and "Nothing in the library" in absent.warnings[-1]
    (tmp_path / "v" / "b.mp4").unlink()
    assert "thumbnails" in longwatch.ask(library, "Anything blue?", model=model).warnings[0]


@pytest.mark.parametrize(("best", "videos"), [(0.9, "aa"), (0.45, "aba")])
def test_a_near_miss_in_another_video_is_shown_only_if_nothing_is_sure(best, videos):
    scores = zip("aba", (best, 0.42, 0.4), strict=True)
    found = SimpleNamespace(hits=[Hit(Path(name), 0, 0, 1, x, "picture") for name, x in scores])
    hits = hits_for(SimpleNamespace(search=lambda *_, **__: found), ["a deer"])
    assert "".join(hit.video.name for hit in hits) == videos


def test_order_is_claimed_only_within_one_video(library, model, told):
    longwatch.ask(library, "Which is first, blue or red?", model=model)
    assert 'first to appear is "red"' in told() and "Red is seen in b.mp4" in told()
    answer = longwatch.ask(library, "Which is first, blue or green?", model=model)
    assert "first to appear" not in told() and "different videos" in answer.warnings[-1]
    assert {event.evidence.video.name for event in answer.events} == {"a.mp4", "b.mp4"}


def test_videos_of_one_name_are_told_apart(library, model, tmp_path):
    library.index(showing(tmp_path / "w" / "b.mp4", ("blue", 2, 3)))
    answer = longwatch.ask(library, "Anything blue?", model=model).answer
    assert "v/b.mp4 at 0:12.0" in answer and "w/b.mp4 at 0:02.0" in answer


@pytest.mark.parametrize("family", FAMILIES)
def test_every_family_takes_frames_from_several_videos(library, tiny_models, family):
    options = {"positions": "3d"} if family == "smolvlm" else {}
    answer = longwatch.ask(
        library, "Anything red?", model=tiny_models[family], max_answer_tokens=2, **options
    )
    assert {frame.video.name for frame in answer.evidence} == {"a.mp4", "b.mp4"}
