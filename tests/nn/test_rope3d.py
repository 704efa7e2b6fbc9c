import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from longwatch.nn import RoPE3D, time_coordinates

layouts = st.sampled_from(["split", "chunked", "interleaved"])
seeds = st.integers(0, 2**31)


def inputs(seed, length=7, width=32):
    generator = torch.Generator().manual_seed(seed)
    q, k = torch.randn(2, 2, 3, length, width, generator=generator, dtype=torch.float64)
    return q, k, 100 * torch.rand(3, 2, length, generator=generator, dtype=torch.float64)


def rotate_1d(x, position, base=10000.0):
    half = x.shape[-1] // 2
    phases = position[..., None] * base ** (-torch.arange(half, dtype=torch.float64) / half)
    turned = torch.complex(x[..., :half], x[..., half:]) * torch.polar(
        torch.ones_like(phases), phases
    )
    return torch.cat([turned.real, turned.imag], -1)


@given(layouts, seeds, st.tuples(*[st.floats(-1e4, 1e4)] * 3))
def test_norms_are_kept_and_scores_depend_only_on_differences(layout, seed, shift):
    (q, k, at), rope = inputs(seed), RoPE3D(32, layout=layout)
    moved = at + torch.tensor(shift, dtype=torch.float64)[:, None, None]
    torch.testing.assert_close(rope(q, *at).norm(dim=-1), q.norm(dim=-1))
    torch.testing.assert_close(rope(q, *at) @ rope(k, *at).mT, rope(q, *moved) @ rope(k, *moved).mT)


@given(layouts, seeds)
def test_each_axis_turns_its_own_channels(layout, seed):
    (q, _, at), rope = inputs(seed), RoPE3D(32, layout=layout, sections=(8, 5, 3))
    moved = [
        rope(q, *(at + torch.eye(3)[axis, :, None, None])) != rope(q, *at) for axis in range(3)
    ]
    channels = torch.stack([each.flatten(0, 2).any(0) for each in moved])
    assert channels.sum(1).tolist() == [16, 10, 6] and channels.any(0).all()


def test_split_is_three_rotary_spaces_even_in_blocks():
    q, _, at = inputs(0, length=3000)
    parts = [
        rotate_1d(part, axis[0]) for part, axis in zip(q.split([16, 8, 8], -1), at, strict=True)
    ]
    torch.testing.assert_close(RoPE3D(32)(q, *at[:, 0]), torch.cat(parts, -1))


@pytest.mark.parametrize("layout", ["chunked", "interleaved"])
def test_text_gets_1d_rope(layout):
    q, position = inputs(0)[0], torch.arange(7)
    torch.testing.assert_close(
        RoPE3D(32, layout=layout)(q, position, position, position), rotate_1d(q, position)
    )


@pytest.mark.parametrize(
    ("layout", "sections"), [("chunked", [16, 24, 24]), ("interleaved", [24, 20, 20])]
)
def test_the_qwen_layouts_equal_transformers(layout, sections):
    from transformers.models.qwen2_5_vl import modeling_qwen2_5_vl as qwen2
    from transformers.models.qwen3_vl import modeling_qwen3_vl as qwen3

    config, embedding = {
        "chunked": (qwen2.Qwen2_5_VLTextConfig, qwen2.Qwen2_5_VLRotaryEmbedding),
        "interleaved": (qwen3.Qwen3VLTextConfig, qwen3.Qwen3VLTextRotaryEmbedding),
    }[layout]
    parameters = {"rope_type": "default", "rope_theta": 1e6, "mrope_section": sections}
    q, k, at = (each.float() for each in inputs(0, width=128))
    tables = embedding(config(hidden_size=256, num_attention_heads=2, rope_parameters=parameters))(
        q, at
    )
    expected, _ = qwen3.apply_rotary_pos_emb(q, k, *tables)
    torch.testing.assert_close(RoPE3D(128, 1e6, layout)(q, *at), expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_phases_hold_at_ten_hours_in_half_precision(dtype):
    q, _, at = inputs(0)
    at[0] += 36_000
    with torch.autocast("cpu", dtype=torch.bfloat16):
        out = RoPE3D(32).to(dtype)(q.to(dtype), *at.float())
    assert out.dtype == dtype
    assert (out - RoPE3D(32)(q, *at.float())).norm() / q.norm() < torch.finfo(dtype).eps


def test_gradients_and_shared_tables():
    (q, k, at), rope = inputs(0, length=3, width=8), RoPE3D(8)
    rotation = rope.rotation(*at, like=q)
    assert torch.equal(rotation(k), rope(k, *at))
    assert torch.autograd.gradcheck(rotation, q.requires_grad_())


def test_misuse_is_refused():
    for arguments, message in [
        ((30, 1e4, "split", (5, 5, 4)), "sum to"),
        ((32, 1e4, "woven"), "Unknown layout"),
        ((32, 1e4, "interleaved", (2, 7, 7)), "interleave"),
    ]:
        with pytest.raises(ValueError, match=message):
            RoPE3D(*arguments)
    with pytest.raises(ValueError, match="call for"):
        RoPE3D(32)(inputs(0)[0], *torch.zeros(3, 5))


@given(st.lists(st.floats(0, 86_400), min_size=1, max_size=200), st.floats(10, 30_000))
def test_coordinates_rise_keep_the_order_of_gaps_and_fit(gaps_s, limit):
    times_s = np.cumsum(gaps_s)
    coordinates = time_coordinates(times_s, scale=2, limit=limit)
    assert coordinates[0] == 0 and coordinates[-1] <= limit
    assert (np.diff(coordinates.astype(np.float32)) > 0).all()
    assert (np.diff(np.diff(coordinates)[np.argsort(np.diff(times_s))]) > -1e-6).all()


def test_only_long_gaps_are_compressed_and_only_if_need_be():
    assert time_coordinates([5, 5.5, 600], scale=2, limit=4000).tolist() == [0, 1, 1190]
    steps = np.diff(time_coordinates([0, 0.04, 0.08, 3600, 86_400], scale=2, limit=4000))
    assert (
        steps[:2] == pytest.approx(0.08)
        and steps[2] < steps[3]
        and steps.sum() == pytest.approx(4000)
    )
