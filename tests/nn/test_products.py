import pytest
import torch
import torch.nn.functional as F

from longwatch.nn import products


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="needs oneDNN")
@pytest.mark.parametrize("shape", [(1, 24), (33, 24), (2, 17, 24)])
@pytest.mark.parametrize("biased", [True, False])
def test_the_wide_product_equals_torchs(monkeypatch, shape, biased):
    monkeypatch.setattr(products, "HAS_WIDE_PRODUCTS", True)
    layer, x = torch.nn.Linear(24, 7, bias=biased), torch.randn(*shape[:-1], 48)[..., ::2]
    with torch.inference_mode():
        found = products.linear(x, layer.weight, layer.bias)
    torch.testing.assert_close(found, F.linear(x, layer.weight, layer.bias))
    assert products.linear(x, layer.weight, layer.bias).requires_grad
