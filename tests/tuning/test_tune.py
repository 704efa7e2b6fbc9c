"""With a tiny random model, which can still learn the times of frames that it cannot describe."""

import copy
import itertools
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file

import longwatch
from longwatch import ModelError, OptionError
from longwatch.learning.tuning import wordings
from longwatch.learning.tuning.clips import Clip
from longwatch.learning.tuning.edits import Edit
from longwatch.learning.tuning.examples import Example, Examples, Exchange
from longwatch.learning.tuning.objective import Objective
from longwatch.llm import load_model
from longwatch.llm.smolvlm.prompt import conversation_tokens
from longwatch.nn.connector import TemporalConnector
from tests.llm.tiny import footage
from tests.support import scenery, with_square, write
from tests.tuning.adapters import adapted


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    for n in range(6):
        pictures = [with_square(scenery(n), 20 * step, 40, 50) for step in range(8)]
        write(folder / f"{n}.mp4", pictures, fps=4)
    return folder


@pytest.fixture
def base(tiny_models, monkeypatch):
    numbers = itertools.count()
    monkeypatch.setattr("longwatch.learning.tuning.clips._caption", lambda *_: f"s{next(numbers)}")
    return tiny_models["smolvlm"]


def logits(model, times_s=(0.0, 4.0, 30.0)):
    session = model.watch(footage(times_s))
    return session.logits(conversation_tokens(model.vocabulary, [], "Why?"))


def test_an_untrained_adapter_changes_nothing_and_a_trained_one_no_single_picture(base, tmp_path):
    untrained, stock = load_model(adapted(base, tmp_path, "all", "1d", 0)), load_model(base)
    assert torch.equal(logits(untrained), logits(stock))
    stock = load_model(base, drop=False)
    tuned, image = load_model(adapted(base, tmp_path)), footage().pictures[0].image
    assert tuned.watch(footage()).visual_tokens * 4 == stock.watch(footage()).visual_tokens
    assert tuned.look(image).likelihoods("?", "ab") == stock.look(image).likelihoods("?", "ab")


@pytest.mark.parametrize("tokens", ["all", "pooled", "connector"])
def test_training_computes_what_answering_does(base, tmp_path, tokens):
    model = load_model(adapted(base, tmp_path, tokens), exact=True)
    shown = footage()
    frames = [model.encode(picture.image)[0].clone() for picture in shown.pictures]
    video = Edit(frames, [picture.time_s for picture in shown.pictures], shown.end_s)
    exchanges = [Exchange("Who?", ["abc", "de"]), Exchange("Why?", ["fg", "hi"])]
    objective = Objective(model, model.adapter, None)
    packed, found = objective._predict(video, Example([video], exchanges, True), model.adapter)
    asked = [*conversation_tokens(model.vocabulary, [], "Why?"), *model.vocabulary.text(" hi")]
    expected = model.watch(shown).logits(asked).log_softmax(0)
    assert packed.lengths == [5, 4, 4, 4]
    torch.testing.assert_close(found[-1], expected, atol=1e-3, rtol=0)


@pytest.mark.parametrize(
    ("positions", "tokens", "knows"),
    [("1d", "pooled", False), ("3d", "pooled", True), ("1d", "connector", True)],
)
def test_without_stamps_only_3d_and_the_connector_know_a_gap(
    base, tmp_path, positions, tokens, knows
):
    model = load_model(adapted(base, tmp_path, tokens, positions))
    model = copy.copy(model)  # the loaded one is shared
    model.stamps = False
    assert torch.equal(logits(model, (0, 4, 30)), logits(model, (0, 26, 30))) != knows


def test_the_connector_starts_as_the_identity_and_then_looks_both_ways():
    torch.manual_seed(0)
    connector, tokens, times_s = TemporalConnector(16), torch.randn(3, 4, 16), torch.arange(3.0)
    assert torch.equal(connector(tokens, times_s)[0], tokens)
    torch.nn.init.normal_(connector.widen.weight)
    connector(tokens.requires_grad_(), times_s)[0][1].sum().backward()
    assert (tokens.grad.abs().sum(-1) > 0).all()


@given(st.integers(0, 2**32), st.floats(0, 1))
def test_every_question_has_opposite_answers_for_the_twins(seed, level):
    said = ["a man standing", "a man lying", "a room", "a girl sitting", "a road", "a man walking"]
    clips = [
        Clip(Path(), [0, 1, 5][:n], torch.full((n, 4, 2), c), f"c{c}", said[c], f"{said[c - 1]}!")
        for c, n in enumerate([1, 2, 3] * 2)
    ]
    example = Examples(clips, seed, level).about(clips[seed % 6])
    assert example.is_ordinary or len(example.videos) == 2
    for exchange in [] if example.is_ordinary else example.exchanges:
        assert len(set(exchange.answers)) == 2
    assert all(np.all(np.diff(video.times_s) > 0) for video in example.videos)


