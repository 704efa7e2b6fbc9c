"""Files go through a library in the cache, so no command repeats another's work."""

import itertools
import os
import shutil
import stat
from collections import Counter

import pytest

import longwatch
from longwatch import Cue, Library
from longwatch.common.cache import Cache
from tests.asking.scripted import Agreeable
from tests.library.models import ColourDetector, ColourEmbedder
from tests.support import showing, srt
from tests.tracking.stage import Figure, filmed


def ask(video, question="exists | did a [anyone person] come?", **options):
    return longwatch.ask(video, question, model=Agreeable(), **options)


COMMANDS = {
    "ask": ask,
    "search": lambda video: longwatch.search(video, "red", check=False),
    "track": longwatch.track,
    "search its folder": lambda video: longwatch.search(video.parent, "red", check=False),
}


@pytest.fixture
def walk(colours, folder):
    srt(folder / "walk.srt", (1, 2, "Good morning"))
    return filmed(folder / "walk.mp4", 7, Figure("red", (1, 0, 90), (5, 320, 90)))


@pytest.fixture
def work(monkeypatch):
    """How often each costly step has run."""
    counts = Counter()

    def count(owner, name):
        step = getattr(owner, name)

        def counted(*arguments, **keywords):
            counts[name] += 1
            return step(*arguments, **keywords)

        monkeypatch.setattr(owner, name, counted)

    count(longwatch.scanning.scan, "scan_frames")
    count(longwatch.library.ingest.reader, "embed_frames")
    count(longwatch.tracking.labels.Labeller, "labelled")
    count(ColourEmbedder, "__init__")
    count(ColourDetector, "detect")
    return counts


@pytest.mark.parametrize(("first", "second"), [*itertools.permutations([*COMMANDS][:3], 2)])
def test_a_second_command_repeats_none_of_the_first_ones_work(walk, work, first, second, tmp_path):
    for name in (first, second, "search its folder"):
        COMMANDS[name](walk)
    Library(tmp_path / "kept.db").index(walk)
    assert longwatch.sample(walk).frames and len(longwatch.track(walk, labels=False).tracks) == 1
    assert work["scan_frames"] == work["embed_frames"] == work["labelled"] == work["__init__"] == 1
    kept = Library(tmp_path / "kept.db")
    assert longwatch.track(kept).tracks == longwatch.track(walk).tracks
    assert kept.search("red").hits == COMMANDS["search"](walk).hits != []


def test_only_what_a_command_needs_is_read(walk, work):
    assert [t.label for t in longwatch.track(walk, labels=False).tracks] == [None]
    ask(walk, relevance=False)
    assert set(work) == {"scan_frames"}
    assert [t.label for t in longwatch.track(walk).tracks] == ["person"]
    assert not work["embed_frames"]


def test_a_command_sees_nothing_of_what_others_were_given(walk, folder):
    other = showing(folder / "other.mp4", ("blue", 2, 4), seconds=6)
    assert longwatch.search(folder, "blue", check=False).matched
    assert not longwatch.search(walk, "blue", check=False).matched
    assert longwatch.search(other, "blue", end=1, check=False).matched is False
    assert longwatch.search(other, "blue", check=False).matched
    question = "said | what is said?"
    assert "Goodbye" in ask(walk, question, subtitles=[Cue(1, 2, "Goodbye")]).answer
    assert "Good morning" in ask(walk, question).answer
    assert "morning" not in ask(walk, question, speech=False).answer


def test_a_conversation_outlives_its_cache_and_a_damaged_one_is_made_again(walk, cache_folder):
    chat = longwatch.Conversation(walk, model=Agreeable(), eager=False)
    before = chat.ask(question := "exists | did a [anyone person] come?").answer
    shutil.rmtree(cache_folder)
    assert chat.ask(question).answer == before
    (library,) = Cache().libraries()
    library.write_bytes(os.urandom(50_000))
    assert ask(walk).answer == before


@pytest.mark.parametrize("cache", ["unwritable", "off"])
def test_commands_work_with_no_cache(walk, cache_folder, monkeypatch, cache):
    if cache == "off":
        monkeypatch.setenv("LONGWATCH_CACHE_MB", "0")
    else:
        cache_folder.write_text("a file where the folder should be")
    assert COMMANDS["search"](walk).matched and not cache_folder.is_dir()


def test_a_full_cache_drops_other_videos_but_not_those_in_use(colours, folder, monkeypatch, work):
    monkeypatch.setenv("LONGWATCH_CACHE_MB", "1")
    monkeypatch.setattr("longwatch.library.ingest.cached._MOST_OF_THE_CACHE", 0.01)
    videos = [showing(folder / f"{n}.mp4", ("red", 1, 2), seconds=3, seed=n) for n in range(3)]
    assert len(longwatch.search(videos[:2], "red", check=False).hits) == 2
    assert len(longwatch.search(videos[2], "red", check=False).hits) == 1
    (library,) = Cache().libraries()
    assert [entry.video for entry in Library(library).videos()] == videos[2:]
    assert stat.S_IMODE(library.stat().st_mode) == 0o600
