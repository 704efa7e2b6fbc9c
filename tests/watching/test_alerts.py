import io
import json
import os
import queue
import shutil
import socket
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

import longwatch
from longwatch import Library, Notice, OptionError, watch
from longwatch.library.ingest.growing import GrowingClip
from longwatch.tracking.chains import looks
from longwatch.tracking.chains.flow import carry
from longwatch.watching.keeping import Saved, parse_limit
from tests.support import ROOT, write
from tests.tracking.stage import Figure, filmed, pictures
from tests.watching.cameras import Camera, encoded

DOOR = "door=0,0.5 0.25,0.5 0.25,1 0,1"
AT_THE_DOOR = "exists | [anyone someone] [where at the door]"
CALLER = Figure("red", (2, 330, 120), (5, 50, 120), (9, 50, 120), (10, -10, 120))
PASSER = Figure("blue", (16, 330, 120), (18, 200, 120), (20, 330, 120))
QUICK = Figure("red", (1, -10, 120), (2, 50, 120), (5, 50, 120))

pytestmark = pytest.mark.usefixtures("colours")


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")


def piped(seconds, *figures):
    return io.BytesIO(b"".join(encoded([*pictures(seconds, *figures, fps=25)])))


def alerts(notices):
    return [each for each in notices if isinstance(each, Notice) and each.type == "alert"]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def test_each_event_raises_one_alert_with_its_picture(tmp_path):
    rules, library = [AT_THE_DOOR, "exists | [anyone anyone]"], Library(tmp_path / "a.db")
    notices = [*watch(piped(24, CALLER, PASSER), alert=rules, zone=DOOR, library=library)]
    assert notices[0].type == "rule" and "a person in the zone 'door'" in notices[0].message
    told = sorted(alerts(notices), key=lambda each: each.start_s)
    assert [(each.rule, round(each.start_s)) for each in told] == [
        (rules[1], 2),
        (rules[0], 5),
        (rules[1], 16),
    ]
    assert all(each.sure and each.picture.stat().st_size and each.track for each in told)
    assert len(library.alerts()) == 3
    # It is piped faster than real time, so a busy machine may fall behind.
    assert all("fallen behind" in each.message for each in notices if each.type == "warning")


def test_a_stay_is_timed_though_nothing_moves():
    waiting = Figure("red", (2, -10, 120), (3, 50, 120), (22, 50, 120), (23, -10, 120))
    rules = [f"{AT_THE_DOOR} [longer for {seconds} s]" for seconds in (15, 25)]
    assert [
        each.rule for each in alerts(watch(piped(28, waiting), alert=rules, zone=DOOR))
    ] == rules[:1]


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("said | [topic help]", "nothing to see"),
        ("exists | [known my mother] [in comes]", "cannot tell"),
        ("exists | [anyone someone] [clock after 10 pm]", "names a time"),
        ("exists | the [nth third] [thing car]", "earlier footage"),
        ("exists | [no no] [thing car] [where in the bay]", "not to happen"),
        (" ", "characters"),
    ],
)
def test_a_rule_that_cannot_be_checked_is_refused_at_the_start(rule, cause):
    with pytest.raises(OptionError, match=cause):
        next(watch("http://127.0.0.1:9/", alert=rule))


def test_cameras_from_a_file_alert_while_the_thing_is_in_view(tmp_path):
    takes = [encoded([*pictures(6, *each, fps=25)]) for each in ([QUICK], [])]
    with Camera("http", takes[0]) as front, Camera("http", takes[1]) as back:
        (file := tmp_path / "cameras.toml").write_text(
            f'alert = "{AT_THE_DOOR}"\nduration = 5.5\nzones = {{door = "{DOOR[5:]}"}}\n'
            f'[cameras.front]\nurl = "{front.url}"\n[cameras.back]\nURL = "{back.url}"\n'
        )
        notices = [*watch(file)]
    (alert,) = alerts(notices)
    assert alert.camera == "front" and not alert.track.exited
    assert {each.camera for each in notices} == {"front", "back"}
    file.write_text('[cameras.front]\nurl = "rtsp://u:secret@127.0.0.1/"\nalret = "x"\n')
    with pytest.raises(OptionError, match="'alret'") as refusal:
        next(watch(file))
    assert "secret" not in str(refusal.value)


def test_a_webhook_that_is_down_gets_its_alert_later(caplog):
    bodies = []

    class Hook(BaseHTTPRequestHandler):
        def do_POST(self):
            bodies.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(503 if len(bodies) < 3 else 200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Hook) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"json://me:hunter2@127.0.0.1:{server.server_port}/hunter2"
        notices = [*watch(piped(6, QUICK), alert=AT_THE_DOOR, zone=DOOR, notify=url, name="porch")]
        server.shutdown()
    assert len(bodies) == 3 and bodies[2]["message"].startswith("porch: ")
    assert bodies[2]["attachments"][0]["mimetype"] == "image/jpeg"
    assert any("did not take" in (each.message or "") for each in notices)
    assert "hunter2" not in f"{notices} {caplog.text}"
    with pytest.raises(OptionError, match=r"^((?!hunter2).)*$"):
        next(watch(piped(1), alert=AT_THE_DOOR, zone=DOOR, notify="nothing://hunter2"))


