import os
import subprocess
import sys

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from longwatch.nn.int16 import Int16Matrix
from longwatch.nn.weights import Int16Weights

pytestmark = pytest.mark.skipif(
    torch.backends.cpu.get_cpu_capability() not in ("AVX2", "AVX512"), reason="needs AVX2"
)


def assert_near(matrix, x, weight):
    """Each sum is as good as rounding both rows to 1/32767 of their lengths allows."""
    lengths = x.norm(dim=-1, keepdim=True) * weight.norm(dim=-1)
    errors = (matrix(x) - x.double() @ weight.double().T).abs()
    assert (errors <= lengths * (x.shape[-1] ** 0.5 + 1) / 32767).all()


@given(st.integers(0, 13), st.integers(1, 70), st.integers(1, 40), st.integers(-8, 8))
def test_any_shape_and_size_of_value(rows, inputs, outputs, power):
    torch.manual_seed(0)
    weight, x = torch.randn(outputs, inputs), torch.randn(2, inputs, rows).mT * 10.0**power
    assert_near(Int16Matrix(weight, None), x, weight)


@pytest.mark.parametrize("threads", [1, 2])
def test_more_rows_than_stay_in_the_cache(threads, monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: threads)
    torch.manual_seed(0)
    weight, bias, x = torch.randn(50, 3072), torch.randn(50), torch.randn(101, 3072)
    found, exact = (matrix := Int16Matrix(weight, bias))(x), x @ weight.T + bias
    assert (found - exact).norm() < 1e-3 * exact.norm()
    assert torch.equal(matrix(x[77]), found[77])  # a row does not depend on its neighbours


def test_nothing_overflows_when_all_is_in_one_value_or_all_values_agree():
    rows = torch.cat([torch.eye(2, 4096), torch.ones(1, 4096), torch.zeros(1, 4096)])
    rows = torch.cat([rows * size for size in (-3.3, -1, 1e-7, 1, 7e9)])
    assert_near(Int16Matrix(rows, None), rows, rows)


@pytest.mark.parametrize("bad", [torch.nan, torch.inf])
def test_what_is_no_number_spoils_its_own_row(bad):
    x = torch.ones(2, 40)
    x[0, 3] = bad
    found = Int16Matrix(torch.ones(3, 40), None)(x)
    assert found.isfinite().tolist() == [[False] * 3, [True] * 3]


def test_a_gradient_passes_through_the_weights():
    torch.manual_seed(0)
    weight, x = torch.randn(21, 9), torch.randn(2, 3, 9, requires_grad=True)
    with torch.inference_mode():
        (weights := Int16Weights({"a.weight": weight})).linear("a", x.detach())
    weights.linear("a", x).sum().backward()
    torch.testing.assert_close(x.grad, weight.sum(0).expand(2, 3, -1), atol=1e-3, rtol=0)


def test_an_input_may_be_of_any_type_but_only_of_one_width():
    matrix = Int16Matrix(torch.ones(3, 4), None)
    assert matrix(torch.ones(4, dtype=torch.bfloat16)).round().tolist() == [4] * 3
    with pytest.raises(ValueError, match="4 wide, not 8"):
        matrix(torch.ones(2, 8))


def test_it_is_not_used_when_numba_compiles_for_another_processor():
    code = "from longwatch.nn.int16 import HAS_INT16; assert not HAS_INT16"
    subprocess.run(
        [sys.executable, "-c", code], env=os.environ | {"NUMBA_CPU_NAME": "generic"}, check=True
    )