def test_a_movement_is_named_by_the_postures_at_its_two_ends():
    said = ["a man standing", "a man lying"]
    clips = [
        Clip(
            Path(), [0, 1], torch.tensor([c % 2, 1 - c % 2]), f"c{c}", said[c % 2], said[1 - c % 2]
        )
        for c in range(6)
    ]
    down, up = wordings.MOVEMENTS["upright", "lying"]
    checked = 0
    for seed in range(60):
        videos, exchanges = Examples(clips, seed)._reverse(clips[0])
        for answers in (each.answers for each in exchanges):
            if answers[0].lower().rstrip(".") in down + up:
                assert answers[0].lower().rstrip(".") in down
                assert [int(video.frames[-1]) for video in videos] == [1, 0]
                checked += 1
    assert checked


def test_tuning_goes_on_after_a_kill_to_the_same_weights(base, videos, tmp_path, monkeypatch):
    def kill(stage, done, total):
        if stage.startswith("Training") and done == 4:
            raise KeyboardInterrupt

    monkeypatch.setattr(
        "longwatch.learning.training.run.time.monotonic", itertools.count(0, 100).__next__
    )
    options = {"model": base, "epochs": 2}
    whole = longwatch.tune(videos, out=tmp_path / "whole", **options)
    with pytest.raises(KeyboardInterrupt):
        longwatch.tune(videos, out=tmp_path / "parts", progress=kill, **options)
    monkeypatch.setattr("longwatch.llm.smolvlm.vision.VisionTower.encode", None)  # it is cached
    resumed = longwatch.tune(videos, out=tmp_path / "parts", **options)
    assert (resumed.resumed_from, resumed.steps, resumed.history) == (3, 6, whole.history)
    for name in ("adapter_model.safetensors", "connector.safetensors"):
        torch.testing.assert_close(load_file(resumed.model / name), load_file(whole.model / name))
    with pytest.raises(OptionError, match="other tokens"):
        longwatch.tune(videos, out=tmp_path / "parts", tokens="all", **options)


def test_the_command_learns_a_file_of_questions_and_ask_uses_it(base, videos, tmp_path):
    rows = [f"{videos / f'{n}.mp4'},Which?,x|y,{'AB'[n]}" for n in range(2)]
    (file := tmp_path / "q.csv").write_text("\n".join(["video,question,options,answer", *rows]))
    run = longwatch.tune(file, out=tmp_path / "tuned", model=base, epochs=30, lr=0.01)
    losses = [epoch.loss for epoch in run.history]
    assert np.mean(losses[-5:]) < 0.7 * np.mean(losses[:3])
    answer = longwatch.ask(videos / "0.mp4", "Why?", model=run.model, max_answer_tokens=2)
    assert answer.model == str(run.model) and answer.visual_tokens % 4 == 0


def test_mistakes_are_named(base, videos, tmp_path):
    def refused(match, data=videos, **options):
        with pytest.raises(OptionError, match=match):
            longwatch.tune(data, out=tmp_path / "out", **{"model": base} | options)

    (few := tmp_path / "few").mkdir()
    refused("no videos", few)
    shutil.copy(videos / "0.mp4", few)
    (few / "broken.mp4").write_bytes(b"no")
    refused("needs 6 or more", few)
    refused("Give the folder", videos / "0.mp4")
    refused("--tokens", tokens="half")
    refused("--epochs", epochs=0)
    refused("untuned", model=adapted(base, tmp_path / "tuned"))
    assert load_model(tmp_path / "tuned", positions="1d").positions == "1d"


def test_an_adapter_of_format_1_opens(base, tmp_path, monkeypatch):
    monkeypatch.chdir(base.parent)  # its base is the folder `smolvlm`
    model = load_model(Path(__file__).with_name("format-1"))
    assert (model.positions, model.tokens_per_picture) == ("3d", 4)
    assert not torch.equal(logits(model), logits(model, (0, 26, 30)))


def test_an_adapter_from_the_future_or_with_lost_weights_is_refused(base, tmp_path):
    settings = adapted(base, tmp_path) / "longwatch.json"
    (tmp_path / "connector.safetensors").write_bytes(b"")
    with pytest.raises(ModelError, match="could not be loaded"):
        load_model(tmp_path)
    settings.write_text(json.dumps({"version": 99}))
    with pytest.raises(ModelError, match="Upgrade"):
        load_model(tmp_path)
