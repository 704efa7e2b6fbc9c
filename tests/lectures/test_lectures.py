import json
import shutil
import sqlite3
from contextlib import closing
from unittest import mock

import numpy as np
import pypdf
import pytest

import longwatch
from longwatch import Library, ModelError, OptionError
from longwatch.text.screen import TextReader, is_scrap
from tests.asking.scripted import ColourModel
from tests.lectures.decks import EXAM, TITLE, WALLS, lecture, slide
from tests.support import DATA, needs_data, run_cli, write


@pytest.fixture(scope="module")
def talk(tmp_path_factory):
    return lecture(tmp_path_factory.mktemp("talk"))


@pytest.fixture(autouse=True)
def readings(monkeypatch, _read={}):  # noqa: B006
    """The pictures that a test reads. RapidOCR sees each only once in this module."""
    real, pictures = TextReader.read, []

    def read(reader, picture, cache):
        pictures.append(key := picture.tobytes())
        if key not in _read:
            _read[key] = real(reader, picture, cache)
        return _read[key]

    monkeypatch.setattr(TextReader, "read", read)
    return pictures


@pytest.fixture
def library(talk, tmp_path, colours):
    (made := Library(tmp_path / "talks.db")).index(talk, read_text=True, tracks=False)
    return made


def ask(subject, question, **options):
    return longwatch.ask(subject, question, model=ColourModel(), **options)


def test_each_slide_is_listed_once_at_its_fullest_with_its_speech(talk, readings):
    found = longwatch.slides(talk).slides
    assert [slide.text.splitlines() for slide in found[:2]] == [list(TITLE), list(WALLS)]
    assert [slide.title for slide in found] == [TITLE[0], WALLS[0], EXAM[0]]
    times = [[(round(a), round(b)) for a, b in slide.shown] for slide in found]
    assert times == [[(0, 3)], [(3, 9), (12, 14)], [(9, 12)]]
    assert found[1].speech == "Plants are stiff. One more thing."
    assert len(readings) <= 4


def test_the_pdf_can_be_searched_and_has_bookmarks(talk, tmp_path):
    pdf = pypdf.PdfReader(longwatch.slides(talk, out=tmp_path / "a.PDF").path)
    assert [len(page.images) for page in pdf.pages] == [1, 1, 1]
    assert "Pectin glues neighbours" in pdf.pages[1].extract_text()
    assert pdf.outline[1].title == "0:03 Cell walls"


def test_notes_and_chapters_keep_a_slides_text_as_text(talk, tmp_path):
    notes = longwatch.slides(talk, out=tmp_path / "a.md").path.read_text()
    assert "## Cell walls\n\n*0:03 to 0:09, 0:12 to 0:14*\n\n- Cellulose gives strength" in notes
    assert "notes" in notes and "<b>" not in notes and "[notes]" not in notes
    chapters = longwatch.slides(talk, out=tmp_path / "a.txt").path.read_text()
    assert chapters == "0:00 Cell Biology\n0:03 Cell walls\n0:09 Practical matters\n"


def test_a_video_is_never_overwritten_and_one_without_slides_says_so(talk, visits, tmp_path):
    with pytest.raises(OptionError, match="--out must name"):
        longwatch.slides(talk, out=talk)
    result = longwatch.slides(visits, out=tmp_path / "a.pdf", end=6)
    assert result.slides == [] and "No slides" in result.warnings[0]
    assert not (tmp_path / "a.pdf").exists()


def test_without_the_extra_the_error_says_how_to_install_it(talk):
    missing = mock.patch("longwatch.models.ocr.find_spec", return_value=None)
    with missing, pytest.raises(OptionError, match=r"longwatch\[text\]"):
        longwatch.slides(talk)


@needs_data
def test_the_command_lists_a_real_lecture():
    found = json.loads(run_cli("slides", DATA / "edited/lecture_4.mp4", "--json").stdout)["slides"]
    assert [slide["title"][:15] for slide in found] == ["Names for Stuff", "Stars are balls"]
    assert found[0]["end_s"] == pytest.approx(3.75, abs=0.5)


def test_a_word_on_a_slide_is_found_with_its_line(library):
    hit = library.search("lignin").hits[0]
    assert (hit.source, hit.text, round(hit.start_s)) == ("text", "Lignin waterproofs", 3)
    assert 7 <= hit.time_s < 9  # when the line is there
    assert not library.search("lignin", source="speech").matched


def test_meaning_finds_other_words_but_not_quoted_ones_or_other_numbers(library):
    hit = library.search("en retard").hits[0]
    assert (hit.source, hit.text) == ("speech", "Do not be tardy.")
    assert hit.score < library.search("tardy").hits[0].score
    assert not library.search('"overdue"', source="speech").matched
    assert not library.search("overdue", source="speech", end=8).matched
    right, wrong = (library.search(f"suite {n}", source="text").hits[0].score for n in (214, 241))
    assert right > wrong


def test_the_screen_is_read_once_and_later_without_the_pictures(talk, tmp_path, colours, readings):
    library = Library(tmp_path / "talks.db")
    library.index(talk, tracks=False)
    assert "--read-text" in library.search("lignin", source="text").warnings[-1]
    with mock.patch("longwatch.library.ingest.reader.embed_frames") as pictures:
        assert library.index(talk, read_text=True).indexed == [talk]
    count = len(readings)
    assert library.index(talk.parent).skipped == library.index(talk, read_text=True).skipped
    assert (pictures.call_count, len(readings)) == (0, count)
    assert [(entry.screens, entry.lines) for entry in library.videos()] == [(4, 4)]


