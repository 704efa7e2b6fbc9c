import pytest
import torch

from longwatch.nn.convolution import convolve_and_activate


@pytest.mark.parametrize("shape", [(1, 1, 5), (2, 3, 32), (3, 33, 40), (1, 700, 96)])
@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize("transposed", [False, True])
def test_the_fused_kernel_equals_torchs_with_every_gradient(shape, reverse, transposed):
    torch.manual_seed(0)
    x, upstream = torch.randn(2, *shape)
    x = x.mT.contiguous().mT if transposed else x
    inputs = x, torch.randn(shape[2], 4), torch.randn(shape[2])

    def results(dtype):  # float64 is left to torch
        leaves = [each.to(dtype).detach().requires_grad_() for each in inputs]
        y = convolve_and_activate(*leaves, reverse)
        return [each.float() for each in (y, *torch.autograd.grad(y, leaves, upstream.to(dtype)))]

    torch.testing.assert_close(results(torch.float32), results(torch.float64), atol=1e-4, rtol=1e-4)
