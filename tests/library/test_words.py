import shutil
import sqlite3
import unicodedata
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from longwatch import Library
from longwatch.library.results import Scope
from longwatch.library.search.words import SpeechSource, TextSource
from longwatch.library.storage.cues import purge_deleted_words
from longwatch.library.storage.screens import put_screens
from longwatch.library.storage.store import Store
from longwatch.library.storage.words import forms, spaced, terms
from longwatch.text.screen import ScreenText
from longwatch.text.speech import Cue

FOUND = [
    ("แมว", "ฉันเห็นแมวอยู่บนหลังคา"),
    ("น้ำ", "ขอน้ำหนึ่งแก้ว"),
    ("ເຂົ້າ", "ຂ້ອຍກິນເຂົ້າແລ້ວ"),
    ("សាលា", "ខ្ញុំទៅសាលារៀន"),
    ("ကျောင်း", "ကျွန်တော်ကျောင်းသွားမယ်"),
    ("カメラ", "新しいｶﾒﾗを買った"),
    ("학교", "나는 학교에 간다"),
    ("किला", "यह किला पुराना है।"),
    ("जरूर", "वह ज़रूर आएगा"),
    ("பால்", "பால் வேண்டும்"),
    ("كتاب", "قرأت الكتاب أمس"),
    ("الكتاب", "هذا كتاب جديد"),
    ("مدرسة", "مررت بِالْمَدْرَسَـــةِ"),
    ("احمد", "جاء أحمد"),
    ("בית", "הוא גר בַּבַּיִת הזה"),
    ("הספר", "קראתי ספר"),
    ("میخواهم", "من می\u200cخواهم"),
    ("καλημερα", "Καλημέρα σας"),
    ("οδός", "Η ΟΔΟΣ ΕΙΝΑΙ ΚΛΕΙΣΤΗ"),
    ("елка", "Вот ёлка"),
    ("cafes", "Le café"),
    ("thé vert", "Vert, ce thé"),
    ("Haustür", "die Haus\u00adtür"),
]
NOT_FOUND = [
    ("किला", "यह काला है"),
    ("कल", "यह कला है"),
    ("பால்", "பல் வலி"),
    ("ข้าว", "เสื้อสีขาว"),
    ("แมว", "แมลงตามวัว"),
    ("かぎ", "かきを食べる"),
    ("كتاب", "هذا عتاب"),
    ("من", "هذا ثمن"),
    ("art", "a fresh start"),
    ("thé vert", "un sac vert"),
]
LINES = sorted({line for _, line in FOUND})


def sample(folder, version):
    return Path(shutil.copy(Path(__file__).with_name(f"format-{version}.db"), folder))


@pytest.fixture
def store(tmp_path):
    with closing(Store(sample(tmp_path, 4))) as store:
        yield store


def say(store, lines):
    video = store.records()[0].id
    store.put_speech(video, [Cue(10 * n, 10 * n + 1, line) for n, line in enumerate(lines)])
    with store.writing() as db:
        put_screens(db, video, [ScreenText(0, 1, 0, "", "\n".join(["Title", *lines]), 1)])


def good(source, query):
    return [hit.text for hit in source.hits(query, Scope(), 9) if hit.score >= 0.5]


@pytest.mark.parametrize("source", [SpeechSource, TextSource])
@pytest.mark.parametrize(("query", "line"), FOUND)
def test_a_word_is_found_in_its_sentence(store, source, query, line):
    say(store, [line])
    assert good(source(store), query) == [line]


@pytest.mark.parametrize(("query", "line"), NOT_FOUND)
def test_another_word_is_not_taken_for_it(store, query, line):
    say(store, [line])
    assert good(SpeechSource(store), query) == []


@pytest.mark.parametrize("lines", [("πότε", "ποτέ"), ("كتاب", "الكتاب"), ("мой", "мои")])
def test_the_word_as_it_is_spelt_comes_first(store, lines):
    say(store, lines)
    assert good(SpeechSource(store), lines[0]) == [*lines]
    assert good(SpeechSource(store), lines[1]) == [*lines[::-1]]


@given(st.text(st.sampled_from("".join(LINES)) | st.characters(codec="utf-8"), max_size=20))
def test_a_line_holds_every_one_of_its_own_terms(store, line):
    say(store, [line])
    with store.reading() as db:
        for term in terms(line, common=True):
            assert db.execute("SELECT 1 FROM words(?)", [f'"{term}"']).fetchone()
            assert sum(share for _, share in forms(term)) == pytest.approx(1)
    assert spaced(unicodedata.normalize("NFD", line)) == spaced(line)


@pytest.mark.parametrize(
    ("version", "query", "line"),
    [
        (1, "knocks", "Knocking at the door."),
        (1, "请进", "请进来。"),
        (2, "hello", "Hello"),
        (3, "hello", "Hello"),
        (4, "plant", "Plants are stiff."),
    ],
)
def test_an_earlier_format_is_searched_in_every_script(tmp_path, version, query, line):
    with closing(sqlite3.connect(path := sample(tmp_path, version))) as db, db:
        insert = "INSERT INTO cues SELECT NULL, min(id), 25, 26, ? FROM videos"
        db.executemany(insert, [["ฉันเห็นแมวอยู่"], ["यह काला है"], ["यह किला है"]])
    speech = SpeechSource(Store(path))
    assert good(speech, query) == [line]
    assert (good(speech, "แมว"), good(speech, "किला")) == (["ฉันเห็นแมวอยู่"], ["यह किला है"])


def test_an_earlier_format_keeps_its_screens(tmp_path):
    query = "SELECT video, text FROM screens ORDER BY 1, 2"
    with closing(sqlite3.connect(path := sample(tmp_path, 4))) as db:
        before = db.execute(query).fetchall()
    assert Library(path).search("glue", source="text").hits[0].text == "Pectin glues neighbours"
    with Store(path).reading() as db:
        assert db.execute(query).fetchall() == before != []


@pytest.mark.parametrize("others", [0, 3000])
def test_purged_words_are_nowhere_in_the_file(store, others):
    with store.reading() as db:
        db.execute("PRAGMA secure_delete = ON")
    say(store, [*(f"line {n} of many" for n in range(others)), "a zyzzyva"])
    assert b"yzzyva" in store.path.read_bytes()
    with store.writing() as db:
        for table in ("cues", "screens"):
            db.execute(f"DELETE FROM {table} WHERE text LIKE '%zyzzyva%'")
        purge_deleted_words(db)
    assert b"yzzyva" not in store.path.read_bytes()
    assert len(good(SpeechSource(store), "many")) == min(others, 9)
