import base64
import io
import socket
import traceback

import pytest
from PIL import Image

import longwatch
from longwatch import ModelError, OptionError
from longwatch.llm import load_model
from tests.llm.tiny import footage

KEY = "a-secret-for-tests"


def say(url, **options):
    return "".join(
        load_model("seer", base_url=url, **options).watch(footage()).reply([], "What?", 4)
    )


def test_the_request_alternates_times_and_pictures(server, visits, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    conversation = longwatch.Conversation(visits, model="seer", base_url=server.url)
    first = conversation.ask("What {0} happens?")
    conversation.ask("And then?")

    path, authorization, request = server.requests[-1]
    assert (path, authorization, request["model"]) == (
        "/v1/chat/completions",
        f"Bearer {KEY}",
        "seer",
    )
    opening, *rest = request["messages"]
    assert [message["content"] for message in rest] == [first.answer, "And then?"]
    _, *parts, question = opening["content"]
    assert question == {"type": "text", "text": "What {0} happens?"}
    stamps = [part["text"] for part in parts[::2] if "Close-up" not in part["text"]]
    assert stamps == [f"Frame at 0:{frame.time_s:04.1f}:" for frame in first.evidence]
    for part in parts[1::2]:
        encoded = part["image_url"]["url"].removeprefix("data:image/jpeg;base64,")
        assert Image.open(io.BytesIO(base64.b64decode(encoded))).size == (320, 180)


def test_a_passing_fault_is_retried(server):
    server.script += [{"status": 503, "message": "busy"}] * 2
    assert len(say(server.url)) == 4 and len(server.requests) == 3


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (
            {"status": 400, "message": "This model's maximum context length is 4096"},
            "overflow the context",
        ),
        ({"status": 401, "message": f"bad key {KEY}"}, "refused the key"),
        ({"status": 404, "message": f"no such model for {KEY}"}, "no such model"),
        ({"wait_s": 1.5}, "did not answer in time"),
        ({"break_off": True}, "broke off"),
    ],
)
def test_failures_are_explained_without_the_key(server, monkeypatch, act, message):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    server.script += [act] * 3
    with pytest.raises(ModelError, match=message) as caught:
        say(server.url, timeout_s=0.2 if "wait_s" in act else None)
    assert KEY not in "".join(traceback.format_exception(caught.value))


def test_a_server_that_is_not_there(server):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(ModelError, match="could not be reached"):
            say(f"http://127.0.0.1:{closed.getsockname()[1]}/v1")
    with pytest.raises(OptionError, match="give --model"):
        load_model(base_url=server.url)
    with pytest.raises(OptionError, match="must be like"):
        load_model("seer", base_url="http://localhost:8000v1")


def test_silently_dropped_pictures_are_noticed(server, visits):
    server.script = [{"text": "no plan"}, {"prompt_tokens": 100}]
    answer = longwatch.ask(visits, "What?", model="seer", base_url=server.url)
    assert "probably dropped some" in answer.warnings[0]


def test_the_environment_alone_sends_nothing(server, visits, tiny_models, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    assert longwatch.ask(visits, "What?", model=tiny_models["smolvlm"], max_answer_tokens=2).answer
    assert server.requests == []