@pytest.mark.skipif(not shutil.which("mosquitto"), reason="needs the mosquitto broker")
def test_an_alert_reaches_a_real_mqtt_broker():
    from paho.mqtt.client import CallbackAPIVersion, Client

    port, messages = free_port(), queue.SimpleQueue()
    with subprocess.Popen(["mosquitto", "-p", str(port)], stderr=subprocess.PIPE) as broker:
        try:
            next(line for line in broker.stderr if line.endswith(b"running\n"))
            client = Client(CallbackAPIVersion.VERSION2)
            client.on_message = lambda *given: messages.put(given[-1].payload.decode())
            client.connect("127.0.0.1", port), client.subscribe("home/door"), client.loop_start()
            url = f"mqtt://127.0.0.1:{port}/home/door"
            assert alerts(watch(piped(6, QUICK), alert=AT_THE_DOOR, zone=DOOR, notify=url))
            assert "at the door" in messages.get(timeout=10)
            client.loop_stop()
        finally:
            broker.terminate()


def test_following_a_folder_alerts_once_across_files_and_not_for_old_ones(tmp_path, monkeypatch):
    monkeypatch.setattr("longwatch.library.ingest.follow.SETTLED_S", 0)
    monkeypatch.setattr("longwatch.library.library.POLL_S", 0)
    folder, shown = tmp_path / "porch", [*pictures(14, CALLER)]
    os.utime(filmed(folder / "2026-03-05_21-00-00.mp4", 6, QUICK), (0, 0))
    items = longwatch.follow(Library(tmp_path / "a.db"), folder, alert=AT_THE_DOOR, zone=DOOR)
    seen = [next(items), next(items)]
    for second in (0, 7):
        write(folder / f"2026-03-05_22-00-{second:02}.mp4", shown[10 * second :][:70], fps=10)
        seen += [next(items) for _ in range(4)]
    (alert,) = alerts(seen)
    assert (alert.camera, f"{alert.start:%H:%M:%S}") == ("porch", "22:00:04")


def test_keep_deletes_only_what_watch_saved(tmp_path):
    saved = Saved(tmp_path, "door", parse_limit("7 days"))
    old, edited, new, other = (tmp_path / f"door_{n}.mp4" for n in range(4))
    for path in (old, edited, new, other):
        path.write_bytes(b"x" * 600)
        os.utime(path, (0, time.time() if path == new else 1))
    for path in (old, edited, new):
        saved.add(path)
    edited.write_bytes(b"mine")
    os.utime(edited, (0, 1))
    assert saved.trim() == [old] and saved.trim() == []
    assert all(path.exists() for path in (edited, new, other))
    with pytest.raises(OptionError, match="7d"):
        parse_limit("7")


def test_keep_bounds_the_clips_and_the_library(tmp_path):
    library = Library(tmp_path / "a.db")
    clips = [
        n.clip for n in watch(piped(24, CALLER, PASSER), library=library, keep="1KB") if n.clip
    ]
    assert len(clips) > 2 and [each for each in clips if each.exists()] == clips[-1:]
    assert [each.video for each in library.videos()] == clips[-1:]


def test_a_list_of_format_1_is_read(tmp_path):
    shutil.copy(ROOT / "tests/watching/format-1.saved", tmp_path / ".door.saved")
    (clip := tmp_path / "door_2026-03-05_22-00-00.mp4").write_bytes(b"clip")
    os.utime(clip, (1, 1))
    assert Saved(tmp_path, "door", parse_limit("7d")).trim() == [clip]


def test_passers_by_are_events_of_their_own_and_no_long_stay():
    passing = [Figure("red", (t, -10, 120), (t + 3, 330, 120)) for t in (2, 7, 12)]
    rules = ["exists | [anyone anyone]", "exists | [anyone anyone] [longer for 8 s]"]
    assert [each.rule for each in alerts(watch(piped(18, *passing), alert=rules))] == rules[:1] * 3


def test_whoever_was_there_and_goes_has_not_come():
    going = Figure("red", (0, 100, 120), (6, 100, 120), (8, -10, 120))
    coming = Figure("blue", (14, 330, 120), (17, -10, 120))
    told = alerts(watch(piped(20, going, coming), alert="exists | [anyone someone] [in comes]"))
    assert [round(each.start_s) for each in told] == [14]


def test_a_clip_that_grows_gets_the_tracks_of_the_whole_for_about_the_same_work(
    tmp_path, monkeypatch
):
    passages = []
    monkeypatch.setattr(looks, "carry", lambda *given: passages.append(1) or carry(*given))
    shown, clip = [*pictures(12, CALLER)], tmp_path / "clip.mp4"

    def tracks(*lengths):
        library, growing = Library(None), GrowingClip(0.0, is_hurried=True, finds_changes=False)
        passages.clear()
        for length in lengths:
            library.index_grown(write(clip, shown[:length], fps=10), growing)
        return [(each.label, *each.interval) for each in library.tracks()], len(passages)

    ((label, *whole),), once = tracks(120)
    ((same, *grown),), in_rounds = tracks(*range(14, 120, 8), 120)
    assert label == same == "person" and grown == pytest.approx(whole, abs=0.15)
    assert in_rounds < 3 * once


def test_falling_behind_is_told_once_and_loses_no_alert(monkeypatch):
    monkeypatch.setattr("longwatch.watching.lookout._BEHIND_S", 0)
    notices = [*watch(piped(6, QUICK), alert=AT_THE_DOOR, zone=DOOR)]
    (warning,) = (each for each in notices if each.type == "warning")
    assert "fallen behind" in warning.message and len(alerts(notices)) == 1
