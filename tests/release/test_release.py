"""A program that was written against any release keeps working, and what it stored still opens."""

import importlib
import io
import json
import os
import shlex
import shutil
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from fastapi.testclient import TestClient

import longwatch
from longwatch.apps import cli
from longwatch.apps.agents import Folders, create_server
from longwatch.apps.web.app import create_app
from tests.lectures.decks import slide
from tests.release import surface
from tests.support import ROOT, showing, srt, write
from tests.tracking.stage import Figure, filmed
from tests.watching.cameras import encoded, pictures

HERE = Path(__file__).parent


def check(part, lines):
    lines = set(lines)
    if commit := os.environ.get("RECORD_RELEASE"):
        with (HERE / f"{commit}.{part}.txt").open("x") as file:
            file.writelines(f"{line}\n" for line in sorted(surface.documented(lines)))
    released = {
        line for path in HERE.glob(f"*.{part}.txt") for line in path.read_text().split("\n")
    }
    assert len(released) > 20 and sorted(released - lines - {""}) == []


@pytest.fixture
def videos(colours, tmp_path, monkeypatch):
    for colour in ("red", "green"):
        for seed in range(2):
            events = (colour, 2, 4), ("blue", 6, 7, (20, 20))
            showing(tmp_path / "v" / colour / f"{colour}{seed}.mp4", *events, seconds=9, seed=seed)
    srt(tmp_path / "v/red/red0.srt", (1, 2, "Hello"))
    monkeypatch.chdir(tmp_path)
    return tmp_path / "v"


@pytest.mark.parametrize(
    "line", sorted({n for path in HERE.glob("*.python.txt") for n in path.read_text().splitlines()})
)
def test_python_names_and_calls(line):
    surface.check_python(line)


def test_commands_and_flags():
    check("flags", surface.flags())


def test_json_keys(videos, server, monkeypatch, capsys):
    def run(command):
        monkeypatch.setattr(sys, "argv", ["longwatch", *shlex.split(command), "--json"])
        assert cli._run() == 0, command
        printed = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
        return [key for each in printed for key in surface.keys(command.split()[0], each)]

    monkeypatch.setattr("signal.signal", lambda *_: None)
    stream = io.BytesIO(b"".join(encoded(pictures(3, (1, 1.4)))))
    monkeypatch.setattr(sys, "stdin", SimpleNamespace(buffer=stream, isatty=lambda: False))
    video, model = "v/red/red0.mp4", f"--model any --base-url {server.url}"
    Path("q.csv").write_text(f"video,question,options,answer,task\n{video},Which?,a|b,A,order")
    Path("t.csv").write_text(f"path,label\n{video},red\nv/red/../red/red0.mp4,green")
    filmed("walk.mp4", 6, Figure("red", (1, 0, 90), (5, 320, 90)))
    write("talk.mp4", [np.asarray(slide("Sorting", "Compare two keys"))] * 8, fps=2)
    tiny = "v --recipe scratch --epochs 1 --batch-size 2 --set width=16 --set depth=1"
    commands = [
        f"sample {video} --out frames",
        f"report {video} --out report.html",
        f"ask {video} 'when | [does red]' {model}",
        f"evaluate-qa q.csv --out scores {model}",
        f"ablate q.csv --out table --row no-frames {model}",
        f"train {tiny} --out model",
        f"train {tiny} --out rates --find-lr",
        "evaluate model t.csv --views 1x1",
        f"classify {video} --model model --timeline",
        f"embed {video} --model model --out e.npy --views 1x1",
        "watch -",
        "track walk.mp4 --line 0.5,0,0.5,1 --what red --clips clips",
        "digest walk.mp4 --out digest.mp4",
        "slides talk.mp4 --out notes.md",
        "index v --library a.db",
        "list --library a.db",
        "search red --library a.db",
        f"order {video} red blue --library a.db",
        f"ask 'when | [does red]' --library a.db {model}",
        "remove green0.mp4 --library a.db",
    ]
    found = [key for command in commands for key in run(command)]
    (videos / "red/red1.mp4").rename(videos / "moved.mp4")
    (videos / "bad.mp4").write_text("text")
    found += run("index v --library a.db")
    found += surface.keys("manifest", json.loads(Path("frames/manifest.json").read_text()))
    check("json", found)


def test_routes_and_tools(videos, server):
    model = {"model": "any", "base_url": server.url}
    app = create_app([videos], None, None, **model)
    with TestClient(app, "http://localhost") as client:
        replies = {"POST /api/index": client.post("/api/index")}
        while client.get("/api/index").json()["type"] not in ("result", "error"):
            time.sleep(0.05)
        id = client.get("/api/videos").json()["videos"][0]["id"]
        for route in ("index", "videos", "videos/ID", "videos/ID/timeline", "search?q=red", "no"):
            replies[f"GET /api/{route}"] = client.get(f"/api/{route.replace('ID', id)}")
        asked = {"question": "when | [does green]", "video": id}
        replies["POST /api/ask"] = client.post("/api/ask", json=asked)
    last = {route: json.loads(reply.text.splitlines()[-1]) for route, reply in replies.items()}
    last["POST /api/index"] = {"type": last["POST /api/index"]["type"]}  # the rest varies
    found = [key for route, value in last.items() for key in surface.keys(route, value)]
    tools = surface.tools(create_server(Folders([videos]), None, model))
    check("routes", [*found, *surface.routes(app.openapi()), *tools])


@pytest.mark.parametrize(
    ("module", "sample"),
    [
        ("library.storage.migrations", "library/format-{}.db"),
        ("nn.checkpoints", "nn/format-{}"),
        ("learning.training.checkpoint", "training/format-{}.safetensors"),
        ("learning.evaluation.journal", "evaluation/format-{}"),
        ("outputs.frames.export", "scanning/format-{}"),
        ("llm.smolvlm.adapter", "tuning/format-{}"),
        ("events.spotter", "training/spotter-{}"),
        ("watching.keeping", "watching/format-{}.saved"),
    ],
)
def test_every_version_of_every_format_has_a_sample(module, sample):
    latest = importlib.import_module(f"longwatch.{module}").VERSION
    assert all((ROOT / "tests" / sample.format(n + 1)).exists() for n in range(latest))


def test_exported_frames_of_format_1_are_recognised_and_replaced(visits, tmp_path):
    out = shutil.copytree(ROOT / "tests/scanning/format-1", tmp_path / "out")
    before = json.loads((out / "manifest.json").read_text())
    frames = longwatch.sample(visits, out=out, start=25).frames
    assert {path.name for path in out.iterdir()} == {"manifest.json", frames[0].path.name}
    after = json.loads((out / "manifest.json").read_text())
    assert set(surface.keys("", before)) <= set(surface.keys("", after))
