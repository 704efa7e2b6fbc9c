"""With a tiny random model, which can still learn the times of frames that it cannot describe."""

import itertools
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from safetensors import safe_open
from safetensors.torch import load_file, save_file

import longwatch
from longwatch import ModelError, OptionError
from longwatch.common.progress import silent
from longwatch.learning.tuning import captions, wordings
from longwatch.learning.tuning.clips import Clip, View, read_clips
from longwatch.learning.tuning.edits import Edit
from longwatch.learning.tuning.examples import Example, Examples
from longwatch.learning.tuning.exchanges import Exchange
from longwatch.learning.tuning.listing import read_listing
from longwatch.learning.tuning.objective import Objective, Reading
from longwatch.llm import load_model
from longwatch.llm.smolvlm.prompt import conversation_tokens
from longwatch.nn.connector import TemporalConnector
from longwatch.nn.time_marks import time_marks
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
    monkeypatch.setattr(
        "longwatch.learning.tuning.captions.shortened", lambda _: f"s{next(numbers)}"
    )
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
    example = Example([Edit(frames[:2], [0, 9], 10), video], exchanges)
    packed, found = Objective(model, model.adapter, None)._predict(
        example, Reading("3d"), model.adapter
    )
    asked = [*conversation_tokens(model.vocabulary, [], "Why?"), *model.vocabulary.text(" hi")]
    expected = model.watch(shown).logits(asked).log_softmax(0)
    assert packed.lengths == [5, 4, 4, 4]
    torch.testing.assert_close(found[-1], expected, atol=1e-3, rtol=0)


def test_captions_written_together_are_those_written_one_by_one(tiny_models):
    model, images = (
        load_model(tiny_models["smolvlm"], exact=True),
        [Image.fromarray(scenery(n)) for n in range(3)],
    )
    alone = [
        "".join(model.look(each).reply([], captions._QUESTION, captions._MOST_TOKENS))
        for each in images
    ]
    together = captions.captions_of(torch.stack([model.encode(each)[0] for each in images]), model)
    assert together == [*map(captions.shortened, alone)] and len({*together}) > 1


@given(st.lists(st.floats(0.1, 100), min_size=1, max_size=8), st.floats(0.1, 100))
def test_time_marks_do_not_depend_on_the_scale_of_time(spans_s, scale):
    *times_s, end_s = itertools.accumulate(spans_s, initial=0)
    tokens = torch.randn(len(spans_s), 4, 8, generator=torch.Generator().manual_seed(0))
    marks, scaled = (
        time_marks(tokens, s * torch.tensor(times_s).double(), s * end_s) for s in (1, scale)
    )
    torch.testing.assert_close(marks, scaled, atol=1e-3, rtol=0)


def test_a_frame_is_marked_with_the_time_of_all_that_look_like_it():
    a, b, c = torch.eye(3)[:, None]
    marks = time_marks(torch.stack([a, a, b, a, c]), torch.tensor([0.0, 2, 4, 7, 9]), 10)
    assert (2 * (marks[:, 3] - marks[4, 3])).exp().tolist() == pytest.approx([6, 6, 3, 6, 1], 0.01)


def test_the_connector_starts_as_the_identity_and_then_looks_both_ways():
    torch.manual_seed(0)
    connector, tokens, times_s = TemporalConnector(16), torch.randn(3, 4, 16), torch.arange(3.0)
    assert torch.equal(connector(tokens, times_s)[0], tokens)
    torch.nn.init.normal_(connector.widen.weight)
    connector(tokens.requires_grad_(), times_s)[0][1].sum().backward()
    assert (tokens.grad.abs().sum(-1) > 0).all()


def numbered_clips():
    """Every token of a clip is its number, and so is its caption."""
    sizes = enumerate([1, 2, 3] * 4)
    views = [View(torch.full((n, 4, 2), c), [f"clip{c}x"] * n) for c, n in sizes]
    return [Clip(Path(str(c)), [0, 1, 5][: len(v.tokens)], [v]) for c, v in enumerate(views)]


@given(st.integers(0, 2**32), st.floats(0, 1), st.integers(6, 40))
def test_the_answers_about_order_are_true_of_each_twin(seed, level, frames):
    clips = numbered_clips()
    example = Examples(clips, np.random.default_rng(seed), frames, level).of_an_edit(
        clips[seed % 12]
    )
    for number, video in enumerate(example.videos):
        assert np.all(np.diff([*video.times_s, video.end_s]) > 0)
        shown = [f"clip{int(frame[0, 0])}x" for frame in video.frames]
        for each in example.exchanges:
            question, *lines = each.question.removeprefix("Question: ").splitlines()
            options = dict(line.split(". ") for line in lines[1:-1])
            for asked, best in ((wordings.FIRST, min), (wordings.LAST, max)):
                if question in asked and options:
                    assert options[each.answers[number]] == best(options.values(), key=shown.index)


def test_a_list_of_captions_is_learnt_from_with_its_parts_and_crops(base, videos, tmp_path):
    rows = [f"{videos / f'{n}.mp4'};0:00,5;;goes {n}|moves {n};returns {n}" for n in range(6)]
    (file := tmp_path / "c.csv").write_text(
        "\n".join(["My clips", "Path;Start;End;Caption;Backwards", *rows])
    )
    clips, _ = read_clips(read_listing(file), load_model(base), False, 3, silent)
    assert (clips[2].captions, clips[2].backwards) == (("goes 2", "moves 2"), ("returns 2",))
    assert clips[0].times_s[0] >= 0.5 and not torch.equal(*(v.tokens for v in clips[0].views[1:]))
    assert longwatch.tune(file, out=tmp_path / "tuned", model=base, epochs=1, views=3).steps == 3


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
    assert np.median(losses[-5:]) < 0.75 * np.median(losses[:3])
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
    refused("--frames", frames=200)


@pytest.mark.parametrize("version", [1, 2])
def test_an_adapter_of_each_format_opens(base, tmp_path, monkeypatch, version):
    monkeypatch.chdir(base.parent)  # its base is the folder `smolvlm`
    model = load_model(Path(__file__).with_name(f"format-{version}"))
    assert (model.positions, model.tokens_per_picture) == ("3d", 4)
    assert not torch.equal(logits(model), logits(model, (0, 26, 30)))
    assert model.adapter.marks.any() == (version > 1)


def test_a_run_from_before_the_marks_goes_on(base, videos, tmp_path):
    longwatch.tune(videos, out=tmp_path, model=base, epochs=1)
    with safe_open(path := tmp_path / "checkpoint.safetensors", "pt") as file:
        about = file.metadata()
    save_file({k: v.clone() for k, v in load_file(path).items() if "marks" not in k}, path, about)
    run = longwatch.tune(videos, out=tmp_path, model=base, epochs=2, resume=True)
    assert (run.resumed_from, run.steps) == (3, 6)


def test_an_adapter_from_the_future_or_with_lost_weights_is_refused(base, tmp_path):
    settings = adapted(base, tmp_path) / "longwatch.json"
    (tmp_path / "connector.safetensors").write_bytes(b"")
    with pytest.raises(ModelError, match="could not be loaded"):
        load_model(tmp_path)
    settings.write_text(json.dumps({"version": 99}))
    with pytest.raises(ModelError, match="Upgrade"):
        load_model(tmp_path)
