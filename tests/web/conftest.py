import os
import shutil
import socket
import threading
from contextlib import ExitStack
from types import SimpleNamespace

import httpx
import pytest
import uvicorn

from longwatch import Video
from longwatch.apps.web.app import create_app
from longwatch.llm import Model, Session
from tests.support import showing, srt, write

HOSTILE = "<img src=x onerror=alert(1)>"


class Talker(Model, Session):
    """Says one word, and the rest once `gate` is open."""

    name, tokens_per_picture, max_pictures, default_pictures, visual_tokens = (
        "talker",
        64,
        99,
        9,
        64,
    )

    def __init__(self):
        self.gate, self.asked, self.finished = threading.Event(), 0, 0
        self.gate.set()

    def watch(self, footage, progress=None):
        return self

    def reply(self, history, question, max_tokens):
        if question.endswith("Answer yes or no."):
            yield "Yes."
            return
        self.asked += 1
        yield "Something"
        while not self.gate.wait(0.02):
            yield " "
        yield f" {HOSTILE}"
        self.finished += 1


@pytest.fixture(scope="session")
def recordings(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recordings")
    lobby = showing(folder / "a lobby.mp4", ("red", 8, 9, (40, 40)), ("blue", 20, 22, (200, 90)))
    showing(folder / f"b {HOSTILE}.mp4", ("green", 12, 14, (90, 60)), seed=1)
    srt(folder / f"b {HOSTILE}.srt", (3, 5, f"a parcel {HOSTILE}"))
    pictures = [frame._picture.to_ndarray(format="rgb24") for frame in Video(lobby).frames()]
    write(folder / "c old.avi", pictures, codec="mpeg4", fps=5)
    (folder / "d broken.mp4").write_text("a secret, not a video")
    return folder


@pytest.fixture
def serving(colours):
    """Starts the app on loopback, with the `Talker` for a model."""

    def start(*paths, library=None, token=None, port=0, **options):
        model = options.setdefault("model", Talker())
        app = create_app(paths, library, token, **options)
        listener = stack.enter_context(socket.create_server(("127.0.0.1", port)))
        config = uvicorn.Config(app, log_level="critical", timeout_graceful_shutdown=1)
        server, url = uvicorn.Server(config), f"http://127.0.0.1:{listener.getsockname()[1]}"
        (thread := threading.Thread(target=server.run, args=[[listener]], daemon=True)).start()
        stack.callback(thread.join)
        stack.callback(setattr, server, "should_exit", True)
        if isinstance(model, Talker):
            stack.callback(model.gate.set)
        http = stack.enter_context(httpx.Client(base_url=url, trust_env=False, timeout=60))
        return SimpleNamespace(url=url, server=server, http=http, model=model)

    with ExitStack() as stack:
        yield start


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    firefox = os.environ.get("FIREFOX")
    if not (path := firefox or os.environ.get("CHROMIUM") or shutil.which("chromium")):
        pytest.skip("there is no chromium on PATH, and CHROMIUM is not set")
    with sync_playwright() as playwright:
        if firefox:  # over WebDriver BiDi, for which Firefox 153 needs Playwright 1.58
            yield playwright.firefox.launch(executable_path=path, channel="moz-firefox")
        else:
            yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def page(browser):
    """Fails the test on any script error, blocked resource, dialog or request to another host."""
    page, faults = browser.new_page(viewport={"width": 1280, "height": 800}), []
    own = ("http://127.0.0.1:", "file:", "data:", "blob:")
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: (faults.append(dialog), dialog.dismiss()))
    page.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))
    page.on("request", lambda sent: sent.url.startswith(own) or faults.append(sent.url))
    yield page
    page.close()
    assert not faults
