import json
import shlex
import sys

import pytest
import typer

from longwatch.apps import cli
from longwatch.common.cache import Cache
from tests.support import showing, srt


@pytest.fixture
def run(colours, tmp_path, monkeypatch, capsys):
    """In this process, so that the commands get the test's embedding model."""
    showing(tmp_path / "v" / "door.mp4", ("red", 4, 7), ("blue", 12, 13))
    srt(tmp_path / "v" / "door.srt", (20, 21, "[bold]Knock\x1b[2J knock"))
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["longwatch", *map(str, arguments)])
        assert cli._run() == status
        out, err = capsys.readouterr()
        return json.loads(out) if "--json" in arguments and out else out + err

    return run


def test_from_index_to_remove(run, tmp_path, server):
    (tmp_path / "v" / "bad.mp4").write_text("text")
    lib, video = ("--library", "videos.db"), str(tmp_path / "v" / "door.mp4")
    report = run("index", "v", *lib, "--json")
    assert (report["indexed"], report["skipped"], len(report["failed"])) == ([video], [], 1)
    assert run("list", *lib, "--json")["videos"][0]["lines"] == 1

    (hit,) = run("search", "red", *lib, "--top", 1, "--json")["hits"]
    assert (hit["video"], hit["start_s"], hit["end_s"], hit["source"]) == (video, 4, 7, "picture")
    assert '"[bold]Knock\\x1b[2J knock"' in run("search", "knock", *lib)
    assert run("search", "yellow", *lib).startswith("Nothing matched well")
    assert "not found  yellow" in run("order", "door.mp4", "yellow", "red", *lib)
    model = ("--model", "any", "--base-url", server.url)
    assert (
        run("ask", *lib, "exists | [does red]?", *model, "--json")["evidence"][0]["video"] == video
    )
    assert "seen at 0:04" in run("ask", video, "when | [does red]?", *lib, *model)

    assert run("remove", "door.mp4", *lib, "--json") == {"removed": [video]}
    assert "has no videos" in run("search", "red", *lib, status=2)


def test_one_video_needs_no_library(run):
    assert run("search", "blue", "--video", "v/door.mp4", "--json")["hits"][0]["start_s"] == 12
    events = run("order", "v/door.mp4", "green", "blue", "red", "--json")["events"]
    assert [event["time_s"] for event in events] == [4, 12, None]


def test_a_folder_needs_no_library(run, tmp_path, server):
    showing(tmp_path / "v" / "yard" / "gate.mp4", ("green", 2, 3), seconds=6)
    for places in (["v"], ["v/door.mp4", "v/yard"], ["--video", "v"]):
        hit = run("search", "green", *places, "--json")["hits"][0]
        assert (hit["video"], hit["start_s"]) == (str(tmp_path / "v/yard/gate.mp4"), 2)
    answer = run("ask", "v", "when | [does green]?", "--model", "any", "--base-url", server.url)
    assert "Best guess: That is seen at 0:02.0 in gate.mp4.\n" in answer
    assert list(tmp_path.rglob("*.db")) == Cache().libraries()


def test_offline_videos_are_listed_until_pruned(run, tmp_path):
    run("index", "v", "--library", "a.db")
    (tmp_path / "v" / "door.mp4").unlink()
    assert "1 offline" in run("index", "v", "--library", "a.db")
    assert "door.mp4 (offline)" in run("list", "--library", "a.db")
    assert "Removed" in run("index", "v", "--library", "a.db", "--prune")
    assert run("list", "--library", "a.db", "--json")["videos"] == []


@pytest.mark.parametrize("name", [command.name for command in cli.app.registered_commands])
def test_help_ends_with_examples_that_parse(run, name):
    _, examples = run(name, "--help").split("For example:")
    lines = [shlex.split(line) for line in examples.splitlines() if line.strip()]
    assert lines and all(line[:2] == ["longwatch", name] for line in lines)
    for line in lines:
        typer.main.get_command(cli.app).commands[name].make_context(name, line[2:])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("search red", "a video, a folder, or --library FILE"),
        ("search red --library none.db", "There is no library at none.db"),
        ("search red --video gone.mp4", "does not exist"),
        ("index gone --library a.db", "does not exist"),
        ("index v --library v", "is not a file"),
        ("index v --library no/such/a.db", "Check that its folder exists"),
        ("index v --library a.db --workers 2", "is for --ray"),
        ("index v --library a.db --language zh", "for --transcribe"),
        ("ask", "a VIDEO, a folder, or --library"),
        ("search red gone", "does not exist"),
        ("ask v Who? --subtitles v/door.srt", "is for one video"),
        ("search red --library a.db --sensitivity 2", "give it to `longwatch index`"),
    ],
)
def test_mistakes(run, arguments, message):
    assert message in run(*arguments.split(), status=2)
