"""The MCP server, through the SDK's own client."""

import base64
import io
import json
import os
import sys
import threading
import time

import anyio
import numpy as np
import pytest
from mcp import Client, StdioServerParameters
from PIL import Image

from longwatch import Library
from longwatch.apps.agents import Folders, _fitted, create_server
from longwatch.scanning import scan as scanning
from tests.support import showing, write


@pytest.fixture
def allowed(tmp_path):
    showing(tmp_path / "allowed/hall.mp4", ("blue", 8, 9, (40, 40)), ("red", 20, 22, (200, 90)))
    showing(tmp_path / "allowed-not/vault.mp4", ("green", 5, 6, (40, 40)))
    (tmp_path / "allowed/link.mp4").symlink_to(tmp_path / "allowed-not/vault.mp4")
    return tmp_path / "allowed"


def call(server, *calls):
    async def run():
        async with Client(server) as client:
            return [await client.call_tool(name, arguments) for name, arguments in calls]

    return anyio.run(run)


def test_an_agent_gets_timed_images_over_stdio(allowed):
    command = ["-m", "longwatch", "mcp", str(allowed)]
    server = StdioServerParameters(command=sys.executable, args=command, env=dict(os.environ))
    listed, sampled, greedy = call(
        server,
        ("list_videos", {}),
        ("sample", {"video": "hall.mp4", "max_frames": 2, "side": 160}),
        ("sample", {"video": "hall.mp4", "max_frames": 5000}),
    )
    assert listed.structured_content["videos"] == [str(allowed / "hall.mp4")] and greedy.is_error
    _, first, _, second, picture = sampled.content
    assert [int(json.loads(each.text)["time_s"]) for each in (first, second)] == [0, 20]
    image = Image.open(io.BytesIO(base64.b64decode(picture.data)))
    assert image.size == (160, 90) and image.getpixel((106, 51))[0] > 200


def test_excluded_videos_are_not_listed(allowed):
    showing(allowed / "Archive/old.mp4", ("red", 1, 2, (40, 40)))
    server = create_server(Folders([allowed]), None, {"exclude": ["Archive"]})
    (listed,) = call(server, ("list_videos", {}))
    assert listed.structured_content["videos"] == [str(allowed / "hall.mp4")]


def test_a_result_stays_under_a_megabyte(tmp_path):
    noise = np.random.default_rng(0).integers(0, 255, (6, 720, 1280, 3), np.uint8)
    write(tmp_path / "a.mp4", noise // np.arange(1, 7, dtype=np.uint8).reshape(6, 1, 1, 1), fps=1)
    (result,) = call(
        create_server(Folders([tmp_path]), None, {}), ("sample", {"video": "a.mp4", "side": 1280})
    )
    assert len(result.content) > 4 and 300_000 < len(result.model_dump_json()) < 1_000_000
    fitted = _fitted({"tracks": [{"path": [[0.1234] * 3] * 500}] * 200, "warnings": []})
    assert 2 * len(json.dumps(fitted, indent=2)) < 1_000_000
    assert fitted["warnings"] == [f"Only the first {len(fitted['tracks'])} of 200 tracks fit."]


@pytest.mark.parametrize("indexed", [False, True])
def test_search_order_and_ask(allowed, colours, server, tmp_path, indexed):
    if indexed:
        Library(tmp_path / "a.db").index(tmp_path)
    options = {"model": "any", "base_url": server.url}
    tools = create_server(Folders([allowed]), tmp_path / "a.db" if indexed else None, options)
    where = {} if indexed else {"video": "hall.mp4"}
    plan = {"kind": "count", "subjects": [{"thing": "person"}], "start_s": 15}
    red, green, order, answer, planned = (
        each.structured_content
        for each in call(
            tools,
            ("search", {"query": "red", **where}),
            ("search", {"query": "green", **where}),
            ("order", {"video": "hall.mp4", "events": ["red", "blue"]}),
            ("ask", {"question": "Anything green?", **where}),
            ("ask", {"question": "Tally.", "plan": plan, **where}),
        )
    )
    assert red["hits"][0]["start_s"] == 20 and not green["matched"]
    assert [event["text"] for event in order["events"]] == ["blue", "red"]
    assert answer["answer"] and "vault" not in json.dumps([green, answer])
    assert planned["understood"] == "count: a person, from 0:15.0"
    assert planned["answer"].startswith("1 person, at 0:20")


def test_nothing_outside_the_folders_is_read(allowed):
    outside = allowed.with_name("allowed-not") / "vault.mp4"
    names = [str(outside), "../allowed-not/vault.mp4", "link.mp4", "gone.mp4", "a\0b", "x" * 999]
    more = {
        "sample": {},
        "search": {"query": "a"},
        "order": {"events": ["a"]},
        "ask": {"question": "a"},
    }
    calls = [(tool, {"video": name, **rest}) for name in names for tool, rest in more.items()]
    for result in call(create_server(Folders([allowed]), None, {}), *calls):
        assert result.is_error and "in the allowed folders" in result.content[0].text


@pytest.mark.parametrize("retry", [{}, {"end": 5}])
def test_a_retry_goes_on_from_a_call_that_timed_out(allowed, monkeypatch, retry):
    scan, started, finished = scanning.scan, threading.Event(), []

    def slow(video, options, progress, **keywords):
        for _ in range(0 if started.is_set() else 30):
            started.set()
            time.sleep(0.03)
            progress("Scanning", 0, None)
        finished.append(options.end_s)
        return scan(video, options, progress, **keywords)

    async def run():
        async with Client(create_server(Folders([allowed]), None, {})) as client:
            async with anyio.create_task_group() as group:
                group.start_soon(client.call_tool, "sample", {"video": "hall.mp4"})
                await anyio.to_thread.run_sync(started.wait)
                group.cancel_scope.cancel()
            await anyio.sleep(0.1)
            return await client.call_tool("sample", {"video": "hall.mp4"} | retry)

    monkeypatch.setattr(scanning, "scan", slow)
    assert not anyio.run(run).is_error and finished == [retry.get("end", float("inf"))]
