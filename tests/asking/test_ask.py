import gc
import shutil
import weakref
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import longwatch
from longwatch import Conversation, OptionError, Video
from longwatch.asking.pictures import Pictures
from longwatch.llm import load_model
from longwatch.scanning import scan
from tests.support import scenery, with_square, write


@pytest.fixture(scope="module")
def model(tiny_models):
    return load_model(str(tiny_models["smolvlm"]))


@pytest.fixture(scope="module")
def many_events(tmp_path_factory):
    stage = scenery()
    pictures = [with_square(stage, 10 + i // 20 * 14, 50, 22 * (i % 20 == 15)) for i in range(400)]
    return write(tmp_path_factory.mktemp("videos") / "many.mp4", pictures, fps=5)


def test_an_answer_streams_and_accounts_for_itself(visits, model):
    pieces = []
    answer = longwatch.ask(
        visits, "What?", model=model, max_answer_tokens=5, on_text=pieces.append, relevance=False
    )
    assert "".join(pieces) == answer.answer and len(pieces) == 5
    assert answer.evidence == longwatch.sample(visits).frames
    assert (answer.at_1_fps.frames, answer.at_1_fps.visual_tokens) == (30, 30 * 16)


def test_an_answer_frees_its_memory_without_waiting_for_a_collection(visits, model, colours):
    gc.disable()
    try:
        conversation = Conversation(visits, model=model, eager=False)
        conversation.ask("when | [does red]", max_answer_tokens=1)
        looking = conversation._pipeline._verifier.looking
        held = [weakref.ref(each) for each in (looking, looking._views, looking._library)]
        del conversation, looking
        assert [each() for each in held] == [None] * 3
    finally:
        gc.enable()


def test_a_second_question_repeats_neither_scan_nor_vision(visits, model, tmp_path, monkeypatch):
    first = longwatch.ask(visits, "What?", model=model, max_answer_tokens=5)
    monkeypatch.setattr(scan, "scan", None)
    monkeypatch.setattr(model.tower, "encode", None)
    again = longwatch.ask(
        shutil.copy(visits, tmp_path / "moved.mp4"),
        "What?",
        model=model,
        max_answer_tokens=5,
        max_frames=9,
    )
    assert (again.answer, again.evidence) == (first.answer, first.evidence)
    with pytest.raises(TypeError, match="not callable"):  # other settings are another scan
        longwatch.ask(visits, "What?", model=model, sensitivity=2)


def test_a_conversation_computes_only_what_is_new(visits, model, monkeypatch):
    conversation, lengths = Conversation(visits, model=model, relevance=False), []
    conversation.ask("What?", max_answer_tokens=3)
    forward = model.decoder.forward
    monkeypatch.setattr(
        model.decoder, "forward", lambda x, *rest: lengths.append(len(x)) or forward(x, *rest)
    )
    answer = conversation.ask("When?", max_answer_tokens=3)
    assert sum(lengths) < 40 and answer.seconds.vision == 0


def test_a_full_context_forgets_the_oldest_turn_and_says_so(visits, model):
    conversation = Conversation(visits, model=model)
    warnings = [conversation.ask(letter * 1500, max_answer_tokens=1).warnings for letter in "abc"]
    assert [turn.question[0] for turn in conversation.history] == ["b", "c"]
    assert "forgot" in " ".join(warnings[2])


@settings(max_examples=12)
@given(st.integers(16, 500), st.none() | st.integers(1, 30))
def test_budgets_are_never_exceeded(many_events, model, max_tokens, max_frames):
    answer = longwatch.ask(
        many_events,
        "?",
        model=model,
        max_tokens=max_tokens,
        max_frames=max_frames,
        max_answer_tokens=1,
    )
    assert answer.visual_tokens <= max_tokens and 1 <= len(answer.evidence) <= (max_frames or 99)


def test_savings_buy_more_moments(many_events, tiny_models):
    options = {"model": tiny_models["smolvlm"], "max_tokens": 96, "close_ups": False}
    exact, saving = (Conversation(many_events, exact=exact, **options) for exact in (True, False))
    assert len(exact.frames) == 6 and len(saving.frames) >= 18
    assert "covers 6 of the 21" in exact.warnings[0]


def test_only_a_small_event_gets_a_close_up(visits):
    pictures = (
        Pictures(Video(visits), 30, close_ups=True)
        .footage(longwatch.sample(visits).frames)
        .pictures
    )
    (close_up,) = [picture for picture in pictures if picture.close_up]
    red = np.asarray(close_up.image, int) @ [1, -1, -1] > 150
    assert 8 <= close_up.time_s < 8.5 and red.mean() > 0.07


@pytest.mark.parametrize(
    ("question", "options", "message"),
    [
        (" ", {}, "is empty"),
        ("?" * 30_000, {}, "over 20,000 characters"),
        ("?" * 5000, {}, "do not fit in the context"),
        ("?", {"max_tokens": 10**6}, "--max-tokens 1000000 is over the context"),
        ("?", {"max_frames": 500}, "--max-frames 500 is over the context"),
        ("?", {"max_tokens": 3}, "at least 16"),
        ("?", {"exact": True}, "loaded already"),
    ],
    ids=range(7),
)
def test_bad_requests(visits, model, question, options, message):
    with pytest.raises(OptionError, match=message):
        longwatch.ask(visits, question, model=model, **options)


def test_a_processor_reads_the_true_times_from_our_inputs(visits):
    from transformers.models.qwen3_vl.processing_qwen3_vl import Qwen3VLProcessor
    from transformers.video_utils import VideoMetadata

    sampling = longwatch.sample(visits)
    times_s = [frame.time_s for frame in sampling.frames]
    plain, paired = (
        longwatch.processor_inputs(visits, sampling, pair=pair) for pair in (False, True)
    )
    assert VideoMetadata(**plain["video_metadata"][0]).timestamps == pytest.approx(times_s)
    indices = paired["video_metadata"][0]["frames_indices"]
    assert Qwen3VLProcessor._calculate_timestamps(
        SimpleNamespace(), indices, 1000
    ) == pytest.approx(times_s)
    assert (
        paired["videos"][0].shape == (2 * len(times_s), 180, 320, 3)
        and not paired["do_sample_frames"]
    )
    (message,) = longwatch.chat_messages(visits, sampling, "What?", close_ups=False)
    assert len(message["content"]) == 2 * len(times_s) + 2
