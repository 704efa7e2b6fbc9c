import pytest
import torch
import torch.nn.functional as F
from safetensors.torch import load_file

from longwatch.nn import create_model, load_model, mamba
from longwatch.nn.blocks import DropPath
from longwatch.nn.mamba import Direction
from tests.support import DATA, needs_data


def small(block="official", **changes):
    torch.manual_seed(0)
    sizes = {"width": 16, "depth": 2, "num_classes": 3, "num_frames": 2, "image_size": 32}
    return create_model("videomamba-tiny", block=block, **sizes | changes)


@pytest.fixture(params=["official", "mlp"])
def model(request):
    return small(request.param)


@needs_data
@pytest.mark.parametrize("backend", ["numba", "reference"])
def test_parity_with_the_official_code(backend, monkeypatch):
    monkeypatch.setenv("LONGWATCH_SCAN", backend)
    model, truth = (
        load_model(DATA / "videomamba/reference.pth"),
        load_file(DATA / "videomamba/reference.safetensors"),
    )
    for name, compute in {"features": model.forward_features, "logits": model}.items():
        assert (compute(truth["clip"].float()) - truth[name]).norm() < 1e-5 * truth[name].norm()


@pytest.mark.parametrize(
    ("size", "count"), [("tiny", 7_033_744), ("small", 25_568_656), ("middle", 73_875_856)]
)
def test_parameter_counts(size, count):
    model = create_model(f"videomamba-{size}", num_classes=400, num_frames=8)
    assert sum(each.numel() for each in model.parameters()) == count


def test_the_backward_direction_is_the_forward_one_on_the_flipped_sequence():
    onward, backward = Direction(8, 4, reverse=False), Direction(8, 4, reverse=True)
    backward.load_state_dict(onward.state_dict())
    x, z = torch.randn(2, 2, 11, 16)
    torch.testing.assert_close(backward(x, z), onward(x.flip(1), z.flip(1)).flip(1))
    torch.testing.assert_close(onward(x, z)[:, :5], onward(x[:, :5], z[:, :5]))


def test_initialisation(model):
    for direction in (each for each in model.modules() if isinstance(each, Direction)):
        delta = F.softplus(direction.dt_proj.bias)
        assert 0.00099 < delta.min() < 0.01 < delta.max() < 0.101
        torch.testing.assert_close(direction.A_log.exp()[0], torch.arange(1.0, 17))
    exempt = {name.rpartition(".")[2] for name in model.no_weight_decay()}
    assert {
        "A_log",
        "D",
        "bias",
        "pos_embed",
    } <= exempt and "head.weight" not in model.no_weight_decay()


@pytest.mark.parametrize("shape", [(1, 16, 16), (2, 32, 32), (5, 48, 80)])
def test_any_clip_and_no_leak_across_the_batch(model, shape):
    clips = torch.randn(2, 3, *shape)
    assert model.eval().forward_features(clips).shape == (2, 16)
    torch.testing.assert_close(model(clips)[1:], model(clips[1:]))


def test_positions_are_interpolated_as_the_official_code_does():
    model = small()
    torch.nn.init.normal_(model.temporal_pos_embedding)
    space = F.interpolate(
        model.pos_embed[:, 1:].mT.unflatten(2, (2, 2)), (3, 5), mode="bicubic", align_corners=False
    )
    time = F.interpolate(model.temporal_pos_embedding.mT, 7, mode="linear", align_corners=False)
    expected = (space[0, :, None] + time[0, :, :, None, None]).permute(1, 2, 3, 0)
    torch.testing.assert_close(model._positions(7, 3, 5, dtype=torch.float32), expected)


@pytest.mark.parametrize("segment", [1, 2, 7, 20])
def test_segments_change_nothing(model, monkeypatch, segment):
    monkeypatch.setattr(mamba, "_SEGMENT", segment)
    tokens, block = torch.randn(2, 21, 16), model.eval().layers[0]
    whole = block(tokens)
    with torch.no_grad():
        torch.testing.assert_close(block(tokens), whole)


def test_checkpointing_changes_no_gradient(model):
    clips, gradients = torch.randn(4, 3, 2, 32, 32), []
    for model.gradient_checkpointing in (False, True):
        torch.manual_seed(1)
        gradients.append(torch.autograd.grad(model(clips).square().sum(), list(model.parameters())))
    torch.testing.assert_close(*gradients)


def test_autocast_half_weights_and_compile(model):
    clips = torch.randn(1, 3, 2, 32, 32)
    expected = model.eval()(clips)
    torch.testing.assert_close(
        torch.compile(model, fullgraph=True, backend="aot_eager")(clips), expected
    )
    with torch.autocast("cpu"):
        torch.testing.assert_close(model(clips).float(), expected, atol=0.02, rtol=0)
    torch.testing.assert_close(
        model.bfloat16()(clips.bfloat16()).float(), expected, atol=0.02, rtol=0
    )


def test_it_learns_which_frame_came_first(model):
    clips = torch.zeros(2, 3, 2, 32, 32)
    clips[0, :, 0] = clips[1, :, 1] = 1
    optimiser = torch.optim.AdamW(model.parameters(), 1e-2)
    assert model.untrained
    for _ in range(60):
        optimiser.zero_grad()
        F.cross_entropy(model(clips), torch.arange(2)).backward()
        optimiser.step()
    assert model.eval()(clips).softmax(-1).diagonal().min() > 0.8 and not model.untrained


def test_drop_path_drops_whole_samples_and_keeps_the_mean():
    torch.manual_seed(0)
    out = DropPath(0.25)(torch.ones(4000, 2, 2))
    assert (
        (out == out[:, :1, :1]).all()
        and out.mean() == pytest.approx(1, abs=0.05)
        and out.min() == 0
    )
