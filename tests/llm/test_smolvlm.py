import numpy as np
import pytest
import torch
import transformers
from PIL import Image

import longwatch
from longwatch.llm import Footage, TimedImage, change, load_model
from longwatch.llm.smolvlm.prompt import footage_prompt
from tests.llm.tiny import footage
from tests.support import scenery, with_square, write

REAL = "HuggingFaceTB/SmolVLM2-256M-Video-Instruct"


@pytest.fixture
def load(tiny_models):
    return lambda **options: load_model(str(tiny_models["smolvlm"]), device="cpu", **options)


def both_logits(name, seen):
    """Ours, and transformers' for the same tokens and pixels."""
    model = load_model(name, device="cpu", exact=True)
    session, size = model.watch(seen), (model.tower.size,) * 2
    talk = session._conversation_tokens([], "What is shown?")
    pixels = np.stack(
        [picture.image.resize(size, Image.Resampling.LANCZOS) for picture in seen.pictures]
    )
    network = transformers.SmolVLMForConditionalGeneration.from_pretrained(
        name, dtype=torch.float32
    )
    with torch.no_grad():
        theirs = network(
            input_ids=torch.tensor([session._prompt.tokens + talk]),
            pixel_values=torch.tensor(pixels).permute(0, 3, 1, 2)[None] / 127.5 - 1,
        )
    return session.logits(talk), theirs.logits[0, -1]


def test_exact_equals_transformers(tiny_models):
    torch.testing.assert_close(
        *both_logits(str(tiny_models["smolvlm"]), footage()), atol=1e-4, rtol=0
    )


def test_3d_leaves_text_alone_but_not_video(load):
    def logits(positions, seen):
        return load(positions=positions).watch(seen).logits(list(range(30, 50)))

    assert torch.equal(logits("1d", Footage([], 1)), logits("3d", Footage([], 1)))
    assert not torch.allclose(logits("1d", footage()), logits("3d", footage()))


@pytest.mark.parametrize("time_positions", [None, 1000])
def test_tokens_that_remain_keep_their_positions(load, time_positions):
    vocabulary, few = load().vocabulary, np.arange(16) % 5 == 2

    def picture_positions(shown):
        prompt = footage_prompt(vocabulary, footage(), [shown] * 3, 4, time_positions)
        return np.array(prompt.positions)[np.array(prompt.tokens) == vocabulary.token("<image>")]

    whole = picture_positions(np.ones(16, bool))
    assert np.array_equal(picture_positions(few), whole[np.tile(few, 3)])
    if time_positions:
        assert (whole[6] - whole[0]).tolist() == [0, 4, 2]
        assert np.ptp(whole[:16].mean(axis=0)) == 0  # on average, the three axes agree, as in 1D
        assert np.diff(whole[::16, 0], n=2) == pytest.approx(512 * (26 - 4) / 30)


def test_a_day_fits_in_the_trained_positions(load):
    session = load(positions="3d").watch(footage((0, 0.04, 40_000, 86_400)))
    assert session.fits([], "When?", 256)


def test_the_prompt_states_times_that_tell_frames_apart(load):
    vocabulary = load().vocabulary
    prompt = footage_prompt(
        vocabulary, footage((0, 61.52, 61.54)), [np.ones(16, bool)] * 3, 4, None
    )
    assert vocabulary.tokenizer.decode(prompt.tokens) == (
        "User: You are provided the following series of three frames "
        "from a 0:01:02 [H:MM:SS] video.\n"
        "\nFrame from 00:00.00:\nFrame from 01:01.52:\nFrame from 01:01.54:"
    )


def test_the_plan_follows_change_but_not_exposure():
    stage, brighter = scenery(), (scenery() * 1.12).astype(np.uint8)
    pictures = [
        stage,
        with_square(brighter, 90, 50, 30),
        scenery(5),
        brighter,
        scenery(1),
        scenery(1),
    ]
    steps = change.find_changes(
        [TimedImage(i, Image.fromarray(p), i == 2) for i, p in enumerate(pictures)], 4
    )
    assert [step.reference for step in steps] == [None, 0, None, 0, None, 4]
    assert [np.flatnonzero(steps[i].changed).tolist() for i in (1, 3)] == [[5], []]
    assert np.flatnonzero(steps[3].shown).tolist() == [5] and steps[5].shown.sum() == 1


