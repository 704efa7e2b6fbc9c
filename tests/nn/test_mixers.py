"""What holds for every model on the skeleton, and what each kind of position can tell."""

import pytest
import torch

from longwatch import OptionError
from longwatch.nn import create_model, load_model, save_model
from longwatch.nn.mamba import Direction

SMALL = {"width": 16, "depth": 2, "head_width": 8, "image_size": 16, "patch_size": 8}
SMALL |= {"num_frames": 3, "num_classes": 4, "drop_path": 0.0, "attention_every": 2}
KINDS = [("official", "learned"), ("mlp", "learned")] + [
    (block, positions)
    for block in ("joint", "divided", "hybrid")
    for positions in ("learned", "rope-1d", "rope-3d")
]
every_kind = pytest.mark.parametrize(("block", "positions"), KINDS)
TIMES = torch.tensor([[0, 1, 9.0], [5, 5.5, 3600]])


def model_of(block, positions, **changes):
    torch.manual_seed(0)
    return create_model("joint-tiny", **SMALL | changes, block=block, positions=positions).eval()


def clip(*shape):
    return torch.randn(*shape or (2, 3, 3, 16, 16), generator=torch.Generator().manual_seed(1))


@every_kind
def test_clips_of_any_shape_and_no_clip_touches_another(block, positions):
    model, odd = model_of(block, positions, motion=True), clip(2, 3, 3, 24, 8)
    together = model(odd, TIMES)
    assert torch.allclose(together[1:], model(odd[1:], TIMES[1:]), atol=1e-5)
    assert model(clip(1, 3, 1, 8, 8)).shape == (1, 4)


@every_kind
def test_every_weight_learns_with_or_without_checkpointing(block, positions):
    model, gradients = model_of(block, positions, pool="mean"), []
    for model.gradient_checkpointing in (False, True):
        gradients.append(
            torch.autograd.grad(model(clip(), TIMES).square().sum(), model.parameters())
        )
    assert all(a.any() and torch.allclose(a, b, atol=1e-6) for a, b in zip(*gradients, strict=True))


@every_kind
def test_all_see_order_and_only_3d_rope_sees_time(block, positions):
    model = model_of(block, positions, pool="mean").double()
    pixels = clip().double()
    logits = model(pixels, TIMES)
    assert not torch.allclose(logits, model(pixels.flip(2), TIMES), rtol=0, atol=1e-9)
    assert torch.allclose(logits, model(pixels, TIMES + 1000), rtol=0, atol=1e-9)
    assert torch.equal(logits, model(pixels, 2 * TIMES)) == (positions != "rope-3d")


@every_kind
def test_saving_and_adapting_keep_the_features(block, positions, tmp_path):
    model, larger = model_of(block, positions), clip(2, 3, 5, 24, 24)
    save_model(model, tmp_path)
    assert torch.equal(load_model(tmp_path)(clip(), TIMES), model(clip(), TIMES))
    other = model.adapted(num_classes=7, num_frames=5, image_size=24).eval()
    assert torch.allclose(other.forward_features(larger), model.forward_features(larger), atol=1e-5)
    assert other(larger).shape == (2, 7)


def test_a_scan_steps_further_where_it_crosses_a_longer_gap(monkeypatch):
    model, stretches, scan = model_of("hybrid", "rope-3d"), [], Direction._scan
    monkeypatch.setattr(
        Direction, "_scan", lambda *given: stretches.append(given[-1][0, :, 0]) or scan(*given)
    )
    model(clip(), TIMES)
    onward, backward = stretches  # a class token, then three frames of four
    assert onward.nonzero().flatten().tolist() == [5, 9] and onward[9] > onward[5] > 0
    assert backward.nonzero().flatten().tolist() == [4, 8] and backward[8] == onward[9]


def test_divided_attention_crosses_time_only_within_a_place():
    model = model_of("divided", "learned", depth=1)
    torch.nn.init.zeros_(model.layers[0].attention.out.weight)
    changed = clip()
    changed[:, :, 0, :8, :8] += 1
    moved = (model.forward_tokens(changed) != model.forward_tokens(clip())).any(-1)[0]
    assert moved.nonzero().flatten().tolist() == [1, 5, 9]


def test_what_cannot_be_built_says_why():
    with pytest.raises(OptionError, match="are for attention"):
        model_of("official", "rope-3d")
    with pytest.raises(OptionError, match="multiple of head_width"):
        model_of("joint", "learned", width=20)
