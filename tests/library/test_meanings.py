import shutil
from contextlib import closing
from pathlib import Path

import pytest

from longwatch import Library
from longwatch.common.progress import silent
from longwatch.library import meanings
from longwatch.library.storage.meanings import lacking
from longwatch.library.storage.store import Store
from longwatch.text.speech import Cue
from tests.synonyms import embed_synonyms

CUES = [Cue(n, n + 1, "Call a medic." if n == 7 else f"Line number {n}.") for n in range(10)]


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.setattr(meanings, "_BATCH", 4)
    with closing(Store(shutil.copy(Path(__file__).with_name("format-4.db"), tmp_path))) as store:
        meanings.add_missing(store, silent)
        store.put_speech(store.records()[0].id, CUES)
        yield store


@pytest.fixture
def embedded(monkeypatch):
    texts = []
    monkeypatch.setattr(meanings, "embed", lambda new: texts.extend(new) or embed_synonyms(new))
    return texts


def incomplete(store):
    with store.reading() as db:
        return lacking(db, "speech")


def physician_s(store):
    return Library(store.path).search("physician", source="speech").hits[0].start_s


def interrupt(stage, done, total):
    if done:
        raise KeyboardInterrupt


def test_an_interrupted_run_goes_on_from_its_last_batch(store, embedded):
    with pytest.raises(KeyboardInterrupt):
        meanings.add_missing(store, interrupt)
    reports = []
    meanings.add_missing(store, lambda stage, *counts: reports.append(counts))
    assert embedded == [cue.text for cue in CUES]
    assert reports == [(0, 6), (4, 6), (6, 6)]
    assert incomplete(store) == [] and physician_s(store) == 7


def test_a_search_does_not_take_some_batches_for_all(store):
    with pytest.raises(KeyboardInterrupt):
        meanings.add_missing(store, interrupt)
    assert physician_s(store) == 7


def test_only_the_named_videos_are_embedded(store, embedded):
    (video,) = incomplete(store)
    meanings.add_missing(store, silent, [])
    meanings.add_missing(store, silent, {video + 1})
    assert embedded == []
    meanings.add_missing(store, silent, {video})
    assert incomplete(store) == []


@pytest.mark.parametrize("cues", [CUES, CUES[2:], [Cue(7, 8, "Oh!")]])
def test_speech_that_is_replaced_meanwhile_is_embedded_afresh(store, cues):
    (video,) = incomplete(store)
    meanings.add_missing(store, lambda _, done, total: done and store.put_speech(video, cues))
    assert incomplete(store) == [video]
    meanings.add_missing(store, silent)
    assert incomplete(store) == []