def test_removing_a_video_removes_its_text(library, talk):
    library.remove(talk)
    with closing(sqlite3.connect(library.path)) as db:
        for table in ("screens", "screen_words", "meanings"):
            assert db.execute(f"SELECT count(*) FROM {table}").fetchone() == (0,)


def test_without_the_encoder_words_are_found_and_meanings_come_later(talk, tmp_path, colours):
    library = Library(tmp_path / "talks.db")
    with mock.patch("longwatch.library.meanings.embed", side_effect=ModelError("No network.")):
        assert "No network." in library.index(talk, tracks=False).warnings[-1]
        found = library.search("tardy")
        assert found.matched and "Only exact words" in found.warnings[0]
    assert library.search("overdue").hits[0].text == "Do not be tardy."
    with mock.patch("longwatch.library.search.meaning._MOST_UNSTORED", 1):
        assert "by word alone" in library.search("overdue", source="speech").warnings[-1]
        library.index(talk)
        assert library.search("overdue", source="speech").matched


def test_a_sentence_that_is_split_over_subtitles_is_one_passage(talk, tmp_path, colours):
    video, library = shutil.copy(talk, tmp_path), Library(None)
    library.index(video, tracks=False)
    texts = ["Whoever is", "tardy waits outside.", "Thanks."]
    library.replace_speech(video, [longwatch.Cue(n, n + 1, text) for n, text in enumerate(texts)])
    (hit, *_) = library.search("overdue", source="speech").hits
    assert (hit.text, hit.start_s, hit.end_s) == ("Whoever is tardy waits outside.", 0, 2)


@pytest.mark.parametrize(
    ("question", "quoted"),
    [
        ("open | what is on the [nth 2nd] [thing slide]?", '"Lignin waterproofs"'),
        ("said | what does the [topic last slide] say?", '"Practical matters"'),
        ("count | how many [thing slides] are there?", "There are 3 slides."),
        ("said | what does [topic slide 9] say?", "There are only 3 slides."),
        ("said | which [topic suite] is it in?", 'on the screen: "Exam in chamber 214"'),
    ],
)
def test_an_answer_quotes_the_screen(library, question, quoted):
    answer = ask(library, question)
    assert quoted in answer.answer and answer.basis == "text" and answer.sure


def test_a_slides_words_are_not_passed_off_as_speech(library):
    answer = ask(library, "mentions | does she mention [topic lignin]?")
    assert answer.answer.startswith("It was not found in the speech") and answer.found is None
    assert 7 <= answer.hits[0].time_s < 9  # the line is the last of a slide that is built in steps


@pytest.mark.parametrize("fade_s", [1, 4])
def test_a_fade_makes_no_slide_and_swallows_none(tmp_path, fade_s):
    first, second = slide(*TITLE), slide(*WALLS)
    fade = [(first * (1 - a) + second * a).astype("uint8") for a in np.linspace(0, 1, 8 * fade_s)]
    found = longwatch.slides(write(tmp_path / "a.mp4", [first] * 32 + fade + [second] * 32, fps=8))
    assert [each.text.splitlines() for each in found.slides] == [[*TITLE], [*WALLS]]
    assert found.slides[1].start_s == pytest.approx(4 + fade_s / 2, abs=0.5)


RUSSIAN = [("Введение в химию", "Вещества и их свойства"), ("Строение атома", "Изотопы и ионы")]


def test_slides_in_another_script_are_listed_with_a_warning(tmp_path):
    pictures = [each for text in RUSSIAN for each in [slide(*text)] * 12]
    found = longwatch.slides(write(tmp_path / "a.mp4", pictures, fps=4))
    assert [round(each.start_s) for each in found.slides] == [0, 3]
    assert "could not be read" in found.warnings[-1] and "--language" in found.warnings[-1]


def test_a_language_chooses_the_model_for_its_script(talk, tmp_path, colours):
    library, fetching = Library(tmp_path / "a.db"), "rapidocr.utils.download_file.DownloadFile.run"
    with mock.patch(fetching, side_effect=OSError("No network.")) as download:
        report = library.index(talk, read_text=True, language="ru", tracks=False)
    assert "eslav" in download.call_args_list[0].args[0].file_url
    assert any("no model for this language" in each for each in report.warnings)


def test_scraps_are_told_from_text():
    assert all(map(is_scrap, ["Fl:G m", "二", "k←K"]))
    assert not any(map(is_scrap, ["AI", "E = mc²", "C++", "ask@example.org", "细胞壁", "Room 12"]))


def test_the_model_is_told_what_is_written_and_a_user_how_to_have_it_read(talk, colours):
    assert any("--read-text" in each for each in ask(talk, "said | who?", speech=False).warnings)
    model = ColourModel()
    answer = longwatch.ask(talk, "Describe what happens.", model=model, read_text=True)
    assert answer.basis == "model"
    assert "What is written:\n[0:00] Cell Biology / Dr." in model.sessions[-1].prompts[-1]


@pytest.mark.weights
def test_a_paraphrase_in_another_language_is_nearest_to_its_line():
    from longwatch.library.meanings import cosines, embed

    lines = ["Bring a raincoat on the trip.", "The test is next week.", "Plants need light."]
    queries = embed(["考试在下周", "was soll ich bei nassem Wetter anziehen", "photosynthesis"])
    assert [cosines(embed(lines), each).argmax() for each in queries] == [1, 0, 2]


def test_a_query_in_another_language_names_the_model_that_reads_it(library):
    def is_warned(query, **options):
        found = longwatch.search(library, query, check=False, **options)
        return any("siglip2" in warning for warning in found.warnings)

    assert is_warned("红色的汽车") and is_warned("ein rotes Fahrrad")
    assert not (
        is_warned("a red café") or is_warned("红色", source="speech") or is_warned("médecin retard")
    )
