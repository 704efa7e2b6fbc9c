import copy

import pytest
import torch
import torch.nn.functional as F
from safetensors.torch import save_file

from longwatch.nn import products
from longwatch.nn.weights import BFloat16Weights, Float16Weights, Weights, fingerprint_of


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="needs oneDNN")
@pytest.mark.parametrize("shape", [(1, 24), (33, 24), (2, 17, 24)])
@pytest.mark.parametrize("biased", [True, False])
@pytest.mark.parametrize("wide", [True, False])
def test_each_way_to_a_product_equals_torchs(monkeypatch, shape, biased, wide):
    monkeypatch.setattr(products, "HAS_WIDE_PRODUCTS", wide)
    layer, x = torch.nn.Linear(24, 7, bias=biased), torch.randn(*shape[:-1], 48)[..., ::2]
    with torch.inference_mode():
        found = products.linear(x, layer.weight, layer.bias)
    torch.testing.assert_close(found, F.linear(x, layer.weight, layer.bias))
    outputs = (
        way(x, layer.weight, layer.bias).square().sum() for way in (products.linear, F.linear)
    )
    torch.testing.assert_close(*(torch.autograd.grad(each, layer.weight) for each in outputs))


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-5), (torch.bfloat16, 0.03)])
def test_attention_equals_torchs(dtype, tolerance):
    torch.manual_seed(0)
    q, k, v = (torch.randn(count, 3, 16).transpose(0, 1) for count in (5, 37, 37))
    found = products.attention(q.to(dtype), k.to(dtype), v.to(dtype)).float()
    expected = F.scaled_dot_product_attention(q, k, v)
    torch.testing.assert_close(found, expected, atol=tolerance, rtol=0)


def test_a_weight_that_is_rounded_is_read_through_a_mapping_of_its_own(tmp_path):
    save_file({"a.weight": torch.randn(8, 4)}, tmp_path / "model.safetensors")
    weights, x = Weights.load(tmp_path, torch.device("cpu"), torch.float32), torch.randn(2, 4)
    assert weights.under("a").borrowed("weight").data_ptr() != weights["a.weight"].data_ptr()
    found = BFloat16Weights.of(weights).linear("a", x).float()
    torch.testing.assert_close(found, weights.linear("a", x), atol=0.1, rtol=0)


@pytest.mark.parametrize("is_replaced", [False, True])
def test_weights_outlive_their_file_and_can_be_trained_through(tmp_path, is_replaced):
    layer, x = torch.nn.Linear(24, 40), torch.randn(3, 24, requires_grad=True)
    save_file({f"a.{k}": v for k, v in layer.state_dict().items()}, tmp_path / "m.safetensors")
    weights = Weights.load(tmp_path, torch.device("cpu"), torch.float32)
    assert copy.deepcopy(weights).fingerprint() == fingerprint_of(layer.state_dict(prefix="a."))
    (tmp_path / "m.safetensors").unlink()
    if is_replaced:
        save_file({"a.weight": torch.zeros(40, 24)}, tmp_path / "m.safetensors")
    with torch.inference_mode():
        assert torch.equal(weights.borrowed("a.weight"), layer.weight)
    found, expected = (torch.autograd.grad(y.sum(), x) for y in (weights.linear("a", x), layer(x)))
    torch.testing.assert_close(found, expected)


@pytest.mark.parametrize("rows", [1, 20, 100])
def test_weights_that_are_kept_in_16_bits_multiply_in_32(rows):
    torch.manual_seed(0)
    tensors = {"a.weight": torch.randn(2500, 512).half().float(), "a.bias": torch.randn(2500)}
    x = torch.randn(rows, 512) / 20
    torch.testing.assert_close(
        Float16Weights(tensors).linear("a", x), Weights(tensors).linear("a", x)
    )


def test_gelu_equals_torchs():
    x = torch.cat([torch.linspace(-12, 12, 999), torch.tensor([-1e10, 1e10])])
    torch.testing.assert_close(products.tanh_gelu(x), F.gelu(x, approximate="tanh"))


def test_the_smallest_weights_keep_no_matrix_and_round_none(tmp_path):
    layer, x = torch.nn.Linear(24, 40), torch.randn(3, 24)
    save_file({f"a.{k}": v for k, v in layer.state_dict().items()}, tmp_path / "m.safetensors")
    weights = Weights.load(tmp_path, torch.device("cpu"), torch.float32).smallest()
    assert torch.equal(weights.linear("a", x), layer(x)) and not weights._matrices