def test_a_faint_event_that_the_sampler_saw_is_not_erased():
    faint = scenery()
    faint[50:80, 90:150] += 14
    pictures = [
        TimedImage(0, Image.fromarray(scenery())),
        TimedImage(1, Image.fromarray(faint), box=(0.25, 0.25, 0.5, 0.5)),
    ]
    assert np.flatnonzero(change.find_changes(pictures, 4)[1].changed).tolist() == [5]


def test_a_close_up_is_laid_over_its_frame_and_costs_a_quarter():
    frame, crop = Image.fromarray(scenery()), Image.new("RGB", (320, 180), "white")
    laid = change.inset_close_ups(
        [TimedImage(1, frame), TimedImage(1, crop, True, (0.9, 0, 1, 0.1))], 4
    )
    assert np.flatnonzero(change.find_changes(laid, 4)[1].changed).tolist() == [2, 3, 6, 7]
    assert laid[1].image.getpixel((300, 10)) == (255, 255, 255) != frame.getpixel((300, 10))


def test_recomputing_blocks_is_exact_where_it_can_be(load):
    tower, before = load().tower, scenery(0, (128, 128))
    after = with_square(before, 4, 4, 20)
    everything, corner = change.find_changes(
        [TimedImage(0, Image.fromarray(p)) for p in (before, after)], 4
    )
    reference, whole = tower.encode(before), tower.encode(after).tokens
    torch.testing.assert_close(tower.encode(before, reference, corner).tokens, reference.tokens)
    torch.testing.assert_close(tower.encode(after, reference, everything).tokens, whole)
    partial = tower.encode(after, reference, corner).tokens
    assert torch.equal(partial[1:], reference.tokens[1:])
    assert (partial[0] - whole[0]).norm() < 0.1 * (reference.tokens[0] - whole[0]).norm()


def test_dropping_saves_tokens_and_exact_does_not(load):
    assert [
        load(**each).count_tokens(footage()) for each in ({}, {"drop": False}, {"exact": True})
    ] == [18, 48, 48]


def test_int8_stays_close_and_leaves_a_short_reply_alone(load):
    def logits(int8):
        session = load(int8=int8).watch(footage())
        return torch.stack([session.logits(list(range(5, end))) for end in range(7, 43)])

    full = logits(False)
    errors = (logits(True) - full).norm(dim=1) / full.norm(dim=1)
    assert not errors[:33].any()
    assert 0 < errors[33:].min() <= errors.max() < 0.05


def test_another_process_finds_the_latest_prefill(load):
    def watched(seen, **options):
        session = load(**options).watch(seen)
        return session.spared_prefill_s > 0, session.logits([5, 6]).tolist()

    was_cached, logits = watched(footage())
    assert not was_cached
    assert watched(footage()) == (True, logits)
    assert not watched(footage(), positions="3d")[0]
    assert watched(footage()) == (False, logits)


@pytest.mark.weights
def test_real_weights_equal_transformers():
    torch.testing.assert_close(*both_logits(REAL, footage((2.5,))), atol=5e-3, rtol=0)


@pytest.mark.weights
def test_real_weights_see_half_a_second_in_a_minute(tmp_path):
    wall = np.full((180, 320, 3), 200, np.uint8)
    pictures = [wall] * 401 + [with_square(wall, 120, 50, 80, (20, 170, 20))] * 5 + [wall] * 194
    conversation = longwatch.Conversation(write(tmp_path / "a.mp4", pictures, fps=10), model=REAL)
    answer = conversation.ask("What colour is the square?", max_answer_tokens=20)
    assert "green" in answer.answer.lower()
    assert answer.visual_tokens < 130 and 40.1 <= answer.evidence[1].time_s < 40.6
    assert "cannot tell whether a thing is in a picture" in answer.warnings[0]
    vocabulary = conversation.model.vocabulary
    assert vocabulary.token("<image>") not in vocabulary.text("<image>")
