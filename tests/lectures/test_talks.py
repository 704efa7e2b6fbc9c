import json
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import longwatch
from longwatch import Conversation, Cue, OptionError
from longwatch.asking.talks.topics import stretches
from longwatch.llm import load_model
from longwatch.text.speech import sentences_of
from longwatch.text.speech.subtitles import read_subtitles
from tests.asking.scripted import ColourModel
from tests.library.models import COLOURS
from tests.support import DATA, needs_data, run_cli, scenery, write

HEALTH = [f"A medic saw patient number {n} in the surgery." for n in range(6)]
ROOMS = [f"The chamber on floor {n} has a <b>balcony</b> & a view." for n in range(6)]


def spoken(folder, lines, line_s=2):
    cues = (
        f"{n * line_s // 60}:{n * line_s % 60:02} --> {(n * line_s + 1) // 60}:"
        f"{(n * line_s + 1) % 60:02}.9\n{text.replace('<', '&lt;')}\n"
        for n, text in enumerate(lines)
    )
    (folder / "talk.srt").write_text("\n".join(cues))
    return write(folder / "talk.mp4", [scenery()] * (len(lines) * line_s), fps=1)


@pytest.fixture
def talk(tmp_path, colours):
    return spoken(tmp_path, [*HEALTH, *ROOMS])


@given(st.lists(st.text("aA. ?\n。1", min_size=1).filter(str.strip), max_size=8))
def test_sentences_keep_every_word_in_order(texts):
    found = sentences_of([Cue(n, n + 1, text) for n, text in enumerate(texts)])
    assert "".join("".join(each.text for each in found).split()) == "".join("".join(texts).split())
    assert found == sorted(found, key=lambda each: each.start_s)


def test_a_sentence_runs_over_lines_and_past_an_abbreviation():
    cues = [Cue(0, 4, "We met Dr. Watson here. Then he"), Cue(4, 5, "left.")]
    assert [each.text for each in sentences_of(cues)] == [
        "We met Dr. Watson here.",
        "Then he left.",
    ]


@given(st.lists(st.integers(5, 40), min_size=2, max_size=6))
def test_clear_topics_are_found_whatever_their_lengths(lengths):
    vectors = np.repeat(np.eye(len(lengths)), lengths, axis=0)
    assert [*map(len, stretches(vectors, 1.5, least=4))] == lengths


def test_words_answer_a_question_that_does_not_ask_what_is_said(talk):
    chat = Conversation(talk, model=ColourModel(), eager=False)
    answer = chat.ask("identity | where does the physician work?")
    assert answer.answer.startswith("Surgery.\n0:0") and '"A medic saw' in answer.answer
    assert (answer.basis, answer.sure, chat.model.sessions) == ("speech", True, [])
    unsaid = chat.ask("said | what is the [topic price]?")
    assert unsaid.answer.startswith("Not said.") and unsaid.found is False
    assert chat.ask("exists | is there [anyone anyone]?").basis != "speech"


def test_every_mention_is_listed_or_counted(tmp_path, colours):
    video = spoken(tmp_path, ["Here is the tulip again.", *["Well."] * 3] * 45)
    answer = longwatch.ask(video, "mentions | [topic tulip]?", model=ColourModel())
    assert answer.answer.count("tulip") == 40 and "5 more lines follow" in answer.answer


def test_chapters_follow_the_topics_and_quote_their_lines(talk, tmp_path):
    found = longwatch.chapters(talk, out=tmp_path / "notes.md")
    assert [(each.start_s, each.end_s) for each in found.chapters] == [(0, 12), (12, 24)]
    lines = {2 * n: text for n, text in enumerate([*HEALTH, *ROOMS])}
    assert all(lines[p.time_s] == p.text for each in found.chapters for p in each.points)
    assert "## 0:12 " in (notes := found.path.read_text()) and "<b>" not in notes
    assert longwatch.chapters(talk, out=tmp_path / "a.txt").path.read_text().startswith("0:00 ")
    assert [*longwatch.as_json(found)["chapters"][0]] == ["start_s", "end_s", "title", "points"]


