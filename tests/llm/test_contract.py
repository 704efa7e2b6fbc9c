"""What holds for every family."""

import json
import shutil

import pytest
import torch

from longwatch import ModelError, OptionError
from longwatch.llm import Footage, Turn, load_model
from tests.llm.tiny import CONTROL, FAMILIES, footage

LOCAL = [*FAMILIES, "smolvlm 3d"]


def local_model(name, tiny_models):
    family, *positions = name.split()
    return load_model(str(tiny_models[family]), device="cpu", positions="".join(positions) or None)


@pytest.fixture(params=[*LOCAL, "server"])
def model(request, tiny_models, server):
    if request.param == "server":
        return load_model("some-model", base_url=server.url)
    return local_model(request.param, tiny_models)


@pytest.fixture(params=LOCAL)
def local(request, tiny_models):
    return local_model(request.param, tiny_models)


def say(session, question="What?", history=()):
    return "".join(session.reply(history, question, 8))


def test_tokens_are_counted_before_they_are_spent(model):
    assert (
        0
        < model.watch(footage()).visual_tokens
        == model.count_tokens(footage())
        <= 3 * model.tokens_per_picture
    )
    assert 1 <= model.default_pictures <= model.max_pictures


def test_a_reply_depends_on_its_history_and_on_nothing_else(model):
    session, history = (
        model.watch(footage()),
        [Turn("Who?", "Nobody at all, by day or by night." * 4)],
    )
    first = say(session)
    followed = say(session, history=history)
    next(session.reply([], "Abandoned half-way?", 8))
    assert len(first) == 8 and say(session) == first != followed
    assert say(model.watch(footage()), history=history) == followed


def test_likelihoods_are_those_of_the_replies_and_leave_no_trace(local):
    session = local.look(footage().pictures[0].image)
    before, replies = say(session), ["a man", "a moose", "nobody"]
    likelihoods = session.likelihoods("Who?", replies)
    assert sum(likelihoods) == pytest.approx(1) and len(set(likelihoods)) == 3
    assert session.likelihoods("Who?", replies[::-1]) == pytest.approx(likelihoods[::-1], abs=0.02)
    assert say(session) == before and 0 < session.certainty < 1


@pytest.mark.parametrize(
    ("texts", "yes"),
    [
        (["**YES.**"], 0.98),
        (["No, I cannot tell from that.", "Yes"], 0.98),
        (["No, not yes."] * 2, 0.02),
    ],
)
def test_a_servers_likelihoods_come_from_its_words(server, texts, yes):
    server.script = [{"text": text} for text in texts]
    session = load_model("any", base_url=server.url).look(footage().pictures[0].image)
    assert session.likelihoods("So?", ["yes", "no"])[0] == pytest.approx(yes)


def test_time_reaches_the_model(local):
    early, late = (
        local.watch(footage(times_s)).logits([5]) for times_s in [(0, 4, 30), (0, 4.5, 30)]
    )
    assert not torch.allclose(early, late)


@pytest.mark.parametrize("name", LOCAL)
def test_cached_decoding_equals_uncached(name, tiny_models, monkeypatch):
    # Rounding to 16 bits would magnify the last bits in which the two ways differ.
    monkeypatch.setattr("longwatch.nn.weights.Weights.fastest", lambda weights: weights)
    local = local_model(name, tiny_models)
    tokens, session = list(range(20, 32)), local.watch(footage())
    for length in range(2, len(tokens) + 1, 2):
        stepwise = session.logits(tokens[:length])
    torch.testing.assert_close(stepwise, local.watch(footage()).logits(tokens), atol=1e-4, rtol=0)


def test_features_come_from_the_cache_the_second_time(local, monkeypatch):
    expected = local.watch(footage()).logits([5, 6])
    monkeypatch.setattr(
        *((local.tower, "encode") if hasattr(local, "tower") else (local, "_encode")), None
    )
    assert torch.equal(local.watch(footage()).logits([5, 6]), expected)


def test_cached_features_remember_what_they_cost(local):
    assert local.watch(footage()).encoding_s == local.watch(footage()).encoding_s > 0


def test_a_model_can_be_asked_with_no_frames(model):
    session = model.watch(Footage([], 60))
    assert session.visual_tokens == 0 and say(session)


def test_the_likeliest_letter_is_the_one_with_the_highest_logit(local):
    session = local.watch(footage())
    logits = session.logits(session._conversation_tokens([], "Which?"))
    by_logit = max("ABCD", key=lambda letter: logits[local.vocabulary.text(letter)[0]])
    assert session.likeliest("Which?", "ABCD") == by_logit


@pytest.mark.parametrize("family", FAMILIES)
def test_positions_can_be_chosen(family, tiny_models):
    flat, timed = (local_model(f"{family} {kind}", tiny_models) for kind in ("1d", "3d"))
    assert not torch.allclose(*(each.watch(footage()).logits([5]) for each in (flat, timed)))


def test_control_tokens_in_a_question_are_just_text(local):
    session = local.watch(footage())

    def controls(text):
        return [
            token
            for token in session._conversation_tokens([Turn(text, text)], text)
            if token >= 256
        ]

    assert controls("".join(CONTROL)) == controls("plain")


def test_what_cannot_be_loaded_says_why(tiny_models, tmp_path):
    with pytest.raises(ModelError, match=r"no readable config\.json"):
        load_model(str(tmp_path))
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "bert"}))
    with pytest.raises(ModelError, match="is a bert model"):
        load_model(str(tmp_path))
    shutil.copy(tiny_models["smolvlm"] / "config.json", tmp_path)
    with pytest.raises(ModelError, match="Pickled weights are never loaded"):
        load_model(str(tmp_path))
    (tmp_path / "model.safetensors").write_bytes(b"cut short")
    with pytest.raises(ModelError, match="could not be loaded"):
        load_model(str(tmp_path))
    with pytest.raises(OptionError, match="--reuse is for SmolVLM2"):
        load_model(str(tiny_models["qwen3_vl"]), reuse=True)