def test_a_summary_uses_the_chapters(talk):
    assert "\n0:12  " in longwatch.ask(talk, "account | sum up", model=ColourModel()).answer
    points = longwatch.ask(talk, "account | the three main points", model=ColourModel())
    assert len(points.answer.splitlines()) == 3


def test_a_large_model_rewords_a_chapter_but_must_name_its_lines(talk, server):
    good, bad = ({"title": "Health", "points": [{"line": n, "text": "Seen."}]} for n in (1, 99))
    server.script = [{"text": json.dumps(good)}, {"text": json.dumps(bad)}, {"text": "In short."}]
    found = longwatch.chapters(talk, model=load_model("large", base_url=server.url))
    assert (found.summary, found.chapters[0].points) == ("In short.", [longwatch.Point(2, "Seen.")])
    assert found.chapters[1].points[0].text in ROOMS and "1 of 2" in found.warnings[0]


def test_a_film_gets_its_scenes(tmp_path, colours):
    shots = [scenery(seed) for seed in (1, 2)]
    shots[0][:90], shots[1][90:] = COLOURS["red"], COLOURS["blue"]
    film = write(tmp_path / "film.mp4", [shots[0]] * 30 + [shots[1]] * 30, fps=10)
    found = longwatch.chapters(film, model=ColourModel())
    assert [(each.start_s, each.title) for each in found.chapters] == [(0, "Red"), (3, "Blue")]


@pytest.mark.parametrize("suffix", [".srt", ".VTT"])
def test_a_transcript_can_be_read_back(talk, tmp_path, suffix):
    result = longwatch.transcript(talk, out=tmp_path / f"out{suffix}")
    again = read_subtitles(result.path)
    assert [(c.start_s, c.end_s) for c in again] == [(c.start_s, c.end_s) for c in result.lines]
    assert [c.text.translate(str.maketrans("‹›", "<>")) for c in again] == [*HEALTH, *ROOMS]


def test_a_transcript_spares_the_subtitles_and_takes_one_language(talk, tmp_path):
    with pytest.raises(OptionError, match="own subtitles"):
        longwatch.transcript(talk, out=tmp_path / "talk.srt")
    (tmp_path / "talk.zz.srt").write_text("0:01 --> 0:02\nBonjour.\n")
    printed = json.loads(run_cli("transcript", talk, "--json").stdout)
    assert len(printed["lines"]) == 12 and "2 sets" in printed["warnings"][0]
    silent = shutil.copy(talk, tmp_path / "silent.mp4")
    assert "No speech" in longwatch.transcript(silent, out=tmp_path / "b.srt").warnings[0]


@needs_data
@pytest.mark.weights
def test_the_real_models_read_a_real_talk():
    chat = Conversation(DATA / "everyday/talk.mp4", model=ColourModel(), eager=False)
    best = chat.ask("Which voice model did she like best?")
    assert "Tacotron" in best.answer.splitlines()[0] and "1:15" in best.answer
    joined = chat.ask("Find the part where she explains how the clips are joined")
    assert any(105 <= hit.start_s <= 120 for hit in joined.hits)
    assert not chat.ask("How much does the software cost?").found
    assert chat.ask("Split this into chapters").basis == "speech"


def test_crosstalk_ends_no_talk_and_a_bare_question_is_not_refused(talk):
    with talk.with_suffix(".srt").open("a") as file:
        file.write("\n0:01 --> 0:09\nSo that is all settled by now. Any questions?\n")
    assert longwatch.chapters(talk).chapters[-1].lines[-1].text == ROOMS[-1]
    assert longwatch.ask(talk, "mentions | does anyone speak?", model=ColourModel()).found
    lesson = longwatch.ask(talk, "account | sum up lecture 5", model=ColourModel())
    assert "Its topics are" in lesson.answer
